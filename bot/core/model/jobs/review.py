"""What the review job is asked to do, and what it hands back."""

from collections.abc import Mapping
from typing import Literal

from bot.config import Config
from bot.core.model.checks import CheckResult, MergeCheck
from bot.core.model.environment import Environment
from bot.core.model.evidence import Evidence
from bot.core.model.fail_first import FailFirst
from bot.core.model.jobs.base import TaskSpec
from bot.core.model.results import Result
from bot.core.model.verdict import Finding, Judgement
from bot.frozen import Frozen
from bot.plans.model import HowToRun


class TriedPatch(Frozen):
    """The run without the change, which is made once for a patch."""

    patch: str
    fail_first: FailFirst


class Ahead(Frozen):
    """The part of the train that is to land before a task."""

    base: str
    heads: Mapping[int, str]  # by task, in their order


class ReviewSpec(TaskSpec):
    kind: Literal["review"] = "review"
    environment: Environment
    branch: str
    head: str
    approved_patch: str | None = None  # this patch needs no second judgement
    earlier: Judgement | None = None  # the last rejection
    account: str = ""  # what the dev agent says of its work
    green_trees: tuple[str, ...] = ()  # these have passed the same checks
    base_must_pass: bool = True  # False if it is this task's job to make it pass
    on_the_base: CheckResult | None = None
    how_to_run: HowToRun = HowToRun()
    needs_tests: bool = True  # False if it only brings in other people's work
    without_the_change: TriedPatch | None = None  # the last such run
    title: str | None = None  # of its pull request
    update: bool = False  # bring the branch up to date first
    may_squash: bool = True  # False if a merge on the branch is part of the work
    ahead: Ahead | None = None

    def costs_money(self, config: Config) -> bool:
        return config.has_qa_agent and not self.approved_patch


class Reviewed(Result):
    merge_check: MergeCheck
    environment_id: str  # of the one that the checks ran in
    patch: str | None = None  # names the change whatever its base; None after a conflict
    judgement: Judgement | None = None  # None where no model was asked
    paths: tuple[str, ...] = ()  # that the patch changes
    shortcuts: tuple[str, ...] = ()  # weakened tests and stubs, as far as a pattern can tell
    on_the_diff: tuple[Finding, ...] = ()  # the findings at lines that can take a comment
    on_the_base: CheckResult | None = None  # if the base had to be known, to lay the blame
    fail_first: FailFirst | None = None
    lacks_tests: bool = False  # `fail_first: require` is not met
    evidence: tuple[Evidence, ...] = ()
    started_from: str | None = None  # the commit of the base that it took in, if any
    absent_ci: tuple[str, ...] = ()  # workflows that test people's branches, and never this one
    clashes_with: tuple[int, ...] = ()  # it failed on top of these, and was reviewed without them

    @property
    def approved(self) -> bool:
        """A red check outranks any model's approval."""
        if not self.merge_check.passed or self.lacks_tests:
            return False
        return self.judgement is None or self.judgement.approved

    @property
    def evidence_against(self) -> tuple[Evidence, ...]:
        """What a rejection cites, with the logs of the servers that ran meanwhile."""
        if not self.judgement:
            return ()
        cited = {id_ for it in self.judgement.criteria if not it.met for id_ in it.cites}
        cited.update(id_ for finding in self.judgement.findings for id_ in finding.cites)
        return tuple(
            it for it in self.evidence if it.id in cited or (cited and it.kind == "server")
        )

    @property
    def headline(self) -> str:
        return "approved" if self.approved else "sent back"

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        found, merge_check = [self.on_the_base] if self.on_the_base else [], self.merge_check
        if merge_check.tree:
            merged = CheckResult(
                tree=merge_check.tree,
                environment_id=self.environment_id,
                runs=merge_check.runs,
                leftovers=merge_check.leftovers,
            )
            found.append(merged)
        return tuple(found)
