"""What the accept job is asked to do, and what it hands back."""

from typing import Literal

from bot.core.model.brief import (
    Brief,
)
from bot.core.model.checks import CheckResult, CheckRun
from bot.core.model.environment import Environment
from bot.core.model.evidence import Evidence
from bot.core.model.jobs.base import BaseSpec, EndedTask
from bot.core.model.jobs.summarise import Summarised, SummarySpec
from bot.core.model.results import Result
from bot.core.model.scenario import Recheck, Replay, Scenario
from bot.frozen import Frozen
from bot.plain_text import count_of
from bot.plans.model import HowToRun, Prd, Story


class AcceptSpec(BaseSpec):
    kind: Literal["accept"] = "accept"
    brief: Brief
    prd: Prd
    overview: str = ""  # of the plan
    environment: Environment
    tasks: tuple[EndedTask, ...]
    green_trees: tuple[str, ...]
    may_follow_up: bool
    goal: int | None = None
    started_from: str | None = None  # the commit of the default branch, if that is known
    scenarios: tuple[Scenario, ...] = ()  # of earlier goals
    other_goals: tuple[Brief, ...] = ()  # unfinished ones, with work on the same branch
    is_behind: bool = False  # the goal's own branch lacks commits of the default one
    last_gaps: tuple[str, ...] = ()  # that the latest follow-ups were for
    summary: SummarySpec  # its last update rides along


class RequirementVerdict(Frozen):
    requirement: str
    outcome: Literal["met", "missing", "dropped"]  # the last by a person's choice
    evidence: str  # in the model's words
    tasks: tuple[int, ...] = ()
    cites: tuple[str, ...] = ()  # ids of `Evidence`
    replay: Replay | None = None  # of its scenario, if it has one
    held_before: bool = False  # that scenario passes on the commit that the goal started from

    @property
    def proven(self) -> bool:
        return self.outcome == "met" and self.replay is Replay.PASSED

    @property
    def standing(self) -> str:
        if self.outcome != "met":
            return self.outcome
        return "proven" if self.proven else "only read"


class Accepted(Result):
    """The result, held against the PRD."""

    verdicts: tuple[RequirementVerdict, ...]
    runs: tuple[CheckRun, ...]  # the checks, and a user's command if it fails
    follow_ups: tuple[Story, ...] = ()
    summary: Summarised | None = None
    checks: CheckResult | None = None  # kept only in `Ledger.checks`
    how_to_run: HowToRun = HowToRun()
    left_out: tuple[str, ...] = ()  # what the goal asked for, and no requirement covers
    evidence: tuple[Evidence, ...] = ()
    scenarios: tuple[Scenario, ...] = ()  # of the requirements that are proven
    rechecks: tuple[Recheck, ...] = ()

    @property
    def gaps(self) -> list[str]:
        return list(self.gaps_by_subject.values())

    @property
    def gaps_by_subject(self) -> dict[str, str]:
        """The keys stay the same from one round of follow-ups to the next."""
        missing = (it for it in self.verdicts if it.outcome == "missing")
        broken = (it.requirement for it in self.rechecks if it.is_broken)
        return {
            **{it.requirement: f"{it.requirement} {it.evidence}" for it in missing},
            **{run.command: f"`{run.command}` fails." for run in self.runs if not run.passed},
            **{it.text: f"This no longer holds, from {it.origin}: {it.text}" for it in broken},
        }

    @property
    def headline(self) -> str:
        return f"found {count_of(len(self.gaps), 'gap')}"

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        return (self.checks,) if self.checks else ()
