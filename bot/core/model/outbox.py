"""Nothing twice: how each write of a goal stands, by the write's key."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from bot.core.model.messages import Message
from bot.core.model.work import Record
from bot.frozen import Frozen


class Claimed(Frozen):
    """The sole right to make a write, for a time. Whoever claims it next looks before writing."""

    kind: Literal["claimed"] = "claimed"
    tick: str | None  # None: nobody is at it, and it is only being put off
    deadline: datetime
    unanswered: int = 0  # how often GitHub has given no answer


class Done(Frozen):
    kind: Literal["done"] = "done"
    receipt: int | None = None  # the id or number that GitHub gave


class GivenUp(Frozen):
    """GitHub has refused a write that only displays something, and the work goes on without it."""

    kind: Literal["given-up"] = "given-up"


class Outbox(Record):
    messages: dict[str, Message] = {}  # until they are written
    writes: dict[str, Annotated[Claimed | Done | GivenUp, Field(discriminator="kind")]] = {}

    def is_settled(self, key: str) -> bool:
        return isinstance(self.writes.get(key), Done | GivenUp)

    def receipt(self, key: str) -> int | None:
        write = self.writes.get(key)
        return write.receipt if isinstance(write, Done) else None

    def claim_on(self, key: str) -> Claimed | None:
        write = self.writes.get(key)
        return write if isinstance(write, Claimed) else None

    def live_claims(self, now: datetime) -> dict[str, Claimed]:
        return {
            key: write
            for key, write in self.writes.items()
            if isinstance(write, Claimed) and write.deadline > now
        }


class Key:
    """The names of writes that are looked up again. Stored ledgers hold them, so they are fixed."""

    STATUS = "status"
    SUB_ISSUE = "sub-issue/"
    MERGE = "merge/"

    @staticmethod
    def sub_issue(story_id: str) -> str:
        return f"{Key.SUB_ISSUE}{story_id}"

    @staticmethod
    def pull_request(issue: int) -> str:
        return f"pull-request/{issue}"

    @staticmethod
    def merge(task: int) -> str:
        return f"{Key.MERGE}{task}"

    @staticmethod
    def dequeue(task: int, enqueued_at: datetime) -> str:
        return f"dequeue/{task}/{enqueued_at.isoformat()}"

    @staticmethod
    def review(task: int, head: str, *, approved: bool) -> str:
        return f"review/{task}/{head}/{'approved' if approved else 'rejected'}"

    @staticmethod
    def verdict(review_key: str) -> str:
        return f"verdict/{review_key}"

    @staticmethod
    def reaction(comment: str) -> str:
        return f"react{comment}"

    @staticmethod
    def rerun(run_id: int) -> str:
        return f"rerun/{run_id}"

    @staticmethod
    def dispatch(job_id: str) -> str:
        return f"dispatch/{job_id}"

    @staticmethod
    def stop_run(run_id: int) -> str:
        return f"stop/{run_id}"
