"""Who may steer the factory."""

from collections.abc import Iterable
from http import HTTPStatus

from bot.github.client import Client, Refusal
from bot.github.nodes import Actor


class Trust:
    """Asks GitHub once about each person, so it must not outlive a look at GitHub."""

    def __init__(self, client: Client, trusted_bots: Iterable[str]) -> None:
        self._client = client
        self._bots = {name.casefold().removesuffix("[bot]") for name in trusted_bots}
        self._known: dict[str, bool] = {}

    def writer(self, actor: Actor | None) -> str | None:
        """The actor's login if they may steer. A label or an association is no proof of that."""
        if actor is None:
            return None
        if actor.kind == "Bot":
            return f"{actor.login}[bot]" if actor.login.casefold() in self._bots else None
        if actor.kind == "User" and actor.login not in self._known:
            self._known[actor.login] = self._may_write(actor.login)
        return actor.login if actor.kind == "User" and self._known[actor.login] else None

    def _may_write(self, login: str) -> bool:
        try:
            access = self._client.get(f"/collaborators/{login}/permission")
        except Refusal as refusal:
            if refusal.status == HTTPStatus.NOT_FOUND:
                return False
            raise
        return access["permission"] in ("admin", "write")
