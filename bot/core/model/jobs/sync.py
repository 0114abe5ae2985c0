"""What the sync job is asked to do, and what it hands back."""

from typing import Literal

from bot.config import Config
from bot.core.model.checks import CheckResult, MergeCheck
from bot.core.model.environment import Environment
from bot.core.model.jobs.base import BaseSpec
from bot.core.model.results import Result


class SyncSpec(BaseSpec):
    """Make the goal's branch, or merge the default branch into it."""

    kind: Literal["sync"] = "sync"
    environment: Environment
    branch: str
    absorbed: str | None = None  # a task has merged this commit, but squashing hid that
    last_synced: str | None = None  # of the default branch, which may have been rewritten since
    green_trees: tuple[str, ...] = ()

    def costs_money(self, config: Config) -> bool:
        return False


class Synced(Result):
    commit: str  # of the default branch
    trouble: MergeCheck | None = None  # why it could not be merged
    checks: CheckResult | None = None  # on the merged tree, if there was one to test
    # After a force push to the default branch: the one commit that now holds the goal's work.
    replayed: str | None = None

    @property
    def headline(self) -> str:
        return "needs a task" if self.trouble else f"merged {self.commit[:7]}"

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        return (self.checks,) if self.checks else ()
