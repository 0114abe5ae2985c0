"""Which ready task starts first, when there are more of them than runners."""

from collections import defaultdict
from collections.abc import Sequence

from bot.core.derive.views import GoalView, TaskView
from bot.core.model.goal import Goal
from bot.core.model.ledger import Ledger


def starting_ranks(goal: GoalView, ready: Sequence[TaskView]) -> dict[int, tuple[int, ...]]:
    """By task, the least first: work that has begun, the older goal, the longest remaining path,
    and then priority. A likely conflict goes last."""
    if not ready:
        return {}
    lengths, files, busy = path_lengths(goal), _files(goal.record), _busy_files(goal.world.ledger)

    def urgency(task: TaskView) -> tuple[int, ...]:
        is_new = task.record.attempts == 0
        return is_new, goal.number, -lengths[task.number], task.record.priority

    ranks = {}
    for task in sorted(ready, key=urgency):
        own = files.get(task.record.id, ())
        may_conflict = task.record.attempts == 0 and not busy.isdisjoint(own)
        if not may_conflict:
            busy.update(own)
        ranks[task.number] = (may_conflict, *urgency(task))
    return ranks


def _files(goal: Goal) -> dict[str, tuple[str, ...]]:
    return {story.id: story.files for story in goal.plan.stories} if goal.plan else {}


def _busy_files(ledger: Ledger) -> set[str]:
    busy: set[str] = set()
    for goal in ledger.goals.values():
        files = _files(goal)
        for task in goal.tasks.values():
            if task.started_at and not task.ended_at:
                busy.update(files.get(task.id, ()))
    return busy


def path_lengths(goal: GoalView) -> dict[int, int]:
    """For each task, the most tasks that must follow it one after another."""
    followers = defaultdict(list)
    for task in goal.tasks:
        for _, sibling in () if task.ending else task.unfinished_blockers():
            if sibling:
                followers[sibling.number].append(task.number)
    lengths: dict[int, int] = {}

    def length(number: int) -> int:
        if number not in lengths:
            lengths[number] = 0  # so that a cycle ends
            lengths[number] = max((1 + length(it) for it in followers[number]), default=0)
        return lengths[number]

    return {number: length(number) for number in goal.record.tasks}
