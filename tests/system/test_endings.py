"""What a local run says at its end, with each command that it gives run as a user would."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from bot.demo.scripted_model import Json
from bot.plans.model import HowToRun
from bot.serving import serve_on_loopback
from tests.support.cli import factory, report_of
from tests.support.scripted_model import ScriptedModel
from tests.support.user_repository import UserRepository
from tests.system.test_run_with_a_goal import PRD, script
from tests.system.test_run_with_a_plan import CONFIG, config

SETTINGS = config("echo 'echo hello' > greet.sh", ["true"])
HOW = HowToRun(install=("chmod +x greet.sh",), start="./greet.sh")
IDENTITY = "export GIT_{0}_NAME=maintainer GIT_{0}_EMAIL=maintainer@example.com\n"


@pytest.fixture
def model():
    prd = Json(PRD.model_copy(update={"how_to_run": HOW}))
    model = ScriptedModel(lambda request: prd if request.schema_title == "Prd" else script(request))
    with serve_on_loopback(model.app) as url:
        model.env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key}
        yield model


def pasted(output):
    blocks = re.findall(r"^(?:Look at|Take|Run) it\n((?:  .+\n)+)", output, re.MULTILINE)
    commands = "".join([*map(IDENTITY.format, ("AUTHOR", "COMMITTER")), *blocks])
    ran = subprocess.run(["sh", "-ec", commands], cwd="/", capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.parametrize("is_new", [False, True])
def test_the_commands_show_take_and_run_the_result(model, tmp_path, is_new):
    project = UserRepository(tmp_path / "Ada's shop")
    (project.path / ".github").mkdir(parents=True)
    (project.path / CONFIG).write_text(SETTINGS)
    project.git("init", "--initial-branch=trunk")
    if not is_new:
        project.commit({})
    (project.path / "notes.txt").write_text("mine")
    run = ("run", "-p", project.path, "--goal", "A way to greet the people")

    ended = factory(*run, env=model.env)

    assert re.search(r"Branch +factory-way-greet-people-\w{6}\n", ended.stdout)
    assert re.search(r"Change +1 file, 1 line added, 0 removed", ended.stdout)
    assert re.search(r"^\+echo hello\n.*^hello\n\Z", pasted(ended.stdout), re.M | re.S)
    assert project.git("branch", "--show-current") == "trunk"
    assert (project.path / "notes.txt").read_text() == "mine"

    again = factory(*run, env=model.env).stdout
    assert "Take it" not in again
    assert re.search(r"Change +1 file, 1 line added", again)


def test_status_lists_the_runs_of_a_project_that_is_not_on_github(tmp_path):
    project = UserRepository.create(tmp_path / "shop", {CONFIG: SETTINGS})
    tags = {
        tag: {"tasks": [{"id": 1, "title": tag}], "metadata": {"projectName": f"Plan: {tag}"}}
        for tag in "ab"
    }
    (tmp_path / "tasks.json").write_text(json.dumps(tags))
    run = ("run", "-p", project.path, "--prd", tmp_path / "tasks.json", "--json", "--tag")
    reports = [report_of(factory(*run, tag)) for tag in "ab"]

    runs = report_of(factory("status", "-p", project.path, "--json"))["local_runs"]

    assert [(it["title"], it["state"]) for it in runs] == [("Plan: b", "done"), ("Plan: a", "done")]
    for listed, report in zip(runs, reversed(reports), strict=True):
        assert (listed["result_branch"], listed["report"]) == (
            report["result_branch"],
            report["report"],
        )
    assert reports[0]["report"] in factory("status", "-p", project.path).stdout


def test_the_report_names_what_was_left_out_of_the_plan(tmp_path):
    project = UserRepository.create(tmp_path / "shop", {CONFIG: SETTINGS})
    (tmp_path / "tasks.md").write_text("- [ ] 1. Greet\n- [ ]* 2. Wave")

    ended = factory("run", "-p", project.path, "--prd", tmp_path / "tasks.md", "--json")

    note = "Task 2 is skipped (optional, line 2), so it is not built."
    assert note in ended.stderr
    assert note in Path(report_of(ended)["report"]).read_text()


def test_plan_gives_the_planner_its_context(model, tmp_path):
    project = UserRepository.create(tmp_path / "shop", {CONFIG: SETTINGS})
    (tmp_path / "notes.md").write_text("Greet in lower case.")

    plan = ("plan", "-p", project.path, "--goal", "Greet", "--context", tmp_path / "notes.md")

    assert factory(*plan, env=model.env).returncode == 0
    assert ["Greet in lower case." in it.text for it in model.requests] == [True, True]


def test_plan_shows_the_text_that_is_in_no_known_key(tmp_path):
    story = {"id": "a", "title": "Greet", "features": ["By name"]}
    plan = tmp_path / "prd.json"
    plan.write_text(json.dumps({"description": "Keep it small.", "stories": [story]}))

    shown = factory("plan", "--prd", plan).stdout

    assert "Keep it small." in shown
    assert "By name" in shown
