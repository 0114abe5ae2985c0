import re
from datetime import timedelta

import pytest

from bot.errors import FactoryError

ROLLUP = """statusCheckRollup { contexts(first: 9) { nodes { __typename
    ... on StatusContext { context state description createdAt }
    ... on CheckRun { name status conclusion title summary startedAt detailsUrl } } } }"""
CI_IS_REQUIRED = {"required_status_checks": [{"context": "ci.yml"}]}


def shown(me, *fields):
    rollup = me.read_pull(ROLLUP)["statusCheckRollup"]
    return rollup and [tuple(map(node.get, fields)) for node in rollup["contexts"]["nodes"]]


def log_path(me):
    ((url,),) = shown(me, "detailsUrl")
    return f"/actions/jobs/{url.rpartition('/job/')[2]}/logs"


@pytest.fixture
def run(site, me):
    site.workflow("ci.yml", on={"pull_request": [], "workflow_dispatch": []})
    me.open_pull()
    return site.queued()[0]


def test_only_the_latest_status_of_a_context_is_shown(site, me):
    head = me.open_pull()["head"]["sha"]
    assert shown(me) is None

    for context, state in [("lint", "pending"), ("qa", "error"), ("Lint", "success")]:
        me.do("POST", f"/statuses/{head}", context=context, state=state)

    assert shown(me, "context", "state") == [("Lint", "SUCCESS"), ("qa", "ERROR")]


def test_a_run_has_a_check_from_its_start(site, me, run):
    site.set_rules(required_status_checks=CI_IS_REQUIRED)
    assert shown(me) is None
    site.hub.start_run(run.id)
    assert shown(me, "name", "status", "conclusion") == [("ci.yml", "IN_PROGRESS", None)]
    assert re.search(rf"/actions/runs/{run.id}/job/\d+$", shown(me, "detailsUrl")[0][0])
    assert me.status("PUT", "/pulls/1/merge") == 405

    site.hub.finish_run(run.id, "skipped")

    assert shown(me, "status", "conclusion") == [("COMPLETED", "SKIPPED")]
    assert me.status("PUT", "/pulls/1/merge") == 200


def test_a_dispatched_run_shows_on_the_commit_but_satisfies_no_rule(site, me, run):
    site.set_rules(required_status_checks=CI_IS_REQUIRED)
    run_id = me.do("POST", "/actions/workflows/ci.yml/dispatches", ref="topic")["workflow_run_id"]
    site.hub.start_run(run_id)
    site.hub.finish_run(run_id, "success")

    commit = me.read(f'object(expression: "topic") {{ ... on Commit {{ {ROLLUP} }} }}')["object"]
    assert commit["statusCheckRollup"]["contexts"]["nodes"][0]["conclusion"] == "SUCCESS"
    assert shown(me) is None
    assert me.status("PUT", "/pulls/1/merge") == 405


def test_a_log_is_behind_a_link_that_lasts_a_minute(site, me, run):
    site.hub.start_run(run.id)
    assert me.status("GET", log_path(me)) == 404
    site.hub.finish_run(run.id, "failure", log="one\ntwo\n")
    assert site.bot({"checks": "read"}).status("GET", log_path(me)) == 403

    answer = me.request("GET", log_path(me))

    assert answer.status_code == 302
    stamp = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z"
    assert re.fullmatch(
        f"{stamp} one\n{stamp} two\n", site.http.get(answer.headers["location"]).text
    )
    site.clock.sleep(timedelta(seconds=61))
    assert site.http.get(answer.headers["location"]).status_code == 403


def test_only_a_failed_run_is_run_again_and_its_new_attempt_replaces_the_old(site, me, run):
    rerun = f"/actions/runs/{run.id}/rerun-failed-jobs"
    site.hub.start_run(run.id)
    assert me.status("POST", rerun) == 403
    site.hub.finish_run(run.id, "failure")
    first_log = log_path(me)
    assert site.bot({"actions": "read"}).status("POST", rerun) == 403

    assert me.status("POST", rerun) == 201
    assert shown(me, "status") == [("QUEUED",)]
    assert site.hub.start_run(run.id)["GITHUB_RUN_ATTEMPT"] == "2"
    site.hub.finish_run(run.id, "success")

    assert shown(me, "conclusion") == [("SUCCESS",)]
    assert log_path(me) != first_log
    assert me.status("GET", first_log) == 302
    assert me.status("POST", rerun) == 403


def test_only_an_app_reports_a_check_run_and_a_status_of_its_name_must_pass_too(site, me):
    head = me.open_pull()["head"]["sha"]
    site.set_rules(required_status_checks={"required_status_checks": [{"context": "scan"}]})
    app = site.app({"checks": "write"})
    check = {"name": "scan", "head_sha": head, "output": {"title": "Fine", "summary": "No leaks"}}
    assert me.status("POST", "/check-runs", **check) == 403
    assert site.bot({"checks": "read"}).status("POST", "/check-runs", **check) == 403
    assert app.status("POST", "/check-runs", **check, status="completed") == 422
    site.bot({"checks": "write"}).do("POST", "/check-runs", **check, conclusion="success")
    assert shown(me) is None

    app.do("POST", "/check-runs", **check)
    app.do("POST", "/check-runs", **check, conclusion="neutral")

    assert shown(me, "conclusion", "title", "summary") == [("NEUTRAL", "Fine", "No leaks")]
    assert me.get("/pulls/1")["mergeable_state"] == "clean"
    me.do("POST", f"/statuses/{head}", context="scan", state="failure")
    assert me.get("/pulls/1")["mergeable_state"] == "blocked"


def test_reading_a_check_run_needs_its_own_permission(site, me, run):
    site.hub.start_run(run.id)

    answer = site.bot({"pull-requests": "read"}).ask(f"pullRequest(number: 1) {{ {ROLLUP} }}")

    assert [error["type"] for error in answer["errors"]] == ["FORBIDDEN"]
    assert shown(site.bot({"pull-requests": "read", "checks": "read"}), "name") == [("ci.yml",)]


def test_the_rollup_has_the_worst_state_of_its_checks(site, me):
    head, states = me.open_pull()["head"]["sha"], []
    for state in ("success", "pending", "failure"):
        me.do("POST", f"/statuses/{head}", context=state, state=state)
        states.append(me.read_pull("statusCheckRollup { state }")["statusCheckRollup"]["state"])

    assert states == ["SUCCESS", "PENDING", "FAILURE"]


def test_a_status_starts_the_default_branchs_workflow_unless_a_run_posts_it(site, me):
    site.workflow(on={"status": []})
    commit = site.commit("topic", {"a": "a"})
    site.commit("stacked", {"b": "b"}, parent="topic")

    for caller in (me, site.bot()):
        caller.do("POST", f"/statuses/{commit}", state="success", context="vercel")

    (run,) = site.queued()
    assert (run.event, run.commit) == ("status", site.tip("main"))
    assert [run.payload[key] for key in ("sha", "state", "context")] == [
        commit,
        "success",
        "vercel",
    ]
    assert [branch["name"] for branch in run.payload["branches"]] == ["stacked", "topic"]


def test_an_apps_suite_completes_with_its_last_check_but_that_of_actions_never(site, me, run):
    site.workflow(on={"check_suite": ["completed"]})
    app, head = site.app({"checks": "write"}), {"head_sha": site.tip("topic")}
    site.hub.start_run(run.id)
    site.hub.finish_run(run.id, "success")
    site.bot().do("POST", "/check-runs", name="own", conclusion="success", **head)
    app.do("POST", "/check-runs", name="slow", **head)
    app.do("POST", "/check-runs", name="quick", conclusion="failure", **head)
    assert site.queued() == []

    app.do("POST", "/check-runs", name="slow", conclusion="success", **head)

    (suite,) = (it.payload["check_suite"] for it in site.queued())
    assert (suite["head_branch"], suite["conclusion"]) == ("topic", "failure")


def test_a_run_on_the_target_is_a_check_of_the_head_and_nothing_in_the_head_stops_it(site, me):
    site.workflow("cla.yml", on={"pull_request_target": []})
    site.commit("topic", {"README.md": "Ours\n"}, "[skip ci]")
    site.commit("main", {"README.md": "Theirs\n"})
    me.do("POST", "/pulls", title="Conflict", head="topic", base="main")
    me.do("POST", "/issues/1/labels", labels=["go"])
    site.bot().open_pull("other")
    (run,) = site.queued()

    assert site.hub.start_run(run.id)["GITHUB_SHA"] == site.tip("main")
    assert shown(me, "name") == [("cla.yml",)]


def test_a_run_waits_for_a_deployment_until_it_is_approved(site, me, run):
    site.hub.start_run(run.id)
    site.hub.hold_for_deployment(run.id)
    assert shown(me, "status", "conclusion") == [("WAITING", None)]
    assert me.get("/actions/runs", status="waiting")["total_count"] == 1

    site.hub.approve_run(run.id)

    assert site.hub.start_run(run.id)["GITHUB_RUN_ATTEMPT"] == "1"
    site.hub.finish_run(run.id, "success")
    assert shown(me, "conclusion") == [("SUCCESS",)]
    with pytest.raises(FactoryError, match="it is completed"):
        site.hub.hold_for_deployment(run.id)
