"""Connections, and the limits that GitHub puts on them."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    value_from_ast_untyped,
)

MAX_PAGE = 100
MAX_NODES = 500_000


class Problem(Exception):
    """An entry of the answer's `errors`, with the `type` that GitHub gives it."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class PageInfo:
    has_next_page: bool
    has_previous_page: bool
    start_cursor: str | None
    end_cursor: str | None


@dataclass(frozen=True)
class Connection:
    nodes: Sequence[object]
    page_info: PageInfo
    total_count: int


def connection(
    items: Sequence[object],
    first: int | None = None,
    last: int | None = None,
    after: str | None = None,
    before: str | None = None,
) -> Connection:
    start = 0 if after is None else _position(after) + 1
    end = len(items) if before is None else min(_position(before), len(items))
    if first is not None:
        end = min(end, start + first)
    if last is not None:
        start = max(start, end - last)
    cursors = (_cursor(start), _cursor(end - 1)) if start < end else (None, None)
    return Connection(items[start:end], PageInfo(end < len(items), start > 0, *cursors), len(items))


def _cursor(position: int) -> str:
    return base64.b64encode(f"cursor:{position}".encode()).decode()


def _position(cursor: str) -> int:
    try:
        return int(base64.b64decode(cursor).removeprefix(b"cursor:"))
    except ValueError as error:
        message = f"`{cursor}` does not appear to be a valid cursor."
        raise Problem("INVALID_CURSOR_ARGUMENTS", message) from error


@dataclass(frozen=True)
class Cost:
    nodes: int  # that a query could return
    points: int  # one for each hundred pages that it could need


class Limits:
    """Judges a query by what it could return, before it runs, as GitHub does."""

    def __init__(
        self, document: DocumentNode, operation: OperationDefinitionNode, given: Mapping[str, Any]
    ) -> None:
        self._operation = operation
        self._fragments = {
            definition.name.value: definition.selection_set
            for definition in document.definitions
            if isinstance(definition, FragmentDefinitionNode)
        }
        self._variables = {
            definition.variable.name.value: value_from_ast_untyped(definition.default_value)
            for definition in operation.variable_definitions or ()
            if definition.default_value
        } | dict(given)

    def check(self) -> Cost:
        nodes, pages = self._count(self._operation.selection_set)
        if nodes > MAX_NODES:
            raise Problem(
                "MAX_NODE_LIMIT_EXCEEDED",
                f"This query requests up to {nodes:,} possible nodes "
                f"which exceeds the maximum limit of {MAX_NODES:,}.",
            )
        return Cost(nodes, max((pages + 50) // 100, 1))  # `round` would make 2 of 250 pages

    def _count(self, selections: SelectionSetNode | None) -> tuple[int, int]:
        nodes = pages = 0
        for field in self._fields(selections):
            nodes_below, pages_below = self._count(field.selection_set)
            inner = {part.name.value for part in self._fields(field.selection_set)}
            given = {argument.name.value for argument in field.arguments or ()}
            if inner & {"nodes", "pageInfo"} or given & {"first", "last"}:
                size = self._size(field)
                nodes_below, pages_below = size * (1 + nodes_below), 1 + size * pages_below
            nodes, pages = nodes + nodes_below, pages + pages_below
        return nodes, pages

    def _fields(self, selections: SelectionSetNode | None) -> Iterator[FieldNode]:
        for selection in selections.selections if selections else ():
            if isinstance(selection, FieldNode):
                yield selection
            elif isinstance(selection, InlineFragmentNode):
                yield from self._fields(selection.selection_set)
            elif isinstance(selection, FragmentSpreadNode):
                yield from self._fields(self._fragments[selection.name.value])

    def _size(self, field: FieldNode) -> int:
        values = (
            value_from_ast_untyped(argument.value, self._variables)
            for argument in field.arguments or ()
            if argument.name.value in ("first", "last")
        )
        sizes, name = [value for value in values if isinstance(value, int)], field.name.value
        if len(sizes) != 1:
            message = f"You must provide a `first` or `last` value to paginate `{name}`."
            raise Problem("MISSING_PAGINATION_BOUNDARIES", message)
        if not 0 <= sizes[0] <= MAX_PAGE:
            message = f"Requesting {sizes[0]} records on `{name}` exceeds the limit of {MAX_PAGE}."
            raise Problem("EXCESSIVE_PAGINATION", message)
        return sizes[0]
