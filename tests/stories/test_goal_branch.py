"""With `land: goal-branch`, people review a whole feature once."""

import pytest

from tests.stories.people import Task
from tests.stories.scripted import asks, stories, writes

BRANCH = "factory/goal-1"


class Feature(Task):
    branch = BRANCH


@pytest.fixture
def feature(factory):
    factory.configure(land="goal-branch", merge="after-approval")
    return Feature(factory, 1)


def test_tasks_land_on_one_branch_and_one_pull_request_goes_to_people(factory, feature):
    goal = factory.label_goal(stories("a", "b: a"))
    assert factory.file("b.txt", BRANCH)
    assert not factory.file("a.txt")
    assert f"#{feature.pull_request['number']}" in goal.comments[-1]
    assert not factory.watchdog_on

    feature.act("PUT", f"{feature.pull_path}/merge")

    assert goal.done
    assert factory.file("a.txt")
    assert factory.site.tip(BRANCH) is None


def test_changes_that_people_request_become_tasks(factory, feature):
    goal = factory.label_goal(stories("a"))
    factory.script.dev["review"] = [writes({"a.txt": "Capital\n"})]

    feature.review(
        "REQUEST_CHANGES", "Nearly.", comments=[{"path": "a.txt", "line": 1, "body": "A capital."}]
    )

    assert "`a.txt:1`: A capital." in factory.script.dev_prompts["review"][0]
    assert factory.file("a.txt", BRANCH) == "Capital\n"
    assert feature.line_comments[-1]["body"].startswith("Done in #")
    assert goal.comments[-1].startswith("@writer ")
    factory.expect("The whole feature is in")


@pytest.mark.parametrize("path", ["other.txt", "a.txt"])
def test_the_branch_is_kept_current_and_a_conflict_becomes_a_task(factory, feature, path):
    goal = factory.label_goal(stories("a", "b: a"), dev={"b": [asks("Which?")]})
    factory.script.dev["sync"] = [writes({"a.txt": "both\n"})]
    main = factory.push({path: "theirs\n"})

    goal.task("b").reply("That one.")

    assert factory.site.hosted.run("merge-base", "main", BRANCH).text == main
    assert factory.file(path, BRANCH) == ("both\n" if path == "a.txt" else "theirs\n")
    assert feature.pull_request
    factory.expect("The whole feature is in", "I have a question")


def test_a_deleted_branch_is_reported_and_not_made_anew(factory, feature):
    goal = factory.label_goal(stories("a", "b: a"), dev={"b": [asks("Which?")]})
    goal.act("DELETE", f"/git/refs/heads/{BRANCH}")

    factory.wake()

    assert "is gone" in goal.comments[-1]
    assert factory.site.tip(BRANCH) is None
    factory.expect("I have a question")


def test_red_ci_on_the_whole_feature_is_reported(factory, feature):
    goal = factory.label_goal(stories("a"))

    feature.act("POST", f"/statuses/{factory.site.tip(BRANCH)}", state="failure", context="e2e")
    factory.wake()

    assert "e2e" in goal.comments[-1]
    factory.expect("The whole feature is in")


def test_a_goal_is_offered_however_busy_the_default_branch_is(factory):
    factory.configure(land="goal-branch")
    factory.between_steps = lambda: factory.push({"theirs.txt": f"{factory.clock.now()}\n"})

    goal = factory.label_goal(stories("a"))

    assert "The whole feature is in" in goal.comments[-1]
