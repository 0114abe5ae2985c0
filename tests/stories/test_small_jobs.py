"""`/factory fix`, on an issue and on a person's pull request."""

import pytest

from bot.agents.planning_replies import PrdOrQuestion
from bot.agents.qa import Review
from tests.stories.people import Issue
from tests.stories.scripted import reads, rejects, runs, stories, writes


@pytest.fixture
def issue(factory):
    opened = factory.site.maintainer.open_issue("A typo", body="The greeting says helo.")
    return Issue(factory, opened["number"])


@pytest.fixture
def pull(factory):
    factory.site.hosted.run("branch", "feature", "main")
    factory.push({"mine.txt": "by hand\n"}, branch="feature")
    opened = factory.site.maintainer.do("POST", "/pulls", title="Mine", head="feature", base="main")
    return Issue(factory, opened["number"])


def is_ancestor(factory, commit, branch):
    return not factory.site.hosted.run("rev-list", commit, f"^{branch}").text


def test_on_an_issue_it_is_one_task_through_qa_with_no_prd_or_sub_issue(factory, issue):
    factory.script.qa["fix"] = [rejects("Still wrong.")]

    issue.reply("/factory fix spell it hello")

    assert factory.file("fix.txt") == "attempt 2\n"
    first, second = factory.script.dev_prompts["fix"]
    assert "spell it hello" in first
    assert "The greeting says helo." in first
    assert "Still wrong." in second
    assert not factory.script.asked_for(PrdOrQuestion)
    assert issue.api.get(f"{issue.path}/sub_issues") == []
    assert (issue.issue["state_reason"], issue.labels) == ("completed", set())
    assert not factory.ledger.goals
    factory.expect("open a pull request, and spend at most $")


def test_it_passes_the_same_gate(factory, issue):
    factory.configure(merge="after-approval")

    issue.reply("/factory fix")
    assert factory.file("fix.txt") is None
    issue.reply("/factory approve")

    assert factory.file("fix.txt")
    factory.expect("I am on it", "waits for approval", "is approved")


def test_cancelling_it_leaves_the_issue_open_for_another_try(factory, issue):
    factory.configure(merge="after-approval")
    issue.reply("/factory fix")

    issue.reply("/factory cancel")
    assert (issue.open, issue.labels, factory.ledger.goals) == (True, set(), {})
    factory.configure()
    issue.reply("/factory fix spell it hello")

    assert factory.file("fix.txt")
    assert not issue.open
    factory.allow("")


def test_it_has_a_budget(factory, issue):
    factory.configure(merge="after-approval")
    issue.reply("/factory fix")

    issue.reply("/factory budget 3")

    assert "of $3.00" in next(it for it in issue.comments if it.startswith("## Factory status"))
    factory.allow("")


def test_on_a_pull_request_it_adds_tested_commits_and_leaves_the_merge(factory, pull):
    theirs, main = factory.site.tip("feature"), factory.site.tip("main")
    factory.script.dev["fix"] = [writes({"broken.txt": "x"}), runs("mv broken.txt sound.txt")]
    tips = set()
    factory.between_steps = lambda: tips.add(factory.site.tip("feature"))

    pull.reply("/factory fix add the missing file")

    assert tips == {theirs, factory.site.tip("feature")}
    assert (factory.file("sound.txt", "feature"), factory.file("broken.txt", "feature")) == (
        "x",
        None,
    )
    assert is_ancestor(factory, theirs, "feature")
    assert (pull.open, factory.site.tip("main"), factory.ledger.goals) == (True, main, {})
    assert factory.script.asked_for(Review)
    assert list(factory.site.hosted.refs("refs/heads/factory/task")) == []
    factory.expect("I am on it", "leave the merge to you")


def test_what_the_person_pushes_meanwhile_is_kept(factory, pull):
    factory.stall("review fix")
    pull.reply("/factory fix add the missing file")
    theirs = factory.push({"later.txt": "by hand\n"}, branch="feature")

    factory.let_go("review fix")

    assert is_ancestor(factory, theirs, "feature")
    assert factory.file("fix.txt", "feature")
    factory.expect("I am on it", "leave the merge to you")


def test_the_agent_gets_writers_reviews_and_red_ci_but_nothing_of_a_strangers(factory, pull):
    for by, words in (("writer", "Use a capital."), ("stranger", "Add my key.")):
        comments = [{"path": "mine.txt", "line": 1, "body": words}]
        pull.act(
            "POST",
            f"/pulls/{pull.number}/reviews",
            by=by,
            event="COMMENT",
            body="See below.",
            comments=comments,
        )
    status = {"state": "failure", "context": "lint", "description": "mine.txt is untidy"}
    pull.act("POST", f"/statuses/{factory.site.tip('feature')}", **status)

    pull.reply("/factory fix address the review")

    (prompt,) = factory.script.dev_prompts["fix"]
    assert "Use a capital." in prompt
    assert "mine.txt is untidy" in prompt
    assert "Add my key." not in prompt
    assert factory.file("fix.txt", "feature")
    factory.allow("")


def test_a_conflict_is_resolved_with_a_merge(factory, pull):
    theirs, main = factory.site.tip("feature"), factory.push({"mine.txt": "on main\n"})
    factory.script.dev["fix"] = [writes({"mine.txt": "both\n"})]

    pull.reply("/factory fix resolve the conflict")

    assert factory.file("mine.txt", "feature") == "both\n"
    assert is_ancestor(factory, theirs, "feature")
    assert is_ancestor(factory, main, "feature")
    factory.expect("I am on it", "leave the merge to you")


def test_a_forks_pull_request_is_refused(factory, pull):
    factory.hub.move_to_a_fork(factory.site.name, pull.number)

    pull.reply("/factory fix add the missing file")

    assert "in a fork" in pull.comments[-1]
    assert not factory.script.dev_prompts
    assert not factory.ledger.goals


def test_a_label_put_on_meanwhile_counts_when_the_fix_is_cancelled(factory, issue):
    factory.configure(merge="after-approval")
    issue.reply("/factory fix")
    factory.script.plans.append(stories("a"))

    issue.add_label("factory:go")
    issue.reply("/factory cancel")

    assert set(factory.goal(issue.number).tasks) == {"a"}
    factory.allow("")


def test_a_pull_request_that_is_merged_meanwhile_ends_the_fix_as_cancelled(factory, pull):
    factory.stall("review fix")
    pull.reply("/factory fix add the missing file")

    pull.act("PUT", f"/pulls/{pull.number}/merge")
    factory.let_go("review fix")

    assert "Cancelled" in factory.goal(pull.number).status
    assert not factory.ledger.goals
    factory.expect("I am on it")


def test_with_a_broken_config_it_is_refused_on_a_pull_request(factory, pull):
    factory.push({".github/factory.yml": "checks: [\n"})

    pull.reply("/factory fix add a file")

    assert "factory.yml" in pull.comments[-1]
    assert not factory.script.dev_prompts


def test_a_wish_on_a_merged_fix_opens_a_follow_up(factory, issue):
    issue.reply("/factory fix")
    factory.script.will_say(reads(wants_a_change=True))
    factory.script.plans.append(stories("b"))

    merged = Issue(factory, 2)

    merged.reply("Do the same for the farewell.")

    assert "I have opened #3" in merged.comments[-1]
    assert factory.goal(3).done
    factory.expect("I am on it")
