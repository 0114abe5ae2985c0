"""What only the factory knows. `decide` has `update` change a copy; nothing else changes it."""

from datetime import UTC, date, datetime, timedelta
from typing import Literal

from bot.config import Config
from bot.core.model.checks import CheckResult
from bot.core.model.environment import Memory
from bot.core.model.goal import Goal
from bot.core.model.jobs.registry import Spec
from bot.core.model.outbox import Key
from bot.core.model.snapshot import Settings
from bot.core.model.work import Record
from bot.frozen import Frozen

VERSION = 3
TIME_TO_START = timedelta(minutes=30)  # for a runner that has been sent for
HEARS_FOR = timedelta(days=1)  # a comment outside the active goals that is older is not looked for
MAX_FINISHED = 50  # every tick fetches them


class Runner(Frozen):
    run_id: int
    attempt: int


class Job(Record):
    id: str
    goal: int
    issue: int  # the task's number, or the goal's
    spec: Spec
    deadline: datetime
    runner: Runner | None = None
    bound_at: datetime | None = None  # when that runner took it
    awaits_a_free_runner: bool = False  # no run has been sent for on its behalf
    reserved_usd: float = 0  # what it may spend, and what it is charged if it dies

    @property
    def waiting_since(self) -> datetime:
        """While it has no runner: when one was sent for, or else when the job was made."""
        return self.deadline - TIME_TO_START

    @property
    def runs_beside(self) -> bool:
        """A comment is read at once, whatever else is at work on its goal or in the repository."""
        return self.spec.kind == "listen"


class Watch(Frozen):
    """A workflow run stays to see to what is about to be due, so that no other has to."""

    run_id: int | None  # None: one has been sent for
    until: datetime


class DaysSpending(Frozen):
    day: date  # by UTC
    usd: float


class Place(Record):
    """A task's place in the train, where it is tested on top of those ahead of it."""

    task: int
    was_outrun: bool = False  # someone else moved the base while it was being tested
    holds_up_since: datetime | None = None  # it is first and not ready, and one behind it is


class RedBase(Record):
    """Landed work of the factory has turned the default branch red, so nothing else lands there."""

    goal: int
    suspects: list[int]  # tasks; more than one if CI gave no result between them
    checks: tuple[str, ...]
    story: str | None = None  # that repairs or reverts it


class Ended(Frozen):
    """Where people may still write to a finished goal."""

    places: tuple[int, ...]  # its tasks and pull requests
    since: datetime  # what they wrote before was heard by the goal itself


class EarlyStarts(Record):
    wasted: list[bool] = []  # of the last few, whether the agent had to run again
    paused_until: datetime | None = None


class Durations(Record):
    """As last measured, and zero before that."""

    set_up: timedelta = timedelta(0)  # from sending for a runner to its arrival
    review: timedelta = timedelta(0)  # of a first review that went all the way to an approval


class Ledger(Record):
    version: Literal[3] = 3
    goals: dict[int, Goal] = {}
    finished: dict[int, datetime] = {}  # their summaries are stored beside the ledger
    forgotten_until: datetime | None = None  # what finished by then is only in the history
    ended: dict[int, Ended] = {}  # for those of them that finished under this version
    heard: dict[str, datetime] = {}  # recent comments that no active goal remembers, by key
    jobs: dict[str, Job] = {}
    jobs_started: int = 0
    # Runs that are on their way to a job that has gone, by that job, with when they were sent for.
    spare_runs: dict[str, datetime] = {}
    checks: dict[str, CheckResult] = {}  # by `check_key`
    train: list[Place] = []  # in the order in which the tasks land
    # Tasks that lost a race, in the order in which they try again, with the files at issue.
    turns: dict[int, tuple[str, ...]] = {}
    early_starts: EarlyStarts = EarlyStarts()
    durations: Durations = Durations()
    red_base: RedBase | None = None
    memory: Memory = Memory()
    settings: Settings = Settings()
    last_config: Config | None = None  # the last sound one, kept while there are goals
    watchdog_on: bool = False
    watch: Watch | None = None
    spending: DaysSpending | None = None  # of all goals, by the jobs that have ended

    def spent_on_the_day_of(self, now: datetime) -> float:
        is_today = self.spending is not None and self.spending.day == now.astimezone(UTC).date()
        return self.spending.usd if self.spending and is_today else 0

    def is_new_label(self, issue: int, labelled_at: datetime) -> bool:
        """Whether the go label was put on after all that the factory knows of `issue`."""
        goal = self.goals.get(issue)
        known = (
            goal.labelled_at
            if goal and not goal.errand
            else self.finished.get(issue, self.forgotten_until)
        )
        return known is None or labelled_at > known

    def check_result(self, tree: str | None, environment_id: str) -> CheckResult | None:
        return self.checks.get(check_key(tree, environment_id)) if tree else None

    def place_of(self, task: int) -> Place | None:
        return next((place for place in self.train if place.task == task), None)

    @property
    def parallel_job_count(self) -> int:
        """The number of jobs that count against `max_parallel`."""
        return sum(not job.runs_beside for job in self.jobs.values())

    def job_for(self, issue: int, *, beside: bool = False) -> Job | None:
        jobs = self.jobs.values()
        return next((it for it in jobs if it.issue == issue and it.runs_beside == beside), None)

    def finished_goal_at(self, place: int) -> int | None:
        of_tasks = (number for number, it in self.ended.items() if place in it.places)
        return place if place in self.finished else next(of_tasks, None)

    def job_of(self, runner: Runner) -> Job | None:
        return next((job for job in self.jobs.values() if job.runner == runner), None)

    def run_of(self, job: Job) -> int | None:
        """The workflow run that has `job`, or was started for it."""
        if job.runner:
            return job.runner.run_id
        return self.goals[job.goal].outbox.receipt(Key.dispatch(job.id))


def check_key(tree: str, environment_id: str) -> str:
    return f"{tree}/{environment_id}"
