"""The tools with which QA and acceptance use what was built. Every use is recorded as evidence."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import Field

from bot.agents.model import Tool, ToolsUsedUp, WithImage
from bot.core.model.browser_steps import BrowserStep
from bot.core.model.evidence import Evidence
from bot.errors import BadInput, NotSetUp
from bot.frozen import Frozen
from bot.scan.logs import excerpt
from bot.workspace.evidence import Recorder
from bot.workspace.room import Process, Ran, Shell

MAX_COMMAND_SECONDS = 10 * 60
MAX_COMMAND_LENGTH = 20_000
MAX_STEPS = 20  # of one call to the browser
MAX_SCREENSHOTS = 10
SERVER_STARTS_WITHIN = 2  # seconds
SERVER_NEWS = 2_000  # characters


@dataclass(frozen=True)
class Limits:
    """For one conversation. At the first that is reached, the model has to answer."""

    calls: int
    minutes: int
    usd: float


class RunCommand(Frozen):
    """Run a shell command from the repository's root, with no terminal and no input. Files last
    from one command to the next. A `cd`, variables and background processes do not."""

    command: str
    seconds: int = Field(default=60, description="The timeout. 60 suits most commands.")


class StartServer(Frozen):
    """Start a shell command that goes on running, such as a web server. What it prints later is
    added to the results of your other calls."""

    command: str = Field(description="In the foreground, with no `&`.")


class StopServer(Frozen):
    """Stop a server, for instance to see what survives a restart."""

    id: str = Field(description="The evidence id that starting it gave.")


class Browse(Frozen):
    """Use a page in a real browser, which stays open between calls. It stops at the first step
    that fails. Gives the page's accessibility tree, its HTTP status and its console's errors."""

    steps: tuple[BrowserStep, ...]
    screenshot: bool = Field(default=False, description="See the page after the last step.")


class RoomTools:
    def __init__(
        self, shell: Shell, recorder: Recorder, limits: Limits, cost_usd: Callable[[], float]
    ) -> None:
        self._shell, self._recorder, self._cost_usd = shell, recorder, cost_usd
        self._calls_left, self._screenshots_left = limits.calls, MAX_SCREENSHOTS
        self._deadline = time.monotonic() + 60 * limits.minutes
        self._max_command_seconds = min(MAX_COMMAND_SECONDS, 60 * limits.minutes)
        self._most_usd = cost_usd() + limits.usd
        self._servers: dict[str, Process] = {}  # by the id of their evidence
        self._told: dict[str, int] = {}  # how much of each server's output the model has seen

    def beside(self, others: tuple[Tool, ...]) -> tuple[Tool, ...]:
        """These tools and `others`, all under the same limits."""
        own = (
            Tool("run_command", RunCommand, self._run, self._max_command_seconds),
            Tool("start_server", StartServer, self._start),
            Tool("stop_server", StopServer, self._stop),
            Tool("browse", Browse, self._browse),
        )
        return tuple(replace(it, run=partial(self._limited, it)) for it in (*others, *own))

    def servers_news(self) -> str:
        """Record what the servers have printed since the last look, and give it."""
        news = []
        for id_, server in list(self._servers.items()):
            ran = server.wait(0)
            self._recorder.update(id_, ran)
            if said := ran.output[self._told[id_] :].strip():
                said = excerpt(self._recorder.redacted(said), SERVER_NEWS)
                news.append(f"The server {id_} printed:\n{said}")
            self._told[id_] = len(ran.output)
        return "".join(f"\n\n{it}" for it in news)

    def _limited(self, tool: Tool, call: Any) -> str | WithImage:
        if self._calls_left <= 0:
            raise ToolsUsedUp("You have made all the tool calls that you may.")
        if time.monotonic() >= self._deadline:
            raise ToolsUsedUp("Your time for tools is up.")
        if self._cost_usd() >= self._most_usd:
            raise ToolsUsedUp("You have spent all that this may cost.")
        self._calls_left -= 1
        return tool.run(call)

    def _run(self, call: RunCommand) -> str:
        seconds = min(call.seconds, MAX_COMMAND_SECONDS, self._deadline - time.monotonic())
        process = self._shell.start(_checked(call.command))
        ran = process.wait(max(1, seconds))
        process.stop()
        piece = self._recorder.record("command", call.command, ran)
        return _told(piece, "stopped at its time limit") + self.servers_news()

    def _start(self, call: StartServer) -> str:
        process = self._shell.start(_checked(call.command))
        ran = process.wait(SERVER_STARTS_WITHIN)
        piece = self._recorder.record("server", call.command, ran)
        self._servers[piece.id], self._told[piece.id] = process, len(ran.output)
        return _told(piece, "running")

    def _stop(self, call: StopServer) -> str:
        if call.id not in self._servers:
            raise BadInput(f"Those that run are: {', '.join(self._servers) or 'none'}.")
        news = self.servers_news()
        self._servers.pop(call.id).stop()
        return f"It is stopped.{news}"

    def _browse(self, call: Browse) -> str | WithImage:
        if len(call.steps) > MAX_STEPS:
            raise BadInput(f"Give at most {MAX_STEPS} steps at a time.")
        action, began = "\n".join(map(str, call.steps)), time.monotonic()
        try:
            browser = self._shell.browser()
        except NotSetUp as error:  # recorded, so that people see why no page was looked at
            self._recorder.record("browser", action, Ran(None, str(error)))
            raise BadInput(f"There is no browser, so use HTTP requests. {error}") from error
        self._deadline += time.monotonic() - began  # installing it is not the model's time
        ran, image = browser.perform(call.steps), None
        if call.screenshot and self._screenshots_left:
            self._screenshots_left -= 1
            image = browser.screenshot()
        text = _told(self._recorder.record("browser", action, ran, image)) + self.servers_news()
        if call.screenshot and not image:
            text += "\n\nThere is no screenshot of this."
        return WithImage(text, image) if image else text


def _checked(command: str) -> str:
    if not command.strip() or "\0" in command or len(command) > MAX_COMMAND_LENGTH:
        raise BadInput(f"A command is text of up to {MAX_COMMAND_LENGTH:,} characters.")
    return command


def _told(piece: Evidence, if_it_has_not_ended: str = "") -> str:
    ending = if_it_has_not_ended if piece.status is None else f"exit {piece.status}"
    note = " It ran nothing that was built, so it counts as reading." if piece.only_reads else ""
    return f"Evidence {piece.id} ({ending}):{note}\n{piece.output}"
