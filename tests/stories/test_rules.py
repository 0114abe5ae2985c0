"""The repository's own CI and rules. The hub enforces them, and the factory bypasses none."""

from datetime import timedelta

import pytest

from bot.agents.qa import Review
from tests.stories.scripted import rejects, stories, writes

STRICT = {"strict_required_status_checks_policy": True}


def requiring(*names, **more):
    return {"required_status_checks": [{"context": name} for name in names], **more}


def report(factory, task, state, context="lint", **more):
    task.act(
        "POST", f"/statuses/{factory.site.tip(task.branch)}", state=state, context=context, **more
    )
    factory.wake()


@pytest.fixture
def run_ci(factory):
    """The repository has a workflow. Each call lets its held runs go, and the factory look."""
    factory.site.workflow("ci.yml", on={"pull_request": []})
    factory.push_over_http()

    def run_ci():
        for run in factory.hub.runs():
            if run.conclusion == "action_required":
                factory.hub.approve_run(run.id)
        factory.settle()
        factory.wake()
        factory.wake()

    return run_ci


def test_a_required_check_is_waited_for_and_its_failure_goes_to_the_dev_agent(factory):
    factory.set_rules(required_status_checks=requiring("lint", "factory/qa"))
    task = factory.label_goal(stories("a")).task("a")

    report(factory, task, "pending")
    assert not task.merged
    report(factory, task, "failure", description="Line 3 is too long.")
    assert "Line 3 is too long." in factory.script.dev_prompts["a"][1]

    report(factory, task, "success")
    assert task.merged


def test_a_required_check_that_never_comes_is_named(factory):
    factory.set_rules(required_status_checks=requiring("lint"))
    task = factory.label_goal(stories("a")).task("a")

    factory.watchdog(after=timedelta(hours=1))

    assert "`lint`" in task.comments[-1]


def test_a_failing_job_is_run_once_more_and_then_its_log_goes_to_the_dev_agent(factory, run_ci):
    log = (
        "noise\n" * 60_000 + "AssertionError: 1 != 2\n##[error]Process completed with exit code 1."
    )
    factory.ci = lambda run: ("failure", log)
    task = factory.label_goal(stories("a")).task("a")

    run_ci()

    prompt = factory.script.dev_prompts["a"][1]
    assert "AssertionError: 1 != 2" in prompt
    assert len(prompt) < 12_000
    assert max(run.attempt for run in factory.hub.runs()) == 3  # approving it made the second
    factory.ci = lambda run: ("success",)
    run_ci()
    assert task.merged
    factory.expect("GitHub holds the workflow")


def test_flaky_ci_is_reported_and_costs_no_attempt(factory, run_ci):
    factory.ci = lambda run: ("failure" if run.attempt <= 2 else "success",)
    task = factory.label_goal(stories("a")).task("a")

    run_ci()

    assert task.merged
    assert "flaky" in task.pull.comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 1
    factory.expect("GitHub holds the workflow")


def test_ci_that_is_red_on_the_default_branch_too_is_not_charged(factory):
    factory.configure(max_bounces=1)
    factory.set_rules(required_status_checks=requiring("lint"))
    task = factory.label_goal(stories("a")).task("a")
    task.act("POST", f"/statuses/{factory.site.tip('main')}", state="failure", context="lint")

    report(factory, task, "failure")

    assert "red already" in task.comments[-1]

    factory.script.dev["a"] = [writes({})]
    factory.push({"mended.txt": ""})
    factory.wake()
    report(factory, task, "success")
    assert task.merged


def test_checks_ci_relies_on_ci_alone_on_an_up_to_date_head(factory, run_ci):
    factory.configure(checks="ci", setup=["false"])
    goal = factory.label_goal(stories("a", "b"))

    for _ in range(3):
        run_ci()

    assert goal.done
    tree = lambda commit: factory.site.hosted.run("rev-parse", f"{commit}^{{tree}}").text  # noqa: E731
    tested = {tree(run.commit) for run in factory.hub.runs() if run.workflow.file == "ci.yml"}
    assert {tree("main"), tree("main~")} <= tested
    factory.expect(*["GitHub holds the workflow"] * 2)


def test_checks_ci_with_no_ci_needs_a_person(factory):
    factory.configure(checks="ci")

    assert "no checks" in factory.label_goal(stories("a")).task("a").comments[-1]


def test_a_rule_for_up_to_date_branches_has_them_rebased_with_no_agent_and_no_new_judgement(
    factory,
):
    factory.set_rules(required_status_checks=requiring("factory/qa", **STRICT))

    goal = factory.label_goal(stories("a", "b", "c"))

    assert goal.done
    assert [len(prompts) for prompts in factory.script.dev_prompts.values()] == [1, 1, 1]
    assert len(factory.script.asked_for(Review)) == 3


def test_a_required_review_is_asked_for_only_once_all_is_green(factory):
    factory.set_rules(pull_request={"required_approving_review_count": 2})
    task = factory.label_goal(stories("a"), qa={"a": [rejects("Wrong.")]}).task("a")
    (notice,) = task.comments
    assert factory.site.tip(task.branch)[:7] in notice
    assert "2 in all" in notice

    task.reply("/factory approve")
    task.review("APPROVE")
    assert not task.merged
    task.review("APPROVE", by="maintainer")
    assert task.merged
    factory.expect("is approved")


def test_a_code_owner_must_approve(factory):
    factory.push({"CODEOWNERS": "*.txt @maintainer\n"})
    factory.set_rules(pull_request={"require_code_owner_review": True})
    task = factory.label_goal(stories("a")).task("a")

    task.review("APPROVE")
    assert "code owner" in task.comments[-1]
    task.review("APPROVE", by="maintainer")
    assert task.merged


def test_threads_must_be_resolved_and_qa_opens_none(factory):
    factory.configure(merge="after-approval")
    factory.set_rules(pull_request={"required_review_thread_resolution": True})
    task = factory.label_goal(stories("a"), qa={"a": [rejects("No.", path="a.txt", line=1)]}).task(
        "a"
    )

    task.review("APPROVE", comments=[{"path": "a.txt", "line": 1, "body": "A thought."}])
    assert "to be resolved" in task.comments[-1]

    (thread,) = task.line_comments
    factory.hub.resolve_thread(factory.site.name, thread["id"])
    task.reply("/factory retry")
    assert task.merged
    factory.expect("has passed, and waits for approval", "No attempt has stopped here")


@pytest.mark.parametrize(("allowed", "parents"), [("merge", 2), ("rebase", 1)])
def test_it_merges_through_the_api_by_a_method_that_is_allowed(factory, allowed, parents):
    factory.set_rules(pull_request={"allowed_merge_methods": [allowed]})

    before = factory.history()

    assert factory.label_goal(stories("a"), qa={"a": [rejects("Wrong.")]}).done
    assert factory.history()[1:] == before
    assert len(factory.site.hosted.run("rev-parse", "main^@").text.split()) == parents


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"update": None}, "Rules: update"),
        (
            {"required_linear_history": None, "pull_request": {"allowed_merge_methods": ["merge"]}},
            "no merge method",
        ),
    ],
)
def test_a_rule_that_cannot_be_met_is_named_and_no_merge_is_tried(factory, rules, words):
    factory.set_rules(**rules)
    calls = []
    factory.hub.observers.append(lambda call: calls.append(call.path))

    task = factory.label_goal(stories("a")).task("a")

    assert words in task.comments[-1]
    assert not any(path.endswith("/merge") for path in calls)
