import pytest

from bot.errors import NotSetUp
from bot.github.client import Client
from bot.github.watchdog import switch_watchdog
from bot.github.workflows import WATCHDOG
from tests.support.hub import open_site


def test_a_watchdog_that_cannot_be_switched_on_is_an_error(tmp_path):
    with open_site(tmp_path) as site:
        site.workflow(WATCHDOG, on={"schedule": []})
        site.maintainer.do("PUT", f"/actions/workflows/{WATCHDOG}/disable")
        token = site.bot({"actions": "read"}).token

        with pytest.raises(NotSetUp, match="could not be switched on"):
            switch_watchdog(Client(site.url, site.name, lambda: token, site.clock), on=True)
