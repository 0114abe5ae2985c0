"""A conversation over OpenAI's Responses API."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import openai
from openai.types.responses import (
    FunctionToolParam,
    Response,
    ResponseFunctionCallOutputItemListParam,
    ResponseInputItemParam,
)

from bot.agents.conversation import (
    BROKE_OFF,
    CUT_OFF,
    MAX_TOOL_CHARACTERS,
    Call,
    CallResult,
    Turn,
    caption,
    max_tokens_for,
)
from bot.agents.model import Declined, InvalidReply, Query, Tool
from bot.agents.schemas import build_schema
from bot.errors import Unavailable
from bot.images import Image
from bot.workspace.gateway import Access


@dataclass
class Responses:
    access: Access
    query: Query[Any]
    items: list[ResponseInputItemParam] = field(default_factory=list)
    max_tool_characters: int = MAX_TOOL_CHARACTERS

    def say(self, text: str, images: Sequence[Image] = (), *, is_shared: bool = False) -> None:
        for it in images:
            url = f"data:{it.media_type};base64,{it.base64}"
            self.items.append(
                {
                    "role": "user",
                    "content": [
                        {"type": "input_text", "text": caption(it)},
                        {"type": "input_image", "image_url": url, "detail": "auto"},
                    ],
                }
            )
        self.items.append({"role": "user", "content": text})

    def report(self, results: Sequence[CallResult]) -> None:
        self.items += map(_build_result_item, results)

    def replace_results(self, results: Sequence[CallResult]) -> None:
        replacements = map(_build_result_item, results)
        self.items = [
            next(replacements) if item.get("type") == "function_call_output" else item
            for item in self.items
        ]

    def listen(self, may_use_tools: bool) -> Turn:
        try:
            response = self._send(may_use_tools)
        except openai.APIError as error:
            raise Unavailable(BROKE_OFF) from error
        output, details = response.output, response.incomplete_details
        if details and details.reason == "max_output_tokens":
            raise InvalidReply([CUT_OFF], self.query.model.name)
        messages = [item for item in output if item.type == "message"]
        if details or any(part.type == "refusal" for it in messages for part in it.content):
            raise Declined(details.reason if details else None)
        # A model may comment on its work before it answers.
        final = [it for it in messages if it.phase == "final_answer"]
        answers = final or [it for it in messages if it.phase is None]
        turn = Turn(
            "".join(p.text for it in answers for p in it.content if p.type == "output_text"),
            tuple(
                Call(i.call_id, i.name, i.arguments) for i in output if i.type == "function_call"
            ),
        )
        self.items += [cast(ResponseInputItemParam, item.to_dict()) for item in output]
        return turn

    def do_without(self, refusal: str) -> bool:
        return False

    def _client(self) -> openai.OpenAI:
        direct = openai.DefaultHttpxClient(trust_env=False)  # no proxy can reach our loopback
        url, token = f"{self.access.url}/v1", self.access.token
        return openai.OpenAI(base_url=url, api_key=token, http_client=direct, max_retries=0)

    def _send(self, may_use_tools: bool) -> Response:
        query = self.query
        name, schema = query.schema.__name__, build_schema(query.schema)
        with (
            self._client() as api,
            api.responses.create(
                model=query.model.name,
                max_output_tokens=max_tokens_for(query.model),
                reasoning={"effort": query.model.effort} if query.model.effort else openai.omit,
                instructions=query.system,
                input=self.items,
                tools=[_definition_of(tool) for tool in query.tools] or openai.omit,
                tool_choice=openai.omit if may_use_tools else "none",
                text={
                    "format": {
                        "type": "json_schema",
                        "name": name,
                        "schema": schema,
                        "strict": True,
                    }
                },
                # Nothing is kept at the provider, so the reasoning has to travel with the turns.
                store=False,
                include=["reasoning.encrypted_content"],
                stream=True,
            ) as stream,
        ):
            response = None
            for event in stream:  # to its end, so that the gateway meters all of it
                if event.type == "response.completed" or event.type == "response.incomplete":
                    response = event.response
        if response is None:
            raise Unavailable(BROKE_OFF)
        return response


def _build_result_item(result: CallResult) -> ResponseInputItemParam:
    text = f"Error: {result.text}" if result.is_error else result.text
    output: str | ResponseFunctionCallOutputItemListParam = text
    if result.jpeg:
        output = [
            {"type": "input_text", "text": text},
            {"type": "input_image", "image_url": f"data:image/jpeg;base64,{result.jpeg}"},
        ]
    return {"type": "function_call_output", "call_id": result.id, "output": output}


def _definition_of(tool: Tool) -> FunctionToolParam:
    schema = build_schema(tool.arguments)
    return {
        "type": "function",
        "name": tool.name,
        "description": schema.pop("description"),
        "parameters": schema,
        "strict": True,
    }
