"""Ask GraphQL about any number of things, in queries that it can answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bot.errors import Unavailable
from bot.github.client import Client, RateLimited

MAX_LISTS = 500  # in one query, which is a tenth of the nodes that GitHub allows
_SMALLEST_QUESTION = "nameWithOwner"


@dataclass(frozen=True, kw_only=True)
class Part:
    """One thing to ask about the repository."""

    alias: str
    selection: str
    lists: int = 5  # that it could return; no fewer than this, as each look-up takes time too
    fragments: tuple[str, ...] = ()
    smaller: Part | None = None  # asks for less at once, if this is too much


@dataclass(frozen=True)
class Unanswered:
    """In place of the answer to a part that GitHub fails on, though it answers others."""

    error: str


def answered(answer: Any) -> Any:
    if isinstance(answer, Unanswered):
        raise ValueError(answer.error)
    return answer


def about_repository(selection: str) -> str:
    return (
        "query($owner: String!, $name: String!)"
        f" {{ viewer {{ login }} repository(owner: $owner, name: $name) {{ {selection} }} }}"
    )


def ask(client: Client, parts: Sequence[Part], also: str = "") -> dict[str, Any]:
    """The answers by alias, and those to the fields in `also`, which go with the first query."""
    answers: dict[str, Any] = {}
    for batch in _batches(parts):
        if batch or also:
            answers |= _ask(client, batch, also)
        also = ""
    return answers


def _batches(parts: Sequence[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    for part in parts:
        if batch and sum(it.lists for it in batch) + part.lists > MAX_LISTS:
            yield batch
            batch = []
        batch.append(part)
    yield batch


def _ask(client: Client, parts: Sequence[Part], also: str = "") -> dict[str, Any]:
    """A query that fails is halved, since it may have timed out or have one part at fault."""
    fields = "\n".join([also, *(f"{it.alias}: {it.selection}" for it in parts)])
    fragments = sorted({fragment for part in parts for fragment in part.fragments})
    try:
        return dict(client.query("\n".join([about_repository(fields), *fragments])))
    except Unavailable as error:
        if isinstance(error, RateLimited) or not parts:
            raise
        failure = str(error)
    answers = _ask(client, (), also or _SMALLEST_QUESTION)  # in an outage, this fails too
    if len(parts) > 1:
        middle = len(parts) // 2
        return answers | _ask(client, parts[:middle]) | _ask(client, parts[middle:])
    (part,) = parts
    if also or part.smaller:
        return answers | _ask(client, [part.smaller or part])
    return answers | {part.alias: Unanswered(failure)}
