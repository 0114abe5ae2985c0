"""What halts a whole goal, and what stops one task, although it is about to merge."""

import pytest

from bot.config import KeyLines
from bot.core.model.brief import Advice
from bot.core.model.results import Cause
from bot.core.model.snapshot import BrokenConfig, IssueState, Labelling
from bot.core.model.waits import Reason, Wait
from bot.core.model.work import Asking, BackingOff, GaveUp
from bot.core.model.writes import CloseIssue
from tests.support.cases import (
    FAILED,
    GOAL,
    MAIN,
    MINUTE,
    NOW,
    OTHER,
    QUESTION,
    TASK,
    about_to_merge,
    about_to_merge_into_a_goal_branch,
    built,
    ready,
)

ADVICE = Advice(tried="Twice.", keeps_failing="A test.", suggestion="Split it.")
STOPS = [
    (
        BackingOff(cause=Cause.OUTAGE, detail="503", until=NOW + MINUTE),
        Wait(reason=Reason.BACKING_OFF, cause=Cause.OUTAGE, detail="503", until=NOW + MINUTE),
    ),
    (
        GaveUp(cause=Cause.BOUNCE, detail="No.", advice=ADVICE),
        Wait(reason=Reason.GAVE_UP, who="owner", cause=Cause.BOUNCE, detail="No.", advice=ADVICE),
    ),
    (Asking(question=QUESTION), Wait(reason=Reason.QUESTION, who="owner", question=QUESTION)),
]


def assert_halts(case, wait):
    case.add_task(4)
    outcome = case.decide()
    assert outcome.goal.wait == wait
    assert (outcome.merged, outcome.jobs) == ([], [])


@pytest.mark.parametrize(("stop", "wait"), STOPS)
def test_a_goals_stop_halts_all_its_work(stop, wait):
    case = about_to_merge()
    case.goal.stop = stop
    assert_halts(case, wait)


@pytest.mark.parametrize(("stop", "wait"), STOPS)
def test_a_tasks_stop_holds_only_that_task(stop, wait):
    case = about_to_merge()
    case.add_approved_task(OTHER)
    case.task.stop = stop
    outcome = case.decide()
    assert (outcome.wait, outcome.merged) == (wait, [OTHER])


def test_a_question_on_a_red_base_shows_the_config_that_no_answer_can_change():
    case, lines = about_to_merge(), KeyLines(key="checks", first=1, last=2)
    case.set(config_lines=(lines,))
    case.set_checks(MAIN.tree, FAILED)
    case.task.stop = Asking(question=QUESTION)
    assert case.decide().wait.config_lines == (lines,)


def test_a_paused_goal_halts():
    case = about_to_merge()
    case.goal.paused = True
    assert_halts(case, Wait(reason=Reason.PAUSED))


def test_taking_the_label_off_pauses():
    case = about_to_merge()
    case.set_goal_issue(labels=frozenset())
    assert_halts(case, Wait(reason=Reason.PAUSED))


def test_a_label_that_a_stranger_puts_back_does_not_resume():
    case = about_to_merge()
    case.set_goal_issue(labelling=Labelling(NOW, None))
    assert_halts(case, Wait(reason=Reason.PAUSED))


def test_a_label_whose_event_github_does_not_show_still_counts():
    case = about_to_merge()
    case.set_goal_issue(labelling=None)
    assert case.decide().merged == [TASK]


def test_a_broken_config_halts_although_the_last_sound_one_would_merge():
    case = about_to_merge()
    case.ledger.last_config = case.snapshot.config
    case.set(config=BrokenConfig("merge: Unknown value"))
    assert_halts(case, Wait(reason=Reason.BAD_CONFIG, who="owner", detail="merge: Unknown value"))


def test_a_config_that_was_never_sound_is_not_shown_as_the_default_one():
    case = ready()
    case.set(config=BrokenConfig("merge: Unknown value"))
    outcome = case.decide()
    assert (outcome.goal.budget_usd, outcome.jobs) == (0, [])


def test_a_goal_branch_that_is_deleted_with_work_on_it_is_not_made_again():
    case = about_to_merge_into_a_goal_branch()
    case.add_merged_task(OTHER)
    del case.snapshot.branches["factory/goal-1"]
    assert_halts(case, Wait(reason=Reason.BRANCH_GONE, who="owner", detail="factory/goal-1"))


def test_a_goal_branch_with_nothing_on_it_is_made_again():
    case = about_to_merge_into_a_goal_branch()
    del case.snapshot.branches["factory/goal-1"]
    assert case.decide().jobs == [("sync", GOAL)]


def test_a_goal_branch_with_work_on_it_takes_more():
    case = about_to_merge_into_a_goal_branch()
    case.add_merged_task(OTHER)
    assert case.decide().merged == [TASK]


def test_a_goal_halts_if_a_stranger_edited_it_before_its_text_was_taken():
    case = about_to_merge()
    case.goal.brief_is_stale = True
    case.set_goal_issue(tampered_at=NOW)
    assert_halts(case, Wait(reason=Reason.EDITED, who="owner"))


def test_an_approved_edit_halts_the_goal_until_it_is_read_but_asks_nobody():
    case = about_to_merge()
    case.set_goal_issue(tampered_at=NOW - MINUTE)
    case.comment("/factory approve edit", on=GOAL)
    assert_halts(case, Wait(reason=Reason.EDITED))


def test_a_goal_that_is_closed_merges_nothing_and_waits_for_nothing():
    case = about_to_merge()
    case.set_goal_issue(state=IssueState.NOT_PLANNED, labels=frozenset())
    assert_halts(case, None)


@pytest.mark.parametrize(("cause", "closed"), [(Cause.REFUSED, []), (Cause.CRASH, [TASK])])
def test_a_write_that_github_refused_is_not_sent_again_during_the_pause(cause, closed):
    case = built()
    case.task.stop = BackingOff(cause=cause, detail="", until=NOW + MINUTE)
    assert [write.issue for write in case.decide().writes(CloseIssue)] == closed
