"""What the repository's CI says of the default branch, after work of the factory has landed."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.core.derive.ci import CI_SHOWS_WITHIN, RERUN_SHOWS_WITHIN, due_of
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.snapshot import CiRun, CiState, LandedCi
from bot.core.model.task import BaseWatch
from bot.core.model.waits import Reason, Wait

# If it passed on the commit before. Actions shows its runs at once, but a service may poll.
OUTSIDE_CHECK_SHOWS_WITHIN = timedelta(minutes=3)
REMEDY_SHOWS_WITHIN = timedelta(minutes=20)


def names(runs: Iterable[CiRun], state: CiState) -> set[str]:
    return {run.name for run in runs if run.state is state}


def awaited_until(ci: LandedCi | None, watch: BaseWatch, now: datetime) -> datetime | None:
    """None once the checks on a landed commit have said all that they are going to."""
    dues = (
        [watch.rerun_at + RERUN_SHOWS_WITHIN]
        if watch.rerun_at and (not ci or names(ci.own, CiState.FAILED))
        else []
    )
    missing = [it for it in ci.before if all(it.name != own.name for own in ci.own)] if ci else []
    if ci is None or missing:
        from_outside = names((it for it in missing if not it.run_id), CiState.PASSED)
        usual = OUTSIDE_CHECK_SHOWS_WITHIN if from_outside else CI_SHOWS_WITHIN
        dues.append(watch.since + (REMEDY_SHOWS_WITHIN if watch.is_of_a_remedy else usual))
    if ci:
        failed = names(ci.own, CiState.FAILED)
        runs = (*ci.own, *(run for run in ci.before if run.name in failed))
        dues += (due_of(run, watch.since) for run in runs if run.state is CiState.RUNNING)
    return min((due for due in dues if due > now), default=None)


def wait_for_the_bases_ci(goal: GoalView) -> Wait | None:
    """It shows only when nothing else is left to do."""
    world, red = goal.world, goal.world.ledger.red_base
    if not all(task.ending for task in goal.tasks):
        return None
    for task in goal.record.tasks.values():
        ci = world.snapshot.landed_ci.get(task.number)
        if task.base_watch and (until := awaited_until(ci, task.base_watch, world.now)):
            return Wait(reason=Reason.BASE_CI, until=until, detail=f"#{task.number}")
    if red and goal.has_turned_the_base_red:
        return Wait(reason=Reason.TURNED_RED, who=goal.record.owner, detail=", ".join(red.checks))
    return None


def wait_for_a_green_base(task: TaskView) -> Wait | None:
    ledger = task.goal.world.ledger
    red = ledger.red_base
    if (
        not (red and task.goal.record.lands_on_the_default_branch)
        or task.record.origin.mends_the_base
    ):
        return None
    who = None if red.story else task.goal.record.owner
    return Wait(reason=Reason.TURNED_RED, who=who, detail=", ".join(red.checks))
