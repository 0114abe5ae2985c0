"""How rooms reach the network: a proxy for each policy, started when a room first needs it."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Self

from bot.config import Config, Network
from bot.config.registry import select_package_registries
from bot.workspace.gateway.policy import Contacts, Policy
from bot.workspace.gateway.runner_network import tls_context
from bot.workspace.gateway.trust import names_authorities, runners_authorities, write_trust
from bot.workspace.gateway.variables import has_proxy, merged, proxy_variables
lazy from bot.workspace.gateway.proxy import Proxy
lazy from bot.workspace.gateway.registries import Registries
lazy from bot.workspace.gateway.sockets import open_sockets


@dataclass(frozen=True)
class Egress:
    """What a room with no network needs in order to reach the gateway."""

    sockets: Mapping[int, Path]  # each loopback port of the gateway, with a unix socket for it
    variables: Mapping[str, str]  # that point package managers at its proxy
    # In PEM format. Empty where the ones that a room has by itself are enough.
    authorities: bytes = field(default=b"", repr=False)

    def trusted(self, folder: Path, place: PurePath | None = None, own: bytes = b"") -> Self:
        """With variables that make programs trust `authorities` and the room's `own`.

        Their files go into `folder`, which the room sees at `place`, or else where it is.
        """
        if not self.authorities:
            return self
        trust = write_trust(self.authorities + b"\n" + own, folder, place or folder)
        return replace(self, variables=self.variables_with({}, trust))

    def variables_with(self, image: Mapping[str, str], user: Mapping[str, str]) -> dict[str, str]:
        """`variables` and the user's, given those that the room's image sets."""
        return merged(self.variables, image, user)


class Egresses:
    def __init__(self, environ: Mapping[str, str], config: Config) -> None:
        self.contacts = Contacts()
        self._environ, self._config = environ, config
        self._open: dict[Policy, Egress] = {}
        self._servers = ExitStack()

    def close(self) -> None:
        self._open.clear()
        self._servers.close()

    def get(self, network: Network | None, model_port: int) -> Egress:
        """Raises NotSetUp if a registry's secret or a file of authorities is missing."""
        policy = self._policy(network)
        if policy not in self._open:
            authorities = self._authorities
            proxy = Proxy(policy, self.contacts, self._environ, self._registries)
            proxy_port, sockets = self._servers.enter_context(open_sockets(model_port, proxy))
            self._open[policy] = Egress(sockets, proxy_variables(proxy_port), authorities)
        return self._open[policy]

    def _policy(self, network: Network | None) -> Policy:
        if self._config.sandbox == "host":
            return Policy(public=True, listed=(), is_open=True)
        entries = _entries(self._config.network if network is None else network)
        if network == "public":
            entries += _entries(self._config.network)
        hosts = tuple(entry for entry in entries if entry not in ("public", "none"))
        return Policy("public" in entries, hosts)

    @cached_property
    def _registries(self) -> Registries | None:
        entries = select_package_registries(self._config.registries)
        return Registries(entries, self._environ) if entries else None

    @cached_property
    def _authorities(self) -> bytes:
        """A runner's proxy may show certificates that only the runner's system trusts."""
        environ, registries = self._environ, self._registries
        if not (registries or has_proxy(environ) or names_authorities(environ)):
            return b""
        tls_context(environ)  # now, so that a bad file is an error and not a dropped connection
        own = registries.authority.certificate if registries else b""
        return own + runners_authorities(environ)


def _entries(network: Network) -> tuple[str, ...]:
    return (network,) if isinstance(network, str) else tuple(network)
