"""A force-push to a base: what had landed there is in doubt, and what is gone is not merged."""

from bot.core.derive.views import GoalView, TaskView
from bot.core.model.goal import Goal
from bot.core.model.outbox import Key
from bot.core.model.results import Cause
from bot.core.model.snapshot import IssueState
from bot.core.model.task import (
    Auditing,
    Enqueued,
    HumanReview,
    Merged,
    QaVerdicts,
    Removed,
    TaskBranch,
    Todo,
)
from bot.core.update.branches import withdraw_review
from bot.core.update.retries import set_back


def follow_bases(goal: GoalView) -> None:
    record, snapshot = goal.record, goal.world.snapshot
    landed = [
        it.stage.commit for it in record.tasks.values() if isinstance(it.stage, Auditing | Merged)
    ]
    for commit in (record.seen.get(goal.base.branch), *landed):
        if commit and (goal.base.branch, commit) in snapshot.lost_commits:
            record.rewritten_from = commit
            break
    enqueued = [it for it in record.tasks.values() if isinstance(it.stage, Enqueued)]
    for entry in enqueued if record.rewritten_from else ():
        withdraw_review(entry)  # GitHub's queue would bring the old history back with it
    if (goal.has_landed or enqueued) and goal.base.commit:
        record.seen[goal.base.branch] = goal.base.commit
    if record.branch and record.branch.synced:
        default = snapshot.base
        known = record.seen.get(default.branch)
        record.branch.is_stale |= (default.branch, known) in snapshot.lost_commits
        record.seen[default.branch] = default.commit
    for task in goal.tasks:
        if isinstance(task.record.stage, Removed) and task.issue.state is IssueState.OPEN:
            task.record.stage = Todo()


def follow_replay(goal: Goal, commit: str) -> None:
    """The factory has rewritten the goal's branch, and `commit` holds all that had landed."""
    assert goal.branch
    goal.seen[goal.branch.name], goal.rewritten_from = commit, None
    for task in goal.tasks.values():
        if isinstance(task.stage, Merged):
            task.stage = Merged(commit=commit)


def take_back(task: TaskView) -> None:
    """It may have been removed on purpose, so it is built again only on a person's word."""
    goal, record = task.goal.record, task.record
    detail = f"#{record.pull_request_number} is no longer on {task.goal.base.branch}."
    record.stage, record.pull_request_number, record.last_review = Removed(), None, None
    record.qa, record.people, record.summarised = QaVerdicts(), HumanReview(), False
    # A new name, because the merged pull request would be found again by the old one.
    record.branch = TaskBranch(
        name=f"{TaskBranch.for_task(record.number).name}-{record.attempts + 1}"
    )
    for key in (Key.pull_request(record.number), Key.merge(record.number)):
        goal.outbox.writes.pop(key, None)
    goal.verdict = None
    set_back(task.goal, record, Cause.REMOVED, detail)
