"""Other people's checks and reviews: a wait ends with its reason, and costs little."""

from datetime import timedelta

import pytest

from bot.agents.acceptance import Acceptance
from bot.agents.engines import Outcome, Report
from tests.stories.scripted import asks, stories, writes


def changes_nothing(assignment, room):
    return Report(Outcome.FINISHED, "No code can mend that.")


@pytest.fixture
def task(factory):
    """It has passed QA, and waits for the required check `build`."""
    factory.require_check("build")
    return factory.label_goal(stories("a")).task("a")


def agent_runs(factory):
    return len(factory.script.dev_prompts["a"])


def test_a_check_that_passes_after_all_lands_the_same_commit(factory, task):
    factory.script.dev["a"] = [changes_nothing]
    task.report("build", "failure", "The runner lost its network.")
    notice = task.comments[-1]
    assert "The runner lost its network." in notice
    assert "No code can mend that." in notice

    task.report("build", "success")

    assert task.merged
    assert agent_runs(factory) == 2
    assert "Wrote a.txt" in factory.site.hosted.run("log", "-1", "--format=%B", "main").text


@pytest.mark.parametrize("stop", ["the cap", "a question"])
def test_it_lands_though_the_task_had_stopped_over_that_check(factory, task, stop):
    factory.configure(max_bounces=1 if stop == "the cap" else 3)
    factory.script.dev["a"] = [asks("Is the runner down?")]
    task.report("build", "failure")
    assert task.needs_human
    runs = agent_runs(factory)

    task.report("build", "success")

    assert task.merged
    assert agent_runs(factory) == runs
    factory.allow("sent back too many times", "Is the runner down?")


def test_green_ci_does_not_overrule_a_persons_guidance(factory, task):
    factory.configure(max_bounces=1)
    task.report("build", "failure")
    task.reply("Call it b.txt.", settle=False)

    task.report("build", "success")

    assert "Call it b.txt." in factory.script.dev_prompts["a"][-1]
    factory.expect("sent back too many times")


def test_a_failure_with_no_log_that_comes_again_goes_to_the_owner(factory, task):
    for _ in range(2):
        head = factory.site.tip(task.branch)
        task.report("build", "success", settle=False)
        task.report("Vercel", "failure", f"The deployment of {head[:7]} was blocked")
        factory.wait(minutes=1)

    assert agent_runs(factory) == 2
    assert task.comments[-1].startswith("@maintainer The check Vercel")
    assert "was blocked" in task.comments[-1]
    assert "`ignore_checks: [Vercel]`" in task.comments[-1]

    factory.configure(ignore_checks=["vercel*"])
    task.reply("/factory retry")
    assert task.merged
    factory.expect("I have looked again")


def test_a_check_that_wants_something_of_a_person_costs_no_agent_run(factory, task):
    output = {"title": "DCO", "summary": "A sign-off is missing."}
    head = factory.site.tip(task.branch)
    factory.another_app("dco").do(
        "POST",
        "/check-runs",
        name="DCO",
        head_sha=head,
        conclusion="action_required",
        output=output,
    )

    task.report("build", "success")

    assert "A sign-off is missing." in task.comments[-1]
    assert "Approve workflows" not in task.comments[-1]
    assert agent_runs(factory) == 1


def test_a_check_that_never_ends_is_named_and_can_be_got_past(factory, task):
    task.report("deploy/hold", "pending", "Waiting for a manual approval.")
    task.report("build", "success")

    factory.watchdog(after=timedelta(hours=1))
    assert "Waiting for a manual approval." in task.comments[-1]
    task.reply("/factory approve")

    assert task.merged
    factory.expect("I no longer wait for the check deploy/hold")


def test_a_required_check_cannot_be_got_past(factory, task):
    task.report("build", "pending")
    factory.watchdog(after=timedelta(hours=1))
    assert "rules require this check" in task.comments[-1]

    task.reply("/factory approve")

    assert not task.merged
    factory.expect("is approved")


def approve_held_runs(factory):
    for run in factory.hub.runs():
        if run.conclusion == "action_required":
            factory.hub.approve_run(run.id)
    factory.settle()


def test_ci_that_a_person_approved_is_noticed_and_is_repeated_if_it_fails(factory):
    factory.site.workflow("ci.yml", on={"pull_request": []})
    factory.push_over_http()
    endings = [("failure", "A flake."), ("success",)]
    factory.ci = lambda run: endings.pop(0)
    task = factory.label_goal(stories("a")).task("a")
    assert "Approve workflows" in task.comments[-1]

    approve_held_runs(factory)
    factory.watchdog(after=timedelta(hours=4))
    factory.wait(minutes=3)

    assert task.merged
    assert agent_runs(factory) == 1
    factory.expect("is flaky")


def test_an_ignored_workflow_is_not_awaited(factory):
    factory.configure(ignore_checks="ci.yml")
    factory.site.workflow("ci.yml", on={"pull_request": []})
    factory.push_over_http()

    assert factory.label_goal(stories("a")).done


@pytest.mark.parametrize("minutes", [2, 50])
def test_a_pull_request_that_github_calls_unknown_for_a_while_lands(factory, minutes):
    factory.hub.delay_mergeability(factory.site.name, 60 * minutes)
    goal = factory.label_goal(stories("a"))

    factory.wait(minutes=minutes + 2)

    assert goal.done
    assert not factory.scheduled_runs


def test_a_review_that_github_does_not_ask_for_is_asked_for_and_may_come_late(factory):
    factory.push({"CODEOWNERS": "* @writer\n"})
    factory.set_rules(pull_request={"require_code_owner_review": True})
    task = factory.label_goal(stories("a")).task("a")
    factory.wait(minutes=3)
    assert "does not allow the merge" in task.comments[-1]
    assert task.pull_request["requested_reviewers"]

    factory.watchdog(after=timedelta(days=7))
    task.review("APPROVE")

    assert task.merged
    assert agent_runs(factory) == 1


def nit(bot, task):
    comments = [{"path": "a.txt", "line": 1, "body": "Nit: a capital."}]
    bot.do("POST", f"{task.pull_path}/reviews", event="COMMENT", body="One.", comments=comments)
    task.driver.wake()


def test_a_review_bot_that_never_approves_is_not_waited_for(factory, task):
    factory.configure(trusted_bots="reviewer[bot]")
    nit(factory.another_app("reviewer"), task)

    task.report("build", "success")
    factory.wait(minutes=1)

    assert task.merged
    assert "Nit: a capital." in factory.script.dev_prompts["a"][1]
    factory.expect("Now at")


def test_a_review_bot_that_always_finds_more_is_named_to_the_owner(factory, task):
    factory.configure(trusted_bots="reviewer[bot]", max_bounces=1)
    bot = factory.another_app("reviewer")
    factory.script.dev["a"] = [writes({"a.txt": "Done\n"})]
    nit(bot, task)
    nit(bot, task)

    task.report("build", "success")
    factory.wait(minutes=1)

    assert task.comments[-1].startswith("@maintainer The reviewer reviewer[bot]")
    assert agent_runs(factory) == 2
    factory.expect("Now at")


def test_a_strangers_request_for_changes_that_github_heeds_is_named(factory):
    factory.set_rules(pull_request={"required_approving_review_count": 1})
    task, bot = factory.label_goal(stories("a")).task("a"), factory.another_app("reviewer")
    review = bot.do("POST", f"{task.pull_path}/reviews", event="REQUEST_CHANGES", body="No.")
    task.review("APPROVE")
    assert "requested by reviewer[bot]" in task.comments[-1]

    task.act("PUT", f"{task.pull_path}/reviews/{review['id']}/dismissals", message="It is wrong.")

    assert task.merged
    factory.expect("require an approving review")


@pytest.mark.parametrize("message", ["Failed after {}s", "Registry unavailable, request {}"])
def test_a_failure_is_known_again_though_its_numbers_differ(factory, task, message):
    for number in range(2):
        task.report("build", "failure", message.format(31 + number))
        factory.wait(minutes=1)

    assert agent_runs(factory) == 2
    assert message.format(32) in task.comments[-1]


def test_an_outage_in_a_workflows_log_costs_one_agent_run(factory):
    factory.site.workflow("ci.yml", on={"pull_request": []})
    factory.push_over_http()
    factory.ci = lambda run: ("failure", "npm ERR! 503 Service Unavailable")
    task = factory.label_goal(stories("a")).task("a")

    for _ in range(3):
        approve_held_runs(factory)
        factory.wake()
        factory.wait(minutes=3)

    assert agent_runs(factory) == 2
    assert "shows an outage" in task.comments[-1]
    factory.allow("holds the workflow")


def test_a_wait_for_a_red_base_ends_when_that_turns_green(factory, task):
    on_the_base = f"/statuses/{factory.site.tip('main')}"
    task.act("POST", on_the_base, state="failure", context="build")
    task.report("build", "failure")
    assert "red already" in task.comments[-1]

    task.act("POST", on_the_base, state="success", context="build")
    factory.watchdog(after=timedelta(hours=1))

    assert agent_runs(factory) == 2


def test_a_goals_pull_request_is_offered_though_an_outside_check_never_ends(factory):
    factory.configure(land="goal-branch")
    goal = factory.label_goal(stories("a"), until=lambda _: factory.script.asked_for(Acceptance))
    path = f"/statuses/{factory.site.tip('factory/goal-1')}"
    goal.act("POST", path, state="pending", context="deploy/hold")

    factory.watchdog(after=timedelta(hours=1))

    assert "The whole feature is in" in goal.comments[-1]
