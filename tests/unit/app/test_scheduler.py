import queue
import threading
import time
from datetime import timedelta

import pytest

from bot.app import agenda
from bot.app.scheduler import WORKERS, Scheduler
from bot.clock import SystemClock
from bot.errors import NotSetUp, Unavailable

CLOCK = SystemClock()
MOMENT = timedelta(milliseconds=10)
NEVER = timedelta(hours=1)


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(agenda, "GATHER", MOMENT)
    monkeypatch.setattr(agenda, "FIRST_PAUSE", MOMENT)


class Ticks:
    """Each repository's ticks end as listed: by raising, or by returning a time to wake."""

    def __init__(self, **endings):
        self.endings, self.seen = endings, queue.Queue()

    def __call__(self, repository):
        self.seen.put(repository)
        ending = self.endings[repository].pop(0) if self.endings.get(repository) else None
        if isinstance(ending, Exception):
            raise ending
        return ending

    def first(self, count):
        return sorted(self.seen.get(timeout=10) for _ in range(count))


def test_a_failing_repository_is_retried_and_does_not_stop_the_others(brisk, caplog):
    ticks = Ticks(bad=[Unavailable("Down."), KeyError("bug")], gone=[NotSetUp("Uninstalled.")])

    with Scheduler(ticks, lambda: ["bad", "gone", "good"], NEVER, CLOCK):
        assert ticks.first(5) == ["bad", "bad", "bad", "gone", "good"]

    assert ticks.seen.empty()
    assert "The tick of gone failed. Uninstalled." in caplog.text


def test_a_repository_is_ticked_again_when_its_tick_asked_to_be(brisk):
    wake_at = CLOCK.now() + 10 * MOMENT
    ticks = Ticks(waiting=[wake_at])

    with Scheduler(ticks, lambda: ["waiting"], NEVER, CLOCK):
        assert ticks.first(2) == ["waiting", "waiting"]
        assert CLOCK.now() >= wake_at


def test_sweeps_go_on_after_one_has_failed():
    ticks, listings = Ticks(), Ticks(sweep=[["a"], Unavailable("Down."), ["b"]])

    with Scheduler(ticks, lambda: listings("sweep") or [], MOMENT, CLOCK):
        assert ticks.first(2) == ["a", "b"]


def test_stopping_finishes_every_accepted_event_with_a_bounded_number_of_threads():
    ended = {}

    def tick(repository):
        time.sleep(0.01)
        ended[repository] = threading.get_ident()

    with Scheduler(tick, list, NEVER, CLOCK) as scheduler:
        for number in range(20):
            scheduler.wake(f"o/{number}")

    assert len(ended) == 20
    assert 1 < len(set(ended.values())) <= WORKERS
