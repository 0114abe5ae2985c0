"""People review the bot's pull requests."""

import pytest

from bot.agents.engines import Outcome, Report
from tests.stories.scripted import rejects, stories, writes

ON_A_LINE = [{"path": "a.txt", "line": 1, "body": "Use a capital."}]


@pytest.fixture
def task(factory):
    """Its pull request has passed QA, and waits for a person."""
    factory.configure(merge="after-approval", max_bounces=1)
    return factory.label_goal(stories("a")).task("a")


def reviewers(task):
    return [it["login"] for it in task.api.get(f"{task.pull_path}/requested_reviewers")["users"]]


def test_the_body_has_the_task_the_change_and_each_criterion_with_its_evidence(factory, task):
    body = task.pull_request["body"]
    assert "Write a.txt." in body
    assert "Wrote a.txt." in body
    assert "| met | only read | a.txt exists | The file is in the diff. |" in body
    factory.expect("has passed, and waits for approval")


def test_qa_comments_on_lines_of_the_diff_and_sets_a_status(factory):
    verdicts = [rejects("Wrong.", path="a.txt", line=1), rejects("Far.", path="README.md", line=1)]
    task = factory.label_goal(stories("a"), qa={"a": verdicts}).task("a")

    assert [(it["path"], it["body"]) for it in task.line_comments] == [("a.txt", "Wrong.")]
    assert "Far." in task.reviews[1]
    statuses = [(it.context, it.state) for it in factory.site.repo.state.statuses]
    assert statuses == [("factory/qa", state) for state in ("failure", "failure", "success")]


@pytest.mark.parametrize("event", ["REQUEST_CHANGES", "COMMENT"])
def test_a_persons_request_for_changes_blocks_the_merge_and_is_worked_on(factory, task, event):
    def answers(assignment, room):
        (room.worktree / "a.txt").write_text("Capital\n")
        assignment.replies_file.write_text("2: It has one now.\n")
        return Report(Outcome.FINISHED)

    factory.script.dev["a"] = [answers]
    task.review(event, "Nearly there.", comments=ON_A_LINE, settle=False)
    factory.configure(max_bounces=1)
    task.review("APPROVE", by="maintainer")

    prompt = factory.script.dev_prompts["a"][1]
    assert all(part in prompt for part in ("Nearly there.", "`a.txt:1`", "Use a capital."))
    question, answer = task.line_comments
    assert answer["in_reply_to_id"] == question["id"]
    assert answer["body"].startswith("It has one now.")
    assert reviewers(task) == ["writer"]
    assert not task.merged

    task.review("APPROVE")
    assert factory.file("a.txt") == "Capital\n"
    factory.expect("has passed, and waits for approval", "ready for another look")


def test_rounds_with_a_person_are_not_bounces_even_if_nothing_changes(factory, task):
    factory.script.dev["a"] = [writes({}), writes({"a.txt": "again\n"})]
    task.review("REQUEST_CHANGES", "Why this way?")
    task.pull.reply("/factory retry Say again.")

    assert "Say again." in factory.script.dev_prompts["a"][2]
    assert "Why this way?" not in factory.script.dev_prompts["a"][2]
    task.pull.reply("/factory approve")
    assert factory.file("a.txt") == "again\n"
    factory.expect(
        "has passed, and waits for approval",
        *["ready for another look"] * 2,
        "I am trying again",
        "is approved",
    )


def test_line_comments_with_an_approval_block_nothing(factory, task):
    task.review("APPROVE", comments=ON_A_LINE)

    assert task.merged
    assert len(factory.script.dev_prompts["a"]) == 1
    factory.expect("has passed, and waits for approval")


def test_an_approval_is_for_one_patch(factory, task):
    seen = task.pull_request["head"]["sha"]
    factory.push({"a.txt": "swapped\n"}, branch=task.branch)

    task.review("APPROVE", commit_id=seen)

    assert not task.merged
    factory.expect(*["has passed, and waits for approval"] * 2)


def test_a_dismissed_request_for_changes_blocks_no_longer(factory, task):
    review = task.review("REQUEST_CHANGES", "No.")
    factory.configure()

    task.act("PUT", f"{task.pull_path}/reviews/{review['id']}/dismissals", message="Settled.")

    assert task.merged
    factory.expect("has passed, and waits for approval", "ready for another look")


def test_what_a_person_pushes_while_the_agent_works_is_kept(factory, task):
    def overtaken(assignment, room):
        factory.push({"mine.txt": "by hand\n"}, branch=task.branch)
        return writes({"a.txt": "second\n"})(assignment, room)

    factory.script.dev["a"] = [overtaken]
    task.review("REQUEST_CHANGES", "Once more.")
    task.review("APPROVE")

    assert (factory.file("mine.txt"), factory.file("a.txt")) == ("by hand\n", "second\n")
    factory.expect("has passed, and waits for approval", "ready for another look")


def test_a_pull_request_that_a_person_merged_is_done(factory, task):
    task.act("PUT", f"{task.pull_path}/merge")

    assert factory.goal(1).done
    assert not task.open
    factory.expect("has passed, and waits for approval")


def test_dismissing_an_old_review_leaves_a_newer_one_standing(factory, task):
    old = task.review("REQUEST_CHANGES", "No.")
    task.review("REQUEST_CHANGES", "Still no.")
    factory.configure()

    task.act("PUT", f"{task.pull_path}/reviews/{old['id']}/dismissals", message="Outdated.")

    assert not task.merged
    factory.expect("has passed, and waits for approval", *["ready for another look"] * 2)
