"""Slash commands, and the edits that the factory follows."""

import pytest

from bot.agents.planning_replies import Breakdown
from tests.stories.scripted import asks, stories


@pytest.fixture
def goal(factory):
    """a has landed, b waits for an answer, and c is behind b."""
    return factory.label_goal(stories("a", "b: a", "c: b"), dev={"b": [asks("Which?")]})


def working(factory):
    def at_work(goal):
        return any(
            job.id.startswith("review") and job.runner for job in factory.ledger.jobs.values()
        )

    return factory.label_goal(stories("a", "b: a"), until=at_work)


def test_a_mistyped_command_gets_help_and_with_no_model_other_remarks_get_one_hint(factory, goal):
    factory.configure(review="checks")
    task = goal.task("c")
    for text in ("/factory aprove", "/factory help", "Looks good.", "Really good."):
        task.reply(text)

    mistyped, helped, hinted = (it for it in task.comments if "<!--" in it)
    assert "not one of the commands" in mistyped
    assert "/factory skip" in helped
    assert "replan" in hinted
    assert "retry" in hinted
    factory.expect("I have a question")


def test_with_approve_plan_no_sub_issue_is_made_before_approval(factory):
    factory.configure(approve_plan=True)
    goal = factory.label_goal([stories("a"), stories("b")])
    assert any("Write a.txt." in comment for comment in goal.comments)

    goal.reply("/factory replan Use b.")
    assert "waits for approval" in goal.comments[-1]
    assert not goal.tasks

    goal.reply(" /Factory Approve\r\n")
    assert goal.done
    assert list(goal.tasks) == ["b"]
    factory.expect(
        "The plan waits for approval", "I am planning again", "## Plan", "The plan is approved"
    )


def test_an_approval_from_before_the_plan_does_not_count(factory):
    factory.configure(approve_plan=True)
    goal = factory.label_goal(stories("a"), until=lambda _: factory.ledger.jobs)

    goal.reply("/factory approve")

    assert not goal.tasks
    factory.expect("Nothing here waits for approval", "## Plan", "The plan waits for approval")


def test_replan_keeps_what_has_started_and_replaces_the_rest(factory, goal):
    old = goal.task("c")
    factory.script.plans.append(stories("c: a", "d: b c"))

    goal.reply("/factory replan Add d.")

    prompt = factory.script.asked_for(Breakdown)[1].prompt
    assert all(
        it in prompt for it in ("Add d.", '<kept_story name="b">', '<dropped_story name="c">')
    )
    assert old.issue["state_reason"] == "not_planned"
    assert goal.task("c").merged
    assert goal.task("d").blockers == {goal.task("b").number, goal.task("c").number}

    goal.task("b").reply("That one.")
    assert goal.done
    factory.expect("I am planning again", "I have a question")


def test_skip_drops_a_task_and_frees_those_behind_it(factory, goal):
    goal.task("b").reply("/factory skip")

    assert goal.task("b").issue["state_reason"] == "not_planned"
    assert goal.task("c").merged
    assert goal.done
    factory.expect("I have a question", "This task is skipped")


def test_pause_and_resume(factory):
    goal = working(factory)

    goal.reply("/factory pause")
    assert "paused" in goal.comments[-1]
    assert not goal.task("a").merged

    goal.reply("/factory resume")
    assert goal.done
    factory.expect("The goal goes on")


def test_resume_puts_the_label_back(factory):
    goal = working(factory)
    goal.unlabel()

    goal.reply("/factory resume")

    assert goal.done
    assert "factory:go" in goal.labels
    factory.expect("The goal goes on")


@pytest.mark.parametrize("how", ["command", "closing"])
def test_cancelling_stops_the_runs_and_closes_the_pull_requests(factory, how):
    goal = working(factory)
    runs = [job.runner.run_id for job in factory.ledger.jobs.values() if job.runner]

    if how == "command":
        goal.reply("/factory cancel", settle=False)
    else:
        goal.act("PATCH", goal.path, settle=False, state="closed")
    factory.step(factory.site.queued()[-1].id)
    factory.settle()

    assert {factory.site.state.runs[run].conclusion for run in runs} == {"cancelled"}
    assert goal.task("a").pull_request["state"] == "closed"
    assert not any(issue.open for issue in (goal, *goal.tasks.values()))
    assert "Cancelled" in goal.status
    assert factory.ledger.goals == {}
    if how == "command":
        factory.expect("The goal is cancelled")


def test_a_sub_issue_that_a_writer_adds_is_built_with_its_links_and_edits(factory, goal):
    writer = factory.site.user("writer")
    added = writer.open_issue("Story x", body="First words.", parent_issue_id=goal.issue["id"])
    task = goal.task("x")
    writer.do("POST", f"{task.path}/dependencies/blocked_by", issue_id=goal.task("c").issue["id"])
    task.edit(body="Better words.")
    factory.wake()
    assert "factory:task" in task.labels
    assert not task.pull_request

    goal.task("b").reply("That one.")

    assert goal.done
    assert "Better words." in factory.script.dev_prompts[f"#{added['number']}"][0]
    factory.expect("I have a question")


def test_a_cycle_is_reported(factory):
    goal = factory.label_goal(stories("a", "b: a", "c: b"), dev={"a": [asks("Which?")]})
    a, c = goal.task("a"), goal.task("c")

    a.act("POST", f"{a.path}/dependencies/blocked_by", issue_id=c.issue["id"])
    a.reply("That one.")

    assert "cycle" in a.comments[-1]
    factory.expect("I have a question", *["form a cycle"] * 2)


def test_a_writers_edit_during_a_pause_counts_in_the_next_plan(factory, goal):
    goal.unlabel()
    goal.edit(body="Better words.")
    goal.label()
    factory.script.plans.append(stories("d"))

    goal.reply("/factory replan As edited.")

    assert "Better words." in factory.script.asked_for(Breakdown)[1].prompt
    factory.expect("I am planning again", "I have a question")
