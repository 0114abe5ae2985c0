"""The stops that the ledger holds, as waits, and what halts a whole goal."""

from typing import assert_never

from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.goal import GoalStop, Work
from bot.core.model.results import Cause
from bot.core.model.snapshot import BrokenConfig
from bot.core.model.waits import Reason, Wait
from bot.core.model.work import Asking, BackingOff, GaveUp


def wait_for_stop(goal: GoalView, stop: GoalStop) -> Wait:
    who = goal.record.owner
    match stop:
        case BackingOff(cause=cause, detail=detail, until=until):
            return Wait(reason=Reason.BACKING_OFF, until=until, cause=cause, detail=detail)
        case GaveUp(cause=cause, detail=detail, advice=advice):
            return Wait(reason=Reason.GAVE_UP, who=who, cause=cause, detail=detail, advice=advice)
        case Asking(question=question):
            # It may well be about a command that fails, and no answer can change one in the config.
            proof = ProofView(goal)
            lines = proof.config_lines_of(proof.failures)
            return Wait(reason=Reason.QUESTION, who=who, question=question, config_lines=lines)
        case _:
            assert_never(stop)


def cause_of_stop(work: Work) -> Cause | None:
    return work.stop.cause if isinstance(work.stop, BackingOff | GaveUp) else None


def was_refused(work: Work) -> bool:
    """GitHub has turned down one of its writes, which is not to be sent again for now."""
    return cause_of_stop(work) is Cause.REFUSED


def halt_of(goal: GoalView) -> Wait | None:
    """A wait that stops all of the goal's work."""
    record, config = goal.record, goal.world.snapshot.config
    if goal.is_over or record.is_only_talk:
        return None
    if record.paused or goal.is_unlabelled:
        return Wait(reason=Reason.PAUSED)
    if record.in_line:
        return Wait(reason=Reason.IN_LINE)
    if isinstance(config, BrokenConfig):
        return Wait(reason=Reason.BAD_CONFIG, who=record.owner, detail=config.problem)
    if goal.world.snapshot.has_branch_in_the_way:
        return Wait(reason=Reason.BRANCH_IN_THE_WAY, who=record.owner)
    if not goal.base.commit and (record.pushes_to or (record.branch and goal.has_landed)):
        return Wait(reason=Reason.BRANCH_GONE, who=record.owner, detail=goal.base.branch)
    if record.brief_is_stale:
        return Wait(reason=Reason.EDITED, who=record.owner if goal.is_tampered else None)
    return wait_for_stop(goal, record.stop) if record.stop else None


def is_moving(goal: GoalView) -> bool:
    return not (goal.is_over or goal.record.is_only_talk) and halt_of(goal) is None
