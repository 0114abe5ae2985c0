"""What the plan job is asked to do, and what it hands back."""

from typing import Literal

from bot.core.model.brief import (
    Brief,
)
from bot.core.model.checks import CheckRun
from bot.core.model.environment import Memory
from bot.core.model.jobs.base import BaseSpec
from bot.core.model.results import Failed, Result
from bot.frozen import Frozen, digest
from bot.plain_text import count_of
from bot.plans.model import Plan, Prd, Story


class Revision(Frozen):
    """Why a goal is planned again, and what stays of the plan that it has."""

    guidance: str
    prd: Prd | None
    kept: tuple[Story, ...]  # landed or under way
    replaced: tuple[Story, ...]


class PlanSpec(BaseSpec):
    kind: Literal["plan"] = "plan"
    brief: Brief
    revision: Revision | None = None
    memory: Memory = Memory()
    base_failures: tuple[CheckRun, ...] = ()
    written_prd: Prd | None = None  # by a job whose Task agent then failed

    @property
    def orders(self) -> str:
        """A digest of what people have said. A PRD holds for as long as that does."""
        guidance = self.revision.guidance if self.revision else ""
        return digest(self.brief, guidance, *self.decisions)


class WrittenPrd(Frozen):
    prd: Prd
    orders: str  # of the `PlanSpec`


class PlanFailed(Failed):
    prd: Prd | None = None  # if the PM agent had finished


class Planned(Result):
    plan: Plan  # after a revision, only its new stories
    prd: Prd | None = None  # None: the plan is the person's own
    lapsed_lessons: tuple[int, ...] = ()  # whose code is gone
    notes: tuple[str, ...] = ()  # on how a plan file was read

    @property
    def headline(self) -> str:
        return f"planned {count_of(len(self.plan.stories), 'task')}"
