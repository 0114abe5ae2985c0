"""A goal that only waits need not be read again until its fingerprint changes."""

from bot.core.derive.early_starts import can_start_early, wants_a_replay
from bot.core.derive.stops import halt_of
from bot.core.derive.views import GoalView
from bot.core.model.progress import GoalStatus, Phase
from bot.core.model.task import Enqueued
from bot.core.model.waits import PATCH_APPROVALS, Reason

# Whatever ends one of these shows in a fingerprint. CI, most rules and other issues do not.
_RESTFUL = (
    Reason.IN_LINE,
    Reason.PAUSED,
    Reason.QUESTION,
    Reason.GAVE_UP,
    Reason.EDITED,
    Reason.PLAN_APPROVAL,
    Reason.BAD_CONFIG,
    Reason.BASE_FAILS,
    Reason.OUT_OF_BUDGET,
    Reason.GAPS,
    Reason.ON_HOLD,
    Reason.DRAFT,
    Reason.REVIEW_REQUIRED,
    Reason.REVIEW_OBJECTS,
    Reason.PULL_REQUEST_CLOSED,
    *PATCH_APPROVALS,
)


def only_waits(goal: GoalView, status: GoalStatus) -> bool:
    if status.phase not in (Phase.IN_LINE, Phase.NEEDS_HUMAN):
        return False
    if any(job.goal == goal.number for job in goal.world.ledger.jobs.values()):
        return False
    if goal.record.errand or goal.has_loose_ends or goal.has_turned_the_base_red:
        return False
    if any(isinstance(it.stage, Enqueued) or it.base_watch for it in goal.record.tasks.values()):
        return False
    if halt := halt_of(goal):
        return halt.reason in _RESTFUL
    if any(can_start_early(task) or wants_a_replay(task) for task in goal.tasks):
        return False
    tips = (task.record.branch.tip for task in goal.tasks if not task.ending)
    if any(tip and tip.ci_blamed for tip in tips):
        return False
    waits = (status.wait, *(task.wait for task in status.tasks))
    return all(wait.reason in _RESTFUL for wait in waits if wait)
