"""What the ledger's stages rule out, whatever GitHub shows late and whenever the config breaks."""

import dataclasses
from datetime import timedelta

import pytest

import bot.tick
from bot.core.model.events import JobFinished
from bot.core.update import goals
from bot.errors import OutOfBudget
from tests.stories.scripted import asks, raises, rejects, stories, writes


def at_work(factory, kind):
    jobs = factory.ledger.jobs.values()
    return next((job for job in jobs if job.spec.kind == kind and job.runner), None)


@pytest.fixture
def lagging_branches(monkeypatch):
    """When a dev job reports, the list of branches is still as it was before its push."""
    observe, seen = bot.tick.observe, {}

    def lagging(client, ledger, events=(), **how):
        snapshot = observe(client, ledger, events, **how)
        if any(isinstance(it, JobFinished) and it.pushed for it in events):
            return dataclasses.replace(snapshot, branches=seen["branches"])
        if not any(job.runner for job in ledger.jobs.values()):
            seen["branches"] = snapshot.branches
        return snapshot

    monkeypatch.setattr(bot.tick, "observe", lagging)


def test_a_config_that_is_broken_when_the_plan_comes_is_not_read_as_the_default(factory):
    wanted = {"approve_plan": True, "land": "goal-branch"}
    factory.configure(**wanted)
    goal = factory.label_goal(stories("a"), until=lambda _: at_work(factory, "plan"))
    factory.configure(**wanted, max_paralel=2)
    factory.settle()
    assert "max_paralel" in goal.comments[-1]

    factory.configure(**wanted)
    factory.wake()
    assert "The plan waits for approval" in goal.comments[-1]
    assert not goal.tasks

    goal.reply("/factory approve")
    assert goal.task("a").merged
    assert factory.file("a.txt") is None
    factory.expect("## Plan", "The plan is approved.", "The whole feature is in")


def test_a_rejection_that_comes_while_the_config_is_broken_is_counted_by_the_last_one(factory):
    factory.configure(max_bounces=1)
    until = lambda _: at_work(factory, "review")  # noqa: E731
    goal = factory.label_goal(stories("a"), qa={"a": [rejects("No.")]}, until=until)
    factory.configure(max_bounces=1, max_paralel=2)
    factory.settle()
    assert "max_paralel" in goal.comments[-1]

    factory.configure(max_bounces=1)
    factory.wake()

    assert "sent back too many times" in goal.task("a").comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 1


def test_the_qa_status_changes_back_once_a_red_base_is_mended(factory):
    factory.configure(merge="after-approval", checks=["! grep -s x broken.txt"])
    task = factory.label_goal(stories("a")).task("a")
    factory.set_rules(
        required_status_checks={"required_status_checks": [{"context": "factory/qa"}]}
    )
    factory.push({"broken.txt": "x"})
    task.reply("/factory approve")
    assert "red already" in task.comments[-1]

    factory.push({"broken.txt": "fine"})
    task.reply("/factory retry")

    assert task.merged
    assert [it.split("\n")[0] for it in task.reviews] == [
        "## QA: approved",
        "## QA: sent back",
        "## QA: approved",
    ]
    factory.expect("waits for approval", "is approved.", "I have looked again")


@pytest.mark.usefixtures("lagging_branches")
def test_its_own_push_that_shows_late_does_not_answer_a_question(factory):
    factory.configure(review="checks")

    def half_done(assignment, room):
        (room.worktree / "a.txt").write_text("HALF DONE")
        return asks("UTC or local?")(assignment, room)

    task = factory.label_goal(stories("a"), dev={"a": [half_done]}).task("a")

    assert "UTC or local?" in task.comments[-1]
    assert not task.pull_request


@pytest.mark.usefixtures("lagging_branches")
def test_finished_work_that_shows_late_is_awaited_and_not_done_again(factory):
    goal = factory.label_goal(stories("a"), qa={"a": [rejects("No.")]})

    assert factory.file("a.txt") == "attempt 2\n"
    assert len(goal.task("a").reviews) == 2


def test_unfinished_work_on_a_request_is_not_merged_when_the_request_is_withdrawn(factory):
    factory.configure(merge="after-approval")
    task = factory.label_goal(stories("a")).task("a")

    def half_done(assignment, room):
        (room.worktree / "a.txt").write_text("HALF DONE")
        factory.script.dev["a"].append(asks("Go on?"))
        raise OutOfBudget("No money.")

    factory.script.dev["a"].append(half_done)
    task.review("REQUEST_CHANGES", "Shorter.")
    task.review("APPROVE")

    assert "Go on?" in task.comments[-1]
    assert not task.merged
    factory.expect("waits for approval")


def test_crashes_with_finished_attempts_between_them_do_not_add_up(factory):
    crash = raises(RuntimeError("boom"))
    dev = {"a": [crash, writes({"a.txt": "1"}), crash, writes({"a.txt": "2"}), crash]}

    assert factory.label_goal(stories("a"), dev=dev, qa={"a": [rejects("No.")] * 2}).done


def test_a_lost_summary_is_no_setback_for_the_goal(factory):
    until = lambda _: at_work(factory, "summarise")  # noqa: E731
    goal = factory.label_goal(stories("a", "b: a"), dev={"b": [asks("Which?")]}, until=until)

    factory.kill(at_work(factory, "summarise").runner.run_id)
    factory.watchdog(after=timedelta(minutes=15))

    assert factory.ledger.goals[goal.number].retries == {}
    assert "Which?" in goal.task("b").comments[-1]


def test_goals_side_by_side_both_leave_their_notes(factory):
    factory.configure(review="checks")
    first = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)
    second = factory.label_goal(stories("b"))

    assert first.done
    assert second.done
    assert sorted(factory.ledger.memory.architecture.splitlines()) == [
        "One text file a story.",
        "Story a: a.txt",
        "Story b: b.txt",
    ]


@pytest.mark.parametrize("ending", ["skipped", "merged"])
def test_whoever_reopens_a_task_that_has_ended_is_told_why_it_closes_again(factory, ending):
    dev = {"b": [asks("B?")]} | ({"a": [asks("A?")]} if ending == "skipped" else {})
    goal = factory.label_goal(stories("a", "b"), dev=dev)
    assert "B?" in goal.task("b").comments[-1]
    task = goal.task("a")
    if ending == "skipped":
        task.reply("/factory skip")
        factory.expect("A?", "This task is skipped")

    task.edit(state="open")

    assert f"This task was {ending}, so I am closing it again." in task.comments[-1]
    assert not task.open


def test_the_overview_shows_a_broken_goal_beside_the_sound_ones(factory, monkeypatch):
    broken = factory.label_goal(stories("a"), dev={"a": [asks("A?")]})
    sound = factory.label_goal(stories("b"), dev={"b": [asks("B?")]})
    factory.expect("A?", "B?")
    follow_text = goals.follow_text

    def fails_for_the_first(goal):
        assert goal.number != broken.number, "A planted fault."
        follow_text(goal)

    monkeypatch.setattr(goals, "follow_text", fails_for_the_first)

    first, second = factory.connect(factory.hub.add_user("maintainer")).overview()

    assert "A planted fault." in first.status.wait.detail
    assert (second.status.number, len(second.status.tasks)) == (sound.number, 1)
