"""Answers of OpenAI-compatible servers that OpenAI's own would not give."""

import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from bot.agents.conversation import CUT_OFF
from bot.agents.model import InvalidReply, Query, Tool
from bot.agents.models import Models
from bot.agents.tools import ReadFile
from bot.config import ModelChoice, Provider
from bot.frozen import Frozen
from bot.images import Image
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway


class Answer(Frozen):
    word: str


WORD = "``` </think> ```"
ANSWER = json.dumps({"word": WORD})
DONE = {"content": ANSWER}


def record_requests(*responses, model_name="local", images=(), tool_result="a"):
    """Serve `responses` (messages or HTTP responses) in order, and return the request bodies."""
    bodies = []

    async def answer(request):
        bodies.append(await request.json())
        response = responses[len(bodies) - 1]
        return response if isinstance(response, JSONResponse) else build_completion(response)

    app = Starlette(routes=[Route("/chat/completions", answer, methods=["POST"])])
    model = ModelChoice(model_name, provider=Provider.COMPATIBLE)
    tools = (Tool("read", ReadFile, lambda call: tool_result),)
    query = Query(Answer, model, "Be brief.", "Say.", tools, images=images)
    with serve_on_loopback(app) as url, Gateway({"COMPATIBLE_BASE_URL": url}) as gateway:
        assert Models(gateway).ask(query).word == WORD
    assert len(bodies) == len(responses)
    return bodies


def build_completion(message, **usage):
    return JSONResponse({"choices": [{"message": message}], "usage": usage})


def build_error(message, status=400):
    return JSONResponse({"error": {"message": message}}, status)


def build_cut_off(output_tokens):
    choice = {"message": {"content": "{"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 20_000, "completion_tokens": output_tokens}
    return JSONResponse({"choices": [choice], "usage": usage})


def ask(*messages):
    """Have the server give these in turn, and return the model's turns in the last request."""
    return [it for it in record_requests(*messages)[-1]["messages"] if it["role"] == "assistant"]


def call(arguments='{"path": "a"}', **more):
    function = {"name": "read", "arguments": arguments}
    return {"id": "1", "type": "function", "function": function, **more}


@pytest.mark.parametrize(
    "content",
    [
        f"<think>Perhaps {{}}.</think>\n{ANSWER}",
        f"Perhaps {{}}.\n</think>\n\n{ANSWER}",
        f"Here it is:\n\n```json\n{ANSWER}\n```\n\nAnything else?",
        f"```\n{ANSWER}\n```",
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": ANSWER}],
    ],
)
def test_a_wrapped_answer_is_not_asked_for_again(content):
    assert ask({"content": content}) == []


@pytest.mark.parametrize(
    "turn",
    [
        {"tool_calls": [call()], "reasoning_content": "Hm."},
        {"tool_calls": [call()], "reasoning_details": [{"data": "signed"}]},
        {"tool_calls": [call()], "thinking_blocks": [{"signature": "signed"}]},
        {"tool_calls": [call(extra_content={"google": {"thought_signature": "signed"}})]},
    ],
)
def test_the_thinking_goes_back_with_a_tools_result(turn):
    assert ask(turn, DONE) == [{"role": "assistant", "content": "", **turn}]


def test_broken_arguments_do_not_go_back():
    [turn] = ask({"tool_calls": [call('{"path": "a')]}, DONE)
    assert turn["tool_calls"] == [call("{}")]


def test_an_empty_turn_does_not_go_back_empty():
    [turn] = ask({"content": None}, DONE)
    assert turn["content"]


SIGNED_CALL = {"tool_calls": [call()], "thinking_blocks": [{"signature": "signed"}]}
PROSE = {"content": "I have read it."}
CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}


def test_claude_alias_keeps_its_tools_in_the_final_request():
    first_response = build_completion(SIGNED_CALL, cache_creation_input_tokens=0)

    first, _, final = record_requests(first_response, PROSE, DONE)

    assert (final["tools"], final["tool_choice"]) == (first["tools"], "none")
    assert final["messages"][2]["thinking_blocks"] == SIGNED_CALL["thinking_blocks"]
    assert "response_format" in final
    assert "cache_control" in json.dumps(final)


def test_claude_gets_cache_breakpoints_on_the_system_prompt_and_the_last_message():
    first, second = record_requests(SIGNED_CALL, DONE, model_name="claude-opus-5-6")

    assert [it["content"] for it in first["messages"]] == [
        [{"type": "text", "text": text, **CACHE_CONTROL}] for text in ("Be brief.", "Say.")
    ]
    assert ["cache_control" in json.dumps(it) for it in second["messages"]] == [1, 0, 0, 1]
    assert second["messages"][-1].items() >= CACHE_CONTROL.items()


def test_other_models_get_no_cache_control_and_no_tools_with_a_schema():
    bodies = record_requests({"tool_calls": [call()]}, PROSE, DONE)

    assert "cache_control" not in json.dumps(bodies)
    assert "tools" not in bodies[-1]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("cache_control", "messages.0.content.0.cache_control: Extra inputs are not permitted"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        (
            "max_tokens",
            "This model's maximum context length is 16384 tokens. However, you requested 33000"
            " tokens (1000 in the messages, 32000 in the completion).",
        ),
        (
            "thinking_blocks",
            'litellm.BadRequestError: AnthropicException - {"type":"error","error":{"type":'
            '"invalid_request_error","message":"Invalid `signature` in `thinking` block"}}.'
            f" Received Model Group=claude Available Model Group Fallbacks={['other'] * 40}",
        ),
    ],
)
def test_rejected_field_is_omitted_from_the_retry(key, message):
    responses = SIGNED_CALL, build_error(message), DONE

    _, rejected, retry = record_requests(*responses, model_name="claude-opus-5-6")

    assert f'"{key}"' in json.dumps(rejected)
    assert f'"{key}"' not in json.dumps(retry)


def test_schema_enforcement_failure_behind_litellm_resends_the_request():
    message = {"provider_specific_fields": {"stop_reason": "schema_enforcement_failed"}}
    choice = {"message": message, "finish_reason": "length"}

    first, second = record_requests(JSONResponse({"choices": [choice]}), DONE)

    assert first == second


def test_reply_cut_off_by_a_full_context_shortens_results_and_removes_signed_thinking():
    choice = {"message": {"content": "{"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 4090, "completion_tokens": 6}
    cut_off = JSONResponse({"choices": [choice], "usage": usage})

    *_, retry = record_requests(
        SIGNED_CALL, cut_off, DONE, model_name="claude-opus-5-6", tool_result="a" * 10_000
    )

    assert len(retry["messages"][-1]["content"]) <= 5_000
    assert "thinking_blocks" not in json.dumps(retry)


def test_llama_cpp_image_error_falls_back_to_text_without_a_retry():
    error = build_error("image input is not supported - hint: provide the mmproj", 500)

    first, second = record_requests(error, DONE, images=(Image("a.png", "image/png", b"PNG"),))

    assert "image_url" in json.dumps(first)
    assert "image_url" not in json.dumps(second)


UNSIGNED_CALL = {"tool_calls": [call(id="tooluse_1")]}
BEDROCK_USAGE = {"cache_creation_input_tokens": 0}
TOOL_CHOICE_ERROR = "litellm.UnsupportedParamsError: Bedrock doesn't support tool_choice=none."


@pytest.mark.parametrize(
    ("message", "usage", "is_claude"),
    [
        (UNSIGNED_CALL, BEDROCK_USAGE, False),
        (UNSIGNED_CALL | {"thinking_blocks": [{"thinking": "Hm."}]}, BEDROCK_USAGE, False),
        (SIGNED_CALL, {}, False),
        ({"tool_calls": [call(id="toolu_1")]}, {}, True),
    ],
    ids=["nova", "deepseek-on-bedrock", "gemini", "claude-without-thinking"],
)
def test_only_claude_is_detected_behind_an_alias(message, usage, is_claude):
    *_, final = record_requests(build_completion(message, **usage), PROSE, DONE)

    assert ("tool_choice" in final) is is_claude
    assert ("cache_control" in json.dumps(final)) is is_claude


def test_rejected_tool_choice_is_omitted_from_the_retry():
    responses = SIGNED_CALL, PROSE, build_error(TOOL_CHOICE_ERROR), DONE

    *_, rejected, retry = record_requests(*responses, model_name="claude-opus-5-6")

    assert rejected == retry | {"tool_choice": "none"}
    assert "tool_choice" not in retry


def test_tool_call_in_place_of_the_answer_is_resent_without_tools():
    responses = SIGNED_CALL, PROSE, build_error(TOOL_CHOICE_ERROR), SIGNED_CALL, DONE

    *_, retry, final = record_requests(*responses, model_name="claude-opus-5-6")

    assert "tools" not in final
    assert "thinking_blocks" not in json.dumps(final)
    assert len(final["messages"]) == len(retry["messages"])


def test_server_output_limit_is_reported_after_two_cut_offs():
    responses = UNSIGNED_CALL, build_cut_off(4096), build_cut_off(4096)

    with pytest.raises(InvalidReply, match=CUT_OFF):
        record_requests(*responses, tool_result="a" * 80_000)


@pytest.mark.parametrize(
    "responses",
    [(build_cut_off(6), build_cut_off(900)), (build_cut_off(6), UNSIGNED_CALL, build_cut_off(6))],
    ids=["longer-reply", "later-round"],
)
def test_repeated_context_overflow_shortens_results_again(responses):
    *_, cut_off, retry = record_requests(UNSIGNED_CALL, *responses, DONE, tool_result="a" * 40_000)

    assert len(json.dumps(retry)) < len(json.dumps(cut_off))
