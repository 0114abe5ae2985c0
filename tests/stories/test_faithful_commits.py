"""What an agent made lands, or the agent and a person are told what was left out."""

import pytest

from tests.stories.scripted import rejects, stories, writes

LFS = {".gitattributes": "*.png filter=lfs -text\n"}


def test_a_task_that_lands_without_a_part_says_so(factory):
    factory.push(LFS)
    dev = [
        writes({"a.txt": "good\n", "logo.png": "raw"}),
        writes({}),
        writes({"a.txt": "better\n"}),
    ]

    goal = factory.label_goal(stories("a"), dev={"a": dev}, qa={"a": [rejects("Not good.")]})

    assert "`logo.png`" in factory.script.dev_prompts["a"][1]
    assert (factory.file("a.txt"), factory.file("logo.png")) == ("better\n", None)
    assert "`logo.png`" in goal.task("a").pull_request["body"]


def test_a_person_is_told_the_paths_when_nothing_else_was_made(factory):
    factory.push(LFS)
    dev = [writes({"logo.png": "raw"}), writes({}), writes({})]

    task = factory.label_goal(stories("a"), dev={"a": dev}).task("a")

    assert not task.merged
    assert "logo.png" in task.comments[-1]
    assert "LFS" in task.comments[-1]


@pytest.mark.parametrize("moment", ["while the agent works", "after the approval"])
def test_a_union_merge_lands_with_no_further_agent_run(factory, moment):
    factory.push({".gitattributes": "CHANGES merge=union\n", "CHANGES": "old\n"})
    factory.configure(merge="after-approval")

    def dev(assignment, room):
        if moment == "while the agent works":
            factory.push({"CHANGES": "old\nperson\n"})
        return writes({"CHANGES": "old\nagent\n"})(assignment, room)

    task = factory.label_goal(stories("a"), dev={"a": [dev]}).task("a")
    if moment == "after the approval":
        factory.push({"CHANGES": "old\nperson\n"})
    task.reply("/factory approve")

    assert task.merged, task.comments
    assert factory.file("CHANGES") == "old\nperson\nagent\n"
    assert len(factory.script.dev_prompts["a"]) == 1
    factory.expect("has passed, and waits for approval", "is approved")
