"""What a tick is told, as opposed to what it sees on GitHub."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from bot.core.model.brief import Brief
from bot.core.model.environment import Memory
from bot.core.model.ledger import Job, Ledger, Runner
from bot.core.model.results import Cause, Result
from bot.core.model.writes import Write


@dataclass(frozen=True)
class GoalSubmitted:
    """A goal handed over directly, by someone whose right to do so is not in doubt."""

    number: int
    brief: Brief
    owner: str
    memory: Memory | None = None  # from where an earlier goal was built, if that is elsewhere


@dataclass(frozen=True)
class RunResumed:
    """Every earlier tick and runner is known to be dead, as when a local run starts again."""


@dataclass(frozen=True)
class RunnerArrived:
    """A runner has come for the job that it was dispatched for."""

    job_id: str
    runner: Runner


@dataclass(frozen=True)
class JobFinished:
    job_id: str
    runner: Runner
    result: Result
    cost_usd: float = 0
    hosts: tuple[str, ...] = ()  # that it contacted
    pushed: Mapping[str, str] = field(default_factory=dict)  # its last commit on each branch
    unseen_images: Mapping[str, str] = field(default_factory=dict)  # why, by their address
    cost_by_role: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class IdleRunner:
    """A warm runner can take a job that will be over by `until`."""

    runner: Runner
    until: datetime


@dataclass(frozen=True)
class _AboutAWrite:
    write: Write

    @property
    def goal(self) -> int:
        return self.write.goal


@dataclass(frozen=True)
class WriteDone(_AboutAWrite):
    receipt: int  # the id or number that GitHub gave


@dataclass(frozen=True)
class WriteRefused(_AboutAWrite):
    detail: str
    cause: Cause = Cause.REFUSED


@dataclass(frozen=True)
class WriteUnanswered(_AboutAWrite):
    """The write may or may not have been made."""

    detail: str


@dataclass(frozen=True)
class WriteSkipped(_AboutAWrite):
    """The write was not made, and is to be decided again."""


@dataclass(frozen=True)
class CommentDeleted:
    """Someone has deleted what the write with this key made."""

    goal: int
    key: str
    receipt: int


WriteEvent = WriteDone | WriteRefused | WriteUnanswered | WriteSkipped | CommentDeleted
Event = GoalSubmitted | RunResumed | RunnerArrived | JobFinished | WriteEvent


def about(job: Job | None, line: str) -> str:
    """A job that has been revoked belongs to no goal any more."""
    return f"#{job.goal} {line}" if job else line


def describe(event: Event, ledger: Ledger) -> str:
    """A line for the audit log, which starts with its goal. `ledger` is as before the event."""
    match event:
        case GoalSubmitted():
            return f"#{event.number} submitted by {event.owner}"
        case RunResumed():
            return "resumed"
        case RunnerArrived():
            line = f"run {event.runner.run_id} arrived for {event.job_id}"
            return about(ledger.jobs.get(event.job_id), line)
        case JobFinished():
            line = f"{event.job_id} finished: {type(event.result).__name__.lower()}"
            return about(ledger.jobs.get(event.job_id), line)
        case WriteDone():
            return f"#{event.goal} wrote {event.write.key}"
        case WriteRefused():
            return f"#{event.goal} was refused {event.write.key}"
        case WriteUnanswered():
            return f"#{event.goal} got no answer to {event.write.key}"
        case WriteSkipped():
            return f"#{event.goal} called off {event.write.key}"
        case CommentDeleted():
            return f"#{event.goal} found {event.key} deleted"
