"""A page in Chromium that takes steps, and says what a user would see.

Playwright runs on a thread of its own. So any call can be given up when a page hangs, dialogs are
answered between calls too, and the caller may be on any thread.
"""

import asyncio
import threading
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Any

from bot.core.model.browser_steps import BrowserStep
from bot.errors import NotSetUp
from bot.workspace.browser.chromium import Chromium
from bot.workspace.room import SHELL_HAS_ENDED, Ran
lazy from bot.workspace.browser.window import Window


class Browser:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._lock = threading.Lock()
        self._is_closed = False
        self._thread.start()

    def perform(self, steps: Sequence[BrowserStep]) -> Ran:
        """Take the steps, up to the first that fails, and describe the page. Status 0 or 1."""
        return self._call(self._window.perform(steps), if_closed=Ran(1, SHELL_HAS_ENDED))

    @property
    def http_status(self) -> int | None:
        """Of the current page."""
        return self._window.http_status

    def screenshot(self) -> bytes | None:
        """A JPEG of the viewport. None if it cannot be taken, or the page shows a secret."""
        return self._call(self._window.screenshot(), if_closed=None)

    def start(self) -> None:
        self._call(self._window.start(), if_closed=None)

    def _call[T](self, work: Coroutine[Any, Any, T], if_closed: T) -> T:
        with self._lock:
            if self._is_closed:
                work.close()
                return if_closed
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except CancelledError:
            return if_closed

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        try:
            asyncio.run_coroutine_threadsafe(self._wind_up(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _wind_up(self) -> None:
        await self._window.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def require_playwright() -> None:
    if find_spec("playwright") is None:
        raise NotSetUp(
            "The browser needs Playwright. Install the extra `browser` (requirements/browser.txt)."
        )


@contextmanager
def open_browser(chromium: Chromium) -> Iterator[Browser]:
    require_playwright()

    with closing(Browser(Window(chromium))) as browser:
        browser.start()
        yield browser
