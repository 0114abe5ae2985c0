"""What the repository's own CI does to a task that is about to merge."""

from dataclasses import replace

import pytest

from bot.core.model.checks import Blame
from bot.core.model.messages import MessageKind
from bot.core.model.outbox import Done, Key
from bot.core.model.results import Cause
from bot.core.model.snapshot import QA_STATUS, CiRun, CiState, IssueState
from bot.core.model.task import Submitted, Todo
from bot.core.model.waits import Reason, Wait
from bot.core.model.work import GaveUp
from bot.core.model.writes import Rerun
from tests.support.cases import (
    HEAD,
    HOUR,
    MINUTE,
    NO,
    NOW,
    OFFERED_AT,
    SECOND,
    TASK,
    about_to_merge,
)

RED = CiRun("test", CiState.FAILED, NOW, summary="1 failed")
GREEN = CiRun("test", CiState.PASSED, NOW)


def with_ci(*runs):
    case = about_to_merge()
    case.set_pull_request(ci=runs)
    return case


def failed_workflow(attempt):
    """As GitHub shows one: the run, and the check of its job."""
    return CiRun("CI", CiState.FAILED, NOW, run_id=7, attempt=attempt), replace(RED, run_id=7)


@pytest.mark.parametrize("state", [CiState.PASSED, CiState.SKIPPED])
def test_ci_that_has_no_objection_lets_it_merge(state):
    assert with_ci(CiRun("test", state, NOW)).decide().merged == [TASK]


@pytest.mark.parametrize(
    ("run", "reason", "until"),
    [
        (CiRun("test", CiState.HELD, NOW), Reason.CI_HELD, None),
        (CiRun("test", CiState.RUNNING, NOW, run_id=7), Reason.CI_RUNNING, NOW + 6 * HOUR),
        (CiRun("test", CiState.RUNNING, None, run_id=7), Reason.CI_RUNNING, OFFERED_AT + 6 * HOUR),
        (CiRun("test", CiState.RUNNING, NOW - 6 * HOUR, run_id=7), Reason.CI_STALLED, None),
        (CiRun("test", CiState.RUNNING, NOW), Reason.CI_RUNNING, NOW + HOUR),
        (CiRun("test", CiState.RUNNING, NOW - HOUR), Reason.CI_STALLED, None),
        (CiRun("test", CiState.GATED, NOW), Reason.CI_STALLED, None),
        (CiRun("test", CiState.BROKEN, NOW), Reason.CI_FAILED, None),
    ],
)
def test_ci_without_a_result_is_awaited_but_not_for_ever(run, reason, until):
    outcome = with_ci(run).decide()
    wait = outcome.wait
    assert (wait.reason, wait.until, wait.detail) == (reason, until, "test on #12")
    assert wait.who == (None if until else "owner")
    assert (outcome.merged, outcome.jobs) == ([], [])


@pytest.mark.parametrize("state", [CiState.RUNNING, CiState.HELD])
def test_a_failure_counts_only_when_all_of_ci_has_ended(state):
    outcome = with_ci(RED, CiRun("slow", state, NOW)).decide()
    assert (outcome.wait.detail, outcome.merged, outcome.jobs) == ("slow on #12", [], [])


def test_the_ci_of_another_head_says_nothing():
    case = with_ci(RED)
    case.set_pull_request(head="earlier")
    outcome = case.decide()
    assert (outcome.merged, outcome.jobs) == ([], [])


# CI that has not shown yet


def has_workflows():
    case = about_to_merge()
    case.set(settings=replace(case.snapshot.settings, has_ci=True))
    return case


def has_ci_on_the_base(state=CiState.PASSED):
    case = about_to_merge()
    case.set_base(ci=(CiRun("test", state, NOW),))
    return case


def has_one_result():
    return with_ci(GREEN)


def is_checked_by_ci():
    return about_to_merge(checks="ci")


@pytest.mark.parametrize(
    "make", [has_workflows, has_ci_on_the_base, has_one_result, is_checked_by_ci]
)
def test_a_new_head_gives_ci_time_to_show(make):
    case = make()
    case.task.branch.tip.offered_at = NOW
    outcome = case.decide()
    assert outcome.wait == Wait(reason=Reason.CI_EXPECTED, until=NOW + 45 * SECOND)
    assert (outcome.merged, outcome.plan.wake_at) == ([], NOW + 45 * SECOND)


def test_ci_that_does_not_show_in_that_time_is_not_awaited():
    case = has_workflows()
    case.task.branch.tip.offered_at = NOW - 45 * SECOND
    assert case.decide().merged == [TASK]


def test_a_repository_whose_ci_never_ran_does_not_wait_for_it():
    case = has_ci_on_the_base(CiState.BROKEN)
    case.task.branch.tip.offered_at = NOW
    assert case.decide().merged == [TASK]


def test_a_required_check_is_awaited_for_half_an_hour_and_then_a_person_is_told():
    case = about_to_merge()
    case.set_rules(required_checks=("test",))
    assert case.decide().wait == Wait(reason=Reason.CI_EXPECTED, until=OFFERED_AT + 30 * MINUTE)

    case.now = OFFERED_AT + 30 * MINUTE
    assert case.decide().wait == Wait(reason=Reason.CHECK_MISSING, who="owner", detail="test")


@pytest.mark.parametrize("name", ["Test", QA_STATUS])
def test_a_required_check_that_is_reported_in_any_case_or_is_qas_own_is_not_awaited(name):
    case = with_ci(GREEN)
    case.set_rules(required_checks=(name,))
    assert case.decide().merged == [TASK]


def test_a_workflow_run_is_not_the_required_check_of_that_name():
    case = with_ci(replace(GREEN, run_id=7, attempt=1))
    case.set_rules(required_checks=("test",))
    assert case.decide().reason is Reason.CI_EXPECTED


# Failures


def test_a_failed_workflow_is_run_once_more():
    outcome = with_ci(*failed_workflow(attempt=1)).decide()
    assert [rerun.run_id for rerun in outcome.writes(Rerun)] == [7]
    assert (outcome.reason, outcome.wait.until) == (Reason.CI_RUNNING, NOW + MINUTE)
    assert (outcome.merged, outcome.jobs) == ([], [])


def test_a_rerun_that_does_not_show_is_not_awaited_for_ever():
    case = with_ci(*failed_workflow(attempt=1))
    case.decide()
    case.now += MINUTE / 2
    assert case.decide().wait.until == NOW + MINUTE
    case.now += MINUTE / 2
    assert case.decide().jobs == [("develop", TASK)]


def test_a_rerun_that_passes_is_reported_as_flaky():
    case = with_ci(replace(GREEN, run_id=7, attempt=2))
    case.goal.outbox.writes[Key.rerun(7)] = Done()
    outcome = case.decide()
    assert (outcome.said, outcome.merged) == ([MessageKind.FLAKY_CI], [TASK])


@pytest.mark.parametrize("runs", [failed_workflow(attempt=2), (RED,)])
def test_a_failure_that_cannot_be_run_again_goes_to_the_dev_agent(runs):
    case = with_ci(*runs)
    case.task.branch.tip.reruns = {7: 1}
    (run,) = case.start("develop").spec.feedback.merge_check.runs
    assert (run.command, run.log) == ("test", "1 failed")
    assert case.task.retries == {Cause.BOUNCE: 1}


def test_a_second_attempt_that_the_factory_did_not_ask_for_is_repeated_too():
    assert [it.run_id for it in with_ci(*failed_workflow(attempt=2)).decide().writes(Rerun)] == [7]


@pytest.mark.parametrize(
    ("first", "second", "goes_to_the_agent"),
    [
        (replace(RED, summary="See 1a2b3c4"), replace(RED, summary="See 5d6e7f8"), False),
        (replace(RED, summary="3 failed"), replace(RED, summary="1 failed"), True),
        (replace(RED, job_id=1), replace(RED, job_id=2), True),
        (replace(RED, name="PR title", job_id=1), replace(RED, name="PR title", job_id=2), False),
        (
            replace(RED, name="DCO", summary="1 commit"),
            replace(RED, name="DCO", summary="2"),
            False,
        ),
    ],
)
def test_a_failure_that_may_not_be_about_the_code_gets_one_agent_run(
    first, second, goes_to_the_agent
):
    earlier, case = with_ci(first), with_ci(second)
    earlier.decide()
    case.task.ci_tried = earlier.task.ci_tried
    outcome = case.decide()
    assert bool(outcome.jobs) is goes_to_the_agent
    assert goes_to_the_agent or outcome.reason is Reason.CI_FAILED


def test_a_failure_after_the_factorys_own_update_is_no_rejection():
    case = with_ci(RED)
    case.task.stage = Submitted(head=HEAD, is_update=True)
    case.decide()
    assert case.task.retries == {Cause.CONFLICT: 1}


def test_a_failure_that_the_dev_agent_has_left_as_it_was_goes_to_a_person():
    case = with_ci(RED)
    case.task.branch.tip.ci_blamed = True
    outcome = case.decide()
    assert (outcome.reason, outcome.wait.who, outcome.jobs) == (Reason.CI_FAILED, "owner", [])


def test_a_workflow_that_fails_with_no_failed_check_goes_to_a_person():
    outcome = with_ci(replace(RED, run_id=7, attempt=1)).decide()
    assert (outcome.reason, outcome.wait.who, outcome.jobs) == (Reason.CI_FAILED, "owner", [])


def test_a_base_whose_check_of_that_name_passes_is_not_called_red():
    case = with_ci(replace(RED, run_id=7, attempt=1))
    case.set_base(ci=(GREEN,))
    assert case.decide().reason is Reason.CI_FAILED


def test_a_check_that_fails_on_the_base_too_is_not_the_tasks_fault():
    case = with_ci(RED)
    case.set_base(ci=(RED,))
    outcome = case.decide()
    assert (outcome.reason, outcome.merged, outcome.jobs) == (Reason.RED_BASE, [], [])


def test_once_the_base_is_mended_the_task_takes_it_in_at_no_charge():
    case = with_ci(RED)
    case.set_base(ci=(RED,))
    case.decide()
    case.set_base(ci=(GREEN,))
    assert case.start("develop").spec.feedback.merge_check.blame is Blame.BASE_TOO
    assert case.task.retries == {Cause.CONFLICT: 1}


def has_stopped(case):
    case.task.stop = GaveUp(cause=Cause.CRASH)


def was_closed(case):
    case.set_issue(state=IssueState.COMPLETED)


def is_unfinished(case):
    case.task.stage = Todo()


def awaits_qa(case):
    case.set_report(judgement=NO)


def is_being_retested(case):
    case.move_base()
    case.start("review")


@pytest.mark.parametrize(
    "change", [has_stopped, was_closed, is_unfinished, awaits_qa, is_being_retested]
)
def test_ci_is_not_held_against_a_task_that_waits_for_something_else(change):
    case = about_to_merge()
    case.add_task(3)  # so that the goal goes on
    change(case)
    case.set_pull_request(ci=(RED,))
    case.decide()
    assert not case.task.branch.tip.ci_blamed


def test_a_paused_goal_does_not_keep_waking_for_a_rerun_that_it_will_not_start():
    case = with_ci(*failed_workflow(attempt=1))
    case.set_goal_issue(labels=frozenset())
    assert case.decide().plan.wake_at is None
