"""What the replay job is asked to do, and what it hands back."""

from collections.abc import Mapping
from typing import Literal

from bot.config import Config
from bot.core.model.jobs.base import TaskSpec
from bot.core.model.results import CarriedOver, Result


class ReplaySpec(TaskSpec):
    """Carry work that was started early over to what its blockers have become."""

    kind: Literal["replay"] = "replay"
    branch: str
    head: str
    build_on: Mapping[str, int] = {}  # as in `DevelopSpec`; empty once they have all landed
    built_on: tuple[str, ...] = ()  # the heads that are under it now
    title: str | None = None
    account: str = ""  # what the dev agent says of its work
    leftovers: tuple[str, ...] = ()  # paths to leave out, as the checks made them

    def costs_money(self, config: Config) -> bool:
        return False


class Replayed(Result):
    head: str | None  # None: the work conflicts or comes to nothing, and the branch is as it was
    conflicts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # that its own work changes
    account: str = ""  # as in the spec, with what has been left out
    carried_over: CarriedOver = CarriedOver()
    started_from: str | None = None  # the commit of the base that it took in, if any

    @property
    def headline(self) -> str:
        return f"pushed {self.head[:7]}" if self.head else "needs the dev agent"
