"""A failure is laid at the right door, and some changes always need a person."""

import re

import pytest

from bot.agents.qa import Review
from tests.stories.scripted import PRD, stories, writes

WORKFLOW = ".github/workflows/new.yml"


def test_a_failure_is_run_once_more_and_a_flaky_check_is_reported(factory, tmp_path):
    factory.configure(checks=[f"! mkdir {tmp_path}/once"])

    task = factory.label_goal(stories("a")).task("a")

    assert task.merged
    assert "flaky" in task.reviews[0]


def test_a_red_default_branch_is_not_charged_and_a_fix_for_it_lands(factory):
    factory.configure(max_bounces=1)
    factory.push({"broken.txt": "x"})
    goal = factory.label_goal(stories("a"))
    goal.reply("/factory approve")
    assert "red already" in goal.task("a").comments[-1]

    def mends(assignment, room):
        (room.worktree / "broken.txt").unlink()
        return writes({})(assignment, room)

    factory.script.will_say(PRD.model_copy(update={"mends_checks": True}))
    assert factory.label_goal(stories("fix"), dev={"fix": [mends]}).done
    assert goal.done
    assert len(factory.script.dev_prompts["a"]) == 1
    factory.expect(
        "No task is started",
        "Building on the failing base is approved",
        "The base branch fails before",
    )


def test_a_fault_of_its_own_does_not_hide_behind_a_red_default_branch(factory):
    factory.configure(checks=["! grep -l FAILED *.txt | sed 's/^/FAILED /' | grep ."])
    factory.push({"old.txt": "FAILED"})
    dev = {"a": [writes({"a.txt": "FAILED"}), writes({"a.txt": "fine"})]}

    goal = factory.label_goal(stories("a"), dev=dev)
    goal.reply("/factory approve")

    assert "fail on `main` too" in factory.script.dev_prompts["a"][1]
    assert "red already" in goal.task("a").comments[-1]
    factory.expect("No task is started", "Building on the failing base is approved")


def test_qa_is_told_of_a_skipped_test(factory):
    factory.push({"test_x.py": "def test_x():\n    assert f()\n"})
    skipped = "@pytest.mark.skip\ndef test_x():\n    assert f()\n"

    factory.label_goal(stories("a"), dev={"a": [writes({"test_x.py": skipped})]})

    assert re.search(
        r"<signs>.*test_x.py.*</signs>", factory.script.asked_for(Review)[0].prompt, re.S
    )


@pytest.mark.parametrize(
    "path", [".github/factory.yml", "docs/CODEOWNERS", "a/AGENTS.md", "db/1.sql"]
)
def test_a_change_to_a_protected_file_waits_for_approval(factory, path):
    factory.configure(protected=["db/"])
    change = writes({path: "sandbox: host\n"})  # as the config, it must not call for Docker
    task = factory.label_goal(stories("a"), dev={"a": [change]}).task("a")
    assert path in task.comments[-1]
    assert not task.merged

    task.review("APPROVE")
    assert task.merged


def test_a_workflow_file_is_caught_before_the_push_and_a_person_gets_the_patch(factory):
    files = {"a.txt": "work\n", WORKFLOW: "name: New\n"}
    task = factory.label_goal(stories("a"), dev={"a": [writes(files)]}).task("a")
    assert f"+++ b/{WORKFLOW}\n@@ -0,0 +1 @@\n+name: New" in task.comments[-1]
    assert factory.file("a.txt", task.branch)
    assert not factory.file(WORKFLOW, task.branch)

    factory.push({WORKFLOW: "name: New\n"}, branch=task.branch)
    factory.wake()
    task.review("APPROVE")

    assert factory.file(WORKFLOW)
    factory.expect("needs a person's approval")


def test_a_secret_is_never_pushed(factory):
    secret = "ghp_" + "a1B2" * 9
    dev = {"a": [writes({"kept.txt": "work", "settings.bin": f"\0token={secret}"})]}

    assert factory.label_goal(stories("a"), dev=dev).done

    everything = factory.site.hosted.run("cat-file", "--batch", "--batch-all-objects").stdout
    assert secret.encode() not in everything
    assert factory.file("kept.txt")
    assert "settings.bin" in factory.script.dev_prompts["a"][1]
