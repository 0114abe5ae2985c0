"""What every API request goes through: authentication, the lock and the observers."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from typing import Any, cast

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from bot.hub.access import Actor, authenticate
from bot.hub.faults import NO_ANSWER, Faults
from bot.hub.rate_limits import INSTALLATION_QUOTA, RUN_QUOTA, Demand
from bot.hub.refusals import Refusal
from bot.hub.state import Grant
from bot.hub.store import Store

# As many as Starlette's pool has, which costs more for each request.
_THREADS = ThreadPoolExecutor(max_workers=40, thread_name_prefix="hub")


@dataclass(frozen=True)
class ApiCall:
    """One API call, with its bodies as parsed JSON."""

    method: str
    path: str  # as sent, still percent-encoded
    query: Mapping[str, str]
    request_body: Any
    status: int  # 0 if the hub hung up
    response_body: Any
    login: str | None


@dataclass(frozen=True)
class Answer:
    body: Any = None
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    points: int = 1  # of the primary rate limit

    @classmethod
    def of(cls, refusal: Refusal) -> Answer:
        return cls(refusal.body, refusal.status, refusal.headers)


Observer = Callable[[ApiCall], object]
Handler = Callable[[Store, Actor, Request, Any], Answer]


@dataclass(frozen=True)
class Api:
    store: Store
    observers: list[Observer]
    is_mutation: Callable[[Any], bool]  # of the body of a GraphQL request

    def endpoint(self, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            loop, content = asyncio.get_running_loop(), await request.body()
            return await loop.run_in_executor(_THREADS, self._respond, handler, request, content)

        return respond

    def _respond(self, handler: Handler, request: Request, content: bytes) -> Response:
        actor, body = Actor(""), None
        path = request.scope["raw_path"].decode()
        with self.store.lock:
            try:
                body = _parse(content)
                actor = authenticate(self.store, _token(request))
                if self.store.faults and actor.grant:
                    demand = self._demand(handler, actor, actor.grant, request, body)
                    handle = partial(handler, self.store, actor, request, body)
                    answer = self._unreliably(self.store.faults, handle, demand, _token(request))
                else:
                    answer = handler(self.store, actor, request, body)
            except Refusal as refusal:
                answer = Answer.of(refusal)
            self.store.log_request(actor.login or "-", f"{request.method} {path} {answer.status}")
        query, login = dict(request.query_params), actor.login or None
        api_call = ApiCall(request.method, path, query, body, answer.status, answer.body, login)
        for observe in list(self.observers):
            observe(api_call)
        if answer.status == NO_ANSWER:
            return _HangUp()
        if answer.body is None:
            return Response(status_code=answer.status, headers=answer.headers)
        return JSONResponse(answer.body, answer.status, answer.headers)

    def _demand(
        self, handler: Handler, actor: Actor, grant: Grant, request: Request, body: Any
    ) -> Demand:
        graphql = request.scope["path"] == "/graphql"
        writes = self.is_mutation(body) if graphql else request.method != "GET"
        if actor.run:
            repo = self.store.state.repositories[actor.run.repository.lower()]
            return Demand(actor.login, repo.id, RUN_QUOTA, handler, graphql, writes)
        accounts = frozenset(name.partition("/")[0] for name in grant.repositories)
        return Demand(actor.login, accounts, INSTALLATION_QUOTA, handler, graphql, writes)

    def _unreliably(
        self, faults: Faults, handle: Callable[[], Answer], demand: Demand, token: str | None
    ) -> Answer:
        if token and faults.strikes("expired_token"):
            with self.store.changing():
                self.store.state.run_tokens.pop(token, None)
                self.store.state.grants.pop(token, None)
            raise Refusal(401, "Bad credentials")
        faults.break_off("error_before", "hang_up_before")
        limits, now = faults.limits, self.store.now()
        try:
            if limits:
                limits.admit(demand, now)
        except Refusal as refusal:
            answer = Answer.of(refusal)
        else:
            answer = _answer_or_refusal(handle)
            faults.charge(demand, answer.points, now)
            if answer.status < HTTPStatus.MULTIPLE_CHOICES:
                if demand.writes:
                    faults.break_off("error_after", "hang_up_after")
                if answer.body is not None and faults.strikes("empty_response"):
                    answer = replace(answer, body=None)
        if limits is None:
            return answer
        return replace(answer, headers={**answer.headers, **limits.headers(demand, now)})


def _answer_or_refusal(handle: Callable[[], Answer]) -> Answer:
    try:
        return handle()
    except Refusal as refusal:
        return Answer.of(refusal)


class _HangUp(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # ASGI can drop a connection only by failing, which uvicorn logs with a traceback.
        cast(Any, receive).__self__.transport.close()
        await receive()  # returns when uvicorn has noticed


def _token(request: Request) -> str | None:
    header = request.headers.get("authorization")
    return None if header is None else header.rpartition(" ")[2]


def _parse(content: bytes) -> Any:
    try:
        body = json.loads(content) if content else None
        json.dumps(body, ensure_ascii=False).encode()  # half a surrogate pair could not be saved
    except ValueError as error:
        raise Refusal(400, "Problems parsing JSON") from error
    return body
