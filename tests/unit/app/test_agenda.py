from datetime import UTC, datetime, timedelta

import pytest

from bot.app.agenda import Agenda


def at(seconds):
    return datetime(2026, 1, 5, tzinfo=UTC) + timedelta(seconds=seconds)


@pytest.fixture
def agenda():
    """With a tick of `o/r` running."""
    agenda = Agenda()
    agenda.add("o/r", at(0), owed=False)
    assert agenda.take(at(0)) == "o/r"
    return agenda


def test_a_burst_is_one_tick():
    agenda = Agenda()
    for tenths in range(9):
        agenda.add("o/r", at(tenths / 10), owed=True)
        assert agenda.take(at(tenths / 10)) is None

    assert agenda.take(at(1)) == "o/r"
    agenda.done("o/r", at(2), None)
    assert agenda.next_due() is None


def test_events_during_a_tick_give_one_more_after_it(agenda):
    for second in (1, 2, 3):
        agenda.add("o/r", at(second), owed=True)
    assert (agenda.take(at(9)), agenda.next_due()) == (None, None)

    agenda.done("o/r", at(10), None)
    assert agenda.take(at(10)) == "o/r"
    agenda.done("o/r", at(11), None)
    assert agenda.next_due() is None


@pytest.mark.parametrize(("wake_at", "due"), [(60, 60), (-60, 2)])
def test_a_tick_says_when_to_look_again_but_cannot_spin(agenda, wake_at, due):
    agenda.done("o/r", at(1), at(wake_at))
    assert agenda.next_due() == at(due)


def test_an_event_does_not_wait_for_an_alarm_or_behind_a_sweep(agenda):
    agenda.done("o/r", at(0), at(600))
    agenda.add("o/idle", at(0), owed=False)
    agenda.add("o/r", at(5), owed=True)
    assert [agenda.take(at(6)), agenda.take(at(6))] == ["o/r", "o/idle"]


def test_pauses_grow_to_a_cap_whatever_events_come_and_a_success_resets_them(agenda):
    now, pauses = at(0), []
    for _ in range(8):
        agenda.failed("o/r", now)
        agenda.add("o/r", now, owed=True)
        pauses.append((agenda.next_due() - now).seconds)
        now = agenda.next_due()
        assert agenda.take(now) == "o/r"
    assert pauses == [5, 10, 20, 40, 80, 160, 300, 300]

    agenda.done("o/r", now, now + timedelta(hours=1))
    agenda.add("o/r", now, owed=False)
    assert agenda.next_due() == now


def test_a_rate_limit_is_waited_out(agenda):
    agenda.failed("o/r", at(0), at_least=timedelta(minutes=30))
    assert agenda.next_due() == at(1800)


def test_a_server_that_stops_owes_only_the_events_that_it_accepted(agenda):
    agenda.failed("o/r", at(0))
    for repository, owed in (("o/r", True), ("o/swept", False), ("o/labelled", True)):
        agenda.add(repository, at(0), owed=owed)
    assert [agenda.take_owed(), agenda.take_owed()] == ["o/labelled", None]
