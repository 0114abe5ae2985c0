"""GitHub's primary and secondary rate limits for a bot's token, on the hub's clock."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.hub.refusals import Refusal

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
RUN_QUOTA = 1_000  # an hour, for all the runs of a repository
INSTALLATION_QUOTA = 5_000
WRITES = {MINUTE: 80, HOUR: 500}
REST_POINTS, GRAPHQL_POINTS = 900, 2_000  # a minute, for one endpoint
READ_POINTS, WRITE_POINTS = 1, 5


@dataclass(frozen=True)
class Demand:
    """A request, as the limits see it."""

    login: str
    scope: Hashable  # the repository of a run, or the accounts of an installation
    quota: int
    endpoint: Hashable
    graphql: bool
    writes: bool

    @property
    def payer(self) -> Hashable:
        return self.login, self.scope

    @property
    def resource(self) -> str:
        return "graphql" if self.graphql else "core"


@dataclass(frozen=True)
class Usage:
    """What a bot has spent of its primary limits: in all, and in its busiest sixty minutes."""

    requests: int  # REST
    points: int  # GraphQL
    peak_requests: int
    peak_points: int


class Meter:
    def __init__(self) -> None:
        self._spent: defaultdict[tuple[str, str], list[tuple[datetime, int]]] = defaultdict(list)

    def record(self, demand: Demand, points: int, now: datetime) -> None:
        self._spent[demand.login, demand.resource].append((now, points))

    def usage(self, login: str) -> Usage:
        rest, graphql = self._spent[login, "core"], self._spent[login, "graphql"]
        points = sum(points for _, points in graphql)
        return Usage(len(rest), points, _busiest_hour(rest), _busiest_hour(graphql))


def _busiest_hour(spent: list[tuple[datetime, int]]) -> int:
    peak = within = oldest = 0
    for at, points in spent:
        within += points
        while spent[oldest][0] + HOUR <= at:
            within -= spent[oldest][1]
            oldest += 1
        peak = max(peak, within)
    return peak


@dataclass(frozen=True)
class _Window:
    """A secondary limit. `times` has one entry for each point that still counts."""

    times: deque[datetime]
    span: timedelta
    most: int
    cost: int = 1

    def wait(self, now: datetime) -> timedelta:
        while self.times and self.times[0] + self.span <= now:
            self.times.popleft()
        excess = len(self.times) + self.cost - self.most
        return self.times[excess - 1] + self.span - now if excess > 0 else timedelta()


@dataclass
class _Hour:
    ends: datetime
    used: int = 0


class RateLimits:
    def __init__(self, seen: Counter[str]) -> None:
        self._seen = seen
        self._hours: dict[Hashable, _Hour] = {}
        self._recent: defaultdict[Hashable, deque[datetime]] = defaultdict(deque)

    def admit(self, demand: Demand, now: datetime) -> None:
        if self._hour(demand, now).used >= demand.quota:
            self._seen["primary_rate_limit"] += 1
            raise _used_up(demand)
        windows = self._windows(demand)
        if wait := max(window.wait(now) for window in windows):
            self._seen["secondary_rate_limit"] += 1
            raise _too_fast(wait)
        for window in windows:
            window.times.extend([now] * window.cost)

    def charge(self, demand: Demand, points: int, now: datetime) -> None:
        self._hour(demand, now).used += points

    def headers(self, demand: Demand, now: datetime) -> dict[str, str]:
        hour = self._hour(demand, now)
        return {
            "x-ratelimit-limit": str(demand.quota),
            "x-ratelimit-remaining": str(max(demand.quota - hour.used, 0)),
            "x-ratelimit-used": str(hour.used),
            "x-ratelimit-reset": str(int(hour.ends.timestamp())),
            "x-ratelimit-resource": demand.resource,
        }

    def _hour(self, demand: Demand, now: datetime) -> _Hour:
        key = demand.payer, demand.resource
        if key not in self._hours or self._hours[key].ends <= now:
            self._hours[key] = _Hour(now + HOUR)
        return self._hours[key]

    def _windows(self, demand: Demand) -> list[_Window]:
        most = GRAPHQL_POINTS if demand.graphql else REST_POINTS
        cost = WRITE_POINTS if demand.writes else READ_POINTS
        windows = [_Window(self._recent[demand.payer, demand.endpoint], MINUTE, most, cost)]
        if demand.writes:
            windows += [_Window(self._recent[demand.payer, s], s, n) for s, n in WRITES.items()]
        return windows


def _used_up(demand: Demand) -> Refusal:
    message = "API rate limit exceeded for installation."
    refusal = Refusal(200 if demand.graphql else 403, message)
    if demand.graphql:
        error_type = "RATE_LIMIT" if demand.writes else "RATE_LIMITED"  # GitHub sends both
        refusal.body = {"errors": [{"type": error_type, "message": message}]}
    return refusal


def _too_fast(wait: timedelta) -> Refusal:
    advice = "Please wait a few minutes before you try again."
    refusal = Refusal(403, f"You have exceeded a secondary rate limit. {advice}")
    refusal.headers["retry-after"] = str(math.ceil(wait.total_seconds()))
    return refusal
