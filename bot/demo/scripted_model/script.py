"""What a script sees and may reply, whichever provider's API is being played."""

import json
import uuid
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json
from starlette.responses import JSONResponse, Response

Wire = dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False  # OpenAI's API has no such mark
    images: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class ModelRequest:
    model: str
    system: str
    text: str  # the system prompt and every turn, tool results included
    tools: tuple[str, ...]  # those that may be called now
    schema_title: str | None  # of the structured output that is asked for
    tool_results: tuple[ToolResult, ...]
    effort: str | None = None


@dataclass(frozen=True)
class Text:
    text: str
    stop_reason: str | None = "end_turn"  # None: the stream ends early


@dataclass(frozen=True)
class Json:
    value: object  # plain data or a pydantic model


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, object]  # a tool of OpenAI's that takes free text gets `input`


@dataclass(frozen=True)
class HttpError:
    status: int  # as Anthropic gives it; OpenAI's 402 and 529 are a 429 and a 503
    message: str = "A scripted error."
    retry_after: float | None = None


Reply = Text | Json | ToolCall | list[ToolCall] | HttpError
Script = Callable[[ModelRequest], Reply]
Output = Text | list[ToolCall]
Play = Callable[[ModelRequest], Awaitable[Output | HttpError]]


def tokens_in(value: object) -> int:
    return len(to_json(value)) // 4


def new_id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex[:24]}"


def event_stream(events: Iterable[Wire]) -> Response:
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(text, media_type="text/event-stream")


def error_response(body: Wire, status: int, retry_after: float | None) -> Response:
    headers = {} if retry_after is None else {"retry-after": f"{retry_after:g}"}
    return JSONResponse(body, status, headers)
