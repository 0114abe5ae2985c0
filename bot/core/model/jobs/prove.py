"""What the prove job is asked to do, and what it hands back."""

from typing import Literal

from bot.config import Config
from bot.core.model.brief import (
    Decision,
)
from bot.core.model.checks import CheckResult
from bot.core.model.environment import Environment
from bot.core.model.jobs.base import BaseSpec
from bot.core.model.results import Result
from bot.plans.model import Prd


class ProveSpec(BaseSpec):
    """Run `setup` and the checks on the untouched base. The PM agent mends what it proposed."""

    kind: Literal["prove"] = "prove"
    environment: Environment
    known: CheckResult | None = None  # spares the run, if it is of the base as the job finds it
    prd: Prd | None = None
    changeable: tuple[str, ...] = ()  # the keys of `environment` that the PM agent may change
    new_decisions: tuple[Decision, ...] = ()  # which may ask for such a change
    remembered: Environment = Environment()  # from earlier goals; fills in what a PRD leaves empty

    def costs_money(self, config: Config) -> bool:
        return bool(self.changeable)


class Proved(Result):
    on_the_base: CheckResult
    environment: Environment  # those of the spec, unless the PM agent changed them
    why_changed: str = ""

    @property
    def headline(self) -> str:
        return "the base fails" if self.on_the_base.failures else "nothing fails on the base"

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        return (self.on_the_base,)
