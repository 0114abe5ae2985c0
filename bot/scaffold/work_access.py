"""What the work workflow has to be given, for the config's providers and registries."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from bot.config import Config, Provider
from bot.config.roles import ROLES
from bot.workspace.gateway.upstream import upstream_type

# The action sets these from its inputs.
_INPUTS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "GITHUB_TOKEN",
)


@dataclass(frozen=True)
class WorkAccess:
    secrets: tuple[str, ...]
    variables: tuple[str, ...]
    extras: tuple[str, ...]
    permissions: Mapping[str, str]  # beyond those of every job

    @classmethod
    def of(cls, config: Config) -> Self:
        upstreams = list(map(upstream_type, _providers(config)))
        of_registries = [registry.secret for registry in config.registries]
        permissions = {}
        if any(signs_in_with_oidc(provider, config) for provider in _providers(config)):
            permissions["id-token"] = "write"
        if "GITHUB_TOKEN" in of_registries:
            permissions["packages"] = "read"
        return cls(
            _unless_inputs(*(name for it in upstreams for name in it.secrets), *of_registries),
            _unless_inputs(*(name for it in upstreams for name in it.variables)),
            tuple(it.extra for it in upstreams if it.extra),
            permissions,
        )


def signs_in_with_oidc(provider: Provider, config: Config) -> bool:
    upstream = upstream_type(provider)
    return upstream.prefers_oidc if config.oidc is None else config.oidc and upstream.takes_oidc


def _providers(config: Config) -> list[Provider]:
    """Of every role, so that a later change of `engine` or `review` needs no new workflow."""
    models = list(map(config.model_for, ROLES))
    return sorted({it.provider for model in models for it in (model, model.fallback) if it})


def _unless_inputs(*names: str) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name not in _INPUTS)
