"""Real clean rooms and real Chromium, with scripted replies that act on what the tools return."""

import re

import pytest
import yaml

from bot.agents.acceptance import Acceptance, Holding
from bot.agents.planning_replies import PrdOrQuestion
from bot.core.model.verdict import Finding
from bot.demo.scripted_model import Json, ToolCall
from bot.plans.model import HowToRun
from bot.serving import serve_on_loopback
from bot.workspace.evidence_store import BRANCH
from tests.stories.driver import Driver
from tests.stories.scripted import PRD, approves, stories, writes
from tests.support import cli
from tests.support.hub import open_site
from tests.support.scripted_model import ScriptedModel
from tests.support.tool_use import acceptance_of, pm_runs, review_of, run, use
from tests.support.user_repository import UserRepository

URL = "http://localhost:8000/"
WEB_APP = """
import sqlite3
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

db = sqlite3.connect(":memory:", check_same_thread={same_thread})
db.execute("create table notes (text)")
FORM = '<form method=post><input name=note aria-label=Note><button>Save</button></form>'

def add(note):
    db.execute("insert into notes values (?)", (note,))
    return [text for text, in db.execute("select text from notes")]

class Page(BaseHTTPRequestHandler):
    def answer(self, status, html):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.encode())

    def do_GET(self):
        self.answer(200, FORM)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        try:
            self.answer(200, f"<ul><li>{{'<li>'.join(add(form['note'][0]))}}</ul>")
        except sqlite3.Error:
            self.answer(500, "<h1>Internal Server Error</h1>")
            raise

if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 8000), Page).serve_forever()
"""
SAVE_A_NOTE = [
    {"action": "open", "target": URL},
    {"action": "fill", "target": 'role=textbox[name="Note"]', "value": "Buy tea"},
    {"action": "click", "target": 'role=button[name="Save"]'},
    {"action": "expect", "target": "role=list", "value": "Buy tea"},
]
PYTEST = "test ! -d tests || python3 -m pytest -q -p no:cacheprovider"


@pytest.fixture
def factory(tmp_path, browser_image):
    with open_site(tmp_path) as site:
        factory = Driver(site)
        factory.push_over_http()
        factory.configure(sandbox="docker", image=browser_image, network="none", checks=[PYTEST])
        yield factory
        factory.check_comments()


def plans(factory, **how_to_run):
    factory.script.will_say(PRD.model_copy(update={"how_to_run": HowToRun(**how_to_run)}))


def saves_a_note(query):
    run(query, "python3 app.py", tool="start_server")
    seen = use(query, "browse", steps=SAVE_A_NOTE, screenshot=True)
    assert seen.jpeg.startswith(b"\xff\xd8")
    id_, status = re.match(r"Evidence (E\d+) \(exit (\d)", seen.text).groups()
    return (id_,), status == "0"


def test_a_web_app_that_fails_when_it_is_served_is_rejected_mended_and_accepted(factory):
    def qa(query):
        cites, works = saves_a_note(query)
        return review_of(works, cites)

    def pm(query):
        cites, works = saves_a_note(query)
        held = Holding(
            number=1,
            evidence="The note is listed.",
            cites=cites,
            tasks=(),
            outcome="met" if works else "missing",
            script="python3 app.py &",
            browser_steps=SAVE_A_NOTE,
        )
        return Acceptance(requirements=(held,), follow_ups=())

    plans(factory, start="python3 app.py", url=URL)
    factory.script.replies[Acceptance].append(pm)
    test = {"tests/test_app.py": "import app\ndef test_add(): assert app.add('a') == ['a']\n"}
    attempts = [writes({"app.py": WEB_APP.format(same_thread=it)} | test) for it in (True, False)]

    goal = factory.label_goal(stories("a"), dev={"a": attempts}, qa={"a": [qa, qa]})

    rejection, approval = goal.task("a").reviews
    assert f"`{PYTEST}` passed" in rejection
    assert "| **not met** | run |" in rejection
    assert "Internal Server Error" in rejection
    assert "SQLite objects created in a thread" in factory.script.dev_prompts["a"][1]
    assert "| met | run |" in approval
    assert goal.done
    report = goal.comments[-1]
    assert "| It is there | proven | The note is listed. (E2, E3) |" in report
    assert "held before" not in report
    assert f"python3 app.py\n```\n\nThen open `{URL}`" in report
    site = factory.site
    for comment in (rejection, approval, report):
        link = rf"!\[.*\]\(<{site.url}/{site.name}/blob/(\w+)/(E\d\.jpg)\?raw=true>\)"
        commit, path = re.search(link, comment).groups()
        assert site.hosted.run("show", f"{commit}:{path}").stdout.startswith(b"\xff\xd8")
        assert commit in site.hosted.run("rev-list", BRANCH).text
    assert ".jpg" not in site.hosted.run("log", "--name-only", "main").text


def test_a_front_page_that_is_an_error_page_is_a_gap(factory):
    plans(factory, start="python3 -m http.server 8000", url=f"{URL}index.html")
    repair = writes({"index.html": "<h1>Notes</h1>"})

    goal = factory.label_goal(stories("a"), dev={"repair": [repair]})

    assert "404" in factory.script.dev_prompts["repair"][0]
    assert goal.done


PACKAGE = """
[project]
name = "greet"
version = "1"
scripts = {{greet = "greet:main"}}
[tool.setuptools]
py-modules = {modules}
"""


def test_a_command_that_breaks_only_when_installed_is_caught(factory):
    plans(factory, install=("pip install --no-index --no-build-isolation --user .",), start="greet")
    uses_it = pm_runs('cd /tmp; got=$(greet); echo "$got"; test "$got" = hello')
    factory.script.replies[Acceptance] += [uses_it] * 3
    files = {
        "pyproject.toml": PACKAGE.format(modules=["greet"]),
        "greet.py": "from words import HELLO\ndef main(): print(HELLO)\n",
        "words.py": "HELLO = 'hello'\n",
        "tests/test_greet.py": "import greet\ndef test_it(): assert greet.HELLO == 'hello'\n",
    }
    mended = {"pyproject.toml": PACKAGE.format(modules=["greet", "words"])}

    goal = factory.label_goal(stories("a"), dev={"a": [writes(files)], "repair": [writes(mended)]})

    assert "No module named 'words'" in factory.script.dev_prompts["repair"][0]
    assert goal.done
    assert "| It is there | proven |" in goal.comments[-1]


def test_a_test_that_passes_without_its_change_is_caught(factory):
    def qa(query):
        if "on the old code, and passed" not in query.prompt:
            return approves()
        return approves().model_copy(update={"findings": (Finding(problem="It proves nothing."),)})

    def with_test(expected):
        test = f"import table\ndef test_csv(): assert {expected}\n"
        code = "def cells(line): return line.split(',')\n"
        return writes({"table.py": code, "tests/test_table.py": test})

    factory.push({"table.py": "def cells(line): return line.split()\n"})
    attempts = [
        with_test("'apple' in str(table.cells('apple,kiwi'))"),
        with_test("table.cells('apple,kiwi') == ['apple', 'kiwi']"),
    ]

    task = factory.label_goal(stories("a"), dev={"a": attempts}, qa={"a": [qa, qa]}).task("a")

    assert "Its tests pass without the change" in task.reviews[0]
    assert "assert ['apple,kiwi'] == ['apple', 'kiwi']" in task.reviews[1]
    assert task.merged


GREETS = 'got=$(sh greet.sh); echo "It said $got"; test "$got" = hello'
AGENT = 'case $FACTORY_TASK in b) echo "echo bye";; *) echo "echo hello";; esac > greet.sh'


def test_a_local_run_replays_the_scenarios_of_an_earlier_one(tmp_path):
    def script(request):
        is_first = "Be polite" not in request.text
        match request.schema_title:
            case "Prd":
                requirement = "It says hello" if is_first else "It is polite"
                return Json(PrdOrQuestion(**dict(PRD) | {"requirements": (requirement,)}))
            case "Breakdown":
                return Json(stories("a" if is_first else "b"))
            case "Summary":
                return Json({"architecture": "One script."})
            case "Review":
                return Json(approves())
        if not is_first:
            return Json(acceptance_of())
        if not request.tool_results:
            return ToolCall("run_command", {"command": GREETS})
        return Json(acceptance_of(cites=("E1",), script=GREETS))

    config = {"sandbox": "host", "engine": "command", "command": ["sh", "-c", AGENT]}
    files = {".github/factory.yml": yaml.safe_dump(config | {"checks": ["true"]})}
    project, model = UserRepository.create(tmp_path / "project", files), ScriptedModel(script)

    with serve_on_loopback(model.app) as url:
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key}
        first = cli.factory("run", "--goal", "Greet people", "--json", env=env, cwd=project.path)
        project.git("merge", cli.report_of(first)["result_branch"])
        second = cli.factory("run", "--goal", "Be polite", "--json", env=env, cwd=project.path)

    report = cli.report_of(second)
    assert [task["id"] for task in report["tasks"]] == ["b", "repair"]
    assert project.git("show", f"{report['result_branch']}:greet.sh") == "echo hello"
    assert any("From “Greet people”: It says hello" in it.text for it in model.requests)
    assert "1 scenario passed again." in second.stderr
