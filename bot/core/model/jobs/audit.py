"""What the audit job is asked to do, and what it hands back."""

from typing import Literal

from bot.config import Config
from bot.core.model.checks import CheckResult
from bot.core.model.environment import Environment
from bot.core.model.jobs.base import BaseSpec
from bot.core.model.results import Result


class AuditSpec(BaseSpec):
    """Test a commit that has landed, because its tree is not the one that was tested."""

    kind: Literal["audit"] = "audit"
    environment: Environment
    commit: str
    green_trees: tuple[str, ...] = ()

    def costs_money(self, config: Config) -> bool:
        return False


class Audited(Result):
    checks: CheckResult

    @property
    def headline(self) -> str:
        return "found a failure" if self.checks.failures else "passed"

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        return (self.checks,)
