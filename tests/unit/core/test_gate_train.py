"""Tasks land one at a time, each tested on the base that it lands on."""

import pytest

from bot.core.model.jobs.sync import SyncSpec
from bot.core.model.ledger import Job
from bot.core.model.outbox import Claimed, Key
from bot.core.model.results import Cause
from bot.core.model.snapshot import CiRun, CiState, Settings
from bot.core.model.task import Todo, Unmergeable
from bot.core.model.waits import Reason
from bot.core.model.work import BackingOff, GaveUp
from bot.core.model.writes import Merge, PostReview, SetVerdict
from tests.support.cases import (
    GOAL,
    HOUR,
    MINUTE,
    NOW,
    OTHER,
    SECOND,
    TASK,
    about_to_merge,
    about_to_merge_into_a_goal_branch,
    ready,
)


def first_of_two():
    case = about_to_merge()
    case.add_approved_task(OTHER)
    case.set_train(TASK, OTHER)
    return case


def test_only_the_first_in_the_train_merges():
    case = first_of_two()
    case.set_train(OTHER, TASK)
    assert case.decide().merged == [OTHER]


def test_goals_on_one_base_share_a_train():
    case = about_to_merge()
    case.add_goal(5)
    case.add_approved_task(6, goal=5)
    case.set_train(6, TASK)
    assert case.decide().merged == [6]


def test_a_goal_branch_has_a_train_of_its_own():
    case = about_to_merge_into_a_goal_branch()
    case.add_goal(5)
    case.add_approved_task(6, goal=5)
    case.set_pull_request(16, ci=(CiRun("test", CiState.RUNNING, NOW),))
    case.set_train(6, TASK)
    assert case.decide().merged == [TASK]


def test_the_default_branch_does_not_wait_for_a_goal_branch():
    case = about_to_merge_into_a_goal_branch()
    case.add_goal(5)
    case.add_approved_task(6, goal=5)
    case.set_pull_request(ci=(CiRun("test", CiState.RUNNING, NOW),))
    case.set_train(TASK, 6)
    assert case.decide().merged == [6]


def ci_runs(case):
    case.set_pull_request(ci=(CiRun("test", CiState.RUNNING, NOW),))


def a_check_is_expected(case):
    case.set_rules(required_checks=("test",))
    case.set_pull_request(13, ci=(CiRun("test", CiState.PASSED, NOW),))


def github_is_unsettled(case):
    case.set_pull_request(merge_state="UNKNOWN")


def is_being_updated(case):
    case.set_rules(up_to_date=True)
    case.start("review")
    case.push("updated")


@pytest.mark.parametrize(
    "change",
    [ci_runs, a_check_is_expected, github_is_unsettled, is_being_updated],
)
def test_a_task_keeps_its_place_through_a_short_wait(change):
    case = first_of_two()
    change(case)
    assert case.decide().merged == []
    assert [place.task for place in case.ledger.train] == [TASK, OTHER]


def needs_a_person(case):
    case.set_pull_request(draft=True)


def has_an_outage(case):
    case.task.stop = BackingOff(cause=Cause.OUTAGE, detail="", until=NOW + MINUTE)


def was_pushed_to(case):
    case.push("theirs")


def is_being_developed(case):
    case.task.stage, case.goal.tasks[OTHER].stop = Todo(), GaveUp(cause=Cause.CRASH)
    case.start("develop")
    case.set_train(TASK, OTHER)
    case.goal.tasks[OTHER].stop = None


@pytest.mark.parametrize(
    "change", [needs_a_person, has_an_outage, was_pushed_to, is_being_developed]
)
def test_a_task_gives_up_its_place_for_anything_else(change):
    case = first_of_two()
    change(case)
    assert case.decide().merged == [OTHER]


def test_a_task_is_retested_when_the_base_has_moved():
    case = about_to_merge()
    case.move_base()
    assert case.decide().merged == []
    spec = case.start("review").spec
    assert (spec.approved_patch, spec.update) == ("patch-2", False)


def test_a_new_commit_with_the_same_tree_needs_no_retest():
    case = about_to_merge()
    case.set_base(commit="empty")
    assert case.decide().merged == [TASK]


def test_a_task_does_not_merge_while_a_job_has_it():
    case = about_to_merge()
    case.move_base()
    case.start("review")
    case.set_base(tree="base-tree")
    assert case.decide().merged == []


def test_nothing_merges_before_the_rules_have_been_read():
    case = about_to_merge()
    case.set(settings=Settings())
    assert case.decide().merged == []


@pytest.mark.parametrize(("left", "merged"), [(MINUTE, []), (-MINUTE, [TASK])])
def test_nothing_merges_while_another_merge_is_claimed(left, merged):
    case = about_to_merge()
    case.add_goal(5)
    case.add_task(6, goal=5)
    case.ledger.goals[5].outbox.writes[Key.merge(6)] = Claimed(tick="other", deadline=NOW + left)
    assert case.decide().merged == merged


def test_another_claim_does_not_hold_up_a_merge():
    case = about_to_merge()
    case.goal.outbox.writes["hint/2"] = Claimed(tick="other", deadline=NOW + MINUTE)
    assert case.decide().merged == [TASK]


def test_nothing_merges_into_a_goal_branch_while_it_is_synced():
    case = about_to_merge_into_a_goal_branch()
    spec = SyncSpec(base_branch="main", branch=case.goal.branch.name, environment={})
    case.ledger.jobs["sync"] = Job(id="sync", goal=GOAL, issue=GOAL, spec=spec, deadline=NOW + HOUR)
    assert case.decide().merged == []


def test_another_job_of_the_goal_does_not_hold_up_a_merge():
    case = about_to_merge()
    case.goal.proof.is_due_again = True
    outcome = case.decide()
    assert (outcome.jobs, outcome.merged) == ([("prove", GOAL)], [TASK])


# Bringing the branch up to date


def is_behind(case):
    case.set_pull_request(merge_state="BEHIND")


def must_be_up_to_date(case):
    case.set_rules(up_to_date=True)


def was_up_to_date_with_an_earlier_base(case):
    case.set_rules(up_to_date=True)
    case.set_merge_check(up_to_date=True, base_tree="earlier")


def would_be_rebased_with_its_attempts(case):
    case.set_rules(methods=("rebase",))
    case.set_merge_check(stacked=True)


@pytest.mark.parametrize(
    "change",
    [
        is_behind,
        must_be_up_to_date,
        was_up_to_date_with_an_earlier_base,
        would_be_rebased_with_its_attempts,
    ],
)
def test_a_branch_is_updated_first_where_a_rule_calls_for_that(change):
    case = about_to_merge()
    change(case)
    assert case.decide().merged == []
    assert case.start("review").spec.update


def test_a_branch_is_updated_first_if_only_ci_tests_it():
    case = about_to_merge(checks="ci")
    case.set_pull_request(ci=(CiRun("test", CiState.PASSED, NOW, run_id=7, attempt=1),))
    assert case.start("review").spec.update


def test_a_branch_is_not_merged_while_its_update_waits_for_a_runner():
    case = about_to_merge(max_parallel=1)
    case.task.stop = GaveUp(cause=Cause.CRASH)
    case.add_task(OTHER)
    case.start("develop", OTHER)
    case.task.stop = None
    must_be_up_to_date(case)
    assert case.decide().merged == []


def test_a_branch_is_not_merged_while_its_retest_waits_for_a_runner():
    case = about_to_merge(max_parallel=1)
    case.task.stop = GaveUp(cause=Cause.CRASH)
    case.add_task(OTHER)
    case.start("develop", OTHER)
    case.task.stop = None
    case.move_base()
    assert case.decide().merged == []


@pytest.mark.parametrize(
    ("rules", "merge_check"),
    [
        ({"up_to_date": True}, {"up_to_date": True}),
        ({"methods": ("rebase",)}, {"stacked": False}),
        ({"methods": ("squash", "rebase")}, {"stacked": True}),
    ],
)
def test_a_branch_is_not_updated_without_need(rules, merge_check):
    case = about_to_merge()
    case.set_rules(**rules)
    case.set_merge_check(**merge_check)
    assert case.decide().merged == [TASK]


def test_a_branch_is_not_updated_again_while_github_shows_its_earlier_head():
    case = about_to_merge()
    case.set_pull_request(merge_state="BEHIND", head="earlier")
    outcome = case.decide()
    assert (outcome.merged, outcome.jobs) == ([], [])


# GitHub's word


@pytest.mark.parametrize("state", ["CLEAN", "HAS_HOOKS", "UNSTABLE"])
def test_it_merges_when_github_calls_it_mergeable(state):
    case = about_to_merge()
    case.set_pull_request(merge_state=state)
    case.task.branch.tip.unmergeable = Unmergeable(state="BLOCKED", since=NOW - HOUR)
    assert case.decide().merged == [TASK]


def test_a_task_that_release_1_gave_up_on_merges_once_github_agrees():
    case = about_to_merge()
    case.task.stop = GaveUp(cause=Cause.UNSETTLED)
    assert case.decide().merged == [TASK]


def test_a_task_that_github_is_slow_about_lets_the_next_one_land():
    case = first_of_two()
    github_is_unsettled(case)
    retest = case.start("review", OTHER)  # on top of the first
    case.now += 3 * MINUTE
    assert case.finish(retest, case.report(OTHER)).merged == [OTHER]


@pytest.mark.parametrize(
    ("state", "reason"), [("BLOCKED", Reason.MERGE_BLOCKED), ("UNKNOWN", Reason.STILL_UNKNOWN)]
)
def test_a_refusal_that_lasts_goes_to_the_owner(state, reason):
    case = about_to_merge()
    case.set_pull_request(merge_state=state)
    case.decide()
    case.now += HOUR
    wait = case.decide().wait
    assert (wait.reason, wait.who) == (reason, "owner")


@pytest.mark.parametrize(
    "change",
    [{"merge_state": "BLOCKED"}, {"merge_state": "UNKNOWN"}, {"head": "earlier"}],
)
def test_otherwise_it_looks_again_shortly(change):
    case = about_to_merge()
    case.set_pull_request(**change)
    outcome = case.decide()
    assert outcome.reason is Reason.UNSETTLED
    assert outcome.plan.due_at == NOW + 3 * SECOND
    assert outcome.merged == []


def test_githubs_queue_takes_a_pull_request_that_cannot_be_merged_directly():
    case = about_to_merge()
    case.set_pull_request(merge_state="BLOCKED", needs_queue=True)
    assert [merge.enqueue for merge in case.decide().writes(Merge)] == [True]


def test_githubs_no_does_not_count_before_qas_verdict_is_posted():
    case = about_to_merge()
    del case.goal.outbox.writes[case.task.last_review.key]
    case.set_pull_request(merge_state="BLOCKED")
    outcome = case.decide()
    assert (outcome.wait, outcome.merged) == (None, [])


def test_a_clean_pull_request_gets_its_verdict_and_its_merge_in_one_pass():
    case = about_to_merge()
    key = case.task.last_review.key
    del case.goal.outbox.writes[key], case.goal.outbox.writes[Key.verdict(key)]
    writes = [type(it.write) for it in case.decide().plan.writes]
    assert writes == [SetVerdict, PostReview, Merge]


def test_a_task_that_needs_a_person_gives_up_its_turn():
    case = ready()
    case.ledger.turns = {TASK: ("shop.py",)}
    case.task.stop = GaveUp(cause=Cause.CONFLICT)
    case.decide()
    assert case.ledger.turns == {}
