"""Replay scripts with no model, each on a fresh checkout in a new room."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http import HTTPStatus

from bot.core.model.checks import CheckRun
from bot.core.model.environment import Environment
from bot.core.model.evidence import Evidence
from bot.core.model.scenario import Replay, Script
from bot.errors import NotSetUp
from bot.jobs.context import CheckContext
from bot.jobs.model_in_a_room import SPARE_SECONDS
from bot.jobs.set_up import SetUp, set_up_room
from bot.workspace.evidence import Recorder
from bot.workspace.folders import throwaway_folder
from bot.workspace.room import Ran, Shell
from bot.workspace.warm_start import WarmStart

SCRIPT_SECONDS = 3 * 60

_Installation = tuple[str, tuple[str, ...]]  # a commit, and the commands that install it


@dataclass(frozen=True)
class Played:
    replay: Replay
    script: Script
    ran: Ran  # the failure, if there was one
    screenshot: bytes | None = None

    def record(self, recorder: Recorder) -> Evidence:
        script = self.script
        steps = [f"# browser: {step}" for step in script.browser_steps]
        action = "\n".join([script.commands.strip(), *steps]).strip()
        return recorder.record("scenario", action, self.ran, self.screenshot)


class Replayer:
    def __init__(self, context: CheckContext, environment: Environment) -> None:
        self.seconds_left = 0.0  # no replay starts after that
        self._context, self._environment = context, environment
        self._latest: _Installation | None = None
        self._installs: dict[_Installation, CheckRun | None] = {}  # with what failed
        self._played: dict[tuple[str, Script], Played] = {}

    @contextmanager
    def installed(self, commit: str, install: tuple[str, ...]) -> Iterator[SetUp]:
        """A room with `install` in place of `setup`, which could hide what a user would lack."""
        if self._latest != (commit, install):
            self._context.warm_start.discard()
        self._latest = commit, install
        environment = self._environment.model_copy(update={"setup": install})
        with set_up_room(
            self._context, commit, environment, is_base=False, always_keep=True
        ) as ready:
            self._installs[commit, install] = ready.failed_setup
            yield ready

    def failed_install(self, commit: str, install: tuple[str, ...]) -> CheckRun | None:
        """It is tried twice, as it may have been the network."""
        for _ in range(1 if (commit, install) in self._installs else 2):
            if self._installs.get((commit, install), True):
                with self.installed(commit, install):
                    pass
        return self._installs[commit, install]

    def replay(self, script: Script, commit: str) -> Played:
        """A failure is run once more, to tell a flaky script from a broken requirement."""
        if (commit, script) not in self._played:
            played = self.play_once(script, commit)
            if played.replay is Replay.FAILED:
                again = self.play_once(script, commit).replay
                played = replace(played, replay=Replay.FLAKY if again is Replay.PASSED else again)
            self._played[commit, script] = played
        return self._played[commit, script]

    def play_once(self, script: Script, commit: str) -> Played:
        if self.seconds_left <= 0:
            return Played(Replay.SKIPPED, script, Ran(None, "There was no time left to replay it."))
        return self._play(script, commit)

    def _play(self, script: Script, commit: str) -> Played:
        began = time.monotonic()
        try:
            with self.installed(commit, script.install) as ready:
                if failed := ready.failed_setup:
                    said = f"Installing failed.\n$ {failed.command}\n{failed.log}"
                    return Played(Replay.FAILED, script, Ran(1, said))
                with ready.room.open_shell(SCRIPT_SECONDS + SPARE_SECONDS) as shell:
                    return _play_in(shell, script)
        finally:
            self.seconds_left -= time.monotonic() - began


def _play_in(shell: Shell, script: Script) -> Played:
    process = shell.start(f"set -e\n{script.commands}")
    ran, screenshot = process.wait(SCRIPT_SECONDS), None
    if ran.status is None:
        ran = Ran(None, f"{ran.output}\n[stopped after {SCRIPT_SECONDS // 60} minutes]")
    elif ran.status == 0 and script.browser_steps:
        try:
            browser = shell.browser()
        except NotSetUp as error:
            return Played(Replay.SKIPPED, script, Ran(None, str(error)))
        page, screenshot = browser.perform(script.browser_steps), browser.screenshot()
        status = 1 if _is_an_error_page(browser.http_status, script) else page.status
        ran = Ran(status, f"{page.output}\n\n{process.wait(0).output}")
    return Played(Replay.PASSED if ran.status == 0 else Replay.FAILED, script, ran, screenshot)


def _is_an_error_page(http_status: int | None, script: Script) -> bool:
    """A page for "not found" can be what is wanted, if the script checks what it says."""
    if http_status == HTTPStatus.NOT_FOUND:
        return script.browser_steps[-1].action != "expect"
    return http_status is not None and http_status >= HTTPStatus.INTERNAL_SERVER_ERROR


@contextmanager
def open_replayer(context: CheckContext, environment: Environment) -> Iterator[Replayer]:
    """It has a warm start of its own: a commit is installed cold once, and warm after that."""
    with throwaway_folder("replay") as folder:
        warm_start = WarmStart(folder)
        try:
            yield Replayer(replace(context, warm_start=warm_start), environment)
        finally:
            warm_start.discard()
