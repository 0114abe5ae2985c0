"""Set the factory up in the scratch repository, and try it there as a maintainer."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import yaml

from bot.config import CONFIG_PATH
from bot.core.model.snapshot import GO_LABEL, NEEDS_HUMAN_LABEL
from bot.github import workflows
from bot.github.client import Refusal
from tests.live import app_probes, probes
from tests.live.scratch import MARK

HERE = Path(__file__).parent
PROBE_WORKFLOW = "live-test.yml"
RUNNERLESS_WORKFLOW = "live-test-queued.yml"
QUEUED_SECONDS = 15  # by then GitHub has looked for a runner
MINUTES = 30  # for any one thing that needs runners
LOOK_EVERY = 5  # seconds

SCRIPTED_AGENT = ["sh", "-c", "test -e first.txt && touch second.txt || touch first.txt"]
PLAN = {
    "title": MARK,
    "stories": [
        {"id": "first", "title": f"{MARK}: add the first file"},
        {"id": "second", "title": f"{MARK}: add the second file", "depends_on": ["first"]},
    ],
}


def set_up(scratch, sandbox):
    config = {
        "engine": "command",
        "command": SCRIPTED_AGENT,
        "review": "checks",
        "checks": ["test -e first.txt || test ! -e second.txt"],
        "sandbox": sandbox,
        "titles": "plain",
    }
    probing = {f"{workflows.FOLDER}/{PROBE_WORKFLOW}": (HERE / PROBE_WORKFLOW).read_text()}
    files = {CONFIG_PATH: yaml.safe_dump(config), "prd.json": json.dumps(PLAN)}
    files[f"{workflows.FOLDER}/{RUNNERLESS_WORKFLOW}"] = (HERE / RUNNERLESS_WORKFLOW).read_text()
    files["probes.py"] = (HERE / "probes.py").read_text()
    older = scratch.commit(
        "add the probes", files | {it: f"{probing[it]}# Older.\n" for it in probing}
    )
    init = [sys.executable, "-m", "bot", "init", "--vendor", "-p", scratch.folder]
    subprocess.run(init, check=True, stdout=subprocess.DEVNULL)
    newer = scratch.commit("set up the factory", probing)
    scratch.push(f"{newer}:refs/heads/{scratch.branch}")  # alone: the first branch is the default
    scratch.push(
        f"{older}:refs/heads/{probes.OLD_BRANCH}", f"{newer}:refs/heads/{probes.RULED_BRANCH}"
    )
    with suppress(Refusal):  # the probe reports that there is none
        _add_ruleset(scratch)
    _await(lambda: _lists_the_workflows(scratch.client), "GitHub does not list the workflows")


def _add_ruleset(scratch):
    no_demands = {
        "required_approving_review_count": 0,
        "dismiss_stale_reviews_on_push": False,
        "require_code_owner_review": False,
        "require_last_push_approval": False,
        "required_review_thread_resolution": False,
    }
    scratch.add_ruleset(probes.RULED_BRANCH, [{"type": "pull_request", "parameters": no_demands}])


def _lists_the_workflows(client):
    listed = {Path(it["path"]).name for it in client.get("/actions/workflows")["workflows"]}
    return listed >= {PROBE_WORKFLOW, RUNNERLESS_WORKFLOW, *workflows.ALL}


def findings(scratch):
    """Yield the result of `probes.finding` for each probe, as soon as it is known."""
    found = []
    yield probes.finding(dispatch, scratch, found)
    yield from found
    yield probes.finding(probe_queued_run, scratch)
    yield probes.finding(app_probes.probe_token_replication, scratch)
    yield probes.finding(app_probes.probe_merge_queue, scratch)
    yield probes.finding(status_wakes_the_factory, scratch)
    yield probes.finding(goal_is_built, scratch)


def dispatch(scratch, found):
    """A dispatch gives the id of its run, and that run reports."""
    client, issue = scratch.client, scratch.open_issue("findings")
    path = f"/actions/workflows/{PROBE_WORKFLOW}/dispatches"
    answer = client.write("POST", path, ref=scratch.branch, inputs={"issue": str(issue)})
    run = _await(lambda: _ended(client, answer["workflow_run_id"]), "The run has not ended")
    assert run["conclusion"] == "success", f"It failed: {run['html_url']}"
    comment, *_ = _await(lambda: client.get(f"/issues/{issue}/comments"), "It posted nothing")
    found += json.loads(comment["body"])


def _ended(client, run_id):
    with suppress(Refusal):  # it is too new to show
        run = client.get(f"/actions/runs/{run_id}")
        return run if run["status"] == "completed" else None


def probe_queued_run(scratch):
    """A run that waits for a runner is listed as `queued`, and so is its job, with its labels."""
    client, path = scratch.client, f"/actions/workflows/{RUNNERLESS_WORKFLOW}/dispatches"
    run_id = client.write("POST", path, ref=scratch.branch)["workflow_run_id"]
    try:
        time.sleep(QUEUED_SECONDS)
        runs = client.get("/actions/runs", status="queued")["workflow_runs"]
        statuses = [run["status"] for run in runs if run["id"] == run_id]
        assert statuses == ["queued"], f"After {QUEUED_SECONDS} seconds, the list has {statuses}."
        jobs = client.get(f"/actions/runs/{run_id}/jobs")["jobs"]
        listed = [(job["status"], set(job["labels"])) for job in jobs]
        expected = [("queued", {"self-hosted", "live-test-no-such-runner"})]
        assert listed == expected, f"Its jobs are {listed}."
    finally:
        with suppress(Refusal):  # it has ended
            client.write("POST", f"/actions/runs/{run_id}/cancel")


def status_wakes_the_factory(scratch):
    """Another service's status on a branch of the factory starts a tick."""
    client, commit = scratch.client, scratch.commit("get a status", {"status.txt": ""})
    branch = "refs/heads/factory/live-test"
    scratch.push(f"{commit}:{branch}")
    earlier = {run["id"] for run in _status_runs(client)}
    client.write("POST", f"/statuses/{commit}", state="success", context=MARK)

    def ended():
        new = (run for run in _status_runs(client) if run["id"] not in earlier)
        return next((run for run in new if run["status"] == "completed"), None)

    run = _await(ended, "No run has ended")
    scratch.push(f":{branch}")
    assert run["conclusion"] == "success", (
        f"Its run ended as {run['conclusion']}: {run['html_url']}"
    )


def _status_runs(client):
    return client.get(f"/actions/workflows/{workflows.WAKE}/runs", event="status")["workflow_runs"]


def goal_is_built(scratch):
    """A label leads to two merged tasks and a closed goal, and then the factory rests."""
    client, number = scratch.client, scratch.open_issue("a goal", body="Plan file: prd.json")
    client.write("POST", f"/issues/{number}/labels", labels=[GO_LABEL])

    def has_ended():
        for issue in client.get("/issues", labels=NEEDS_HUMAN_LABEL):
            *_, last = client.get(f"/issues/{issue['number']}/comments")
            raise AssertionError(f"It stopped at {issue['html_url']}: {last['body']}")
        return client.get(f"/issues/{number}")["state"] == "closed" and not scratch.active_runs()

    _await(has_ended, f"#{number} has not ended")
    assert client.get(f"/issues/{number}")["state_reason"] == "completed"
    client.get("/contents/second.txt")
    watchdog = client.get(f"/actions/workflows/{workflows.WATCHDOG}")
    assert watchdog["state"] != "active", "The watchdog is still switched on."


def _await(look, complaint):
    deadline = time.monotonic() + MINUTES * 60
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{complaint} after {MINUTES} minutes.")
        time.sleep(LOOK_EVERY)
    return found
