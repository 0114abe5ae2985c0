"""A conversation over Anthropic's Messages API."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import anthropic
from anthropic.types import (
    CacheControlEphemeralParam,
    ImageBlockParam,
    Message,
    MessageParam,
    OutputConfigParam,
    TextBlockParam,
    ToolParam,
    ToolResultBlockParam,
)

from bot.agents.conversation import (
    BROKE_OFF,
    CUT_OFF,
    INVALID_THINKING_BLOCK,
    MAX_TOOL_CHARACTERS,
    Call,
    CallResult,
    Turn,
    caption,
    max_tokens_for,
    schema_in_words,
)
from bot.agents.model import Declined, InvalidReply, Query, Tool
from bot.agents.schemas import build_schema
from bot.errors import Unavailable
from bot.images import Image
from bot.workspace.gateway import Access
from bot.workspace.gateway.api_errors import ContextOverflow, SchemaEnforcementFailed

DEFAULT_CACHE_SECONDS = 5 * 60

_NO_SCHEMAS = re.compile(
    r"output_config\.format|output_format|structured.outputs?|schema is too complex", re.IGNORECASE
)


@dataclass
class Messages:
    access: Access
    query: Query[Any]
    turns: list[MessageParam] = field(default_factory=list)
    unsent: list[TextBlockParam | ImageBlockParam | ToolResultBlockParam] = field(
        default_factory=list
    )
    sends_the_schema: bool = True
    max_tool_characters: int = MAX_TOOL_CHARACTERS

    def say(self, text: str, images: Sequence[Image] = (), *, is_shared: bool = False) -> None:
        for it in images:
            self.unsent.append({"type": "text", "text": caption(it)})
            self.unsent.append(
                {
                    "type": "image",
                    "source": {"type": "base64", "media_type": it.media_type, "data": it.base64},
                }
            )
        self.unsent.append({"type": "text", "text": text})
        if is_shared:
            self.unsent[-1]["cache_control"] = self._cache_control

    def report(self, results: Sequence[CallResult]) -> None:
        self.unsent += map(_block_of, results)

    def replace_results(self, results: Sequence[CallResult]) -> None:
        replacements = map(_block_of, results)
        for blocks in self._list_contents():
            blocks[:] = [next(replacements) if it["type"] == "tool_result" else it for it in blocks]
        self._remove_thinking()

    def listen(self, may_use_tools: bool) -> Turn:
        try:
            message = self._send(may_use_tools)
        except anthropic.APIError as error:
            raise Unavailable(BROKE_OFF) from error
        match message.stop_reason:
            case "refusal":
                raise Declined(message.stop_details.category if message.stop_details else None)
            case "max_tokens":
                raise InvalidReply([CUT_OFF], self.query.model.name)
            case "schema_enforcement_failed":
                raise SchemaEnforcementFailed
            case "model_context_window_exceeded":
                token_count = message.usage.output_tokens
                raise ContextOverflow(f"it was full after {token_count:,} generated tokens")
            case stop if stop not in ("end_turn", "tool_use"):
                raise InvalidReply([f"The reply stopped with {stop}."], self.query.model.name)
        blocks = message.content
        turn = Turn(
            "".join(block.text for block in blocks if block.type == "text"),
            tuple(Call(b.id, b.name, json.dumps(b.input)) for b in blocks if b.type == "tool_use"),
        )
        if turn.text.strip() or turn.calls:  # an empty turn would be refused
            content: list[Any] = [block.to_dict(mode="json") for block in blocks]
            self.turns += [
                {"role": "user", "content": self.unsent},
                {"role": "assistant", "content": content},
            ]
            self.unsent = []
        return turn

    def do_without(self, refusal: str) -> bool:
        """Some clouds lack structured output for some models."""
        if INVALID_THINKING_BLOCK.search(refusal):
            return self._remove_thinking()
        if not (self.sends_the_schema and _NO_SCHEMAS.search(refusal)):
            return False
        self.sends_the_schema = False
        self.say(schema_in_words(self.query))
        return True

    @property
    def _cache_control(self) -> CacheControlEphemeralParam:
        """The one-hour cache costs more to write, so it is only for tools that may need it."""
        if any(tool.max_seconds > DEFAULT_CACHE_SECONDS for tool in self.query.tools):
            return {"type": "ephemeral", "ttl": "1h"}
        return {"type": "ephemeral"}

    def _list_contents(self) -> list[list[Any]]:
        """Return the mutable list of content blocks of each turn, including the unsent one."""
        return [*(cast(list[Any], turn["content"]) for turn in self.turns), self.unsent]

    def _remove_thinking(self) -> bool:
        """Remove every thinking block, and return whether there was one."""
        was_removed = False
        for blocks in self._list_contents():
            kept = [it for it in blocks if it["type"] not in ("thinking", "redacted_thinking")]
            was_removed |= len(kept) < len(blocks)
            blocks[:] = kept
        return was_removed

    def _send(self, may_use_tools: bool) -> Message:
        query, output = self.query, OutputConfigParam()
        if self.sends_the_schema:
            # Not `output_format=`: it hides the stop reason of a reply that does not parse.
            schema = anthropic.transform_schema(build_schema(query.schema))
            output["format"] = {"type": "json_schema", "schema": schema}
        if query.model.effort:
            output["effort"] = query.model.effort
        # The system prompt's cache mark is for other jobs, and the last block's for the next round.
        last = self.unsent[-1].copy()
        last["cache_control"] = cache_control = self._cache_control
        with (
            self._client() as api,
            api.messages.stream(
                model=query.model.name,
                max_tokens=max_tokens_for(query.model),
                system=[{"type": "text", "text": query.system, "cache_control": cache_control}],
                messages=[*self.turns, {"role": "user", "content": [*self.unsent[:-1], last]}],
                tools=[_definition_of(tool) for tool in query.tools] or anthropic.omit,
                tool_choice=anthropic.omit if may_use_tools else {"type": "none"},
                output_config=output or anthropic.omit,
            ) as stream,
        ):
            # A stream that ends early raises nothing by itself.
            if "message_stop" not in {event.type for event in stream}:
                raise Unavailable(BROKE_OFF)
            return stream.get_final_message()

    def _client(self) -> anthropic.Anthropic:
        direct = anthropic.DefaultHttpxClient(trust_env=False)  # no proxy can reach our loopback
        return anthropic.Anthropic(
            base_url=self.access.url, api_key=self.access.token, http_client=direct, max_retries=0
        )


def _block_of(result: CallResult) -> ToolResultBlockParam:
    block: ToolResultBlockParam = {
        "type": "tool_result",
        "tool_use_id": result.id,
        "content": result.text,
        "is_error": result.is_error,
    }
    if result.jpeg:
        block["content"] = [
            {"type": "text", "text": result.text},
            {
                "type": "image",
                "source": {"type": "base64", "media_type": "image/jpeg", "data": result.jpeg},
            },
        ]
    return block


def _definition_of(tool: Tool) -> ToolParam:
    schema = build_schema(tool.arguments)
    return {"name": tool.name, "description": schema.pop("description"), "input_schema": schema}
