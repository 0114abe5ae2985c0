"""What a task's branch is built on, and whether early starts pay in this repository."""

from collections.abc import Mapping
from datetime import timedelta

from bot.core.derive.views import World
from bot.core.model.task import TaskBranch

REMEMBERED, MOST_WASTED = 6, 3
PAUSE = timedelta(hours=6)


def build_on(branch: TaskBranch, heads: Mapping[str, int]) -> None:
    """Call it before the job pushes, which may die before it can say so."""
    branch.built_on = dict(heads)
    borrow(branch, heads)


def borrow(branch: TaskBranch, heads: Mapping[str, int]) -> None:
    branch.borrowed += [head for head in heads if head not in branch.borrowed]


def note_early_start(world: World, *, wasted: bool) -> None:
    """One is wasted if its agent has to run again because of what has changed under it."""
    record = world.ledger.early_starts
    record.wasted = [*record.wasted, wasted][-REMEMBERED:]
    if sum(record.wasted) >= MOST_WASTED:
        record.wasted, record.paused_until = [], world.now + PAUSE
