"""The order in which a pass changes the ledger. Each rule sees what those above it have done."""

from collections.abc import Sequence
from functools import partial

from bot.core.derive.stops import is_moving
from bot.core.derive.views import GoalView, World
from bot.core.model.events import Event, IdleRunner
from bot.core.update import (
    base_ci,
    branches,
    ci,
    dispatch,
    endings,
    errands,
    goal_branch,
    goals,
    line,
    plans,
    remarks,
    runners,
    timeouts,
    train,
)
from bot.core.update.comments import hear_comments
from bot.core.update.events import take_event


def catch_up(world: World, events: Sequence[Event]) -> None:
    """Enter all that people, runners and time have done."""
    goals.follow_settings(world, is_written_anyway=bool(events))
    goals.follow_labels(world)
    errands.take_up_errands(world)
    # People come before the events, because they cannot have seen those when they acted.
    world.with_each_goal(partial(_follow_people, events))
    for event in events:
        take_event(world, event)
    world.with_each_goal(errands.follow_openings)
    world.with_each_goal(_follow_time)
    runners.forget_arrived_runs(world, events)


def _follow_people(events: Sequence[Event], goal: GoalView) -> None:
    goal.record.resting_on = None  # it has been read, so it is judged afresh
    goals.follow_sub_issues(goal)
    runners.note_pushes(goal, events)
    for task in goal.tasks:
        branches.follow_tip(task)
    hear_comments(goal)
    goals.follow_text(goal)


def _follow_time(goal: GoalView) -> None:
    timeouts.end_lapsed_stops(goal)
    remarks.give_up_without_a_model(goal)
    endings.follow_endings(goal)
    if is_moving(goal):
        timeouts.await_unseen(goal)
    runners.revoke_jobs(goal)
    for task in goal.tasks if is_moving(goal) else ():
        branches.follow_edits(task)
        branches.follow_approval(task)


def advance(world: World, idle: IdleRunner | None) -> None:
    """Move the work on: plans become tasks, tasks take their places, and jobs start."""
    base_ci.follow_the_red_base(world)
    world.with_each_goal(_advance_goal)
    train.update_turns(world)
    train.update_train(world)
    runners.start_jobs(world)
    if line.admit_goals(world):
        runners.start_jobs(world)
    if idle:
        runners.use_idle_runner(world, idle)
    dispatch.send_for_runners(world)
    world.with_each_goal(train.await_github)
    world.with_each_goal(partial(runners.forget_stopped_runs, idle=idle))


def _advance_goal(goal: GoalView) -> None:
    goal_branch.answer_threads(goal)
    if not goal.is_over:
        base_ci.follow_base_ci(goal)
    if is_moving(goal):
        plans.advance_plan(goal)
    endings.follow_endings(goal)  # a plan may have had nothing left to build
    for task in goal.tasks if is_moving(goal) else ():
        ci.follow_ci(task)
        train.follow_mergeability(task)
        train.follow_busy_base(task)
