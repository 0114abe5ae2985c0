import pytest

from bot.core.model.snapshot import Drift
from bot.errors import Unavailable
from bot.github.client import Client
from bot.github.history import drift_of, lost_among
from bot.hub import Faults
from tests.support.hub import open_site


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        yield site


@pytest.fixture
def client(site):
    token = site.bot().token
    return Client(site.url, site.name, lambda: token, site.clock)


@pytest.fixture
def commits(site):
    """An ancestor of `main`, and a commit that `main` does not contain."""
    ancestor, diverged = site.tip("main"), site.commit("topic", {"topic.txt": ""})
    site.commit("main", {"new.txt": ""})
    return ancestor, diverged


def test_drift_lists_changed_paths(client, commits):
    ancestor, diverged = commits
    pairs = [("main", commit) for commit in (ancestor, diverged, "1" * 40)]

    assert drift_of(client, "main", ancestor) == Drift(frozenset({"new.txt"}))
    assert drift_of(client, "main", diverged) is None
    assert lost_among(client, pairs) == set(pairs[1:])


@pytest.mark.parametrize("status", [422, 500, 503])
def test_oversized_diff_hides_only_the_paths(site, client, commits, monkeypatch, status):
    ancestor, diverged = commits
    monkeypatch.setattr("bot.hub.faults.OVERSIZED_DIFF_STATUSES", (status,))
    site.hub.set_faults(Faults(0, rate=1, kinds=["oversized_diff"]))

    assert drift_of(client, "main", ancestor) == Drift(None)
    assert drift_of(client, "main", diverged) is None
    assert lost_among(client, [("main", ancestor), ("main", diverged)]) == {("main", diverged)}


def test_outage_is_not_mistaken_for_force_push(site, client, commits):
    site.hub.set_faults(Faults(0, rate=1, kinds=["error_before"]))

    with pytest.raises(Unavailable):
        lost_among(client, [("main", commits[0])])


def test_outage_that_ends_after_first_comparison_is_not_mistaken_for_force_push(
    client, commits, monkeypatch
):
    get, errors = client.get, [Unavailable("GitHub answered 502.")]

    def fail_once(*args, **params):
        if errors:
            raise errors.pop()
        return get(*args, **params)

    monkeypatch.setattr(client, "get", fail_once)

    assert lost_among(client, [("main", commits[0])]) == set()
