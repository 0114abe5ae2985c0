"""What goals and tasks share: an issue, and the means to stop and try again."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from bot.core.model.brief import Advice, Question
from bot.core.model.results import Cause
from bot.frozen import Frozen


class Record(BaseModel):
    """A part of the ledger that `update` changes in place."""

    model_config = ConfigDict(extra="forbid")

    def copied(self) -> Self:
        """A copy to change. Frozen parts are shared, since every pass of a tick makes one."""
        return self.model_copy(update={name: _copied(value) for name, value in self})


def _copied(value: object) -> object:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_copied(item) for item in value]
    return value.copied() if isinstance(value, Record) else value


class BackingOff(Frozen):
    """It is tried again by itself."""

    kind: Literal["backing-off"] = "backing-off"
    cause: Cause
    detail: str
    until: datetime


class GaveUp(Frozen):
    """A retry counter has reached its cap, and a person has to step in."""

    kind: Literal["gave-up"] = "gave-up"
    cause: Cause
    detail: str = ""
    advice: Advice | None = None


class Asking(Frozen):
    """A person has to answer."""

    kind: Literal["asking"] = "asking"
    question: Question


class Consulting(Frozen):
    """The Task and PM agents look at why a task has stopped, before a person is told."""

    kind: Literal["consulting"] = "consulting"
    about: GaveUp | Asking


class LastReply(Frozen):
    """What a person last answered. What they add right after belongs to it."""

    question: str
    place: int
    at: datetime


class BaseWork(Record):
    number: int
    retries: dict[Cause, int] = {}
    stop_count: int = 0  # so that two stops that are alike each get their own notice
    by_stranger: bool = False
    vouched_at: datetime | None = None  # when a writer last stood behind the text
    cost_usd: float = 0
    ended_at: datetime | None = None
    last_reply: LastReply | None = None

    def is_unvouched(self, edit: datetime | None) -> bool:
        return edit is not None and (self.vouched_at is None or edit >= self.vouched_at)
