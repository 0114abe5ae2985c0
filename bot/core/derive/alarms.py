"""The moments at which something changes that no event will tell of."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.core.derive.budget import has_money_today, next_midnight
from bot.core.derive.stops import halt_of
from bot.core.derive.train import HOLDS_UP_AT_MOST, SHOWS_WITHIN
from bot.core.derive.views import GoalView, World
from bot.core.model.outbox import Claimed
from bot.core.model.progress import GoalStatus
from bot.core.model.task import Enqueued, JustMerged, Tip
from bot.core.model.waits import Reason, Wait
from bot.core.model.work import BackingOff

LOOK_EVERY = timedelta(minutes=2)
FIRST_LOOK = timedelta(seconds=3)
LOOKS_END_AFTER = timedelta(hours=1)  # since each keeps a runner
GLANCE_EVERY = timedelta(hours=1)
GLANCES_END_AFTER = timedelta(days=3)

_UP_TO_CI = (Reason.CI_EXPECTED, Reason.CI_RUNNING)
# A person ends these in ways that may raise no event.
_UP_TO_A_SETTING = (
    Reason.CI_HELD,
    Reason.CI_STALLED,
    Reason.CI_FAILED,
    Reason.CHECK_MISSING,
    Reason.MERGE_BLOCKED,
    Reason.STILL_UNKNOWN,
    Reason.UNRESOLVED_THREADS,
    Reason.NO_MERGE_METHOD,
    Reason.RED_BASE,
    Reason.TURNED_RED,
    Reason.BRANCH_IN_THE_WAY,
    Reason.BRANCH_GONE,
)


def alarms_of_goal(goal: GoalView, status: GoalStatus) -> Iterator[datetime]:
    tasks = () if halt_of(goal) else status.tasks  # no rule would act when their waits end
    for wait in (status.wait, *(task.wait for task in tasks)):
        if wait and wait.until:
            yield wait.until
    now, is_up_to_a_setting = goal.world.now, status.wait and status.wait.reason in _UP_TO_A_SETTING
    if is_up_to_a_setting and now < goal.record.started_at + GLANCES_END_AFTER:
        yield now + GLANCE_EVERY
    for shown in tasks:
        if shown.wait and (tip := goal.record.tasks[shown.number].branch.tip):
            yield from _next_look(shown.wait, tip, now)
    for work in goal.record.with_tasks:
        if isinstance(work.stop, BackingOff):
            yield work.stop.until
    yield from _alarms_of_landings(goal)


def _alarms_of_landings(goal: GoalView) -> Iterator[datetime]:
    for task in goal.tasks:
        stage, in_queue = task.record.stage, task.pull_request and task.pull_request.in_queue
        if isinstance(stage, JustMerged) or (isinstance(stage, Enqueued) and not in_queue):
            yield stage.at + SHOWS_WITHIN  # then GitHub is no longer expected to show it
    now = goal.world.now
    for watch in (task.base_watch for task in goal.record.tasks.values() if task.base_watch):
        yield now + (LOOK_EVERY if now < watch.since + LOOKS_END_AFTER else GLANCE_EVERY)
    for place in goal.world.ledger.train:
        if place.holds_up_since and place.task in goal.record.tasks:
            yield place.holds_up_since + HOLDS_UP_AT_MOST


def _next_look(wait: Wait, tip: Tip, now: datetime) -> Iterator[datetime]:
    """Not all CI can wake a workflow, and nothing tells that GitHub has made up its mind."""
    if wait.reason is Reason.UNSETTLED and tip.unmergeable:
        yield now + min(max(now - tip.unmergeable.since, FIRST_LOOK), LOOK_EVERY)
    elif wait.reason in _UP_TO_CI and now < (tip.rerun_at or tip.offered_at) + LOOKS_END_AFTER:
        yield now + LOOK_EVERY
    elif (
        wait.reason in _UP_TO_A_SETTING or tip.ci_blamed
    ) and now < tip.offered_at + GLANCES_END_AFTER:
        yield now + GLANCE_EVERY


def deadlines(world: World) -> Iterator[datetime]:
    yield from (job.deadline for job in world.ledger.jobs.values())
    # Nobody is at these any more.
    yield from (it.deadline for it in _live_claims(world) if it.tick is None or it.unanswered)
    if not has_money_today(world) and any(goal.in_line for goal in world.ledger.goals.values()):
        yield next_midnight(world.now)


def lapses(world: World) -> Iterator[datetime]:
    """When claims end. That matters only if the tick that has them dies."""
    return (claim.deadline for claim in _live_claims(world))


def _live_claims(world: World) -> Iterator[Claimed]:
    for goal in world.goals:
        yield from goal.record.outbox.live_claims(world.now).values()
