"""The HTTP side of the server. It does no work for an event, because GitHub waits ten seconds."""

import hmac
import logging
import re
from collections.abc import Callable
from http import HTTPStatus

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.app.events import parse_wake_request
from bot.frozen import problems_in

log = logging.getLogger(__name__)

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger
_SIGNATURE = re.compile(r"sha256=([0-9a-f]{64})")


def webhook_app(secret: str, own_login: str, wake: Callable[[str, bool], None]) -> Starlette:
    if not secret:
        raise ValueError("Anyone can sign with an empty secret.")

    async def receive(request: Request) -> Response:
        payload = await _verified_body(request, secret)
        name = request.headers.get("x-github-event", "")
        try:
            wake_request = parse_wake_request(name, payload, own_login)
        except ValidationError as error:
            problem = f"Not a {name} event in JSON. {problems_in(error)[0]}"
            log.warning("%s", problem)
            raise HTTPException(HTTPStatus.BAD_REQUEST, problem) from error
        if wake_request is None:
            return PlainTextResponse("Ignored.")
        wake(wake_request.repository, wake_request.recheck)
        return PlainTextResponse("A tick will follow.", HTTPStatus.ACCEPTED)

    async def health(_: Request) -> Response:
        return PlainTextResponse("ok")

    # Any path, so that whichever URL the App was given works behind whichever proxy.
    routes = [Route("/healthz", health), Route("/{path:path}", receive, methods=["POST"])]
    return Starlette(routes=routes)


async def _verified_body(request: Request, secret: str) -> bytes:
    signature = _SIGNATURE.fullmatch(request.headers.get("x-hub-signature-256", ""))
    if not signature:
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "X-Hub-Signature-256 is missing or malformed.")
    body = await _bounded_body(request)
    if not hmac.compare_digest(hmac.digest(secret.encode(), body, "sha256").hex(), signature[1]):
        log.warning("A delivery was refused: it is not signed with this server's webhook secret.")
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "The signature does not match.")
    return body


async def _bounded_body(request: Request) -> bytes:
    """Counted as it comes, since a sender need not state a length."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The body is too large.")
    except ClientDisconnect as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "The body was cut short.") from error
    return bytes(body)
