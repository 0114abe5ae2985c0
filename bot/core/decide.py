"""All routing: from what is known to what to do next. No I/O, and the time is passed in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.core.derive.alarms import alarms_of_goal, deadlines, lapses
from bot.core.derive.goal import progress_of, progress_of_a_broken_goal, status_of_goal
from bot.core.derive.rest import only_waits
from bot.core.derive.stops import was_refused
from bot.core.derive.views import GoalView, World
from bot.core.model.events import Event, IdleRunner
from bot.core.model.ledger import Ledger
from bot.core.model.progress import GoalStatus, Progress
from bot.core.model.snapshot import GO_LABEL, Snapshot
from bot.core.model.work import BackingOff
from bot.core.model.writes import ClaimedWrite, CloseIssue, DeleteBranch, EditStatus, Write
from bot.core.update import passes
from bot.core.update.checks import forget_unused_checks
from bot.core.update.events import roll_back_broken_goals
from bot.core.update.goals import keep_config, retire
from bot.core.update.outbox import claim
from bot.core.writes.status import show_broken_goals
from bot.core.writes.wanted import with_one_merge_first, writes_for


@dataclass(frozen=True)
class TickPlan:
    world: World  # with the new ledger
    writes: list[ClaimedWrite]  # to make once the ledger is stored
    active: list[GoalStatus]  # without the goals that were not read
    finished: list[Progress]  # goals that have left the ledger
    wake_at: datetime | None  # when to look again even if no event comes
    due_at: datetime | None  # the same, if no other tick dies
    leaves_something: bool = False  # a comment or a label waits where a goal has just ended

    @property
    def leads_to_nothing(self) -> bool:
        """No decision waits for its writes. If one is lost, the coming wake-up makes it."""
        writes = (claimed.write for claimed in self.writes)
        return self.wake_at is not None and all(
            isinstance(write, EditStatus) or _only_tidies_up(self.world, write) for write in writes
        )

    @property
    def has_woken_a_goal(self) -> bool:
        """One that was not read has left the line, so another pass has something to do."""
        goals = self.world.ledger.goals
        return any(goals[number].resting_on is None for number in self.world.snapshot.resting)


@dataclass(frozen=True)
class _Outlook:
    """What follows from one goal, once the ledger has been updated."""

    status: GoalStatus
    writes: list[Write]
    alarms: list[datetime]
    fingerprint: str | None  # if it only waits
    summary: Progress | None  # if it is over


def decide(
    stored: Ledger,
    snapshot: Snapshot,
    events: Sequence[Event],
    now: datetime,
    tick: str,
    idle: IdleRunner | None = None,
) -> TickPlan:
    """Update a copy of the ledger, derive the writes from it, and claim them."""
    broken: dict[int, Exception | str] = dict(snapshot.unreadable)
    while True:  # a goal that breaks may have taken a job or a place in the train: start over
        world = _copy(stored, snapshot, now, broken)
        passes.catch_up(world, events)
        roll_back_broken_goals(world, stored, events)
        passes.advance(world, idle)
        outlooks = world.with_each_goal(_outlook)
        if world.broken == broken:
            break
        broken = world.broken

    wanted = [write for outlook in outlooks for write in outlook.writes]
    writes = _claim(world, [*wanted, *show_broken_goals(world)], tick)
    finished = [it.summary for it in outlooks if it.summary and _is_silent(world, it, writes)]
    leaves_something = any(_leaves_something(world.goal(it.status.number)) for it in finished)
    for summary in finished:
        retire(world.ledger, summary, now)
    finished = [it for it in finished if world.ledger.finished.get(it.status.number) == now]
    forget_unused_checks(world.ledger)
    keep_config(world)

    active = [it for it in outlooks if it.status.number in world.ledger.goals]
    for outlook in active:
        goal = world.ledger.goals[outlook.status.number]
        if all(goal.outbox.is_settled(write.key) for write in outlook.writes):
            goal.resting_on = outlook.fingerprint
    due = [*deadlines(world), *(at for it in active for at in it.alarms)]
    wake_at = min([*due, *lapses(world)], default=None)
    world.ledger.watchdog_on = wake_at is not None or bool(writes)
    shown = [it.status for it in active if not world.ledger.goals[it.status.number].is_only_talk]
    return TickPlan(
        world, writes, shown, finished, wake_at, min(due, default=None), leaves_something
    )


def caught_up(stored: Ledger, snapshot: Snapshot, events: Sequence[Event], now: datetime) -> Ledger:
    """A copy of the ledger that knows of all that has happened. No work is started."""
    world = _copy(stored, snapshot, now, snapshot.unreadable)
    passes.catch_up(world, events)
    roll_back_broken_goals(world, stored, events)
    keep_config(world)
    return world.ledger


def overview(stored: Ledger, snapshot: Snapshot, now: datetime) -> list[Progress]:
    """Every goal of the ledger, also one that is set aside."""
    world = _copy(stored, snapshot, now, snapshot.unreadable)
    passes.catch_up(world, ())
    sound = {it.status.number: it for it in world.with_each_goal(lambda goal: [progress_of(goal)])}
    return [
        sound.get(number) or progress_of_a_broken_goal(goal, world.describe_failure(number))
        for number, goal in stored.goals.items()
        if not goal.is_only_talk
    ]


def _copy(
    stored: Ledger, snapshot: Snapshot, now: datetime, broken: Mapping[int, Exception | str]
) -> World:
    return World(stored.copied(), snapshot, now, dict(broken))


def _outlook(goal: GoalView) -> Iterator[_Outlook]:
    status = status_of_goal(goal)
    writes, alarms = list(writes_for(goal, status)), list(alarms_of_goal(goal, status))
    fingerprint = goal.issue.fingerprint if not alarms and only_waits(goal, status) else None
    yield _Outlook(status, writes, alarms, fingerprint, progress_of(goal) if goal.is_over else None)


def _claim(world: World, wanted: list[Write], tick: str) -> list[ClaimedWrite]:
    """A goal's status is edited once, when all else has been done for it."""
    others = with_one_merge_first(write for write in wanted if not isinstance(write, EditStatus))
    claimed = claim(world, others, tick)
    busy = {it.write.goal for it in claimed if not _only_tidies_up(world, it.write)}
    edits = [write for write in wanted if isinstance(write, EditStatus) and write.goal not in busy]
    return claimed + claim(world, edits, tick)


def _only_tidies_up(world: World, write: Write) -> bool:
    """After a merged task, in a goal that has another tick coming when its job ends."""
    goal = world.ledger.goals.get(write.goal)
    task = goal.tasks.get(write.issue) if goal else None
    if not (task and task.is_merged and isinstance(write, CloseIssue | DeleteBranch)):
        return False
    return any(job.goal == write.goal for job in world.ledger.jobs.values())


def _leaves_something(goal: GoalView) -> bool:
    record = goal.record
    is_unheard = any(it.writer and it.key not in record.heard for it in goal.issue.comments)
    is_labelled = record.errand is not None and GO_LABEL in goal.issue.labels
    return is_unheard or is_labelled or bool(record.unread)


def _is_silent(world: World, outlook: _Outlook, writes: list[ClaimedWrite]) -> bool:
    """Whether the goal has no write left to make, now or after a pause."""
    goal = world.ledger.goals[outlook.status.number]
    if goal.outbox.live_claims(world.now) or any(it.write.goal == goal.number for it in writes):
        return False
    return not any(was_refused(it) and isinstance(it.stop, BackingOff) for it in goal.with_tasks)
