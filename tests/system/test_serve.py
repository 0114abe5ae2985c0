"""`factory serve` as an App on the hub. No workflow wakes the factory, and there is no model."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import pytest
import yaml
from starlette.responses import Response

from bot.app.credentials import API_URL, SERVER_URL, WEBHOOK_SECRET
from bot.app.manifest import Manifest
from bot.clock import SystemClock
from bot.config import CONFIG_PATH
from bot.core.model.snapshot import GO_LABEL
from bot.github import workflows
from bot.hub import Hub
from bot.hub.runner import ProcessRunner
from bot.plans.request import Request
from bot.serving import serve_on_loopback
from tests.support.cli import FACTORY, factory
from tests.support.hub import Site

CONFIG = {
    "sandbox": "host",
    "engine": "command",
    "review": "checks",
    "command": ["sh", "-c", 'seen=$(ls built); echo "$seen" > "built/$FACTORY_TASK"'],
    "checks": ["test -d built"],
}
STORIES = [{"id": "a", "title": "First"}, {"id": "b", "title": "Second", "depends_on": ["a"]}]
NO_PROXY = {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def site(tmp_path):
    clock = SystemClock()  # the server signs with the real time
    hub = Hub(tmp_path / "hub", clock)
    with hub.serve() as url, httpx.Client(trust_env=False) as http:
        site = Site(hub, url, http, clock, tmp_path / "hub", "owner/shop")
        plan = json.dumps({"title": "Shop", "stories": STORIES})
        files = {CONFIG_PATH: yaml.safe_dump(CONFIG), "prd.json": plan, "built/.keep": ""}
        site.commit("main", files)
        dispatched = {"on": {"workflow_dispatch": ()}, "inputs": ["job"]}
        site.workflow(workflows.WORK, permissions=workflows.PERMISSIONS, **dispatched)
        site.workflow(workflows.WATCHDOG, on={"schedule": ()})  # which nothing triggers here
        yield site


@pytest.fixture
def app(site):
    """Until a server runs, its deliveries end at a proxy with nothing behind it."""
    asked = Manifest.shipped()
    with serve_on_loopback(Response(status_code=502)) as proxy:
        app = site.hub.add_app("Shop", asked.default_permissions, asked.default_events, proxy)
        site.hub.install_app(app, site.name)
        yield app


def key_of(app):
    return {workflows.APP_ID: str(app.id), workflows.APP_PRIVATE_KEY: app.pem, **NO_PROXY}


def variables(site, app):
    hosts = {API_URL: site.url, SERVER_URL: site.url}
    return {**key_of(app), **hosts, WEBHOOK_SECRET: app.webhook_secret}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def serving(site, app):
    """Yields the process and its log. It must end well, and without a complaint."""
    log, proxy = site.hub_folder.with_name("serve.log"), app.webhook_url
    with log.open("w") as output:
        env = {**os.environ, **variables(site, app)}
        process = subprocess.Popen([FACTORY, "serve", "--port", "0"], env=env, stderr=output)
    try:
        port = until(lambda: re.search(r"Serving .*, port (\d+)\n", log.read_text()))[1]
        app.webhook_url = f"http://127.0.0.1:{port}"
        yield process, log
        app.webhook_url = proxy
        if "Stopping" not in log.read_text():  # a second signal would end it at once
            process.terminate()
        assert process.wait(60) == 0
        assert not re.search("WARNING|ERROR|Traceback", log.read_text())
    finally:
        process.kill()
        process.wait()
        print(log.read_text())


def await_first_look(site, app):
    """A goal that is labelled after this can only be learnt of from a webhook."""
    log = site.hub_folder / "requests.log"
    until(lambda: f"{app.login} POST /graphql 200" in log.read_text())


def label_goal(site):
    goal = site.maintainer.open_issue("Shop", body=Request(plan_file="prd.json").as_sections())
    site.maintainer.do("POST", f"/issues/{goal['number']}/labels", labels=[GO_LABEL])
    return f"/issues/{goal['number']}"


def work(run):
    return [sys.executable, "-P", "-m", "bot", "work", "--job", run.inputs["job"]]


def test_a_webhook_takes_a_labelled_issue_to_merged_pull_requests(site, app, tmp_path):
    runner = ProcessRunner(site.hub, work, {**os.environ, **key_of(app)}, tmp_path / "logs")
    with serving(site, app), runner:
        assert site.http.get(f"{app.webhook_url}/healthz").text == "ok"
        await_first_look(site, app)

        goal = label_goal(site)

        until(lambda: site.maintainer.get(goal)["state"] == "closed", seconds=200)
        until(lambda: runner.idle, seconds=200)  # one that keeps the watch sleeps two minutes

    assert site.maintainer.get(goal)["state_reason"] == "completed"
    pulls = site.maintainer.get("/pulls", state="all")
    assert [(it["user"]["login"], bool(it["merged_at"])) for it in pulls] == [(app.login, True)] * 2
    assert site.hosted.run("show", "main:built/b").text == "a"
    runs = {(run.workflow.file, run.created.by, run.conclusion) for run in site.hub.runs()}
    assert runs == {(workflows.WORK, app.login, "success")}


def test_the_sweep_finds_a_goal_whose_webhook_was_lost_and_a_dead_job_is_replaced(site, app):
    label_goal(site)

    with serving(site, app) as (_, log):
        (first,) = until(site.queued)
        until(lambda: "active goals: 1" in log.read_text())
        site.hub.finish_run(first.id, "failure")

        (second,) = until(site.queued)

    assert (first.workflow.file, second.workflow.file) == (workflows.WORK, workflows.WORK)


def test_sigterm_lets_the_tick_under_way_finish(site, app):
    ticking, carry_on = threading.Event(), threading.Event()

    def hold_the_answer(exchange):
        if exchange.path == "/graphql":
            ticking.set()
            carry_on.wait(60)

    label_goal(site)
    site.hub.observers.append(hold_the_answer)
    with serving(site, app) as (process, log):
        until(ticking.is_set)
        site.http.get(f"{app.webhook_url}/healthz").raise_for_status()

        process.terminate()

        until(lambda: "Stopping" in log.read_text())
        assert (process.poll(), site.queued()) == (None, [])
        carry_on.set()

    assert [run.workflow.file for run in site.queued()] == [workflows.WORK]


@pytest.mark.parametrize("secret", ["", " \n"])
def test_it_does_not_start_without_a_secret(site, app, secret):
    ended = factory("serve", "--port", "0", env=variables(site, app) | {WEBHOOK_SECRET: secret})

    assert ended.returncode == 2
    assert f"{WEBHOOK_SECRET} is not set" in ended.stderr
    assert site.hub.requests_by(app.login) == 0
