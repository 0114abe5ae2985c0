"""The ways in which people say “do not merge”, and what the factory leaves alone."""

from datetime import timedelta

import pytest

from bot.hub.faults import Faults
from tests.stories.scripted import asks, stories


@pytest.fixture
def goal(factory):
    """Its one task has passed QA, and waits for the required check `build`."""
    factory.require_check("build")
    return factory.label_goal(stories("a"))


@pytest.mark.parametrize(
    ("place", "label"), [("pull", "do-not-merge"), ("task", "On Hold"), ("goal", "WIP")]
)
def test_a_label_holds_the_merge_until_it_is_taken_off(factory, goal, place, label):
    task = goal.task("a")
    issue = {"pull": task.pull, "task": task, "goal": goal}[place]
    issue.add_label(label)

    task.report("build", "success")
    assert not task.merged
    assert "holds the merge" in task.comments[-1]

    issue.remove_label(label)
    assert task.merged


def test_a_writers_plain_words_hold_the_merge_until_they_approve(factory, goal):
    task = goal.task("a")
    task.pull.reply("Please do not merge this yet, it breaks the invoices.")

    task.report("build", "success")
    assert not task.merged
    assert "I will not merge this" in task.pull.comments[-1]

    task.review("APPROVE", by="maintainer")
    assert task.merged
    factory.expect("ready for another look")


@pytest.mark.parametrize(
    ("words", "lands"), [("Do not merge this, it breaks the invoices.", False), ("Not yet.", True)]
)
def test_an_answer_holds_the_merge_only_if_it_names_it(factory, words, lands):
    task = factory.label_goal(stories("a"), dev={"a": [asks("Support CSV?")]}).task("a")

    task.reply(words)

    assert task.merged == lands
    assert words in factory.script.dev_prompts["a"][1]
    factory.allow("Support CSV?", "I will not merge this", "ready for another look")


def in_the_queue(factory, task):
    return factory.site.maintainer.read_pull("isInMergeQueue", task.pull.number)["isInMergeQueue"]


@pytest.fixture
def queued(factory):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"))
    assert in_the_queue(factory, goal.task("a"))
    return goal


def test_a_hold_and_a_pause_take_it_out_of_the_merge_queue_for_as_long_as_they_last(
    factory, queued
):
    task = queued.task("a")
    for _ in range(2):  # more often than the queue may drop it
        task.pull.add_label("hold")
        assert not in_the_queue(factory, task)
        task.pull.remove_label("hold")
        assert in_the_queue(factory, task)
        queued.reply("/factory pause")
        assert not in_the_queue(factory, task)
        queued.reply("/factory resume")
        assert in_the_queue(factory, task)
    factory.allow("holds the merge", "is paused", "goes on")


def test_a_request_for_changes_takes_it_out_of_the_merge_queue_and_is_met(factory, queued):
    task = queued.task("a")

    task.pull.reply("/factory retry This deletes data. Put it behind a flag.")

    assert not in_the_queue(factory, task)
    assert "behind a flag" in factory.script.dev_prompts["a"][1]
    factory.expect("trying again", "ready for another look")


def test_a_request_that_the_merge_queue_has_outrun_is_answered(factory, queued):
    task = queued.task("a")
    task.review("REQUEST_CHANGES", "This deletes data.", settle=False)

    factory.hub.advance_merge_queue(factory.site.name)
    factory.settle()

    assert task.pull.comments[-1].startswith("@writer **GitHub had merged this before")


def test_a_title_that_a_person_gave_is_the_one_that_lands(factory, goal):
    task = goal.task("a")
    task.act("PATCH", task.pull_path, title="feat(api): add the story")

    task.report("build", "success")

    assert factory.history()[0].endswith(f" feat(api): add the story (#{task.pull.number})")


def test_a_persons_pull_request_on_a_tasks_branch_stays_open(factory, goal):
    task, person = goal.task("a"), factory.site.maintainer
    factory.site.commit("mine", {"mine.txt": "x"}, parent=task.branch)
    number = person.do("POST", "/pulls", title="Mine", head="mine", base=task.branch)["number"]

    task.report("build", "success")

    assert factory.site.tip(task.branch) is None
    stacked = person.get(f"/pulls/{number}")
    assert (stacked["state"], stacked["base"]["ref"]) == ("open", "main")


def test_a_branch_called_factory_is_named_before_any_agent_is_paid(factory):
    factory.push({"old.txt": "x"}, branch="factory")
    goal = factory.label_goal(stories("a"))
    assert "a branch called `factory`" in goal.comments[-1]
    assert not factory.script.queries

    goal.act("DELETE", "/git/refs/heads/factory")
    factory.watchdog(after=timedelta(hours=1))

    assert goal.done


def test_tasks_are_put_under_their_goal_if_github_drops_the_parent(factory):
    factory.hub.set_faults(Faults(seed=0, rate=1, kinds=["dropped_parent"]))

    goal = factory.label_goal(stories("a", "b: a"))

    assert goal.done
    assert goal.tasks.keys() == {"a", "b"}
