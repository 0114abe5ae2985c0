"""The threads that tick repositories and sweep for them."""

import logging
import threading
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Self

from bot.app.agenda import Agenda
from bot.clock import Clock
from bot.errors import FactoryError, NotSetUp
from bot.github.client import RateLimited

log = logging.getLogger(__name__)

WORKERS = 4
SWEEP_RETRY = timedelta(minutes=1)


class Scheduler:
    """Works inside a `with` block. Leaving it waits for the ticks that are running or owed."""

    def __init__(
        self,
        tick: Callable[[str], datetime | None],  # returns when to look again
        repositories: Callable[[], Iterable[str]],
        sweep_every: timedelta,
        clock: Clock,
    ) -> None:
        self._tick, self._repositories = tick, repositories
        self._sweep_every, self._clock = sweep_every, clock
        self._agenda = Agenda()
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        # Daemons, so that a second Ctrl-C ends the process. A tick may die at any point.
        self._workers = [threading.Thread(target=self._work, daemon=True) for _ in range(WORKERS)]

    def __enter__(self) -> Self:
        for thread in (*self._workers, threading.Thread(target=self._sweep, daemon=True)):
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stopping.set()
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def wake(self, repository: str, recheck: bool = False) -> None:
        self._add([repository], owed=True, recheck=recheck)

    def _add(self, repositories: list[str], *, owed: bool, recheck: bool = False) -> None:
        with self._changed:
            for repository in repositories:
                self._agenda.add(repository, self._clock.now(), owed=owed, recheck=recheck)
            self._changed.notify_all()

    def _sweep(self) -> None:
        """Queue every repository now and then, as deliveries fail and some changes send none."""
        pause = timedelta(0)
        while not self._stopping.wait(pause.total_seconds()):
            try:
                self._add(list(self._repositories()), owed=False)
                pause = self._sweep_every
            except Exception as error:
                _report("The sweep", error)
                pause = min(self._sweep_every, SWEEP_RETRY)

    def _work(self) -> None:
        while repository := self._next():
            wake_at = None
            try:
                wake_at = self._tick(repository)
            except NotSetUp as error:  # such as uninstalled: left to the next event or sweep
                _report(f"The tick of {repository}", error)
            except Exception as error:
                _report(f"The tick of {repository}", error)
                at_least = error.wait if isinstance(error, RateLimited) else timedelta(0)
                with self._changed:
                    self._agenda.failed(repository, self._clock.now(), at_least)
                    self._changed.notify_all()
                continue
            with self._changed:
                self._agenda.done(repository, self._clock.now(), wake_at)
                self._changed.notify_all()

    def _next(self) -> str | None:
        with self._changed:
            while not self._stopping.is_set():
                now = self._clock.now()
                if repository := self._agenda.take(now):
                    return repository
                due = self._agenda.next_due()
                self._changed.wait((due - now).total_seconds() if due else None)
            return self._agenda.take_owed()


def _report(what: str, error: Exception) -> None:
    unforeseen = not isinstance(error, FactoryError)
    log.error("%s failed. %s", what, error, exc_info=error if unforeseen else None)
