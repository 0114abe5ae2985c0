"""Who lands next: the places in the train, and the turns of those that lost a race."""

from collections.abc import Iterator

from bot.core.derive import train
from bot.core.derive.goal import wait_of_goal
from bot.core.derive.stops import cause_of_stop, is_moving
from bot.core.derive.task import state_of
from bot.core.derive.views import GoalView, TaskView, World
from bot.core.model.ledger import Place
from bot.core.model.progress import TaskState
from bot.core.model.results import Cause
from bot.core.model.task import Submitted, Unmergeable
from bot.core.update.retries import set_back, start_afresh


def update_turns(world: World) -> None:
    """A task gives up its turn when it stops for something else, so that it holds nobody up."""
    if turns := world.ledger.turns:
        kept = world.with_each_goal(_keeping_their_turn)
        world.ledger.turns = {number: files for number, files in turns.items() if number in kept}


def _keeping_their_turn(goal: GoalView) -> Iterator[int]:
    if goal.is_over or wait_of_goal(goal):
        return
    for task in goal.tasks:
        has_turn = task.number in goal.world.ledger.turns and not task.ending
        if has_turn and state_of(task) not in (TaskState.NEEDS_HUMAN, TaskState.BLOCKED):
            yield task.number


def update_train(world: World) -> None:
    """Some leave before any board, because a task may be waiting for another to leave."""
    ledger = world.ledger
    kept = world.with_each_goal(_keeping_their_place)
    ledger.train = [place for place in ledger.train if place.task in kept]
    world.with_each_goal(_board_those_that_are_ready)
    passed = world.with_each_goal(_holding_up_for_too_long)
    ledger.train = [place for place in ledger.train if place.task not in passed]
    if passed:
        world.with_each_goal(_board_those_that_are_ready)


def _keeping_their_place(goal: GoalView) -> Iterator[int]:
    for task in goal.tasks if is_moving(goal) else ():
        if goal.world.ledger.place_of(task.number) and train.keeps_its_place(task):
            yield task.number


def _board_those_that_are_ready(goal: GoalView) -> None:
    for task in goal.tasks if is_moving(goal) else ():
        if task.is_submitted and not task.needs_queue and _is_ready(task):
            board(task)


def _is_ready(task: TaskView) -> bool:
    return not task.job and state_of(task) is TaskState.LANDING


def board(task: TaskView) -> None:
    ledger = task.goal.world.ledger
    if not ledger.place_of(task.number):
        ledger.train.append(Place(task=task.number))


def _holding_up_for_too_long(goal: GoalView) -> Iterator[int]:
    """Those whose review or CI keeps a task that is ready from landing."""
    tasks, now = train.train_of(goal), goal.world.now
    for index, task in enumerate(tasks):
        place = goal.world.ledger.place_of(task.number)
        if not place or task.goal is not goal:
            continue
        if _is_slow(task) and any(map(_is_ready, tasks[index + 1 :])):
            place.holds_up_since = place.holds_up_since or now
        else:
            place.holds_up_since = None
        if place.holds_up_since and now >= place.holds_up_since + train.HOLDS_UP_AT_MOST:
            yield task.number


def _is_slow(task: TaskView) -> bool:
    # Were another to land while the CI of an update runs, that update would be for nothing.
    is_update = isinstance(task.record.stage, Submitted) and task.record.stage.is_update
    return state_of(task) is not TaskState.LANDING and not (is_update and task.is_approved)


def follow_busy_base(task: TaskView) -> None:
    """A task that gave up on a busy base goes on once it has one of the ways out."""
    has_given_up = cause_of_stop(task.record) is Cause.MOVING_BASE
    if has_given_up and has_a_way_out(task) and not task.record.had_a_way_out:
        start_afresh(task.record)


def has_a_way_out(task: TaskView) -> bool:
    return task.needs_queue or task.goal.world.config.busy_base == "merge-and-test"


def count_lost_race(task: TaskView) -> None:
    task.record.had_a_way_out = has_a_way_out(task)
    why = "The new commits changed the task's own files, or a rule wants it up to date."
    set_back(task.goal, task.record, Cause.MOVING_BASE, why if has_a_way_out(task) else "")


def follow_mergeability(task: TaskView) -> None:
    """GitHub's refusal to merge lasts only as long as GitHub keeps to it."""
    if cause_of_stop(task.record) is Cause.UNSETTLED:
        task.record.stop = None
    tip, pull_request = task.record.branch.tip, task.pull_request
    if not (tip and tip.unmergeable and pull_request):
        return
    if task.github_agrees or pull_request.merge_state == "BEHIND":
        tip.unmergeable = None
    elif (state := _state_of(task)) not in ("UNKNOWN", tip.unmergeable.state):
        tip.unmergeable = Unmergeable(state=state, since=task.goal.world.now)


def await_github(goal: GoalView) -> None:
    """The task that could merge waits until GitHub calls it mergeable."""
    for task in train.next_to_land(goal):
        tip = task.record.branch.tip
        if tip and train.is_ready_to_merge(task) and not task.github_agrees:
            tip.unmergeable = Unmergeable(state=_state_of(task), since=goal.world.now)


def _state_of(task: TaskView) -> str:
    pull_request = task.pull_request
    is_current = pull_request is not None and pull_request.head == task.head
    return pull_request.merge_state if pull_request and is_current else "UNKNOWN"
