"""One example of each thing that the bot says. A new kind, reason or cause joins by itself."""

from datetime import UTC, datetime, timedelta

from bot.config import KeyLines
from bot.core.model.brief import Advice, Decision, Question, TaskText
from bot.core.model.checks import Blame, CheckRun, MergeCheck
from bot.core.model.environment import Environment
from bot.core.model.evidence import Evidence
from bot.core.model.fail_first import FailFirst, WithoutTheChange
from bot.core.model.jobs.accept import RequirementVerdict
from bot.core.model.jobs.review import Reviewed
from bot.core.model.messages import Message, MessageKind
from bot.core.model.progress import GoalStatus, Handover, Phase, Progress, TaskState, TaskStatus
from bot.core.model.results import Cause
from bot.core.model.scenario import ProvenRequirement, Recheck, Replay
from bot.core.model.verdict import CriterionVerdict, Finding, Judgement
from bot.core.model.waits import CheckNote, Reason, Wait
from bot.core.model.writes import Description, Feature
from bot.github import wording
from bot.plans.model import HowToRun, Plan, Prd, Story

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
END = START + timedelta(minutes=12)
ENVIRONMENT = Environment(
    image="python:3.12", packages=("libpq-dev",), setup=("uv sync",), checks=("pytest",)
)
FAILURE = CheckRun(command="pytest", passed=False, log="FAILED test_total: 9.99 != 10.00")
ON_THE_BASE = {"failures": (FAILURE,), "config_lines": (KeyLines(key="checks", first=3, last=4),)}
PULL = {"detail": "#3 at 1a2b3c4"}
LANDED = {"detail": "#3 landed as 5d6e7f8"}
CHECK = {"detail": "`lint`"}

MESSAGES = {
    MessageKind.WHICH_TASK: {"detail": "#2, #4"},
    MessageKind.APPROVED: {"detail": "The plan"},
    MessageKind.BUDGET_SET: {"detail": "40.00"},
    MessageKind.FLAKY_CI: {"detail": "CI"},
    MessageKind.ABSENT_CI: {"detail": "ci.yml"},
    MessageKind.WAIVED: {"detail": "license/cla on #3"},
    MessageKind.LANDED_GREEN: LANDED,
    MessageKind.LANDED_RED: LANDED | {"log": FAILURE.log},
    MessageKind.LANDED_UNTESTED: LANDED,
    MessageKind.BASE_FAILS: ON_THE_BASE,
    MessageKind.ENVIRONMENT_CHANGED: {"detail": "It needs libpq.", "environment": ENVIRONMENT},
    MessageKind.REOPENED: {"detail": "skipped"},
    MessageKind.BROKEN: {"log": "KeyError: 7"},
    MessageKind.NEEDLESS: {"detail": "export.py does this already."},
    MessageKind.CANNOT_READ: {"detail": "No model key: set ANTHROPIC_API_KEY."},
    MessageKind.THREAD_ANSWER: {"detail": "Renamed it."},
    MessageKind.ANSWER: {"detail": "`export.py` writes it."},
    MessageKind.PASSED_ON: {"detail": "the dev agent of #2"},
    MessageKind.DECIDED: {
        "decision": Decision(question="Which zone?", answer="UTC.", by="PM agent")
    },
    MessageKind.OPENED: {"detail": "#9"},
    MessageKind.FIXING: {"detail": "open a pull request, and spend at most $25.00"},
    MessageKind.PUSHED: {"detail": "1a2b3c4\n\nRenamed it."},
    MessageKind.UNSEEN_IMAGES: {"detail": "`plan.svg`: it is no PNG, JPEG, GIF or WebP."},
    MessageKind.PLAN_NOTES: {"detail": "- prd.json: Task 3 is deferred, so it is not built."},
    MessageKind.REMEMBERED: {"detail": "3"},
    MessageKind.NO_RULE: {"detail": "300"},
    MessageKind.FORGOTTEN: {"detail": "Store times in UTC."},
    MessageKind.NO_SUCH_LESSON: {"detail": "- Lesson 3: Store times in UTC."},
    MessageKind.REVERTING: {"detail": "#4 (Button), #2 (Export)"},
    MessageKind.REVERTED: {"detail": "#4 (Button), #2 (Export)."},
    MessageKind.TURNED_RED: {"detail": "e2e passed before #2 landed, and fails since."},
    MessageKind.RED_ANYWAY: {"detail": "e2e fails after #2"},
    MessageKind.FLAKY_BASE: {"detail": "#2"},
    MessageKind.REPAIR_FAILED: {"detail": "#6"},
}
WAITS = {
    Reason.BACKING_OFF: {"cause": Cause.OUTAGE, "until": END},
    Reason.QUESTION: {
        "question": Question(
            text="Which time zone?",
            context="The export shows when each order was made.",
            options=("UTC", "Local"),
            recommendation="UTC, as the database uses it.",
        )
    },
    Reason.NO_CHECKS: PULL,
    Reason.CHANGES_REQUESTED: PULL,
    Reason.STRANGERS_GOAL: PULL,
    Reason.MERGE_APPROVAL: PULL,
    Reason.PROTECTED: {"detail": "#3 at 1a2b3c4 changes `CODEOWNERS`"},
    Reason.REVIEW_REQUIRED: PULL,
    Reason.UNRESOLVED_THREADS: PULL,
    Reason.CHECK_MISSING: {"detail": "lint"},
    Reason.NO_MERGE_METHOD: {"detail": "main"},
    Reason.DRAFT: {"detail": "#3"},
    Reason.RED_BASE: {"detail": "pytest"},
    Reason.BASE_FAILS: {"detail": "pytest"} | ON_THE_BASE,
    Reason.TURN: {"detail": "#4"},
    Reason.CLASH: {"detail": "#4, #5"},
    Reason.BRANCH_GONE: {"detail": "factory/goal-1"},
    Reason.FEATURE_FAILS: CHECK,
    Reason.GAPS: {"detail": "Orders can be exported. No command does it.\n`pytest` fails."},
    Reason.FINAL_REVIEW: {"detail": "#6"},
    Reason.CI_HELD: CHECK,
    Reason.CI_RUNNING: CHECK,
    Reason.CI_FAILED: {
        "detail": "Vercel on #3",
        "check": CheckNote(
            name="Vercel", message="Deployment was blocked", agent_said="It is about an account."
        ),
    },
    Reason.CI_STALLED: {
        "detail": "license/cla on #3",
        "check": CheckNote(name="license/cla", message="The agreement is not signed yet."),
    },
    Reason.BOT_OBJECTS: {"detail": "reviewer[bot] on #3 at 1a2b3c4"},
    Reason.REVIEW_OBJECTS: {"detail": "reviewer[bot] on #3"},
    Reason.ON_HOLD: {"detail": "“do-not-merge” on #3"},
    Reason.MERGE_BLOCKED: {"detail": "#3 is BLOCKED. Rules: pull_request."},
    Reason.UNSETTLED: {"detail": "#3"},
    Reason.STILL_UNKNOWN: {"detail": "#3"},
    Reason.PULL_REQUEST_CLOSED: {"detail": "#3"},
    Reason.PULL_REQUEST_RETARGETED: {"detail": "#3"},
    Reason.BLOCKER_DROPPED: {"detail": "#4"},
    Reason.BLOCKER_OUTSIDE: {"detail": "#9"},
    Reason.BAD_CONFIG: {"detail": ".github/factory.yml has an unknown key, `max_paralel`."},
    Reason.OUT_OF_BUDGET: {"detail": "25.00"},
    Reason.DAILY_BUDGET: {"detail": "100.00"},
    Reason.UNKNOWN_ENGINE: {"detail": "codex"},
}
CAUSES = {
    Cause.BOUNCE: {
        "advice": Advice(
            tried="Rounding each line, then only the total.",
            keeps_failing="test_total, by one cent.",
            suggestion="Say which of the two the invoice uses.",
        )
    },
    Cause.WORKFLOW_FILE: {
        "detail": "--- a/.github/workflows/ci.yml\n+++ b/.github/workflows/ci.yml"
    },
}

PRD = Prd(
    title="Export orders",
    problem="Accountants copy orders by hand.",
    scope=("A CSV export",),
    non_goals=("Other formats",),
    assumptions=("Orders fit in memory",),
    requirements=("Orders can be exported.",),
    architecture="export.py reads through the order store.",
    next_goals=("Import orders",),
)
FIRST = Story(
    id="rows",
    title="Turn orders into rows",
    description="One row for each order.",
    subtasks=("Format the total",),
    acceptance_criteria=("Totals have two decimals",),
)
SECOND = Story(id="command", title="Add the command", depends_on=("rows",))
TASK = TaskText(
    id=FIRST.id, title=FIRST.title, body=FIRST.description, criteria=FIRST.acceptance_criteria
)
MERGED = TaskStatus(
    id=FIRST.id,
    number=2,
    title=FIRST.title,
    state=TaskState.MERGED,
    attempts=2,
    pull_request=3,
    cost_usd=1.25,
    started_at=START,
    ended_at=END,
)


def message(kind):
    return wording.reply(Message(place=1, kind=kind, **MESSAGES.get(kind, {})))


def wait(reason):
    return Wait(reason=reason, who="maintainer", **WAITS.get(reason, {}))


def gave_up(cause):
    facts = {"detail": "The last error."} | CAUSES.get(cause, {})
    return Wait(reason=Reason.GAVE_UP, who="maintainer", cause=cause, **facts)


def status(phase, *tasks, **facts):
    return GoalStatus(
        number=1,
        title=PRD.title,
        phase=phase,
        tasks=tasks,
        cost_usd=1.5,
        budget_usd=25,
        started_at=START,
        **facts,
    )


def task_in(state, number):
    return TaskStatus(
        id=state.value,
        number=number,
        title=SECOND.title,
        state=state,
        blocked_by=(MERGED.number,),
        wait=wait(Reason.QUESTION) if state is TaskState.NEEDS_HUMAN else None,
    )


def judgement(*, met, **facts):
    verdict = CriterionVerdict(criterion=TASK.criteria[0], met=met, evidence="See test_total.")
    return Judgement(summary="It adds `as_row`.", criteria=(verdict,), **facts)


def review(*runs, tree="tree", conflicts=(), **facts):
    check = MergeCheck(base_tree="base", head="1a2b3c4d", tree=tree, conflicts=conflicts, runs=runs)
    return wording.review_body(Reviewed(merge_check=check, environment_id="", **facts), 1.25)


def pull_request(**facts):
    description = Description(task=TASK, summary="Added `as_row`.", cost_usd=1.25, **facts)
    return wording.pull_request_body(description, 2, 1)


TASKS_IN_EACH_STATE = [task_in(state, number) for number, state in enumerate(TaskState, 4)]
STATUSES = {
    Phase.PLANNING: status(Phase.PLANNING, proving=True),
    Phase.BUILDING: status(Phase.BUILDING, MERGED, *TASKS_IN_EACH_STATE),
    Phase.NEEDS_HUMAN: status(Phase.NEEDS_HUMAN, wait=wait(Reason.PLAN_APPROVAL)),
}
EVIDENCE = (
    Evidence(id="E1", kind="command", action="shop export", status=0, output="id,total"),
    Evidence(id="E2", kind="server", action="shop serve", status=None, output=""),
    Evidence(
        id="E3",
        kind="browser",
        action="open http://localhost:8000",
        status=0,
        output='- heading "Orders"',
        screenshot="https://github.com/owner/shop/blob/5e6f7a8b/E3.jpg?raw=true",
    ),
)
EARLIER = ProvenRequirement(id="1", text="`shop list` shows each order.", goal=9, goal_title="List")
REPORT = Progress(
    status=status(Phase.DONE, MERGED, task_in(TaskState.DROPPED, 4), ended_at=END),
    prd=PRD,
    verdicts=(
        RequirementVerdict(
            requirement=PRD.requirements[0],
            outcome="met",
            evidence="It gave both rows.",
            tasks=(2,),
            cites=("E1",),
            replay=Replay.PASSED,
            held_before=True,
        ),
        RequirementVerdict(
            requirement="The README says how.", outcome="met", evidence="See README.md."
        ),
    ),
    handover=Handover(
        how_to_run=HowToRun(
            install=("pip install .",), start="shop serve", url="http://localhost:8000"
        ),
        left_out=("Exporting to a spreadsheet.",),
        evidence=EVIDENCE,
        earlier_held=4,
        earlier_skipped=1,
        earlier_failed=(
            Recheck(requirement=EARLIER, replay=Replay.FLAKY, cite="E1"),
            Recheck(
                requirement=EARLIER,
                replay=Replay.FAILED,
                reason="This goal renames it.",
                is_retired=True,
            ),
        ),
    ),
    unconfigured=ENVIRONMENT,
    runner_seconds=540,
)
FINDING = Finding(problem="It loses a cent.", path="export.py", line=12)

EXAMPLES = {
    **{f"message: {it}": message(it) for it in MessageKind},
    **{f"wait: {it}": wording.notice(wait(it)) for it in Reason if it is not Reason.GAVE_UP},
    **{f"gave up: {it}": wording.notice(gave_up(it)) for it in Cause},
    "PRD": wording.prd_comment(PRD, ENVIRONMENT),
    "plan": wording.plan_comment(Plan(title=PRD.title, stories=(FIRST, SECOND))),
    **{f"status: {it}": wording.status_comment(STATUSES.get(it, status(it))) for it in Phase},
    "report": wording.report(REPORT),
    "review: approved": review(
        CheckRun(command="ruff check", passed=True),
        CheckRun(command="pytest", passed=True, flaky=True),
        judgement=judgement(met=True, suggestions=("A shorter name.",)),
        shortcuts=("test_export.py skips a test.",),
    ),
    "review: sent back": review(judgement=judgement(met=False, findings=(FINDING,))),
    "review: run": review(
        judgement=Judgement(
            summary="It works.",
            criteria=(
                CriterionVerdict(
                    criterion=TASK.criteria[0],
                    met=True,
                    evidence="It gave the header.",
                    cites=("E1",),
                    was_run=True,
                ),
            ),
        ),
        evidence=EVIDENCE,
    ),
    **{
        f"review: without the change, {it}": review(
            fail_first=FailFirst(outcome=it, runs=(FAILURE,) if it == "fail" else ())
        )
        for it in WithoutTheChange
    },
    "review: lacks tests": review(
        fail_first=FailFirst(outcome=WithoutTheChange.NO_TESTS), lacks_tests=True
    ),
    "review: conflict": review(tree=None, conflicts=("export.py",)),
    **{f"review: blames {it}": review(FAILURE.model_copy(update={"blame": it})) for it in Blame},
    "pull request: opened": pull_request(),
    "pull request: judged": pull_request(judgement=judgement(met=True)),
    "pull request: feature": wording.feature_body(
        Feature(prd=PRD, status=status(Phase.BUILDING, MERGED))
    ),
}
