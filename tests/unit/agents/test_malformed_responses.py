"""A malformed, endless or oversized response is retried, and then ends in a one-line error."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from bot.agents.model import Query
from bot.agents.models import Models
from bot.core.model.results import Cause
from bot.demo.scripted_model import Json
from bot.errors import MalformedResponse
from bot.frozen import Frozen
from bot.jobs.failures import failure_of
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway, answers
from tests.support.dialects import MODELS
from tests.support.engines import keys_for
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.usefixtures("no_pauses")

MESSAGES, RESPONSES, CHAT = MODELS
SSE, JSON = "text/event-stream", "application/json"
DEEP_JSON = "[" * 100_000 + "]" * 100_000


class Answer(Frozen):
    word: str


def encode_events(*events):
    return "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events).encode()


def encode_message(block, *deltas):
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    return encode_events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": it} for it in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    )


def encode_tool_use(arguments):
    block = {"type": "tool_use", "id": "t", "name": "read", "input": {}}
    return encode_message(block, {"type": "input_json_delta", "partial_json": arguments})


def encode_response(output):
    return encode_events({"type": "response.completed", "response": {"output": output}})


# A delta for a block that has not started.
OUT_OF_ORDER = encode_tool_use("{}").replace(b'"index": 0, "delta"', b'"index": 3, "delta"')
MALFORMED = {
    "messages: invalid arguments": (MESSAGES, encode_tool_use("{'path': oops}")),
    "messages: nested arguments": (MESSAGES, encode_tool_use(DEEP_JSON)),
    "messages: broken data line": (MESSAGES, b"event: message_start\ndata: {oops\n\n"),
    "messages: not UTF-8": (MESSAGES, b"event: message_start\ndata: \xff\xfe\n\n"),
    "messages: out of order": (MESSAGES, OUT_OF_ORDER),
    "messages: call without an id": (MESSAGES, encode_message({"type": "tool_use", "input": {}})),
    "messages: null text": (MESSAGES, encode_message({"type": "text", "text": None})),
    "responses: broken data line": (RESPONSES, b"data: {oops\n\n"),
    "responses: not UTF-8": (RESPONSES, b"data: \xff\xfe\n\n"),
    "responses: nested event": (RESPONSES, f"data: {DEEP_JSON}\n\n".encode()),
    "responses: null output": (RESPONSES, encode_response(None)),
    "responses: call without an id": (RESPONSES, encode_response([{"type": "function_call"}])),
    "chat: not JSON": (CHAT, b"{oops"),
    "chat: not UTF-8": (CHAT, b'{"choices": "\xff"}'),
    "chat: nested body": (CHAT, DEEP_JSON.encode()),
    "chat: no choices": (CHAT, b'{"choices": []}'),
}


def ask(choice, build_response, failure_count):
    """Serve `build_response()` to the first `failure_count` requests, and then a valid reply."""
    api, requests = ScriptedModel(lambda request: Json({"word": "done"})), []

    async def respond(request):
        requests.append(request)
        return build_response() if len(requests) <= failure_count else await api._answer(request)

    app = Starlette(routes=[Route("/{path:path}", respond, methods=["POST"])])
    with serve_on_loopback(app) as url, Gateway(keys_for(url)) as gateway:
        return Models(gateway).ask(Query(Answer, choice, "Be brief.", "Say a word.")).word


def assert_retried_then_reported(choice, build_response, expected):
    assert ask(choice, build_response, failure_count=3) == "done"
    with pytest.raises(MalformedResponse, match=expected) as raised:
        ask(choice, build_response, failure_count=4)
    assert "\n" not in str(raised.value)
    assert len(str(raised.value)) < 400
    assert failure_of(raised.value).cause is Cause.CRASH


@pytest.mark.parametrize(("choice", "body"), MALFORMED.values(), ids=MALFORMED)
def test_malformed_response_is_retried_then_reported(choice, body):
    media_type = JSON if choice is CHAT else SSE

    assert_retried_then_reported(choice, lambda: Response(body, media_type=media_type), choice.name)


@pytest.mark.parametrize("choice", MODELS, ids=lambda it: it.provider)
@pytest.mark.parametrize(
    ("chunk", "limit", "expected"),
    [
        (b": ping\n\n" * 100, ("MAX_RESPONSE_BYTES", 10_000), "exceeds 10,000 bytes"),
        (b" " * 1_000, ("MAX_RESPONSE_BYTES", 10_000), "exceeds 10,000 bytes"),
        (b"\n", ("MAX_RESPONSE_SECONDS", 0.05), "did not end in 0.05 seconds"),
    ],
    ids=["endless events", "endless line", "endless keep-alive"],
)
def test_endless_response_is_aborted(choice, chunk, limit, expected, monkeypatch):
    async def generate_chunks():
        while True:
            yield chunk
            await asyncio.sleep(0.001)

    monkeypatch.setattr(answers, *limit)
    media_type = JSON if choice is CHAT else SSE

    with pytest.raises(MalformedResponse, match=expected):
        ask(choice, lambda: StreamingResponse(generate_chunks(), media_type=media_type), 4)


@pytest.mark.parametrize("choice", MODELS, ids=lambda it: it.provider)
def test_oversized_error_body_is_retried_then_reported(choice, monkeypatch):
    monkeypatch.setattr(answers, "MAX_RESPONSE_BYTES", 10_000)

    assert_retried_then_reported(choice, lambda: Response(b"x" * 10_001, 500), "exceeds 10,000")
