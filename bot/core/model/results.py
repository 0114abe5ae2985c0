"""What any kind of job may hand back, and why work has to be done again."""

from abc import abstractmethod
from collections.abc import Mapping
from enum import StrEnum

from bot.core.model.brief import Question
from bot.core.model.checks import CheckResult
from bot.frozen import Frozen


class Result(Frozen):
    @property
    @abstractmethod
    def headline(self) -> str:
        """What came of the job, in a few words, for the summary of its workflow run."""

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        """What the job has learnt of any tree, to be kept in `Ledger.checks`."""
        return ()


class UnpushedWork(Frozen):
    """An agent's work that GitHub has not taken yet. A later job pushes it, or builds on it."""

    commit: str
    tip: str | None = None  # of the branch, as far as `commit` takes it in
    based_on: str = ""  # the newest commit of the base in its history
    meets: str | None = None  # the `DevelopSpec.orders` that it has finished; None: unfinished
    # What the agent reported, which the job that pushes the work hands in.
    summary: str = ""
    title: str = ""
    template: str = ""
    replies: Mapping[int, str] = {}
    workflow_patch: str = ""


class CarriedOver(Frozen):
    """Work that was started early has been taken off the blockers that it was written on."""

    has_new_tree: bool = False  # so it is not quite what its agent saw
    has_new_blockers: bool = False  # one of them has changed since, or has been dropped


class Attempt(Result):
    """What any result of a dev job may say."""

    left_out: Mapping[str, str] | None = None  # as in `DevelopSpec`; None: no change to it
    started_from: str | None = None  # the commit of the base that it took in, if any
    unpushed: UnpushedWork | None = None


class Asked(Attempt):
    question: Question

    @property
    def headline(self) -> str:
        return "asked a question"


class Cause(StrEnum):
    """Why work has to be done again. Each cause has its own counter and cap."""

    BOUNCE = "bounce"  # rejected, or the agent failed or changed nothing
    CONFLICT = "conflict"
    QUESTION = "question"
    RED_BASE = "red-base"  # the base fails too, so the failure may not be the task's
    UNSETTLED = "unsettled"  # only in what release 1 stored; it is a derived wait now
    DEQUEUED = "dequeued"  # by GitHub's merge queue
    WORKFLOW_FILE = "workflow-file"  # which no token of the factory may push
    MOVING_BASE = "moving-base"  # the base moved again during a retest
    REMOVED = "removed"  # from the base, by a force-push
    UNSEEN = "unseen"  # GitHub does not show what it said it made
    CRASH = "crash"  # the job or its runner died
    OUTAGE = "outage"
    OUT_OF_BUDGET = "out-of-budget"  # not counted: the budget is its cap
    REFUSED = "refused"  # GitHub refused a write
    PUSH_REFUSED = "push-refused"
    MAY_NOT_OPEN_PULL_REQUESTS = "may-not-open-pull-requests"
    BAD_REQUEST = "bad-request"  # the goal names a file that is missing or wrong
    NOT_SET_UP = "not-set-up"
    INVALID_PLAN = "invalid-plan"


# Setbacks that lie in the work itself, so that only a person's word is reason to try again.
NEEDS_GUIDANCE = (Cause.BOUNCE, Cause.CONFLICT, Cause.RED_BASE, Cause.REMOVED, Cause.WORKFLOW_FILE)


class Failed(Attempt):
    cause: Cause
    detail: str

    @property
    def headline(self) -> str:
        return f"failed ({self.cause}): {self.detail[:200]}"
