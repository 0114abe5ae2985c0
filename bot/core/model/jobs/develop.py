"""What the develop job is asked to do, and what it hands back."""

from collections.abc import Mapping
from typing import Literal

from bot.config import Config, EngineName
from bot.core.model.checks import Leftovers
from bot.core.model.environment import Environment
from bot.core.model.jobs.base import EndedTask, TaskSpec
from bot.core.model.results import Attempt, CarriedOver, Result, UnpushedWork
from bot.core.model.revert import Revert
from bot.core.model.verdict import Feedback
from bot.frozen import digest
from bot.plans.model import HowToRun


class DevelopSpec(TaskSpec):
    kind: Literal["develop"] = "develop"
    environment: Environment
    branch: str
    tip: str | None = None  # of that branch, when the job was started
    attempt: int
    recent: tuple[EndedTask, ...] = ()  # not in the architecture summary yet
    build_on: Mapping[str, int] = {}  # the heads of its unmerged blockers, each with its task
    unmerged: tuple[EndedTask, ...] = ()  # what those are about
    beside: tuple[str, ...] = ()  # the titles of the tasks under way
    engine: EngineName | None = None  # None: the config's first
    how_to_run: HowToRun = HowToRun()
    feedback: Feedback | None = None
    also_merge: str | None = None  # a commit of the default branch, for a goal's branch
    fit_to: str | None = None  # a branch to merge in, if the base conflicts with it
    revert: Revert | None = None
    files: tuple[str, ...] = ()  # that the plan expects it to change
    leftovers: Leftovers = Leftovers()
    red_on_base: tuple[str, ...] = ()  # the commands that fail on the base already
    left_out: Mapping[str, str] = {}  # why changes of earlier attempts were not pushed, by path
    title: str | None = None  # of its pull request, once it has one
    unpushed: UnpushedWork | None = None

    @property
    def orders(self) -> str:
        """Names what the agent is asked for. Work that meets older orders needs another run."""
        guidance = (it for it in self.decisions if it.is_a_persons)
        return digest(self.task, self.feedback or "", *self.requests, *guidance)

    @property
    def only_pushes(self) -> bool:
        return self.unpushed is not None and self.unpushed.meets == self.orders

    def costs_money(self, config: Config) -> bool:
        return not self.only_pushes


class Needless(Result):
    why: str

    @property
    def headline(self) -> str:
        return "found nothing to do"


class Developed(Attempt):
    head: str
    paths: tuple[str, ...] | None = None  # that its own work changes
    carried_over: CarriedOver | None = None  # its blockers landed while the agent worked
    summary: str = ""  # the agent's own account of the change
    title: str | None = None  # in the repository's form; None: the task's own will do
    template: str = ""  # the repository's pull request template, filled in
    replies: Mapping[int, str] = {}  # by the number of the request, from 1

    @property
    def headline(self) -> str:
        return f"pushed {self.head[:7]}"
