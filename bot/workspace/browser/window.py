"""Chromium's one window, whose newest page is the current one. Each wait in here has a limit."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import BrowserContext, Page, Playwright, async_playwright
from playwright.async_api import TimeoutError as NotInTime

from bot.core.model.browser_steps import BrowserStep
from bot.errors import NotSetUp
from bot.scan.logs import excerpt
from bot.scan.secrets import redacted
from bot.workspace.browser import steps
from bot.workspace.browser.chromium import QUIET, Chromium
from bot.workspace.browser.events import Events
from bot.workspace.browser.excerpts import one_line, shortened
from bot.workspace.room import Ran

MAX_SNAPSHOT = 6_000  # characters
MAX_SCREENSHOT = 500_000  # bytes
_QUALITIES = (80, 50, 25, 10)
_START_SECONDS = 60
_CLOSE_SECONDS = 10
_SCREENSHOT_SECONDS = 15
_TEXT = "document.documentElement.innerText ?? document.documentElement.textContent"
# Any at all: when its driver has died, Playwright raises a bare Exception.
_Trouble = Exception


class Window:
    def __init__(self, chromium: Chromium) -> None:
        self._chromium = chromium
        self._events = Events()
        self._playwright: Playwright | None = None
        self._context: BrowserContext | None = None
        self._is_stuck = False  # the page hangs or has crashed

    @property
    def http_status(self) -> int | None:
        return self._events.status

    async def start(self) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                self._playwright = await async_playwright().start()
            await self._page()
        except _Trouble as error:
            said = "\n".join(re.findall(r"^\[pid=\d+\]\[err\] (.*)", str(error), re.M))
            raise NotSetUp(
                "Chromium did not start. Check that it is installed properly. "
                f"{_reason(error)}\n{excerpt(said)}".strip()
            ) from error

    async def close(self) -> None:
        playwright, self._playwright = self._playwright, None
        if playwright:
            with suppress(_Trouble):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await playwright.stop()  # which ends Chromium, and removes its profile

    async def perform(self, wanted: Sequence[BrowserStep]) -> Ran:
        failure = []
        for number, step in enumerate(wanted, 1):
            try:
                await steps.take(step, await self._page(anew=step.action == "open"))
            except _Trouble as error:
                failure = [f"Step {number} failed: {one_line(str(step))}", _reason(error)]
                break
        await self._events.settle()
        title, snapshot = await self._describe()
        lines = [*failure, title, *self._events.take_notes(), "", snapshot]
        return Ran(1 if failure else 0, "\n".join(lines).strip())

    async def screenshot(self) -> bytes | None:
        with suppress(_Trouble):
            async with asyncio.timeout(_SCREENSHOT_SECONDS):
                page = await self._page()
                for quality in _QUALITIES:
                    if await _shows_a_secret(page):
                        return None
                    image = await page.screenshot(
                        type="jpeg", quality=quality, timeout=_SCREENSHOT_SECONDS * 1000
                    )
                    if len(image) <= MAX_SCREENSHOT:
                        return None if await _shows_a_secret(page) else image  # it may have changed
        return None

    async def _describe(self) -> tuple[str, str]:
        url = self._events.url
        try:
            page = await self._page()
            async with asyncio.timeout(2 * steps.STEP_SECONDS):
                snapshot = await page.locator(":root").aria_snapshot()
            url = url if page.url.startswith("chrome-error:") else page.url
            self._is_stuck = False
        except _Trouble as error:
            snapshot = f"{_reason(error)} `open` starts a new one."
            self._is_stuck = True
        status = f"HTTP {self._events.status}" if self._events.status else "no answer"
        title = f"Page: {one_line(url)} ({status})" if self._events.url else "No page is open."
        return title, shortened(snapshot, MAX_SNAPSHOT)

    async def _page(self, *, anew: bool = False) -> Page:
        """With `anew`, a page that is stuck is replaced. Cookies stay, unless Chromium has died."""
        async with asyncio.timeout(_START_SECONDS):
            context = self._context
            if not (context and context.browser and context.browser.is_connected()):
                context = self._context = await self._launch()
            if anew and self._is_stuck:
                self._is_stuck = False
                for page in context.pages:
                    await page.close()
            if not context.pages:
                self._events.url = ""
                await context.new_page()
            return context.pages[-1]

    async def _launch(self) -> BrowserContext:
        if self._playwright is None:
            raise steps.StepFailed("The browser is closed.")
        browser = await self._playwright.chromium.launch(
            executable_path=self._chromium.program,
            args=[*QUIET, *self._chromium.arguments],
            env={**self._chromium.environment},
        )
        context = await browser.new_context(
            viewport={"width": 1280, "height": 800},
            accept_downloads=False,
            ignore_https_errors=True,  # a server on localhost signs its own certificate
        )
        context.set_default_timeout(steps.STEP_SECONDS * 1000)
        self._events.listen_to(context)
        return context


async def _shows_a_secret(page: Page) -> bool:
    for frame in page.frames:
        if frame.url:  # or it is lazy, and has not loaded
            # The snapshot adds what is in fields and shadow trees.
            for text in (await frame.evaluate(_TEXT), await frame.locator(":root").aria_snapshot()):
                if redacted(text) != text:
                    return True
    return False


def _reason(error: Exception) -> str:
    text = str(error).partition("\n")[0]
    if isinstance(error, steps.StepFailed):
        return text
    if isinstance(error, TimeoutError | NotInTime):
        return "The page does not respond."
    if "crashed" in text:
        return "The page has crashed."
    if several := re.search(r"strict mode violation: .* resolved to (\d+) elements", text):
        return f"{several[1]} elements match. Be more exact, or add ` >> nth=0`."
    return one_line(re.sub(r"^\w+\.\w+: (Error: )?", "", text))
