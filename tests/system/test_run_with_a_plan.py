"""`factory run --prd` with `engine: command`: no model, and no key."""

import json
import os
import pty
import re
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from starlette.responses import Response

from bot.serving import serve_on_loopback
from tests.support.cli import factory, finish, report_of, start
from tests.support.processes import ends_soon, wait_for_text
from tests.support.user_repository import UserRepository

CONFIG = ".github/factory.yml"
CI = ".github/workflows/ci.yml"
# A local run cannot run it, and must not wait for it.
OWN_CI = "on: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [run: make]}}"
TEN_STORIES = {
    "1": [],
    "2": [],
    "3": ["1"],
    "4": ["1"],
    "5": ["1", "2"],
    "6": ["3", "4"],
    "7": ["5"],
    "8": ["2"],
    "9": ["6", "7"],
    "10": ["8", "9"],
}
# Each story's file lists the stories that had landed when its agent started.
BUILD = 'seen=$(ls built); echo "$seen" > "built/$FACTORY_TASK"'


def config(script, checks=("test -d built",), **more):
    settings = {"sandbox": "host", "engine": "command", "review": "checks", **more}
    return yaml.safe_dump({**settings, "command": ["sh", "-c", script], "checks": list(checks)})


@pytest.fixture
def prepare(tmp_path):
    def prepare(graph, config, passed=()):
        stories = [
            {"id": id_, "title": f"Story {id_}", "depends_on": blockers, "passes": id_ in passed}
            for id_, blockers in graph.items()
        ]
        plan = tmp_path / "prd.json"
        plan.write_text(json.dumps({"title": "Shop", "stories": stories}))
        files = {CONFIG: config, "built/.keep": "", CI: OWN_CI}
        project = UserRepository.create(tmp_path / "my shop", files)
        return project, ("run", "-p", project.path, "--prd", plan, "--json")

    return prepare


def states(report):
    return {task["id"]: (task["state"], task["attempts"]) for task in report["tasks"]}


def saved(label, ended):
    return Path(re.search(rf"^  {label} +(.+)", ended.stderr, re.MULTILINE)[1]).read_text()


def test_ten_stories_merge_in_dependency_order_and_nothing_is_done_twice(prepare, tmp_path):
    log = tmp_path / "agent.log"
    project, run = prepare(TEN_STORIES, config(f"echo $FACTORY_TASK >> {log}; {BUILD}"))
    (project.path / "draft.txt").write_text("staged")
    project.git("add", "draft.txt")
    (project.path / "draft.txt").write_text("not staged")
    before = project.snapshot()

    ended = factory(*run)

    report = report_of(ended)
    branch = report["result_branch"]
    assert (report["outcome"], report["cost_usd"]) == ("done", 0)
    assert min(report["github_requests"], report["workflow_runs"]) > 0
    assert states(report) == dict.fromkeys(TEN_STORIES, ("merged", 1))
    assert len({task["pull_request"] for task in report["tasks"]}) == 10
    for id_, blockers in TEN_STORIES.items():
        assert set(blockers) <= set(project.git("show", f"{branch}:built/{id_}").split())
    assert "draft.txt" not in project.files(branch)
    assert project.snapshot(without=branch) == before
    assert all(story["passes"] for story in json.loads(saved("Plan", ended))["stories"])
    assert saved("Progress", ended).count(": merged") == 10

    after = project.snapshot()
    assert report_of(factory(*run)) == report
    assert project.snapshot() == after
    assert sorted(log.read_text().split()) == sorted(TEN_STORIES)


def test_the_third_rejection_waits_for_a_person_and_the_other_stories_land(prepare):
    script = 'echo $FACTORY_ATTEMPT > "built/$FACTORY_TASK"'
    graph = {"old": [], "good": ["old"], "bad": [], "later": ["bad"]}
    settings = config(script, ["test ! -e built/bad"], start_early=False)
    project, run = prepare(graph, settings, passed=["old"])

    ended = factory(*run)

    report = report_of(ended, exit_code=3)
    assert report["outcome"] == "needs-human"
    assert states(report) == {
        "old": ("merged", 0),
        "good": ("merged", 1),
        "bad": ("needs-human", 3),
        "later": ("blocked", 0),
    }
    assert project.files(report["result_branch"]) == {CONFIG, CI, "built/.keep", "built/good"}
    advice = ended.stderr.partition("Task bad is waiting")[2]
    assert "test ! -e built/bad" in advice
    assert "To do" in advice


def test_a_committed_config_fix_takes_effect_when_the_run_resumes(prepare):
    project, run = prepare({"a": []}, config(BUILD, checks=()))
    assert "Commit `checks`" in (stopped := factory(*run)).stderr
    assert report_of(stopped, exit_code=3)["outcome"] == "needs-human"

    project.commit({CONFIG: config(BUILD)})

    assert states(report_of(factory(*run))) == {"a": ("merged", 1)}


def test_a_shallow_clone_can_be_built_on(prepare, tmp_path):
    project, run = prepare({"a": []}, config(BUILD))
    project.commit({"newer.txt": ""})
    shallow = UserRepository(tmp_path / "shallow")
    project.git("clone", "--depth=1", project.path.as_uri(), str(shallow.path))

    report = report_of(factory(*run, "-p", shallow.path))

    assert {"newer.txt", "built/a"} <= shallow.files(report["result_branch"])


def test_a_configured_proxy_is_not_asked_for_the_hub(prepare):
    _, run = prepare({"a": []}, config(BUILD))
    with serve_on_loopback(Response(status_code=502)) as proxy:
        env = {"http_proxy": proxy, "HTTP_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""}
        assert report_of(factory(*run, env=env))["outcome"] == "done"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process_and_resumes(prepare, tmp_path, stop):
    pid = tmp_path / "agent.pid"
    hang_once = f"[ $FACTORY_TASK = b ] && [ ! -e {pid} ] && echo $$ > {pid} && exec sleep 300"
    project, run = prepare({"a": [], "b": ["a"]}, config(f"{hang_once}; {BUILD}"))
    process = start(*run)
    try:
        wait_for_text(pid, process)
        second = factory(*run)
    finally:
        process.send_signal(stop)
    interrupted = finish(process, seconds=20)

    assert (second.returncode, "under way already" in second.stderr) == (2, True)
    assert (interrupted.returncode, "Traceback" in interrupted.stderr) == (130, False)
    assert ends_soon(int(pid.read_text()))
    branch = project.git("branch", "--list", "factory-*").strip()
    assert "built/a" in project.files(branch)

    project.commit({"meanwhile.txt": ""})
    report = report_of(factory(*run))

    assert (report["result_branch"], states(report)["a"]) == (branch, ("merged", 1))
    assert {"built/a", "built/b", "meanwhile.txt"} <= project.files(branch)


KILLS = {
    "the run": lambda run, worker: os.kill(run, signal.SIGKILL),
    "its group": lambda run, worker: os.killpg(run, signal.SIGKILL),
    "a worker": lambda run, worker: os.kill(worker, signal.SIGKILL),
}


@pytest.mark.parametrize("victim", KILLS)
def test_kill_9_leaves_no_agent_and_the_work_carries_on_at_once(prepare, tmp_path, victim):
    seen = tmp_path / "seen"
    hang = f"trap '' INT; sleep 300 & echo $PPID $$ $! $HOME > {seen}; wait"
    project, run = prepare({"a": []}, config(f"[ -e {seen} ] || {{ {hang}; }}; {BUILD}"))
    process = start(*run, start_new_session=True)
    try:
        wait_for_text(seen, process)
        *pids, home = seen.read_text().split()
        KILLS[victim](process.pid, int(pids[0]))
        assert all(ends_soon(int(pid)) for pid in pids)
    finally:
        ended = finish(process, seconds=25)

    if victim != "a worker":
        assert not Path(home).exists()
        # As a git that was killed in the middle of a write leaves it.
        (ledger,) = project.path.glob(".git/factory/runs/*/hub/git/*/*/refs/factory/ledger")
        ledger.with_suffix(".lock").touch()
        ended = finish(start(*run), seconds=25)
    assert states(report_of(ended))["a"][0] == "merged"
    assert "next try" not in ended.stderr


ASK = (
    """grep -q "Answer: UTC" && echo UTC > built/a || echo "UTC or local?" > "$FACTORY_QUESTION" """
)


def test_without_a_terminal_a_question_exits_3_and_answer_gives_the_reply(prepare):
    project, run = prepare({"a": []}, config(ASK))

    asked = factory(*run)
    assert report_of(asked, exit_code=3)["outcome"] == "needs-human"
    assert "UTC or local?" in asked.stderr

    report = report_of(factory(*run, "--answer", "UTC"))
    assert "built/a" in project.files(report["result_branch"])


def test_questions_and_approvals_are_asked_at_the_terminal(prepare):
    _, run = prepare({"a": []}, config(ASK) + "approve_plan: true\nmerge: after-approval\n")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"yes\nUTC\ny\n")

    ended = factory(*run, stdin=terminal)

    assert report_of(ended)["outcome"] == "done"
    assert ended.stderr.count("Enter leaves it for later") == 3


def test_a_blobless_clone_runs_with_its_tags_and_submodules(prepare, tmp_path):
    checks = ("git describe | grep ^v1.6.0", "test -f lib/data")
    upstream, command = prepare({"1": [], "2": ["1"]}, config(BUILD, checks))
    from_disk = ("-c", "protocol.file.allow=always")
    lib = UserRepository.create(tmp_path / "lib", {"data": ""})
    upstream.commit({"code": "1"})
    upstream.git("tag", "-a", "v1.6.0", "-m", "Release")
    upstream.git(*from_disk, "submodule", "add", "../lib")
    upstream.commit({"code": "2"})
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream = UserRepository(upstream.path.rename(tmp_path / "upstream"))
    mine = UserRepository(command[2])
    options = ("--filter=blob:none", "--recurse-submodules")
    upstream.git(*from_disk, "clone", *options, f"file://{upstream.path}", str(mine.path))
    for gone in (upstream, lib):
        shutil.rmtree(gone.path)
    before = mine.snapshot()

    branch = report_of(factory(*command))["result_branch"]

    assert {"built/1", "built/2"} <= mine.files(branch)
    assert mine.snapshot(without=branch) == before


def test_a_goal_branch_is_merged_without_a_word_of_waiting_for_anyone(prepare):
    _, command = prepare({"a": []}, config(BUILD, land="goal-branch"))

    ended = factory(*command)

    assert report_of(ended, 0)["outcome"] == "done"
    assert "needs-human" not in ended.stderr
