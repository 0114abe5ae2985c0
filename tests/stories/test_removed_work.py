"""A force-push may take merged work off the base, or only give it other commits."""

import pytest

from tests.stories.scripted import asks, stories


@pytest.fixture
def goal(factory):
    """Task a has landed, and b waits for an answer."""
    factory.configure(review="checks")
    factory.expect("Which?")
    return factory.label_goal(stories("a", "b: a"), dev={"b": [asks("Which?")]})


def rewrite(factory, message):
    """Give main a history of one commit, with the same files."""
    git = factory.site.hosted
    factory.force_push(git.run("commit-tree", "main^{tree}", stdin=message.encode()).text)


def test_work_that_was_removed_is_not_merged_and_is_built_again_on_a_persons_word(factory, goal):
    a, b = goal.task("a"), goal.task("b")
    factory.force_push("main^")

    b.reply("This one.")
    assert "A force-push has taken this task's work off" in a.comments[-1]
    assert a.open
    assert "0 of 2 tasks merged" in goal.status
    assert len(factory.script.dev_prompts["b"]) == 1

    a.reply("/factory retry")
    assert goal.done
    assert factory.file("a.txt")
    factory.expect("trying again")


def test_removed_work_can_be_skipped(factory, goal):
    factory.force_push("main^")
    goal.task("b").reply("This one.")

    goal.task("a").reply("/factory skip")

    assert "1 of 2 tasks merged" in goal.comments[-1]
    assert not factory.file("a.txt")
    factory.expect("A force-push has taken", "is skipped")


def test_work_that_a_rewritten_history_still_has_stays_merged(factory, goal):
    rewrite(factory, "Start afresh")

    goal.task("b").reply("This one.")

    assert "2 of 2 tasks merged" in goal.comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 1
