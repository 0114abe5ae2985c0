"""Taking one step on a page."""

import asyncio
import re
import time
from typing import assert_never

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as NotInTime

from bot.core.model.browser_steps import BrowserStep
from bot.workspace.browser.excerpts import one_line

STEP_SECONDS = 5
OPEN_SECONDS = 15  # for a server to listen, and as long again for it to answer
MIN_SIDE, MAX_SIDE = 200, 2560
_POLL_SECONDS = 0.2
# Not a URL parser: it and Chromium could disagree on which part is the host.
_LOCAL_URL = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?([/?#].*)?", re.I)
_TRY_AGAIN = ("ERR_CONNECTION_REFUSED", 'interrupted by another navigation to "chrome-error:')
_SHOWN_TEXTS = """elements => elements.map(it =>
    it.matches('select') ? [...it.selectedOptions].map(option => option.label).join(' ')
    : it.matches('input, textarea') ? it.value : it.innerText ?? it.textContent)"""


class StepFailed(Exception):
    pass


async def take(step: BrowserStep, page: Page) -> None:
    """Raises StepFailed, Playwright's Error, or TimeoutError if the page hangs."""
    target = page.locator(step.target or "body")
    seconds = 2 * OPEN_SECONDS if step.action == "open" else STEP_SECONDS
    async with asyncio.timeout(seconds + STEP_SECONDS):
        try:
            await _act(step, page, target)
        except NotInTime as error:
            raise StepFailed(await _why_not_in_time(step, target, error)) from error


async def _act(step: BrowserStep, page: Page, target: Locator) -> None:
    match step.action:
        case "open":
            await _open(page, step.target.strip())
        case "click":
            await target.click()
        case "fill":
            await target.fill(step.value)
        case "select":
            await target.select_option(step.value)
        case "press":
            await (target if step.target else page.keyboard).press(step.value)
        case "expect":
            await _expect(target, step.value)
        case "resize":
            await _resize(page, step.value)
        case _:
            assert_never(step.action)


async def _open(page: Page, url: str) -> None:
    if not _LOCAL_URL.fullmatch(url):
        raise StepFailed("Only http(s) URLs on localhost, 127.0.0.1 or [::1] can be opened.")
    deadline = time.monotonic() + OPEN_SECONDS
    while True:
        try:
            await page.goto(url, wait_until="domcontentloaded", timeout=OPEN_SECONDS * 1000)
            return
        except Error as error:
            if "ERR_HTTP_RESPONSE_CODE_FAILURE" in error.message:  # an error status with no body
                return
            if not any(sign in error.message for sign in _TRY_AGAIN):
                raise
            if time.monotonic() > deadline:
                raise StepFailed(f"Nothing listened there for {OPEN_SECONDS} seconds.") from error
        await asyncio.sleep(2 * _POLL_SECONDS)


async def _expect(target: Locator, wanted: str) -> None:
    deadline = time.monotonic() + STEP_SECONDS
    while True:
        texts = await _shown_texts(target)
        if any(_plain(wanted) in _plain(text) for text in texts):
            return
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(_POLL_SECONDS)
    if not texts:
        raise StepFailed("It is not visible." if await target.count() else "Nothing matches.")
    raise StepFailed(f"Its text is “{one_line(' '.join(texts), 200)}”.")


async def _shown_texts(target: Locator) -> list[str]:
    try:
        return [str(text) for text in await target.filter(visible=True).evaluate_all(_SHOWN_TEXTS)]
    except Error as error:
        if "context was destroyed" in error.message:  # the next page is on its way
            return []
        raise


def _plain(text: str) -> str:
    """Style sheets change case and spacing."""
    return " ".join(text.casefold().split())


async def _resize(page: Page, size: str) -> None:
    sides = re.fullmatch(r"\s*([0-9]{1,4})\s*x\s*([0-9]{1,4})\s*", size, re.I)
    if not sides or not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in sides.groups()):
        raise StepFailed(f"Give a size such as 390x844, with sides of {MIN_SIDE} to {MAX_SIDE}.")
    await page.set_viewport_size({"width": int(sides[1]), "height": int(sides[2])})


async def _why_not_in_time(step: BrowserStep, target: Locator, error: Error) -> str:
    if step.action == "open":
        return f"The page did not load in {OPEN_SECONDS} seconds."
    if "waiting for scheduled navigations" in error.message:
        return f"The next page did not load in {STEP_SECONDS} seconds."
    if not await target.count():
        return "Nothing matches."
    if not await target.first.is_visible():
        return "It is not visible."
    if not await target.first.is_enabled():
        return "It is disabled."
    if step.action == "select":
        return "It has no such option."
    return "It is read-only, covered by something else, or still moving."
