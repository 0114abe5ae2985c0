"""What goes wrong on GitHub, drawn from a seed so that a run can be replayed."""

import random
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from bot.errors import BadInput
from bot.hub.rate_limits import Demand, Meter, RateLimits, Usage
from bot.hub.refusals import Refusal
from bot.hub.state import ACTIONS_BOT

Kind = Literal[
    "dropped_event",
    "doubled_event",
    "error_before",
    "error_after",
    "hang_up_before",
    "hang_up_after",
    "expired_token",
    "lagging_list",
    "unknown_mergeable",
    "lost_dispatch",
    "doubled_dispatch",
    "late_dispatch",
    "refused_push",
    "lagging_ref",
    "dropped_parent",
    "empty_response",
    "lagging_token",
    "oversized_diff",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_LAG_SECONDS = 10
LATEST_START_SECONDS = 40 * 60
NEVER = datetime.max.replace(tzinfo=UTC)
NO_ANSWER = 0  # in place of a status
TRANSIENT_STATUSES = (408, 499, 502, 504)
OVERSIZED_DIFF_STATUSES = (422, 500, 503)


@dataclass(frozen=True)
class RefLag:
    tip: str | None  # before the move; None if that made the branch
    until: datetime
    last_id: int  # a pull request with a higher id was opened after the move


class Faults:
    """For one hub, which draws from it only under its lock."""

    def __init__(
        self, seed: int, rate: float = 0.0, kinds: Iterable[Kind] = KINDS, rate_limits: bool = True
    ) -> None:
        self.rate, self.kinds = rate, frozenset(kinds)
        if not 0 <= rate <= 1:
            raise BadInput(f"The rate of faults must be from 0 to 1, not {rate}.")
        if unknown := self.kinds - set(KINDS):
            raise BadInput(f"{min(unknown)!r} is not a fault. Use one of {', '.join(KINDS)}.")
        self.seen: Counter[str] = Counter()
        self.limits = RateLimits(self.seen) if rate_limits else None
        self._meter = Meter()
        self._random = random.Random(seed)
        self._listed_from: dict[Hashable, datetime] = {}
        self._tips: dict[int, dict[str, str]] = {}  # by repository id, as last seen
        self._ref_lags: dict[int, dict[str, RefLag]] = {}

    def usage(self, login: str = ACTIONS_BOT) -> Usage:
        """What a bot's tokens have spent while these faults were set, with or without limits."""
        return self._meter.usage(login)

    def charge(self, demand: Demand, points: int, now: datetime) -> None:
        self._meter.record(demand, points, now)
        if self.limits:
            self.limits.charge(demand, points, now)

    def may_strike(self, kind: Kind) -> bool:
        return kind in self.kinds and self.rate > 0

    def strikes(self, kind: Kind) -> bool:
        struck = kind in self.kinds and self._random.random() < self.rate
        if struck:
            self.seen[kind] += 1
        return struck

    def break_off(self, error: Kind, hang_up: Kind) -> None:
        if self.strikes(error):
            raise Refusal(self._random.choice(TRANSIENT_STATUSES), "Server Error")
        if self.strikes(hang_up):
            raise Refusal(NO_ANSWER, "The hub hung up.")

    def inject_diff_timeout(self) -> None:
        if self.strikes("oversized_diff"):
            message = "Server Error: Sorry, this diff is taking too long to generate."
            raise Refusal(self._random.choice(OVERSIZED_DIFF_STATUSES), message)

    def runs_for_event(self) -> int:
        if self.strikes("dropped_event"):
            return 0
        return 2 if self.strikes("doubled_event") else 1

    def start_of_dispatch(self, now: datetime) -> datetime | None:
        if self.strikes("lost_dispatch"):
            return NEVER
        return self._within(LATEST_START_SECONDS, now) if self.strikes("late_dispatch") else None

    def may_lag(self, new: Hashable, now: datetime, kind: Kind = "lagging_list") -> None:
        if self.strikes(kind):
            self._listed_from[new] = self._within(MAX_LAG_SECONDS, now)

    def lags(self, item: Hashable, now: datetime) -> bool:
        return now < self._listed_from.get(item, now)

    def see_branches(self, repo: int, tips: dict[str, str], now: datetime, last_id: int) -> None:
        """Let a branch lag that has moved since the last look. That finds pushes by path too."""
        before, lags = self._tips.get(repo, tips), self._ref_lags.setdefault(repo, {})
        self._tips[repo] = tips
        for ref in sorted({ref for ref, _ in before.items() ^ tips.items()}):
            lags.pop(ref, None)
            if self.strikes("lagging_ref"):
                lags[ref] = RefLag(before.get(ref), self._within(MAX_LAG_SECONDS, now), last_id)

    def lagging_refs(self, repo: int, now: datetime) -> dict[str, RefLag]:
        return {ref: lag for ref, lag in self._ref_lags.get(repo, {}).items() if now < lag.until}

    def _within(self, seconds: int, now: datetime) -> datetime:
        return now + timedelta(seconds=self._random.randint(1, seconds))
