"""Nothing twice: a write that is not idempotent is claimed in the ledger before it is made."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from bot.core.derive.views import World
from bot.core.model.goal import Goal
from bot.core.model.messages import Message, MessageKind
from bot.core.model.outbox import Claimed, Done, GivenUp, Outbox
from bot.core.model.writes import ClaimedWrite, Write
from bot.frozen import digest

CLAIM_LASTS = timedelta(minutes=3)
MAX_CLAIMS_A_PASS = 20  # few enough to write well within that time


def say(goal: Goal, key: str, message: Message) -> None:
    """Have `message` posted, unless one with that key has been."""
    if not goal.outbox.is_settled(key):
        goal.outbox.messages[key] = message


def report_unseen_images(goal: Goal, reasons: Mapping[str, str]) -> None:
    """Once for each."""
    for url, why in reasons.items():
        detail = f"`{url[:200]}`: {why}."
        message = Message(
            place=goal.number, kind=MessageKind.UNSEEN_IMAGES, detail=detail, who=goal.owner
        )
        say(goal, f"image/{digest(url)}", message)


def claim(world: World, writes: Iterable[Write], tick: str) -> list[ClaimedWrite]:
    """Those of `writes` that are neither made already nor in another tick's hands."""
    claimed: list[ClaimedWrite] = []
    deadline, new_claims = world.now + CLAIM_LASTS, 0
    for write in writes:
        goal = world.ledger.goals[write.goal]
        earlier = goal.outbox.claim_on(write.key)
        if goal.outbox.is_settled(write.key) or (earlier and earlier.deadline > world.now):
            continue
        if write.once:
            if new_claims == MAX_CLAIMS_A_PASS:
                break
            new_claims += 1
            unanswered = earlier.unanswered if earlier else 0
            goal.outbox.writes[write.key] = Claimed(
                tick=tick, deadline=deadline, unanswered=unanswered
            )
        marker = digest(str(goal.number), goal.started_at.isoformat(), write.key)
        claimed.append(ClaimedWrite(write, deadline, marker, look_first=earlier is not None))
    return claimed


def settle(outbox: Outbox, key: str, outcome: Done | GivenUp) -> None:
    outbox.writes[key] = outcome
    outbox.messages.pop(key, None)


def release(outbox: Outbox, key: str, now: datetime) -> None:
    """The claim lapses but stays, so that whoever claims it next looks before writing."""
    if claimed := outbox.claim_on(key):
        outbox.writes[key] = claimed.model_copy(update={"deadline": now})


def try_refused_writes_again(outbox: Outbox, now: datetime) -> None:
    for key, write in outbox.writes.items():
        if isinstance(write, GivenUp):
            outbox.writes[key] = Claimed(tick=None, deadline=now)
