"""What an agent needs of a model: a reply of a given type."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from pydantic import BaseModel, ValidationError

from bot.agents.prompts import render
from bot.config import ModelChoice
from bot.errors import BadInput, FactoryError
from bot.frozen import problems_in
from bot.images import Image
from bot.scan.logs import excerpt

MAX_TOOL_ROUNDS = 20
MAX_QUOTED_CHARACTERS = 200  # of an invalid reply, in its error message


@dataclass(frozen=True)
class WithImage:
    text: str
    jpeg: bytes


class ToolsUsedUp(BadInput):
    """A limit has been reached, and the model has to answer."""


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[BaseModel]  # its docstring tells the model what the tool does
    run: Callable[[Any], str | WithImage]  # takes an instance of `arguments`
    max_seconds: float = 0  # the timeout of one call, if it runs commands

    def call(self, arguments: str) -> str | WithImage:
        """Raises BadInput, with words meant for the model, if the JSON `arguments` are wrong."""
        try:
            parsed = self.arguments.model_validate_json(arguments)
        except ValidationError as error:
            raise BadInput("; ".join(problems_in(error))) from error
        return self.run(parsed)


@dataclass
class Thread:
    """Where a model keeps the conversation of a query, so that a correction can continue it."""

    dialogue: Any = None


@dataclass(frozen=True)
class Query[Reply: BaseModel]:
    reply_type: type[Reply]
    model: ModelChoice
    system: str
    prompt: str
    tools: tuple[Tool, ...] = ()
    max_rounds: int = MAX_TOOL_ROUNDS
    images: tuple[Image, ...] = ()  # shown before the prompt
    shared: str = ""  # goes before the prompt, with a cache mark: other queries begin with it too
    envelope: type[BaseModel] | None = None  # their shared schema; its `reply` is the answer
    correction: str = ""  # if there is one, it is all that is said, and `thread` goes on
    thread: Thread = field(default_factory=Thread, compare=False)

    @property
    def schema(self) -> type[BaseModel]:
        """For a provider whose cache depends on it."""
        return self.envelope or self.reply_type


class InvalidReply(FactoryError):
    """The model answered, but with nothing that can be used."""

    def __init__(self, problems: Sequence[str], model_name: str = "", reply: str = "") -> None:
        """Only `problems` goes back to the model. The message also names it and quotes `reply`."""
        message = " ".join(problems)
        if model_name:
            message = f"The reply of {model_name} is invalid. {message}"
        if reply:
            message += f" It was: {' '.join(excerpt(reply, MAX_QUOTED_CHARACTERS).split())}"
        super().__init__(message)
        self.problems = tuple(problems)


class Declined(FactoryError):
    """The provider's safety filter has stopped the model. Another model may well answer."""

    def __init__(self, category: str | None = None) -> None:
        super().__init__(category or "no reason given")


class Model(Protocol):
    def ask[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        """Raises InvalidReply, NotSetUp, Unavailable or OutOfBudget."""
        ...


@dataclass(frozen=True)
class WithImages:
    """A model that is shown these images with every query."""

    model: Model
    images: tuple[Image, ...]

    def ask[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        return self.model.ask(replace(query, images=self.images))


def ask_with_one_correction[Reply: BaseModel](
    model: Model,
    query: Query[Reply],
    problems_of: Callable[[Reply], Sequence[str]] = lambda reply: (),
    *,
    lapses_of: Callable[[Reply], Sequence[str]] = lambda reply: (),
) -> Reply:
    """A reply that is invalid, or has problems or lapses, goes back once.

    The second is returned unchecked. But a reply with mere lapses can be used and has been paid
    for, so it stands if its correction fails or is worse.
    """
    try:
        reply = model.ask(query)
    except InvalidReply as invalid:
        return _correct(model, query, invalid.problems)
    if problems := problems_of(reply):
        return _correct(model, query, problems)
    if lapses := lapses_of(reply):
        with suppress(FactoryError):
            corrected = _correct(model, query, lapses)
            return reply if problems_of(corrected) else corrected
    return reply


def _correct[Reply: BaseModel](model: Model, query: Query[Reply], problems: Sequence[str]) -> Reply:
    return model.ask(replace(query, correction=render("correction", problems=problems)))
