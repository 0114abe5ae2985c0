"""Nothing lost, nothing twice."""

from datetime import timedelta

import pytest

from bot.errors import NotSetUp, Unavailable
from bot.github import workflows
from bot.github.client import Client, RateLimited, Refusal
from tests.stories.scripted import raises, stories

HOUR = timedelta(hours=1)


def developing(factory):
    return lambda goal: any(id_.startswith("develop") for id_ in factory.ledger.jobs)


@pytest.mark.parametrize("took_effect", [False, True])
def test_a_lost_answer_to_every_kind_of_write_makes_no_duplicate(factory, monkeypatch, took_effect):
    write, failed = Client.write, set()

    def fail_once(client, method, path, **body):
        kind = (method, path, body.get("title"), body.get("body", "")[:8])
        if kind in failed:
            return write(client, method, path, **body)
        failed.add(kind)
        if took_effect:
            write(client, method, path, **body)
        raise Unavailable("The answer was lost.")

    monkeypatch.setattr(Client, "write", fail_once)
    goal = factory.label_goal(stories("a", "b: a"))
    for _ in range(20):
        if factory.ledger.goals:
            factory.watchdog(after=timedelta(minutes=5))

    assert not goal.open
    assert sorted(body[:6] for body in goal.comments) == ["## Don", "## Fac", "## PRD"]
    assert len(goal.api.get(f"{goal.path}/sub_issues")) == 2
    assert all(task.merged and len(task.reviews) == 1 for task in goal.tasks.values())
    assert [len(prompts) for prompts in factory.script.dev_prompts.values()] == [1, 1]


def test_a_job_dispatched_twice_is_done_once(factory):
    goal = factory.label_goal(stories("a"), until=lambda _: factory.ledger.jobs)
    (job,) = factory.ledger.jobs

    path = f"/actions/workflows/{workflows.WORK}/dispatches"
    goal.act("POST", path, ref="main", inputs={"job": job})

    assert goal.done
    assert len(factory.script.queries) == 5  # a PRD, a plan, a review, acceptance, a summary


def test_the_job_of_a_dead_runner_is_started_again(factory):
    goal = factory.label_goal(stories("a"), until=developing(factory))

    factory.kill(*factory.runners)
    factory.watchdog()

    assert goal.done


def test_a_runner_that_comes_back_after_its_deadline_pushes_nothing(factory):
    goal = factory.label_goal(stories("a"), until=developing(factory))
    ((_, late),) = factory.runners.items()
    factory.runners.clear()
    factory.clock.sleep(2 * HOUR)
    factory.step(factory.hub.trigger(factory.site.name, workflows.WATCHDOG).id)

    with pytest.raises(Refusal, match="Bad credentials"):  # its run has been cancelled
        list(late)
    assert not factory.site.tip(goal.task("a").branch)

    factory.settle()
    assert factory.file("a.txt") == "attempt 2\n"


def test_a_job_that_keeps_crashing_goes_to_a_person(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [raises(RuntimeError("boom"))] * 3})

    assert "boom" in goal.task("a").comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 3


def test_an_outage_is_waited_out_and_costs_no_attempt(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [raises(Unavailable("Overloaded."))] * 3})
    assert "The next try is at" in goal.status
    assert goal.task("a").comments == []

    factory.watchdog(after=HOUR)

    assert goal.done
    assert factory.file("a.txt") == "attempt 1\n"


def test_a_missing_key_stops_at_once_and_says_so(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [raises(NotSetUp("Set THE_KEY."))]})

    assert "Set THE_KEY." in goal.task("a").comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 1


def test_a_write_that_github_keeps_refusing_goes_to_a_person(factory):
    factory.site.repo.state.actions_may_open_pulls = False
    goal = factory.label_goal(stories("a"))
    assert "Allow GitHub Actions to create and approve pull requests" in goal.status
    for _ in range(3):
        factory.watchdog(after=HOUR)

    assert "does not let the factory open pull requests" in goal.task("a").comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 1


def interfere(monkeypatch, times, matches, fault):
    """Let `fault` raise in place of the first few writes that match."""
    write, left = Client.write, [times]

    def write_or_fail(client, method, path, **body):
        if left[0] and matches(method, path):
            left[0] -= 1
            fault()
        return write(client, method, path, **body)

    monkeypatch.setattr(Client, "write", write_or_fail)


def test_a_merge_held_up_by_a_rate_limit_is_decided_again(factory, monkeypatch):
    def push_while_limited():
        factory.push({"late.txt": "x"})
        raise RateLimited(timedelta(seconds=60))

    factory.configure(checks=["! (test -e a.txt && test -e late.txt)"], max_bounces=1)
    interfere(monkeypatch, 1, lambda _, path: path.endswith("/merge"), push_while_limited)

    factory.label_goal(stories("a"))

    assert factory.file("late.txt")
    assert factory.file("a.txt") is None
    factory.expect("sent back too many times")


def test_several_refusals_in_one_pass_count_as_one_try(factory, monkeypatch):
    interfere(monkeypatch, 4, lambda _, path: path == "/issues", raises(Refusal(422, "No.")))

    goal = factory.label_goal(stories("a", "b", "c", "d"), until=lambda goal: goal.tasks)

    assert len(goal.tasks) == 4


def test_a_refused_close_is_tried_again(factory, monkeypatch):
    def closes(method, path):
        return method == "PATCH" and "comments" not in path

    interfere(monkeypatch, 2, closes, raises(Refusal(422, "No.")))

    goal = factory.label_goal(stories("a"))

    assert goal.done
    assert not goal.task("a").open


def test_a_sub_issue_that_never_shows_goes_to_a_person(factory):
    def remove_the_sub_issue(call):
        if call.path.endswith("/issues") and call.request_body.get("parent_issue_id"):
            factory.site.repo.state.issues[1].sub_issues.clear()

    factory.hub.observers.append(remove_the_sub_issue)
    goal = factory.label_goal(stories("a"))
    for _ in range(3):
        factory.watchdog(after=HOUR)

    assert "GitHub does not show" in goal.comments[-1]
