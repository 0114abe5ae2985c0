"""A shell in a clean room, whose box runs for as long as it is open."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from bot.errors import FactoryError
from bot.workspace.browser import Browser, open_browser, require_playwright
from bot.workspace.clean_room.box import Box
from bot.workspace.clean_room.chromium import BoxedChromium
from bot.workspace.clean_room.process import BoxProcess
from bot.workspace.room import SHELL_HAS_ENDED, Process


@dataclass
class CleanShell:
    box: Box
    user: str
    folder: str
    variables: Mapping[str, str]
    chromium: BoxedChromium
    deadline: float  # on the monotonic clock
    _browser: Browser | None = field(default=None, init=False)
    _cleanup: ExitStack = field(default_factory=ExitStack, init=False)

    def start(self, command: str) -> Process:
        self._require_open()
        return BoxProcess(self.box, command, user=self.user, folder=self.folder, env=self.variables)

    def browser(self) -> Browser:
        if self._browser is None:
            self._require_open()
            require_playwright()  # before minutes are spent on an image
            with ExitStack() as cleanup:
                chromium = cleanup.enter_context(self.chromium.open(self.deadline))
                self._browser = cleanup.enter_context(open_browser(chromium))
                self._cleanup = cleanup.pop_all()
        return self._browser

    def close(self) -> None:
        self._cleanup.close()

    def _require_open(self) -> None:
        if not self.box.docker.is_running(self.box.container):
            raise FactoryError(SHELL_HAS_ENDED)
