"""The proxy for package installs: CONNECT and plain HTTP, to the hosts that a policy allows."""

import asyncio
import re
import socket
import sys
from asyncio import StreamReader, StreamWriter
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from ipaddress import IPv6Address

import httpx

from bot.config import CONFIG_PATH
from bot.workspace.gateway.http_relay import CONNECT_SECONDS, HttpRelay, Refusal
from bot.workspace.gateway.policy import WEB_PORTS, Contacts, Policy, as_listed, is_public
from bot.workspace.gateway.runner_network import tls_context
from bot.workspace.gateway.runner_proxy import RunnerProxy
lazy from bot.workspace.gateway.registries import Registries

HEAD_SECONDS = 30
END_OF_HEAD = b"\r\n\r\n"
# Node.js 26 fails a request with "socket hang up" if its socket is readable before the request is
# written. https-proxy-agent, which pnpm 10 uses, sends the ClientHello just before that check, so
# the ServerHello must not arrive until the client is back in its event loop.
CLIENT_HELLO_DELAY_SECONDS = 0.05

_HOST = r"(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63}){0,20}\.?|\[[0-9a-fA-F:.]{2,45}\])"
_TUNNEL = re.compile(rf"CONNECT {_HOST}:(?P<port>\d{{1,5}}) HTTP/1\.[01]", re.ASCII)
_PLAIN = re.compile(
    rf"(?P<method>[A-Z]+) http://(?P<authority>{_HOST}(?::(?P<port>\d{{1,5}}))?)"
    r"(?:/(?P<path>[!-~]*))? (?P<version>HTTP/1\.[01])",
    re.ASCII,
)
_FOR_THIS_HOP = (b"connection:", b"keep-alive:", b"proxy-", b"host:")
_ESTABLISHED = b"HTTP/1.1 200 Connection established" + END_OF_HEAD
_TLS_HANDSHAKE_RECORD = b"\x16\x03"
_USAGE = "The gateway's proxy takes CONNECT HOST:PORT, or a full http:// URL."


class Proxy:
    def __init__(
        self,
        policy: Policy,
        contacts: Contacts,
        environ: Mapping[str, str],
        registries: Registries | None,
    ) -> None:
        self._policy, self._contacts = policy, contacts
        self._environ, self._registries = environ, registries

    async def __call__(self, from_room: StreamReader, to_room: StreamWriter) -> None:
        head = await asyncio.wait_for(from_room.readuntil(END_OF_HEAD), HEAD_SECONDS)
        line = head.partition(b"\r\n")[0].decode("latin-1")
        try:
            request = _TUNNEL.fullmatch(line) or _PLAIN.fullmatch(line)
            if request is None or (port := int(request["port"] or 80)) > 65_535:
                raise Refusal(HTTPStatus.BAD_REQUEST, _USAGE)
            host = request["host"].lower().strip("[]").removesuffix(".")
            if request.re is _PLAIN:
                start = "{method} /{path} {version}\r\nHost: {authority}"
                head = _last_head(start.format_map(request.groupdict("")).encode(), head)
                await self._pass_on(from_room, to_room, host, port, head)
            elif self._registries and self._registries.are_at(host, port):
                await self._stand_in(from_room, to_room, host, port, self._registries)
            else:
                await self._tunnel(from_room, to_room, host, port)
        except Refusal as refusal:
            to_room.write(refusal.answer)

    async def _tunnel(
        self, from_room: StreamReader, to_room: StreamWriter, host: str, port: int
    ) -> None:
        via = self._runners_proxy("https", host, port)
        addresses = await self._admit(host, port, via)
        opening = via.tunnel(_target(host, port)) if via else _connect(host, port, addresses)
        from_host, to_host = await opening
        with closing(to_host):
            to_room.write(_ESTABLISHED)
            await splice(from_room, to_room, from_host, to_host)

    async def _pass_on(
        self, from_room: StreamReader, to_room: StreamWriter, host: str, port: int, head: bytes
    ) -> None:
        via = self._runners_proxy("http", host, port)
        addresses = await self._admit(host, port, via)
        if via:
            # Not spliced: the room could add a second request, for a host that it may not reach.
            relay = HttpRelay(from_room, to_room, f"http://{_target(host, port)}", via.mask)
            async with self._transport(via) as transport:
                await relay.run(transport.handle_async_request, already_read=head)
            return
        from_host, to_host = await _connect(host, port, addresses)
        with closing(to_host):
            to_host.write(head)
            await splice(from_room, to_room, from_host, to_host, once=True)

    async def _stand_in(
        self,
        from_room: StreamReader,
        to_room: StreamWriter,
        host: str,
        port: int,
        registries: Registries,
    ) -> None:
        """Be the far end of the tunnel, so that the requests in it can be given a credential."""
        via = self._runners_proxy("https", host, port)
        self._contacts.note(as_listed(host, port), refused=False)
        to_room.write(_ESTABLISHED)
        client_hello = await asyncio.wait_for(from_room.read(sys.maxsize), HEAD_SECONDS)
        if from_room.at_eof():
            return
        from_room.feed_data(client_hello)  # `start_tls` consumes the reader's buffer
        await _delay_client_hello(client_hello)
        await to_room.start_tls(registries.authority.server, ssl_handshake_timeout=HEAD_SECONDS)
        relay = HttpRelay(from_room, to_room, f"https://{_target(host, port)}", registries.mask)
        async with self._transport(via) as transport:
            await relay.run(partial(registries.send, transport.handle_async_request))

    def _runners_proxy(self, scheme: str, host: str, port: int) -> RunnerProxy | None:
        return RunnerProxy.towards(f"{scheme}://{_target(host, port)}", self._environ)

    def _transport(self, via: RunnerProxy | None) -> httpx.AsyncHTTPTransport:
        """Not a client, which would keep cookies and log each URL."""
        proxy = via.for_httpx if via else None
        return httpx.AsyncHTTPTransport(verify=tls_context(self._environ), proxy=proxy)

    async def _admit(self, host: str, port: int, via: RunnerProxy | None) -> list[str]:
        """The addresses of a host that the room may reach. The runner's proxy needs none."""
        name, why = as_listed(host, port), ""
        addresses = None
        if self._policy.lists(host, port):
            addresses = [] if via else await addresses_of(host)
        elif self._policy.public and port in WEB_PORTS:  # a look-up itself carries the name out
            found = await addresses_of(host)
            if via and not found:  # that proxy may well know the name, as a private host's
                why = " The runner cannot look it up, to see whether it is public."
            elif all(map(is_public, found)):
                addresses = found
        self._contacts.note(name, refused=addresses is None)
        if addresses is None:
            advice = f"To allow it, list it under `network` in {CONFIG_PATH}."
            raise Refusal(HTTPStatus.FORBIDDEN, f"The room may not reach {name}.{why} {advice}")
        return addresses


def _target(host: str, port: int) -> str:
    if ":" not in host:
        return f"{host}:{port}"
    try:
        return f"[{IPv6Address(host)}]:{port}"
    except ValueError as error:
        raise Refusal(HTTPStatus.BAD_REQUEST, _USAGE) from error


async def _connect(host: str, port: int, addresses: list[str]) -> tuple[StreamReader, StreamWriter]:
    """By address: asked a second time, a name server could give one that was not checked."""
    for address in addresses:
        with suppress(OSError):
            async with asyncio.timeout(CONNECT_SECONDS):
                return await asyncio.open_connection(address, port)
    raise Refusal(HTTPStatus.BAD_GATEWAY, f"The gateway cannot reach {as_listed(host, port)}.")


async def addresses_of(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return [str(address[0]) for *_, address in found]


async def splice(
    from_room: StreamReader,
    to_room: StreamWriter,
    from_host: StreamReader,
    to_host: StreamWriter,
    *,
    once: bool = False,
) -> None:
    """Copy both ways until the host has finished. `once` tells the room to ask no second time."""
    outward = asyncio.create_task(_copy_outward(from_room, to_host))
    try:
        if once:
            while (head := await from_host.readuntil(END_OF_HEAD)).startswith(b"HTTP/1.1 1"):
                to_room.write(head)  # such as 100 Continue
                await to_room.drain()
            to_room.write(_last_head(head.partition(b"\r\n")[0], head))
        await _copy(from_host, to_room)
    finally:
        outward.cancel()


async def _delay_client_hello(first_chunk: bytes) -> None:
    if first_chunk.startswith(_TLS_HANDSHAKE_RECORD):
        await asyncio.sleep(CLIENT_HELLO_DELAY_SECONDS)


async def _copy_outward(from_room: StreamReader, to_host: StreamWriter) -> None:
    with suppress(OSError):
        first_chunk = await from_room.read(65_536)
        await _delay_client_hello(first_chunk)
        to_host.write(first_chunk)
    await _copy(from_room, to_host)


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(65_536):
            writer.write(chunk)
            await writer.drain()
    with suppress(OSError):
        writer.write_eof()


def _last_head(start: bytes, head: bytes) -> bytes:
    """A connection serves one plain request, because the next may be meant for another host."""
    headers = head.removesuffix(END_OF_HEAD).split(b"\r\n")[1:]
    kept = [header for header in headers if not header.lower().startswith(_FOR_THIS_HOP)]
    return b"\r\n".join([start, *kept, b"Connection: close"]) + END_OF_HEAD
