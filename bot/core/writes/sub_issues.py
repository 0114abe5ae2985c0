"""A plan as comments, sub-issues and links."""

from collections.abc import Iterator

from bot.core.derive import stories
from bot.core.derive.stops import is_moving, was_refused
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.goal import Proposed, Publishing
from bot.core.model.outbox import Key
from bot.core.model.progress import TaskState
from bot.core.model.snapshot import TASK_LABEL, IssueState
from bot.core.model.task import Origin, Removed
from bot.core.model.writes import (
    CloseIssue,
    Link,
    OpenTask,
    PlanMessage,
    PostComment,
    PrdMessage,
    ReopenIssue,
    SetLabel,
    Write,
)
from bot.frozen import digest


def publish_plan(goal: GoalView) -> Iterator[Write]:
    stage, number = goal.record.stage, goal.number
    if not isinstance(stage, Proposed | Publishing):
        return
    if not (is_moving(goal) and stories.may_publish(goal)):
        return
    if stage.prd:
        prd = PrdMessage(prd=stage.prd, environment=goal.environment)
        yield PostComment(number, number, stories.prd_key(stage.prd), prd)
    new = stories.stories_without_a_task(goal, stage.plan)
    if isinstance(stage, Proposed):
        plan = stage.plan.model_copy(update={"stories": tuple(new)})
        yield PostComment(number, number, f"plan/{digest(plan)}", PlanMessage(plan=plan))
        return
    for story in new:
        if not (issue := stories.sub_issue_of(goal, story.id)):
            yield OpenTask(number, number, Key.sub_issue(story.id), story, goal.issue.id)
            continue
        for blocker in stories.missing_blockers(goal, story, issue):
            yield Link(number, number, f"link/{issue.number}/{blocker}", issue.number, blocker)


def label_task(task: TaskView) -> Iterator[Write]:
    """The workflows wake only for issues with this label, and a person's own lacks it."""
    goal, number = task.goal.number, task.number
    if (
        task.record.origin is Origin.ADDED
        and not task.ending
        and TASK_LABEL not in task.issue.labels
    ):
        yield SetLabel(goal, number, f"task-label/{number}", TASK_LABEL, present=True)


def reopen_task(task: TaskView) -> Iterator[Write]:
    is_wanted = isinstance(task.record.stage, Removed) and not task.goal.is_over
    if is_wanted and not was_refused(task.record):
        yield ReopenIssue(task.goal.number, task.number, f"reopen/{task.number}")


def close_task(task: TaskView) -> Iterator[Write]:
    """Closing keywords fail under some tokens and settings, so the bot closes tasks itself."""
    if task.record.origin is Origin.FIX:
        return  # its issue is the goal's
    if task.issue.state is IssueState.OPEN and not was_refused(task.record):
        completed = task.ending is TaskState.MERGED
        yield CloseIssue(task.goal.number, task.number, f"close/{task.number}", completed=completed)
