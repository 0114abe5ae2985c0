"""How a local run ended, as `factory run --json` prints it."""

from enum import StrEnum

from bot.core.model.progress import GoalStatus, Phase, Progress, TaskState
from bot.core.model.results import Cause
from bot.core.model.waits import Reason
from bot.frozen import Frozen
from bot.plain_text import count_of


class RunOutcome(StrEnum):
    DONE = "done"
    NEEDS_HUMAN = "needs-human"
    FAILED = "failed"


class TaskReport(Frozen):
    id: str
    state: TaskState
    attempts: int = 0
    pull_request: int | None = None


class RunReport(Frozen):
    outcome: RunOutcome
    result_branch: str
    cost_usd: float
    github_requests: int
    workflow_runs: int
    tasks: tuple[TaskReport, ...]
    report: str = ""  # the path of `report.html`


_HEADLINES = {
    RunOutcome.DONE: "Done",
    RunOutcome.NEEDS_HUMAN: "Waiting for you",
    RunOutcome.FAILED: "Failed",
}


def headline(outcome: RunOutcome | str, progress: Progress) -> str:
    """A run that has no outcome yet gives a word for its state instead."""
    tasks = tasks_of(progress)
    merged = sum(task.state is TaskState.MERGED for task in tasks)
    result = f"{merged} of {count_of(len(tasks), 'task')} merged" if tasks else ""
    state, nothing = outcome, "no task yet"
    if isinstance(outcome, RunOutcome):
        state, nothing = _HEADLINES[outcome], "nothing was built"
    return f"{state}: {result or nothing}, for ${progress.status.cost_usd:.2f}."


def is_at_rest(status: GoalStatus) -> bool:
    """A local run does not sit out the day when the day's budget is used up."""
    if status.wait and status.wait.reason is Reason.DAILY_BUDGET:
        return True
    return status.phase in (Phase.DONE, Phase.CANCELLED, Phase.NEEDS_HUMAN)


def outcome_of(status: GoalStatus) -> RunOutcome:
    """A run fails when the factory could not work, and needs a person when the work does."""
    if status.phase is Phase.DONE:
        return RunOutcome.DONE
    if status.phase is Phase.CANCELLED or not is_at_rest(status):
        return RunOutcome.FAILED
    if status.wait and status.wait.reason is Reason.GAVE_UP and not status.tasks:
        return RunOutcome.FAILED
    waits = [wait for wait in (status.wait, *(task.wait for task in status.tasks)) if wait]
    if any(wait.reason is Reason.BAD_CONFIG or wait.cause is Cause.NOT_SET_UP for wait in waits):
        return RunOutcome.FAILED
    return RunOutcome.NEEDS_HUMAN


def tasks_of(progress: Progress) -> tuple[TaskReport, ...]:
    """Every story, in the plan's order. One that passed already never became a task."""
    stories = progress.plan.stories if progress.plan else ()
    reports = {
        story.id: TaskReport(
            id=story.id, state=TaskState.MERGED if story.passes else TaskState.BLOCKED
        )
        for story in stories
    }
    for task in progress.status.tasks:
        reports[task.id] = TaskReport(
            id=task.id, state=task.state, attempts=task.attempts, pull_request=task.pull_request
        )
    return tuple(reports.values())
