"""`make test-live`, against the hub, with its workflows under act."""

import re
import sys
from pathlib import Path

import pytest

from bot.app.manifest import Manifest
from bot.clock import SystemClock
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY
from bot.hub.faults import Faults
from bot.hub.refusals import Refusal
from bot.remote import Target
from tests.live import app_probes
from tests.live.probes import SKIPPED, finding
from tests.live.scratch import Scratch
from tests.live.trial import RUNNERLESS_WORKFLOW
from tests.support.act import Act
from tests.support.cli import finish, start
from tests.support.hub import open_site

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path, clock=SystemClock()) as site:
        yield site


def start_live_test(site, **variables):
    env = {
        "GITHUB_API_URL": site.url,
        "GITHUB_SERVER_URL": site.url,
        "GH_TOKEN": site.maintainer.token,
        **variables,
    }
    words = ("-m", "tests.live", site.name, "--sandbox", "host")
    return start(*words, program=sys.executable, env=env, cwd=CHECKOUT)


def install_app(site):
    """Return the environment variables that name the App."""
    app = site.hub.add_app("Live test", Manifest.shipped().default_permissions)
    site.hub.install_app(app, site.name)
    return {APP_ID: str(app.id), APP_PRIVATE_KEY: app.pem}


def refs_of(site):
    return {ref: tip for ref, tip in site.hosted.refs("refs/").items() if "/pull/" not in ref}


def test_it_says_what_held_and_what_did_not_and_cleans_up(tool, site, tmp_path, monkeypatch):
    site.hub.set_faults(Faults(0, rate=1, kinds=["dropped_parent"]))
    before, act = refs_of(site), Act(tool("act"), site, tmp_path / "runs")
    site.commit("live-test/old", {"left.txt": ""}, "Live test: left by one that was killed")
    site.maintainer.open_issue("Live test: left too")

    list_queued = site.queued  # act has no runner with that workflow's labels
    monkeypatch.setattr(
        site,
        "queued",
        lambda: [it for it in list_queued() if it.workflow.file != RUNNERLESS_WORKFLOW],
    )

    process = start_live_test(site, **install_app(site))
    while process.poll() is None:
        act.settle(may_fail=True)
    ended = finish(process)

    assert "17 held, 1 failed, 0 skipped" in ended.stdout, ended.stdout + ended.stderr
    assert "FAILED  `parent_issue_id`" in ended.stdout
    assert "held    A label leads to two merged tasks" in ended.stdout
    assert re.search(r"issue list within .*\n +It showed after [\d.]+ seconds", ended.stdout)
    assert ended.returncode == 1
    assert refs_of(site) == before
    assert site.maintainer.get("/issues") == site.maintainer.get("/rulesets") == []


def test_probe_is_skipped_without_app_or_merge_queue(site, tmp_path, monkeypatch):
    def reject_rule(_):
        raise Refusal(422, "Invalid rule 'merge_queue'")

    monkeypatch.setattr("bot.hub.rules.complete", reject_rule)
    target = Target(site.name, site.url, site.url, site.maintainer.token)
    scratch = Scratch(target, tmp_path / "checkout")
    scratch.claim()

    for probe in (app_probes.probe_token_replication, app_probes.probe_merge_queue):
        _, outcome, reason = finding(probe, scratch)
        assert (outcome, APP_ID in reason) == (SKIPPED, True)

    for name, value in {"GITHUB_API_URL": site.url, **install_app(site)}.items():
        monkeypatch.setenv(name, value)
    _, outcome, reason = finding(app_probes.probe_merge_queue, scratch)
    assert (outcome, "Invalid rule" in reason) == (SKIPPED, True)


@pytest.mark.parametrize(
    ("add", "named"),
    [
        (lambda site: site.commit("main", {"app.py": ""}, "Add the app"), "Add the app"),
        (lambda site: site.commit("topic", {"app.py": ""}, "Add the app"), "Add the app"),
        (lambda site: site.hosted.run("tag", "v1", "main"), "refs/tags/v1"),
        (lambda site: site.hosted.run("branch", "next", "main"), "refs/heads/next"),
        (lambda site: site.maintainer.open_issue("A bug"), "#1"),
        (
            lambda site: site.hosted.run(
                "branch", "-f", "main", site.commit("live-test/x", {"app.py": ""}, parent=None)
            ),
            "app.py",
        ),
    ],
)
def test_a_repository_that_holds_anything_else_is_refused_untouched(site, add, named):
    add(site)
    before, calls = refs_of(site), []
    site.hub.observers.append(calls.append)

    ended = finish(start_live_test(site))

    assert ended.returncode == 2
    assert f"{named}, so it is no scratch repository" in ended.stderr
    assert refs_of(site) == before
    assert {call.method for call in calls} == {"GET"}
