"""A repository's goals at one moment, as `factory status` shows them."""

from collections.abc import Sequence
from typing import Self

from bot.cli.output.progress import Display
from bot.cli.terminal import Terminal
from bot.clock import Clock
from bot.core.model.ledger import MAX_FINISHED
from bot.core.model.lesson import Lesson
from bot.core.model.progress import GoalStatus, TaskState
from bot.core.model.snapshot import GO_LABEL
from bot.errors import BadInput
from bot.frozen import Frozen
from bot.github.store import LogEntry
from bot.github.wording.goals import lesson_line
from bot.github.wording.waits import explain, remedy
from bot.local.describe import describe
from bot.local.runs import LocalRunStatus
from bot.scan.logs import excerpt
from bot.tick import Factory

RECENT = 5
MAX_DETAIL = 600


class Overview(Frozen):
    repository: str
    active: tuple[GoalStatus, ...] = ()
    finished: tuple[GoalStatus, ...] = ()  # the latest first
    lessons: tuple[Lesson, ...] = ()
    local_runs: tuple[LocalRunStatus, ...] = ()  # the latest first

    @classmethod
    def of(cls, factory: Factory, local_runs: tuple[LocalRunStatus, ...] = ()) -> Self:
        active = {it.status.number: it.status for it in factory.overview()}
        stored = factory.store.load()
        ended = {goal: at for goal, at in stored.ledger.finished.items() if goal not in active}
        recent = sorted(ended, key=lambda goal: ended[goal], reverse=True)[:RECENT]
        return cls(
            repository=factory.client.repository,
            active=tuple(active.values()),
            finished=tuple(factory.store.summary(stored, goal).status for goal in recent),
            lessons=stored.ledger.memory.lessons,
            local_runs=local_runs,
        )

    @classmethod
    def of_goal(cls, factory: Factory, number: int) -> Self:
        repository, progress = factory.client.repository, factory.progress(number)
        if progress is None and factory.store.load().ledger.forgotten_until:
            kept = f"active or among the last {MAX_FINISHED} that finished"
            raise BadInput(f"#{number} is not a goal that is {kept}. For an older one, add --log.")
        if progress is None:
            raise _unknown(number, repository)
        if progress.status.ended_at:
            return cls(repository=repository, finished=(progress.status,))
        return cls(repository=repository, active=(progress.status,))


class History(Frozen):
    repository: str
    events: tuple[LogEntry, ...]  # the oldest first

    @classmethod
    def of(cls, factory: Factory, goal: int | None) -> Self:
        repository, stored = factory.client.repository, factory.store.load()
        events = tuple(it for it in factory.store.events(stored) if goal in (None, it.goal))
        if goal and not events:
            raise _unknown(goal, repository)
        return cls(repository=repository, events=events)


def _unknown(goal: int, repository: str) -> BadInput:
    return BadInput(f"#{goal} is not a goal that the factory of {repository} has taken up.")


def show_local_runs(terminal: Terminal, runs: Sequence[LocalRunStatus]) -> None:
    for run in runs:
        terminal.say(f"Local run: {run.title}", "bold cyan")
        state = f"{run.state} · ${run.cost_usd:.2f} · {run.updated_at.astimezone():%Y-%m-%d %H:%M}"
        rows = [("State", state), ("Branch", run.result_branch), ("Report", run.report)]
        terminal.fields((label, value) for label, value in rows if value)
        terminal.say()


def show_found(
    terminal: Terminal, clock: Clock, found: History | Overview, *, is_one_goal: bool
) -> None:
    if isinstance(found, History):
        show_history(terminal, found)
    elif is_one_goal:
        show_goal(terminal, clock, *found.active, *found.finished)
    else:
        show_overview(terminal, clock, found)


def show_history(terminal: Terminal, history: History) -> None:
    if not history.events:
        terminal.say("The ledger has no history yet.")
    terminal.fields(
        (
            f"{it.at.astimezone():%Y-%m-%d %H:%M:%S}",
            f"#{it.goal} {it.event}" if it.goal else it.event,
        )
        for it in history.events
    )


def show_overview(terminal: Terminal, clock: Clock, overview: Overview) -> None:
    for goal in overview.active:
        show_goal(terminal, clock, goal)
    if not overview.active:
        terminal.say(f"\nNo goal is active. To start one, put the label {GO_LABEL} on an issue.")
    if overview.finished:
        terminal.heading("Finished lately")
        terminal.fields(
            (f"#{goal.number}", f"{goal.title} ({_totals(goal)})") for goal in overview.finished
        )
    if overview.lessons:
        terminal.heading("Lessons")
        for lesson in overview.lessons:
            terminal.say(f"  {lesson_line(lesson)}")


def show_goal(terminal: Terminal, clock: Clock, goal: GoalStatus) -> None:
    terminal.heading(f"#{goal.number} {goal.title}")
    if goal.tasks and terminal.is_live:
        terminal.console.print(Display(terminal, clock).table(goal))
    else:
        tasks = (task.model_copy(update={"wait": None}) for task in goal.tasks)  # waits come below
        terminal.fields((task.id, f"{task.title}: {describe(task)}") for task in tasks)
    terminal.say(f"  {_totals(goal)}", "dim")
    waits = [("goal", goal.number, goal.wait), *((it.id, it.number, it.wait) for it in goal.tasks)]
    for name, number, wait in waits:
        if wait:
            words = f"{explain(wait)} {remedy(wait)}"
            terminal.say(f"  {name} (#{number}): {' '.join(words.split())}", "magenta")
            detail = wait.question.in_full if wait.question else wait.detail
            if detail not in words:
                for line in filter(None, excerpt(detail, MAX_DETAIL).splitlines()):
                    terminal.say(f"    {line}")


def _totals(goal: GoalStatus) -> str:
    parts: list[str] = [goal.phase]
    if goal.tasks:
        merged = sum(task.state is TaskState.MERGED for task in goal.tasks)
        parts.append(f"{merged} of {len(goal.tasks)} merged")
    parts.append(f"${goal.cost_usd:.2f}")
    if goal.ended_at:
        parts.append(f"ended {goal.ended_at.astimezone():%Y-%m-%d %H:%M}")
    return " · ".join(parts)
