"""Anthropic's Messages API, played from a script."""

import json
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
    ToolResult,
    Wire,
    error_response,
    event_stream,
    new_id,
    tokens_in,
)
from bot.demo.scripted_model.validation import MODELS, Body, refusals, sign_prefix
from bot.frozen import problems_in

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


async def answer(key: str, play: Play, http: Request, context_tokens: int) -> Response:
    bearer = http.headers.get("authorization") == f"Bearer {key}"
    if not bearer and http.headers.get("x-api-key") != key:
        return _error(HttpError(401, "The API key is invalid."))
    if "anthropic-version" not in http.headers:
        return _error(HttpError(400, "anthropic-version: header is required"))
    try:
        body = Body.model_validate_json(await http.body())
    except ValidationError as error:
        return _error(HttpError(400, "; ".join(problems_in(error))))
    if body.model not in MODELS:
        return _error(HttpError(404, f"model: {body.model}"))
    if http.url.path.endswith("count_tokens"):
        return JSONResponse({"input_tokens": tokens_in(body)})
    if refusal := next(refusals(body), None):
        return _error(HttpError(400, refusal))
    request = _parsed(body)
    if (token_count := tokens_in(request.text)) > context_tokens:
        message = f"prompt is too long: {token_count} tokens > {context_tokens} maximum"
        return _error(HttpError(400, message))
    return _response(body, await play(request))


def _response(body: Body, reply: Output | HttpError) -> Response:
    if isinstance(reply, HttpError):
        return _error(reply)
    message = _message(body, reply)
    return event_stream(_events(message)) if body.stream else JSONResponse(message)


def _parsed(body: Body) -> ModelRequest:
    blocks = [block for turn in body.messages for block in turn.content]
    return ModelRequest(
        model=body.model,
        system="\n".join(block.text for block in body.system),
        text="\n".join(block.all_text for block in [*body.system, *blocks]),
        tools=() if body.tool_choice.type == "none" else tuple(tool.name for tool in body.tools),
        schema_title=body.output_config.format.json_schema.get("title"),
        tool_results=tuple(
            ToolResult(block.all_text, block.is_error, block.images)
            for block in blocks
            if block.type == "tool_result"
        ),
        effort=body.output_config.effort,
    )


def _message(body: Body, reply: Output) -> Wire:
    content: list[Wire] = [
        {
            "type": "thinking",
            "thinking": "Scripted.",
            "signature": sign_prefix(body, len(body.messages)),
        }
    ]
    if isinstance(reply, Text):
        content.append({"type": "text", "text": reply.text})
    else:
        content += [
            {"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": call.arguments}
            for call in reply
        ]
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body.model,
        "content": content,
        "stop_reason": reply.stop_reason if isinstance(reply, Text) else "tool_use",
        "stop_sequence": None,
        "usage": _input_usage(body) | {"output_tokens": tokens_in(content)},
    }


def _input_usage(body: Body) -> Wire:
    total, cached = tokens_in(body), body.cache_ttls
    answers = [index for index, turn in enumerate(body.messages) if turn.role == "assistant"]
    read = total - tokens_in(body.messages[answers[-1] :]) if cached and answers else 0
    written = total - read - 1 if cached else 0
    return {
        "input_tokens": total - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {
            f"ephemeral_{ttl}_input_tokens": written if cached[-1:] == [ttl] else 0
            for ttl in ("5m", "1h")
        },
    }


def _events(message: Wire) -> Iterator[Wire]:
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        blank, deltas = _streamed(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    if message["stop_reason"] is not None:
        delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}


def _streamed(block: Wire) -> tuple[Wire, list[Wire]]:
    """The fields of a block that start empty, and the deltas that fill them."""
    if block["type"] == "tool_use":
        arguments = json.dumps(block["input"])
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": arguments}]
    fields = [name for name in block if name != "type"]
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
    return dict.fromkeys(fields, ""), deltas


def _error(error: HttpError) -> Response:
    detail = {"type": _ERROR_TYPES.get(error.status, "api_error"), "message": error.message}
    return error_response({"type": "error", "error": detail}, error.status, error.retry_after)
