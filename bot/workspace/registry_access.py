"""How the runner's own git reads from a host of `registries`: through the gateway, as rooms do."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bot.config.registry import Registry, select_package_registries
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Gateway


@dataclass(frozen=True)
class RegistryAccess:
    """Git never holds the credential, so it cannot take it along on a redirect."""

    registries: Sequence[Registry]
    gateway: Gateway

    def covers(self, url: str) -> bool:
        try:
            return any(entry.covers(url) for entry in select_package_registries(self.registries))
        except ValueError:  # `.gitmodules` may name a port that cannot exist
            return False

    @contextmanager
    def variables(self) -> Iterator[Mapping[str, str]]:
        with throwaway_folder("trust") as folder:
            yield self.gateway.egress("public").trusted(folder).variables
