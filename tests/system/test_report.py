"""`report.html` in real Chromium, opened from disk. The model's replies are scripted."""

import shutil
import signal
import socket
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.agents.consult import TaskAnswer
from bot.agents.planning_replies import Breakdown
from bot.agents.qa import Review, Verdict
from bot.core.model.brief import Brief
from bot.core.model.progress import GoalStatus, Phase, Progress, TaskState, TaskStatus
from bot.demo.scripted_model import Json, ToolCall
from bot.git import GitDir
from bot.hub import state
from bot.local.page import Page
from bot.serving import serve_on_loopback
from tests.stories.scripted import PRD, stories
from tests.support.acceptance import all_met
from tests.support.chromium import fit
from tests.support.cli import factory, finish, report_of, start
from tests.support.processes import wait_for_text
from tests.support.scripted_model import ScriptedModel
from tests.support.user_repository import UserRepository
from tests.system.test_run_with_a_plan import CONFIG, config, prepare

__all__ = ["prepare"]


def tag(place):
    return f"<img src=http://127.0.0.1:9/{place} onerror=document.title=1></details></pre>"


AGENT = f"""
if [ $FACTORY_TASK$FACTORY_ATTEMPT = b1 ]
then echo '{tag("question")}' > $FACTORY_QUESTION; exit; fi
echo "$FACTORY_ATTEMPT {tag("code")} $(printf %0400d 0)" > "$FACTORY_TASK<b>.txt"
echo '{tag("account")}'
"""


def script(request):
    match request.schema_title:
        case "Prd":
            return Json(PRD.model_copy(update={"problem": tag("prd")}))
        case "Breakdown":
            a, b = stories("a", "b: a").stories
            return Json(Breakdown(stories=(a.model_copy(update={"title": tag("title")}), b)))
        case "TaskAnswer":
            return Json(TaskAnswer(grounds="The plan.", answer=tag("answer")))
        case "Summary":
            return Json({"architecture": "Text files."})
        case "Acceptance":
            return Json(all_met(request.text))
    return review(request)


def review(request):
    visit = {"action": "open", "target": f"http://127.0.0.1:{PORT}/"}
    uses = [
        ToolCall("run_command", {"command": f"echo '{tag('output')}'"}),
        ToolCall("start_server", {"command": f"python3 -m http.server -b 127.0.0.1 {PORT}"}),
        ToolCall("browse", {"steps": [visit], "screenshot": True}),
    ]
    is_the_first = "+1 <img" in request.text
    if is_the_first and len(request.tool_results) < len(uses):
        return uses[len(request.tool_results)]
    verdict = Verdict(number=1, evidence=tag("verdict"), met=not is_the_first)
    return Json(Review(verdicts=(verdict,), findings=(), summary="Reviewed."))


with socket.create_server(("127.0.0.1", 0)) as probe:
    PORT = probe.getsockname()[1]


@pytest.fixture(scope="module")
def report(tmp_path_factory, tool):
    """A copy, with the project gone, so that it has nothing else to draw on."""
    tool("chromium")
    folder, model = tmp_path_factory.mktemp("report"), ScriptedModel(script)
    settings = config(AGENT, ["true"], review="model", start_early=False)
    project = UserRepository.create(folder / "my shop", {CONFIG: settings})
    with serve_on_loopback(model.app) as url:
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key}
        ended = factory("run", "--goal", f"Sell {tag('goal')}", "--json", env=env, cwd=project.path)
    path = report_of(ended)["report"]
    assert f"  Report    {path}" in ended.stderr
    assert f"Task a was sent back: {tag('verdict')}" in ended.stderr
    copy = Path(shutil.copy(path, folder))
    shutil.rmtree(project.path)
    return copy


def unfolded(browser, path):
    browser.get(path.as_uri())
    browser.execute_script("document.querySelectorAll('details').forEach(it => it.open = true)")
    return browser


def text_of(browser, id_):
    return browser.find_element("id", id_).text


def test_it_shows_the_run_and_each_tasks_work(browser, report):
    page = unfolded(browser, report)

    assert "Done: 2 of 2 tasks merged" in page.find_element("tag name", "header").text
    assert "git merge factory-sell" in text_of(page, "next")
    assert "It is there" in text_of(page, "requirements")
    assert len(page.find_elements("css selector", "svg .box, svg .arrow")) == 3
    assert len(page.find_elements("css selector", ".track .mark")) == 1
    task = text_of(page, "task-2")
    assert task.index("QA: sent back") < task.index("QA: approved") < task.index("+2 <img")
    assert all(words in task for words in ("true passed", "a<b>.txt", "Model cost of this task"))
    widths = page.execute_script("return [...document.images].map(it => it.naturalWidth)")
    assert [width > 0 for width in widths] == [True]


def test_text_from_goals_agents_and_code_stays_text(browser, report):
    page = unfolded(browser, report)

    places = {
        "prd": ("goal", "prd"),
        "tasks": ("title", "code", "account", "output", "verdict"),
        "decisions": ("question", "answer"),
    }
    for section, names in places.items():
        assert [name for name in names if tag(name) not in text_of(page, section)] == []
    assert page.title.startswith("Sell <img")
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert page.get_log("browser") == []


def test_a_task_in_the_graph_opens_that_task(browser, report):
    browser.get(report.as_uri())
    assert not browser.find_element("id", "task-3").is_displayed()

    browser.find_element("css selector", 'svg a[href="#task-3"]').click()

    assert browser.find_element("id", "task-3").is_displayed()


LEAST_CONTRAST = """
const light = colour => colour.match(/[\\d.]+/g).slice(0, 3)
    .map(it => ((it / 255 + .055) / 1.055) ** 2.4)
    .reduce((sum, it, n) => sum + it * [.2126, .7152, .0722][n], .05);
const behind = it => (colour => colour.endsWith(', 0)') ? behind(it.parentElement) : colour)(
    getComputedStyle(it).backgroundColor);
return Math.min(...[...document.querySelectorAll('body *')].filter(it => it.innerText).map(it => {
    const ratio = light(getComputedStyle(it).color) / light(behind(it));
    return Math.max(ratio, 1 / ratio);
}));
"""


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (1280, "dark"), (360, "dark")])
def test_it_can_be_read_in_light_and_dark_and_on_a_narrow_screen(browser, report, width, scheme):
    fit(browser, width, 800, scheme)
    page = unfolded(browser, report)

    assert page.execute_script("return document.documentElement.scrollWidth") <= width
    assert page.execute_script(LEAST_CONTRAST) >= 4.5
    ground = page.execute_script("return getComputedStyle(document.body).backgroundColor")
    assert (ground == "rgb(255, 255, 255)") == (scheme == "light")


def test_it_follows_a_run_that_works_is_stopped_and_then_waits(browser, prepare, tmp_path):
    gate = tmp_path / "gate"
    agent = f"echo in > {gate}; while [ -s {gate} ]; do sleep 0.1; done"
    project, run = prepare({"a": []}, config(agent))
    process = start(*run)
    wait_for_text(gate, process)
    [path] = project.path.glob(".git/factory/runs/*/report.html")
    assert "reload the page" in text_of(unfolded(browser, path), "next")
    assert "running ·" in factory("status", "-p", project.path).stdout

    process.send_signal(signal.SIGINT)
    finish(process)
    assert "The run was stopped" in text_of(unfolded(browser, path), "next")
    assert "stopped ·" in factory("status", "-p", project.path).stdout

    project.commit({CONFIG: config("echo 'UTC or local?' > $FACTORY_QUESTION")})
    report_of(factory(*run), exit_code=3)
    to_do = text_of(unfolded(browser, path), "next")
    assert "UTC or local?" in to_do
    assert "--answer" in to_do


def test_it_stays_quick_with_100_tasks_and_a_huge_diff(browser, tmp_path):
    project = UserRepository.create(tmp_path / "shop", {"a": ""})
    base, now = project.git("rev-parse", "HEAD"), datetime.now(UTC)
    files = {f"src/{n}.py": f"value = {n}\n" * 150 for n in range(400)}
    head = project.commit(files | {"lock": "pinned\n" * 500_000, "bundle.js": "x" * 20_000_000})
    stamp = state.Stamp(by=state.ACTIONS_BOT, at=now)
    made = {"id": 1, "title": "", "body": "Text. " * 200, "created": stamp, "updated_at": now}
    issues, tasks = {1: state.Issue(number=1, **made)}, []
    for n in range(2, 102):
        own = (
            project.git("commit-tree", "-p", base, "-m", str(n), f"{head}^{{tree}}")
            if n < 12
            else head
        )
        said = state.Review(
            id=n, state="", body=f"{n}\n" + "- A line.\n" * 300, commit=own, created=stamp
        )
        pull = state.Pull(
            id=n, head="a", base="main", head_commit=own, base_commit=base, reviews=[said]
        )
        issues[n] = state.Issue(number=n, **made)
        issues[n + 100] = state.Issue(number=n + 100, pull=pull, **made)
        times = {"started_at": now, "ended_at": now + timedelta(minutes=n)}
        links = {"blocked_by": (n // 2, n - 7), "pull_request": n + 100}
        tasks.append(
            TaskStatus(id=str(n), number=n, title="Task", state=TaskState.MERGED, **times, **links)
        )
    status = GoalStatus(number=1, title="Shop", phase=Phase.BUILDING, tasks=tasks, started_at=now)
    hub = SimpleNamespace(issues=lambda repository: issues)
    local = SimpleNamespace(hub=hub, repository="", git_dir=GitDir(project.path / ".git"))
    page, path = Page(Brief(title="Shop"), local, tmp_path), tmp_path / "report.html"
    page.html(Progress(status=status))

    began = time.process_time()
    path.write_text(page.html(Progress(status=status)))
    assert time.process_time() - began < 1
    assert path.stat().st_size < 4_000_000

    browser.get(f"{path.as_uri()}#task-2")
    assert browser.execute_script("return performance.now()") < 5_000
    assert "402 files" in text_of(browser, "task-2")
    assert f"diff {base}" in text_of(browser, "task-2")
