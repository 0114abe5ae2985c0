"""What the proxy does for the hosts of `registries`: it ends TLS, and logs in for reading."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus

import httpx

from bot.config.registry import Registry
from bot.workspace.gateway.authority import throwaway_authority
from bot.workspace.gateway.http_relay import Fetch, Refusal
from bot.workspace.gateway.masking import Mask
from bot.workspace.gateway.registry_login import Login

log = logging.getLogger(__name__)


class Registries:
    def __init__(self, registries: Sequence[Registry], environ: Mapping[str, str]) -> None:
        """Raises NotSetUp if a secret is missing."""
        deepest_first = sorted(registries, key=lambda registry: -len(registry.folders))
        self._logins = [Login(registry, environ) for registry in deepest_first]
        self._servers = {(registry.host, registry.port) for registry in registries}
        self._warned_of: set[str] = set()
        self.mask = Mask(secret for login in self._logins for secret in login.secrets)
        self.authority = throwaway_authority({registry.host for registry in registries})

    def are_at(self, host: str, port: int) -> bool:
        return (host, port) in self._servers

    async def send(self, fetch: Fetch, request: httpx.Request) -> httpx.Response:
        """It judges the URL as it will be sent, and not as the room wrote it."""
        login = next((it for it in self._logins if it.registry.covers(str(request.url))), None)
        if login is None:
            return await self._send_as_it_is(fetch, request)
        if not _only_reads(request):
            raise Refusal(HTTPStatus.FORBIDDEN, f"A room may only read from {login.registry.url}")
        return await login.send(request, fetch)

    async def _send_as_it_is(self, fetch: Fetch, request: httpx.Request) -> httpx.Response:
        response, url = await fetch(request), request.url
        if response.status_code == HTTPStatus.UNAUTHORIZED and url.host not in self._warned_of:
            self._warned_of.add(url.host)
            path = url.raw_path.partition(b"?")[0].decode()[:100]
            log.warning("%s wants a login for %s, which is outside `registries`.", url.host, path)
        return response


def _only_reads(request: httpx.Request) -> bool:
    """Git fetches with a POST, and starts a push with a GET."""
    if request.method == "POST":
        return (
            request.url.raw_path.endswith(b"/git-upload-pack")
            and not request.url.query
            and request.headers.get("content-type") == "application/x-git-upload-pack-request"
        )
    is_push = "git-receive-pack" in request.url.params.get_list("service")
    return request.method in ("GET", "HEAD") and not is_push
