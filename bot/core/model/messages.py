"""What the bot says once, in a comment of its own."""

from enum import StrEnum
from typing import NamedTuple

from bot.config import KeyLines
from bot.core.model.brief import Decision
from bot.core.model.checks import CheckRun
from bot.core.model.environment import Environment
from bot.frozen import Frozen


class MessageKind(StrEnum):
    HELP = "help"
    HINT = "hint"
    UNKNOWN_COMMAND = "unknown-command"
    WHICH_TASK = "which-task"
    ONLY_QUOTES = "only-quotes"
    APPROVED = "approved"
    NOTHING_TO_APPROVE = "nothing-to-approve"
    CHANGED_SINCE = "changed-since"
    EDIT_IGNORED = "edit-ignored"
    REPLANNING = "replanning"
    NO_GUIDANCE = "no-guidance"
    RETRYING = "retrying"
    NOTHING_TO_RETRY = "nothing-to-retry"
    SKIPPED = "skipped"
    ENDED = "ended"
    HELD = "held"
    TOO_LATE = "too-late"
    WAIVED = "waived"
    PAUSED = "paused"
    RESUMED = "resumed"
    CANCELLED = "cancelled"
    BUDGET_SET = "budget-set"
    NO_AMOUNT = "no-amount"
    FLAKY_CI = "flaky-ci"
    ABSENT_CI = "absent-ci"
    LANDED_GREEN = "landed-green"
    LANDED_RED = "landed-red"
    LANDED_UNTESTED = "landed-untested"
    BASE_FAILS = "base-fails"
    ENVIRONMENT_CHANGED = "environment-changed"
    PROVING_AGAIN = "proving-again"
    REOPENED = "reopened"
    BROKEN = "broken"
    NEEDLESS = "needless"
    THREAD_ANSWER = "thread-answer"
    ANSWER = "answer"
    NO_QUESTION = "no-question"
    NO_MODEL = "no-model"
    UNREAD = "unread"
    CANNOT_READ = "cannot-read"
    GOING_ON_WITHOUT = "going-on-without"
    PASSED_ON = "passed-on"
    DECIDED = "decided"
    NOT_A_GOAL = "not-a-goal"
    GOAL_HAS_ENDED = "goal-has-ended"
    OPENED = "opened"
    NOT_OPENED = "not-opened"
    FIXING = "fixing"
    NO_REQUEST = "no-request"
    CLOSED = "closed"
    FORK = "fork"
    SHARED_BRANCH = "shared-branch"
    NOTHING_TO_TEST_WITH = "nothing-to-test-with"
    BROKEN_CONFIG = "broken-config"
    PUSHED = "pushed"
    UNSEEN_IMAGES = "unseen-images"
    PLAN_NOTES = "plan-notes"
    REMEMBERED = "remembered"
    NO_RULE = "no-rule"
    FORGOTTEN = "forgotten"
    NO_SUCH_LESSON = "no-such-lesson"
    REVERTING = "reverting"
    NOTHING_TO_REVERT = "nothing-to-revert"
    REVERTED = "reverted"
    TURNED_RED = "turned-red"
    RED_ANYWAY = "red-anyway"
    FLAKY_BASE = "flaky-base"
    REPAIR_FAILED = "repair-failed"


class Acknowledgement(NamedTuple):
    """What the bot replies to a command."""

    kind: MessageKind
    detail: str = ""


class Message(Frozen):
    """Something for the bot to say once, in a comment of its own."""

    place: int
    kind: MessageKind
    detail: str = ""
    thread: int | None = None  # of line comments
    who: str | None = None  # to mention
    also: tuple[Acknowledgement, ...] = ()  # further paragraphs
    decision: Decision | None = None
    log: str = ""
    failures: tuple[CheckRun, ...] = ()
    config_lines: tuple[KeyLines, ...] = ()
    environment: Environment | None = None
