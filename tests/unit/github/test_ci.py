import pytest

from bot.config import Config
from bot.core.model.snapshot import CiRun, CiState
from bot.github.ci import has_ci, with_runs, without_ignored
from bot.github.client import Client
from tests.support.hub import open_site


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        for number in range(101):
            site.workflow(f"{number}.yml", on={"pull_request": []})
        yield site


@pytest.fixture
def client(site):
    return Client(site.url, site.name, lambda: site.maintainer.token, site.clock)


def test_a_workflow_past_the_first_page_counts(site, client):
    site.repo.state.disabled_workflows |= {f"{number}.yml" for number in range(100)}

    assert has_ci(client)


def test_a_run_past_the_first_page_counts(site, client):
    head = site.maintainer.open_pull()["head"]["sha"]

    assert len(with_runs(client, head, ())) == 101


def workflow(state, **jobs):
    own = (CiRun(name, it, None, run_id=7, job_id=1) for name, it in jobs.items())
    return (CiRun("CI", state, None, run_id=7, attempt=1), *own)


@pytest.mark.parametrize(
    ("runs", "ignored", "left"),
    [
        (workflow(CiState.FAILED, lint=CiState.FAILED, test=CiState.PASSED), "LINT", ["test"]),
        (workflow(CiState.RUNNING, lint=CiState.FAILED), "lint", ["CI"]),
        (workflow(CiState.FAILED, lint=CiState.FAILED, test=CiState.FAILED), "l*", ["test"]),
        (workflow(CiState.FAILED, lint=CiState.FAILED), "CI", []),
        ((CiRun("test [3.11]", CiState.FAILED, None),), "test [3.11]", []),
    ],
)
def test_an_ignored_check_holds_nothing_up_through_its_workflow(runs, ignored, left):
    assert [it.name for it in without_ignored(runs, Config(ignore_checks=ignored))] == left
