"""Git commands against the fake GitHub's transient rejections."""

from datetime import timedelta

import pytest
from starlette.responses import Response

from bot.core.model.ledger import Ledger
from bot.git import GitDir, GitFailed, Remote
from bot.github.auth import App
from bot.github.store import REF, GitLedgerStore
from bot.hub import Faults
from bot.serving import serve_on_loopback
from bot.workspace.evidence_store import BRANCH, EvidenceBranch
from tests.support.hub import open_site


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.git.WORKFLOW_CHECK_RETRY_SECONDS", (0, 0))
    with open_site(tmp_path) as site:
        yield site


@pytest.fixture
def remote(site):
    """Its App token is minted on first use."""
    app = site.hub.add_app("Factory", {"contents": "write"})
    site.hub.install_app(app, site.name)
    token = App(site.url, app.id, app.pem, site.clock).token_for(site.name)
    return Remote(f"{site.url}/{site.name}.git", token)


@pytest.fixture
def store(remote, tmp_path):
    return GitLedgerStore(GitDir.create(tmp_path / "ledger.git"), remote)


def reject_pushes(site, count):
    """Time out the workflow check of the next `count` pushes."""
    faults = Faults(0, rate=1, kinds=["refused_push"])
    draw_fault = faults.strikes
    faults.strikes = lambda kind: faults.seen[kind] < count and draw_fault(kind)
    site.hub.set_faults(faults)
    return faults


@pytest.mark.parametrize("command", ["fetch", "push"])
def test_command_waits_for_token_replication(site, remote, command):
    site.hub.set_faults(faults := Faults(0, rate=1, kinds=["lagging_token"]))
    source = site.tip("main") if command == "push" else "main"

    site.clone.run(command, remote.url, f"{source}:refs/heads/copy", remote=remote)

    target = site.hosted if command == "push" else site.clone
    assert target.tip("refs/heads/copy") == site.tip("main")
    assert faults.seen == {"lagging_token": 1}


@pytest.mark.parametrize("status", [401, 403, 404])
def test_permanent_rejection_fails_when_token_is_15_seconds_old(site, remote, status):
    start = site.clock.now()
    with serve_on_loopback(Response(status_code=status)) as url, pytest.raises(GitFailed):
        site.clone.remote_tip(Remote(f"{url}/owner/name.git", remote.token), REF)

    assert site.clock.now() - start == timedelta(seconds=15)


def test_ledger_push_is_retried_after_workflow_check_timeout(site, store):
    faults = reject_pushes(site, count=2)

    saved = store.save(Ledger(), [], store.load(), "Start")

    assert (site.hosted.tip(REF), faults.seen) == (saved.revision, {"refused_push": 2})


def test_evidence_push_is_retried_after_workflow_check_timeout(site, remote, tmp_path):
    reject_pushes(site, count=2)

    links = EvidenceBranch(tmp_path / "evidence.git", remote).keep("a task", [], {"e1": b"image"})

    assert site.tip(BRANCH) in links["e1"]


def test_workflow_check_retries_are_bounded(site, store):
    faults = reject_pushes(site, count=100)

    with pytest.raises(GitFailed, match="due to timeout"):
        store.save(Ledger(), [], store.load(), "Start")
    assert faults.seen == {"refused_push": 3}
