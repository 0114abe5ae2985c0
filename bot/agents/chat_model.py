"""A conversation over Chat Completions, asking as little of the server as it can."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx

from bot.agents.chat_responses import Completion, Function, Message, ToolCall, Usage
from bot.agents.conversation import (
    BROKE_OFF,
    CUT_OFF,
    INVALID_THINKING_BLOCK,
    Call,
    CallResult,
    Turn,
    caption,
    fits,
    is_json,
    max_tokens_for,
    schema_in_words,
)
from bot.agents.model import Declined, InvalidReply, Query, Tool
from bot.agents.schemas import build_schema
from bot.errors import NotSetUp, Unavailable
from bot.images import Image
from bot.workspace.gateway import Access
from bot.workspace.gateway.api_errors import ContextOverflow, SchemaEnforcementFailed

MAX_TOOL_CHARACTERS = 100_000  # such models often have a small context

_NO_IMAGES = re.compile(r"image|vision|multi-?modal", re.IGNORECASE)
_NO_SCHEMAS = re.compile(r"response_format|json_schema|structured.outputs?", re.IGNORECASE)
_NO_TOOLS = re.compile(
    r"not support (tools|function)|enable-auto-tool-choice|requires --jinja", re.IGNORECASE
)
# vLLM and OpenRouter count `max_tokens` against the context window, and word that in several ways.
_NO_MAX_TOKENS = re.compile(
    r"max_(completion_|new_)?tokens|in the (completion|output)|output tokens", re.IGNORECASE
)
_CLAUDE_NAME = re.compile(r"claude|anthropic", re.IGNORECASE)
_IMAGE_LEFT_OUT = "(An image is left out here, because you cannot be shown images.)"
_IMAGE_DROPPED = "(The image is left out, to fit your context window.)"
# The thinking that OpenRouter, DeepSeek and LiteLLM need back with a tool's result.
_THINKING = {"reasoning_details", "reasoning_content", "thinking_blocks"}


@dataclass
class Chat:
    access: Access
    query: Query[Any]
    messages: list[dict[str, Any]] = field(default_factory=list)
    sends_the_schema: bool = True
    sends_images: bool = True
    sends_max_tokens: bool = True
    sends_cache_control: bool = True  # only ever to Claude
    sends_tool_choice: bool = True  # likewise
    is_claude: bool = field(init=False)  # by its name or, behind an alias, by a response
    cut_off_output_tokens: int | None = None  # of the last cut-off since a complete reply
    max_tool_characters: int = MAX_TOOL_CHARACTERS

    def __post_init__(self) -> None:
        self.is_claude = bool(_CLAUDE_NAME.search(self.query.model.name))

    def say(self, text: str, images: Sequence[Image] = (), *, is_shared: bool = False) -> None:
        for it in images:
            self._add_text(caption(it))
            self._add_image(it.media_type, it.base64)
        self._add_text(text)

    def report(self, results: Sequence[CallResult]) -> None:
        self.messages += map(_build_result_message, results)
        for result in results:  # a tool's own message can hold only text
            if result.jpeg:
                self._add_text(f"The image of the call {result.id}:")
                self._add_image("image/jpeg", result.jpeg)

    def replace_results(self, results: Sequence[CallResult]) -> None:
        replacements = map(_build_result_message, results)
        kept_images = [_build_image_part("image/jpeg", it.jpeg) for it in results if it.jpeg]
        # The first message is the prompt. The images in later ones belong to results.
        for index, message in enumerate(self.messages[1:], 1):
            if message["role"] == "tool":
                self.messages[index] = next(replacements)
            elif message["role"] == "user":
                message["content"] = [
                    part if "text" in part or part in kept_images else _text(_IMAGE_DROPPED)
                    for part in message["content"]
                ]
        self._remove_signed_thinking()

    def listen(self, may_use_tools: bool) -> Turn:
        """Given a schema too, vLLM never calls a tool. So that comes in a last call of its own."""
        tools = list(map(_definition_of, self.query.tools))
        if may_use_tools and tools and not self._has_asked_for_the_answer:
            turn = self._send({"tools": tools})
            if turn.calls or fits(turn.answer, self.query.reply_type):
                return turn
        if not self._has_asked_for_the_answer:
            self._add_text(schema_in_words(self.query))
        parameters: dict[str, Any] = {}
        if self.sends_the_schema:
            reply_type = self.query.reply_type
            schema = {"name": reply_type.__name__, "schema": build_schema(reply_type)}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        # Claude's thinking signatures cover the tools. Other servers reject tools with a schema.
        if tools and self.is_claude:
            tool_choice = {"tool_choice": "none"} if self.sends_tool_choice else {}
            turn = self._send(parameters | {"tools": tools} | tool_choice)
            if not turn.calls:
                return turn
            # `tool_choice` was rejected or dropped. Discard the calls, and resend without `tools`.
            self.messages.pop()
            self._remove_signed_thinking()
        return self._send(parameters)

    def do_without(self, refusal: str) -> bool:
        if _NO_TOOLS.search(refusal):
            raise NotSetUp(f"{self.query.model.name} is not set up to call tools. {refusal}")
        if INVALID_THINKING_BLOCK.search(refusal):
            return self._remove_signed_thinking()
        if self.sends_tool_choice and "tool_choice" in refusal:
            self.sends_tool_choice = False  # LiteLLM rejects "none" for Bedrock
        elif self.sends_max_tokens and _NO_MAX_TOKENS.search(refusal):
            self.sends_max_tokens = False  # the server's own limit applies
        elif self.sends_cache_control and "cache_control" in refusal:
            self.sends_cache_control = False
        elif self.sends_the_schema and _NO_SCHEMAS.search(refusal):
            self.sends_the_schema = False
        elif self.sends_images and _NO_IMAGES.search(refusal):
            self.sends_images = False
        else:
            return False
        return True

    def _remove_signed_thinking(self) -> bool:
        """Remove Claude's thinking, and return whether there was any. Other models need theirs."""
        if not self.is_claude:
            return False
        signed = [it for it in self.messages if _THINKING & it.keys()]
        for message in signed:
            for key in _THINKING:
                message.pop(key, None)
        return bool(signed)

    @property
    def _has_asked_for_the_answer(self) -> bool:
        """And has had none, so that this round is being repeated."""
        last = self.messages[-1]
        return last["role"] == "user" and _text(schema_in_words(self.query)) in last["content"][-1:]

    def _add_text(self, text: str) -> None:
        self._add(_text(text))

    def _add_image(self, media_type: str, data: str) -> None:
        self._add(_build_image_part(media_type, data))

    def _add(self, part: dict[str, Any]) -> None:
        """To the same message, since many chat templates refuse two of the user in a row."""
        if not self.messages or self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"].append(part)

    def _on_the_wire(self, message: dict[str, Any]) -> dict[str, Any]:
        """Every server takes plain text, and not every one takes parts."""
        if message["role"] != "user":
            return message
        if self.sends_images and any(part["type"] != "text" for part in message["content"]):
            return message
        texts = (part.get("text", _IMAGE_LEFT_OUT) for part in message["content"])
        return {"role": "user", "content": "\n\n".join(texts)}

    def _build_body(self) -> dict[str, Any]:
        model, system = self.query.model, {"role": "system", "content": self.query.system}
        messages = [system, *map(self._on_the_wire, self.messages)]
        if self.is_claude and self.sends_cache_control:
            for index in (0, -1):  # for other jobs, and for the next round
                messages[index] = _add_cache_control(messages[index])
        body: dict[str, Any] = {"model": model.name, "messages": messages}
        if self.sends_max_tokens:
            body["max_tokens"] = max_tokens_for(model)
        if model.effort:
            body["reasoning_effort"] = model.effort
        return body

    def _send(self, parameters: dict[str, Any]) -> Turn:
        try:
            answer = httpx.post(
                f"{self.access.url}/v1/chat/completions",
                json=self._build_body() | parameters,
                headers={"authorization": f"Bearer {self.access.token}"},
                timeout=None,  # the gateway has one
                trust_env=False,
            ).raise_for_status()
        except httpx.HTTPError as error:
            raise Unavailable(BROKE_OFF) from error
        completion = Completion.model_validate_json(answer.content)
        choice, usage = completion.choices[0], completion.usage or Usage()
        if _is_from_claude(choice.message, usage):
            self.is_claude = True
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise Declined(choice.finish_reason if not choice.message.refusal else None)
        if choice.native_finish_reason == "schema_enforcement_failed":
            raise SchemaEnforcementFailed
        if choice.finish_reason == "length":
            self._raise_if_results_filled_context(usage)
            raise InvalidReply([CUT_OFF], self.query.model.name, choice.message.text)
        if choice.finish_reason == "error":
            raise Unavailable(BROKE_OFF)
        self.cut_off_output_tokens = None
        return self._take(choice.message)

    def _raise_if_results_filled_context(self, usage: Usage) -> None:
        """llama.cpp reports a full context window only as a reply that stops below `max_tokens`.

        A server's own output limit looks the same, but shorter results do not lengthen the reply.
        """
        model = self.query.model
        input_tokens, output_tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
        previous_tokens, self.cut_off_output_tokens = self.cut_off_output_tokens, output_tokens
        if previous_tokens is not None and output_tokens <= previous_tokens:
            return
        has_results = any(it["role"] == "tool" for it in self.messages)
        if has_results and output_tokens < min(input_tokens, max_tokens_for(model)):
            raise ContextOverflow(
                f"the reply was cut off at {input_tokens:,} prompt tokens and"
                f" {output_tokens:,} generated tokens"
            )

    def _take(self, message: Message) -> Turn:
        given = message.tool_calls or []
        calls = tuple(
            Call(it.id or f"call_{len(self.messages)}_{n}", it.function.name, _json(it.function))
            for n, it in enumerate(given)
        )
        said = {"role": "assistant", **message.model_dump(include=_THINKING, exclude_none=True)}
        if calls:
            said |= {
                "content": message.text,
                "tool_calls": list(map(_repeated, calls, given, strict=True)),
            }
        else:
            said["content"] = message.text or "(nothing)"  # many servers refuse an empty turn
        self.messages.append(said)
        return Turn(message.text, calls)


def _is_from_claude(message: Message, usage: Usage) -> bool:
    """Detect Claude by Anthropic's tool call ids, or by signed thinking with a cache write count.

    Through LiteLLM, Gemini also signs its thinking, and every Bedrock model has the count.
    """
    if any((it.id or "").startswith("toolu_") for it in message.tool_calls or ()):
        return True
    blocks = message.thinking_blocks if isinstance(message.thinking_blocks, list) else []
    is_signed = any(isinstance(it, dict) and it.get("signature") for it in blocks)
    return is_signed and usage.cache_creation_input_tokens is not None


def _build_result_message(result: CallResult) -> dict[str, Any]:
    text = f"Error: {result.text}" if result.is_error else result.text
    return {"role": "tool", "tool_call_id": result.id, "content": text}


def _build_image_part(media_type: str, data: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}


def _add_cache_control(message: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `message` with a cache breakpoint, where LiteLLM reads it for that role."""
    cache_control = {"cache_control": {"type": "ephemeral"}}
    if message["role"] == "tool":
        return message | cache_control
    content = message["content"]
    *parts, last_part = [_text(content)] if isinstance(content, str) else content
    return message | {"content": [*parts, last_part | cache_control]}


def _repeated(call: Call, given: ToolCall) -> dict[str, Any]:
    """Servers parse the arguments of earlier calls, and refuse a request with broken ones."""
    function = {"name": call.name, "arguments": call.arguments if is_json(call.arguments) else "{}"}
    extra = given.model_dump(include={"extra_content"}, exclude_none=True)
    return {"id": call.id, "type": "function", "function": function, **extra}


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _json(function: Function) -> str:
    arguments = function.arguments or {}
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _definition_of(tool: Tool) -> dict[str, Any]:
    schema = build_schema(tool.arguments)
    function = {"name": tool.name, "description": schema.pop("description"), "parameters": schema}
    return {"type": "function", "function": function}
