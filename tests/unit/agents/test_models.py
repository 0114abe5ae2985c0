import importlib.util
from dataclasses import replace

import pytest

from bot.agents.model import (
    InvalidReply,
    Query,
    Tool,
    ToolsUsedUp,
    WithImage,
    ask_with_one_correction,
)
from bot.agents.models import Models
from bot.agents.tools import ReadFile, tools_for
from bot.config import Config, ModelChoice
from bot.config.providers import provider_of
from bot.demo.scripted_model import HttpError, Json, Text, ToolCall
from bot.errors import FactoryError, NotSetUp, OutOfBudget, Unavailable
from bot.frozen import Frozen
from bot.images import Image
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway
from tests.support import responses_api
from tests.support.dialects import MODELS, record_bodies
from tests.support.engines import keys_for, scripted_gateway
from tests.support.scripted_model import ScriptedModel


class Answer(Frozen):
    word: str


DONE = Json({"word": "done"})
READ = ToolCall("read_file", {"path": "a.txt"})


@pytest.fixture(params=MODELS, ids=lambda model: model.provider)
def query(request):
    return Query(Answer, request.param, "Be brief.", "Say a word.")


@pytest.fixture
def query_with_tools(query, tree_of):
    return replace(query, tools=tools_for(tree_of({"a.txt": "apple"})))


def test_the_key_and_endpoint_come_from_the_gateway_alone(api, model, query, monkeypatch):
    for name in keys_for(""):
        monkeypatch.setenv(name, "another")
    api.script = lambda request: DONE

    assert model.ask(query) == Answer(word="done")
    assert [(seen.system, seen.schema_title) for seen in api.requests] == [("Be brief.", "Answer")]


@pytest.mark.parametrize("effort", [None, "low", "xhigh"])
def test_the_effort_is_sent_if_there_is_one(api, model, query, effort):
    api.script = lambda request: DONE

    model.ask(replace(query, model=replace(query.model, effort=effort)))
    assert [seen.effort for seen in api.requests] == [effort]


def test_tool_results_go_back_to_the_model(api, model, query_with_tools):
    calls = [READ, ToolCall("list_files", {}), ToolCall("search_files", {"pattern": "pp"})]
    api.script = lambda request: DONE if request.tool_results else calls

    assert model.ask(query_with_tools).word == "done"
    texts = [result.text for result in api.requests[-1].tool_results]
    assert texts == ["1\tapple", "a.txt", "a.txt:1:apple"]


def test_a_bad_tool_call_is_an_error_for_the_model(api, model, query_with_tools):
    calls = [
        ToolCall("write_file", {}),
        ToolCall("read_file", {"file": 3}),
        ToolCall("read_file", {"path": "a.txt", "first_line": 9}),
        ToolCall("list_files", {"folder": "\0"}),
        ToolCall("search_files", {"pattern": "("}),
        ToolCall("search_files", {"pattern": "\0"}),
    ]
    api.script = lambda request: DONE if request.tool_results else calls

    assert model.ask(query_with_tools).word == "done"
    results = api.requests[-1].tool_results
    assert [r.is_error or r.text.startswith("Error: ") for r in results] == [True] * len(calls)


@pytest.mark.parametrize(("rounds", "text"), [(2, "apple"), (20, "apple" * 80_000)], ids="ab")
def test_endless_tool_use_ends_in_an_answer(api, model, query, rounds, text):
    api.script = lambda request: READ if request.tools else DONE

    asked = replace(with_one_tool(query, lambda call: text), max_rounds=rounds)

    assert model.ask(asked).word == "done"
    served = [it for it in api.requests[-1].tool_results if it.text.strip() == text]
    assert len(served) == (2 if rounds == 2 else 1)
    assert len(api.requests) == len(served) + 2


def with_one_tool(query, run):
    return replace(query, tools=(Tool("read_file", ReadFile, run),))


def test_a_model_whose_tools_are_used_up_has_to_answer(api, model, query):
    def used_up(call):
        raise ToolsUsedUp("Your time is up.")

    api.script = lambda request: DONE if "Answer now" in request.text else READ

    assert model.ask(with_one_tool(query, used_up)).word == "done"
    assert [it.tools for it in api.requests] == [("read_file",)] * 2  # so the cache still holds


def test_a_writers_image_is_sent_with_its_name(api, model, query):
    api.script = lambda request: DONE

    model.ask(replace(query, images=(Image("mock-up.png", "image/png", b"\x89PNG\r\n"),)))

    assert "attached this image, as mock-up.png" in api.requests[-1].text


@pytest.mark.parametrize("query", MODELS[:2], indirect=True)
def test_a_tools_image_reaches_the_model(api, model, query):
    api.script = lambda request: DONE if request.tool_results else READ

    model.ask(with_one_tool(query, lambda call: WithImage("A page.", b"\xff\xd8 pixels")))

    [result] = api.requests[-1].tool_results
    assert (result.text.strip(), result.images) == ("A page.", (b"\xff\xd8 pixels",))


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (Text('{"word": "whole"}', "max_tokens"), InvalidReply, "cut off"),
        (Text('{"word": "whole"}', "refusal"), NotSetUp, "declined.*models.fallback"),
        (Json({"other": 1}), InvalidReply, "word: Field required"),
        (Text("Lorem\nipsum"), InvalidReply, "reply of {model} is invalid.*It was: Lorem ipsum"),
        (Text('{"word": "whole"}', None), Unavailable, "broke off"),
        (HttpError(429, retry_after=0.001), Unavailable, "unavailable"),
        (HttpError(529, retry_after=0.001), Unavailable, "unavailable"),
        (HttpError(401), NotSetUp, "check {key}"),
        (HttpError(403), NotSetUp, "check {key}"),
        (HttpError(402, retry_after=0.001), NotSetUp, "{key} cannot pay"),
        (HttpError(400, "Your credit balance is too low."), NotSetUp, "cannot pay"),
        (HttpError(400, "This model does not support effort."), NotSetUp, "check `effort`"),
        (HttpError(400, "The prompt is too long."), NotSetUp, "too long"),
        (HttpError(400, "A field is wrong."), FactoryError, "field is wrong"),
    ],
)
def test_a_failure_is_never_a_reply(api, model, query, reply, error, words):
    api.script = lambda request: reply

    key = "ANTHROPIC_API_KEY" if query.model.provider == "anthropic" else "OPENAI_API_KEY"

    with pytest.raises(error, match=words.format(key=key, model=query.model.name)) as raised:
        model.ask(query)
    assert raised.type is error


@pytest.mark.parametrize("name", ["claude-opus-99", "gpt-99"])
def test_an_unknown_model_is_named(model, name):
    with pytest.raises(NotSetUp, match=f"{name} was not found"):
        model.ask(
            Query(Answer, ModelChoice(name, provider=provider_of(name)), "Be brief.", "Say a word.")
        )


def test_a_conversation_ends_with_the_budget(query_with_tools):
    with (
        scripted_gateway(lambda request: READ, reserve=lambda spent: 1e-9) as gateway,
        pytest.raises(OutOfBudget),
    ):
        Models(gateway).ask(query_with_tools)


def test_the_name_tells_the_provider():
    assert set(map(provider_of, ["gpt-6-luna", "o3-pro", "ft:gpt-5.5:acme::1"])) == {"openai"}
    assert set(map(provider_of, ["claude-opus-5-6", "opus"])) == {"anthropic"}


def test_a_missing_sdk_names_the_extra(model, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(NotSetUp, match="`openai` extra"):
        model.ask(Query(Answer, MODELS[1], "Be brief.", "Say a word."))


def in_turn(*replies):
    left = list(replies)
    return lambda request: left.pop(0)


@pytest.mark.parametrize("trouble", [HttpError(529), HttpError(500), Text("{", None)])
def test_a_passing_error_repeats_only_its_round(api, model, query, trouble):
    reads = []
    api.script = in_turn(READ, READ, trouble, DONE)

    assert model.ask(with_one_tool(query, lambda call: reads.append(call) or "a")).word == "done"
    assert len(reads) == 2
    assert api.requests[3] == api.requests[2]


@pytest.mark.parametrize("first", [Json({"word": "wrong"}), Text('{"word', "max_tokens")])
def test_a_correction_continues_the_conversation(api, model, query_with_tools, first):
    api.script = in_turn(READ, first, DONE)

    reply = ask_with_one_correction(model, query_with_tools, lambda reply: ["It is wrong."])

    assert reply.word == "done"
    *_, before, corrected = api.requests
    assert corrected.text.startswith(before.text)
    assert "What was wrong with it" in corrected.text.removeprefix(before.text)
    assert len(corrected.tool_results) == 1


SCHEMA_FAILURES = [
    Text("{", "schema_enforcement_failed"),
    HttpError(400, "The structured output could not be completed to match the schema."),
]


@pytest.mark.parametrize("failure", SCHEMA_FAILURES, ids=["stop reason", "bedrock"])
def test_schema_enforcement_failure_resends_the_request_and_keeps_the_correction(
    api, model, failure
):
    query = with_one_tool(Query(Answer, MODELS[0], "Be brief.", "Say a word."), lambda call: "a")
    api.script = in_turn(READ, failure, failure, Json({}), DONE)

    assert ask_with_one_correction(model, query).word == "done"
    assert api.requests[1] == api.requests[2] == api.requests[3]


@pytest.mark.parametrize("failure", SCHEMA_FAILURES, ids=["stop reason", "bedrock"])
def test_schema_enforcement_resends_are_bounded(api, model, failure):
    api.script = lambda request: failure

    with pytest.raises(InvalidReply, match=r"claude-opus-5-6.*schema_enforcement_failed"):
        model.ask(Query(Answer, MODELS[0], "Be brief.", "Say a word."))
    assert len(api.requests) == 3


@pytest.mark.parametrize(("max_seconds", "ttl"), [(0, None), (300, None), (600, "1h")])
def test_cache_ttl_outlasts_the_tool_timeout(max_seconds, ttl):
    app, bodies = record_bodies(ScriptedModel(lambda request: DONE).app)
    tools = (Tool("read_file", ReadFile, str, max_seconds),)

    with serve_on_loopback(app) as url, Gateway(keys_for(url)) as gateway:
        Models(gateway).ask(Query(Answer, MODELS[0], "Be brief.", "Say.", tools, shared="A goal."))

    blocks = [*bodies[0]["system"], *bodies[0]["messages"][0]["content"]]
    assert [block["cache_control"].get("ttl") for block in blocks] == [ttl] * 3


@pytest.mark.parametrize(
    ("settings", "second"),
    [
        ({}, "claude-sonnet-5"),
        ({"models": {"fallback": "gpt-6.1-sol"}}, "gpt-6.1-sol"),
        ({"models": {"qa": "gpt-6-luna"}}, "gpt-6.2-sol"),
    ],
)
def test_a_refusal_is_tried_on_another_model(api, model, settings, second):
    choice = Config(**settings).model_for("qa")
    api.script = in_turn(Text("No.", "refusal"), Json({}), DONE)

    assert ask_with_one_correction(model, Query(Answer, choice, "Be brief.", "Say.")).word == "done"
    assert [it.model for it in api.requests] == [choice.name, second, second]
    assert api.requests[0].text == api.requests[1].text


def test_a_request_that_a_content_filter_refuses_is_tried_on_another_model(api, model, query):
    choice = replace(query.model, fallback=ModelChoice("claude-sonnet-5"))
    api.script = in_turn(HttpError(400, "Output blocked by content filtering policy"), DONE)

    assert model.ask(replace(query, model=choice)).word == "done"
    assert [it.model for it in api.requests] == [choice.name, "claude-sonnet-5"]


def test_two_refusals_stop_with_both_names(api, model):
    api.script = lambda request: Text("No.", "refusal")

    with pytest.raises(NotSetUp, match=r"claude-opus-5-6 declined.*so did claude-sonnet-5 "):
        model.ask(Query(Answer, Config().model_for("qa"), "Be brief.", "Say a word."))


@pytest.mark.parametrize("query", MODELS[::2], indirect=True)
def test_a_provider_without_structured_output_gets_the_schema_in_words(api, model, query):
    refusal = HttpError(400, "Structured outputs are not supported.")
    fenced = Text('```json\n{"word": "done"}\n```')
    api.script = lambda request: refusal if request.schema_title else fenced

    assert model.ask(query).word == "done"
    assert api.requests[-1].text.count('"title": "Answer"') == 1


def test_a_compatible_model_reads_first_and_gets_the_schema_in_a_call_of_its_own(api, model):
    query = with_one_tool(Query(Answer, MODELS[2], "Be brief.", "Say a word."), lambda call: "a")
    api.script = in_turn(READ, Text("I have read it."), DONE)

    assert model.ask(query).word == "done"
    sent = [(it.tools, it.schema_title) for it in api.requests]
    assert sent == [(("read_file",), None), (("read_file",), None), ((), "Answer")]


def test_a_compatible_model_that_cannot_see_is_told_that_an_image_is_left_out(api, model):
    image = Image("mock-up.png", "image/png", b"\x89PNG\r\n")
    api.script = in_turn(HttpError(400, "This model does not support image input."), DONE)

    model.ask(Query(Answer, MODELS[2], "Be brief.", "Say a word.", images=(image,)))

    assert "An image is left out here" in api.requests[-1].text


def test_a_compatible_model_that_cannot_call_tools_does_not_judge_unread(api, model):
    query = with_one_tool(Query(Answer, MODELS[2], "Be brief.", "Say a word."), lambda call: "a")
    api.script = lambda request: HttpError(400, "gemma3 does not support tools")

    with pytest.raises(NotSetUp, match="not set up to call tools"):
        model.ask(query)


def test_a_local_server_needs_no_key_and_costs_nothing():
    with (
        serve_on_loopback(ScriptedModel(lambda request: DONE).app) as url,
        Gateway({"COMPATIBLE_BASE_URL": f"{url}/v1"}) as gateway,
    ):
        assert Models(gateway).ask(Query(Answer, MODELS[2], "Be brief.", "Say.")).word == "done"
        assert gateway.cost_usd == 0


def test_commentary_is_not_part_of_the_answer(api, model, monkeypatch):
    whole = responses_api._response

    def with_commentary(body, reply):
        response = whole(body, reply)
        comment = responses_api._message(Text("Let me see.")) | {"phase": "commentary"}
        response["output"][-1:] = [comment, response["output"][-1] | {"phase": "final_answer"}]
        return response

    monkeypatch.setattr(responses_api, "_response", with_commentary)
    api.script = lambda request: DONE

    assert model.ask(Query(Answer, MODELS[1], "Be brief.", "Say a word.")).word == "done"
