"""What later agents are told of the tasks that have ended."""

from bot.core.derive.views import GoalView, TaskView
from bot.core.model.jobs.base import EndedTask
from bot.core.model.task import Auditing, Dropped, Merged
from bot.scan.logs import excerpt

MAX_RECENT = 12
MAX_PATHS = 20
MAX_SUMMARY = 600  # characters


def recently_landed(goal: GoalView) -> tuple[EndedTask, ...]:
    """Those that the architecture summary does not cover yet."""
    tasks = [task for task in goal.tasks if task.record.is_merged and not task.record.summarised]
    return tuple(map(outcome_of, tasks[-MAX_RECENT:]))


def outcome_of(task: TaskView) -> EndedTask:
    record, paths = task.record, tuple[str, ...]()
    if not task.ending:
        summary, paths = excerpt(record.summary, MAX_SUMMARY), (task.paths or ())[:MAX_PATHS]
    elif revert := task.goal.record.reverts.get(record.reverted_by or ""):
        summary = "A person had it reverted." if revert.by else "It broke CI, and was reverted."
    elif record.is_merged:
        summary = excerpt(record.summary, MAX_SUMMARY)
        paths = record.last_review.report.paths[:MAX_PATHS] if record.last_review else ()
    elif record.stage == Dropped(why="needless"):
        summary = "Found to be needless."
    elif record.stage == Dropped(why="reverted"):
        summary = "Not built, as work that it depends on was reverted."
    else:
        summary = "A person closed or skipped it."
    return EndedTask(number=task.number, title=task.issue.title, summary=summary, paths=paths)


def commits_of(goal: GoalView) -> dict[int, str]:
    """By task, in the order in which they landed. Work that has been reverted is left out."""
    tasks = sorted(goal.record.tasks.values(), key=lambda task: task.ended_at or goal.world.now)
    return {
        task.number: task.stage.commit
        for task in tasks
        if isinstance(task.stage, Auditing | Merged) and task.stage.commit and not task.reverted_by
    }
