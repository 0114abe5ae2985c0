"""What the core has to know of a kind of job."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from bot.core.derive.views import GoalView
from bot.core.model.jobs.registry import Spec
from bot.core.model.ledger import Runner
from bot.core.model.messages import Message, MessageKind
from bot.core.model.results import Cause, Failed, Result
from bot.core.update.outbox import say
from bot.core.update.retries import set_back
from bot.frozen import digest


class JobOf[S: Spec](Protocol):
    """A `Job` whose kind is known."""

    id: str
    issue: int
    runner: Runner | None
    bound_at: datetime | None

    @property
    def spec(self) -> S: ...


class Wanted(NamedTuple):
    """A job that could start. Of those of one kind, the least starts first."""

    rank: tuple[int, ...]
    goal: int
    issue: int  # the task's number, or the goal's
    is_speculative: bool = False  # it rests on work that may not land, so any other job comes first


def for_the_goal(goal: GoalView, *, when: bool) -> list[Wanted]:
    return [Wanted((), goal.number, goal.number)] if when else []


def count_failure(goal: GoalView, job: JobOf[Spec], failure: Failed) -> None:
    if failure.cause is not Cause.OUT_OF_BUDGET:  # the budget is its own cap
        set_back(goal, goal.record.work(job.issue), failure.cause, failure.detail)


def go_on_without(goal: GoalView, what: str, failure: Failed) -> None:
    """A side job stops no goal. But only a person can mend the set-up, so they are told once."""
    if failure.cause is Cause.NOT_SET_UP:
        kind, detail = MessageKind.GOING_ON_WITHOUT, f"{what}. {failure.detail}"
        message = Message(place=goal.number, kind=kind, detail=detail, who=goal.record.owner)
        say(goal.record, f"without/{digest(what)}", message)


def _as_it_is[S: Spec](goal: GoalView, job: JobOf[S]) -> S:
    return job.spec


def has_not_ended(goal: GoalView, job: JobOf[Spec]) -> bool:
    return job.issue == goal.number or not goal.task(job.issue).ending


@dataclass(frozen=True, kw_only=True)
class JobKind[S: Spec, R: Result]:
    """`S` is its spec, and `R` what it hands back unless it fails."""

    time_limit: timedelta  # more than the limits of its parts add up to
    wanted: Callable[[GoalView], Iterable[Wanted]]  # asked only of a goal that is moving
    spec_for: Callable[[GoalView, int], S]
    on_result: Callable[[GoalView, JobOf[S], R], None]
    on_failure: Callable[[GoalView, JobOf[S], Failed], None] = count_failure  # or a lost runner
    # A runner may come minutes after the job was wanted, so this gives the spec that it gets.
    on_start: Callable[[GoalView, JobOf[S]], S] = _as_it_is
    is_still_wanted: Callable[[GoalView, JobOf[S]], bool] = has_not_ended
