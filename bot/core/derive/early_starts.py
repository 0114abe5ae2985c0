"""A task may start on blockers that are written but not merged, if they are likely to land."""

from collections.abc import Iterable
from datetime import datetime

from bot.core.derive.budget import unreserved
from bot.core.derive.ci import own_failures
from bot.core.derive.gate import hold_on, may_change_protected_files, waits_of
from bot.core.derive.task import state_of
from bot.core.derive.views import TaskView, World
from bot.core.model.progress import TaskState
from bot.core.model.waits import Reason

MAX_DEPTH = 2  # unmerged tasks, one on top of the other, under a task
BUDGET_KEPT = 0.25  # of a goal's, for the work that is certain

# Waits that say nothing against the patch.
_HARMLESS = (
    Reason.CI_EXPECTED,
    Reason.CI_RUNNING,
    Reason.CI_HELD,
    Reason.CI_STALLED,
    Reason.CHECK_MISSING,
    Reason.MERGE_APPROVAL,
    Reason.NO_CHECKS,
    Reason.REVIEW_REQUIRED,
    Reason.MERGE_BLOCKED,
    Reason.UNSETTLED,
    Reason.STILL_UNKNOWN,
    Reason.IN_MERGE_QUEUE,
)


def paused_until(world: World) -> datetime | None:
    until = world.ledger.early_starts.paused_until
    return until if until and until > world.now and world.config.start_early else None


def heads_to_build_on(task: TaskView) -> dict[str, int] | None:
    """Those of its unmerged blockers and of theirs, each with its task. None if it has to wait."""
    world, record = task.goal.world, task.record
    # A pull request would show the blockers' changes as its own.
    is_allowed = world.config.start_early and record.may_start_early and not task.pull_request
    if not any(task.unfinished_blockers()):
        return {}
    return _heads_under(task, MAX_DEPTH) if is_allowed and not paused_until(world) else None


def _heads_under(task: TaskView, depth: int) -> dict[str, int] | None:
    heads: dict[str, int] = {}
    for _, blocker in task.unfinished_blockers():
        if not (depth and blocker and blocker.head and _is_likely_to_land(blocker)):
            return None
        under = _heads_under(blocker, depth - 1)
        if under != blocker.record.branch.built_on:  # it still holds what its blockers once were
            return None
        heads |= {**under, blocker.head: blocker.number}
    return heads


def _is_likely_to_land(task: TaskView) -> bool:
    record, review = task.record, task.record.last_review
    if task.ending or not task.is_submitted or record.stop or record.people.objectors:
        return False
    if review and review.report.merge_check.head == task.head and not review.report.approved:
        return False
    if task.is_a_strangers or hold_on(task) or may_change_protected_files(task):
        return False
    if own_failures(task) or (task.pull_request and task.pull_request.objectors):
        return False
    return all(wait.reason in _HARMLESS for wait in waits_of(task))


def stray_leftovers(task: TaskView, paths: Iterable[str]) -> tuple[str, ...]:
    """Those of `paths` that the checks make, as has turned out only since the task was started.

    A blocker may have brought a new check, and a new project's first story brings them all.
    """
    made = {*task.goal.record.proof.leftovers.made} - {*task.record.branch.known_leftovers}
    folders = tuple(path for path in made if path.endswith("/"))
    return tuple(path for path in paths if path in made or path.startswith(folders))


def can_start_early(task: TaskView) -> bool:
    goal, world = task.goal, task.goal.world
    if task.ending or task.is_submitted or goal.wants_a_plan or not heads_to_build_on(task):
        return False
    money = unreserved(world.ledger, goal.record, world.config, world.now)
    return money > BUDGET_KEPT * goal.budget_usd and state_of(task) is TaskState.BLOCKED


def wants_a_replay(task: TaskView) -> bool:
    """Its finished work lies on something other than what its blockers are now.

    Until they have landed, that matters only if another task could start on it.
    """
    built_on = task.record.branch.built_on
    if not (built_on and task.is_submitted):
        return False
    state = state_of(task)
    if state is not TaskState.BLOCKED:
        return state in (TaskState.IN_REVIEW, TaskState.LANDING)
    return heads_to_build_on(task) not in (None, built_on) and _blocks_unwritten_work(task)


def _blocks_unwritten_work(task: TaskView) -> bool:
    return any(
        blocker is task
        for other in task.goal.tasks
        if not (other.ending or other.is_submitted or other.job)
        for _, blocker in other.unfinished_blockers()
    )
