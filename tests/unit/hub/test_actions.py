import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from tests.support.hub import Caller

DISPATCHES = "/actions/workflows/work.yml/dispatches"


def test_only_the_listed_activities_queue_a_run(site, me):
    site.workflow(on={"issues": ["labeled"], "issue_comment": []})
    me.open_issue(labels=["go"])
    me.do("POST", "/issues/1/comments", body="Hello")
    me.do("PATCH", "/issues/1", state="closed")

    labelled, commented = site.queued()
    assert (labelled.event, labelled.payload["label"]["name"]) == ("issues", "go")
    assert labelled.payload["sender"]["login"] == "maintainer"
    assert (commented.event, commented.payload["action"]) == ("issue_comment", "created")


def test_a_persons_review_and_merge_wake_workflows(site, me):
    site.workflow(on={"pull_request": ["closed"], "pull_request_review": [], "push": []})
    me.open_pull()
    me.do("POST", "/pulls/1/reviews", event="COMMENT", body="Fine")
    me.do("PUT", "/pulls/1/merge")

    review, closed, push = (run.payload for run in site.queued())
    assert review["review"]["state"] == "commented"
    assert closed["pull_request"]["merged"]
    assert (push["ref"], push["after"]) == ("refs/heads/main", site.tip("main"))


def test_a_runs_token_starts_nothing_but_dispatches(site):
    events = ("issues", "issue_comment", "pull_request", "push", "workflow_dispatch")
    site.workflow(on={event: [] for event in events}, inputs=["job"])
    bot = site.bot()
    bot.open_pull()
    bot.open_issue(labels=["go"])
    bot.do("POST", "/issues/2/comments", body="Hello")
    bot.do("PUT", "/pulls/1/merge")

    run_id = bot.do("POST", DISPATCHES, ref="main", inputs={"job": "7"})["workflow_run_id"]

    assert [(run.id, run.inputs) for run in site.queued()] == [(run_id, {"job": "7"})]
    held = bot.get("/actions/runs", status="action_required")["workflow_runs"]
    assert [run["event"] for run in held] == ["pull_request"]


def test_a_pull_request_with_a_conflict_starts_no_workflow(site, me):
    site.workflow(on={"pull_request": []})
    site.commit("topic", {"README.md": "Ours\n"})
    site.commit("main", {"README.md": "Theirs\n"})

    me.do("POST", "/pulls", title="Conflict", head="topic", base="main")

    assert site.queued() == []


def test_a_dispatch_needs_declared_inputs_a_ref_and_the_permission(site, me):
    assert me.status("POST", DISPATCHES, ref="main") == 404
    site.workflow(on={"workflow_dispatch": []}, inputs=["job"])

    assert me.status("POST", DISPATCHES, ref="main", inputs={"task": "1"}) == 422
    assert me.status("POST", DISPATCHES, ref="main", inputs={"job": "x" * 65_536}) == 422
    assert me.status("POST", DISPATCHES, ref="missing") == 422
    assert site.bot({"actions": "read"}).status("POST", DISPATCHES, ref="main") == 403
    assert site.queued() == []


def test_a_dispatch_without_the_version_header_does_not_name_its_run(site, me):
    site.workflow(on={"workflow_dispatch": []})
    url, headers = f"{site.url}/repos/{site.name}{DISPATCHES}", {"Authorization": me.token}

    assert site.http.post(url, json={"ref": "main"}, headers=headers).status_code == 204


def test_a_runs_token_dies_with_the_run(site, me):
    site.workflow(on={"schedule": []}, permissions={"issues": "write"})
    run = site.hub.trigger(site.name, "work.yml")
    env = site.hub.start_run(run.id)
    bot = Caller(site, env["GITHUB_TOKEN"])
    assert bot.open_issue()["user"]["login"] == "github-actions[bot]"
    assert json.loads(Path(env["GITHUB_EVENT_PATH"]).read_text()) == run.payload

    me.do("POST", f"/actions/runs/{run.id}/cancel")
    site.hub.finish_run(run.id, "failure")

    assert bot.status("GET", "/issues") == 401
    assert me.get(f"/actions/runs/{run.id}")["conclusion"] == "cancelled"
    assert me.status("POST", f"/actions/runs/{run.id}/cancel") == 409


def test_a_workflow_cannot_grant_the_workflows_permission(first_site):
    with pytest.raises(ValidationError, match="cannot grant"):
        first_site.workflow(on={}, permissions={"workflows": "write"})


def test_labels_and_edits_of_a_pull_request_are_not_events_of_an_issue(site, me):
    activities = ["labeled", "unlabeled", "edited"]
    site.workflow(on={"issues": [], "pull_request": activities})
    me.open_pull()

    me.do("POST", "/issues/1/labels", labels=["hold"])
    me.do("DELETE", "/issues/1/labels/hold")
    me.do("PATCH", "/issues/1", title="Better")

    heard = [(run.event, run.payload["action"]) for run in site.queued()]
    assert heard == [("pull_request", activity) for activity in activities]


def test_a_policy_refuses_a_dispatch_and_fails_other_runs(site, me):
    site.workflow(on={"workflow_dispatch": [], "issues": []})
    bot = site.bot()
    site.hub.set_actions_policy(site.name, actors=["maintainer"], events=["workflow_dispatch"])
    (policy,) = me.get("/actions/policies")["policies"]
    assert len(me.get(f"/actions/policies/{policy['id']}")["rules"]) == 2
    assert site.user("writer").status("GET", "/actions/policies") == 404

    assert [it.status("POST", DISPATCHES, ref="main") for it in (bot, me)] == [422, 200]
    me.open_issue()
    assert site.hub.runs(site.name)[-1].conclusion == "startup_failure"

    site.hub.set_actions_policy(site.name, events=[], enforcement="evaluate")
    assert bot.status("POST", DISPATCHES, ref="main") == 200
    site.hub.set_actions_policy(site.name)
    assert me.get("/actions/policies") == {"total_count": 0, "policies": []}
