"""`factory check`, and what a local run shows of a check that fails."""

import json

import docker
import pytest
import yaml

from tests.support.cli import factory, report_of
from tests.support.user_repository import UserRepository

CONFIG = ".github/factory.yml"
RED = "echo the cause is XYZZY; exit 1"


@pytest.fixture
def project(tmp_path):
    def project(test="true", **settings):
        defaults = {"sandbox": "host", "setup": ["touch made"], "checks": ["ls made", "sh test.sh"]}
        files = {CONFIG: yaml.safe_dump(defaults | settings), "test.sh": test}
        return UserRepository.create(tmp_path / "my shop", files)

    return project


def test_it_runs_the_commit_and_changes_nothing(project):
    repository = project()
    (repository.path / "test.sh").write_text("false")
    before = repository.snapshot()

    report = report_of(factory("check", "-p", repository.path, "--json"))

    assert report == {
        "ok": True,
        "runs": [
            {"command": "touch made", "passed": True, "log": "[exit 0]"},
            {"command": "ls made", "passed": True, "log": "made\n[exit 0]"},
            {"command": "sh test.sh", "passed": True, "log": "[exit 0]"},
        ],
    }
    assert repository.snapshot() == before


def test_a_failure_is_shown_once_with_its_output_and_its_place(project):
    ended = factory("check", "-p", project(RED).path)

    assert ended.returncode == 1
    assert ended.stdout.count("the cause is XYZZY") == 1
    assert f"`checks` in {CONFIG}, from line 1" in ended.stdout


def test_nothing_runs_after_a_setup_command_that_fails(project):
    repository = project(setup=["true", "false", "echo later"])

    report = report_of(factory("check", "-p", repository.path, "--json"), 1)

    assert not report["ok"]
    assert [(it["command"], it["passed"]) for it in report["runs"]] == [
        ("true", True),
        ("false", False),
    ]


def test_a_config_can_be_tried_before_it_is_committed(project):
    repository = project(RED)
    (repository.path / CONFIG).write_text("sandbox: host\nchecks: ls test.sh")

    ended = factory("check", cwd=repository.path)

    assert ended.returncode == 0
    assert "as it is on disk" in ended.stdout


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("sandbox: host", "no `setup` and no `checks`"),
        ("checks: ci", "`checks: ci`"),
        ("a: 1", "line 1"),
    ],
)
def test_with_nothing_to_run_it_says_why(project, config, words):
    repository = project()
    repository.commit({CONFIG: config})

    ended = factory("check", "-p", repository.path)

    assert ended.returncode == 2
    assert words in ended.stderr


def test_in_a_clean_room_it_needs_no_key_and_leaves_no_image(project, image, docker_host):
    repository = project("test $(id -u) != 0", sandbox="docker", image=image, network="none")

    assert report_of(factory("check", "-p", repository.path, "--json"))["ok"]
    assert docker.APIClient(docker_host).images("app-factory/warm") == []


@pytest.mark.parametrize(
    ("test", "place"),
    [(RED, "on the untouched base"), (f"ls note || exit 0; {RED}", "with task a")],
)
def test_a_run_shows_the_output_of_a_failing_check(project, tmp_path, test, place):
    agent = {"engine": "command", "command": ["touch", "note"], "review": "checks"}
    repository = project(test, max_bounces=1, **agent)
    plan = tmp_path / "prd.json"
    plan.write_text(json.dumps({"title": "T", "stories": [{"id": "a", "title": "Add a note"}]}))

    ended = factory("run", "-p", repository.path, "--prd", plan)

    assert ended.returncode == 3
    assert "the cause is XYZZY" in ended.stdout.partition(f"`sh test.sh` fails {place}:")[2]
    (progress,) = repository.path.glob(".git/factory/runs/*/progress.txt")
    assert "XYZZY" in progress.read_text()
