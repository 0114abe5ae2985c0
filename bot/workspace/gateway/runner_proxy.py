"""The runner's own proxy, through which the gateway sends what rooms ask for."""

import asyncio
from asyncio import StreamReader, StreamWriter
from base64 import b64encode
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from ssl import SSLContext
from typing import Self

import h11
import httpx

from bot.workspace.gateway.http_relay import CONNECT_SECONDS, Refusal
from bot.workspace.gateway.masking import Mask
from bot.workspace.gateway.runner_network import proxy_for, tls_context

TUNNEL_SECONDS = 3 * CONNECT_SECONDS  # the proxy has a connection of its own to make


@dataclass(frozen=True)
class RunnerProxy:
    url: httpx.URL = field(repr=False)
    tls: SSLContext | None  # for a proxy that is itself reached over TLS

    @classmethod
    def towards(cls, origin: str, environ: Mapping[str, str]) -> Self | None:
        """None if the runner goes to `origin` directly."""
        if (setting := proxy_for(origin, environ)) is None:
            return None
        with suppress(httpx.InvalidURL):
            url = httpx.URL(setting)
            if url.scheme in ("http", "https") and url.host and (url.port or 0) <= 65_535:
                return cls(url, tls_context(environ) if url.scheme == "https" else None)
        reason = "The runner's proxy setting is not an http:// or https:// URL."
        raise Refusal(HTTPStatus.BAD_GATEWAY, reason)

    @property
    def mask(self) -> Mask:
        """Its error pages may repeat the request, with the login in it."""
        return Mask((self.url.password, self._login))

    @property
    def for_httpx(self) -> httpx.Proxy:
        return httpx.Proxy(self.url, ssl_context=self.tls)

    @property
    def _login(self) -> str:
        return b64encode(f"{self.url.username}:{self.url.password}".encode()).decode()

    async def tunnel(self, target: str) -> tuple[StreamReader, StreamWriter]:
        """A connection to `target`, which is HOST:PORT."""
        try:
            async with asyncio.timeout(TUNNEL_SECONDS):
                return await self._tunnel(target)
        except (OSError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError) as error:
            reason = f"The gateway cannot reach {target} through the runner's proxy."
            raise Refusal(HTTPStatus.BAD_GATEWAY, reason) from error

    async def _tunnel(self, target: str) -> tuple[StreamReader, StreamWriter]:
        port = self.url.port or (443 if self.tls else 80)
        reader, writer = await asyncio.open_connection(self.url.host, port, ssl=self.tls)
        with ExitStack() as on_failure:
            on_failure.callback(writer.close)
            http, headers = h11.Connection(h11.CLIENT), [("Host", target)]
            if self.url.userinfo:
                headers.append(("Proxy-Authorization", f"Basic {self._login}"))
            writer.write(http.send(h11.Request(method="CONNECT", target=target, headers=headers)))
            # No further than the head, as what follows is the host's.
            http.receive_data(await reader.readuntil(b"\r\n\r\n"))
            answer = http.next_event()
            status = answer.status_code if isinstance(answer, h11.Response) else 0
            if not httpx.codes.is_success(status):
                reason = f"The runner's proxy answers {status} when asked for {target}."
                raise Refusal(HTTPStatus.BAD_GATEWAY, reason)
            on_failure.pop_all()
        return reader, writer
