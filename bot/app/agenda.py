"""When each repository is ticked. No threads and no I/O, and the time is passed in."""

from dataclasses import dataclass
from datetime import datetime, timedelta

GATHER = timedelta(seconds=1)  # for the rest of a burst to arrive, and the least gap between ticks
LABEL_LAG = timedelta(seconds=10)  # lists filtered by label are reported to lag by 4 seconds
FIRST_PAUSE = timedelta(seconds=5)
MAX_PAUSE = timedelta(minutes=5)


@dataclass
class _Entry:
    due: datetime | None = None
    owed: bool = False  # to an event that was accepted
    running: bool = False
    pause: timedelta = timedelta(0)  # grows with each failure in a row
    recheck_at: datetime | None = None  # a tick must start at or after this time

    def bring_forward(self, to: datetime) -> None:
        self.due = min(self.due or to, to)


class Agenda:
    """A repository has at most one tick running, and one to come."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def add(self, repository: str, now: datetime, *, owed: bool, recheck: bool = False) -> None:
        """With `recheck`, the repository is also ticked once `LABEL_LAG` has passed."""
        entry = self._entries.setdefault(repository, _Entry())
        if recheck:
            entry.recheck_at = now + LABEL_LAG
        entry.owed |= owed
        if entry.running or not entry.pause:  # or a busy repository would never back off
            entry.bring_forward(now + GATHER if owed else now)

    def take(self, now: datetime) -> str | None:
        """The next repository to tick. Events go first, so that a long sweep delays nobody."""
        ready = (
            (not entry.owed, entry.due, repository)
            for repository, entry in self._entries.items()
            if entry.due and entry.due <= now and not entry.running
        )
        if not (first := min(ready, default=None)):
            return None
        entry = self._entries[first[-1]]
        if entry.recheck_at and entry.recheck_at <= now:
            entry.recheck_at = None
        return self._begin(first[-1])

    def take_owed(self) -> str | None:
        """The next repository with an accepted event, due or not, for a server that is stopping."""
        for repository, entry in self._entries.items():
            if entry.owed and not entry.running and not entry.pause:
                return self._begin(repository)
        return None

    def next_due(self) -> datetime | None:
        waiting = (entry.due for entry in self._entries.values() if not entry.running)
        return min(filter(None, waiting), default=None)

    def done(self, repository: str, now: datetime, wake_at: datetime | None) -> None:
        entry = self._entries[repository]
        entry.running, entry.pause = False, timedelta(0)
        for due in filter(None, (wake_at, entry.recheck_at)):
            entry.bring_forward(max(due, now + GATHER))
        if entry.due is None:
            del self._entries[repository]

    def failed(self, repository: str, now: datetime, at_least: timedelta = timedelta(0)) -> None:
        entry = self._entries[repository]
        entry.running = False
        entry.pause = min(entry.pause * 2 or FIRST_PAUSE, MAX_PAUSE)
        entry.due = now + max(entry.pause, at_least)

    def _begin(self, repository: str) -> str:
        entry = self._entries[repository]
        entry.due, entry.owed, entry.running = None, False, True
        return repository
