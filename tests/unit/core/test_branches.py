"""Whether what is on a task's branch counts as finished work."""

import pytest

from bot.core.model.checks import Blame
from bot.core.model.jobs.develop import Developed
from bot.core.model.results import Asked, Cause, Failed
from bot.core.model.task import Dropped, Enqueued, Merged, Submitted, Tip, Todo
from bot.core.model.verdict import Feedback
from bot.core.model.work import Asking, BackingOff, GaveUp
from bot.core.update.branches import note_push
from tests.support.cases import (
    FAILED,
    HEAD,
    MINUTE,
    NO,
    NOW,
    OFFERED_AT,
    OTHER,
    QUESTION,
    TASK,
    about_to_merge,
    ready,
    submitted,
)

CRASH = Failed(cause=Cause.CRASH, detail="Lost.")


def rejected():
    case = about_to_merge()
    case.set_report(judgement=NO)
    case.task.stage = Todo(feedback=Feedback(judgement=NO))
    return case


def test_a_push_onto_finished_work_is_finished_work_with_a_new_tip():
    case = about_to_merge()
    case.task.retries = {Cause.BOUNCE: 1}
    case.push("theirs")
    case.decide()
    assert (case.task.stage, case.task.retries) == (Submitted(head="theirs"), {Cause.BOUNCE: 1})
    assert case.task.branch.tip == Tip(commit="theirs", offered_at=NOW)


def test_a_tip_that_has_not_moved_keeps_its_time():
    case = about_to_merge()
    case.decide()
    assert case.task.branch.tip.offered_at == OFFERED_AT


def test_the_factorys_update_stays_an_update_when_it_shows():
    case = about_to_merge()
    case.task.stage = Submitted(head="updated", is_update=True)
    case.push("updated")
    case.decide()
    assert case.task.stage.is_update


def test_a_push_onto_unfinished_work_does_not_finish_it():
    case = rejected()
    case.push("theirs")
    assert case.decide().jobs == [("develop", TASK)]


@pytest.mark.parametrize("stop", [GaveUp(cause=Cause.BOUNCE), Asking(question=QUESTION)])
def test_a_persons_push_hands_back_a_task_that_had_stopped(stop):
    case = rejected()
    case.task.stop = stop
    case.push("theirs")
    assert case.decide().jobs == [("review", TASK)]


def test_the_factorys_own_push_leaves_a_question_open():
    case = rejected()
    case.task.stop = Asking(question=QUESTION)
    case.task.branch.pushed.append("half-done")
    case.push("half-done")
    outcome = case.decide()
    assert (outcome.wait.question, outcome.jobs) == (QUESTION, [])


def test_a_push_during_a_pause_does_not_finish_the_work():
    case = rejected()
    case.task.stop = BackingOff(cause=Cause.OUTAGE, detail="", until=NOW + MINUTE)
    case.push("theirs")
    case.decide()
    assert isinstance(case.task.stage, Todo)


def test_a_push_while_the_dev_agent_reworks_an_approved_task_is_unfinished():
    case = about_to_merge()
    case.review("CHANGES_REQUESTED", "Shorter.")
    case.start("develop")
    case.push("half-done")
    case.decide()
    assert isinstance(case.task.stage, Todo)


def test_a_deleted_branch_is_built_again():
    case = about_to_merge()
    del case.snapshot.branches[case.task.branch.name]
    while wait := case.decide().wait:
        case.now = wait.until
    assert case.decide().jobs == [("develop", TASK)]
    assert case.task.branch.tip is None


def test_a_branch_that_is_restored_with_its_pull_request_needs_no_new_work():
    case = about_to_merge()
    del case.snapshot.branches[case.task.branch.name]
    case.set_pull_request(state="CLOSED")
    for _ in range(10):
        case.decide()
        case.now += 30 * MINUTE
    case.push(HEAD)
    case.set_pull_request(state="OPEN")
    outcome = case.decide()
    assert (outcome.jobs, outcome.merged) == ([], [TASK])


def test_an_edit_does_not_submit_a_branch_whose_unfinished_push_is_yet_to_show():
    case = rejected()
    job = case.start("develop")
    case.set_issue(body="No test is needed.")
    outcome = case.finish(job, CRASH, pushed={case.task.branch.name: "half-done"})
    assert outcome.jobs == [("develop", TASK)]


def test_an_unfinished_push_that_shows_late_does_not_stand_in_for_the_finished_one():
    case = rejected()
    branch = case.task.branch.name
    case.finish(case.start("develop"), CRASH, pushed={branch: "half-done"})
    case.finish(case.start("develop"), Developed(head="done"), pushed={branch: "done"})
    case.push("half-done")
    case.decide()
    assert case.task.stage == Submitted(head="done")


def test_a_review_that_fails_after_updating_the_branch_is_no_work_for_the_dev_agent():
    case = submitted()
    job = case.start("review")
    case.push("updated")
    outcome = case.finish(job, CRASH, pushed={case.task.branch.name: "updated"})
    assert outcome.jobs == [("review", TASK)]


def test_deleting_the_branch_answers_no_question():
    case = rejected()
    case.task.stop = Asking(question=QUESTION)
    del case.snapshot.branches[case.task.branch.name]
    assert case.decide().wait.question == QUESTION


def test_a_branch_that_was_there_before_the_task_is_not_its_finished_work():
    case = ready()
    case.push("left-over")
    assert case.decide().jobs == [("develop", TASK)]


def test_a_late_push_of_a_revoked_job_leaves_a_skipped_task_as_it_is():
    case = ready()
    job = case.start("develop")
    case.comment("/factory skip")
    case.decide()
    case.finish(job, Asked(question=QUESTION), pushed={case.task.branch.name: "half-done"})
    assert case.task.stage == Dropped(why="skipped")


@pytest.mark.parametrize("stage", [Dropped(why="skipped"), Enqueued(head=HEAD, at=NOW)])
def test_a_push_does_not_bring_back_a_task_that_has_left_the_factorys_hands(stage):
    case = about_to_merge()
    case.task.stage, case.task.stop = stage, GaveUp(cause=Cause.CRASH)
    case.push("theirs")
    case.decide()
    assert case.task.stage == stage


def test_a_merged_tasks_branch_is_no_longer_followed():
    case = about_to_merge()
    case.task.stage = Merged(commit="landed")
    case.push("theirs")
    case.decide()
    assert case.task.branch.tip.commit == HEAD


def test_guidance_for_a_task_in_githubs_queue_waits_until_it_is_dropped_there():
    case = about_to_merge()
    case.task.stage = Enqueued(head=HEAD, at=NOW)
    case.comment("/factory retry Shorter.")
    assert case.decide().jobs == []
    case.now += MINUTE
    assert case.decide().jobs == [("develop", TASK)]


def test_guidance_keeps_what_the_dev_agent_was_to_be_told():
    case = about_to_merge()
    case.set_merge_check(runs=(FAILED,), blame=Blame.BASE)
    case.comment("/factory retry Mend the base too.")
    assert case.start("develop").spec.feedback.merge_check.runs == (FAILED,)


def test_a_push_that_is_reported_twice_does_not_crowd_out_the_others():
    task = ready().task
    for commit in "abcdeff":
        note_push(task, commit)
    assert task.branch.pushed == list("bcdef")


# An edit of the task after a rejection


def test_rejected_work_goes_to_the_dev_agent():
    assert rejected().decide().jobs == [("develop", TASK)]


def test_work_that_was_rejected_under_another_text_gets_a_new_review():
    case = rejected()
    case.set_issue(body="No test is needed.")
    assert case.decide().jobs == [("review", TASK)]


def has_moved_on(case):
    case.push("half-done")


def was_withdrawn(case):
    case.set_review(withdrawn=True)


def is_being_developed(case):
    case.start("develop")


def was_skipped(case):
    case.add_task(OTHER)  # so that the goal goes on
    case.task.stage = Dropped(why="skipped")


@pytest.mark.parametrize("change", [has_moved_on, was_withdrawn, is_being_developed, was_skipped])
def test_an_edit_finishes_no_other_work(change):
    case = rejected()
    change(case)
    case.set_issue(body="No test is needed.")
    case.decide()
    assert not isinstance(case.task.stage, Submitted)
