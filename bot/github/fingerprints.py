"""Tell at almost no cost whether anything has happened to a goal that only waits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core.model.goal import Goal
from bot.core.model.ledger import Ledger
from bot.core.model.snapshot import Base
from bot.frozen import digest
from bot.github.nodes import PullStamp, Stamped, TaskStamp

# GitHub counts seconds, so a change that follows another at once would leave the same time.
SETTLES_WITHIN = timedelta(seconds=5)


@dataclass(frozen=True)
class Fingerprints:
    ledger: Ledger
    config: str  # the id of the file's content
    base: Base
    branches: Mapping[str, Base]
    now: datetime

    def of(
        self, goal: Goal, issue: Stamped, tasks: Sequence[TaskStamp], pulls: Collection[PullStamp]
    ) -> str | None:
        """None if it has only just changed."""
        times = [it.updated_at for it in (issue, *tasks, *pulls)]
        if max(times) > self.now - SETTLES_WITHIN:
            return None
        links = [task.issue_dependencies_summary.total_blocked_by for task in tasks]
        names = [task.branch.name for task in goal.tasks.values()]
        names += [goal.branch.name] if goal.branch else []
        tips = [self.branches[name].commit for name in names if name in self.branches]
        base = self.base.commit if self._rests_on_the_base(goal) else ""
        marks = map(str, [*links, *(pull.review_decision for pull in pulls)])
        return digest(self.config, base, *tips, *marks, *(it.isoformat() for it in times))

    def _rests_on_the_base(self, goal: Goal) -> bool:
        """One that has yet to begin need not be read each time that something lands."""
        results = self.ledger.checks.values()
        return bool(goal.tasks) or any(it.failures for it in results if it.tree == goal.proof.tree)
