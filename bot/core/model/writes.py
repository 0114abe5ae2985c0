"""The writes that `decide` can ask for. They are data: the wording comes when they are applied."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from bot.core.model.brief import Brief, TaskText
from bot.core.model.environment import Environment
from bot.core.model.jobs.review import Reviewed
from bot.core.model.messages import Message
from bot.core.model.progress import GoalStatus, Progress
from bot.core.model.snapshot import Base, MergeMethod
from bot.core.model.verdict import Judgement
from bot.core.model.waits import Wait
from bot.frozen import Frozen
from bot.plans.model import Plan, Prd, Story


@dataclass(frozen=True)
class BaseWrite:
    once: ClassVar[bool] = False  # not idempotent, so it is claimed in the ledger first
    essential: ClassVar[bool] = False  # the work cannot go on if GitHub refuses it

    goal: int
    issue: int  # the goal or task that it is about
    key: str  # unique within the goal


class PrdMessage(Frozen):
    prd: Prd
    environment: Environment


class PlanMessage(Frozen):
    plan: Plan


@dataclass(frozen=True)
class PostComment(BaseWrite):
    once = True
    message: PrdMessage | PlanMessage | GoalStatus | Wait | Message | Progress


@dataclass(frozen=True)
class EditStatus(BaseWrite):
    comment_id: int
    status: GoalStatus


@dataclass(frozen=True)
class SetLabel(BaseWrite):
    label: str
    present: bool


@dataclass(frozen=True)
class OpenTask(BaseWrite):
    once = essential = True
    story: Story
    parent_id: int


@dataclass(frozen=True)
class OpenGoal(BaseWrite):
    once = True
    brief: Brief


@dataclass(frozen=True)
class React(BaseWrite):
    comment: str  # its REST path


@dataclass(frozen=True)
class FastForward(BaseWrite):
    """Move a person's branch on to tested work."""

    essential = True
    base: Base
    head: str


@dataclass(frozen=True)
class Link(BaseWrite):
    essential = True
    blocked: int
    blocker_id: int


@dataclass(frozen=True)
class Dispatch(BaseWrite):
    once = essential = True
    job_id: str
    branch: str


@dataclass(frozen=True)
class StopRun(BaseWrite):
    run_id: int


class Description(Frozen):
    """What a pull request's body says."""

    task: TaskText
    summary: str
    cost_usd: float
    judgement: Judgement | None = None
    own_title: str | None = None
    template: str = ""
    review: Reviewed | None = None  # which says what boxes of the template are true

    @property
    def title(self) -> str:
        return self.own_title or self.task.title


class Feature(Frozen):
    """What the pull request of a goal's branch says."""

    prd: Prd | None
    status: GoalStatus

    @property
    def title(self) -> str:
        return self.status.title


@dataclass(frozen=True)
class Rerun(BaseWrite):
    once = True
    run_id: int


@dataclass(frozen=True)
class OpenPullRequest(BaseWrite):
    once = essential = True
    description: Description | Feature
    branch: str
    base_branch: str


@dataclass(frozen=True)
class Describe(BaseWrite):
    pull_request: int
    description: Description


@dataclass(frozen=True)
class SetVerdict(BaseWrite):
    head: str
    approved: bool


@dataclass(frozen=True)
class RequestReview(BaseWrite):
    pull_request: int
    reviewer: str


@dataclass(frozen=True)
class ClosePullRequest(BaseWrite):
    pull_request: int


@dataclass(frozen=True)
class PostReview(BaseWrite):
    once = True
    pull_request: int
    review: Reviewed
    line_comments: bool
    cost_usd: float


@dataclass(frozen=True)
class Merge(BaseWrite):
    once = essential = True
    pull_request: int
    pull_request_id: str  # the GraphQL node id
    title: str
    head: str
    base: Base
    method: MergeMethod
    summary: str
    sign_off: bool = False
    enqueue: bool = False  # hand it to GitHub's merge queue


@dataclass(frozen=True)
class Dequeue(BaseWrite):
    """Take a pull request out of GitHub's merge queue."""

    pull_request_id: str


@dataclass(frozen=True)
class ReopenIssue(BaseWrite):
    essential = True


@dataclass(frozen=True)
class CloseIssue(BaseWrite):
    essential = True
    completed: bool = True


@dataclass(frozen=True)
class DeleteBranch(BaseWrite):
    branch: str
    merged_into: str  # the new base of any pull request that is based on it
    is_unstacked: bool = False  # there has just been none


Write = (
    PostComment
    | EditStatus
    | SetLabel
    | OpenTask
    | OpenGoal
    | React
    | FastForward
    | Link
    | Dispatch
    | StopRun
    | Rerun
    | OpenPullRequest
    | Describe
    | SetVerdict
    | RequestReview
    | ClosePullRequest
    | PostReview
    | Merge
    | Dequeue
    | ReopenIssue
    | CloseIssue
    | DeleteBranch
)


@dataclass(frozen=True)
class ClaimedWrite:
    """A write that this tick may make."""

    write: Write
    deadline: datetime
    marker: str  # by which the write is found again
    look_first: bool  # a tick that claimed it earlier may have made it before it died
