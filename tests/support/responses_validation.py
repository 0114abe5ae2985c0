"""A request to OpenAI's Responses API, and the reasons for which the real API refuses one."""

from base64 import b64decode
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, JsonValue

MODELS = frozenset(
    f"gpt-{name}"
    for name in (
        *("6.3-astra", "6.2-astra", "6-astra", "6.2-sol", "6.1-sol", "6-sol", "6.1-terra"),
        *("6-luna", "5.6-sol", "5.6-terra", "5.6-luna", "5.5", "5.4", "5.4-mini", "5.2"),
    )
)
_NOT_STRICT = {"oneOf", "allOf", "not", "if", "dependentRequired", "dependentSchemas"}


class _Part(BaseModel):
    text: str = ""
    image_url: str = ""


_Parts = Annotated[
    list[_Part],
    BeforeValidator(lambda value: [_Part(text=value)] if isinstance(value, str) else value or []),
]


class Tool(BaseModel):
    type: str
    name: str = ""
    strict: bool | None = None
    parameters: dict[str, Any] = {}
    tools: list[Tool] = []  # of a namespace


class Item(BaseModel):
    """Any kind of input."""

    type: str = "message"
    id: str | None = None
    role: Literal["user", "assistant", "system", "developer"] | None = None
    content: _Parts = []
    call_id: str = ""
    output: _Parts = []
    encrypted_content: str | None = None
    tools: list[Tool] = []  # Codex offers its tools in an item

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in [*self.content, *self.output])

    @property
    def images(self) -> tuple[bytes, ...]:
        urls = (part.image_url for part in self.output if part.image_url)
        return tuple(b64decode(url.partition(";base64,")[2]) for url in urls)

    @property
    def is_call(self) -> bool:
        return self.type in ("function_call", "custom_tool_call")

    @property
    def is_result(self) -> bool:
        return self.type in ("function_call_output", "custom_tool_call_output")


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str = Field(default="", pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    strict: bool | None = None
    json_schema: dict[str, Any] = Field(default={}, alias="schema")


class _Text(BaseModel):
    format: _Format = _Format()


class _Reasoning(BaseModel):
    effort: str | None = None


class Body(BaseModel, extra="forbid"):
    """Without `temperature` and `top_p`, which reasoning models refuse."""

    model: str
    input: Annotated[
        list[Item],
        BeforeValidator(lambda v: [{"role": "user", "content": v}] if isinstance(v, str) else v),
        Field(min_length=1),
    ]
    instructions: str = ""
    tools: list[Tool] = []
    tool_choice: JsonValue = "auto"
    text: _Text = _Text()
    max_output_tokens: int | None = Field(default=None, ge=16)
    include: list[str] = []
    store: bool = True
    stream: bool = False
    parallel_tool_calls: bool = True
    reasoning: _Reasoning | None = None
    prompt_cache_key: str | None = None
    service_tier: str | None = None
    metadata: JsonValue = None
    client_metadata: JsonValue = None

    @property
    def offered(self) -> list[Tool]:
        listed = [*self.tools, *(tool for item in self.input for tool in item.tools)]
        return [tool for entry in listed for tool in entry.tools or [entry]]


def refusals(body: Body) -> Iterator[str]:
    calls = {item.call_id for item in body.input if item.is_call}
    results = {item.call_id for item in body.input if item.is_result}
    yield from (f"No tool output found for function call {id_}." for id_ in calls - results)
    yield from (f"No tool call found for function call output {id_}." for id_ in results - calls)
    for item in body.input:
        if item.type == "reasoning" and not (body.store or item.encrypted_content):
            yield f"Item {item.id} not found. Items are not persisted when `store` is false."
    for item, following in pairwise([*body.input, Item(role="user")]):
        if item.type == "reasoning" and following.role == "user":
            yield f"Item {item.id} of type 'reasoning' was provided without its following item."
    wanted = body.text.format
    if wanted.type == "json_schema" and not wanted.name:
        yield "Missing required parameter: 'text.format.name'."
    schemas = [tool.parameters for tool in body.offered if tool.strict]
    for schema in [*schemas, wanted.json_schema] if wanted.strict else schemas:
        if schema.get("type") != "object":
            yield "Invalid schema: the root must be of type 'object'."
        yield from (f"Invalid schema: {problem}." for problem in _not_strict(schema))


def _not_strict(schema: dict[str, Any]) -> Iterator[str]:
    yield from (f"{word!r} is not permitted" for word in _NOT_STRICT & schema.keys())
    if "$ref" in schema and len(schema) > 1:
        yield "$ref cannot have other keywords"
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false"
        if set(schema.get("required", ())) != set(properties):
            yield "'required' must list every key in 'properties'"
    parts = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for part in [*parts, schema["items"]] if "items" in schema else parts:
        yield from _not_strict(part)
