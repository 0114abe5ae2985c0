"""What `factory init` writes, under act against the hub. Model replies are scripted."""

from dataclasses import dataclass

import httpx
import pytest

from bot.agents.planning_replies import Breakdown, Draft
from bot.agents.qa import Review, Verdict
from bot.app.manifest import Manifest
from bot.cli import init
from bot.clock import SystemClock
from bot.config import CONFIG_PATH
from bot.demo.scripted_model import Json, Text, ToolCall
from bot.github.workflows import (
    APP_ID,
    APP_PRIVATE_KEY,
    FOLDER,
    MODEL_KEY,
    RELAY,
    WAKE,
    WATCHDOG,
    WORK,
)
from bot.hub import Hub
from bot.plans.model import Prd
from bot.serving import serve_on_loopback
from tests.support.acceptance import all_met
from tests.support.act import Act
from tests.support.hub import Site
from tests.support.installation import CHECKOUT, copy_checkout
from tests.support.scripted_model import ScriptedModel
from tests.support.user_repository import UserRepository

RELEASE_1 = CHECKOUT / "tests/fixtures/release-1/workflows"
ACTION = "owner/app-factory@v1"
CI = "name: Tests\non: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [run: exit 0]}}"

PRD = Prd(
    title="Greetings",
    problem="Nobody is greeted.",
    scope=("Two scripts",),
    non_goals=(),
    assumptions=(),
    requirements=("They print their names",),
    architecture="Shell scripts.",
    checks=("sh hello.sh | grep hello",),
)
STORIES = tuple(
    Draft(
        id=word,
        title=f"Add {word}.sh",
        description=f"Write a script that prints {word}.",
        subtasks=(),
        acceptance_criteria=("It prints its name.",),
        depends_on=after,
        priority=1,
    )
    for word, after in [("hello", ()), ("goodbye", ("hello",))]
)
WRITE_THE_NEXT_SCRIPT = '[ -e hello.sh ] && w=goodbye || w=hello; echo "echo $w" > $w.sh'


def script(request):
    match request.schema_title:
        case "Summary":
            return Json({"architecture": "Shell scripts."})
        case "Acceptance":
            return Json(all_met(request.text))
        case "Prd":
            return Json(PRD)
        case "Breakdown":
            return Json(Breakdown(stories=STORIES))
        case "Review":
            verdict = Verdict(number=1, evidence="The diff.", met="+echo" in request.text)
            return Json(Review(verdicts=(verdict,), findings=(), summary="Reviewed."))
    if request.tool_results:
        return Text("I wrote the script.")
    return ToolCall("Bash", {"command": WRITE_THE_NEXT_SCRIPT})


@dataclass
class Repository:
    site: Site
    act: Act
    project: UserRepository

    def push(self, branch):
        url = self.site.url.replace("//", f"//maintainer:{self.site.maintainer.token}@")
        self.project.git("push", f"{url}/{self.site.name}.git", f"HEAD:refs/heads/{branch}")

    def set_up(self, **flags):
        init.command(self.project.path, **flags)
        self.project.commit({})
        self.push("main")

    def jobs(self):
        """The workflow and event of each run that started a runner."""
        runs = self.act.settle()
        return [(run.workflow.file, run.event) for run in runs if run.conclusion != "skipped"]

    def label_a_goal(self):
        number = self.site.maintainer.open_issue("Greet people")["number"]
        self.site.maintainer.do("POST", f"/issues/{number}/labels", labels=["factory:go"])
        return number

    def assert_built(self, goal, by):
        maintainer = self.site.maintainer
        pulls = maintainer.get("/pulls", state="all")
        comments = maintainer.get(f"/issues/{goal}/comments")
        assert [(it["user"]["login"], bool(it["merged_at"])) for it in pulls] == [(by, True)] * 2, (
            comments
        )
        assert maintainer.get(f"/issues/{goal}")["state"] == "closed"
        assert self.site.hosted.run("show", "main:goodbye.sh").text == "echo goodbye"
        assert not self.site.hub.is_enabled(self.site.name, WATCHDOG)
        return pulls


@pytest.fixture
def source(tmp_path):
    """What GitHub would download of this repository."""
    return copy_checkout(tmp_path / "source")


@pytest.fixture
def repository(tool, source, tmp_path):
    clock, model = SystemClock(), ScriptedModel(script)
    hub = Hub(tmp_path / "hub", clock)
    with hub.serve() as url, httpx.Client(trust_env=False) as http:
        site = Site(hub, url, http, clock, tmp_path / "hub", "owner/project")
        hub.set_secret(site.name, MODEL_KEY, model.key)
        UserRepository(tmp_path).git("clone", site.repo.git_dir, "project")
        with serve_on_loopback(model.app) as model_url:
            variables = {"ANTHROPIC_BASE_URL": model_url}
            act = Act(tool("act"), site, tmp_path / "runs", {ACTION: source}, variables)
            yield Repository(site, act, UserRepository(tmp_path / "project"))


def assert_only_workers_follow_the_label(jobs):
    """The second task starts early, on a runner of its own."""
    first, *later = jobs
    assert (first, set(later)) == ((WAKE, "issues"), {(WORK, "workflow_dispatch")})


def test_with_the_workflows_own_token_a_label_leads_to_merged_pull_requests(repository, image):
    site, maintainer = repository.site, repository.site.maintainer
    repository.project.commit({CONFIG_PATH: f"image: {image}"})
    repository.set_up(action=ACTION)
    goal = repository.label_a_goal()
    assert_only_workers_follow_the_label(repository.jobs())
    pulls = repository.assert_built(goal, by="github-actions[bot]")
    work = next(run for run in site.hub.runs() if run.workflow.file == WORK)
    assert repository.act.endings_of(work) == ["succeeded"]  # with no second tick

    review = {"event": "APPROVE"}  # words would start a job that reads them
    maintainer.do("POST", f"/pulls/{pulls[0]['number']}/reviews", **review)
    assert repository.jobs() == [(RELAY, "pull_request_review"), (WAKE, "workflow_dispatch")]
    assert site.hub.runs()[-1].ref == "refs/heads/main"


def test_as_an_app_a_label_leads_to_merged_pull_requests_and_its_own_events_start_no_job(
    repository,
):
    site = repository.site
    app = site.hub.add_app("factory", Manifest.shipped().default_permissions)
    site.hub.install_app(app, site.name)
    site.hub.set_secret(site.name, APP_ID, str(app.id))
    site.hub.set_secret(site.name, APP_PRIVATE_KEY, app.pem)
    repository.project.commit({".github/workflows/tests.yml": CI, CONFIG_PATH: "sandbox: host"})
    repository.set_up(vendor=True)
    goal = repository.label_a_goal()

    jobs = repository.jobs()
    repository.assert_built(goal, by="factory[bot]")
    assert jobs.count((WAKE, "workflow_run")) == jobs.count(("tests.yml", "pull_request")) == 2
    own = [run for run in site.hub.runs() if run.created.by == "factory[bot]"]
    wakers = [run for run in own if run.workflow.file in (WAKE, RELAY)]
    echoes = [run for run in wakers if run.event != "workflow_run"]
    assert {"issues", "issue_comment", "push", "pull_request"} <= {run.event for run in echoes}
    assert {run.conclusion for run in echoes} == {"skipped"}


def test_the_workflow_files_of_release_1_still_build_a_goal(repository):
    files = {f"{FOLDER}/{it.name}": it.read_text() for it in RELEASE_1.iterdir()}
    repository.project.commit({**files, CONFIG_PATH: "sandbox: host"})
    repository.push("main")
    goal = repository.label_a_goal()

    assert_only_workers_follow_the_label(repository.jobs())
    repository.assert_built(goal, by="github-actions[bot]")


def test_only_events_that_concern_the_factory_start_a_job(repository):
    site, maintainer = repository.site, repository.site.maintainer
    repository.set_up(action=ACTION)

    issue = f"/issues/{maintainer.open_issue(labels=['bug'])['number']}"
    maintainer.do("POST", f"{issue}/comments", body="I see it too.")
    maintainer.do("PATCH", issue, state="closed")
    task = f"/issues/{maintainer.open_issue(labels=['factory:task'])['number']}"
    pull = maintainer.open_pull()["number"]
    maintainer.do("POST", f"/issues/{pull}/comments", body="Please review.")
    maintainer.do("POST", f"/issues/{pull}/labels", labels=["hold"])
    maintainer.do("POST", f"/pulls/{pull}/reviews", event="COMMENT", body="Fine.")
    maintainer.do("PATCH", f"/pulls/{pull}", state="closed")
    maintainer.do("POST", f"/actions/workflows/{WAKE}/dispatches", ref="topic")
    maintainer.do("POST", f"/actions/workflows/{WORK}/dispatches", ref="topic", inputs={"job": "1"})
    assert len(site.queued()) >= 10
    assert repository.jobs() == [(WAKE, "issues")]  # for the task's label

    ours = maintainer.open_pull("factory/1", body="<!-- factory:id 1 -->")["number"]
    maintainer.do("POST", f"/issues/{ours}/comments", body="Why this way?")
    maintainer.do("POST", f"{task}/comments", body="Use UTC.")
    assert repository.jobs() == [(WAKE, "issue_comment")] * 2

    maintainer.do("POST", f"/issues/{ours}/labels", labels=["hold"])
    assert repository.jobs() == [(RELAY, "pull_request"), (WAKE, "workflow_dispatch")]


def test_a_command_anywhere_and_ci_on_landed_work_start_a_job(repository):
    maintainer = repository.site.maintainer
    ci = CI.replace("pull_request", "push")
    repository.project.commit({".github/workflows/tests.yml": ci})
    repository.set_up(action=ACTION)
    assert repository.jobs() == [("tests.yml", "push")]  # of a person's commit

    issue = f"/issues/{maintainer.open_issue()['number']}"
    maintainer.do("POST", f"{issue}/comments", body="/factory remember Store times in UTC.")
    assert repository.jobs() == [(WAKE, "issue_comment")]
    assert "That is lesson 1" in maintainer.get(f"{issue}/comments")[-1]["body"]

    repository.project.git("commit", "--allow-empty", "-m", "Greet\n\nTask #2 of goal #1.")
    repository.push("main")
    assert repository.jobs() == [("tests.yml", "push"), (WAKE, "workflow_run")]


def test_checks_of_other_services_start_a_job_only_when_they_end_on_a_factory_branch(repository):
    site = repository.site
    repository.set_up(action=ACTION)
    ours, theirs = (site.commit(it, {"a.txt": it}) for it in ("factory/task-2", "topic"))
    scanner = site.app({"checks": "write"})

    def report(commit, state, context="deploy"):
        site.maintainer.do("POST", f"/statuses/{commit}", state=state, context=context)

    report(ours, "pending")
    report(ours, "success", context="factory/qa")
    report(theirs, "success")
    report(site.tip("main"), "success")  # which the factory's branch holds too
    scanner.do("POST", "/check-runs", name="scan", head_sha=theirs, conclusion="success")
    assert [run.event for run in site.queued()] == ["status"] * 4 + ["check_suite"]
    assert repository.jobs() == []

    report(ours, "failure")
    scanner.do("POST", "/check-runs", name="scan", head_sha=ours, conclusion="success")
    assert repository.jobs() == [(WAKE, "status"), (WAKE, "check_suite")]


@pytest.mark.parametrize(("file", "inputs"), [(WAKE, {}), (WORK, {"job": "1"})])
def test_a_job_that_fails_is_followed_by_a_tick(repository, file, inputs):
    site, path = repository.site, repository.project.path / FOLDER / file
    repository.set_up(action=ACTION)
    dying = path.read_text().replace("    steps:\n", "    steps:\n      - run: exit 1\n", 1)
    repository.project.commit({f"{FOLDER}/{file}": dying})
    repository.push("main")

    site.maintainer.do("POST", f"/actions/workflows/{file}/dispatches", ref="main", inputs=inputs)
    (run,) = repository.act.settle(may_fail=True)

    assert repository.act.endings_of(run) == ["failed", "succeeded"], repository.act.log_of(run)


def test_a_new_watchdog_with_nothing_to_watch_switches_itself_off(repository):
    hub, name = repository.site.hub, repository.site.name
    repository.set_up(action=ACTION)
    assert hub.is_enabled(name, WATCHDOG)
    hub.trigger(name, WATCHDOG)
    assert repository.jobs() == [(WATCHDOG, "schedule")]
    assert not hub.is_enabled(name, WATCHDOG)
