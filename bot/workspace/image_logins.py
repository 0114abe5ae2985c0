"""The credentials with which the Docker daemon pulls private images. No sandbox receives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.config import CONFIG_PATH
from bot.config.registry import Registry

_DEFAULT_USERNAME = "x-access-token"  # Docker's login always has a user name


@dataclass(frozen=True)
class ImageLogins:
    registries: Sequence[Registry] = ()
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)

    def find_auth_config(self, repository: str) -> dict[str, str] | None:
        """Return Docker's `auth_config` for `repository`, which has the form HOST/PATH."""
        registry = self._find_registry(repository)
        if registry is None or not (secret := self._get_secret(registry)):
            return None
        if registry.username is None and ":" in secret:
            username, _, password = secret.partition(":")
            return {"username": username, "password": password}
        return {"username": registry.username or _DEFAULT_USERNAME, "password": secret}

    def explain_denial(self, repository: str) -> str:
        """Return what the user must change after the registry has denied access to `repository`."""
        registry = self._find_registry(repository)
        if registry is None:
            return (
                "If the image is private, add an entry with `kind: images` to `registries` in "
                f"{CONFIG_PATH}, or run `docker login` on the runner."
            )
        if self._get_secret(registry):
            return f"The secret {registry.secret} must grant read access to the image."
        return (
            f"The secret {registry.secret} is missing or empty. On GitHub, add the secret, run "
            "`factory init --force` and commit the workflows."
        )

    def _find_registry(self, repository: str) -> Registry | None:
        matches = (
            registry
            for registry in self.registries
            if registry.kind == "images" and registry.covers(f"https://{repository}")
        )
        return max(matches, key=lambda registry: len(registry.folders), default=None)

    def _get_secret(self, registry: Registry) -> str:
        return self.environ.get(registry.secret, "").strip()
