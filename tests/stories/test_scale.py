"""No number or size of goals stops the factory, and one that only waits costs next to nothing."""

import os
from datetime import timedelta

import pytest

from bot.agents.planning_replies import Breakdown
from bot.hub.faults import Faults
from tests.stories.scripted import asks, stories

SOAK = bool(os.environ.get("SOAK"))


def label_at_once(factory, count):
    """Only the last label's run is let through, which is quicker and changes nothing."""
    factory.script.plans += [stories(f"s{number}") for number in range(count)]
    person = factory.site.maintainer
    goals = [factory.goal(person.open_issue(labels=["factory:go"])["number"]) for _ in range(count)]
    for run in factory.site.queued()[:-1]:
        factory.hub.finish_run(run.id, "cancelled")
    return goals


@pytest.fixture
def usage(factory):
    faults = Faults(seed=0)
    factory.hub.set_faults(faults)
    return faults.usage


def test_many_goals_are_taken_in_order_and_each_that_waits_says_so(factory, usage):
    factory.configure(max_parallel=2)
    *goals, last = label_at_once(factory, 200 if SOAK else 45)

    factory.settle(lambda: factory.ledger.jobs)
    assert sorted(job.goal for job in factory.ledger.jobs.values()) == [1, 2]
    assert all("waits its turn" in goal.status for goal in goals[2:])

    last.reply("/factory cancel", settle=False)
    factory.settle(lambda: not last.open and factory.ledger.finished.keys() >= {1, 2})
    started = [goal.number for goal in factory.ledger.goals.values() if not goal.in_line]
    taken = sorted({*started, *factory.ledger.finished} - {last.number})
    assert taken == list(range(1, 1 + len(taken)))
    assert len(started) <= 3
    factory.expect("is cancelled")


def test_goals_that_wait_for_people_hold_up_no_other_and_cost_one_query(factory, usage):
    factory.configure(approve_plan=True, max_parallel=2, checks=[])
    *_, last = goals = label_at_once(factory, 5)
    factory.settle()
    assert all("factory:needs-human" in goal.labels for goal in goals)
    factory.clock.sleep(timedelta(minutes=1))
    factory.wake()
    before, queries = usage(), []
    factory.hub.observers.append(lambda call: queries.append(str(call.request_body)))

    factory.wake()
    assert usage().points - before.points == 1
    assert usage().requests - before.requests == 1  # the repository's newest comments
    assert not any("comments" in query for query in queries)

    last.reply("/factory cancel")
    assert not last.open
    factory.allow("## Plan", "waits for approval", "is cancelled")


def test_a_resting_goal_notices_a_link_that_was_removed(factory):
    goal = factory.label_goal(stories("a", "b: a"), dev={"a": [asks("Which?")]})
    a, b = goal.task("a"), goal.task("b")
    factory.clock.sleep(timedelta(minutes=1))
    factory.wake()
    assert factory.ledger.goals[goal.number].resting_on

    b.act("DELETE", f"{b.path}/dependencies/blocked_by/{a.issue['id']}")
    factory.wake()

    assert b.merged
    factory.expect("Which?")


def test_a_query_that_is_too_much_for_github_is_split(factory):
    factory.hub.limit_queries(4_000)
    large = stories("a", *(f"s{number}: a" for number in range(19)))
    factory.push(
        {
            "prd.json": large.model_dump_json(
                include={"stories": {"__all__": {"id", "title", "depends_on"}}}
            )
        }
    )
    factory.script.dev["a"] = [asks("Which?")]
    issue = factory.site.maintainer.open_issue(body="Plan file: prd.json", labels=["factory:go"])
    factory.settle()
    goal = factory.goal(issue["number"])
    assert len(goal.tasks) == 20

    goal.reply("/factory cancel")

    assert not goal.open
    assert not factory.script.asked_for(Breakdown)
    factory.expect("Which?", "is cancelled")


@pytest.mark.parametrize("resource", ["graphql", "core"])
def test_a_used_up_quota_is_shown_and_the_goal_goes_on_by_itself(factory, usage, resource):
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which?")]})
    hours = factory.hub._store.faults.limits._hours
    (hour,) = (it for (_, name), it in hours.items() if name == resource)
    hour.used = 1_000 if resource == "graphql" else 960

    goal.task("a").reply("This one.")
    assert "reached GitHub's hourly rate limit" in goal.status

    factory.wait(minutes=62)
    assert goal.done
    assert "rate limit" not in goal.status
    assert not factory.scheduled_runs
    factory.expect("Which?")


def test_goals_that_wait_for_a_required_review_hold_up_no_other(factory, monkeypatch):
    monkeypatch.setattr("bot.core.update.line.MAX_OPEN", 2)
    factory.configure(max_parallel=2)
    factory.set_rules(pull_request={"required_approving_review_count": 1})
    *_, last = label_at_once(factory, 3)

    factory.wait(minutes=5)
    factory.watchdog(after=timedelta(minutes=15))

    assert last.tasks
    factory.allow("require an approving review")
