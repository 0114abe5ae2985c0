"""Say on the goals that GitHub's quota is used up, with the few requests that are kept for that."""

from contextlib import suppress
from datetime import datetime

from bot.core.model.ledger import Ledger
from bot.core.model.outbox import Key
from bot.errors import FactoryError
from bot.github import wording
from bot.github.client import Client, Refusal
from bot.github.markers import mark, marked, unmarked
from bot.github.watchdog import switch_watchdog

MAX_GOALS_TOLD = 15
_SHOWS_THE_QUOTA = "quota"


def show_used_up_quota(client: Client, ledger: Ledger, until: datetime) -> None:
    """The status then differs from what it should show, so the next pass puts it right."""
    goals = sorted(ledger.goals.values(), key=lambda goal: (goal.in_line, bool(goal.resting_on)))
    comments = [it for goal in goals if (it := goal.outbox.receipt(Key.STATUS))]
    with client.spare_requests(), suppress(FactoryError):  # other workflows may have used them
        if not ledger.watchdog_on:
            switch_watchdog(client, on=True)
        for comment_id in comments[:MAX_GOALS_TOLD]:
            with suppress(Refusal):  # someone has deleted it
                path = f"/issues/comments/{comment_id}"
                status = client.get(path)["body"]
                if marked(status, "shows") == _SHOWS_THE_QUOTA:
                    return  # another run has been here
                body = wording.with_used_up_quota(unmarked(status), until)
                client.write("PATCH", path, body=body + mark("shows", _SHOWS_THE_QUOTA))
