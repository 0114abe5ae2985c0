"""Why a goal or a task does not move, as people are shown it."""

from datetime import datetime
from enum import StrEnum

from bot.config import KeyLines
from bot.core.model.brief import Advice, Question
from bot.core.model.checks import CheckRun
from bot.core.model.results import Cause
from bot.frozen import Frozen


class Reason(StrEnum):
    GAVE_UP = "gave-up"  # a retry counter reached its cap
    BACKING_OFF = "backing-off"  # before the next try
    IN_LINE = "in-line"
    PAUSED = "paused"
    QUESTION = "question"
    EDITED = "edited"  # by someone who may not steer
    PLAN_APPROVAL = "plan-approval"
    NO_CHECKS = "no-checks"
    CHANGES_REQUESTED = "changes-requested"
    STRANGERS_GOAL = "strangers-goal"
    MERGE_APPROVAL = "merge-approval"
    PROTECTED = "protected"
    BOT_OBJECTS = "bot-objects"
    ON_HOLD = "on-hold"
    REVIEW_REQUIRED = "review-required"  # by the repository's rules, as are the next six
    REVIEW_OBJECTS = "review-objects"
    MERGE_BLOCKED = "merge-blocked"
    UNRESOLVED_THREADS = "unresolved-threads"
    CHECK_MISSING = "check-missing"
    NO_MERGE_METHOD = "no-merge-method"
    IN_MERGE_QUEUE = "in-merge-queue"
    UNSETTLED = "unsettled"  # GitHub does not yet say that the pull request can be merged
    STILL_UNKNOWN = "still-unknown"
    DRAFT = "draft"
    RED_BASE = "red-base"  # a task cannot land on it
    BASE_FAILS = "base-fails"  # a goal does not start on it
    TURNED_RED = "turned-red"  # by landed work of the factory
    BASE_CI = "base-ci"  # is awaited on what has landed
    UNREAD = "unread"  # a writer's comment
    TURN = "turn"
    CLASH = "clash"  # it passes alone, and not on top of the train
    BRANCH_GONE = "branch-gone"
    BRANCH_IN_THE_WAY = "branch-in-the-way"
    FEATURE_FAILS = "feature-fails"
    GAPS = "gaps"
    FINAL_REVIEW = "final-review"
    CI_HELD = "ci-held"
    CI_EXPECTED = "ci-expected"
    CI_RUNNING = "ci-running"
    CI_STALLED = "ci-stalled"
    CI_FAILED = "ci-failed"
    PULL_REQUEST_CLOSED = "pull-request-closed"
    PULL_REQUEST_RETARGETED = "pull-request-retargeted"
    BLOCKER_DROPPED = "blocker-dropped"
    BLOCKER_OUTSIDE = "blocker-outside"  # an open issue that is no task of this goal
    CYCLE = "cycle"
    BAD_CONFIG = "bad-config"
    OUT_OF_BUDGET = "out-of-budget"
    DAILY_BUDGET = "daily-budget"
    UNKNOWN_ENGINE = "unknown-engine"


PATCH_APPROVALS = (
    Reason.NO_CHECKS,
    Reason.CHANGES_REQUESTED,
    Reason.BOT_OBJECTS,
    Reason.STRANGERS_GOAL,
    Reason.MERGE_APPROVAL,
    Reason.PROTECTED,
)


class CheckNote(Frozen):
    """A check of the repository's CI that a person has to see to."""

    name: str
    message: str = ""  # its own
    agent_said: str = ""
    is_required: bool = False


class Wait(Frozen):
    """Why nothing moves. It ends when `who` acts, at `until`, or when other work moves on."""

    FIRST_FIELDS = "reason who until cause detail question advice"

    reason: Reason
    who: str | None = None
    until: datetime | None = None
    cause: Cause | None = None
    detail: str = ""
    question: Question | None = None
    advice: Advice | None = None
    failures: tuple[CheckRun, ...] = ()  # on the base
    config_lines: tuple[KeyLines, ...] = ()  # that set those commands
    check: CheckNote | None = None

    @property
    def gist(self) -> Wait:
        """Without the evidence, which differs from run to run and is no reason to notify again."""
        return self.model_copy(update={"failures": (), "config_lines": (), "check": None})

    @property
    def wants_a_reply(self) -> bool:
        return self.reason in (Reason.QUESTION, Reason.GAVE_UP)

    @property
    def wants_approval(self) -> bool:
        of_a_goal = (Reason.PLAN_APPROVAL, Reason.BASE_FAILS, Reason.GAPS, Reason.TURNED_RED)
        return self.reason in (Reason.EDITED, Reason.CI_STALLED, *of_a_goal, *PATCH_APPROVALS)
