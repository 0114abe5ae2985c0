"""A goal's progress as data: the status comment, the report and the terminal all show this."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from bot.core.model.brief import Decision
from bot.core.model.checks import CheckRun
from bot.core.model.environment import Environment, Memory
from bot.core.model.evidence import Evidence
from bot.core.model.jobs.accept import RequirementVerdict
from bot.core.model.scenario import Recheck
from bot.core.model.waits import Wait
from bot.frozen import Frozen
from bot.plans.model import HowToRun, Plan, Prd


class TaskState(StrEnum):
    BLOCKED = "blocked"
    READY = "ready"
    DEVELOPING = "developing"
    CONSULTING = "consulting"  # the Task or PM agent is looking at why it stopped
    IN_REVIEW = "in-review"
    LANDING = "landing"
    WAITING = "waiting"  # for a time, or for its turn
    NEEDS_HUMAN = "needs-human"
    MERGED = "merged"
    CLOSED = "closed"  # by a person, as completed
    DROPPED = "dropped"  # by a person, as not planned


class Phase(StrEnum):
    IN_LINE = "in-line"  # behind older goals
    PLANNING = "planning"
    BUILDING = "building"
    NEEDS_HUMAN = "needs-human"  # nothing at all can move without a person
    DONE = "done"
    CANCELLED = "cancelled"


class TaskStatus(Frozen):
    FIRST_FIELDS = (
        "id number title state blocked_by attempts pull_request cost_usd wait started_at ended_at"
    )

    id: str
    number: int
    title: str
    state: TaskState
    blocked_by: tuple[int, ...] = ()  # issue numbers
    built_on: tuple[int, ...] = ()  # unmerged tasks whose work is under its own
    lands_after: int | None = None  # the first of the train, if it is ready and is not that one
    awaits_a_free_runner: bool = False  # its next job gets no run of its own yet
    is_upkeep: bool = False  # it reverts, or brings in the default branch: none of the goal's work
    attempts: int = 0
    pull_request: int | None = None
    cost_usd: float = 0
    wait: Wait | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None


class GoalStatus(Frozen):
    FIRST_FIELDS = (
        "number title phase tasks cost_usd budget_usd pull_request wait started_at ended_at"
    )

    number: int
    title: str
    phase: Phase
    tasks: tuple[TaskStatus, ...] = ()
    cost_usd: float = 0
    budget_usd: float = 0  # 0: unknown, as the config has never been readable
    pull_request: int | None = None  # of its own branch
    wait: Wait | None = None
    proving: bool = False  # no task starts until that has ended
    pushes_to: str | None = None  # a person's branch, where its one task goes in place of a merge
    no_early_starts_until: datetime | None = None
    started_at: datetime
    ended_at: datetime | None = None


class Handover(Frozen):
    """What acceptance has for the closing report, beside its verdicts."""

    how_to_run: HowToRun = HowToRun()
    left_out: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    earlier_held: int = 0  # requirements of earlier goals
    earlier_skipped: int = 0
    earlier_failed: tuple[Recheck, ...] = ()  # the flaky ones too


class Progress(Frozen):
    """All that there is to show of a goal. It is also what is kept of a finished one."""

    status: GoalStatus
    prd: Prd | None = None
    plan: Plan | None = None
    verdicts: tuple[RequirementVerdict, ...] = ()
    handover: Handover = Handover()
    unconfigured: Environment | None = None  # what it used, if the config lacks some of that
    failures: Mapping[int, tuple[CheckRun, ...]] = {}  # by task; the goal's are on its base
    memory: Memory = Memory()
    decisions: tuple[Decision, ...] = ()
    commits: Mapping[int, str] = {}  # by task, in the order in which they landed
    runner_seconds: float = 0  # not in the status, whose comment is edited whenever that changes
    cost_by_role: Mapping[str, float] = {}
    setbacks: Mapping[int, tuple[str, ...]] = {}  # by task: why it was last sent back, a line each
