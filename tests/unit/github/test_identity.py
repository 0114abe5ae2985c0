import pytest
import respx

from bot.github.client import Client
from bot.github.identity import ACTIONS, identity_of
from tests.support.clock import VirtualClock


@pytest.mark.parametrize(
    ("api_url", "bot_id", "domain"),
    [
        ("http://127.0.0.1:9", 41898282, "github.com"),
        ("http://localhost:9/api/v3", 7, "localhost"),
    ],
)
def test_commit_email_uses_bot_id_and_domain_of_host(api_url, bot_id, domain):
    with respx.mock:
        respx.post().respond(json={"data": {"viewer": {"login": ACTIONS.login}}})
        respx.get(path__regex="/users/github-actions").respond(json={"id": 7})

        identity = identity_of(Client(api_url, "o/r", lambda: "token", VirtualClock()))

    assert identity.email == f"{bot_id}+github-actions[bot]@users.noreply.{domain}"
    assert identity == ACTIONS
