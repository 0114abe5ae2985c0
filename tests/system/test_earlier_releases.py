"""What an earlier release wrote still opens, whole. Mend the code, never these fixtures."""

import json
import tarfile
from pathlib import Path

import pytest
import yaml

from bot.config import parse_config
from bot.git import GitDir, Remote
from bot.github.store import LEDGER_FILE, REF, GitLedgerStore
from tests.support.cli import factory, report_of
from tests.support.user_repository import UserRepository

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("release-*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
# A later version says these in another way, or has no more use for them.
DERIVED_NOW = ("version", "reason", "planned_at", "requests_met")


def without_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list):
        return [without_new_keys(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_whole(opened, written):
    assert without_new_keys(opened.model_dump(mode="json"), written) == written


def facts_in(value, key=None):
    """Every text and amount with a meaning of its own, and every key that is a name."""
    if key in DERIVED_NOW:
        return set()
    if isinstance(value, dict):
        names = {name for name in value if "/" in name or name.isdecimal()}
        return names.union(*(facts_in(item, name) for name, item in value.items()))
    if isinstance(value, list):
        return set().union(*map(facts_in, value))
    return {value} if value and not isinstance(value, bool) else set()


def test_its_ledger_and_the_summary_of_a_finished_goal_open_whole(release, tmp_path):
    ledger, summary = ((release / name).read_text() for name in ("ledger.json", "summary.json"))
    files = {LEDGER_FILE: ledger, "finished/1.json": summary}
    origin = UserRepository.create(tmp_path / "origin", files)
    origin.git("update-ref", REF, "HEAD")
    store = GitLedgerStore(GitDir.create(tmp_path / "ledger.git"), Remote(str(origin.path)))

    assert store.save(store.load().ledger, [], store.load(), "Write it back")

    stored = store.load()
    assert facts_in(json.loads(ledger)) <= facts_in(stored.ledger.model_dump(mode="json"))
    assert_whole(store.summary(stored, 1), json.loads(summary))


@pytest.mark.parametrize("name", ["factory.yml", "factory-host.yml"])
def test_its_config_opens_whole(release, name):
    text = (release / name).read_text()

    assert_whole(parse_config(text), yaml.safe_load(text))


@pytest.mark.parametrize("ignored_then", [{}, {"description": "Keep it small."}])
def test_its_stopped_run_resumes_in_another_folder(release, tmp_path, ignored_then):
    with tarfile.open(release / "stopped-run.tar.xz") as archive:
        archive.extractall(tmp_path)
    project = UserRepository(tmp_path / "shop")
    plan = project.path / "prd.json"
    plan.write_text(json.dumps(json.loads(plan.read_text()) | ignored_then))
    branch = project.git("branch", "--list", "factory-*")
    landed = project.git("rev-parse", branch)

    report = report_of(factory("run", "--prd", "prd.json", "--json", cwd=project.path))

    assert (report["outcome"], report["result_branch"]) == ("done", branch)
    assert project.git("diff", "--name-only", landed, branch) == "b.txt"
    (hub,) = project.path.glob(".git/factory/runs/*/hub")
    runs = json.loads((hub / "state.json").read_text())["runs"].values()
    assert all(Path(run["event_path"]).is_file() for run in runs)
