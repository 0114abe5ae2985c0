"""Finds what in a model call would spend outside the meter, or get a room round `network`."""

import re
from collections.abc import Iterator, Mapping

from pydantic import JsonValue

# Tools that the caller runs itself, and searches among those. Any other kind is refused.
_OWN_TOOL = re.compile(
    r"custom|function|namespace|local_shell|apply_patch|tool_search"
    r"|(bash|text_editor|memory|tool_search_tool_[a-z0-9]+)(_\d{8})?"
)
# `prompt` names a stored prompt, which can bring tools along.
_REFUSED_FIELDS = ("background", "container", "mcp_servers", "prompt", "web_search_options")
# genai-prices does not have the surcharge of every faster tier for every model.
_PLAIN_TIERS = (None, "auto", "default", "flex", "standard", "standard_only")
# Only data, whatever the fields in them are called. So are the arguments of a tool call.
_DATA = ("input_schema", "input_examples", "metadata", "output_schema", "parameters", "schema")


def objections(body: Mapping[str, JsonValue]) -> Iterator[str]:
    yield from (f"`{name}`" for name in _REFUSED_FIELDS if body.get(name) not in (None, False, []))
    for name in ("service_tier", "speed"):
        if body.get(name) not in _PLAIN_TIERS:
            yield f"a `{name}` that costs extra"
    if re.search("search|:online", str(body.get("model")), re.IGNORECASE):
        yield "a model that searches the web"
    yield from _within(dict(body))


def _within(value: JsonValue, name: str = "") -> Iterator[str]:
    """Tools and attachments can be anywhere: in a turn, a tool's result or a group of tools."""
    if isinstance(value, list):
        for item in value:
            yield from _within(item, name)
    elif isinstance(value, dict):
        kind = str(value.get("type") or "custom")
        if name in ("tools", "definition") and not _OWN_TOOL.fullmatch(kind):
            yield f"a tool that the provider runs ({kind[:40]})"
        for key, item in value.items():
            if key not in _DATA and (name, kind, key) != ("content", "tool_use", "input"):
                yield from _within(item, f"{name}_url" if key == "url" else key)
    elif isinstance(value, str) and name.endswith("_url") and not value.startswith("data:"):
        yield "a URL for the provider to fetch"
