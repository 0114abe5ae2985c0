"""What pages do that cannot be seen on them: errors, failed requests and dialogs."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import (
    BrowserContext,
    ConsoleMessage,
    Dialog,
    Error,
    Request,
    Response,
    WebError,
)

from bot.workspace.browser.excerpts import one_line

MAX_NOTES = 20
_QUIET_SECONDS = 0.2
_SETTLE_SECONDS = 2
# The page was left, or the answer has been noted with its status.
_NO_NEWS = ("net::ERR_ABORTED", "net::ERR_HTTP_RESPONSE_CODE_FAILURE")


class Events:
    def __init__(self) -> None:
        self.url = ""  # of the last navigation
        self.status: int | None = None  # of its answer
        self._notes: list[str] = []
        self._left_out = 0
        self._under_way: set[Request] = set()
        self._last_request_at = 0.0

    def listen_to(self, context: BrowserContext) -> None:
        context.on("console", self._on_console)
        context.on("weberror", self._on_exception)
        context.on("dialog", self._on_dialog)
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_end)
        context.on("requestfailed", self._on_failure)

    def take_notes(self) -> list[str]:
        notes = self._notes + ([f"And {self._left_out} more."] if self._left_out else [])
        self._notes, self._left_out = [], 0
        return notes

    async def settle(self) -> None:
        """Give the page a moment to fetch and show what the last step asked for."""
        began = time.monotonic()
        while (now := time.monotonic()) < began + _SETTLE_SECONDS:
            if not self._under_way and now > max(began, self._last_request_at) + _QUIET_SECONDS:
                return
            await asyncio.sleep(_QUIET_SECONDS / 4)
        self._under_way.clear()  # a stream never ends, and must not slow down every call

    def _note(self, text: str) -> None:
        if (line := one_line(text)) in self._notes:
            return
        if len(self._notes) < MAX_NOTES:
            self._notes.append(line)
        else:
            self._left_out += 1

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._note(f"Console error: {message.text}")

    def _on_exception(self, event: WebError) -> None:
        self._note(f"Uncaught {event.error.name or 'exception'}: {event.error.message}")

    async def _on_dialog(self, dialog: Dialog) -> None:
        self._note(f"Accepted a dialog ({dialog.type}): {dialog.message}")
        with suppress(Error):  # its page is gone
            await dialog.accept(dialog.default_value)

    def _on_request(self, request: Request) -> None:
        self._under_way.add(request)
        if _is_navigation(request):
            self.url, self.status = request.url, None

    def _on_response(self, response: Response) -> None:
        if _is_navigation(response.request):
            self.url, self.status = response.url, response.status
        if response.status >= 400:
            self._note(f"HTTP {response.status}: {response.request.method} {response.url}")

    def _on_end(self, request: Request) -> None:
        self._under_way.discard(request)
        self._last_request_at = time.monotonic()

    def _on_failure(self, request: Request) -> None:
        self._on_end(request)
        # A failed navigation shows as the page. A note would make a retry look like a fault.
        if request.failure not in _NO_NEWS and not _is_navigation(request):
            self._note(f"Request failed ({request.failure}): {request.method} {request.url}")


def _is_navigation(request: Request) -> bool:
    """Of a whole page, not of a frame in it."""
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # a new window has no frame yet
        return True
