"""GitHub's GraphQL API."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import graphql
from graphql.pyutils import camel_to_snake
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request

from bot.hub.access import Actor
from bot.hub.api import Answer
from bot.hub.graph.mutations import Mutation
from bot.hub.graph.nodes import Query
from bot.hub.graph.paging import Limits, Problem
from bot.hub.refusals import Json, Refusal
from bot.hub.store import Store

_TIMED_OUT = "Something went wrong while executing your query. This may be the result of a timeout."
_ISSUE_NUMBER = re.compile(r"(?:(?<=[a-z-])|(?<=number: ))[1-9]\d{0,7}\b")
_python_name = cache(camel_to_snake)


class Question(BaseModel):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = Field(None, alias="operationName")


@cache
def schema() -> graphql.GraphQLSchema:
    parts = (files(__name__) / name for name in ("schema.graphql", "merging.graphql"))
    return graphql.build_schema("\n".join(part.read_text() for part in parts))


def answer(store: Store, actor: Actor, request: Request, body: Any) -> Answer:
    """Every mistake in a query is answered with status 200 and a list of errors."""
    if not actor.login:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    try:
        return _execute(store, actor, Question.model_validate(body))
    except ValidationError:
        error: Json = {"message": "A query attribute must be specified and must be a string."}
    except graphql.GraphQLError as mistake:
        error = dict(mistake.formatted)
    except Problem as problem:
        error = {"type": problem.kind, "message": str(problem)}
    return Answer({"errors": [error]})


def is_mutation(body: Any) -> bool:
    try:
        return _mutates(_operation(Question.model_validate(body)))
    except ValidationError, graphql.GraphQLError:
        return False


def _mutates(operation: graphql.OperationDefinitionNode) -> bool:
    return operation.operation is graphql.OperationType.MUTATION


def _operation(question: Question) -> graphql.OperationDefinitionNode:
    operation = graphql.get_operation_ast(_parse(question.query), question.operation_name)
    if operation is None:
        raise graphql.GraphQLError("An operation name is required")
    return operation


def _execute(store: Store, actor: Actor, question: Question) -> Answer:
    document, operation = _parse(question.query), _operation(question)
    root = Mutation(store, actor) if _mutates(operation) else Query(store, actor)
    cost = Limits(document, operation, question.variables or {}).check()
    if store.max_query_nodes is not None and cost.nodes > store.max_query_nodes:
        return Answer({"data": None, "errors": [{"message": _TIMED_OUT}]}, 502, points=cost.points)
    result = graphql.execute_sync(
        schema(),
        document,
        root,
        variable_values=question.variables,
        operation_name=question.operation_name,
        field_resolver=_resolve,
        type_resolver=lambda node, *_: type(node).__name__,
    )
    errors = [_show(error) for error in result.errors or ()]
    body = {"data": result.data} | ({"errors": errors} if errors else {})
    return Answer(body, points=cost.points)


@lru_cache(maxsize=256)
def _parse(query: str) -> graphql.DocumentNode:
    document = graphql.parse(query)
    if not _is_valid(_renumbered(query)) and (mistakes := graphql.validate(schema(), document)):
        raise mistakes[0]
    return document


def _renumbered(query: str) -> str:
    """Most queries differ only in the issues that they name, and to validate one is slow."""
    new: dict[str, str] = {}
    return _ISSUE_NUMBER.sub(lambda it: new.setdefault(it[0], str(len(new))), query)


@lru_cache(maxsize=256)
def _is_valid(query: str) -> bool:
    return not graphql.validate(schema(), graphql.parse(query))


def _resolve(node: object, info: graphql.GraphQLResolveInfo[None], **arguments: Any) -> object:
    field = getattr(node, _python_name(info.field_name))
    if not callable(field):
        return field
    return field(**{_python_name(name): value for name, value in arguments.items()})


def _show(error: graphql.GraphQLError) -> Json:
    cause = error.original_error
    return ({"type": cause.kind} if isinstance(cause, Problem) else {}) | dict(error.formatted)
