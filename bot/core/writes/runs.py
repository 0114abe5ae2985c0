"""Starting and stopping the workflow runs that do a goal's jobs."""

from collections.abc import Iterator

from bot.core.derive.views import GoalView
from bot.core.model.outbox import Key
from bot.core.model.writes import Dispatch, StopRun, Write


def dispatch(goal: GoalView) -> Iterator[Write]:
    for job in goal.world.ledger.jobs.values():
        if job.goal == goal.number and not (job.runner or job.awaits_a_free_runner):
            branch = goal.world.snapshot.base.branch
            yield Dispatch(job.goal, job.issue, Key.dispatch(job.id), job.id, branch)


def stop_runs(goal: GoalView) -> Iterator[Write]:
    for run_id in goal.record.runs_to_stop:
        yield StopRun(goal.number, goal.number, Key.stop_run(run_id), run_id)
