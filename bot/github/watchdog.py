"""The switch of the scheduled workflow that wakes the factory when no event does."""

from http import HTTPStatus

from bot.errors import NotSetUp
from bot.github.client import Client, Refusal
from bot.github.workflows import WATCHDOG


def switch_watchdog(client: Client, *, on: bool) -> None:
    path = f"/actions/workflows/{WATCHDOG}"
    try:
        client.insist("PUT", f"{path}/{'enable' if on else 'disable'}")
    except Refusal as refusal:
        # With an App server there is no such workflow, and one that is off cannot be disabled.
        if on and refusal.status != HTTPStatus.NOT_FOUND and client.get(path)["state"] != "active":
            raise NotSetUp(f"{WATCHDOG} could not be switched on. {refusal}") from refusal


def has_watchdog(client: Client) -> bool:
    """A repository that has none is woken by the App's server."""
    try:
        client.get(f"/actions/workflows/{WATCHDOG}")
    except Refusal as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND:
            raise
        return False
    return True
