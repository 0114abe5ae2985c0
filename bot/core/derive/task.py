"""Where a task stands. Its state is derived here, and only here."""

from bot.core.derive.gate import waits_of
from bot.core.derive.stops import wait_for_stop
from bot.core.derive.views import TaskView
from bot.core.model.checks import Blame
from bot.core.model.jobs.develop import DevelopSpec
from bot.core.model.progress import TaskState, TaskStatus
from bot.core.model.task import Origin, Todo
from bot.core.model.verdict import Feedback
from bot.core.model.waits import Wait
from bot.core.model.work import Consulting


def wait_of_task(task: TaskView) -> Wait | None:
    stop = task.record.stop
    if task.ending or isinstance(stop, Consulting):
        return None
    return wait_for_stop(task.goal, stop) if stop else next(waits_of(task), None)


def state_of(task: TaskView) -> TaskState:
    if ending := task.ending:
        return ending
    if wait := wait_of_task(task):
        return TaskState.NEEDS_HUMAN if wait.who else TaskState.WAITING
    if isinstance(task.record.stop, Consulting):
        return TaskState.CONSULTING
    if is_being_developed(task):
        return TaskState.DEVELOPING
    if any(task.unfinished_blockers()) or not _may_start(task):
        return TaskState.BLOCKED
    if not task.is_submitted:
        return TaskState.READY
    return TaskState.LANDING if task.is_approved and _is_judged(task) else TaskState.IN_REVIEW


def is_being_developed(task: TaskView) -> bool:
    return task.job is not None and isinstance(task.job.spec, DevelopSpec)


def _may_start(task: TaskView) -> bool:
    return bool(task.goal.base.commit) and (task.has_started or not task.goal.wants_a_plan)


def _is_judged(task: TaskView) -> bool:
    """Otherwise a retest would need a model, and it must not hold up the train for money."""
    return task.record.qa.approval is not None or task.goal.world.config.review == "checks"


def feedback_for(task: TaskView) -> Feedback | None:
    """What the dev agent's next attempt is told of the last."""
    if isinstance(task.record.stage, Todo):
        return task.record.stage.feedback
    review = task.review
    return (
        Feedback(merge_check=review.merge_check)
        if review and review.merge_check.blame is Blame.BASE
        else None
    )


def _unmerged_under(task: TaskView) -> tuple[int, ...]:
    spec = task.job.spec if task.job else None
    heads = spec.build_on if isinstance(spec, DevelopSpec) else task.record.branch.built_on
    under = () if task.ending else sorted(heads.values())
    return tuple(number for number in under if not task.goal.task(number).ending)


def _first_of_the_train(task: TaskView) -> int | None:
    ledger, sharing = task.goal.world.ledger, task.goal.sharing_its_base
    places = (it.task for it in ledger.train if any(it.task in goal.tasks for goal in sharing))
    first = next(places, None)
    return first if first != task.number and ledger.place_of(task.number) else None


def status_of_task(task: TaskView) -> TaskStatus:
    record, spec = task.record, task.job.spec if task.job else None
    state = state_of(task)
    return TaskStatus(
        is_upkeep=task.record.origin in (Origin.SYNC, Origin.REVERT),
        id=record.id,
        number=record.number,
        title=task.issue.title,
        state=state,
        blocked_by=tuple(blocker.number for blocker in task.issue.blockers),
        built_on=_unmerged_under(task),
        lands_after=_first_of_the_train(task) if state is TaskState.LANDING else None,
        awaits_a_free_runner=task.job is not None and task.job.awaits_a_free_runner,
        attempts=spec.attempt if isinstance(spec, DevelopSpec) else record.attempts,
        pull_request=record.pull_request_number,
        cost_usd=record.cost_usd,
        wait=wait_of_task(task),
        started_at=record.started_at,
        ended_at=record.ended_at,
    )
