"""A conversation that exceeds the model's context window."""

import json
from contextlib import contextmanager

import pytest

from bot.agents.conversation import CallResult
from bot.agents.model import Query, Tool, WithImage
from bot.agents.models import Models
from bot.agents.tool_results import MIN_RESULT_CHARACTERS, shorten_results
from bot.agents.tools import ReadFile
from bot.core.model.results import Cause
from bot.demo.scripted_model import Json, Text, ToolCall
from bot.errors import NotSetUp
from bot.frozen import Frozen
from bot.jobs.failures import failure_of
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway
from bot.workspace.gateway.api_errors import ApiError, ContextOverflow, explained
from tests.support.dialects import MODELS, record_bodies
from tests.support.engines import keys_for
from tests.support.scripted_model import ScriptedModel

READ = ToolCall("read", {"path": "a"})
DONE = Json({"word": "done"})
OUTPUT = f"start {'x' * 10_000} end"  # 2,500 scripted tokens

for_each_dialect = pytest.mark.parametrize("choice", MODELS, ids=lambda it: it.provider)


class Answer(Frozen):
    word: str


@contextmanager
def serve_model(script, context_tokens):
    api = ScriptedModel(script, context_tokens=context_tokens)
    app, bodies = record_bodies(api.app)
    with serve_on_loopback(app) as url, Gateway(keys_for(url)) as gateway:
        yield Models(gateway), api.requests, bodies


def build_query(choice, prompt="Say a word.", output=OUTPUT):
    return Query(Answer, choice, "Be brief.", prompt, (Tool("read", ReadFile, lambda _: output),))


@for_each_dialect
def test_overflow_shortens_the_oldest_results_and_continues(choice):
    def script(request):
        return READ if len(request.tool_results) < 6 else DONE

    with serve_model(script, context_tokens=9_000) as (model, requests, bodies):
        assert model.ask(build_query(choice)).word == "done"

    oldest, *_, newest = (it.text.strip() for it in requests[-1].tool_results)
    assert oldest.startswith("start")
    assert oldest.endswith("end")
    assert "shortened" in oldest
    assert newest == OUTPUT
    assert len(requests) == 7  # no round was paid for twice
    # One rejection for each overflow, and vLLM's for `max_tokens`; none for a stale signature.
    assert len(bodies) - len(requests) == 2 + (choice is MODELS[2])


@for_each_dialect
def test_overflow_drops_the_images_of_shortened_results(choice):
    query = build_query(choice, output=WithImage(OUTPUT, b"pixels"))

    with serve_model(lambda it: DONE if it.tool_results else READ, 2_000) as (model, _, bodies):
        assert model.ask(query).word == "done"

    assert ["cGl4ZWxz" in json.dumps(it) for it in (bodies[-2], bodies[-1])] == [True, False]


@for_each_dialect
def test_oversized_prompt_stops_at_once_with_the_sizes(choice):
    with (
        serve_model(lambda request: DONE, context_tokens=1_000) as (model, _, bodies),
        pytest.raises(NotSetUp, match=f"window of {choice.name} is too small.*8,009 char") as error,
    ):
        model.ask(build_query(choice, prompt="word" * 2_000))

    assert len(bodies) == 1
    assert failure_of(error.value).cause is Cause.NOT_SET_UP


@for_each_dialect
def test_overflow_stops_when_no_result_can_shrink(choice):
    with (
        serve_model(lambda request: [READ] * 9, context_tokens=500) as (model, requests, _),
        pytest.raises(NotSetUp, match="tool results have"),
    ):
        model.ask(build_query(choice))

    assert len(requests) == 1


def test_claude_reply_that_fills_the_context_is_an_overflow():
    replies = [READ, Text("{", "model_context_window_exceeded"), DONE]

    with serve_model(lambda request: replies.pop(0), 9_000) as (model, requests, _):
        assert model.ask(build_query(MODELS[0])).word == "done"

    assert "shortened" in requests[-1].tool_results[0].text


def test_shortening_keeps_short_results_and_converges():
    results = [CallResult("1", "ok"), CallResult("2", "x" * 400_000, jpeg="a")]

    for _ in range(12):
        results = shorten_results(results)

    assert results == shorten_results(results)
    assert results[0].text == "ok"
    assert len(results[1].text) <= MIN_RESULT_CHARACTERS


ANTHROPIC = "prompt is too long: 210000 tokens > 200000 maximum"
LLAMA_CPP = "request (5012 tokens) exceeds the available context size (4096 tokens)"
LITELLM_PREFIX = "litellm.ContextWindowExceededError: litellm.BadRequestError: "
LITELLM_SUFFIX = "\n\nLiteLLM: model group 'a' failed with the error above." + " Fallbacks." * 30
NESTED = json.dumps({"type": "error", "error": {"type": "invalid", "message": ANTHROPIC}})


@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (400, ANTHROPIC, "210000"),
        (400, "input length and `max_tokens` exceed context limit: 1 + 2 > 2", "1 + 2"),
        (None, "Your input exceeds the context window of this model.", "input"),
        (400, "This model's maximum context length is 8192 tokens.", "8192"),
        (400, "The prompt (length 9000) is longer than the maximum model length of 8192.", "9000"),
        (400, LLAMA_CPP, "5012"),
        (500, "Context size has been exceeded.", "exceeded"),
        (400, "Input is too long for requested model.", "too long"),
        (400, f"{LITELLM_PREFIX}AnthropicError - {NESTED}{LITELLM_SUFFIX}", ANTHROPIC),
        (400, f"{LITELLM_PREFIX}OpenAIException - {LLAMA_CPP}{LITELLM_SUFFIX}", LLAMA_CPP),
    ],
)
def test_overflow_message_is_recognized_and_keeps_its_counts(status, message, expected):
    error = explained(ApiError(status, message), "KEY", "the-model")

    assert type(error) is ContextOverflow
    assert expected in str(error)
