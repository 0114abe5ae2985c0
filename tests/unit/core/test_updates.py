"""What receipts, runners and time do to the ledger."""

import pytest

from bot.core.decide import decide
from bot.core.model.events import (
    CommentDeleted,
    IdleRunner,
    JobFinished,
    RunnerArrived,
    RunResumed,
    WriteDone,
    WriteRefused,
    WriteSkipped,
    WriteUnanswered,
)
from bot.core.model.jobs.audit import Audited
from bot.core.model.jobs.develop import Developed
from bot.core.model.jobs.summarise import Summarised
from bot.core.model.ledger import Runner, check_key
from bot.core.model.messages import MessageKind
from bot.core.model.outbox import Key
from bot.core.model.progress import Phase, TaskState
from bot.core.model.results import Cause, Failed
from bot.core.model.snapshot import Base, Blocker, IssueState
from bot.core.model.task import Auditing, Enqueued, JustMerged, Merged, Submitted
from bot.core.model.waits import Reason
from bot.core.model.work import GaveUp
from bot.core.model.writes import Dispatch, Merge, OpenPullRequest, PostComment, SetVerdict, StopRun
from bot.core.update.budget import reserve
from bot.core.writes.wanted import writes_for
from tests.support.cases import (
    FAILED,
    GOAL,
    HEAD,
    HOUR,
    MAIN,
    MINUTE,
    NOW,
    OTHER,
    PASSED,
    SECOND,
    TASK,
    Case,
    Outcome,
    about_to_merge,
    built,
    ready,
    submitted,
)


def merging():
    case = about_to_merge()
    (merge,) = case.decide().writes(Merge)
    return case, merge


# Claims and receipts


def test_a_claimed_write_is_made_again_only_after_its_claim_and_with_a_look_first():
    case, merge = merging()
    assert case.decide().merged == []
    case.now += 3 * MINUTE
    assert [it.look_first for it in case.decide().plan.writes if it.write == merge] == [True]


def test_a_write_that_was_called_off_is_decided_again_at_once():
    case, merge = merging()
    assert case.decide(WriteSkipped(merge)).merged == [TASK]


def test_a_refused_merge_is_tried_again_after_a_pause():
    case, merge = merging()
    outcome = case.decide(WriteRefused(merge, "Not now."))
    assert (outcome.wait.cause, outcome.merged) == (Cause.REFUSED, [])
    case.now = outcome.plan.wake_at
    assert case.decide().merged == [TASK]


def test_a_refused_display_is_given_up_and_stops_nothing():
    case = submitted()
    case.set_pull_request(draft=True)
    (verdict,) = case.finish(case.start("review"), case.report()).writes(SetVerdict)
    assert case.decide(WriteRefused(verdict, "No.")).writes(SetVerdict) == []
    assert case.task.stop is None


@pytest.mark.parametrize(("silences", "reason"), [(7, None), (8, Reason.BACKING_OFF)])
def test_a_write_that_is_never_answered_counts_as_refused(silences, reason):
    case, merge = merging()
    outcome = case.decide(*[WriteUnanswered(merge, "Timed out.")] * silences)
    assert (outcome.reason, outcome.merged) == (reason, [])


def test_a_new_pull_request_is_noted_and_starts_the_clock_for_ci():
    case = submitted()
    case.task.pull_request_number = None
    (write,) = case.decide().writes(OpenPullRequest)
    case.decide(WriteDone(write, 12))
    assert (case.task.pull_request_number, case.task.branch.tip.offered_at) == (12, NOW)


@pytest.mark.parametrize(("deleted", "posted"), [(100, [Key.STATUS]), (99, [])])
def test_a_deleted_status_comment_is_posted_again_once(deleted, posted):
    outcome = ready().decide(CommentDeleted(GOAL, Key.STATUS, deleted))
    assert [it.key for it in outcome.writes(PostComment)] == posted


# Endings


@pytest.mark.parametrize(
    ("tree", "stage"), [("tree-2", Merged(commit="landed")), ("other", Auditing(commit="landed"))]
)
def test_a_merge_is_audited_unless_it_gave_the_tested_tree(tree, stage):
    case, merge = merging()
    case.set_pull_request(state="MERGED", landed=Base("main", "landed", tree))
    case.decide(WriteDone(merge, 0))
    assert case.task.stage == stage


def test_a_goal_is_not_done_until_github_shows_what_landed():
    case, merge = merging()
    assert case.decide(WriteDone(merge, 0)).goal.phase is Phase.BUILDING
    assert case.task.stage == JustMerged(at=NOW)


def test_a_person_answers_for_their_own_merge():
    case = submitted()
    case.set_pull_request(state="MERGED", landed=Base("main", "landed", "untested"))
    assert case.decide().jobs == []
    assert case.task.stage == Merged(commit="landed")


@pytest.mark.parametrize(
    ("in_queue", "stage", "retries"),
    [
        (True, Enqueued(head=HEAD, at=NOW), {}),
        (False, Submitted(head=HEAD), {Cause.DEQUEUED: 1}),
    ],
)
def test_a_task_that_githubs_queue_drops_is_tried_again(in_queue, stage, retries):
    case = about_to_merge()
    case.set_pull_request(needs_queue=True)
    case.decide(WriteDone(*case.decide().writes(Merge), 0))
    case.set_pull_request(in_queue=in_queue)
    case.now += MINUTE
    case.decide()
    assert (case.task.stage, case.task.retries) == (stage, retries)


def test_whoever_reopens_a_merged_task_is_told_that_it_stays_merged():
    case = built()
    case.set_issue(state=IssueState.COMPLETED)
    case.decide()
    case.set_issue(state=IssueState.OPEN, is_reopened=True)
    outcome = case.decide()
    assert (outcome.said, outcome.task().state) == ([MessageKind.REOPENED], TaskState.MERGED)
    assert case.decide().said == []


def test_a_task_that_was_reopened_before_it_merged_gets_no_such_notice():
    case = about_to_merge()
    case.set_issue(is_reopened=True)
    case.decide()
    case.task.stage = Merged(commit="landed")
    assert case.decide().said == []


# Runners


def test_no_more_jobs_start_than_the_config_allows_and_a_review_goes_first():
    case = ready(max_parallel=1)
    case.add_submitted_task(OTHER)
    assert case.decide().jobs == [("review", OTHER)]


@pytest.mark.parametrize(("left", "dispatches"), [(3 * HOUR, 0), (HOUR, 1)])
def test_an_idle_runner_takes_a_job_if_it_has_the_time(left, dispatches):
    outcome = ready().decide(idle=IdleRunner(Runner(run_id=9, attempt=1), NOW + left))
    assert len(outcome.writes(Dispatch)) == dispatches


def test_a_second_runner_gets_no_job_and_its_result_does_not_count():
    case, second = ready(), Runner(run_id=9, attempt=1)
    job = case.start("develop")
    case.decide(RunnerArrived(job.id, second), JobFinished(job.id, second, Developed(head=HEAD)))
    assert case.ledger.jobs == {job.id: job}


def test_a_job_whose_run_has_ended_is_charged_what_it_reserved_and_started_again():
    case = ready()
    job = case.start("develop")
    job.reserved_usd = 2
    case.set(ended_runs=frozenset({job.runner.run_id}))
    assert len(case.decide().writes(Dispatch)) == 1
    assert (case.task.retries, case.task.cost_usd) == ({Cause.CRASH: 1}, 2)


def test_a_job_past_its_deadline_has_its_run_stopped():
    case = ready()
    job = case.start("develop")
    case.now = job.deadline
    assert [it.run_id for it in case.decide().writes(StopRun)] == [job.runner.run_id]


@pytest.mark.parametrize(
    ("cause", "jobs"), [(Cause.CRASH, [("develop", TASK)]), (Cause.BOUNCE, [])]
)
def test_a_resumed_run_tries_again_what_needs_no_guidance(cause, jobs):
    case = ready()
    case.task.stop = GaveUp(cause=cause)
    assert case.decide(RunResumed()).jobs == jobs


def test_a_goal_that_cannot_be_read_stops_no_other():
    case = ready()
    case.add_goal(5)
    case.add_approved_task(6, goal=5)
    case.set(unreadable={GOAL: "Bad answer."})
    outcome = case.decide()
    assert (outcome.said, outcome.merged, outcome.jobs) == ([MessageKind.BROKEN], [6], [])


def test_a_result_that_breaks_a_rule_is_not_paid_for_again():
    case = ready()
    job = case.start("develop")
    event = JobFinished(job.id, job.runner, Summarised(architecture="", tasks=()))
    case.ledger = decide(case.ledger, case.snapshot, [event], NOW, "tick").world.ledger
    outcome = case.decide()
    assert (outcome.goal.wait.cause, outcome.jobs) == (Cause.CRASH, [])


# Money


@pytest.mark.parametrize(("review", "jobs"), [("model", []), ("checks", [("review", TASK)])])
def test_only_a_job_that_costs_nothing_starts_when_the_money_is_gone(review, jobs):
    case = submitted(review=review, budget_usd=5)
    case.task.cost_usd = 5
    assert case.decide().jobs == jobs


def test_jobs_together_cannot_reserve_more_than_the_budget():
    case = ready(budget_usd=8, max_parallel=2)
    case.add_task(OTHER)
    case.task.cost_usd = 5
    runners = [case.start("develop", number).runner for number in (TASK, OTHER)]
    assert [reserve(case.ledger, it, 0, case.snapshot.config, NOW) for it in runners] == [2, 1]


# Retries and time


def test_each_pause_after_an_outage_is_twice_as_long():
    case, pauses = ready(), []
    for _ in range(3):
        outcome = case.finish(case.start("develop"), Failed(cause=Cause.OUTAGE, detail="503"))
        pauses.append(outcome.wait.until - case.now)
        case.now = outcome.wait.until
    assert pauses == [30 * SECOND, MINUTE, 2 * MINUTE]
    assert case.task.attempts == 0


def test_a_person_is_asked_at_the_cap():
    case, crash = ready(), Failed(cause=Cause.CRASH, detail="Killed.")
    reasons = [case.finish(case.start("develop"), crash).reason for _ in range(3)]
    assert reasons == [None, None, Reason.GAVE_UP]


def push_that_never_shows(case):
    """Gives the first outcome in which it is no longer awaited."""
    outcome = case.finish(case.start("develop"), Developed(head=HEAD))
    assert (outcome.wait.cause, outcome.jobs) == (Cause.UNSEEN, [])
    while outcome.wait and outcome.wait.until:
        case.now = outcome.wait.until
        outcome = case.decide()
    return outcome


def test_a_push_that_never_shows_is_awaited_and_then_made_again():
    case = ready()
    assert push_that_never_shows(case).jobs == [("develop", TASK)]
    assert case.now == NOW + (3 + 6 + 12 + 24 + 48) * SECOND


def test_a_second_push_that_never_shows_goes_to_a_person():
    case = ready()
    push_that_never_shows(case)
    outcome = push_that_never_shows(case)
    assert (outcome.reason, outcome.jobs) == (Reason.GAVE_UP, [])


def decide_with_a_fault_in_the_first_goal(case, monkeypatch):
    def fails_for_the_first(goal, status):
        assert goal.number != GOAL, "A planted fault."
        return writes_for(goal, status)

    monkeypatch.setattr("bot.core.decide.writes_for", fails_for_the_first)
    plan = decide(case.ledger, case.snapshot, (), NOW, "tick")
    assert list(plan.world.broken) == [GOAL]
    return Outcome(plan)


def test_a_goal_that_breaks_late_in_a_pass_gives_up_its_runner(monkeypatch):
    case = ready(max_parallel=1)
    case.add_goal(5)
    case.add_task(6, goal=5)
    assert decide_with_a_fault_in_the_first_goal(case, monkeypatch).jobs == [("develop", 6)]


def test_a_goal_that_breaks_late_in_a_pass_gives_up_its_place_in_the_train(monkeypatch):
    case = about_to_merge()
    case.add_goal(5)
    case.add_approved_task(6, goal=5)
    case.set_train(TASK, 6)
    assert decide_with_a_fault_in_the_first_goal(case, monkeypatch).merged == [6]


# Check results


def test_a_failure_is_kept_only_while_a_goal_refers_to_its_tree():
    case = about_to_merge()
    case.set_checks("earlier", FAILED)
    case.decide()
    assert {it.tree for it in case.ledger.checks.values()} == {MAIN.tree, "tree-2"}


def test_of_the_passes_that_no_goal_refers_to_only_the_last_five_are_kept():
    case = about_to_merge()
    for tree in "abcdefg":
        case.set_checks(tree, PASSED)
    case.decide()
    assert {it.tree for it in case.ledger.checks.values()} == {MAIN.tree, "tree-2", *"cdefg"}


def test_acceptance_need_not_test_a_tree_that_an_audit_has_passed():
    case = built()
    case.task.stage = Auditing(commit="landed")
    job, passed = case.start("audit"), case.set_checks("landed-tree", PASSED)
    del case.ledger.checks[check_key(passed.tree, passed.environment_id)]
    case.finish(job, Audited(checks=passed))
    assert "landed-tree" in case.ledger.job_for(GOAL).spec.green_trees


def test_retry_has_a_red_base_proven_again():
    case = ready()
    case.set_prd()
    case.set_checks(MAIN.tree, FAILED)
    case.comment("/factory retry", on=GOAL)
    assert case.start("prove", GOAL).spec.known is None


def test_comment_classification_job_does_not_delay_goal_admission():
    case = Case(max_parallel=1)
    case.add_goal()
    case.add_task(TASK)
    case.goal.paused = True
    case.comment("Why is this paused?", on=GOAL)
    case.start("listen", GOAL)
    case.show_goal(5)

    case.decide()

    assert not case.ledger.goals[5].in_line


def test_blocker_in_another_repository_does_not_raise_priority_of_task_with_same_number():
    case = ready(max_parallel=1)
    case.add_task(OTHER)
    case.add_task(4)
    case.set_issue(4, blockers=(Blocker(id=9999, number=OTHER, state=IssueState.OPEN),))

    assert case.decide().jobs == [("develop", TASK)]


def test_redelivered_result_of_failed_review_keeps_task_submitted():
    case = submitted()
    job = case.start("review")
    failure, pushed = Failed(cause=Cause.CRASH, detail=""), {case.task.branch.name: "updated"}
    case.finish(job, failure, pushed=pushed)

    case.finish(job, failure, pushed=pushed)

    assert isinstance(case.task.stage, Submitted)
    assert case.task.branch.unfinished == []
