"""Passes a room's HTTP requests on one by one, where the gateway adds a credential to them."""

from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from http import HTTPStatus

import h11
import httpx

from bot.workspace.gateway.masking import Mask

CONNECT_SECONDS = 10
SILENCE_SECONDS = 300  # a mirror may first have to fetch the package itself
MAX_BODY_BYTES = 16_000_000  # of a request, which is kept so that it can be sent again

Fetch = Callable[[httpx.Request], Awaitable[httpx.Response]]

_TIMEOUT = httpx.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS).as_dict()
_FOR_ONE_HOP = (b"connection", b"keep-alive", b"proxy-", b"transfer-encoding", b"upgrade")
# httpx sets the first two. `Host` is thus always the one that was connected to.
_NOT_SENT = (*_FOR_ONE_HOP, b"host", b"content-length", b"accept-encoding", b"expect")


class Refusal(Exception):
    """The gateway's own answer, after which it hangs up."""

    def __init__(self, status: HTTPStatus, reason: str) -> None:
        # The reason is in the status line too: of a failed CONNECT, clients show nothing else.
        self.answer = (
            f"HTTP/1.1 {status.value} {reason}\r\nContent-Type: text/plain\r\n"
            f"Content-Length: {len(reason) + 1}\r\nConnection: close\r\n\r\n{reason}\n"
        ).encode("ascii", errors="replace")


class HttpRelay:
    """One connection of a room, all of whose requests go to `origin`. It follows no redirect."""

    def __init__(
        self, from_room: StreamReader, to_room: StreamWriter, origin: str, mask: Mask
    ) -> None:
        self._from_room, self._to_room = from_room, to_room
        self._origin, self._mask = origin, mask
        self._http = h11.Connection(h11.SERVER)

    async def run(self, fetch: Fetch, already_read: bytes = b"") -> None:
        if already_read:
            self._http.receive_data(already_read)
        try:
            # Once an answer has begun, only hanging up can tell the room that it broke off.
            with suppress(h11.ProtocolError, httpx.HTTPError):
                while request := await self._next_request():
                    async with aclosing(await self._response(fetch, request)) as response:
                        await self._answer(response)
                    if self._http.our_state is not h11.DONE:
                        return
                    self._http.start_next_cycle()
        except Refusal as refusal:
            self._to_room.write(self._mask(refusal.answer))

    async def _next_request(self) -> httpx.Request | None:
        head = await self._next_event()
        if not isinstance(head, h11.Request):
            return None
        url = None
        if head.target.startswith(b"/") and head.method not in (b"CONNECT", b"TRACE"):
            with suppress(httpx.InvalidURL):
                url = httpx.URL(self._origin + head.target.decode())
        if url is None:
            raise Refusal(HTTPStatus.BAD_REQUEST, "The gateway does not pass such a request on.")
        headers = [header for header in head.headers if not header[0].startswith(_NOT_SENT)]
        return httpx.Request(
            head.method.decode(),
            url,
            headers=[*headers, (b"accept-encoding", b"identity")],
            content=await self._body(),
            extensions={"timeout": _TIMEOUT},
        )

    async def _body(self) -> bytes:
        if self._http.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(event := await self._next_event(), h11.Data):
            body += event.data
            if len(body) > MAX_BODY_BYTES:
                reason = f"The gateway passes on requests of up to {MAX_BODY_BYTES:,} bytes."
                raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        return bytes(body)

    async def _response(self, fetch: Fetch, request: httpx.Request) -> httpx.Response:
        try:
            return await fetch(request)
        except httpx.HTTPError as error:
            # Only these are in the words of this machine. Others quote what the server sent.
            is_own = isinstance(error, httpx.ConnectError | httpx.ProxyError)
            cause = " ".join(str(error).split()) if is_own else ""
            reason = f"The gateway cannot reach {self._origin}: {cause or type(error).__name__}"
            raise Refusal(HTTPStatus.BAD_GATEWAY, reason) from error

    async def _answer(self, response: httpx.Response) -> None:
        """A body that was compressed against our wish is unpacked, or it could not be masked."""
        dropped: tuple[bytes, ...] = _FOR_ONE_HOP
        encoding = response.headers.get("content-encoding", "identity").lower()
        if encoding in ("gzip", "deflate"):
            dropped += (b"content-encoding", b"content-length")
        elif encoding != "identity":
            reason = f"{self._origin} answers in an encoding that the gateway cannot read."
            raise Refusal(HTTPStatus.BAD_GATEWAY, reason)
        headers = [
            (self._mask(name), self._mask(value))
            for name, value in response.headers.raw
            if not name.lower().startswith(dropped)
        ]
        phrase = self._mask(response.reason_phrase.encode())
        await self._send(
            h11.Response(status_code=response.status_code, headers=headers, reason=phrase)
        )
        async for chunk in self._mask.stream(response.aiter_bytes()):
            if chunk:
                await self._send(h11.Data(chunk))
        await self._send(h11.EndOfMessage())

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._from_room.read(65_536))
        return event

    async def _send(self, event: h11.Event) -> None:
        self._to_room.write(self._http.send(event) or b"")
        await self._to_room.drain()
