"""Chat Completions as a small local server has it, played from a script."""

import json
import re
from itertools import pairwise

from starlette.responses import JSONResponse

from bot.demo.scripted_model.script import (
    HttpError,
    ModelRequest,
    Text,
    ToolResult,
    error_response,
    new_id,
    tokens_in,
)

_FINISHES = {"end_turn": "stop", "max_tokens": "length", None: "error"}


async def answer(key, play, http, context_tokens):
    """It takes any model's name, and no key or the right one."""
    if http.headers.get("authorization", f"Bearer {key}") != f"Bearer {key}":
        return _error(HttpError(401, "The key is wrong."))
    body = await http.json()
    if refusal := next(_refusals(body), None):
        return _error(HttpError(400, refusal))
    request, max_tokens = _parsed(body), body.get("max_tokens", 0)
    if overflow := _describe_overflow(tokens_in(request.text), max_tokens, context_tokens):
        return _error(HttpError(400, overflow))
    reply = await play(request)
    if isinstance(reply, HttpError):
        return _error(reply)
    choice = _choice(reply)
    usage = {"prompt_tokens": tokens_in(body), "completion_tokens": tokens_in(choice)}
    if choice["finish_reason"] == "length":
        usage["completion_tokens"] = max_tokens or context_tokens - tokens_in(request.text)
    return JSONResponse({"model": body["model"], "choices": [choice], "usage": usage})


def _describe_overflow(input_tokens, max_tokens, context_tokens):
    """Return vLLM's message if the request does not fit. It counts `max_tokens` too."""
    if input_tokens + max_tokens <= context_tokens:
        return None
    completion = f" plus {max_tokens} 'max_tokens'" if input_tokens <= context_tokens else ""
    return (
        f"This model's maximum context length is {context_tokens} tokens. However, your request"
        f" has {input_tokens} input tokens{completion}."
    )


def _refusals(body):
    messages = body["messages"]
    if "tools" in body and "response_format" in body and body.get("tool_choice") != "none":
        yield "vLLM would never call one of these tools."
    if "tool_choice" in body and not body.get("tools"):
        yield "When using `tool_choice`, `tools` must be set."
    schemas = json.dumps([body.get("tools"), body.get("response_format")])
    if re.search(r'"pattern": "[^"]*\\\\[dswDSW]', schemas):
        yield "llama.cpp cannot compile a class escape in a pattern."
    if any(one["role"] == other["role"] != "tool" for one, other in pairwise(messages)):
        yield "Conversation roles must alternate."
    calls = [call["id"] for it in messages for call in it.get("tool_calls", ())]
    if calls != [it["tool_call_id"] for it in messages if it["role"] == "tool"]:
        yield "Each tool call needs its result."


def _text(message):
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(it.get("text", "") for it in content)


def _parsed(body):
    messages = body["messages"]
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    return ModelRequest(
        model=body["model"],
        system="\n".join(_text(it) for it in messages if it["role"] == "system"),
        text="\n".join(map(_text, messages)),
        tools=tuple(tool["function"]["name"] for tool in body.get("tools", ())),
        schema_title=schema.get("title"),
        tool_results=tuple(ToolResult(_text(it)) for it in messages if it["role"] == "tool"),
        effort=body.get("reasoning_effort"),
    )


def _choice(reply):
    if isinstance(reply, Text):
        finish = _FINISHES.get(reply.stop_reason, "content_filter")
        return {"message": {"role": "assistant", "content": reply.text}, "finish_reason": finish}
    calls = [
        {
            "id": new_id("call"),
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for call in reply
    ]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"message": message, "finish_reason": "tool_calls"}


def _error(error):
    return error_response({"error": {"message": error.message}}, error.status, error.retry_after)
