"""One conversation with a model, in terms that every provider shares."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pydantic
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from bot.agents.model import Query
from bot.agents.schemas import build_schema
from bot.config import ModelChoice
from bot.images import Image

MAX_TOKENS = 32_000
MAX_TOKENS_WITH_EFFORT = 64_000  # thinking counts, and models that take an effort allow this
MAX_TOOL_CHARACTERS = 400_000  # over all rounds, to bound the cost

CUT_OFF = "The reply was cut off at the length limit, which your thinking counts towards too."
BROKE_OFF = "The model's reply broke off."

# Claude rejects a signed thinking block if the system prompt, tools or earlier turns have changed.
INVALID_THINKING_BLOCK = re.compile(r"thinking`? block", re.IGNORECASE)

_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL | re.IGNORECASE)


# The SDKs do not validate responses, so this class does.
@pydantic.dataclasses.dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str  # JSON


@dataclass(frozen=True)
class CallResult:
    id: str
    text: str
    is_error: bool = False
    jpeg: str | None = None  # in base64
    is_last: bool = False  # the tools are used up


@dataclass(frozen=True)
class Turn:
    text: str
    calls: tuple[Call, ...]

    @property
    def answer(self) -> str:
        """Without what a model that is not held to the schema may put around its JSON."""
        thought_out = self.text.partition("</think>")[2]  # some chat templates open it themselves
        fenced = [found[1] for it in (thought_out, self.text) if (found := _FENCED.search(it))]
        return next(filter(is_json, (self.text, thought_out, *fenced)), self.text)


class Conversation(Protocol):
    """It keeps the turns so far in its provider's form, and edits them only after a rejection."""

    max_tool_characters: int

    def say(self, text: str, images: Sequence[Image] = (), *, is_shared: bool = False) -> None:
        """`is_shared`: other conversations begin with the same, so it is worth caching."""

    def report(self, results: Sequence[CallResult]) -> None: ...

    def replace_results(self, results: Sequence[CallResult]) -> None:
        """Replace all reported results, in order, and drop the thinking that this invalidates."""

    def listen(self, may_use_tools: bool) -> Turn:
        """The model's next turn.

        An HTTP error is raised as Unavailable: the gateway has its cause.
        """

    def do_without(self, refusal: str) -> bool:
        """Leave out from now on what the provider has refused. False if that cannot be done."""


def is_json(text: str) -> bool:
    try:
        from_json(text)  # unlike `json.loads`, it limits the nesting depth
    except ValueError:
        return False
    return True


def fits(text: str, schema: type[BaseModel]) -> bool:
    try:
        schema.model_validate_json(text)
    except ValidationError:
        return False
    return True


def caption(image: Image) -> str:
    return f"A maintainer attached this image, as {image.name}:"


def max_tokens_for(model: ModelChoice) -> int:
    return MAX_TOKENS_WITH_EFFORT if model.effort else MAX_TOKENS


def schema_in_words(query: Query[Any]) -> str:
    """For a provider that cannot hold a model to a schema, or does not show it the schema."""
    schema = json.dumps(build_schema(query.reply_type))
    return f"Give your answer as one JSON object and nothing else, with this schema:\n\n{schema}"
