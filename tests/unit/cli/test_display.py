import io
import re
from datetime import timedelta

import pytest
from rich.console import Console

from bot.cli.output.progress import Display
from bot.cli.terminal import Terminal
from bot.core.model.progress import GoalStatus, Phase, Progress, TaskState, TaskStatus
from bot.core.model.results import Cause
from bot.core.model.waits import Reason, Wait
from bot.local.report import RunOutcome, outcome_of, tasks_of
from bot.plans.model import Plan, Story
from tests.stories.scripted import PRD
from tests.support.clock import VirtualClock

HOSTILE = "[/bold] :smile: \x1b]0;title\x07"
PLAN = Plan(
    title="Shop",
    stories=(Story(id="old", title="Old", passes=True), Story(id="a", title=HOSTILE)),
)


def task(state, **more):
    return TaskStatus(id="a", number=2, title=HOSTILE, state=state, **more)


def goal(phase, *tasks, wait=None):
    now = VirtualClock().now()
    return GoalStatus(number=1, title="Shop", phase=phase, tasks=tasks, wait=wait, started_at=now)


def shown(*tasks, terminal):
    clock, output = VirtualClock(), io.StringIO()
    console = Console(file=output, force_terminal=terminal, width=100, _environ={"TERM": "xterm"})
    display = Display(Terminal(console), clock)
    with display.live():
        for each in tasks:
            display.show(Progress(status=goal(Phase.BUILDING, each), plan=PLAN))
            clock.sleep(timedelta(seconds=40))
    return output.getvalue()


def test_without_a_terminal_each_change_is_one_plain_line():
    developing = task(TaskState.DEVELOPING, attempts=1)
    in_review = task(TaskState.IN_REVIEW, attempts=1, pull_request=3)
    output = shown(developing, developing, in_review, terminal=False)

    assert "\x1b" not in output
    assert output.splitlines()[-3:] == [
        "[0:00] task a: developing, attempt 1",
        "[0:00] goal: building",
        "[1:20] task a: in-review, attempt 1, PR #3",
    ]


def test_a_terminal_shows_each_tasks_state_time_and_cost():
    started = VirtualClock().now()
    output = shown(task(TaskState.IN_REVIEW, started_at=started, cost_usd=1.5), terminal=True)
    assert all(part in output for part in ("in-review", "0:40", "$1.50", "0 of 1 merged"))


@pytest.mark.parametrize("terminal", [True, False])
def test_model_text_is_neither_markup_nor_an_escape(terminal):
    output = shown(task(TaskState.READY), terminal=terminal)
    assert "[/bold] :smile: ]0;title" in output
    assert "\x1b]" not in output


def gave_up(cause):
    return Wait(reason=Reason.GAVE_UP, cause=cause)


def stuck(wait):
    return goal(Phase.NEEDS_HUMAN, task(TaskState.NEEDS_HUMAN, wait=wait))


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        (goal(Phase.DONE), RunOutcome.DONE),
        (stuck(gave_up(Cause.BOUNCE)), RunOutcome.NEEDS_HUMAN),
        (stuck(Wait(reason=Reason.QUESTION)), RunOutcome.NEEDS_HUMAN),
        (stuck(gave_up(Cause.NOT_SET_UP)), RunOutcome.FAILED),
        (goal(Phase.NEEDS_HUMAN, wait=gave_up(Cause.INVALID_PLAN)), RunOutcome.FAILED),
        (goal(Phase.NEEDS_HUMAN, wait=gave_up(Cause.CRASH)), RunOutcome.FAILED),
        (goal(Phase.NEEDS_HUMAN, wait=Wait(reason=Reason.BAD_CONFIG)), RunOutcome.FAILED),
        (goal(Phase.CANCELLED), RunOutcome.FAILED),
    ],
)
def test_a_run_fails_only_when_the_factory_could_not_work(status, outcome):
    assert outcome_of(status) is outcome


def test_a_story_that_passed_already_is_reported_as_merged():
    status = goal(Phase.BUILDING, task(TaskState.DEVELOPING, attempts=1))
    reports = tasks_of(Progress(status=status, plan=PLAN))
    assert [(each.id, each.state, each.attempts) for each in reports] == [
        ("old", "merged", 0),
        ("a", "developing", 1),
    ]


def test_each_rejection_is_one_line_and_is_said_once():
    output, status = io.StringIO(), goal(Phase.BUILDING, task(TaskState.DEVELOPING))
    display = Display(Terminal(Console(file=output)), VirtualClock())

    for kept in (
        ("Old.",),
        ("Old.", "A."),
        ("Old.", "A."),
        ("Old.", "A.", "A."),
        ("A.", "A.", "B."),
    ):
        display.show(Progress(status=status, setbacks={2: kept}))

    assert re.findall("Task a was sent back: (.*)", output.getvalue()) == ["A.", "A.", "B."]


def test_a_proposal_that_the_config_has_replaced_is_not_shown():
    output, prd = io.StringIO(), PRD.model_copy(update={"setup": ("pip install old",)})
    progress = Progress(status=goal(Phase.BUILDING), prd=prd, plan=PLAN)

    Display(Terminal(Console(file=output)), VirtualClock()).show(progress)

    assert PRD.problem in output.getvalue()
    assert "pip install old" not in output.getvalue()


def test_each_line_of_an_item_stands_beside_its_label():
    output = io.StringIO()

    Terminal(Console(file=output, force_terminal=False)).sections([("Steps", ["Lend\n- a week"])])

    assert output.getvalue().splitlines() == ["  Steps  Lend", "         - a week"]
