"""When each kind of job is wanted, and what its result does to the ledger."""

from importlib import import_module
from typing import get_args

import pytest

from bot.core.model.brief import PM_AGENT, Advice, ChangeRequest, Decision
from bot.core.model.checks import Blame, CheckResult, MergeCheck
from bot.core.model.events import IdleRunner, WriteDone
from bot.core.model.jobs.accept import Accepted, RequirementVerdict
from bot.core.model.jobs.audit import Audited
from bot.core.model.jobs.consult import Advised, Answered
from bot.core.model.jobs.develop import Developed
from bot.core.model.jobs.plan import Planned
from bot.core.model.jobs.prove import Proved
from bot.core.model.jobs.registry import JobName
from bot.core.model.jobs.summarise import Summarised
from bot.core.model.jobs.sync import Synced
from bot.core.model.ledger import Runner
from bot.core.model.messages import MessageKind
from bot.core.model.outbox import Done
from bot.core.model.progress import Phase, TaskState
from bot.core.model.results import Asked, Cause, Failed
from bot.core.model.task import Auditing, Merged, Submitted
from bot.core.model.waits import Reason
from bot.core.model.work import Asking, Consulting, GaveUp
from bot.core.model.writes import OpenPullRequest, OpenTask, SetVerdict
from bot.core.update.jobs.registry import kind_of
from tests.support.cases import (
    FAILED,
    GOAL,
    HEAD,
    HOUR,
    MAIN,
    NO,
    NOW,
    OTHER,
    PASSED,
    PLAN,
    PRD,
    QUESTION,
    TASK,
    about_to_merge,
    about_to_merge_into_a_goal_branch,
    built,
    ready,
    submitted,
    unplanned,
)

CRASH = Failed(cause=Cause.CRASH, detail="Killed.")

# Plan


def test_a_plan_becomes_sub_issues():
    case = unplanned()
    outcome = case.finish(case.start("plan", GOAL), Planned(plan=PLAN, prd=PRD))
    assert [it.story for it in outcome.writes(OpenTask)] == list(PLAN.stories)


def test_the_planners_question_goes_straight_to_a_person():
    case = unplanned()
    outcome = case.finish(case.start("plan", GOAL), Asked(question=QUESTION))
    assert (outcome.goal.wait.question, outcome.jobs) == (QUESTION, [])


def test_a_new_plan_replaces_only_what_has_not_started():
    case = submitted()
    case.add_task(OTHER)
    case.goal.guidance = "Smaller."
    case.finish(case.start("plan", GOAL), Planned(plan=PLAN))
    assert [task.number for task in case.goal.tasks.values() if task.was_replaced] == [OTHER]


# Prove


def proof(case, run):
    environment = case.decide().plan.world.goal(GOAL).environment_id
    return CheckResult(tree=MAIN.tree, environment_id=environment, runs=(run,))


@pytest.mark.parametrize(
    ("run", "has_a_prd", "jobs", "said"),
    [
        (PASSED, True, [("develop", TASK)], []),
        (FAILED, True, [], []),
        (FAILED, False, [("develop", TASK)], [MessageKind.BASE_FAILS]),
    ],
)
def test_the_base_is_proven_first_and_holds_only_a_planned_goal(run, has_a_prd, jobs, said):
    case = ready()
    case.ledger.checks = {}
    if has_a_prd:
        case.set_prd()
    assert case.decide().jobs == [("prove", GOAL)]
    job = case.start("prove", GOAL)
    outcome = case.finish(
        job, Proved(on_the_base=proof(case, run), environment=job.spec.environment)
    )
    assert (outcome.jobs, outcome.said) == (jobs, said)


def test_the_pm_agent_can_mend_what_it_proposed_but_not_the_config():
    case = ready()
    case.set_prd(setup=("make typo",))
    job = case.start("prove", GOAL)
    mended = job.spec.environment.model_copy(update={"setup": ("make",), "checks": ("true",)})
    case.finish(job, Proved(on_the_base=proof(case, FAILED), environment=mended))
    assert (case.goal.prd.setup, case.goal.prd.checks) == (("make",), ())


# Develop


def test_finished_work_gets_a_pull_request_and_a_review():
    case = ready()
    job = case.start("develop")
    case.push(HEAD)
    outcome = case.finish(job, Developed(head=HEAD), cost_usd=2)
    assert (outcome.jobs, len(outcome.writes(OpenPullRequest))) == ([("review", TASK)], 1)
    assert (outcome.task().attempts, outcome.task().cost_usd) == (1, 2)


def test_half_done_work_with_a_question_is_not_reviewed():
    case = ready(review="checks")
    job = case.start("develop")
    case.push(HEAD)
    outcome = case.finish(job, Asked(question=QUESTION), pushed={case.task.branch.name: HEAD})
    assert (outcome.reason, outcome.jobs) == (Reason.QUESTION, [])


def test_a_request_that_comes_during_an_attempt_stays_open():
    case = about_to_merge()
    case.review("COMMENTED", lines=(ChangeRequest(by="writer", text="Shorter.", thread=77),))
    job = case.start("develop")
    case.review("CHANGES_REQUESTED", "Faster.")
    case.push("shorter")
    outcome = case.finish(job, Developed(head="shorter"))
    assert [it.thread for it in outcome.messages] == [77]
    assert [it.text for it in case.ledger.job_for(TASK).spec.requests] == ["Faster."]


# Review


def test_an_approval_is_shown_and_merged():
    case = submitted()
    outcome = case.finish(case.start("review"), case.report())
    assert ([it.approved for it in outcome.writes(SetVerdict)], outcome.merged) == ([True], [TASK])


@pytest.mark.parametrize(
    ("findings", "cause", "has_a_turn"),
    [
        ({"judgement": NO}, Cause.BOUNCE, False),
        ({"runs": (FAILED,)}, Cause.BOUNCE, False),
        ({"runs": (FAILED,), "blame": Blame.BASE_TOO}, Cause.RED_BASE, False),
        ({"runs": (FAILED,), "blame": Blame.TOGETHER}, Cause.CONFLICT, True),
        ({"tree": None, "conflicts": ("shop.py",)}, Cause.CONFLICT, True),
    ],
)
def test_a_rejection_goes_to_the_dev_agent_and_is_counted_by_its_cause(findings, cause, has_a_turn):
    case = submitted()
    outcome = case.finish(case.start("review"), case.report(**findings))
    assert (outcome.jobs, case.task.retries) == ([("develop", TASK)], {cause: 1})
    assert (TASK in case.ledger.turns) is has_a_turn


def test_a_failure_of_the_base_alone_is_given_to_no_agent():
    case = submitted()
    outcome = case.finish(case.start("review"), case.report(runs=(FAILED,), blame=Blame.BASE))
    assert (outcome.reason, outcome.jobs, case.task.retries) == (Reason.RED_BASE, [], {})


def test_a_rejection_of_an_earlier_head_blames_nobody():
    case = submitted()
    job = case.start("review")
    case.push("theirs")
    assert case.finish(job, case.report(judgement=NO)).jobs == [("review", TASK)]
    assert case.task.retries == {}


def test_qas_approval_does_not_outlast_an_edit_of_the_task():
    case = about_to_merge()
    case.set_issue(body="Also this.")
    assert case.start("review").spec.approved_patch is None


def test_an_update_of_the_branch_merges_without_a_new_judgement():
    case = about_to_merge()
    case.set_rules(up_to_date=True)
    job = case.start("review")
    case.push("updated")
    outcome = case.finish(job, case.report(judgement=None, head="updated", up_to_date=True))
    assert (outcome.merged, case.task.stage) == ([TASK], Submitted(head="updated", is_update=True))


def test_qas_status_can_change_back_on_the_same_head():
    case, shown = submitted(merge="after-approval"), []
    red = case.report(runs=(FAILED,), blame=Blame.BASE)
    for number, report in enumerate([case.report(), red, case.report()]):
        case.set_issue(body=f"Version {number}.")
        (verdict,) = case.finish(case.start("review"), report).writes(SetVerdict)
        for key in (verdict.key, case.task.last_review.key):
            case.goal.outbox.writes[key] = Done()
        shown.append(verdict.approved)
    assert shown == [True, False, True]


# Consult

DECISION = Decision(question=QUESTION.text, answer="UTC", by=PM_AGENT)


@pytest.mark.parametrize(
    ("result", "state"),
    [
        (Answered(decision=DECISION), TaskState.DEVELOPING),
        (Answered(decision=DECISION, needless=True), TaskState.DROPPED),
        (Asked(question=QUESTION), TaskState.NEEDS_HUMAN),
        (CRASH, TaskState.NEEDS_HUMAN),
    ],
)
def test_a_question_goes_to_the_agents_before_a_person(result, state):
    case = ready()
    assert case.finish(case.start("develop"), Asked(question=QUESTION)).wait is None
    assert case.finish(case.start("consult"), result).task().state is state


def test_a_person_gets_advice_with_a_task_that_keeps_failing():
    case, advice = ready(), Advice(tried="Twice.", keeps_failing="A test.", suggestion="Split it.")
    case.task.stop = Consulting(about=GaveUp(cause=Cause.BOUNCE))
    assert case.finish(case.start("consult"), Advised(advice=advice)).wait.advice == advice


def test_a_person_is_asked_at_once_when_there_is_no_money_to_consult():
    case = ready(budget_usd=5)
    case.task.stop, case.task.cost_usd = Consulting(about=Asking(question=QUESTION)), 5
    assert case.decide().reason is Reason.QUESTION


# Audit


@pytest.mark.parametrize(
    ("run", "kind", "who"),
    [(PASSED, MessageKind.LANDED_GREEN, None), (FAILED, MessageKind.LANDED_RED, "owner")],
)
def test_an_untested_commit_that_landed_is_tested_and_reported(run, kind, who):
    case = built()
    case.task.stage = Auditing(commit="landed")
    outcome = case.finish(case.start("audit"), Audited(checks=proof(case, run)))
    assert [(it.kind, it.who) for it in outcome.messages] == [(kind, who)]
    assert case.task.stage == Merged(commit="landed")


# Sync


def behind_the_default_branch():
    case = about_to_merge_into_a_goal_branch()
    case.task.stage = Merged(commit="landed")
    case.move_base()
    return case


def test_a_goal_branch_takes_in_the_default_branch_before_it_is_offered():
    case = behind_the_default_branch()
    assert case.decide().writes(OpenPullRequest) == []
    outcome = case.finish(case.start("sync", GOAL), Synced(commit="new-base"))
    assert [it.branch for it in outcome.writes(OpenPullRequest)] == ["factory/goal-1"]


def test_a_sync_that_conflicts_becomes_a_task_that_merges_that_commit():
    case = behind_the_default_branch()
    trouble = MergeCheck(base_tree="", head="", tree=None, conflicts=("shop.py",))
    outcome = case.finish(case.start("sync", GOAL), Synced(commit="new-base", trouble=trouble))
    case.show_sub_issue(OTHER)
    case.decide(WriteDone(*outcome.writes(OpenTask), OTHER))
    assert case.start("develop", OTHER).spec.also_merge == "new-base"


# Accept


@pytest.mark.parametrize(
    ("verdict", "phase"), [("met", Phase.DONE), ("missing", Phase.NEEDS_HUMAN)]
)
def test_a_goal_is_done_only_if_its_requirements_are_met(verdict, phase):
    case = built()
    verdicts = (RequirementVerdict(requirement="It sells.", outcome=verdict, evidence="Ran it."),)
    outcome = case.finish(case.start("accept", GOAL), Accepted(verdicts=verdicts, runs=()))
    assert outcome.goal.phase is phase


def test_gaps_get_one_round_of_tasks():
    case, result = built(), Accepted(verdicts=(), runs=(), follow_ups=PLAN.stories)
    job = case.start("accept", GOAL)
    assert job.spec.may_follow_up
    assert [it.story for it in case.finish(job, result).writes(OpenTask)] == list(PLAN.stories)
    assert case.goal.follow_ups.rounds == 1


# Summarise


def half_built():
    case = built()
    case.add_task(OTHER).stop = GaveUp(cause=Cause.BOUNCE)
    return case


IDLE = IdleRunner(Runner(run_id=9, attempt=1), NOW + HOUR)


def test_the_summary_waits_for_an_idle_runner_and_is_given_to_later_agents():
    case = half_built()
    assert case.decide().jobs == []
    assert case.decide(idle=IDLE).jobs == [("summarise", GOAL)]

    case.finish(case.ledger.job_for(GOAL), Summarised(architecture="Two modules.", tasks=(TASK,)))

    case.goal.tasks[OTHER].stop = None
    spec = case.start("develop", OTHER).spec
    assert (spec.architecture, spec.recent) == ("Two modules.", ())


def test_a_summary_that_fails_stops_nothing_and_is_not_tried_again():
    case = half_built()
    case.decide(idle=IDLE)
    case.finish(case.ledger.job_for(GOAL), CRASH)
    outcome = case.decide(idle=IDLE)
    assert (outcome.goal.wait, outcome.jobs) == (None, [])


def test_what_acceptance_has_tested_is_kept_with_the_other_results():
    case = built()
    checks = proof(case, PASSED).model_copy(update={"tree": "result"})
    case.finish(case.start("accept", GOAL), Accepted(verdicts=(), runs=(PASSED,), checks=checks))
    assert checks in case.ledger.checks.values()


@pytest.mark.parametrize("name", get_args(JobName))
def test_each_name_leads_to_the_kind_in_the_file_of_that_name(name):
    assert kind_of(name) is import_module(f"bot.core.update.jobs.{name}").KIND
