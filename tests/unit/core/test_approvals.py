"""A person approves one thing at a time, and only as it stood when they wrote."""

import pytest

from bot.core.model.brief import ChangeRequest
from bot.core.model.goal import PrdVerdict, Proposed, Publishing
from bot.core.model.jobs.accept import Accepted, RequirementVerdict
from bot.core.model.jobs.listen import Heard, Reading
from bot.core.model.messages import MessageKind
from bot.core.model.progress import Phase
from bot.core.model.snapshot import IssueState
from bot.core.model.task import HumanApproval
from bot.core.model.waits import Reason
from bot.core.model.work import Asking
from tests.support.cases import (
    FAILED,
    GOAL,
    HEAD,
    MAIN,
    MINUTE,
    NOW,
    OFFERED_AT,
    OTHER,
    PULL_REQUEST,
    QUESTION,
    SECOND,
    TASK,
    about_to_merge,
    built,
    proposed,
    ready,
    submitted,
)

APPROVED, NOTHING = MessageKind.APPROVED, MessageKind.NOTHING_TO_APPROVE
CHANGED_SINCE = MessageKind.CHANGED_SINCE


def awaiting_approval():
    return about_to_merge(merge="after-approval")


def approve(case, what="", **how):
    case.comment(f"/factory approve {what}", **how)
    return case.decide()


# A patch, by command


@pytest.mark.parametrize("place", [GOAL, TASK, PULL_REQUEST])
def test_a_writers_approval_lets_the_patch_merge(place):
    outcome = approve(awaiting_approval(), on=place)
    assert outcome.merged == [TASK]
    assert [(it.place, it.kind, it.detail) for it in outcome.messages] == [
        (place, APPROVED, "#12 at head-2")
    ]


def test_a_strangers_approval_is_ignored():
    outcome = approve(awaiting_approval(), by=None)
    assert (outcome.said, outcome.merged) == ([], [])


def test_an_approval_from_before_the_head_was_offered_does_not_count():
    outcome = approve(awaiting_approval(), at=OFFERED_AT - SECOND)
    assert (outcome.said, outcome.merged) == ([CHANGED_SINCE], [])


def test_an_approval_in_the_very_second_of_the_offer_counts():
    case = awaiting_approval()
    case.task.branch.tip.offered_at = OFFERED_AT + SECOND / 2
    assert approve(case, at=OFFERED_AT).merged == [TASK]


def test_an_approval_does_not_pass_to_a_push_that_is_seen_with_it():
    case = awaiting_approval()
    case.push("swapped")
    assert approve(case, at=NOW - MINUTE).said == [CHANGED_SINCE]
    assert case.task.people.approval is None


def test_an_approval_overrules_objections_and_their_requests():
    case = awaiting_approval()
    case.task.people.objectors = ["critic"]
    case.task.people.open_requests = [ChangeRequest(by="critic", text="Rename it.")]
    assert approve(case).merged == [TASK]


def has_no_branch(case):
    del case.snapshot.branches[case.task.branch.name]


def has_no_pull_request(case):
    case.task.pull_request_number = None


def has_ended(case):
    case.set_issue(state=IssueState.NOT_PLANNED)


@pytest.mark.parametrize("change", [has_no_branch, has_no_pull_request, has_ended])
def test_a_task_with_nothing_on_offer_cannot_be_approved(change):
    case = awaiting_approval()
    change(case)
    assert approve(case).said == [NOTHING]
    assert case.task.people.approval is None


def test_an_approval_on_the_goal_does_not_choose_between_tasks():
    case = awaiting_approval()
    case.add_approved_task(OTHER)
    outcome = approve(case, on=GOAL)
    assert [(it.kind, it.detail) for it in outcome.messages] == [(MessageKind.WHICH_TASK, "#2, #3")]
    assert outcome.merged == []


def test_an_approval_on_a_task_is_for_that_task_alone():
    case = awaiting_approval()
    case.add_approved_task(OTHER)
    assert approve(case, on=OTHER).merged == [OTHER]


@pytest.mark.parametrize("stop", [None, Asking(question=QUESTION)])
def test_an_approval_on_the_goal_skips_a_task_that_has_not_asked_for_one(stop):
    case = submitted(merge="after-approval")
    case.task.stop = stop
    assert approve(case, on=GOAL).said == [NOTHING]
    assert case.task.people.approval is None


@pytest.mark.parametrize(("reviewed", "merged"), [(HEAD, [TASK]), ("swapped", [])])
def test_an_early_approval_holds_only_if_that_commit_is_the_one_reviewed(reviewed, merged):
    case = submitted(merge="after-approval")
    approve(case)
    case.push(reviewed)
    assert case.finish(case.start("review"), case.report(head=reviewed)).merged == merged


def test_an_approval_keeps_its_patch_when_the_same_commit_gives_another():
    case = awaiting_approval()
    case.task.people.approval = HumanApproval(by="writer", head=HEAD, patch="earlier")
    assert case.decide().reason is Reason.MERGE_APPROVAL


# A patch, by review


def test_an_approving_review_lets_the_patch_merge_with_no_reply():
    case = awaiting_approval()
    case.review("APPROVED", "Looks good.")
    job = case.start("listen", GOAL)
    reading = Reading(answer="Use the command.", is_a_wish=True)  # only a hold would count
    outcome = case.finish(job, Heard(readings={job.spec.remarks[0].key: reading}))
    assert (outcome.merged, outcome.said) == ([TASK], [])


@pytest.mark.parametrize(
    ("state", "commit"),
    [("APPROVED", "earlier"), ("APPROVED", None), ("DISMISSED", HEAD), ("COMMENTED", HEAD)],
)
def test_no_other_review_approves(state, commit):
    case = awaiting_approval()
    case.review(state, commit=commit)
    assert case.decide().reason is Reason.MERGE_APPROVAL


@pytest.mark.parametrize(("dismissed", "merged"), [("writer", []), ("someone", [TASK])])
def test_a_dismissal_takes_back_only_that_persons_approval(dismissed, merged):
    case = awaiting_approval()
    case.review("APPROVED", by="writer")
    case.review("DISMISSED", by=dismissed)
    assert case.decide().merged == merged


def test_a_request_for_changes_takes_back_an_approval():
    case = awaiting_approval()
    case.review("APPROVED")
    case.review("CHANGES_REQUESTED", "Rename it.", by="critic")
    case.review("DISMISSED", by="critic")
    assert case.decide().reason is Reason.MERGE_APPROVAL


@pytest.mark.parametrize(
    ("approver", "merged", "jobs"), [("critic", [TASK], []), ("writer", [], [("develop", TASK)])]
)
def test_only_the_objectors_own_review_lifts_an_objection(approver, merged, jobs):
    case = about_to_merge()
    case.review("CHANGES_REQUESTED", "Rename it.", by="critic")
    case.review("APPROVED", by=approver)
    outcome = case.decide()
    assert (outcome.merged, outcome.jobs) == (merged, jobs)


def test_a_review_of_the_goals_pull_request_approves_no_task():
    case = awaiting_approval()
    case.review("APPROVED", on=11)
    assert case.decide().reason is Reason.MERGE_APPROVAL


# A stranger's edit


@pytest.mark.parametrize(
    ("at", "reply", "vouched_at"), [(NOW, APPROVED, NOW), (NOW - MINUTE, CHANGED_SINCE, None)]
)
def test_a_tasks_edit_is_approved_only_after_it_and_apart_from_the_patch(at, reply, vouched_at):
    case = awaiting_approval()
    case.set_issue(tampered_at=NOW - MINUTE)
    assert approve(case, at=at).said == [reply]
    assert (case.task.vouched_at, case.task.people.approval) == (vouched_at, None)


@pytest.mark.parametrize(("at", "reply"), [(NOW, APPROVED), (NOW - MINUTE, CHANGED_SINCE)])
@pytest.mark.parametrize(("is_halted", "what"), [(True, ""), (False, "Edit")])
def test_a_goals_edit_is_approved_only_after_it(is_halted, what, at, reply):
    case = ready()
    case.goal.brief_is_stale = is_halted
    case.set_goal_issue(tampered_at=NOW - MINUTE)
    assert approve(case, what, on=GOAL, at=at).said[0] is reply
    assert (case.goal.vouched_at == at) is (reply is APPROVED)


def test_approving_the_plan_does_not_approve_an_edit_as_well():
    case = proposed()
    case.set_goal_issue(tampered_at=NOW - MINUTE)
    approve(case, on=GOAL)
    assert isinstance(case.goal.stage, Publishing)
    assert case.goal.vouched_at < NOW - MINUTE


def test_approving_an_edit_that_is_not_there_approves_nothing_else():
    case = proposed()
    assert approve(case, "edit", on=GOAL).said == [NOTHING]
    assert isinstance(case.goal.stage, Proposed)


# The plan, a failing base and gaps


def test_a_plan_waits_until_it_is_approved():
    case = proposed()
    assert case.decide().goal.wait.reason is Reason.PLAN_APPROVAL
    assert approve(case, on=GOAL).said == [APPROVED]
    assert isinstance(case.goal.stage, Publishing)
    assert not case.goal.proof.is_due_again


def test_an_approval_from_before_the_plan_does_not_count():
    case = proposed()
    assert approve(case, on=GOAL, at=OFFERED_AT - SECOND).said == [CHANGED_SINCE]
    assert isinstance(case.goal.stage, Proposed)


@pytest.mark.parametrize(("field", "value"), [("guidance", "Smaller."), ("paused", True)])
def test_a_plan_that_is_not_on_offer_cannot_be_approved(field, value):
    case = proposed()
    setattr(case.goal, field, value)
    assert approve(case, on=GOAL).said == [NOTHING]
    assert isinstance(case.goal.stage, Proposed)


def test_a_base_that_moved_while_the_plan_waited_is_proven_again():
    case = proposed()
    case.move_base()
    assert approve(case, on=GOAL).jobs == [("prove", GOAL)]


def test_a_plan_with_nothing_to_prove_leaves_no_proof_due():
    case = proposed(checks=())
    case.goal.proof.tree = None
    approve(case, on=GOAL)
    assert not case.goal.proof.is_due_again


def test_accepting_a_failing_base_does_not_approve_the_plan_as_well():
    case = proposed()
    case.set_checks(MAIN.tree, FAILED)
    assert case.decide().goal.wait.reason is Reason.BASE_FAILS

    outcome = approve(case, on=GOAL)

    assert (outcome.said, outcome.goal.wait.reason) == ([APPROVED], Reason.PLAN_APPROVAL)


def test_an_approval_on_a_task_does_not_accept_the_goals_failing_base():
    case = ready()
    case.set_prd()
    case.set_checks(MAIN.tree, FAILED)
    assert approve(case, on=TASK).goal.wait.reason is Reason.BASE_FAILS


def with_gaps():
    case = built()
    missing = RequirementVerdict(requirement="It sells.", outcome="missing", evidence="No cart.")
    case.goal.verdict = PrdVerdict(result=Accepted(verdicts=(missing,), runs=()), task_count=1)
    return case


def test_a_result_with_gaps_is_done_once_a_person_takes_it():
    case = with_gaps()
    assert case.decide().goal.wait.reason is Reason.GAPS
    outcome = approve(case, on=GOAL)
    assert (outcome.said, outcome.goal.phase) == ([APPROVED], Phase.DONE)


def test_gaps_cannot_be_waived_while_more_is_being_built():
    case = with_gaps()
    case.add_task(OTHER)
    assert approve(case, on=GOAL).said == [NOTHING]
    assert not case.goal.verdict.waived
