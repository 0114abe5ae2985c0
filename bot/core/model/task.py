"""What the ledger holds of a task."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from bot.core.model.brief import ChangeRequest
from bot.core.model.jobs.review import Reviewed, TriedPatch
from bot.core.model.results import CarriedOver, UnpushedWork
from bot.core.model.verdict import Feedback, Judgement
from bot.core.model.work import Asking, BackingOff, BaseWork, Consulting, GaveUp, Record
from bot.frozen import Frozen

MAX_PUSHES_KEPT = 5

BRANCH_PREFIX = "factory/"


class Origin(StrEnum):
    """Why a task exists."""

    STORY = "story"
    ADDED = "added"  # a person made it a sub-issue of the goal
    SYNC = "sync"  # the default branch does not fit the goal's branch
    REVIEW = "review"  # a person wants changes to the goal's pull request
    FIX = "fix"  # `/factory fix`
    REPAIR = "repair"  # a landed task has turned the base red
    REVERT = "revert"

    @property
    def mends_the_base(self) -> bool:
        return self in (Origin.REPAIR, Origin.REVERT)


class Todo(Frozen):
    """The dev agent has work to do. Whatever is on the branch is unfinished."""

    kind: Literal["todo"] = "todo"
    feedback: Feedback | None = None
    is_guided: bool = False  # a person has said what to do, so green CI does not settle it


class Submitted(Frozen):
    """`head` is finished work, to be reviewed and merged."""

    kind: Literal["submitted"] = "submitted"
    head: str
    is_update: bool = False  # the factory made `head` only to bring the branch up to date
    carried_over: CarriedOver | None = None
    paths: tuple[str, ...] | None = None  # that it changes, if that is known before a review


class Enqueued(Frozen):
    """It has been handed to GitHub's merge queue."""

    kind: Literal["enqueued"] = "enqueued"
    head: str
    at: datetime
    wants_rework: bool = False  # a person has given guidance since, in case it is dropped there


class JustMerged(Frozen):
    """The factory has merged it, and has yet to see whether the tested tree is what landed."""

    kind: Literal["just-merged"] = "just-merged"
    at: datetime
    by_the_queue: bool = False  # GitHub's, which has run the repository's CI on the result


class Auditing(Frozen):
    """It landed with a tree that nobody had tested, and that awaits a test."""

    kind: Literal["auditing"] = "auditing"
    commit: str
    by_the_queue: bool = False


class Merged(Frozen):
    kind: Literal["merged"] = "merged"
    commit: str | None  # None: GitHub did not show it, or release 1 did not keep it
    parent: str | None = None  # of that commit, if it holds the tree that was tested


class Removed(Frozen):
    """It had landed, and a force-push has taken it off the base. Its issue is to be reopened."""

    kind: Literal["removed"] = "removed"


class Dropped(Frozen):
    kind: Literal["dropped"] = "dropped"
    why: Literal["skipped", "needless", "replaced", "reverted"]


TaskStage = Todo | Submitted | Enqueued | JustMerged | Auditing | Merged | Removed | Dropped
TaskStop = BackingOff | GaveUp | Asking | Consulting


class Unmergeable(Frozen):
    """GitHub would not merge a pull request that the factory was ready to."""

    state: str  # GitHub's word
    since: datetime


class Tip(Record):
    """A branch's newest commit, and how the repository's CI has gone on it."""

    commit: str
    offered_at: datetime  # when CI could first see it in a pull request
    rerun_at: datetime | None = None  # when its failed CI was started again
    reruns: dict[int, int] = {}  # the attempt that was to be repeated, by the run's id
    ci_blamed: bool = False  # the dev agent has been given its failed CI
    agent_said: str = ""  # why it then changed nothing
    ci_excused: bool = False  # its CI failed while the base's did
    waived: list[str] = []  # stalled checks that a person has said not to wait for
    unmergeable: Unmergeable | None = None


class BaseWatch(Record):
    """The repository's CI is awaited on the commit that a task landed as."""

    since: datetime
    is_of_a_remedy: bool = False  # so CI is known to run on what the factory lands
    rerun_at: datetime | None = None
    reruns: list[int] = []  # the ids of the runs that are to be repeated once


class TaskBranch(Record):
    name: str
    started_from: str | None = None  # the commit of the base that its work builds on
    pushed: list[str] = []  # the factory's last few commits on it
    unfinished: list[str] = []  # those of them that no agent has called finished
    tip: Tip | None = None  # as GitHub last showed it
    built_on: dict[str, int] = {}  # the blockers' heads under its own work, each with its task
    borrowed: list[str] = []  # all that were ever under it, none of which may land through it
    known_leftovers: tuple[str, ...] = ()  # what the checks were known to make at an early start

    @staticmethod
    def for_task(number: int) -> TaskBranch:
        return TaskBranch(name=f"{BRANCH_PREFIX}task-{number}")


class LastReview(Frozen):
    """A review job's report. What its checks showed is in `Ledger.checks`."""

    report: Reviewed
    basis: str  # the digest of the task text and the environment that it was made with
    key: str  # of the writes that show it; a review that says the same as the last shares it
    withdrawn: bool = False  # a person has asked for another


class QaApproval(Frozen):
    """The QA agent's yes to a patch. It outlasts a change of the base."""

    patch: str | None
    basis: str


class HumanApproval(Frozen):
    """A person's yes to a commit, and so to its patch on any base."""

    by: str
    head: str
    patch: str | None = None  # known once that commit has been reviewed


class QaVerdicts(Record):
    approval: QaApproval | None = None
    last_rejection: Judgement | None = None
    without_the_change: TriedPatch | None = None


class HumanReview(Record):
    open_requests: list[ChangeRequest] = []
    met_requests: list[ChangeRequest] = []
    objectors: list[str] = []  # who asked for changes and has not approved since
    approval: HumanApproval | None = None
    rounds_by_bots: int = 0


class Task(BaseWork):
    id: str
    origin: Origin = Origin.STORY
    priority: int
    engine: str | None = None  # the plan's choice
    stage: Annotated[TaskStage, Field(discriminator="kind")] = Todo()
    stop: Annotated[TaskStop, Field(discriminator="kind")] | None = None
    branch: TaskBranch
    pull_request_number: int | None = None
    started_at: datetime | None = None
    attempts: int = 0
    may_start_early: bool = True  # False once that has been tried, and could not be done
    summary: str = ""  # the dev agent's account of its work
    title: str | None = None  # in the repository's form, for its pull request
    template: str = ""  # the repository's pull request template, filled in
    unpushed: UnpushedWork | None = None
    left_out: dict[str, str] = {}  # why changes that an agent made were not pushed, by path
    setbacks: list[str] = []  # the last few, to advise a person from
    ci_tried: list[str] = []  # marks of the CI failures that the dev agent has been given
    last_review: LastReview | None = None
    qa: QaVerdicts = QaVerdicts()
    people: HumanReview = HumanReview()
    had_a_way_out: bool = False  # of a busy base, when that last outran its checks
    has_note: bool = False  # a writer has given guidance that the running agent has not seen
    base_watch: BaseWatch | None = None
    passed_before: list[str] = []  # checks of the base that gave no result on its commit
    reverted_by: str | None = None  # the story that takes its work out
    summarised: bool = False  # the architecture summary covers it
    seen_reopened: bool = False  # its issue; so that each reopening is answered once

    @property
    def is_merged(self) -> bool:
        return isinstance(self.stage, JustMerged | Auditing | Merged)

    @property
    def was_replaced(self) -> bool:
        return self.stage == Dropped(why="replaced")
