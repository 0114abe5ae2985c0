"""The gateway's server: swaps a lent token for the provider's credential, within the budget."""

import asyncio
import json
import logging
import secrets
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial

import httpx
from pydantic import JsonValue
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from bot.config import Dialect
from bot.errors import FactoryError, NotSetUp, OutOfBudget, Unavailable
from bot.workspace.gateway.answers import Answer, only
from bot.workspace.gateway.api_errors import ApiError, explained
from bot.workspace.gateway.meter import Call, Meter
from bot.workspace.gateway.request_filter import objections
from bot.workspace.gateway.routes import ROUTES, ModelCall
from bot.workspace.gateway.runner_network import proxy_for, tls_context
from bot.workspace.gateway.spans import CallSpans
from bot.workspace.gateway.upstream import Loan

STREAM_SECONDS = 600  # of silence
WHOLE_ANSWER_SECONDS = 1800  # a local model may be slow
MAX_REQUEST_BYTES = 64 * 2**20
# Claude Code gives up on a rate limit that names a long wait, and Codex on one that names none.
RATE_LIMIT_PAUSES = (2, 8)
LONGEST_PAUSE = 120

# The beginnings of the names of the headers that may pass.
_OUTWARD = (
    *("user-agent", "anthropic-version", "anthropic-beta", "openai-beta"),
    *("originator", "session-id", "thread-id", "x-codex-", "x-openai-internal-codex-"),
)
_ERROR_KINDS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    502: "api_error",
    503: "api_error",
}

log = logging.getLogger(__name__)


class _Refusal(Exception):
    def __init__(self, status: int, cause: str | FactoryError) -> None:
        """An error as the cause is what the job is told, if its agent fails."""
        self.cause, message = cause, str(cause)
        error = {"type": _ERROR_KINDS.get(status, "invalid_request_error"), "message": message}
        headers = {"x-should-retry": "false"} if status < 500 else {}
        self.response = JSONResponse({"type": "error", "error": error}, status, headers)


class ModelProxy:
    def __init__(self, loans: list[Loan], meter: Meter, spans: CallSpans) -> None:
        self._loans = loans  # the gateway adds to them, and clears them when it closes
        self._meter = meter
        self._spans = spans
        self._one_call_at_a_time = asyncio.Lock()
        self._one_renewal_at_a_time = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # However the answer ends, the call upstream ends with it, and so does the spending.
        async with AsyncExitStack() as held:
            with suppress(ClientDisconnect):
                try:
                    response = await self._answer(Request(scope, receive), held)
                except _Refusal as refusal:
                    response = refusal.response
                    if isinstance(refusal.cause, FactoryError):
                        self._meter.last_error = refusal.cause
                await response(scope, receive, send)

    async def _answer(self, request: Request, held: AsyncExitStack) -> Response:
        loan = self._admit(request.headers)
        call, size = await _model_call(request, loan)
        if call.route.is_free:
            return await self._send(loan, call, held, None)
        await self._wait_for_turn(request, call, held)
        held.callback(self._meter.settle)
        for pause in (*RATE_LIMIT_PAUSES, None):
            async with AsyncExitStack() as attempt:
                paid = self._meter.begin(call, size, loan)
                attempt.enter_context(self._spans.around(paid, call, loan))
                response = await self._send(loan, call, attempt, paid)
                if (seconds := self._pause_after(response, pause)) is None:
                    await held.enter_async_context(attempt.pop_all())
                    break
            await asyncio.sleep(seconds)
            await self._require_a_client(request)
        return response

    def _admit(self, headers: Mapping[str, str]) -> Loan:
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        for loan in self._loans:
            for given in (bearer, headers.get("x-api-key", "")):
                if secrets.compare_digest(given.encode(), loan.token.encode()):
                    return loan
        raise _Refusal(401, "The gateway does not know this token.")

    async def _wait_for_turn(self, request: Request, call: ModelCall, held: AsyncExitStack) -> None:
        """One call at a time, so that a job overshoots its allowance by one call at most."""
        await held.enter_async_context(self._one_call_at_a_time)
        self._admit(request.headers)  # the token may have died meanwhile
        try:
            allowed = await asyncio.to_thread(self._meter.may_spend)
        except Exception as error:
            log.warning("The budget could not be reserved (%s).", type(error).__name__)
            raise _Refusal(
                503, Unavailable("The gateway cannot reserve budget just now.")
            ) from error
        if not allowed:
            # The status at which the dialect's clients give up: Codex retries a 402.
            status = 402 if call.route.dialect is Dialect.MESSAGES else 400
            raise _Refusal(status, OutOfBudget("The goal's budget is used up."))
        await self._require_a_client(request)

    async def _require_a_client(self, request: Request) -> None:
        self._admit(request.headers)
        if await request.is_disconnected():
            raise ClientDisconnect

    def _pause_after(self, response: Response, usual: float | None) -> float | None:
        """None: the client gets this answer."""
        is_limited = response.status_code == 429 and isinstance(self._meter.last_error, Unavailable)
        if usual is None or not is_limited:
            return None
        try:
            named = float(response.headers.get("retry-after", usual))
        except ValueError:  # a date
            return usual
        return named if named <= LONGEST_PAUSE else None

    async def _send(
        self, loan: Loan, call: ModelCall, held: AsyncExitStack, paid: Call | None
    ) -> Response:
        is_charged = False
        try:
            answer = await self._open(loan, call, held)
            is_charged = answer.is_success
            on_error, on_abort = partial(self._note, loan, call), partial(self._record_error, call)
            return await Answer(answer, paid, on_error, on_abort).passed_on()
        except httpx.RequestError as error:
            # After a timeout the model has been at work all along.
            is_charged = is_charged or isinstance(error, httpx.ReadTimeout)
            raise _refusal_for(_unreachable(error)) from None
        except FactoryError as error:
            raise _refusal_for(error) from None
        except asyncio.CancelledError:
            is_charged = True  # for all we know
            raise
        finally:
            if paid and not is_charged:
                self._meter.waive()

    async def _open(self, loan: Loan, call: ModelCall, held: AsyncExitStack) -> httpx.Response:
        upstream = loan.upstream
        request, environ = upstream.request_for(call), upstream.settings.environ
        async with self._one_renewal_at_a_time:
            await asyncio.to_thread(upstream.sign, request, call)
        seconds = STREAM_SECONDS if call.body.get("stream") else WHOLE_ANSWER_SECONDS
        request.extensions["timeout"] = httpx.Timeout(seconds, connect=10).as_dict()
        client = await held.enter_async_context(_client_for(str(request.url), environ))
        answer = await client.send(request, stream=True)
        held.push_async_callback(answer.aclose)
        return answer

    def _note(self, loan: Loan, call: ModelCall, error: ApiError) -> FactoryError:
        meaning = explained(error, loan.upstream.credential, call.model[:200])
        self._record_error(call, meaning)
        return meaning

    def _record_error(self, call: ModelCall, error: FactoryError) -> None:
        if not call.route.is_free:
            self._meter.last_error = error


def _client_for(url: str, environ: Mapping[str, str]) -> httpx.AsyncClient:
    proxy, tls = proxy_for(url, environ), tls_context(environ)
    try:
        return httpx.AsyncClient(proxy=proxy, verify=tls, trust_env=False)
    except httpx.InvalidURL, ValueError, ImportError:  # the last is for SOCKS
        raise NotSetUp(
            "The runner's proxy is not an http:// or https:// URL: check HTTPS_PROXY and ALL_PROXY."
        ) from None


def _refusal_for(error: FactoryError) -> _Refusal:
    return _Refusal(401 if isinstance(error, NotSetUp) else 502, error)


def _unreachable(error: httpx.RequestError) -> FactoryError:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return NotSetUp(
            "The model API's certificate is not trusted. If a proxy of yours issues it, name the"
            " file of its certificate authority in SSL_CERT_FILE."
        )
    if isinstance(error, httpx.ProxyError) and str(error).startswith(("403", "407")):
        return NotSetUp("The runner's proxy refuses the way to the model API: check HTTPS_PROXY.")
    # Only the kind of error: its text may quote a header, and so the key.
    return Unavailable(f"The gateway cannot reach the model API ({type(error).__name__}).")


async def _model_call(request: Request, loan: Loan) -> tuple[ModelCall, int]:
    """With its size in bytes."""
    path = request.scope["path"]
    found = loan.upstream.route_at(path)
    if found is None and path in ROUTES:
        raise _Refusal(401, "This token is for another provider.")
    if request.method != "POST" or found is None:
        raise _Refusal(403, "The gateway passes only model calls.")
    route, added = found
    body, size = await _screened(request, added)
    if route.dialect is Dialect.CHAT and body.get("stream"):
        options = body.get("stream_options")
        options = options if isinstance(options, dict) else {}
        body["stream_options"] = options | {"include_usage": True}
    is_beta = request.query_params.get("beta") == "true"
    has_bearer = request.headers.get("authorization") == f"Bearer {loan.token}"
    return ModelCall(route, body, only(_OUTWARD, request.headers), is_beta, has_bearer), size


async def _screened(
    request: Request, added: Mapping[str, JsonValue]
) -> tuple[dict[str, JsonValue], int]:
    """The request's body, and its size."""
    raw = bytearray()
    async for chunk in request.stream():
        raw += chunk
        if len(raw) > MAX_REQUEST_BYTES:
            raise _Refusal(413, FactoryError("The request is too large for the gateway."))
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(raw), dict):
            body |= added
            if objection := next(objections(body), None):
                reason = "it would get round the budget or the `network` setting"
                raise _Refusal(
                    400, FactoryError(f"The gateway does not pass {objection}: {reason}.")
                )
            return body, len(raw)
    raise _Refusal(400, "The body of a model call must be a JSON object, not compressed.")
