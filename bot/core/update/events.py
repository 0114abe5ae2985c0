"""Enter in the ledger what runners and earlier passes report."""

from collections.abc import Sequence
from functools import partial
from typing import assert_never

from bot.core.derive.stops import cause_of_stop
from bot.core.derive.views import GoalView, World
from bot.core.model.events import (
    CommentDeleted,
    Event,
    GoalSubmitted,
    JobFinished,
    RunnerArrived,
    RunResumed,
    WriteDone,
    WriteEvent,
    WriteRefused,
    WriteSkipped,
    WriteUnanswered,
)
from bot.core.model.ledger import Ledger
from bot.core.model.results import NEEDS_GUIDANCE, Cause
from bot.core.model.work import GaveUp
from bot.core.update import goals, runners
from bot.core.update.budget import revoke, stop_job
from bot.core.update.checks import retest_the_base
from bot.core.update.outbox import release
from bot.core.update.receipts import take_receipt
from bot.core.update.retries import start_afresh, stop


def take_event(world: World, event: Event) -> None:
    match event:
        case GoalSubmitted():
            goals.take_up(world, event)
        case RunResumed():
            world.with_each_goal(_resume)
        case RunnerArrived():
            runners.take_arrival(world, event)
        case JobFinished():
            runners.take_finished_job(world, event)
        case WriteDone() | WriteRefused() | WriteUnanswered() | WriteSkipped() | CommentDeleted():
            world.with_goal(event.goal, partial(take_receipt, event=event))
        case _:
            assert_never(event)


def _resume(goal: GoalView) -> None:
    ledger, record, now = goal.world.ledger, goal.record, goal.world.now
    for job in [job for job in ledger.jobs.values() if job.goal == goal.number]:
        revoke(ledger, job, now)
    for key in record.outbox.live_claims(now):
        release(record.outbox, key, now)
    for work in record.with_tasks:
        if cause_of_stop(work) not in (None, *NEEDS_GUIDANCE):
            start_afresh(work)
    retest_the_base(goal)


def roll_back_broken_goals(world: World, stored: Ledger, events: Sequence[Event]) -> None:
    """A rule that raised may have left its goal half changed, so that goal is put back.

    It keeps only the receipts for its writes, and loses its jobs.
    """
    ledger = world.ledger
    for number in world.broken.keys() & ledger.goals.keys():
        if number in stored.goals:
            ledger.goals[number] = stored.goals[number].copied()
        jobs = [job for job in stored.jobs.values() if job.goal == number]
        ledger.jobs = {id_: job for id_, job in ledger.jobs.items() if job.goal != number}
        for job in jobs:
            ledger.jobs[job.id] = job.model_copy()
            stop_job(ledger, job, world.now)
        for event in events:
            if isinstance(event, WriteEvent) and event.goal == number:
                take_receipt(world.goal(number), event)
            elif isinstance(event, JobFinished) and any(event.job_id == job.id for job in jobs):
                # Its result may be the cause, and must not be paid for again and again.
                stop(ledger.goals[number], GaveUp(cause=Cause.CRASH))
