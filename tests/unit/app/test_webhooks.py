import asyncio
import json

import httpx
import pytest
from starlette.testclient import TestClient

from bot.app.webhooks import MAX_BYTES, webhook_app
from tests.support.app import SECRET, signed

OWN = "our-app[bot]"
GOAL = {"labels": [{"name": "bug"}, {"name": "Factory:Go"}]}
TASK = {"labels": [{"name": "factory:task"}]}
OTHER = {"labels": [{"name": "bug"}], "body": None}
JOB = {"path": ".github/workflows/factory-work.yml", "head_branch": "main"}
CI = {"path": ".github/workflows/ci.yml", "head_branch": "factory/task-2"}
TIP = {"name": "factory/task-2", "commit": {"sha": "a"}}
MAIN = {"name": "main", "commit": {"sha": "b"}}
STATUS = {"sha": "a", "state": "success", "context": "deploy", "branches": [MAIN, TIP]}
SUITE = {"action": "completed", "check_suite": {"head_branch": "factory/task-2"}}
ON_A_LANDING = {"head_branch": "main", "head_commit": {"message": "A\n\nTask #2 of goal #1."}}
HOLD = {"action": "labeled", "label": {"name": "hold"}, "sender": "other[bot]"}


def payload(sender="maintainer", repository="o/r", **fields):
    origin = {"full_name": repository, "default_branch": "main"}
    return json.dumps({"repository": origin, "sender": {"login": sender}, **fields}).encode()


@pytest.fixture
def woken():
    return []


@pytest.fixture
def server(woken):
    return TestClient(webhook_app(SECRET, OWN, lambda repository, _: woken.append(repository)))


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("issues", {"issue": GOAL}),
        ("issues", {"issue": OTHER, "action": "unlabeled", "label": {"name": "factory:go"}}),
        ("issue_comment", {"issue": TASK}),
        ("issue_comment", {"issue": {"body": "A pull request.\n\n<!-- factory:id 12ab -->"}}),
        ("sub_issues", {"parent_issue": GOAL, "sub_issue": OTHER}),
        ("issue_dependencies", {"blocked_issue": TASK, "blocking_issue": OTHER}),
        ("pull_request", {"pull_request": {"head": {"ref": "factory/task-2"}}}),
        ("pull_request_review", {"pull_request": {"head": {"ref": "factory/task-2"}}}),
        ("push", {"ref": "refs/heads/main"}),
        ("push", {"ref": "refs/heads/factory/task-2"}),
        ("workflow_run", {"action": "completed", "workflow_run": JOB, "sender": OWN}),
        ("workflow_run", {"action": "completed", "workflow_run": CI, "sender": OWN}),
        ("issue_comment", {"issue": OTHER, "comment": {"body": "/factory fix it"}}),
        ("workflow_run", {"action": "completed", "workflow_run": ON_A_LANDING}),
        ("status", STATUS),
        ("check_suite", SUITE | {"sender": OWN}),
        ("issues", HOLD | {"issue": TASK}),
        ("pull_request", HOLD | {"pull_request": {"head": {"ref": "factory/task-2"}}}),
    ],
)
def test_an_event_about_the_factory_wakes_its_repository(server, woken, event, fields):
    body = payload(**fields)
    assert server.post("/any/path", content=body, headers=signed(event, body)).status_code == 202
    assert woken == ["o/r"]


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("ping", {}),
        ("issues", {"issue": OTHER}),
        ("issue_comment", {"issue": OTHER, "comment": {"body": "Please fix it."}}),
        ("issues", {"issue": GOAL, "sender": OWN}),
        ("pull_request", {"pull_request": {"head": {"ref": "topic"}}}),
        ("push", {"ref": "refs/heads/topic"}),
        ("push", {"ref": "refs/heads/main", "sender": OWN}),
        ("workflow_run", {"action": "in_progress", "workflow_run": JOB}),
        ("workflow_run", {"action": "completed", "workflow_run": CI | {"head_branch": None}}),
        ("status", STATUS | {"state": "pending"}),
        ("status", STATUS | {"context": "factory/qa"}),
        ("status", STATUS | {"sha": "b"}),
        ("check_suite", SUITE | {"action": "requested"}),
        ("check_suite", SUITE | {"check_suite": {"head_branch": None}}),
    ],
)
def test_other_events_and_the_apps_own_are_ignored(server, woken, event, fields):
    body = payload(**fields)
    assert server.post("/", content=body, headers=signed(event, body)).status_code == 200
    assert woken == []


def test_only_the_right_signature_of_this_very_body_is_accepted(server, woken):
    body = payload(issue=GOAL)
    wrong = [
        {"X-GitHub-Event": "issues"},
        signed("issues", body, secret="another"),
        signed("issues", body, secret=""),
        signed("issues", body + b" "),
        *({"X-Hub-Signature-256": it} for it in (b"sha256=", b"sha1=" + b"0" * 40, b"sha256=\xe9")),
    ]

    assert {server.post("/", content=body, headers=it).status_code for it in wrong} == {401}
    assert woken == []


@pytest.mark.parametrize("body", [b"payload=%7B%7D", b"[]", b"\xff", payload(repository="a/../b")])
def test_a_signed_body_that_is_no_event_is_a_bad_request(server, woken, body):
    assert server.post("/", content=body, headers=signed("issues", body)).status_code == 400
    assert woken == []


def test_an_endless_body_is_refused_at_the_limit(server):
    sent = []

    async def megabytes():
        while True:
            sent.append(2**20)
            yield b" " * 2**20

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(server.app)) as client:
            return await client.post("http://app/", content=megabytes(), headers=signed("", b""))

    assert asyncio.run(post()).status_code == 413
    assert sum(sent) == MAX_BYTES + 2**20


@pytest.mark.parametrize(
    ("action", "label", "expected"),
    [("labeled", "Factory:Go", True), ("unlabeled", "factory:go", False), ("labeled", "a", False)],
)
def test_only_new_go_label_requests_recheck(action, label, expected):
    calls = []
    server = TestClient(webhook_app(SECRET, OWN, lambda *arguments: calls.append(arguments)))
    body = payload(action=action, label={"name": label}, issue=GOAL)

    server.post("/", content=body, headers=signed("issues", body))

    assert calls == [("o/r", expected)]
