"""A shell on the runner itself."""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from bot.errors import FactoryError
from bot.workspace.browser import Browser, open_browser
from bot.workspace.browser.chromium import Chromium, installed_chromium
from bot.workspace.folders import throwaway_folder
from bot.workspace.host_process import HostProcess
from bot.workspace.room import SHELL_HAS_ENDED, Process

_FOR_THE_BROWSER = ("PATH", "LANG", "LC_ALL", "TZ")


class HostShell:
    def __init__(self, folder: Path, environment: Mapping[str, str], seconds: float) -> None:
        self._folder, self._environment = folder, environment
        self._deadline = time.monotonic() + seconds
        self._timer: threading.Timer | None = None
        self._browser: Browser | None = None
        self._has_ended = False
        self._lock = threading.Lock()  # the timer closes it from another thread
        self._cleanup = ExitStack()

    def start(self, command: str) -> Process:
        with self._lock:
            self._keep_time()
            process = HostProcess(["/bin/sh", "-c", command], self._folder, self._environment)
            self._cleanup.callback(process.stop)
            return process

    def browser(self) -> Browser:
        with self._lock:
            if self._browser is None:
                self._keep_time()
                program = installed_chromium()
                home = self._cleanup.enter_context(throwaway_folder("browser"))
                # Not even what `pass_env` names. No TMPDIR, as its socket's path must be short.
                kept = {name: os.environ[name] for name in _FOR_THE_BROWSER if name in os.environ}
                chromium = Chromium(program, {**kept, "HOME": str(home)})
                self._browser = self._cleanup.enter_context(open_browser(chromium))
            return self._browser

    def close(self) -> None:
        with self._lock:
            self._has_ended = True
            self._cleanup.close()

    def _keep_time(self) -> None:
        left = self._deadline - time.monotonic()
        if self._has_ended or left <= 0:
            raise FactoryError(SHELL_HAS_ENDED)
        if self._timer is None:
            self._timer = threading.Timer(left, self.close)
            self._timer.daemon = True
            self._timer.start()
            self._cleanup.callback(self._timer.cancel)
