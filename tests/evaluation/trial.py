"""One case, put through the review job and the accept job."""

import traceback
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bot.agents.engines import engine_for
from bot.agents.models import Models
from bot.core.model.brief import Brief
from bot.core.model.environment import Environment, environment_for
from bot.core.model.jobs.accept import AcceptSpec
from bot.core.model.jobs.base import EndedTask
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.jobs.summarise import SummarySpec
from bot.errors import FactoryError
from bot.jobs.accept import accept
from bot.jobs.context import JobContext
from bot.jobs.review import review
from bot.workspace.evidence_store import EvidenceFolder
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import rooms_for
from bot.workspace.warm_start import WarmStart
from tests.evaluation.case import Case
from tests.support.origin import Origin

# Else a room without Python would seem to catch every fault.
RED_CHECKS = "The case's own checks failed, so the verdict says nothing of the model."


@dataclass(frozen=True)
class Verdict:
    """What one job made of a case."""

    outcome: Literal["passed", "rejected", "error"]
    tried: tuple[bool, ...] = ()  # whether each criterion was run, or each requirement proven
    error: str = ""


@dataclass(frozen=True)
class Trial:
    case: Case
    qa: Verdict
    acceptance: Verdict
    cost_usd: float


def try_case(case, config, environ, results):
    """Acceptance gets the patch whatever QA said of it, so that each is measured alone."""
    results.mkdir()
    with throwaway_folder("work") as folder:
        jobs = _Jobs(case, config, environ, folder, results)
        try:
            qa = jobs.run("review", jobs.review)
            acceptance = jobs.run("acceptance", jobs.accept)
        finally:
            jobs.warm_start.discard()
    return Trial(case, qa, acceptance, jobs.cost_usd)


class _Jobs:
    """They share a repository and the config's budget, as those of a goal do."""

    def __init__(self, case, config, environ, folder, results):
        self.case, self.config, self.environ, self.results = case, config, environ, results
        self.environment = environment_for(config, case.prd, Environment())
        self.origin = Origin(folder)
        self.base = self.origin.commit("main", case.base)
        self.warm_start = WarmStart(folder / "rooms")
        self.cost_usd = 0.0

    def run(self, name, job):
        left = self.config.budget_usd - self.cost_usd
        with Gateway(self.environ, self.config, lambda _: left) as gateway:
            try:
                result, verdict = job(self._context(gateway))
                (self.results / f"{name}.json").write_text(result.model_dump_json(indent=2))
            except Exception as error:  # the other cases are still worth running
                (self.results / f"{name}-error.txt").write_text(traceback.format_exc())
                said = str(error) if isinstance(error, FactoryError) else repr(error)
                verdict = Verdict("error", error=said)
        self.cost_usd += gateway.cost_usd
        return verdict

    def review(self, context):
        case = self.case
        spec = ReviewSpec(
            base_branch="main",
            branch="task",
            head=self.origin.commit("task", case.patch, start=self.base),
            task=case.task,
            account=case.account,
            architecture=case.prd.architecture,
            how_to_run=case.prd.how_to_run,
            environment=self.environment,
        )
        result = review(spec, context)
        if not result.merge_check.passed:
            return result, Verdict("error", error=RED_CHECKS)
        run = tuple(it.was_run for it in result.judgement.criteria)
        return result, Verdict("passed" if result.approved else "rejected", run)

    def accept(self, context):
        case = self.case
        self.origin.commit("main", case.patch)
        task = EndedTask(
            number=2, title=case.task.title, summary=case.account, paths=tuple(case.patch)
        )
        spec = AcceptSpec(
            base_branch="main",
            started_from=self.base,
            brief=Brief(title=case.prd.title, text=case.prd.problem),
            prd=case.prd,
            environment=self.environment,
            tasks=(task,),
            green_trees=(),
            may_follow_up=True,
            summary=SummarySpec(base_branch="main", architecture="", recent=()),
        )
        result = accept(spec, context)
        if result.checks.failures:
            return result, Verdict("error", error=RED_CHECKS)
        proven = tuple(it.proven for it in result.verdicts)
        return result, Verdict("rejected" if result.gaps else "passed", proven)

    def _context(self, gateway):
        return JobContext(
            config=self.config,
            clone=self.origin.clone,
            open_room=rooms_for(self.config, gateway),
            warm_start=self.warm_start,
            gateway=gateway,
            model=Models(gateway),
            engine=partial(engine_for, self.config),
            evidence=EvidenceFolder(self.results / "evidence"),
            still_claimed=lambda: True,
            ci_log=None,
            issue=None,
        )
