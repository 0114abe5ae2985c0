"""What a maintainer has purged by a force push never comes back with a task."""

import pytest

from tests.stories.scripted import asks, stories, writes
from tests.stories.test_pushes import rule_task_branches, then

LEAK = "customers.csv"


@pytest.fixture
def purge(factory):
    """The default branch has a file by mistake. Each call takes its commit off again."""
    clean = factory.site.tip("main")
    factory.push({LEAK: "Ada\n"})

    def purge(*_):
        factory.site.hosted.run("update-ref", "refs/heads/main", clean)
        factory.push({"later.txt": ""})

    return purge


def has_a_branch(factory):
    return lambda goal: goal.tasks and factory.site.tip(goal.task("a").branch)


def ever_had_the_file(factory, commit):
    return bool(factory.site.hosted.run("log", "--full-history", commit, "--", LEAK).text)


def test_only_the_tasks_own_changes_land(factory, purge):
    goal = factory.label_goal(stories("a"), until=has_a_branch(factory))
    purge()
    factory.settle()

    assert goal.done
    assert factory.file("a.txt") == "attempt 1\n"
    assert not ever_had_the_file(factory, "main")
    assert not ever_had_the_file(factory, goal.task("a").pull_request["head"]["sha"])


def test_a_purge_while_the_agent_works_is_never_pushed(factory, purge):
    dev = {"a": [then(purge, writes({"a.txt": ""}))]}
    goal = factory.label_goal(stories("a"), dev=dev, until=has_a_branch(factory))
    assert not ever_had_the_file(factory, goal.task("a").branch)


def test_a_task_that_changed_the_purged_file_goes_back_to_the_agent_without_it(factory, purge):
    dev = {"a": [writes({"a.txt": "", LEAK: "Ada\nBob\n"}), writes({})]}
    goal = factory.label_goal(stories("a"), dev=dev, until=has_a_branch(factory))
    purge()
    factory.settle()

    assert goal.done
    assert "The base was rewritten" in factory.script.dev_prompts["a"][1]
    assert not ever_had_the_file(factory, "main")


def test_where_force_pushes_are_barred_a_person_is_asked(factory, purge):
    rule_task_branches(factory, "non_fast_forward")
    goal = factory.label_goal(stories("a"), until=has_a_branch(factory))
    purge()
    factory.settle()

    assert "Allow force pushes" in goal.task("a").comments[-1]
    assert factory.file(LEAK) is None


def test_a_goals_branch_loses_the_purged_commit_too(factory):
    factory.configure(land="goal-branch")
    clean = factory.site.tip("main")
    factory.push({LEAK: "Ada\n"})
    goal = factory.label_goal(stories("a"), until=has_a_branch(factory))
    factory.site.hosted.run("update-ref", "refs/heads/main", clean)
    factory.settle()

    branch = f"factory/goal-{goal.number}"
    assert factory.file("a.txt", branch) == "attempt 1\n"
    assert not ever_had_the_file(factory, branch)
    factory.expect("The whole feature is in")


def test_a_pull_request_leaves_the_merge_queue_until_it_has_lost_the_purged_commit(factory, purge):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"))
    purge()

    factory.wake()
    factory.hub.advance_merge_queue(factory.site.name)
    factory.settle()

    assert goal.done
    assert not ever_had_the_file(factory, "main")


def test_the_factorys_own_replay_of_a_goals_branch_removes_no_work(factory):
    lines = "".join(f"{n}\n" for n in range(30))
    factory.configure(land="goal-branch")
    clean = factory.push({"shared.txt": lines})
    factory.push({LEAK: "Ada\n"})
    dev = {"a": [writes({"shared.txt": f"top\n{lines}"})], "b": [asks("Which?")]}
    goal = factory.label_goal(stories("a", "b: a"), dev=dev)
    factory.force_push(clean)
    factory.push({"shared.txt": f"{lines}end\n"})

    goal.task("b").reply("This one.")

    assert not goal.task("a").open
    factory.expect("Which?", "The whole feature is in")
