"""Whether an App that was registered earlier gets every event that the server now reads."""

from typing import NamedTuple

from pydantic import BaseModel

from bot.app.events import EVENTS
from bot.github.auth import App


class Unsubscribed(NamedTuple):
    problem: str
    fix: str


class _Settings(BaseModel):
    slug: str
    events: list[str]


class RegisteredApp(App):
    def unsubscribed(self) -> Unsubscribed | None:
        """GitHub has no API that adds an event to an App, so its owner must be told."""
        settings = _Settings.model_validate(self._api.get("/app"))
        missing = ", ".join(name for name in EVENTS if name not in settings.events)
        if not settings.events or not missing:  # an App without a webhook has no events
            return None
        return Unsubscribed(
            f"The App {settings.slug} does not subscribe to {missing}, so its server learns of "
            "those only at its next sweep.",
            "Tick them in the App's settings → Permissions & events → Subscribe to events.",
        )
