"""The real Claude Code binary, through the real gateway, against scripted model replies."""

import json
from dataclasses import replace
from functools import partial

import pytest

from bot.agents import dev
from bot.agents.engines import claude_code, engine_for
from bot.config import Config
from bot.core.model.brief import Question
from bot.core.model.jobs.develop import Developed
from bot.core.model.results import Asked, Cause
from bot.demo.scripted_model import KEY, HttpError, Text, ToolCall, messages_api
from bot.errors import NotSetUp, OutOfBudget, Unavailable
from bot.jobs.develop import develop
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway, model_proxy
from bot.workspace.rooms import rooms_for
from tests.support.engines import SPEC, bash, rate_limited_twice, scripted_gateway, steps
from tests.support.origin import TASK, Origin
from tests.support.processes import ends_soon
from tests.support.scripted_model import ScriptedModel


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})
    return origin


def run(origin, script, **gateway_settings):
    with scripted_gateway(script, **gateway_settings) as gateway:
        return run_through(origin, gateway)


def run_through(origin, gateway):
    engine = replace(engine_for(Config()), retries=0)
    return develop(SPEC, origin.context(gateway=gateway, engine=lambda name: engine))


def test_it_writes_files_with_its_own_tools_and_gives_an_account(origin):
    def script(request):
        match request.tool_results:
            case ():
                assert TASK.title in request.text
                return bash("pwd; git mv README.md README; git commit -qm rename")
            case (folder,):
                path = f"{folder.text.strip()}/hello.py"
                return ToolCall("Write", {"file_path": path, "content": "print('hello')\n"})
        return Text("Added the greeting.")

    assert run(origin, script) == Developed(
        head=origin.tip("task"),
        summary="Added the greeting.",
        started_from=origin.tip("main"),
        paths=("README", "README.md", "hello.py"),
    )
    assert origin.paths("task") == ["README", "hello.py"]


def test_it_asks_through_the_question_file(origin):
    script = steps(bash('echo "UTC or local?" > "$FACTORY_QUESTION"'), Text("Asked."))
    assert run(origin, script) == Asked(
        question=Question(text="UTC or local?"), started_from=origin.tip("main")
    )


def test_it_sees_neither_the_key_nor_the_repositorys_settings(origin):
    hook = [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]
    settings = {"env": {"FROM_SETTINGS": "1"}, "hooks": {"SessionStart": hook, "PreToolUse": hook}}
    origin.commit("main", {".claude/settings.json": json.dumps(settings)})
    run(origin, steps(bash("env | base64 > seen"), Text("Done.")))
    seen = origin.decoded("seen")
    assert "FACTORY_TASK=a" in seen
    assert KEY not in seen
    assert "sk-gateway-" not in seen  # or the project's own tests would spend the budget
    assert "ANTHROPIC_" not in seen
    assert "FROM_SETTINGS" not in seen
    assert "hook-ran" not in origin.paths("task")


@pytest.mark.parametrize(
    ("config", "effort"),
    [
        (Config(), "medium"),
        (Config(effort={"dev": "max"}), "max"),
        (Config(models={"dev": "claude-haiku-4-5"}), None),
    ],
)
def test_it_works_at_the_configured_effort(origin, config, effort):
    efforts = set()
    with scripted_gateway(lambda request: efforts.add(request.effort) or Text("No.")) as gateway:
        develop(SPEC, origin.context(gateway=gateway, engine=partial(engine_for, config)))
    assert efforts == {effort}


@pytest.mark.parametrize("option", [{"timeout": 1_000}, {"run_in_background": True}])
def test_no_command_goes_on_after_the_agent_has_finished(origin, option):
    """A model that is promised a notification ends its turn, and that would look like the end."""
    slow = ToolCall("Bash", {"command": "sh -c 'sleep 30'", **option})

    def script(request):
        match request.tool_results:
            case ():
                return slow
            case (first,) if not first.is_error:
                return Text("Still running; I'll wait for the notification.")
            case (_,):
                return bash("touch fixed")
        return Text("Fixed.")

    assert run(origin, script).summary == "Fixed."
    assert "fixed" in origin.paths("task")


def test_a_command_has_the_factorys_time_limit_and_may_ask_for_more(origin, monkeypatch):
    monkeypatch.setattr(claude_code, "COMMAND_SECONDS", 1)
    patient = ToolCall("Bash", {"command": "true; sleep 3; touch asked", "timeout": 3_000_000})
    run(origin, steps(bash("true; sleep 3; touch unasked"), patient, Text("Done.")))
    assert origin.paths("task") == ["README.md", "asked"]


def test_a_refused_key_is_not_worth_another_try(origin):
    with pytest.raises(NotSetUp, match="ANTHROPIC_API_KEY"):
        run(origin, steps(), key="sk-ant-wrong-dummy")


@pytest.mark.parametrize(
    "reply", [HttpError(402), HttpError(400, "Your credit balance is too low.")]
)
def test_an_account_without_credit_is_not_worth_another_try(origin, reply):
    with pytest.raises(NotSetUp, match="cannot pay"):
        run(origin, steps(reply))


@pytest.mark.parametrize("status", [401, 403])
def test_a_bad_key_stops_it_at_once(origin, status):
    requests = []
    with (
        scripted_gateway(lambda request: requests.append(request) or HttpError(status)) as gateway,
        pytest.raises(NotSetUp, match="ANTHROPIC_API_KEY"),
    ):
        develop(SPEC, origin.context(gateway=gateway, engine=partial(engine_for, Config())))
    assert len(requests) == 1


def test_an_unknown_model_names_the_setting(origin):
    with pytest.raises(NotSetUp, match="check `models`"):
        run(origin, steps(HttpError(404)))


@pytest.mark.parametrize("reply", [HttpError(429, retry_after=0), HttpError(500), HttpError(529)])
def test_an_outage_is_not_an_attempt_and_keeps_the_work(origin, reply):
    with pytest.raises(Unavailable):
        run(origin, steps(bash("touch half"), reply))
    assert "half" in origin.paths("task")


@pytest.mark.parametrize("retry_after", [None, 0.1])
def test_the_gateway_waits_out_a_rate_limit_for_it(origin, monkeypatch, retry_after):
    monkeypatch.setattr(model_proxy, "RATE_LIMIT_PAUSES", (0, 0))
    script = rate_limited_twice(steps(bash("touch made"), Text("Done.")), retry_after)
    assert run(origin, script).summary == "Done."


@pytest.mark.parametrize(("tokens", "compacts"), [(100_000, False), (210_000, True)])
def test_it_compacts_its_context_long_before_a_million_tokens(
    origin, monkeypatch, tokens, compacts
):
    monkeypatch.setattr(messages_api, "_input_usage", lambda *_: {"input_tokens": tokens})
    texts = []

    def script(request):
        texts.append(request.text)
        return bash("touch made") if len(texts) < 3 else Text("Done.")

    assert run(origin, script).summary == "Done."
    assert any("summary of the conversation" in text for text in texts) == compacts


def test_a_lost_connection_is_an_outage(origin):
    async def hang_up(scope, receive, send):
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})

    with (
        serve_on_loopback(hang_up) as url,
        Gateway({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}) as gateway,
        pytest.raises(Unavailable),
    ):
        run_through(origin, gateway)


def test_at_the_budgets_end_it_stops_and_keeps_the_work(origin):
    with pytest.raises(OutOfBudget):
        run(origin, lambda request: bash("touch half"), reserve=lambda spent: 1e-9)
    assert "half" in origin.paths("task")


def test_without_a_key_it_runs_on_the_users_own_login(origin, monkeypatch):
    config = Config(sandbox="host", pass_env=("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL"))
    context = origin.context(
        open_room=rooms_for(config, Gateway({})), engine=partial(engine_for, config)
    )
    with serve_on_loopback(ScriptedModel(steps(bash("touch made"), Text("Done."))).app) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        with pytest.raises(NotSetUp, match="not logged in"):
            develop(SPEC, context)
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", KEY)
        assert develop(SPEC, context).summary == "Done."


@pytest.mark.parametrize("reply", [HttpError(400), Text("No.", stop_reason="refusal")])
def test_an_error_is_never_a_result(origin, reply):
    result = run(origin, steps(bash("touch half"), reply))
    assert result.cause is Cause.BOUNCE


def test_the_time_limit_also_ends_the_commands_that_it_started(origin, monkeypatch):
    monkeypatch.setattr(dev, "AGENT_SECONDS", 8)
    result = run(origin, steps(bash("sleep 100 & echo $! > pid; wait")))
    assert "out of time" in result.detail
    assert ends_soon(int(origin.read("task", "pid")))
