"""What the ledger holds of a goal."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from bot.core.model.brief import Attachment, Brief, Decision, Document
from bot.core.model.checks import CheckRun, Leftovers
from bot.core.model.errand import Fix, Opening, Talk
from bot.core.model.jobs.accept import Accepted
from bot.core.model.jobs.plan import WrittenPrd
from bot.core.model.lesson import Teaching
from bot.core.model.outbox import Key, Outbox
from bot.core.model.revert import Revert
from bot.core.model.talk import Remark
from bot.core.model.task import Task
from bot.core.model.work import Asking, BackingOff, BaseWork, GaveUp, Record
from bot.frozen import Frozen
from bot.plans.model import Plan, Prd


class Unplanned(Frozen):
    kind: Literal["unplanned"] = "unplanned"


class WithPlan(Frozen):
    plan: Plan
    prd: Prd | None  # None: the plan is a person's own


class Proposed(WithPlan):
    """The plan is still to be approved, by a person or by a sound config that asks for none."""

    kind: Literal["proposed"] = "proposed"
    at: datetime


class Publishing(WithPlan):
    """Some of its stories have no sub-issue yet, or lack a link."""

    kind: Literal["publishing"] = "publishing"


class Published(WithPlan):
    kind: Literal["published"] = "published"


GoalStage = Unplanned | Proposed | Publishing | Published
GoalStop = BackingOff | GaveUp | Asking


class Proof(Record):
    """How far the goal's environment is proven. The result itself is in `Ledger.checks`."""

    tree: str | None = None  # of the base on which it was last tried
    is_due_again: bool = False  # a person has asked, so the cause may have lain outside the files
    failure_accepted: bool = False  # a person wants it built although the checks fail
    proposal_tried: bool = False  # the PM agent has had its chance to mend the PRD's environment
    decisions_weighed: int = 0  # the first so many are reflected in the PRD's environment
    leftovers: Leftovers = Leftovers()


class Architecture(Record):
    """The summary that dev agents are given."""

    inherited: str = ""  # what earlier goals had left when this one began
    updated: str | None = None  # None: it is as planned
    update_failed: bool = False


class PrdVerdict(Record):
    result: Accepted
    task_count: int  # with any more tasks, the goal is judged again
    waived: bool = False  # a person takes it with its gaps


class FollowUps(Frozen):
    """The rounds of tasks for gaps that a plan has had."""

    rounds: int = 0
    gaps: tuple[str, ...] = ()  # the subjects of those that the last one was for


class GoalBranch(Record):
    name: str
    pull_request_number: int | None = None
    synced: str | None = None  # the last commit of the default branch that it was offered
    synced_with: int | None = None  # how many tasks had ended by then
    is_stale: bool = False  # the default branch has been force-pushed since
    unmerged: str | None = None  # one that `sync_story` has to merge
    sync_story: str | None = None
    reviewer: str | None = None  # who last asked for changes to its pull request
    threads: dict[str, list[int]] = {}  # by the story that answers them


class Goal(BaseWork):
    errand: Annotated[Talk | Fix, Field(discriminator="kind")] | None = None
    brief: Brief
    brief_is_stale: bool = False  # it is to be taken from the issue, once that is vouched for
    owner: str  # the person to turn to
    started_at: datetime
    labelled_at: datetime | None = None
    listens_from: datetime  # earlier comments are its thread, not commands
    stage: Annotated[GoalStage, Field(discriminator="kind")] = Unplanned()
    stop: Annotated[GoalStop, Field(discriminator="kind")] | None = None
    in_line: bool = False  # it has yet to be started, after those that were labelled before it
    resting_on: str | None = None  # while its fingerprint is this, it need not be read
    paused: bool = False
    cancelled: bool = False
    guidance: str | None = None  # set until it has been planned again
    written_prd: WrittenPrd | None = None  # until the Task agent has cut it into stories
    decisions: list[Decision] = []
    tasks: dict[int, Task] = {}
    branch: GoalBranch | None = None  # None: tasks land on the default branch
    proof: Proof = Proof()
    architecture: Architecture = Architecture()
    verdict: PrdVerdict | None = None
    follow_ups: FollowUps = FollowUps()
    started_from: str | None = None  # the default branch's commit, before any of its work landed
    seen: dict[str, str] = {}  # the last commit of each branch that its work rests on
    rewritten_from: str | None = None  # its base's tip before a force-push, until that is weighed
    budget_usd: float | None = None  # None: as configured
    runner_seconds: float = 0  # of the jobs that have ended
    cost_by_role: dict[str, float] = {}  # of the jobs that have reported theirs
    runs_to_stop: list[int] = []
    heard: list[str] = []  # the keys of the comments that it has acted on
    held_by: list[str] = []  # writers whose hold on the goal also covers tasks that are yet to come
    unread: list[Remark] = []
    conversation: list[Document] = []  # the last remarks that were read, with the answers
    to_react_to: list[str] = []  # the REST paths of comments
    attachments: list[Attachment] = []  # of writers' comments
    teachings: list[Teaching] = []  # until a model has drawn the lessons
    openings: dict[str, Opening] = {}  # by the key of the write, until they are taken up
    reverts: dict[str, Revert] = {}  # by story, as are the repairs
    repairs: dict[str, tuple[CheckRun, ...]] = {}  # the failures of CI on the base
    outbox: Outbox = Outbox()

    @property
    def plan(self) -> Plan | None:
        return None if isinstance(self.stage, Unplanned) else self.stage.plan

    @property
    def prd(self) -> Prd | None:
        return None if isinstance(self.stage, Unplanned) else self.stage.prd

    @property
    def overview(self) -> str:
        return self.plan.overview if self.plan else ""

    @property
    def is_only_talk(self) -> bool:
        return isinstance(self.errand, Talk)

    @property
    def pushes_to(self) -> str | None:
        """The branch of the person's pull request that it works on."""
        return self.errand.branch if isinstance(self.errand, Fix) else None

    @property
    def is_on_a_pull_request(self) -> bool:
        is_talk_there = isinstance(self.errand, Talk) and self.errand.is_on_a_pull_request
        return is_talk_there or self.pushes_to is not None

    @property
    def lands_on_the_default_branch(self) -> bool:
        return not (self.branch or self.pushes_to)

    @property
    def has_sub_issues(self) -> bool:
        """One has been made, or may have been."""
        return any(key.startswith(Key.SUB_ISSUE) for key in self.outbox.writes)

    @property
    def pull_requests(self) -> dict[int, int]:
        """By the issue that they are for."""
        own = {self.number: self.branch.pull_request_number if self.branch else None}
        found = own | {number: task.pull_request_number for number, task in self.tasks.items()}
        return {issue: number for issue, number in found.items() if number}

    @property
    def with_tasks(self) -> list[Work]:
        return [self, *self.tasks.values()]

    @property
    def spent_usd(self) -> float:
        return sum(work.cost_usd for work in self.with_tasks)

    def work(self, issue: int) -> Work:
        return self.tasks.get(issue, self)


Work = Goal | Task
