"""Never silent: what people are shown, and when they are notified."""

from collections.abc import Iterator

from bot.core.derive.goal import progress_of
from bot.core.derive.stops import was_refused
from bot.core.derive.views import GoalView, World
from bot.core.model.goal import Work
from bot.core.model.messages import Message, MessageKind
from bot.core.model.outbox import Key
from bot.core.model.progress import GoalStatus
from bot.core.model.snapshot import GO_LABEL, NEEDS_HUMAN_LABEL, TASK_LABEL, Issue, IssueState
from bot.core.model.waits import Wait
from bot.core.model.writes import (
    CloseIssue,
    EditStatus,
    OpenGoal,
    PostComment,
    React,
    SetLabel,
    Write,
)
from bot.frozen import digest
from bot.scan.logs import excerpt


def answer_writers(goal: GoalView) -> Iterator[Write]:
    number, record = goal.number, goal.record
    for comment in record.to_react_to:
        yield React(number, number, Key.reaction(comment), comment)
    for key, opening in record.openings.items():
        yield OpenGoal(number, number, key, opening.brief)
    if record.is_only_talk:
        yield from _messages(goal)


def _messages(goal: GoalView) -> Iterator[Write]:
    for key, message in goal.record.outbox.messages.items():
        yield PostComment(goal.number, message.place, key, message)


def show_goal(goal: GoalView, status: GoalStatus) -> Iterator[Write]:
    number = goal.number
    if number not in goal.world.snapshot.goals:
        return
    if goal.record.errand:  # the workflows wake for replies only where there is such a label
        if goal.is_over == (TASK_LABEL in goal.issue.labels):
            key = f"task-label/{goal.is_over}"
            yield SetLabel(number, number, key, TASK_LABEL, present=not goal.is_over)
    elif not goal.record.labelled_at and not goal.is_over:
        yield SetLabel(number, number, "label", GO_LABEL, present=True)
    yield from _messages(goal)

    yield from _show_status(goal, _without_start_times(status))
    waits = {} if goal.is_over else {task.number: task.wait for task in status.tasks}
    # A fix and its task share one issue, on which the goal's wait comes first.
    if status.wait or number not in goal.record.tasks:
        yield from _show_wait(goal, goal.record, goal.issue, status.wait)
    for task in goal.tasks:
        if not (status.wait and task.number == number):
            yield from _show_wait(goal, task.record, task.issue, waits.get(task.number))


def _show_status(goal: GoalView, status: GoalStatus) -> Iterator[Write]:
    number, jobs = goal.number, goal.world.ledger.jobs.values()
    # A replay takes seconds, and the status changes again when it ends.
    is_replaying = any(it.goal == number and it.runner and it.spec.kind == "replay" for it in jobs)
    if not (comment_id := goal.record.outbox.receipt(Key.STATUS)):
        yield PostComment(number, number, Key.STATUS, status)
    elif goal.issue.status_shown != (shows := digest(status)) and not is_replaying:
        yield EditStatus(number, number, f"status/{shows}", comment_id, status)


def _without_start_times(status: GoalStatus) -> GoalStatus:
    """The comment does not show them, so a runner's arrival is no reason to edit it."""
    tasks = (
        it if it.ended_at else it.model_copy(update={"started_at": None}) for it in status.tasks
    )
    return status.model_copy(update={"tasks": tuple(tasks)})


def _show_wait(goal: GoalView, work: Work, issue: Issue, wait: Wait | None) -> Iterator[Write]:
    needs_human = wait is not None and wait.who is not None
    if wait and needs_human:
        key = f"notice/{work.number}/{work.stop_count}/{digest(wait.gist)}"
        yield PostComment(goal.number, work.number, key, wait)
    if needs_human != (NEEDS_HUMAN_LABEL in issue.labels):
        key = f"label/{work.number}/{work.stop_count}/{needs_human}"
        yield SetLabel(goal.number, work.number, key, NEEDS_HUMAN_LABEL, present=needs_human)


def close_goal(goal: GoalView) -> Iterator[Write]:
    number, errand = goal.number, goal.record.errand
    if errand and (goal.record.pushes_to or not (goal.is_complete and goal.has_landed)):
        return  # the issue or pull request is a person's, and stays as it is
    if goal.is_complete:
        yield PostComment(number, number, "report", progress_of(goal))
    if goal.is_over and goal.issue.state is IssueState.OPEN and not was_refused(goal.record):
        yield CloseIssue(number, number, "close", completed=goal.is_complete)


def show_broken_goals(world: World) -> Iterator[Write]:
    for number in world.broken:
        if goal := world.ledger.goals.get(number):
            log = excerpt(world.describe_failure(number))
            message = Message(place=number, kind=MessageKind.BROKEN, who=goal.owner, log=log)
            yield PostComment(number, number, f"broken/{world.now:%F}", message)  # one a day
