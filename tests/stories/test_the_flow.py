"""From a label to merged pull requests."""

import pytest

from bot.agents.planning_replies import Breakdown
from bot.agents.qa import Review
from tests.stories.scripted import PRD, rejects, stories, writes


def test_a_labelled_issue_becomes_merged_pull_requests(factory):
    goal = factory.label_goal(stories("a", "b", "c: a b"))

    a, b, c = goal.tasks.values()
    assert goal.done
    assert c.blockers == {a.number, b.number}
    assert all(task.merged and not task.open and not task.comments for task in (a, b, c))
    assert factory.file("c.txt") == "attempt 1\n"
    assert c.pull_request["created_at"] > max(
        a.pull_request["merged_at"], b.pull_request["merged_at"]
    )
    assert not any(factory.site.tip(task.branch) for task in (a, b, c))
    assert factory.ledger.goals == {}


def test_the_goal_gets_a_status_a_prd_and_a_report_and_nothing_else(factory):
    goal = factory.label_goal(stories("a", "b: a"))

    status, prd, report = goal.comments
    a, b = goal.tasks.values()
    assert f"| #{b.number} Story b | merged | #{a.number} |" in status
    assert "```mermaid" in status
    assert f"t{a.number} --> t{b.number}" in status
    for heading in "Problem", "Scope", "Non-goals", "Assumptions", "Requirements", "Architecture":
        assert f"### {heading}" in prd
    assert "2 of 2 tasks merged" in report
    assert "- Think of a" in a.issue["body"]
    assert "- a.txt exists" in a.issue["body"]


def test_a_dev_agent_sees_its_own_task_and_the_architecture_only(factory):
    factory.label_goal(stories("a", "b"))

    (prompt,) = factory.script.dev_prompts["a"]
    assert "a.txt exists" in prompt
    assert PRD.architecture in prompt
    assert "b.txt" not in prompt
    assert PRD.problem not in prompt


def test_unblocked_tasks_start_at_once_up_to_max_parallel(factory):
    factory.configure(max_parallel=2)

    goal = factory.label_goal(stories("a", "b", "c"), until=lambda goal: goal.tasks)
    assert [job.spec.task.id for job in factory.ledger.jobs.values()] == ["a", "b"]

    factory.settle()

    assert goal.done
    assert factory.most_jobs_at_once == 2


def test_a_chain_stays_on_one_warm_runner(factory):
    factory.configure(start_early=False)
    factory.label_goal(stories("a", "b: a"))

    assert [run.event for run in factory.hub.runs()] == ["issues", "workflow_dispatch"]


def test_a_rejection_goes_back_to_the_dev_agent_with_the_findings(factory):
    goal = factory.label_goal(stories("a"), qa={"a": [rejects("It says the wrong thing.")]})

    assert goal.done
    assert "It says the wrong thing." in factory.script.dev_prompts["a"][1]
    sent_back, approved = goal.task("a").reviews
    assert "It says the wrong thing." in sent_back
    assert "QA: approved" in approved
    assert factory.file("a.txt") == "attempt 2\n"


def test_the_third_rejection_goes_to_a_person_and_stops_no_other_task(factory):
    goal = factory.label_goal(stories("a", "b", "c: a"), qa={"a": [rejects("Still wrong.")] * 3})

    (notice,) = goal.task("a").comments
    assert notice.startswith("@maintainer ")
    assert "Still wrong." in notice
    assert goal.task("a").needs_human
    assert len(factory.script.dev_prompts["a"]) == 3
    assert goal.task("b").merged
    assert not goal.task("c").pull_request
    assert "Waiting for a person" in goal.status


def test_a_red_check_is_a_rejection_that_costs_no_model_call(factory):
    goal = factory.label_goal(
        stories("a"), dev={"a": [writes({"broken.txt": str(n)}) for n in range(3)]}
    )

    assert goal.task("a").needs_human
    assert "test ! -e broken.txt" in factory.script.dev_prompts["a"][1]
    assert factory.file("broken.txt") is None
    assert factory.script.asked_for(Review) == []
    factory.expect("sent back too many times")


def test_an_invalid_plan_goes_back_to_the_model_once(factory):
    goal = factory.label_goal([stories("a: b", "b: a"), stories("a")])

    assert goal.done
    assert "cycle" in factory.script.asked_for(Breakdown)[1].prompt


def test_a_second_invalid_plan_stops_the_goal_with_no_fallback(factory):
    goal = factory.label_goal([stories("a: ghost")] * 2)

    assert goal.tasks == {}
    assert "'ghost', which is not in the plan" in goal.comments[-1]
    assert "factory:needs-human" in goal.labels


def test_two_goals_are_built_side_by_side(factory):
    first = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)
    second = factory.label_goal(stories("b"))

    assert first.done
    assert second.done


def test_a_tick_with_nothing_to_do_writes_nothing(factory):
    factory.label_goal(stories("a"), qa={"a": [rejects("No.")] * 3})
    revision, calls = factory.store.load().revision, []
    factory.hub.observers.append(calls.append)

    factory.wake()

    assert [call.path for call in calls] == ["/graphql", "/repos/owner/project/issues/comments"]
    assert factory.store.load().revision == revision
    factory.expect("sent back too many times")


def test_a_comment_that_a_story_did_not_expect_fails_it(factory):
    goal = factory.goal(factory.site.maintainer.open_issue()["number"])
    bot = factory.site.bot()
    for body in ("## Done", "Hello.", "Hello.", "## Done"):
        bot.do("POST", f"{goal.path}/comments", body=body)

    assert any("Hello." in comment for comment in goal.comments)
    with pytest.raises(AssertionError, match=r"(?s)on #1: Hello.*on #1: ## Done"):
        factory.check_comments()

    factory.expect("Hello.", "## Done")
    factory.check_comments()

    bot.do("POST", f"{goal.path}/comments", body="Hello.")
    with pytest.raises(AssertionError, match=r"2 unread comments say 'Hello\.', not 1"):
        factory.check_comments()
    factory.expect("Hello.")
