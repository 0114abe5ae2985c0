"""Reserving a goal's budget for a job, and charging the job when it ends."""

from datetime import UTC, datetime

from bot.config import Config
from bot.core.derive.budget import unreserved
from bot.core.model.ledger import DaysSpending, Job, Ledger, Runner

SLICES_A_RUNNER = 2  # fewer would starve the others, and each one more costs a ledger push


def reserve(ledger: Ledger, runner: Runner, spent: float, config: Config, now: datetime) -> float:
    """Give the runner's job another slice, and say how much it may spend in all."""
    job = ledger.job_of(runner)
    if job is None:
        return 0
    if job.reserved_usd <= spent:
        goal, job.reserved_usd = ledger.goals[job.goal], spent
        size = (goal.budget_usd or config.budget_usd) / (SLICES_A_RUNNER * config.max_parallel)
        job.reserved_usd += min(size, unreserved(ledger, goal, config, now))
    return job.reserved_usd


def end_job(ledger: Ledger, job: Job, cost_usd: float, now: datetime) -> None:
    """Charge its goal the money and the runner's time."""
    del ledger.jobs[job.id]
    goal = ledger.goals[job.goal]
    goal.work(job.issue).cost_usd += cost_usd
    if cost_usd:
        spent = ledger.spent_on_the_day_of(now) + cost_usd
        ledger.spending = DaysSpending(day=now.astimezone(UTC).date(), usd=spent)
    if job.bound_at:  # by another machine's clock, which may be ahead
        goal.runner_seconds += max(0, (now - job.bound_at).total_seconds())


def revoke(ledger: Ledger, job: Job, now: datetime) -> None:
    """End a job that gave no result. It is charged all that it may have spent."""
    end_job(ledger, job, job.reserved_usd, now)


def interrupt(ledger: Ledger, issue: int, now: datetime) -> None:
    """Revoke the job for `issue`, if there is one, and have its run stopped."""
    if job := ledger.job_for(issue):
        stop_job(ledger, job, now)


def stop_job(ledger: Ledger, job: Job, now: datetime) -> None:
    if job.runner:
        ledger.goals[job.goal].runs_to_stop.append(job.runner.run_id)
    elif ledger.run_of(job):
        ledger.spare_runs[job.id] = job.waiting_since
    revoke(ledger, job, now)
