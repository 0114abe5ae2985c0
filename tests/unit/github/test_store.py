from datetime import UTC, datetime, timedelta

import pytest

from bot.core.model.ledger import MAX_FINISHED, Ledger
from bot.core.model.progress import GoalStatus, Phase, Progress
from bot.core.update.goals import note_finished
from bot.git import GitDir, GitFailed, Remote
from bot.github.store import REF, GitLedgerStore, UnreadableLedger
from tests.support.memory_store import MemoryLedgerStore


@pytest.fixture
def origin(tmp_path):
    return GitDir.create(tmp_path / "origin.git")


def store_at(origin, name):
    return GitLedgerStore(GitDir.create(origin.path.with_name(name)), Remote(str(origin.path)))


@pytest.fixture(params=["git", "memory"])
def two_ticks(request, origin):
    if request.param == "memory":
        return [MemoryLedgerStore()] * 2
    return store_at(origin, "first"), store_at(origin, "second")


def test_of_two_ticks_that_decide_alike_only_one_wins(two_ticks):
    first, second = two_ticks
    for count in 1, 2:
        seen_by_first, seen_by_second = first.load(), second.load()

        assert first.save(Ledger(jobs_started=count), [], seen_by_first, "same")
        assert not second.save(Ledger(jobs_started=count), [], seen_by_second, "same")
        assert second.load().ledger.jobs_started == count


def test_a_finished_goals_summary_outlasts_later_saves(two_ticks):
    first, second = two_ticks
    status = GoalStatus(
        number=7, title="Größe 日本", phase=Phase.DONE, started_at=datetime.now(UTC)
    )
    first.save(Ledger(), [Progress(status=status)], first.load(), "finish")
    first.save(Ledger(jobs_started=1), [], first.load(), "later")

    assert second.summary(second.load(), 7).status == status


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ledger.json": '{"version": 99, "new": 1}'}, "newer App Factory"),
        ({"ledger.json": '{"version": 3, "new": 1}'}, "newer App Factory"),
        ({"ledger.json": '{"version": 1, "goals": {}}'}, "is damaged"),
        ({"ledger.json": "[]"}, "is damaged"),
        ({"ledger.json": '{"goals": '}, "is damaged"),
        ({"other.json": "{}"}, "is damaged"),
    ],
)
def test_a_ledger_that_cannot_be_read_is_never_taken_for_an_empty_one(origin, files, message):
    store = store_at(origin, "tick")
    origin.run("update-ref", REF, GitLedgerStore(origin, None)._commit(files, (), "by hand", None))

    with pytest.raises(UnreadableLedger, match=message):
        store.load()


def test_only_the_latest_finished_goals_are_fetched_and_the_others_stay_finished(two_ticks):
    store, _ = two_ticks
    start = datetime(2026, 1, 5, tzinfo=UTC)
    for number in range(1, MAX_FINISHED + 2):
        over, now = store.load(), start + timedelta(hours=number)
        ledger = over.ledger.model_copy(deep=True)
        note_finished(ledger, number, now)
        status = GoalStatus(number=number, title="Old", phase=Phase.DONE, started_at=now)
        store.save(ledger, [Progress(status=status)], over, "Done")

    stored = store.load()
    assert store.summary(stored, 2).status.number == 2
    with pytest.raises((GitFailed, KeyError)):
        store.summary(stored, 1)
    assert not stored.ledger.is_new_label(1, start)
    assert stored.ledger.is_new_label(1, now)
