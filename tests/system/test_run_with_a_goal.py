"""The real anthropic SDK and the real Claude Code binary, against scripted model replies."""

import pytest

from bot.agents.planning_replies import Breakdown, Draft
from bot.agents.qa import Review, Verdict
from bot.demo.scripted_model import HttpError, Json, Text, ToolCall
from bot.plans.model import Prd
from bot.serving import serve_on_loopback
from tests.support.acceptance import all_met
from tests.support.cli import factory, report_of
from tests.support.scripted_model import ScriptedModel
from tests.support.user_repository import UserRepository

PRD = Prd(
    title="Greeting",
    problem="Nobody is greeted.",
    scope=("A greeting script",),
    non_goals=(),
    assumptions=(),
    requirements=("It says hello",),
    architecture="One shell script.",
    checks=("sh greet.sh | grep hello",),
)
STORY = Draft(
    id="greet",
    title="Add greet.sh",
    description="Write the script.",
    subtasks=(),
    acceptance_criteria=("It prints hello.",),
    depends_on=(),
    priority=1,
)


def script(request, story=STORY):
    match request.schema_title:
        case "Summary":
            return Json({"architecture": "Shell scripts."})
        case "Acceptance":
            return Json(all_met(request.text))
        case "Prd":
            return Json(PRD)
        case "Breakdown":
            return Json(Breakdown(stories=(story,)))
        case "Review":
            verdict = Verdict(number=1, evidence="The diff.", met="+echo hello" in request.text)
            return Json(Review(verdicts=(verdict,), findings=(), summary="Reviewed."))
    if request.tool_results:
        return Text("I wrote greet.sh.")
    return ToolCall("Bash", {"command": "echo 'echo hello' > greet.sh"})


@pytest.fixture
def project(tmp_path):
    return UserRepository.create(tmp_path / "project", {".github/factory.yml": "sandbox: host"})


@pytest.fixture
def model():
    return ScriptedModel(script)


@pytest.fixture
def with_goal(project, model):
    with serve_on_loopback(model.app) as url:

        def with_goal(command, *args, key=model.key):
            env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}
            goal = ("--goal", "Greet people", "--json")
            return factory(command, *goal, *args, env=env, cwd=project.path)

        yield with_goal


def test_a_goal_becomes_a_merged_pull_request(project, model, with_goal, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("Greetings are in lower case.")

    ended = with_goal("run", "--context", notes)

    report = report_of(ended)
    assert [(task["id"], task["state"]) for task in report["tasks"]] == [("greet", "merged")]
    assert report["cost_usd"] > 0
    assert project.git("show", f"{report['result_branch']}:greet.sh") == "echo hello"
    assert "Greetings are in lower case." in model.requests[0].text
    assert any("Bash" in request.tools for request in model.requests)
    [prd] = project.path.glob(".git/factory/runs/*/PRD.md")
    assert PRD.problem in prd.read_text()
    assert str(prd) in ended.stderr


def test_a_refused_key_fails_the_run_and_the_right_key_resumes_it(project, with_goal):
    refused = with_goal("run", key="sk-ant-wrong-dummy")

    report = report_of(refused, exit_code=1)
    assert (report["outcome"], report["tasks"]) == ("failed", [])
    assert "ANTHROPIC_API_KEY" in refused.stderr
    assert project.git("rev-parse", report["result_branch"]) == project.git("rev-parse", "HEAD")
    assert report_of(with_goal("run"))["outcome"] == "done"


@pytest.mark.parametrize("command", ["run", "plan"])
def test_a_plan_that_is_invalid_twice_fails(model, with_goal, command):
    cyclic = STORY.model_copy(update={"depends_on": ("greet",)})
    model.script = lambda request: script(request, cyclic)

    ended = with_goal(command)

    assert ended.returncode == 1
    assert "cycle: greet -> greet" in ended.stderr


def test_plan_prints_the_models_plan_and_changes_nothing(project, with_goal):
    before = project.snapshot()
    plan = report_of(with_goal("plan"))
    assert (plan["title"], [story["id"] for story in plan["stories"]]) == ("Greeting", ["greet"])
    assert project.snapshot() == before


def test_a_project_starts_with_no_commit_and_a_second_goal_remembers_its_checks(model, tmp_path):
    project = UserRepository(tmp_path / "new")
    (project.path / ".github").mkdir(parents=True)
    (project.path / ".github/factory.yml").write_text("sandbox: host")
    project.git("init")

    with serve_on_loopback(model.app) as url:
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key}
        first = factory("run", "--goal", "Greet people", "--json", env=env, cwd=project.path)
        project.git("reset", "--hard", report_of(first)["result_branch"])
        model.requests.clear()
        model.script = lambda request: HttpError(401)
        factory("run", "--goal", "Greet them twice", env=env, cwd=project.path)

    assert (project.path / "greet.sh").exists()
    assert PRD.checks[0] in first.stderr.partition("Commit this in")[2]
    assert f'earlier goals used, ["{PRD.checks[0]}"]' in model.requests[0].text
