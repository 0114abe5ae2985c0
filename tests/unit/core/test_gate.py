"""A task is about to merge. Each test changes one fact, and sees whether it still does."""

import pytest

from bot.core.model.brief import ChangeRequest
from bot.core.model.checks import Blame, CheckRun
from bot.core.model.progress import TaskState
from bot.core.model.snapshot import Blocker, CiRun, CiState, IssueState
from bot.core.model.task import Dropped, Enqueued, HumanApproval, Submitted, Todo
from bot.core.model.waits import Reason, Wait
from bot.core.model.writes import Merge
from tests.support.cases import (
    FAILED,
    HEAD,
    HOUR,
    MAIN,
    NO,
    NOW,
    OTHER,
    PASSED,
    PULL_REQUEST,
    TASK,
    about_to_merge,
    about_to_merge_into_a_goal_branch,
    ready,
    submitted,
)

APPROVAL = HumanApproval(by="writer", head=HEAD, patch="patch-2")


def assert_waits(case, reason, detail="#12 at head-2", who="owner"):
    outcome = case.decide()
    assert outcome.wait == Wait(reason=reason, who=who, detail=detail)
    assert not outcome.merged


def assert_merges(case):
    assert case.decide().merged == [TASK]


def assert_is_reviewed_again(case):
    outcome = case.decide()
    assert outcome.task().state is TaskState.IN_REVIEW
    assert outcome.jobs == [("review", TASK)]
    assert not outcome.merged


def test_the_good_case_merges_the_reviewed_head_into_the_tested_base():
    outcome = about_to_merge().decide()

    (merge,) = outcome.writes(Merge)
    assert (merge.pull_request, merge.head, merge.base) == (PULL_REQUEST, HEAD, MAIN)
    assert outcome.jobs == []


# Whether the review still holds


def test_work_without_a_review_is_reviewed():
    assert_is_reviewed_again(submitted())


def test_a_withdrawn_review_does_not_count():
    case = about_to_merge()
    case.set_review(withdrawn=True)
    assert_is_reviewed_again(case)


def test_a_review_of_another_head_does_not_count():
    case = about_to_merge()
    case.push("theirs")
    assert_is_reviewed_again(case)


@pytest.mark.parametrize("edit", [{"title": "Another"}, {"body": "Also this."}])
def test_a_review_of_another_task_text_does_not_count(edit):
    case = about_to_merge()
    case.set_issue(**edit)
    assert_is_reviewed_again(case)


def test_a_review_with_other_checks_does_not_count():
    case = about_to_merge()
    case.configure(checks=("make all",))
    case.set_checks(MAIN.tree, PASSED)
    assert_is_reviewed_again(case)


def test_green_checks_do_not_outrank_a_rejection():
    case = about_to_merge()
    case.set_report(judgement=NO)
    assert_is_reviewed_again(case)


def test_an_approval_does_not_outrank_a_red_check():
    case = about_to_merge()
    case.set_merge_check(runs=(FAILED,))
    assert_is_reviewed_again(case)


def test_a_tree_that_has_failed_since_its_review_does_not_merge():
    case = about_to_merge()
    case.set_checks("tree-2", FAILED)
    assert_is_reviewed_again(case)


def test_a_tree_with_no_result_in_the_reviews_environment_does_not_merge():
    case = about_to_merge()
    case.set_report(environment_id="another")
    assert_is_reviewed_again(case)


# Whether the work is finished


def test_an_approved_head_does_not_merge_while_the_dev_agent_has_work_to_do():
    case = about_to_merge()
    case.task.stage = Todo()
    outcome = case.decide()
    assert (outcome.merged, outcome.jobs) == ([], [("develop", TASK)])


def test_an_approved_head_does_not_merge_while_a_request_is_open():
    case = about_to_merge()
    case.task.people.open_requests = [ChangeRequest(by="writer", text="Rename it.")]
    outcome = case.decide()
    assert (outcome.merged, outcome.jobs) == ([], [("develop", TASK)])


def test_an_approved_head_is_not_finished_work_once_a_later_one_is_submitted():
    case = about_to_merge()
    case.task.stage = Submitted(head="not-shown-yet")
    outcome = case.decide()
    assert not outcome.merged
    assert not outcome.plan.world.goal(1).task(TASK).is_submitted


# Obstacles


def test_a_strangers_edit_of_the_task_stops_it():
    case = about_to_merge()
    case.set_issue(tampered_at=NOW)
    assert_waits(case, Reason.EDITED, NOW.isoformat())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"state": "CLOSED"}, Reason.PULL_REQUEST_CLOSED),
        ({"base_branch": "release"}, Reason.PULL_REQUEST_RETARGETED),
        ({"draft": True}, Reason.DRAFT),
    ],
)
def test_what_a_person_did_to_the_pull_request_is_respected(change, reason):
    case = about_to_merge()
    case.set_pull_request(**change)
    assert_waits(case, reason, "#12")


@pytest.mark.parametrize(
    ("state", "reason"),
    [(IssueState.OPEN, Reason.BLOCKER_OUTSIDE), (IssueState.NOT_PLANNED, Reason.BLOCKER_DROPPED)],
)
def test_a_blocker_that_the_factory_will_not_finish_needs_a_person(state, reason):
    case = about_to_merge()
    case.set_issue(blockers=(Blocker(9009, 9, state),))
    assert_waits(case, reason, "#9")


def test_a_completed_blocker_holds_nothing_up():
    case = about_to_merge()
    case.set_issue(blockers=(Blocker(9009, 9, IssueState.COMPLETED),))
    assert_merges(case)


def test_an_unfinished_sibling_blocks_without_asking_anyone():
    case = about_to_merge()
    case.add_task(OTHER)
    case.block(TASK, by=OTHER)
    outcome = case.decide()
    assert (outcome.task().state, outcome.wait, outcome.merged) == (TaskState.BLOCKED, None, [])


def test_a_merged_sibling_blocks_no_longer_though_its_issue_is_open():
    case = about_to_merge()
    case.add_merged_task(OTHER)
    case.block(TASK, by=OTHER)
    assert_merges(case)


def test_a_skipped_sibling_blocks_no_longer():
    case = about_to_merge()
    case.add_task(OTHER).stage = Dropped(why="skipped")
    case.block(TASK, by=OTHER)
    assert_merges(case)


def test_a_blocker_in_another_repository_is_not_the_sibling_with_its_number():
    case = about_to_merge()
    case.add_merged_task(OTHER)
    case.set_issue(blockers=(Blocker(9009, OTHER, IssueState.OPEN),))
    assert_waits(case, Reason.BLOCKER_OUTSIDE, "#3")


def test_only_the_tasks_in_a_cycle_are_told_of_it():
    case = ready()
    for number in (3, 4, 5):
        case.add_task(number)
    case.block(2, by=3)
    case.block(3, by=4)
    case.block(4, by=3)
    case.set_issue(5, blockers=(Blocker(9009, 9, IssueState.OPEN),))

    outcome = case.decide()

    assert outcome.task(2).wait is None
    assert outcome.task(3).wait.reason is outcome.task(4).wait.reason is Reason.CYCLE


def test_a_blocker_from_outside_is_no_part_of_a_cycle():
    case = ready()
    for number in (3, 4):
        case.add_task(number)
    case.block(2, by=3)
    case.block(4, by=4)
    case.set_issue(3, blockers=(Blocker(9009, 2, IssueState.OPEN),))
    assert case.decide().wait is None


def test_a_label_for_an_engine_that_is_not_configured_stops_development():
    case = ready()
    case.set_issue(labels=frozenset({"factory:engine:codex"}))
    assert_waits(case, Reason.UNKNOWN_ENGINE, "codex")


def test_a_label_for_a_configured_engine_chooses_it():
    case = ready(engine=("claude-code", "codex"))
    case.set_issue(labels=frozenset({"factory:engine:codex"}))
    assert case.start("develop").spec.engine == "codex"


def test_an_engine_label_does_not_hold_up_finished_work():
    case = about_to_merge()
    case.set_issue(labels=frozenset({"factory:engine:codex"}))
    assert_merges(case)


def test_a_task_in_githubs_queue_is_not_merged_again():
    case = about_to_merge()
    case.task.stage = Enqueued(head=HEAD, at=NOW)
    outcome = case.decide()
    assert outcome.wait == Wait(reason=Reason.IN_MERGE_QUEUE, until=NOW + 6 * HOUR)
    assert not outcome.merged


# A red base


def failing_with_the_base(blame=Blame.BASE):
    case = about_to_merge()
    case.set_merge_check(runs=(CheckRun(command="lint", passed=True), FAILED), blame=blame)
    return case


@pytest.mark.parametrize("blame", [Blame.BASE, Blame.BASE_TOO])
def test_a_task_waits_for_a_red_base_and_names_what_fails(blame):
    outcome = failing_with_the_base(blame).decide()
    assert (outcome.reason, outcome.wait.failures) == (Reason.RED_BASE, (FAILED,))
    assert (outcome.merged, outcome.jobs) == ([], [])


def test_a_red_base_that_moves_is_tried_again():
    case = failing_with_the_base()
    case.move_base()
    assert_is_reviewed_again(case)


def test_a_red_base_does_not_keep_the_dev_agent_from_its_work():
    case = failing_with_the_base(Blame.BASE_TOO)
    case.task.stage = Todo()
    assert case.decide().jobs == [("develop", TASK)]


# Turns


def after_another_task_lost_a_race(case, *files):
    case.add_task(OTHER)
    case.ledger.turns = {OTHER: files}
    return case


def test_nothing_lands_in_the_files_of_a_task_that_lost_a_race():
    case = after_another_task_lost_a_race(about_to_merge(), "shop.py")
    assert_waits(case, Reason.TURN, "#3", who=None)


def test_a_task_in_other_files_lands_meanwhile():
    assert_merges(after_another_task_lost_a_race(about_to_merge(), "other.py"))


def test_a_rejected_task_is_developed_meanwhile():
    case = after_another_task_lost_a_race(about_to_merge(), "shop.py")
    case.set_report(judgement=NO)
    case.task.stage = Todo()
    assert ("develop", TASK) in case.decide().jobs


def test_tasks_that_lost_a_race_try_again_in_order():
    case = ready()
    case.add_task(OTHER)
    case.ledger.turns = {OTHER: ("shop.py",), TASK: ("shop.py",)}
    outcome = case.decide()
    assert (outcome.reason, outcome.jobs) == (Reason.TURN, [("develop", OTHER)])


def test_a_task_with_a_turn_waits_only_for_the_files_that_it_lost():
    case = after_another_task_lost_a_race(about_to_merge(), "shop.py")
    case.ledger.turns[TASK] = ("cart.py",)
    assert_merges(case)


def test_a_job_that_is_running_does_not_wait_for_a_turn():
    case = ready()
    case.start("develop")
    after_another_task_lost_a_race(case, "shop.py").ledger.turns[TASK] = ("shop.py",)
    assert case.decide().task().state is TaskState.DEVELOPING


# A person's approval


def with_a_protected_file(make=about_to_merge):
    case = make()
    case.set_report(paths=("shop.py", ".github/factory.yml"))
    return case


def without_checks(make=about_to_merge):
    return make(checks=())


def of_a_strangers_goal(make=about_to_merge):
    case = make()
    case.goal.by_stranger = True
    return case


def of_a_strangers_task(make=about_to_merge):
    case = make()
    case.task.by_stranger = True
    return case


def merging_after_approval(make=about_to_merge):
    return make(merge="after-approval")


LEFT_TO_THE_FINAL_REVIEW = {
    without_checks: Reason.NO_CHECKS,
    of_a_strangers_goal: Reason.STRANGERS_GOAL,
    of_a_strangers_task: Reason.STRANGERS_GOAL,
    merging_after_approval: Reason.MERGE_APPROVAL,
}


@pytest.mark.parametrize(("make", "reason"), LEFT_TO_THE_FINAL_REVIEW.items())
def test_some_patches_wait_for_a_person(make, reason):
    assert_waits(make(), reason)


@pytest.mark.parametrize("make", [*LEFT_TO_THE_FINAL_REVIEW, with_a_protected_file])
def test_a_persons_approval_of_the_patch_ends_that_wait(make):
    case = make()
    case.task.people.approval = APPROVAL
    assert_merges(case)


@pytest.mark.parametrize("make", LEFT_TO_THE_FINAL_REVIEW)
def test_on_a_goal_branch_people_approve_the_whole_at_the_end(make):
    assert_merges(make(about_to_merge_into_a_goal_branch))


@pytest.mark.parametrize("make", [about_to_merge, about_to_merge_into_a_goal_branch])
def test_a_protected_file_waits_for_a_person_on_any_branch(make):
    detail = "#12 at head-2 changes .github/factory.yml"
    assert_waits(with_a_protected_file(make), Reason.PROTECTED, detail)


def test_only_the_first_few_protected_files_are_named():
    case = about_to_merge(protected=("*",))
    case.set_report(paths=tuple("abcdef"))
    assert_waits(case, Reason.PROTECTED, "#12 at head-2 changes a, b, c, d, e, …")


def test_the_config_can_let_a_strangers_goal_merge():
    case = of_a_strangers_goal()
    case.configure(merge_for_strangers="auto")
    assert_merges(case)


def test_an_approval_of_another_patch_does_not_count():
    case = merging_after_approval()
    case.task.people.approval = HumanApproval(by="writer", head="earlier", patch="another")
    assert_waits(case, Reason.MERGE_APPROVAL)


def test_an_approval_holds_for_the_same_patch_on_a_new_head():
    case = merging_after_approval()
    case.task.people.approval = HumanApproval(by="writer", head="earlier", patch="patch-2")
    assert_merges(case)


def test_two_unknown_patches_are_not_the_same_patch():
    case = merging_after_approval()
    case.set_report(patch=None)
    case.task.people.approval = HumanApproval(by="writer", head="earlier")
    assert_waits(case, Reason.MERGE_APPROVAL)


def test_one_persons_approval_does_not_overrule_anothers_objection():
    case = about_to_merge()
    case.task.people.approval, case.task.people.objectors = APPROVAL, ["critic"]
    assert_waits(case, Reason.CHANGES_REQUESTED, who="critic")


def test_nobody_is_asked_to_approve_what_qa_has_not():
    case = merging_after_approval()
    case.set_report(judgement=NO)
    assert case.decide().wait is None


def test_nobody_is_asked_to_approve_unfinished_work():
    case = merging_after_approval()
    case.task.stage = Todo()
    assert case.decide().wait is None


def test_nobody_is_asked_to_approve_before_there_is_a_pull_request():
    case = merging_after_approval()
    case.task.pull_request_number = None
    outcome = case.decide()
    assert (outcome.wait, outcome.merged) == (None, [])


def test_nobody_is_asked_to_approve_while_ci_runs():
    case = merging_after_approval()
    case.set_pull_request(ci=(CiRun("test", CiState.RUNNING, NOW),))
    assert case.decide().reason is Reason.CI_RUNNING


WORKFLOW = CiRun("test", CiState.PASSED, NOW, run_id=7, attempt=1)
STATUS = CiRun("test", CiState.PASSED, NOW)


@pytest.mark.parametrize(
    ("checks", "run", "required", "reason"),
    [
        pytest.param("ci", WORKFLOW, (), None, id="a workflow"),
        pytest.param("ci", STATUS, ("test",), None, id="a required status"),
        pytest.param("ci", STATUS, (), Reason.NO_CHECKS, id="any bot's status"),
        pytest.param(
            "ci", CiRun("test", CiState.SKIPPED, NOW), ("test",), Reason.NO_CHECKS, id="skipped"
        ),
        pytest.param((), WORKFLOW, (), Reason.NO_CHECKS, id="not configured"),
    ],
)
def test_ci_stands_in_for_the_checks_only_if_it_tests(checks, run, required, reason):
    case = about_to_merge(checks=checks)
    case.set_merge_check(up_to_date=True)
    case.set_rules(required_checks=required)
    case.set_pull_request(ci=(run,))
    outcome = case.decide()
    assert (outcome.reason, outcome.merged) == (reason, [] if reason else [TASK])


# The repository's rules


def test_a_branch_with_no_merge_method_needs_a_person():
    case = about_to_merge()
    case.set_rules(methods=())
    assert_waits(case, Reason.NO_MERGE_METHOD, "main")


def test_githubs_queue_needs_no_merge_method():
    case = about_to_merge()
    case.set_rules(methods=())
    case.set_pull_request(needs_queue=True)
    assert [merge.enqueue for merge in case.decide().writes(Merge)] == [True]


@pytest.mark.parametrize(
    ("rules", "needed"),
    [
        ({"approvals": 1}, ""),
        ({"approvals": 2}, " (2 in all)"),
        ({"approvals": 2, "code_owners": True}, " (2 in all, one by a code owner)"),
    ],
)
def test_a_review_that_the_rules_require_is_awaited(rules, needed):
    case = about_to_merge()
    case.set_rules(**rules)
    case.set_pull_request(lacks_review=True)
    assert_waits(case, Reason.REVIEW_REQUIRED, f"#12 at head-2{needed}")


@pytest.mark.parametrize(
    ("is_a_rule", "threads", "reason"),
    [(True, 1, Reason.UNRESOLVED_THREADS), (True, 0, None), (False, 1, None)],
)
def test_open_threads_count_only_where_the_rules_say_so(is_a_rule, threads, reason):
    case = about_to_merge()
    case.set_rules(resolved_threads=is_a_rule)
    case.set_pull_request(open_threads=threads)
    outcome = case.decide()
    assert (outcome.reason, outcome.merged) == (reason, [] if reason else [TASK])
