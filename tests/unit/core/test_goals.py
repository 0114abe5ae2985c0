"""Taking a goal up, following its issue, publishing its plan and retiring it."""

from dataclasses import replace

import pytest

from bot.core.model.brief import Brief
from bot.core.model.events import GoalSubmitted, WriteDone
from bot.core.model.goal import Publishing
from bot.core.model.messages import MessageKind
from bot.core.model.progress import Phase
from bot.core.model.results import Cause
from bot.core.model.snapshot import IssueState, Labelling
from bot.core.model.task import Origin
from bot.core.model.waits import Reason
from bot.core.model.work import Asking, Consulting, GaveUp
from bot.core.model.writes import Link, OpenTask
from bot.plans.model import Plan, Story
from tests.support.cases import (
    GOAL,
    LABELLED_AT,
    MINUTE,
    NOW,
    OTHER,
    PLAN,
    QUESTION,
    TASK,
    built,
    labelled,
    proposed,
    ready,
    unplanned,
)

# The label


def test_a_writers_label_takes_a_goal_up():
    case = labelled()
    assert case.decide().jobs == [("prove", GOAL)]
    assert (case.goal.owner, case.goal.brief) == ("owner", Brief(title="Shop", text="Sell things."))
    assert case.goal.vouched_at == case.goal.listens_from == LABELLED_AT


@pytest.mark.parametrize(
    "change",
    [
        {"labelling": Labelling(LABELLED_AT, None)},
        {"labelling": None},
        {"labels": frozenset()},
        {"state": IssueState.COMPLETED},
    ],
)
def test_nothing_else_takes_a_goal_up(change):
    case = labelled()
    case.set_goal_issue(**change)
    assert case.decide().plan.writes == []
    assert (case.ledger.goals, case.ledger.finished) == ({}, {})


@pytest.mark.parametrize(("finished_at", "goals"), [(NOW, []), (LABELLED_AT - MINUTE, [GOAL])])
def test_a_finished_goal_is_taken_up_only_by_a_later_label(finished_at, goals):
    case = labelled()
    case.ledger.finished[GOAL] = finished_at
    case.decide()
    assert list(case.ledger.goals) == goals


def test_a_strangers_goal_is_known_as_one():
    case = labelled()
    case.set_goal_issue(by_stranger=True)
    case.decide()
    assert case.goal.by_stranger


@pytest.mark.parametrize(
    ("labelling", "jobs"),
    [
        (Labelling(NOW, "writer"), [("develop", TASK)]),
        (Labelling(NOW, None), []),
        (Labelling(LABELLED_AT, "owner"), []),
    ],
)
def test_only_a_writers_new_label_gives_a_fresh_start(labelling, jobs):
    case = ready()
    case.goal.paused, case.task.stop = True, GaveUp(cause=Cause.BOUNCE)
    case.set_goal_issue(labelling=labelling)
    assert case.decide().jobs == jobs


@pytest.mark.parametrize(
    "stop", [Asking(question=QUESTION), Consulting(about=Asking(question=QUESTION))]
)
def test_a_new_label_answers_no_question(stop):
    case = ready()
    case.task.stop = stop
    case.set_goal_issue(labelling=Labelling(NOW, "writer"))
    case.decide()
    assert case.task.stop == stop


def test_the_bots_own_label_on_a_submitted_goal_is_noted_and_vouches_for_nothing():
    case = ready()
    case.goal.labelled_at = None
    case.set_goal_issue(labelling=Labelling(NOW, None))
    case.decide()
    assert (case.goal.labelled_at, case.goal.vouched_at) == (NOW, LABELLED_AT)


def test_a_submitted_goal_keeps_its_own_plan():
    case = labelled(checks=())
    case.set_goal_issue(labels=frozenset(), labelling=None)
    outcome = case.decide(GoalSubmitted(GOAL, Brief(title="Shop", plan=PLAN), "owner"))
    assert ([it.story for it in outcome.writes(OpenTask)], outcome.jobs) == ([*PLAN.stories], [])


# The text


def test_an_edit_alone_does_not_change_the_brief():
    case = ready()
    case.set_goal_issue(body="Sell more.", edited=True)
    assert case.decide().said == []
    assert case.goal.brief.text == "Sell things."


def test_a_new_label_takes_the_edited_text():
    case = ready()
    case.set_goal_issue(body="Sell more.", edited=True, labelling=Labelling(NOW, "writer"))
    case.decide()
    assert case.goal.brief.text == "Sell more."


def test_a_strangers_edit_after_the_label_keeps_the_goal_from_starting():
    case = labelled()
    case.set_goal_issue(body="", tampered_at=NOW)
    outcome = case.decide()
    assert (outcome.goal.wait.reason, outcome.jobs, outcome.said) == (Reason.EDITED, [], [])


def test_a_strangers_later_edit_is_ignored_and_the_work_goes_on():
    case = ready()
    case.set_goal_issue(body="", tampered_at=NOW)
    outcome = case.decide()
    assert (outcome.said, outcome.jobs) == ([MessageKind.EDIT_IGNORED], [("develop", TASK)])
    assert case.goal.brief.text == "Sell things."


# Sub-issues


def test_a_sub_issue_that_a_writer_added_becomes_a_task():
    case = ready()
    case.show_sub_issue(OTHER, added_at=NOW, by_stranger=True)
    assert ("develop", OTHER) in case.decide().jobs
    task = case.goal.tasks[OTHER]
    assert (task.origin, task.vouched_at, task.by_stranger) == (Origin.ADDED, NOW, True)


def test_any_other_sub_issue_does_not():
    case = ready()
    case.show_sub_issue(OTHER)
    assert case.decide().jobs == [("develop", TASK)]


def test_a_task_is_not_made_twice():
    case = ready()
    case.task.cost_usd = 3
    case.set_issue(added_at=NOW)
    assert case.decide().goal.cost_usd == 3


# The plan


@pytest.mark.parametrize(("approve_plan", "opened"), [(True, 0), (False, 1)])
def test_a_plan_is_published_at_once_unless_the_config_asks_for_approval(approve_plan, opened):
    assert len(proposed(approve_plan=approve_plan).decide().writes(OpenTask)) == opened


def test_a_goal_gets_its_own_branch_when_its_plan_is_approved():
    case = proposed(approve_plan=False, land="goal-branch")
    case.decide()
    assert case.goal.branch.name == "factory/goal-1"


def test_no_task_starts_until_every_link_shows():
    case = unplanned()
    stories = (Story(id="a", title="A"), Story(id="b", title="B", depends_on=("a",)))
    case.goal.stage = Publishing(plan=Plan(title="Shop", stories=stories), prd=None)
    first, second = case.decide().writes(OpenTask)
    case.show_sub_issue(TASK)
    case.show_sub_issue(OTHER)

    outcome = case.decide(WriteDone(first, TASK), WriteDone(second, OTHER))
    assert ([it.blocked for it in outcome.writes(Link)], outcome.jobs) == ([OTHER], [])

    case.block(OTHER, by=TASK)
    assert case.decide().jobs == [("develop", TASK)]


# The end


def test_a_goal_retires_when_its_last_write_is_made_and_is_remembered():
    case = built(review="checks")
    outcome = case.decide()
    assert (outcome.goal.phase, outcome.plan.finished) == (Phase.DONE, [])

    while outcome.plan.writes:
        outcome = case.decide(*(WriteDone(it.write, 1) for it in outcome.plan.writes))

    assert (case.ledger.goals, case.ledger.checks, case.ledger.finished) == ({}, {}, {GOAL: NOW})
    assert case.ledger.memory.architecture == "One module."


def test_settings_that_were_read_are_kept_for_other_runners():
    case = ready()
    case.set(settings=replace(case.snapshot.settings, has_ci=True, read_at=NOW))
    case.decide()
    assert case.ledger.settings == case.snapshot.settings


def test_a_task_that_is_added_before_the_plans_approval_lands_on_the_goals_branch():
    case = proposed(land="goal-branch")
    case.show_sub_issue(OTHER, added_at=NOW)
    assert ("develop", OTHER) not in case.decide().jobs  # the branch has to be made first
    assert case.goal.branch.name == "factory/goal-1"
