"""What the QA agent said of a patch, and what goes back to the dev agent."""

from bot.core.model.checks import CheckRun, MergeCheck
from bot.core.model.evidence import Evidence
from bot.core.model.fail_first import FailFirst
from bot.frozen import Frozen


class CriterionVerdict(Frozen):
    criterion: str
    met: bool
    evidence: str  # in the model's words
    cites: tuple[str, ...] = ()  # ids of `Evidence`
    was_run: bool = False  # by the factory's record, whatever the model says


class Finding(Frozen):
    """Something that must change before the patch may land."""

    problem: str
    path: str | None = None
    line: int | None = None
    cites: tuple[str, ...] = ()


class Judgement(Frozen):
    """What the QA agent said of a patch."""

    summary: str
    criteria: tuple[CriterionVerdict, ...]
    findings: tuple[Finding, ...] = ()
    suggestions: tuple[str, ...] = ()  # matters of taste, which hold nothing up

    @property
    def approved(self) -> bool:
        return not self.findings and all(verdict.met for verdict in self.criteria)


class Feedback(Frozen):
    """Why the dev agent is at work on a task again."""

    merge_check: MergeCheck | None = None
    judgement: Judgement | None = None
    evidence: tuple[Evidence, ...] = ()  # that the judgement rests on
    fail_first: FailFirst | None = None  # if that is what sent it back
    note: str = ""
    by_ci: bool = False  # the repository's CI failed, perhaps for a reason outside the code
    is_repeat: bool = False  # the dev agent has had a run for each of those checks already

    @staticmethod
    def of_ci_on(commit: str, tree: str, failures: tuple[CheckRun, ...]) -> Feedback:
        """For a first attempt, whose job is to mend what fails on its base."""
        return Feedback(
            merge_check=MergeCheck(base_tree=tree, head=commit, tree=tree, runs=failures)
        )
