"""What a model's trouble costs a goal. Every reply is scripted, the API's errors too."""

import httpx
import pytest

from bot.agents.consult import TaskAnswer
from bot.agents.engines import Outcome, Report
from bot.agents.planning_replies import Breakdown
from bot.agents.task import Summary
from bot.config.roles import CHEAP_MODEL
from bot.demo.scripted_model import HttpError, ScriptedModel, Text
from bot.errors import NotSetUp, Unavailable
from bot.plans.model import Prd
from bot.serving import serve_on_loopback
from tests.stories.scripted import asks, raises, stories


@pytest.fixture
def api(factory):
    model = ScriptedModel(lambda request: Text("A scripted reply."))
    with serve_on_loopback(model.app) as url:
        factory.environ |= {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": url}
        yield model


def calls_the_model(factory):
    """A dev agent that knows no more of an error than that it has failed."""

    def act(assignment, room):
        access = factory.script.gateway.access()
        headers = {"x-api-key": access.token, "anthropic-version": "2023-06-01"}
        said = {"role": "user", "content": "Many words. " * 10_000}
        body = {"model": "claude-sonnet-5-6", "max_tokens": 9, "messages": [said]}
        answer = httpx.post(
            f"{access.url}/v1/messages", json=body, headers=headers, trust_env=False
        )
        (room.worktree / "a.txt").write_text("a")
        return Report(Outcome.FINISHED if answer.is_success else Outcome.FAILED)

    return act


def test_a_spend_limit_stops_the_task_with_its_fix_and_costs_no_attempt(factory, api):
    factory.configure(max_bounces=1)
    works = api.script
    api.script = lambda request: HttpError(400, "You have reached your specified API usage limits.")

    goal = factory.label_goal(stories("a"), dev={"a": [calls_the_model(factory)] * 2})

    task = goal.task("a")
    assert "has reached a spend limit" in task.comments[-1]
    assert "Raise it in the provider's console" in task.comments[-1]
    assert "The agent failed" not in task.comments[-1]
    assert len(api.requests) == 1

    api.script = works
    factory.expect("I am trying again")
    task.reply("/factory retry")
    assert goal.done


def test_the_closing_report_gives_the_cost_by_role(factory, api):
    goal = factory.label_goal(stories("a"), dev={"a": [calls_the_model(factory)]})

    assert "Cost by role: dev $0.06." in goal.comments[-1]


def test_an_outage_of_the_task_agent_does_not_have_the_prd_written_again(factory):
    factory.script.replies[Breakdown].append(raises(Unavailable("The model API is overloaded.")))

    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=10)

    assert goal.done
    assert (len(factory.script.asked_for(Prd)), len(factory.script.asked_for(Breakdown))) == (1, 2)


@pytest.mark.parametrize(("reply", "prds"), [("/factory retry", 1), ("/factory replan Less.", 2)])
def test_a_kept_prd_holds_until_a_person_says_something_new(factory, reply, prds):
    factory.script.replies[Breakdown].append(raises(NotSetUp("The model x was not found.")))
    goal = factory.label_goal(stories("a"))
    assert "The model x was not found." in goal.comments[-1]

    factory.expect("ing again")
    goal.reply(reply)

    assert goal.done
    assert len(factory.script.asked_for(Prd)) == prds


def test_the_summary_is_written_by_the_cheap_model(factory):
    assert factory.label_goal(stories("a")).done
    assert [query.model.name for query in factory.script.asked_for(Summary)] == [CHEAP_MODEL]


def test_an_account_problem_in_a_side_job_is_named_once_and_stops_nothing(factory):
    factory.configure(start_early=False)
    factory.script.replies[TaskAnswer] += [raises(NotSetUp("The model x was not found."))] * 2
    dev = {"a": [asks("Which zone?")], "b": [asks("Which unit?")]}

    goal = factory.label_goal(stories("a", "b", "c"), dev=dev)

    assert sum("The model x was not found." in it for it in goal.comments) == 1
    assert "Which zone?" in goal.task("a").comments[-1]
    assert "Which unit?" in goal.task("b").comments[-1]
    assert goal.task("c").merged
