"""The server against payloads that GitHub has sent."""

import json

import pytest
from starlette.testclient import TestClient

from bot.app.events import EVENTS
from bot.app.manifest import Manifest
from bot.app.webhooks import webhook_app
from bot.core.model.snapshot import GO_LABEL
from bot.core.model.task import BRANCH_PREFIX
from tests.contract.spec import PACKAGES
from tests.support.app import SECRET, signed

SUBSCRIBED = set(Manifest.shipped().default_events)
NEWER_THAN_THE_EXAMPLES = {"issue_dependencies", "sub_issues"}
WITH_EXAMPLES = sorted(SUBSCRIBED - NEWER_THAN_THE_EXAMPLES)


@pytest.fixture
def examples(event):
    index = PACKAGES / "webhooks-examples" / "api.github.com" / "index.json"
    return next(it["examples"] for it in json.loads(index.read_bytes()) if it["name"] == event)


def deliver(event, payload):
    """The status of the answer, and the repositories that were woken."""
    woken, body = [], json.dumps(payload).encode()
    server = TestClient(webhook_app(SECRET, "our-app[bot]", lambda name, _: woken.append(name)))
    return server.post("/", content=body, headers=signed(event, body)).status_code, woken


def about_the_factory(event, payload):
    branch = f"{BRANCH_PREFIX}task-2"
    if event == "push":
        payload["ref"] = f"refs/heads/{branch}"
    elif event == "workflow_run":
        payload["action"], payload["workflow_run"]["head_branch"] = "completed", branch
    elif event == "check_suite":
        payload["action"], payload["check_suite"]["head_branch"] = "completed", branch
    elif event == "status":
        payload["state"] = "success"
        payload["branches"] = [{"name": branch, "commit": {"sha": payload["sha"]}}]
    elif "pull_request" in payload:
        payload["pull_request"]["head"]["ref"] = branch
    else:
        payload["issue"]["labels"] = [{"name": GO_LABEL}]
    return payload


def test_the_server_reads_the_events_that_the_app_subscribes_to():
    assert set(EVENTS) == SUBSCRIBED


@pytest.mark.parametrize("event", [*WITH_EXAMPLES, "ping", "installation"])  # every App gets those
def test_every_example_is_taken(event, examples):
    assert {deliver(event, example)[0] for example in examples} in ({200}, {202}, {200, 202})


@pytest.mark.parametrize("event", WITH_EXAMPLES)
def test_every_example_wakes_its_repository_once_it_is_about_the_factory(event, examples):
    for example in examples:
        repository = example["repository"]["full_name"]
        assert deliver(event, about_the_factory(event, example)) == (202, [repository])
