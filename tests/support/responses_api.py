"""OpenAI's Responses API, played from a script."""

import json
import time
from collections.abc import Iterator

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from bot.demo.scripted_model.script import (
    HttpError,
    ModelRequest,
    Output,
    Play,
    Text,
    ToolCall,
    ToolResult,
    Wire,
    error_response,
    event_stream,
    new_id,
    tokens_in,
)
from bot.frozen import problems_in
from tests.support.responses_validation import MODELS, Body, refusals

_STATUSES = {402: 429, 529: 503}
_CODES = {
    401: "invalid_api_key",
    402: "insufficient_quota",
    404: "model_not_found",
    429: "rate_limit_exceeded",
    529: "server_is_overloaded",
}
_TYPES = {402: "insufficient_quota", 429: "requests", 500: "server_error", 529: "server_error"}
_INCOMPLETE = {"max_tokens": "max_output_tokens", "schema_enforcement_failed": "content_filter"}


async def answer(key: str, play: Play, http: Request, context_tokens: int) -> Response:
    if http.headers.get("authorization") != f"Bearer {key}":
        return _error(HttpError(401, "Incorrect API key provided."))
    try:
        body = Body.model_validate_json(await http.body())
    except ValidationError as error:
        return _error(HttpError(400, "; ".join(problems_in(error))))
    if body.model not in MODELS:
        missing = f"The model `{body.model}` does not exist or you do not have access to it."
        return _error(HttpError(404, missing))
    if refusal := next(refusals(body), None):
        return _error(HttpError(400, refusal))
    request = _parsed(body)
    if tokens_in(request.text) > context_tokens:
        return _reject_overflow(body)
    reply = await play(request)
    if isinstance(reply, HttpError):
        return _error(reply)
    response = _response(body, reply)
    if not body.stream:
        return JSONResponse(response)
    events = [event | {"sequence_number": n} for n, event in enumerate(_events(response))]
    ends_early = isinstance(reply, Text) and reply.stop_reason is None
    return event_stream(events[:-1] if ends_early else events)


def _reject_overflow(body: Body) -> Response:
    """A streaming request gets a 200, and the error as an event."""
    detail = {
        "type": "invalid_request_error",
        "code": "context_length_exceeded",
        "message": "Your input exceeds the context window of this model.",
        "param": "input",
    }
    if body.stream:
        return event_stream([{"type": "error", "error": detail, "sequence_number": 0}])
    return error_response({"error": detail}, 400, None)


def _parsed(body: Body) -> ModelRequest:
    rules = [item.text for item in body.input if item.role in ("system", "developer")]
    return ModelRequest(
        model=body.model,
        system="\n".join(filter(None, [body.instructions, *rules])),
        text="\n".join([body.instructions, *(item.text for item in body.input)]),
        tools=() if body.tool_choice == "none" else tuple(tool.name for tool in body.offered),
        schema_title=body.text.format.json_schema.get("title"),
        tool_results=tuple(
            ToolResult(item.text, images=item.images) for item in body.input if item.is_result
        ),
        effort=body.reasoning.effort if body.reasoning else None,
    )


def _response(body: Body, reply: Output) -> Wire:
    reasoning: Wire = {"type": "reasoning", "id": new_id("rs"), "summary": []}
    if "reasoning.encrypted_content" in body.include:
        reasoning["encrypted_content"] = new_id("scripted")
    if isinstance(reply, Text):
        output, cut = [reasoning, _message(reply)], _INCOMPLETE.get(str(reply.stop_reason))
    else:
        output, cut = [reasoning, *(_call(body, call) for call in reply)], None
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": body.model,
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": cut} if cut else None,
        "output": output,
        "usage": _usage(body, tokens_in(output)),
    }


def _message(reply: Text) -> Wire:
    part: Wire = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.stop_reason == "refusal":
        part = {"type": "refusal", "refusal": reply.text}
    return {
        "type": "message",
        "id": new_id("msg"),
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }


def _call(body: Body, call: ToolCall) -> Wire:
    item = {"call_id": new_id("call"), "name": call.name, "status": "completed"}
    if any(tool.name == call.name and tool.type == "custom" for tool in body.offered):
        text = str(call.arguments["input"])
        return item | {"type": "custom_tool_call", "id": new_id("ctc"), "input": text}
    arguments = json.dumps(call.arguments)
    return item | {"type": "function_call", "id": new_id("fc"), "arguments": arguments}


def _usage(body: Body, output: int) -> Wire:
    """Unlike Anthropic's, this count of input includes what came from the cache."""
    total = tokens_in(body)
    answers = [index for index, item in enumerate(body.input) if item.type == "reasoning"]
    cached = total - tokens_in(body.input[answers[-1] :]) if answers else 0
    return {
        "input_tokens": total,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": 1},
        "total_tokens": total + output,
    }


def _events(response: Wire) -> Iterator[Wire]:
    opening: Wire = {
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    yield {"type": "response.created", "response": response | opening}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index}
        blank = {key: type(item[key])() for key in ("content", "arguments", "input") if key in item}
        yield {"type": "response.output_item.added", "item": item | blank} | place
        yield from (event | place | {"item_id": item["id"]} for event in _filling(item))
        yield {"type": "response.output_item.done", "item": item} | place
    yield {"type": f"response.{response['status']}", "response": response}


def _filling(item: Wire) -> Iterator[Wire]:
    if "arguments" in item:
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
    if "input" in item:
        yield {"type": "response.custom_tool_call_input.delta", "delta": item["input"]}
    for part in item.get("content", ()):
        field, first = "text" if "text" in part else "refusal", {"content_index": 0}
        yield {"type": "response.content_part.added", "part": part | {field: ""}} | first
        yield {"type": f"response.{part['type']}.delta", "delta": part[field]} | first
        yield {"type": "response.content_part.done", "part": part} | first


def _error(error: HttpError) -> Response:
    detail = {
        "message": error.message,
        "type": _TYPES.get(error.status, "invalid_request_error"),
        "param": None,
        "code": _CODES.get(error.status),
    }
    status = _STATUSES.get(error.status, error.status)
    return error_response({"error": detail}, status, error.retry_after)
