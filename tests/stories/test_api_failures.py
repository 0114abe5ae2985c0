"""GitHub's API rejects an enqueue, or fails just after a paid job."""

from datetime import timedelta

import pytest

from bot.errors import Unavailable
from bot.github.client import Client
from bot.hub import Faults
from bot.hub.refusals import Refusal
from tests.stories.scripted import stories


def intercept_first_mutation(monkeypatch, handler):
    """Call `handler(send)` instead, where `send()` sends the mutation."""
    mutate = Client.mutate

    def intercept(client, mutation, **variables):
        monkeypatch.setattr(Client, "mutate", mutate)
        handler(lambda: mutate(client, mutation, **variables))

    monkeypatch.setattr(Client, "mutate", intercept)


def test_rejected_enqueue_shows_githubs_reason(factory, monkeypatch):
    def reject(*_):
        raise Refusal(422, "Pull request Required workflow 'Lint' is not satisfied")

    monkeypatch.setattr("bot.hub.merge_queue.enqueue", reject)
    factory.set_rules(merge_queue=None)
    task = factory.label_goal(stories("a")).task("a")
    factory.wait(minutes=10)

    assert task.needs_human
    assert "Required workflow 'Lint' is not satisfied" in task.comments[-1]


def test_push_just_before_enqueue_is_reviewed_first(factory, monkeypatch):
    def push_then_send(send):
        (ref,) = factory.site.hosted.refs("refs/heads/factory/")
        factory.push({"late.txt": ""}, ref.removeprefix("refs/heads/"))
        send()

    calls = []
    factory.hub.observers.append(calls.append)
    intercept_first_mutation(monkeypatch, push_then_send)
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"))

    mutations = [call for call in calls if "enqueuePullRequest" in str(call.request_body)]
    assert ["errors" in call.response_body for call in mutations] == [True, False]
    assert len(goal.task("a").reviews) == 2
    assert "merge queue" in goal.status


def test_enqueue_with_lost_response_is_not_a_failure(factory, monkeypatch):
    def lose_response(send):
        send()
        raise Unavailable("The response was lost.")

    intercept_first_mutation(monkeypatch, lose_response)
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=10)
    assert "merge queue" in goal.status

    factory.hub.advance_merge_queue(factory.site.name)
    factory.watchdog(after=timedelta(minutes=1))

    assert goal.done


@pytest.mark.parametrize(
    ("failure", "failure_count"),
    [("empty_response", 1), ("empty_response", 12), (401, 3), (408, 1), (499, 12)],
)
def test_plan_is_paid_for_once_despite_failed_responses(factory, failure, failure_count):
    class FailuresAfterPlan(Faults):
        def strikes(self, kind):
            is_planned = len(factory.script.queries) == 2  # the PRD and the plan
            if not is_planned or self.seen[failure] == failure_count:
                return False
            if kind == "error_before" and isinstance(failure, int):
                self.seen[failure] += 1
                raise Refusal(failure, "Injected failure")
            self.seen[failure] += kind == failure
            return kind == failure

    factory.hub.set_faults(faults := FailuresAfterPlan(0))

    assert factory.label_goal(stories("a")).done
    assert faults.seen[failure] == failure_count
    assert len(factory.script.queries) == 5  # a PRD, a plan, a review, acceptance, a summary
