"""One budget per goal. The scripted dev agent pays for its calls through the real gateway."""

from datetime import timedelta

import httpx
import pytest

from bot.agents.engines import Outcome, Report
from bot.demo.scripted_model import ScriptedModel, Text
from bot.errors import NotSetUp, OutOfBudget, Unavailable
from bot.serving import serve_on_loopback
from tests.stories.scripted import raises, stories

MODEL = "claude-sonnet-5-6"
PRICES = {MODEL: {"input": 1, "output": 10_000}}  # about 50 cents a call


@pytest.fixture
def spends(factory):
    def spends(calls, then=lambda: None):
        def act(assignment, room):
            (room.worktree / f"{assignment.task_id}-{assignment.attempt}.txt").write_text("part")
            access = factory.script.gateway.access()
            headers = {"x-api-key": access.token, "anthropic-version": "2023-06-01"}
            body = {"model": MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": "?"}]}
            with httpx.Client(trust_env=False, verify=False, headers=headers) as client:
                for _ in range(calls):
                    if client.post(f"{access.url}/v1/messages", json=body).is_error:
                        raise OutOfBudget("The budget is used up.")
            then()
            return Report(Outcome.FINISHED)

        return act

    model = ScriptedModel(lambda request: Text("A scripted reply."))
    with serve_on_loopback(model.app) as url:
        factory.environ |= {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": url}
        factory.configure(budget_usd=2, prices=PRICES)
        yield spends


def test_at_the_limit_the_work_is_saved_and_the_goal_waits_for_a_higher_budget(factory, spends):
    goal = factory.label_goal(stories("a"), dev={"a": [spends(calls=99)]})
    assert "/factory budget" in goal.comments[-1]
    assert "Waiting for a person" in goal.status
    assert not factory.watchdog_on

    goal.reply("/factory budget $10")

    assert goal.done
    assert "budget is now $10.00" in goal.comments[-2]
    assert factory.file("a-1.txt") == "part"
    assert factory.file("a.txt") == "attempt 1\n"


def test_only_a_writer_raises_the_budget_and_only_to_an_amount(factory, spends):
    goal = factory.label_goal(stories("a"), dev={"a": [spends(calls=99)]})

    goal.reply("/factory budget 100", by="triager")
    goal.reply("/factory budget plenty")

    assert "Give the new total" in goal.comments[-1]
    assert "of $2.00" in goal.status
    factory.expect("is used up")


def test_a_dead_job_is_charged_its_slice(factory, spends):
    factory.configure(budget_usd=20, max_parallel=2, prices=PRICES)
    goal = factory.label_goal(
        stories("a"),
        dev={"a": [spends(calls=1)]},
        until=lambda _: any(job.reserved_usd for job in factory.ledger.jobs.values()),
    )

    factory.kill(*factory.runners)
    factory.watchdog()

    assert goal.done
    assert "$5.00 of $20.00" in goal.status


def test_the_cost_shows_on_the_pull_request(factory, spends):
    goal = factory.label_goal(stories("a"), dev={"a": [spends(calls=1)]})

    assert "Model cost of this task so far: $0." in goal.task("a").pull_request["body"]
    assert "$0.00" not in goal.task("a").pull_request["body"]


def test_an_outage_is_waited_out_and_costs_no_attempt(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [raises(Unavailable("Overloaded."))] * 4})
    for _ in range(3):
        factory.watchdog(after=timedelta(minutes=15))

    assert goal.done
    assert factory.file("a.txt") == "attempt 1\n"


def test_a_bad_key_stops_at_once_and_says_so(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [raises(NotSetUp("The key was refused."))]})

    assert "The key was refused." in goal.task("a").comments[-1]
    assert len(factory.script.dev_prompts["a"]) == 1


def test_the_days_budget_bounds_all_goals_together_and_comes_again_at_midnight(factory, spends):
    factory.configure(prices=PRICES, daily_budget_usd=2, review="checks")
    assert factory.label_goal(stories("a"), dev={"a": [spends(3)]}).done
    second = factory.label_goal(stories("b"), dev={"b": [spends(9)]})
    third = factory.label_goal(stories("c"))

    assert 2 <= factory.ledger.spending.usd < 2.6  # the last call began within it
    assert "The day's budget of $2.00 is used up" in second.status
    assert "waits its turn" in third.status

    factory.watchdog(after=timedelta(hours=16))
    assert second.done
    assert third.done
