"""The watchdog, the repository's own CI, and goals that start from a form or a dispatch."""

import json
from datetime import datetime, timedelta

import pytest

from bot.cli.dispatch import start_goal
from bot.errors import BadInput
from bot.github import workflows
from bot.plans.model import Prd
from tests.stories import installed_workflows
from tests.stories.scripted import rejects, stories

PLAN = json.dumps({"stories": [{"id": "a", "title": "Story a"}]})


def test_the_watchdog_is_on_before_any_claim_and_off_when_the_goal_is_done(factory):
    factory.connect(factory.site.bot().token).rest()
    save, watched = factory.store.save, []

    def save_and_look(ledger, *rest):
        if ledger.jobs or any(
            goal.outbox.live_claims(factory.clock.now()) for goal in ledger.goals.values()
        ):
            watched.append(factory.watchdog_on)
        return save(ledger, *rest)

    factory.store.save = save_and_look

    assert factory.label_goal(stories("a")).done
    assert set(watched) == {True}
    assert not factory.watchdog_on


def test_the_watchdog_is_off_while_only_people_are_awaited(factory):
    factory.configure(max_bounces=1)

    goal = factory.label_goal(stories("a"), qa={"a": [rejects("No.")]})

    assert goal.task("a").needs_human
    assert not factory.watchdog_on
    factory.expect("sent back too many times")


def test_a_tick_that_switches_the_watchdog_off_late_switches_it_on_again(factory):
    factory.label_goal(stories("a"), until=lambda _: factory.ledger.jobs)

    factory.connect(factory.site.bot().token).rest()

    assert factory.watchdog_on


def test_a_local_run_wakes_on_the_events_of_the_installed_workflows():
    installed = {it.file: it.on for it in installed_workflows.ALL}
    real = {**installed[workflows.WAKE], **installed[workflows.RELAY]}
    del real["workflow_dispatch"], real["workflow_run"]  # a local run has no relay and no CI
    del real["push"]
    real["pull_request"] = [*real["pull_request"], "synchronize"]

    assert real == workflows.WAKE_ON


def test_a_review_wakes_the_factory_through_the_relay(factory):
    factory.configure(merge="after-approval")
    task = factory.label_goal(stories("a")).task("a")
    assert "waits for approval" in task.comments[-1]
    earlier = len(factory.hub.runs())

    task.review("APPROVE")

    relay, tick, *_ = factory.hub.runs()[earlier:]
    assert (relay.workflow.file, tick.workflow.file) == (workflows.RELAY, workflows.WAKE)
    assert task.merged


def test_talk_on_other_issues_starts_no_runner(factory):
    other = factory.goal(factory.site.maintainer.open_issue(labels=["bug"])["number"])

    other.reply("Me too.")

    assert [run.conclusion for run in factory.hub.runs()] == ["skipped", "skipped"]


@pytest.fixture
def held(factory):
    """A goal whose pull request has a run of the repository's CI waiting for approval."""
    factory.site.workflow("ci.yml", on={"pull_request": []})
    goal = factory.label_goal(stories("a"))
    (run,) = (run for run in factory.hub.runs() if run.workflow.file == "ci.yml")
    return goal, run


def test_ci_that_waits_for_approval_is_named_with_its_button_and_then_awaited(factory, held):
    goal, run = held
    assert "Approve workflows to run" in goal.status

    factory.hub.approve_run(run.id)
    factory.hub.start_run(run.id)
    factory.wake()
    assert "is running" in goal.status
    assert not goal.task("a").merged

    factory.hub.finish_run(run.id, "success")
    factory.watchdog(after=timedelta(minutes=10))
    assert goal.done
    factory.expect("GitHub holds the workflow")


@pytest.mark.parametrize(
    ("conclusion", "words"), [("cancelled", "did not pass"), (None, "has no result")]
)
def test_ci_that_is_cancelled_or_never_ends_goes_to_a_person(factory, held, conclusion, words):
    goal, run = held
    factory.hub.approve_run(run.id)
    factory.hub.start_run(run.id)
    factory.wake()
    if conclusion:
        factory.hub.finish_run(run.id, conclusion)

    factory.watchdog(after=timedelta(hours=7))

    assert words in goal.task("a").comments[-1]
    assert not goal.task("a").merged
    factory.expect("GitHub holds the workflow")


def test_ci_that_is_slow_to_show_gets_a_moment(factory):
    factory.site.workflow("ci.yml", on={"push": []})
    goal = factory.label_goal(stories("a"))

    pull = goal.task("a").pull_request
    opened, merged = (datetime.fromisoformat(pull[it]) for it in ("created_at", "merged_at"))
    assert merged - opened >= timedelta(seconds=45)


@pytest.mark.parametrize(("first", "lands"), [("failure", False), ("cancelled", True)])
def test_a_skipped_run_does_not_hide_a_failed_run_of_the_same_file(factory, held, first, lands):
    goal, run = held
    run.event, run.conclusion = "push", first
    later = run.model_copy(update={"id": 9**12, "event": "pull_request", "conclusion": "skipped"})
    factory.site.state.runs[later.id] = later
    factory.wake()

    assert goal.done == lands
    factory.expect("GitHub holds the workflow")
    if not lands:
        factory.expect("did not pass")


@pytest.fixture
def dispatch(factory, tmp_path):
    def dispatch(**inputs):
        event = tmp_path / "event.json"
        event.write_text(json.dumps({"inputs": inputs or None, "sender": {"login": "writer"}}))
        start_goal(factory.connect(factory.site.bot().token), event, run_id="77")
        factory.wake()

    return dispatch


def test_a_dispatch_starts_a_goal_once_with_its_context_and_cap(factory, dispatch):
    factory.push({"docs/notes.md": "Use lower case.\n"})
    factory.script.plans += [stories("a", "b"), stories("a")]

    for _ in range(2):  # as when a person re-runs the workflow
        dispatch(goal="Add a feature", context="docs/notes.md, README.md", max_stories="1")

    goal = factory.goal(1)
    (query,) = factory.script.asked_for(Prd)
    assert goal.done
    assert list(goal.tasks) == ["a"]
    assert "Use lower case." in query.prompt


def test_a_dispatch_builds_an_issue_from_a_plan_file_with_no_planner(factory, dispatch):
    factory.push({"prd.json": PLAN})
    number = factory.site.maintainer.open_issue()["number"]

    dispatch(issue=f"#{number}", prd="prd.json", goal="", context="")

    assert factory.goal(number).done
    assert factory.script.asked_for(Prd) == []


def test_a_context_file_that_is_missing_is_named_on_the_goal(factory, dispatch):
    dispatch(goal="Add a feature", context="docs/gone.md")

    notice = factory.goal(1).comments[-1]
    assert notice.startswith("@writer ")
    assert "docs/gone.md" in notice
    assert factory.script.queries == []


def test_a_dispatch_with_no_input_or_a_wrong_one_starts_nothing(factory, dispatch):
    dispatch()
    wrong = [
        ({"goal": "A", "issue": "1"}, "not both"),
        ({"issue": "one"}, "issue's number"),
        ({"issue": "99"}, "Cannot read issue #99"),
        ({"goal": "A", "max_stories": "11"}, "from 1 to 10"),
        ({"context": "a.md"}, "need a `goal`"),
    ]
    for inputs, message in wrong:
        with pytest.raises(BadInput, match=message):
            dispatch(**inputs)

    assert factory.site.maintainer.get("/issues") == []
