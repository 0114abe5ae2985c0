"""The variables of the runner's environment that say where models are, and who we are there."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.errors import NotSetUp

_ON_ACTIONS = "After a change of `provider`, `factory init --force` makes the workflow pass it."


class NoCredentials(NotSetUp):
    """Nothing at all is set for a provider, which is fine as long as it is not needed."""


@dataclass(frozen=True, repr=False)
class Settings:
    environ: Mapping[str, str]

    def get(self, *names: str) -> str:
        """The first that is set. What was pasted into a form often ends in a line break."""
        values = (self.environ.get(name, "").strip() for name in names)
        return next(filter(None, values), "")

    def header(self, name: str) -> str:
        """A value that goes into a header."""
        value = self.get(name)
        if not (value.isascii() and value.isprintable()):
            raise NotSetUp(f"{name} holds characters that no key has: set it again.")
        return value

    def url(self, name: str) -> str:
        url = self.get(name).rstrip("/")
        if url and not url.startswith(("https://", "http://")):
            raise NotSetUp(f"{name} must start with https:// or http://.")
        return url

    def word(self, *names: str) -> str:
        """A value that becomes part of an address."""
        word = self.get(*names)
        if not all(it.isascii() and (it.isalnum() or it in "-_") for it in word):
            raise NotSetUp(f"{names[0]} may hold only letters, digits and hyphens.")
        return word

    def missing(self, what: str) -> NoCredentials:
        is_on_actions = self.get("GITHUB_ACTIONS") and not self.get("FACTORY_LOCAL_PROJECT")
        return NoCredentials(f"{what} {_ON_ACTIONS}" if is_on_actions else what)
