"""Serve a model's tool calls until it answers, and pay for no round twice."""

import json
import logging
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from bot.agents.conversation import Call, CallResult, Conversation, Turn, fits, is_json
from bot.agents.model import Declined, InvalidReply, Query, Tool, ToolsUsedUp, WithImage
from bot.agents.tool_results import shorten_results
from bot.config import CONFIG_PATH
from bot.errors import BadInput, FactoryError, MalformedResponse, NotSetUp, Unavailable
from bot.frozen import problems_in
from bot.scan.logs import excerpt
from bot.workspace.gateway import Gateway
from bot.workspace.gateway.api_errors import ContextOverflow, Filtered, SchemaEnforcementFailed

PAUSES = (1, 4, 15)  # seconds; the factory waits out a longer outage without a runner
MAX_SCHEMA_RESENDS = 2

_ANSWER_NOW = "That was the last use of the tools. Answer now, from what you have seen."
_OTHER_AGENTS = "It is another agent's kind of answer. The request says which agent you are."
_SCHEMA_NOT_MATCHED = "The output never matched the schema (schema_enforcement_failed)."

log = logging.getLogger(__name__)


@dataclass
class Dialogue:
    conversation: Conversation
    gateway: Gateway
    characters: int = 0  # that the tools have returned
    results: list[CallResult] = field(default_factory=list)  # as the conversation has them now

    def begin[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        if query.shared:
            self.conversation.say(query.shared, query.images, is_shared=True)
            self.conversation.say(query.prompt)
        else:
            self.conversation.say(query.prompt, query.images)
        return self._reply(query)

    def correct[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        self.conversation.say(query.correction)
        return self._reply(query)

    def _reply[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        text = self._last_turn(query).answer
        try:
            return query.reply_type.model_validate_json(
                _unwrapped(text) if query.envelope else text
            )
        except ValidationError as error:
            problems = [f"{problem}." for problem in problems_in(error)]
            is_anothers = query.envelope and fits(text, query.envelope)
            problems = [_OTHER_AGENTS] if is_anothers else problems
            raise InvalidReply(problems, query.model.name, text or "(empty)") from error

    def _last_turn[Reply: BaseModel](self, query: Query[Reply]) -> Turn:
        tools = {tool.name: tool for tool in query.tools}
        for _ in range(query.max_rounds):
            if not (turn := self._listen(query)).calls:
                return turn
            if not self._serve(turn.calls, tools):
                break
        self.conversation.say(_ANSWER_NOW)
        # To bar the tools would void the cache when it is largest, so words come first.
        if not (turn := self._listen(query)).calls:
            return turn
        self._serve(turn.calls, {})
        return self._listen(query, may_use_tools=False)

    def _serve(self, calls: Sequence[Call], tools: Mapping[str, Tool]) -> bool:
        """False once the tools are used up."""
        results, most = [], self.conversation.max_tool_characters
        for call in calls:
            results.append(_result_of(call, tools if self.characters < most else {}))
            self.characters += len(results[-1].text)
        self.results += results
        self.conversation.report(results)
        return self.characters < most and not any(it.is_last for it in results)

    def _listen(self, query: Query[Any], *, may_use_tools: bool = True) -> Turn:
        """Return the model's next turn, after bounded retries of the errors that allow one."""
        pauses, resend_count = list(PAUSES), 0
        while True:
            try:
                return self._request_turn(query, may_use_tools)
            except InvalidReply, Declined:
                raise
            except SchemaEnforcementFailed:
                if (resend_count := resend_count + 1) > MAX_SCHEMA_RESENDS:
                    raise InvalidReply([_SCHEMA_NOT_MATCHED], query.model.name) from None
            except ContextOverflow as error:
                if not self.conversation.do_without(str(error)):
                    self._shorten_results(query, error)
            except FactoryError as error:
                if isinstance(error, Unavailable) and pauses:
                    time.sleep(pauses.pop(0))
                elif isinstance(error, MalformedResponse) or not self.conversation.do_without(
                    str(error)
                ):
                    raise

    def _request_turn(self, query: Query[Any], may_use_tools: bool) -> Turn:
        """Send one request. On failure, raise the gateway's error, which has the full cause."""
        try:
            return self.conversation.listen(may_use_tools)
        except Unavailable as error:
            cause = self.gateway.last_error or error
            raise Declined(str(cause)) if isinstance(cause, Filtered) else cause from None
        except FactoryError:
            raise
        except Exception as error:  # the SDKs raise any built-in exception for a malformed stream
            log.debug("Cannot parse the response of %s.", query.model.name, exc_info=True)
            raise self.gateway.last_error or _describe_parse_error(query, error) from error

    def _shorten_results(self, query: Query[Any], overflow: ContextOverflow) -> None:
        """Raise NotSetUp if no result can shrink, because a new job would overflow too."""
        shortened = shorten_results(self.results)
        if shortened == self.results:
            prompt_length = len(query.system + query.shared + query.prompt)
            result_length = sum(len(it.text) for it in shortened)
            raise NotSetUp(
                f"The context window of {query.model.name} is too small ({overflow}). The prompt"
                f" has {prompt_length:,} characters and the tool results have {result_length:,}."
                f" Raise the server's context size, or change `models` in {CONFIG_PATH}."
            ) from None
        log.info("Shortening the oldest tool results for %s (%s).", query.model.name, overflow)
        self.results = shortened
        self.conversation.replace_results(shortened)


def _describe_parse_error(query: Query[Any], error: Exception) -> MalformedResponse:
    detail = "; ".join(problems_in(error)) if isinstance(error, ValidationError) else str(error)
    detail = " ".join(excerpt(f"{type(error).__name__}: {detail}", 200).split())
    return MalformedResponse(
        f"The model API sent a malformed response for {query.model.name} ({detail})."
    )


def _unwrapped(text: str) -> str:
    """The answer inside an envelope. A model that was told its own schema in words sends none."""
    match json.loads(text) if is_json(text) else None:
        case {"reply": reply}:
            return json.dumps(reply)
        case _:
            return text


def _result_of(call: Call, tools: Mapping[str, Tool]) -> CallResult:
    if call.name not in tools:
        return CallResult(call.id, f"The tool {call.name} is not available.", is_error=True)
    try:
        output = tools[call.name].call(call.arguments)
    except BadInput as error:
        return CallResult(
            call.id, str(error), is_error=True, is_last=isinstance(error, ToolsUsedUp)
        )
    if isinstance(output, WithImage):
        return CallResult(call.id, output.text, jpeg=b64encode(output.jpeg).decode())
    return CallResult(call.id, output or "(nothing)")
