"""All the writes that a goal wants, and the order in which they are made."""

from collections.abc import Iterable, Iterator

from bot.core.derive.stops import is_moving
from bot.core.derive.views import GoalView
from bot.core.model.progress import GoalStatus
from bot.core.model.writes import Merge, Write
from bot.core.writes import goal_branch, pull_requests, runs, status, sub_issues


def writes_for(goal: GoalView, shown: GoalStatus) -> Iterator[Write]:
    """Those that set work going come first. Any that are made already are sorted out later."""
    yield from status.answer_writers(goal)
    if goal.record.is_only_talk:
        yield from runs.dispatch(goal)
        yield from runs.stop_runs(goal)
    else:
        yield from _writes_for_work(goal, shown)


def _writes_for_work(goal: GoalView, shown: GoalStatus) -> Iterator[Write]:
    moving_tasks = goal.tasks if is_moving(goal) else []
    for task in goal.tasks:  # first of all, as GitHub may merge at any moment
        yield from pull_requests.dequeue(task)
    yield from sub_issues.publish_plan(goal)
    for task in moving_tasks:
        yield from pull_requests.rerun_ci(task)
        yield from pull_requests.push_to_their_branch(task)
    yield from pull_requests.merge(goal)
    yield from runs.dispatch(goal)
    for task in moving_tasks:
        yield from pull_requests.open_pull_request(task)
    is_over = goal.is_over
    for task in goal.tasks:
        yield from pull_requests.rerun_base_ci(task)
        yield from sub_issues.label_task(task)
        yield from sub_issues.reopen_task(task)
        yield from pull_requests.show_review(task)
        if task.ending or is_over:
            yield from pull_requests.close_pull_request(task)
            yield from sub_issues.close_task(task)
            yield from pull_requests.delete_branch(task)
    yield from goal_branch.offer(goal, shown)
    yield from status.show_goal(goal, shown)
    yield from status.close_goal(goal)
    yield from runs.stop_runs(goal)


def with_one_merge_first(writes: Iterable[Write]) -> list[Write]:
    """Put one merge first, because the base that it relies on has only just been read.

    Only its own task's review goes before it. Any other merge waits for the next pass, unless
    it only goes to GitHub's queue.
    """
    writes = list(writes)
    merges = [write for write in writes if isinstance(write, Merge)]
    merges = [write for write in merges if write.enqueue] or merges[:1]
    merging = {write.issue for write in merges}
    others = [write for write in writes if not isinstance(write, Merge)]
    before = [write for write in others if write.issue in merging]
    return [*before, *merges, *(write for write in others if write.issue not in merging)]
