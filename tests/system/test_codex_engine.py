"""The real Codex binary, through the real gateway, against scripted model replies."""

import json
import os
from dataclasses import replace
from functools import partial

import pytest

from bot.agents import dev
from bot.agents.engines import engine_for
from bot.config import Config, Models
from bot.core.model.brief import Question
from bot.core.model.jobs.develop import Developed
from bot.core.model.results import Asked, Cause
from bot.demo.scripted_model import KEY, HttpError, Text
from bot.errors import NotSetUp, OutOfBudget, Unavailable
from bot.jobs.develop import develop
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway, model_proxy
from bot.workspace.rooms import rooms_for
from tests.support.engines import SPEC, codex_shell, rate_limited_twice, scripted_gateway, steps
from tests.support.origin import TASK, Origin
from tests.support.processes import ends_soon
from tests.support.scripted_model import ScriptedModel

CONFIG = Config(engine="codex", sandbox="host")


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})
    return origin


def run(origin, script, config=CONFIG, **gateway_settings):
    engine = replace(engine_for(config), retries=0)
    with scripted_gateway(script, **gateway_settings) as gateway:
        return develop(SPEC, origin.context(gateway=gateway, engine=lambda name: engine))


@pytest.mark.parametrize(("setting", "effort"), [({}, "medium"), ({"codex": "xhigh"}, "xhigh")])
def test_it_works_at_the_configured_effort(origin, setting, effort):
    efforts = set()
    config = Config(engine="codex", sandbox="host", effort=setting)
    run(origin, lambda request: efforts.add(request.effort) or Text("No."), config)
    assert efforts == {effort}


def test_it_writes_files_with_its_own_tools_and_gives_an_account(origin):
    def script(request):
        assert TASK.title in request.text
        assert "exec" in request.tools
        work = codex_shell("git mv README.md README; git commit -qm rename; touch hello.py")
        return Text("Added the greeting.") if request.tool_results else work

    assert run(origin, script) == Developed(
        head=origin.tip("task"),
        summary="Added the greeting.",
        started_from=origin.tip("main"),
        paths=("README", "README.md", "hello.py"),
    )
    assert origin.paths("task") == ["README", "hello.py"]


def test_it_asks_through_the_question_file(origin):
    script = steps(codex_shell('echo "UTC or local?" > "$FACTORY_QUESTION"'), Text("Asked."))
    assert run(origin, script) == Asked(
        question=Question(text="UTC or local?"), started_from=origin.tip("main")
    )


def test_it_has_the_rooms_path_but_neither_the_key_nor_the_repositorys_settings(origin):
    settings = """
        shell_environment_policy.set.FROM_SETTINGS = "1"
        mcp_servers.planted = {command = "touch", args = ["ran"]}
    """
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}}
    origin.commit("main", {".codex/config.toml": settings, ".codex/hooks.json": json.dumps(hooks)})
    run(origin, steps(codex_shell("env | base64 > seen"), Text("Done.")))
    seen = origin.decoded("seen")
    assert "FACTORY_TASK=a" in seen
    assert os.environ["PATH"] in seen
    assert KEY not in seen
    assert "OPENAI_" not in seen  # or the project's own tests would spend the budget
    assert "sk-gateway-" not in seen
    assert "FROM_SETTINGS" not in seen
    assert "ran" not in origin.paths("task")


@pytest.mark.parametrize("model", [Models().codex, "gpt-6.1-sol"])
def test_it_is_offered_neither_subagents_nor_questions_that_nobody_sees(origin, model):
    requests = []
    config = Config(engine="codex", sandbox="host", models={"codex": model})
    run(origin, lambda request: requests.append(request) or Text("No."), config)
    assert "exec" in requests[0].tools
    assert [name for name in requests[0].tools if "agent" in name or "user" in name] == []


@pytest.mark.parametrize("retry_after", [None, 0.1])
def test_the_gateway_waits_out_a_rate_limit_for_it(origin, monkeypatch, retry_after):
    monkeypatch.setattr(model_proxy, "RATE_LIMIT_PAUSES", (0, 0))
    script = rate_limited_twice(steps(codex_shell("touch made"), Text("Done.")), retry_after)
    assert run(origin, script).summary == "Done."


def test_a_refused_key_is_not_worth_another_try(origin):
    with pytest.raises(NotSetUp, match="OPENAI_API_KEY"):
        run(origin, steps(), key="sk-wrong-dummy")


def test_an_account_without_credit_is_not_an_outage(origin):
    with pytest.raises(NotSetUp, match="cannot pay"):
        run(origin, steps(HttpError(402)))


def test_an_unknown_model_is_named(origin):
    with pytest.raises(NotSetUp, match="gpt-99 was not found"):
        run(origin, steps(), Config(engine="codex", models=Models(codex="gpt-99")))


@pytest.mark.parametrize(
    "reply", [HttpError(429, retry_after=0), *map(HttpError, (500, 502, 529)), Text("Do", None)]
)
def test_an_outage_is_not_an_attempt_and_keeps_the_work(origin, reply):
    with pytest.raises(Unavailable):
        run(origin, steps(codex_shell("touch half"), reply))
    assert "half" in origin.paths("task")


def test_at_the_budgets_end_it_stops_and_keeps_the_work(origin):
    with pytest.raises(OutOfBudget):
        run(origin, lambda request: codex_shell("touch half"), reserve=lambda spent: 1e-9)
    assert "half" in origin.paths("task")


@pytest.mark.parametrize("reply", [HttpError(400), Text("Half a", "max_tokens")])
def test_an_error_is_never_a_result(origin, reply):
    assert run(origin, steps(codex_shell("touch half"), reply)).cause is Cause.BOUNCE


def test_the_time_limit_also_ends_the_commands_that_it_started(origin, monkeypatch):
    monkeypatch.setattr(dev, "AGENT_SECONDS", 5)
    result = run(origin, steps(codex_shell("sleep 100 & echo $! > pid; wait")))
    assert "out of time" in result.detail
    assert ends_soon(int(origin.read("task", "pid")))


def test_without_a_key_it_runs_on_the_users_own_login(origin, tmp_path, monkeypatch):
    config = Config(engine="codex", sandbox="host", pass_env="CODEX_HOME")
    context = origin.context(
        open_room=rooms_for(config, Gateway({})), engine=partial(engine_for, config)
    )
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": KEY}))
    model = ScriptedModel(steps(codex_shell("touch made"), Text("Done.")))
    with serve_on_loopback(model.app) as url:
        (tmp_path / "config.toml").write_text(f"""
            model_provider = "own"
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{plugins = false, apps = false}}
            [model_providers.own]
            name = "own"
            base_url = "{url}/v1"
            requires_openai_auth = true
        """)
        assert develop(SPEC, context).summary == "Done."
