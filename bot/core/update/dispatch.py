"""Which jobs get a workflow run of their own, and which wait for a runner that is paid for anyway.

A new run spends its first minute or two on set-up. A job that takes over a runner saves that.
No alarm ends such a wait, as an alarm would keep a runner too. The end of the other job does.
"""

import math
from datetime import timedelta
from functools import partial

from bot.core.derive.ordering import path_lengths
from bot.core.derive.views import World
from bot.core.model.jobs.develop import DevelopSpec
from bot.core.model.jobs.replay import ReplaySpec
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.ledger import TIME_TO_START, Job
from bot.core.model.outbox import Key

SET_UP_WORTH_SAVING = timedelta(seconds=20)  # a local run's workers start far sooner
SET_UPS_WORTH_WAITING = 5  # to save one
LONGEST_WAIT = timedelta(minutes=10)
JOBS_AFTER_A_REVIEW = 2  # its runner takes one, and others tend to fall idle meanwhile


def jobs_without_a_run(world: World) -> list[Job]:
    """The one with the most work behind it comes first."""
    ledger = world.ledger
    jobs = [
        job
        for job in ledger.jobs.values()
        if not (job.runner or job.goal in world.broken)
        if Key.dispatch(job.id) not in ledger.goals[job.goal].outbox.writes
    ]
    return sorted(jobs, key=partial(_steps_left, world), reverse=True)


def send_for_runners(world: World) -> None:
    """Give a run to each job that cannot wait, and to the rest that no runner will take soon."""
    _forget_overdue_runs(world)
    waiting = []
    for job in jobs_without_a_run(world):
        if job.awaits_a_free_runner and _can_wait(world, job):
            waiting.append(job)
        elif job.awaits_a_free_runner:
            _send_for(world, job)
    waiting.sort(key=partial(_is_early_start, world))  # certain work comes first
    while len(waiting) > _most_that_may_wait(world):
        _send_for(world, waiting.pop(0))


def _send_for(world: World, job: Job) -> None:
    job.awaits_a_free_runner, job.deadline = False, world.now + TIME_TO_START


def _forget_overdue_runs(world: World) -> None:
    ledger, since = world.ledger, world.now - _horizon(world)
    ledger.spare_runs = {job: at for job, at in ledger.spare_runs.items() if at > since}


def _horizon(world: World) -> timedelta:
    """How soon a runner has to be free to be worth waiting for. Zero if nothing should wait."""
    set_up = world.ledger.durations.set_up
    if set_up < SET_UP_WORTH_SAVING:
        return timedelta(0)
    return min(SET_UPS_WORTH_WAITING * set_up, LONGEST_WAIT)


def _most_that_may_wait(world: World) -> float:
    """The end of a replay or a review can be foreseen, and that of an agent's work cannot."""
    ledger, now, horizon = world.ledger, world.now, _horizon(world)
    set_up, review = ledger.durations.set_up, ledger.durations.review
    starts = [
        (job.spec, job.bound_at or job.waiting_since + set_up)
        for job in ledger.jobs.values()
        if not job.awaits_a_free_runner
    ]
    if not (horizon and starts):  # without another job, no tick is sure to come
        return 0
    if any(isinstance(spec, ReplaySpec) and at <= now < at + set_up for spec, at in starts):
        return math.inf  # it takes seconds, and only then is it known what is left to do
    most = len(ledger.spare_runs)
    if review and _is_near_the_end(world):
        ends = (at + review for spec, at in starts if isinstance(spec, ReviewSpec))
        # A review that is long overdue may hang.
        most += JOBS_AFTER_A_REVIEW * sum(abs(end - now) < horizon for end in ends)
    return most


def _is_near_the_end(world: World) -> bool:
    """Before that, a new runner has plenty to do and is worth its set-up."""
    tasks = (task for goal in world.ledger.goals.values() for task in goal.tasks.values())
    return sum(not (it.started_at or it.ended_at) for it in tasks) < world.config.max_parallel


def _can_wait(world: World, job: Job) -> bool:
    """An agent whose blockers have landed never waits, and neither does a task in the train."""
    if world.now >= job.waiting_since + LONGEST_WAIT:
        return False
    is_replay = isinstance(job.spec, ReplaySpec)
    return is_replay or _is_early_start(world, job) or _is_first_review(world, job)


def _is_early_start(world: World, job: Job) -> bool:
    if not isinstance(job.spec, DevelopSpec):
        return False
    return any(world.goal(job.goal).task(job.issue).unfinished_blockers())


def _is_first_review(world: World, job: Job) -> bool:
    return isinstance(job.spec, ReviewSpec) and not world.ledger.place_of(job.issue)


def _steps_left(world: World, job: Job) -> float:
    is_first_review = _is_first_review(world, job)
    if not (is_first_review or isinstance(job.spec, DevelopSpec)):
        return math.inf
    followers = path_lengths(world.goal(job.goal))[job.issue]
    # Tasks start on work that is in review, so they do not wait for that.
    return followers if is_first_review else followers + 1.5
