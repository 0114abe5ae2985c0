"""A goal's progress as it happens: a live table on a terminal, a line for each change elsewhere."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from bot.cli.terminal import Terminal, literal
from bot.clock import Clock
from bot.core.model.checks import CheckRun
from bot.core.model.environment import PROPOSABLE_KEYS, Environment
from bot.core.model.progress import GoalStatus, Phase, Progress, TaskState
from bot.github import wording
from bot.local.describe import activity, clock_time, describe, why_waiting
from bot.plans.model import Prd

_LOOKS = {
    TaskState.BLOCKED: ("·", "dim"),
    TaskState.READY: ("○", ""),
    TaskState.DEVELOPING: ("●", "yellow"),
    TaskState.CONSULTING: ("?", "yellow"),
    TaskState.IN_REVIEW: ("●", "blue"),
    TaskState.LANDING: ("●", "cyan"),
    TaskState.WAITING: ("◌", "magenta"),
    TaskState.NEEDS_HUMAN: ("!", "bold red"),
    TaskState.MERGED: ("✓", "green"),
    TaskState.CLOSED: ("✓", "dim"),
    TaskState.DROPPED: ("✗", "dim"),
}


class Display:
    def __init__(self, terminal: Terminal, clock: Clock) -> None:
        self._terminal = terminal
        self._clock = clock
        self._started_at = clock.now()
        self._status: GoalStatus | None = None
        self._plan_is_shown = False
        self._commands: Environment | None = None
        self._shown_failures: set[tuple[int, CheckRun]] = set()
        self._setbacks: Mapping[int, tuple[str, ...]] | None = None
        self._lines: dict[str, str] = {}
        self._spinner = Spinner("dots", style="cyan")

    @contextmanager
    def live(self) -> Iterator[None]:
        if not self._terminal.is_live:
            yield
            return
        with Live(console=self._terminal.console, get_renderable=self._board, refresh_per_second=6):
            yield

    def show(self, progress: Progress) -> None:
        if progress.plan and not self._plan_is_shown:
            self._plan_is_shown = True
            if progress.prd:
                self._terminal.prd(_as_used(progress.prd, progress.unconfigured))
            self._terminal.graph(progress.plan)
            if not self._terminal.is_live:
                self._terminal.say()
        self._status = progress.status
        self._print_new_setbacks(progress)
        if not self._terminal.is_live:
            self._print_changes(progress.status)
        self._print_new_environment(progress.unconfigured if progress.plan else None)
        self._print_new_failures(progress)

    def _print_new_setbacks(self, progress: Progress) -> None:
        """Those from before a run was resumed have been shown."""
        before, self._setbacks = self._setbacks, progress.setbacks
        if before is None:
            return
        for task in progress.status.tasks:
            old, new = before.get(task.number, ()), progress.setbacks.get(task.number, ())
            kept = next(n for n in range(len(old), -1, -1) if old[len(old) - n :] == new[:n])
            for why in new[kept:]:
                self._terminal.say(f"Task {task.id} was sent back: {why}", "yellow")

    def _print_new_environment(self, commands: Environment | None) -> None:
        if self._commands and commands and commands != self._commands:
            self._terminal.heading("The environment has changed")
            self._terminal.say(wording.as_config(commands))
        self._commands = commands

    def _print_new_failures(self, progress: Progress) -> None:
        ids = {task.number: task.id for task in progress.status.tasks}
        for number, failures in progress.failures.items():
            place = f"with task {ids[number]}" if number in ids else "on the untouched base"
            for run in failures:
                if (number, run) not in self._shown_failures:
                    self._shown_failures.add((number, run))
                    self._terminal.failure(f"`{run.command}` fails {place}:", run.log)

    def _print_changes(self, status: GoalStatus) -> None:
        lines = {f"task {task.id}": describe(task) for task in status.tasks}
        lines["goal"] = ", ".join([activity(status), *why_waiting(status.wait)])
        elapsed = clock_time(self._clock.now() - self._started_at)
        for subject, line in lines.items():
            if self._lines.get(subject) != line:
                self._terminal.say(f"[{elapsed}] {subject}: {line}")
        self._lines = lines

    def _board(self) -> RenderableType:
        status = self._status
        if status is None:
            self._spinner.update(text="starting")
            return Group("", self._spinner)
        table: list[RenderableType] = [self.table(status), ""] if status.tasks else []
        waits = [("goal", status.wait), *((task.id, task.wait) for task in status.tasks)]
        pauses = [
            literal(f"  {subject}: {why_waiting(wait)[0]}", "magenta")
            for subject, wait in waits
            if wait and wait.until
        ]
        return Group("", *table, *pauses, self._totals(status))

    def table(self, status: GoalStatus) -> Table:
        table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
        table.add_column("Task", no_wrap=True, max_width=max(self._terminal.console.width - 48, 8))
        table.add_column("State", no_wrap=True, min_width=13)
        for name in ("Try", "PR", "Time", "Cost"):
            table.add_column(name, justify="right", no_wrap=True, min_width=len(name) + 1)
        id_width = max(len(task.id) for task in status.tasks) + 2
        for task in status.tasks:
            sign, style = _LOOKS[task.state]
            table.add_row(
                Text.assemble(literal(task.id.ljust(id_width), "bold"), literal(task.title)),
                Text(f"{sign} {task.state}", style),
                Text(str(task.attempts or ""), "yellow" if task.attempts > 1 else ""),
                f"#{task.pull_request}" if task.pull_request else "",
                self._time(task.started_at, task.ended_at) if task.started_at else "",
                f"${task.cost_usd:.2f}" if task.started_at else "",
            )
        return table

    def _totals(self, status: GoalStatus) -> RenderableType:
        merged = sum(task.state is TaskState.MERGED for task in status.tasks)
        parts = [
            activity(status),
            *([f"{merged} of {len(status.tasks)} merged"] if status.tasks else []),
            self._time(status.started_at, status.ended_at),
            f"${status.cost_usd:.2f}",
        ]
        if status.phase not in (Phase.PLANNING, Phase.BUILDING):
            return Text("  " + " · ".join(parts), "dim")
        self._spinner.update(text=Text(" · ".join(parts)))
        return self._spinner

    def _time(self, start: datetime, end: datetime | None) -> str:
        return clock_time((end or self._clock.now()) - start)


def _as_used(prd: Prd, environment: Environment | None) -> Prd:
    """The config may have replaced what the PRD proposed."""
    used = environment or Environment()
    return prd.model_copy(update={key: getattr(used, key) for key in PROPOSABLE_KEYS})
