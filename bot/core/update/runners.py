"""Which jobs start, on which runner, and what happens when one ends."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from bot.core.derive.budget import unreserved
from bot.core.derive.stops import halt_of, is_moving
from bot.core.derive.views import GoalView, World
from bot.core.model.events import Event, IdleRunner, JobFinished, RunnerArrived
from bot.core.model.jobs.replay import ReplaySpec
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.ledger import TIME_TO_START, Job, Runner
from bot.core.model.outbox import Key
from bot.core.model.results import Asked, Cause, Failed
from bot.core.update import budget
from bot.core.update.branches import note_push, send_to_dev
from bot.core.update.checks import record_checks
from bot.core.update.dispatch import jobs_without_a_run
from bot.core.update.jobs import listen, summarise
from bot.core.update.jobs.kind import JobKind, Wanted
from bot.core.update.jobs.registry import KINDS, kind_of
from bot.core.update.outbox import report_unseen_images
from bot.core.update.retries import forget_mishaps


def start_jobs(world: World) -> None:
    """The most urgent first. What rests on unmerged work gets only the runners that are left."""
    early: list[tuple[JobKind[Any, Any], Wanted]] = []
    for kind in KINDS:
        for wanted in sorted(world.with_each_goal(partial(_wanted, kind))):
            if wanted.is_speculative:
                early.append((kind, wanted))
            else:
                world.with_goal(wanted.goal, partial(_start, kind, wanted.issue))
    for kind, wanted in early:
        world.with_goal(wanted.goal, partial(_start, kind, wanted.issue))


def use_idle_runner(world: World, idle: IdleRunner) -> None:
    """A runner that is set up already takes a job, which saves a run."""
    _hand_over(world, idle)
    for number in world.with_each_goal(summarise.worth_an_idle_runner):
        if not world.ledger.job_of(idle.runner):
            world.with_goal(number, partial(_start, summarise.KIND, number))
            _hand_over(world, idle)


def _has_room(world: World) -> bool:
    return world.ledger.parallel_job_count < world.config.max_parallel


def _wanted(kind: JobKind[Any, Any], goal: GoalView) -> Iterator[Wanted]:
    if kind is listen.KIND or (_has_room(goal.world) and is_moving(goal)):
        yield from kind.wanted(goal)


def _start(kind: JobKind[Any, Any], issue: int, goal: GoalView) -> None:
    world, ledger = goal.world, goal.world.ledger
    beside = kind is listen.KIND
    if not (beside or _has_room(world)) or ledger.job_for(issue, beside=beside):
        return
    spec = kind.spec_for(goal, issue)
    has_money = unreserved(ledger, goal.record, world.config, world.now) > 0
    if spec.costs_money(world.config) and not has_money:
        return
    ledger.jobs_started += 1
    job_id = f"{spec.kind}-{issue}-{ledger.jobs_started}"
    ledger.jobs[job_id] = Job(
        id=job_id,
        goal=goal.number,
        issue=issue,
        spec=spec,
        deadline=world.now + TIME_TO_START,
        awaits_a_free_runner=True,
    )


def _hand_over(world: World, idle: IdleRunner) -> None:
    ledger = world.ledger
    is_doomed = any(idle.runner.run_id in goal.runs_to_stop for goal in ledger.goals.values())
    if is_doomed or ledger.job_of(idle.runner):
        return
    for job in jobs_without_a_run(world):
        if world.now + kind_of(job.spec.kind).time_limit <= idle.until:
            world.with_goal(job.goal, partial(_bind, job, idle.runner))
            return


def _bind(job: Job, runner: Runner, goal: GoalView) -> None:
    kind, now = kind_of(job.spec.kind), goal.world.now
    if not ((job.runs_beside or is_moving(goal)) and kind.is_still_wanted(goal, job)):
        return
    job.runner, job.bound_at, job.deadline = runner, now, now + kind.time_limit
    job.awaits_a_free_runner = False
    job.spec = kind.on_start(goal, job)


def take_arrival(world: World, arrival: RunnerArrived) -> None:
    ledger, runner = world.ledger, arrival.runner
    for job in list(ledger.jobs.values()):
        if (
            job.runner
            and job.runner.run_id == runner.run_id
            and job.runner.attempt < runner.attempt
        ):
            budget.revoke(ledger, job, world.now)  # a person has re-run it, so it is dead
    wanted = ledger.jobs.get(arrival.job_id)
    if wanted and not wanted.runner:  # a second runner for one job finds it taken, and leaves
        ledger.durations.set_up = world.now - wanted.waiting_since
        world.with_goal(wanted.goal, partial(_bind, wanted, runner))


def forget_arrived_runs(world: World, events: Sequence[Event]) -> None:
    """Their jobs may have gone in this very pass, but they are no longer on their way."""
    for event in events:
        if isinstance(event, RunnerArrived):
            world.ledger.spare_runs.pop(event.job_id, None)


def note_pushes(goal: GoalView, events: Sequence[Event]) -> None:
    """Even a job that has lost its claim may have pushed, and that is no person's doing."""
    for event in events:
        if isinstance(event, JobFinished):
            for task in goal.record.tasks.values():
                commit = event.pushed.get(task.branch.name)
                is_redelivered = (
                    event.job_id not in goal.world.ledger.jobs and commit in task.branch.pushed
                )
                if commit and not is_redelivered:
                    is_finished = _leaves_finished_work(goal.world, event)
                    note_push(task, commit, is_finished=is_finished)
                    if not is_finished:
                        send_to_dev(goal.task(task.number))


def _leaves_finished_work(world: World, event: JobFinished) -> bool:
    """A review or a replay only carries finished work over, however it ends."""
    job = world.ledger.jobs.get(event.job_id)
    only_carries = job is not None and isinstance(job.spec, ReviewSpec | ReplaySpec)
    return only_carries or not isinstance(event.result, Asked | Failed)


def take_finished_job(world: World, event: JobFinished) -> None:
    job = world.ledger.jobs.get(event.job_id)
    if job and job.runner == event.runner:  # the result of a revoked job does not count
        world.with_goal(job.goal, partial(_take_result, job, event))


def _take_result(job: Job, event: JobFinished, goal: GoalView) -> None:
    budget.end_job(goal.world.ledger, job, event.cost_usd, goal.world.now)
    for role, usd in event.cost_by_role.items():
        goal.record.cost_by_role[role] = goal.record.cost_by_role.get(role, 0) + usd
    kind, result = kind_of(job.spec.kind), event.result
    report_unseen_images(goal.record, event.unseen_images)
    if not isinstance(result, Failed) or result.cause is Cause.BOUNCE:
        forget_mishaps(goal.record.work(job.issue))
    for checked in result.check_results:
        record_checks(goal.world.ledger, checked)
    if isinstance(result, Failed):
        kind.on_failure(goal, job, result)
    else:
        kind.on_result(goal, job, result)


def revoke_jobs(goal: GoalView) -> None:
    """Take back the jobs that are no longer wanted, and those whose runner has died."""
    ledger, now = goal.world.ledger, goal.world.now
    for job in [job for job in ledger.jobs.values() if job.goal == goal.number]:
        kind = kind_of(job.spec.kind)
        if (
            goal.is_over
            or not kind.is_still_wanted(goal, job)
            or (not (job.runner or job.runs_beside) and halt_of(goal))
        ):
            budget.stop_job(ledger, job, now)
        elif ledger.run_of(job) in goal.world.snapshot.ended_runs:
            budget.revoke(ledger, job, now)
            kind.on_failure(goal, job, _lost(job, "ended without a result"))
        elif job.deadline <= now and not job.awaits_a_free_runner:
            is_held = ledger.run_of(job) in goal.world.snapshot.held_runs
            reason = (
                "was held for approval on the Actions tab" if is_held else "gave no result in time"
            )
            budget.stop_job(ledger, job, now)
            kind.on_failure(goal, job, _lost(job, reason))


def _lost(job: Job, how: str) -> Failed:
    return Failed(cause=Cause.CRASH, detail=f"The workflow run for job {job.id} {how}.")


def forget_stopped_runs(goal: GoalView, idle: IdleRunner | None) -> None:
    """A run that is making this very tick has stopped its job already."""
    record, own = goal.record, idle.runner.run_id if idle else None
    record.runs_to_stop = [
        run_id
        for run_id in record.runs_to_stop
        if run_id != own and not record.outbox.is_settled(Key.stop_run(run_id))
    ]
