"""How a run of `engine: command` is named, by what the gateway saw of it."""

import json
import shlex
import sys

import pytest

from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import Developed
from bot.core.model.results import Cause
from bot.demo.scripted_model import KEY, HttpError, Text
from bot.errors import NotSetUp, OutOfBudget, Unavailable
from bot.jobs.develop import develop
from bot.workspace.gateway import Gateway
from tests.support.engines import SPEC, scripted_gateway
from tests.support.origin import Origin

CLIENT = """
import os, sys, urllib.request
name, path, body = sys.argv[1:]
headers = {"authorization": "Bearer " + os.environ[name + "_API_KEY"], "anthropic-version": "1"}
url = os.environ[name + "_BASE_URL"] + path
urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)).read()
"""


def call(name, path, **body):
    return shlex.join([sys.executable, "-c", CLIENT, name, path, json.dumps(body)])


HELLO = [{"role": "user", "content": "Hello"}]
ANTHROPIC = call("ANTHROPIC", "/v1/messages", model="claude-opus-5-6", max_tokens=9, messages=HELLO)
OPENAI = call("OPENAI", "/responses", model="gpt-6.1-sol", input=HELLO)

SHOW = "env | base64 > seen"


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})
    return origin


def run(origin, agent, script, **gateway_settings):
    with scripted_gateway(script, **gateway_settings) as gateway:
        return develop(SPEC, origin.context(f"touch half; {agent}", gateway=gateway))


@pytest.mark.parametrize("agent", [ANTHROPIC, OPENAI], ids=["anthropic", "openai"])
def test_its_calls_are_metered_and_it_never_has_the_key(origin, agent):
    with scripted_gateway(lambda request: Text("Hi")) as gateway:
        result = develop(SPEC, origin.context(f"{agent}; {SHOW}", gateway=gateway))
    assert isinstance(result, Developed)
    assert gateway.cost_usd > 0
    assert KEY not in origin.decoded("seen")


def test_it_gets_no_variables_for_a_provider_that_has_no_key(origin):
    with Gateway({"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "http://127.0.0.1/unused"}) as gateway:
        develop(SPEC, origin.context(SHOW, gateway=gateway))
    assert "OPENAI_API_KEY" in origin.decoded("seen")
    assert "ANTHROPIC" not in origin.decoded("seen")


@pytest.mark.parametrize("agent", [ANTHROPIC, OPENAI], ids=["anthropic", "openai"])
@pytest.mark.parametrize(
    ("status", "error"), [(429, Unavailable), (401, NotSetUp), (402, NotSetUp), (404, NotSetUp)]
)
def test_the_providers_trouble_is_not_an_attempt(origin, agent, status, error):
    with pytest.raises(error):
        run(origin, agent, lambda request: HttpError(status))
    assert "half" in origin.paths("task")


def test_a_bad_request_is_the_agents_failure(origin):
    assert run(origin, OPENAI, lambda request: HttpError(400)).cause is Cause.BOUNCE


def test_an_outage_that_passed_does_not_excuse_a_failure(origin):
    def script(request):
        return HttpError(529) if request.model.startswith("claude") else Text("Hi")

    assert run(origin, f"{ANTHROPIC} || {OPENAI}; exit 1", script).cause is Cause.BOUNCE


@pytest.mark.parametrize("status", [0, 1])
def test_a_run_that_the_budget_cut_short_is_neither_done_nor_failed(origin, status):
    with pytest.raises(OutOfBudget):
        run(origin, f"{OPENAI} || exit {status}", None, reserve=lambda spent: 0)
    assert "half" in origin.paths("task")


def test_logs_are_cut_to_their_useful_part(origin, tmp_path):
    noisy = "echo first; seq 70000; echo the cause; exit 1"
    spec = SPEC.model_copy(update={"environment": Environment(setup=(noisy,))})
    failure = develop(spec, origin.context(f"cat > {tmp_path}/prompt; {noisy}"))
    for text in (failure.detail, (tmp_path / "prompt").read_text()):
        assert "first\n1\n" in text
        assert "70000\nthe cause" in text
        assert len(text) < 20_000
