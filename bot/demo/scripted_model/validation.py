"""A request to Anthropic's Messages API, and the reasons for which the real API refuses one."""

import hashlib
from base64 import b64decode
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import to_json

from bot.demo.scripted_model.schema_rules import find_format_errors, find_unknown_keywords

MAX_CACHE_BREAKPOINTS = 4

_TAKE_PREFILL = ("haiku-4-5", "haiku-4-5-20251001", "opus-4-5", "opus-4-5-20251101")
_LATEST = ("opus-5-6", "sonnet-5-6")
_STRICT = (*_LATEST, "opus-5-5")
_CHECK_PREFIX = (*_STRICT, "fable-5-2", "mythos-5-2", "fable-5-1", "sonnet-5-5", "haiku-5-5")
_OTHERS = (
    *("mythos-5-1", "sonnet-5", "opus-5", "fable-5", "mythos-5"),
    *("opus-4-8", "opus-4-7", "opus-4-6", "sonnet-4-6"),
)
MODELS = frozenset(f"claude-{name}" for name in (*_TAKE_PREFILL, *_CHECK_PREFIX, *_OTHERS))

Blocks = Annotated[
    list["Block"],
    BeforeValidator(lambda value: [Block(text=value)] if isinstance(value, str) else value),
]


class _Source(BaseModel):
    type: Literal["base64"]
    media_type: Literal["image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"]
    data: str


class _CacheControl(BaseModel):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] = "5m"


class _Cacheable(BaseModel):
    # Excluded from signatures, because moving a breakpoint does not edit a turn.
    cache_control: _CacheControl | None = Field(default=None, exclude=True)


class Block(_Cacheable):
    """Any kind of content."""

    type: str = "text"
    text: str = ""
    signature: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: Blocks = []
    is_error: bool = False
    source: _Source | None = None

    @property
    def all_text(self) -> str:
        return self.text + "\n".join(block.all_text for block in self.content)

    @property
    def images(self) -> tuple[bytes, ...]:
        return tuple(b64decode(block.source.data) for block in self.content if block.source)


class Message(BaseModel):
    role: Literal["user", "assistant", "system"]
    content: Blocks


class _Tool(_Cacheable):
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,128}$")
    description: str = ""
    input_schema: dict[str, Any] = {}


class _Choice(BaseModel):
    type: str


class _Format(BaseModel):
    json_schema: dict[str, Any] = Field(default={}, alias="schema")


class _OutputConfig(BaseModel):
    format: _Format = _Format()
    effort: str | None = None


class Body(_Cacheable):
    model: str
    messages: list[Message] = Field(min_length=1)
    max_tokens: int | None = None
    system: Blocks = []
    tools: list[_Tool] = []
    tool_choice: _Choice = _Choice(type="auto")
    thinking: _Choice = _Choice(type="adaptive")
    output_config: _OutputConfig = _OutputConfig()
    stream: bool = False
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None

    @property
    def cache_ttls(self) -> list[str]:
        """The TTL of each cache breakpoint, in the order in which the API reads the request."""
        blocks = [block for turn in self.messages for block in turn.content]
        parts = [*self.tools, *self.system, *blocks, self]
        return [part.cache_control.ttl for part in parts if part.cache_control]


def sign_prefix(body: Body, turn_count: int) -> str:
    """Return the signature of a thinking block that follows the first `turn_count` turns."""
    prefix = (body.system, body.tools, body.messages[:turn_count])
    return hashlib.sha256(to_json(prefix)).hexdigest()


def refusals(body: Body) -> Iterator[str]:
    name, schema = body.model.removeprefix("claude-"), body.output_config.format.json_schema
    output_limit = 64_000 if name in _TAKE_PREFILL else 128_000
    if body.max_tokens is None:
        yield "max_tokens: Field required"
    elif body.max_tokens > output_limit:
        yield f"max_tokens: {body.max_tokens} > {output_limit}, the maximum for {body.model}."
    if body.messages[-1].role == "assistant" and name not in _TAKE_PREFILL:
        yield "This model does not support assistant message prefill."
    if len({tool.name for tool in body.tools}) < len(body.tools):
        yield "tools: Tool names must be unique."
    yield from _unpaired_tool_blocks(body.messages)
    yield from _find_content_errors(body.messages)
    yield from _find_cache_errors(body.cache_ttls)
    if name in _CHECK_PREFIX:
        yield from _find_prefix_mismatches(body)
    if name in _STRICT:
        yield from _retired_parameters(body)
        for keyword in find_unknown_keywords([schema, *(it.input_schema for it in body.tools)]):
            yield f"The schema keyword {keyword!r} is not supported."
    for error in find_format_errors(schema, has_complexity_limits=name not in _LATEST):
        yield f"output_config.format.schema: {error}"


def _find_content_errors(turns: Sequence[Message]) -> Iterator[str]:
    for index, turn in enumerate(turns):
        if not turn.content and turn.role != "system":
            yield f"messages.{index}: all messages must have non-empty content."
        if any(block.type == "text" and not block.text.strip() for block in turn.content):
            yield f"messages.{index}: text content blocks must contain non-whitespace text."
        is_result = [block.type == "tool_result" for block in turn.content]
        if is_result != sorted(is_result, reverse=True):
            yield f"messages.{index}: tool_result blocks must come before other content."


def _find_cache_errors(ttls: Sequence[str]) -> Iterator[str]:
    if len(ttls) > MAX_CACHE_BREAKPOINTS:
        yield f"A maximum of {MAX_CACHE_BREAKPOINTS} blocks with cache_control may be provided."
    if ("5m", "1h") in pairwise(ttls):
        yield "A ttl='1h' cache_control block must not come after a ttl='5m' one."


def _retired_parameters(body: Body) -> Iterator[str]:
    if body.tool_choice.type in ("any", "tool"):
        yield "tool_choice: this model does not support forced tool use."
    if body.thinking.type in ("disabled", "enabled"):
        yield f"thinking.type: {body.thinking.type!r} is not supported for this model."
    if (body.temperature, body.top_p, body.top_k) != (None, None, None):
        yield "temperature, top_p and top_k are not supported for this model."


def _unpaired_tool_blocks(turns: Sequence[Message]) -> Iterator[str]:
    spoken = [turn.content for turn in turns if turn.role != "system"]
    for before, after in zip_longest([[], *spoken], spoken, fillvalue=list[Block]()):
        calls = {block.id for block in before if block.type == "tool_use"}
        results = {block.tool_use_id for block in after if block.type == "tool_result"}
        for id_ in sorted(calls ^ results):
            yield f"{id_}: each tool_use needs its tool_result in the next message."


def _find_prefix_mismatches(body: Body) -> Iterator[str]:
    for index, turn in enumerate(body.messages):
        signatures = {block.signature for block in turn.content if block.type == "thinking"}
        if signatures and signatures != {sign_prefix(body, index)}:
            yield (
                f"messages.{index}.content.0: Invalid `signature` in `thinking` block. The block is"
                " bound to a different conversation."
            )
