from dataclasses import replace

import pytest
from githubkit import GitHub
from starlette.routing import compile_path

from bot.github.auth import App
from bot.hub import ApiCall
from bot.hub.rest import OPERATIONS
from tests.contract.spec import Breach, check, check_event
from tests.support.hub import Caller, open_site
from tests.support.manifests import code_in, confirm, convert

# These are about private repositories and classic protection, and the hub has neither.
NEVER_SUCCEED = {
    "GET /repos/{owner}/{repo}/actions/permissions/access",
    "GET /repos/{owner}/{repo}/branches/{branch:path}/protection",
}


def tour_issues(me):
    parent = me.open_issue(body="Text", labels=["a/b"])
    child, other = me.open_issue(parent_issue_id=parent["id"]), me.open_issue()
    me.do("PATCH", "/issues/3", state="closed", state_reason="not_planned", body=None)
    me.do("POST", "/issues/1/labels", labels=["factory:go"])
    me.do("DELETE", "/issues/1/labels/a%2Fb")
    comment = me.do("POST", "/issues/1/comments", body="Hello")
    me.do("PATCH", f"/issues/comments/{comment['id']}", body="Goodbye")
    me.get(f"/issues/comments/{comment['id']}")
    me.get("/issues/comments", sort="created", direction="desc")
    for _ in range(2):
        me.do("POST", f"/issues/comments/{comment['id']}/reactions", content="eyes")
    me.do("POST", "/issues/1/sub_issues", sub_issue_id=other["id"])
    me.do("POST", "/issues/3/dependencies/blocked_by", issue_id=child["id"])
    for path in ("", "/issues/2", "/issues/1/comments", "/issues/1/sub_issues"):
        me.get(path)
    me.get("/issues/3/dependencies/blocked_by")
    me.status("POST", "/issues/1/sub_issues", sub_issue_id=other["id"])
    me.status("POST", "/issues/3/dependencies/blocked_by", issue_id=child["id"])
    me.status("POST", "/issues", title="x" * 257)
    me.do("DELETE", f"/issues/3/dependencies/blocked_by/{child['id']}")
    me.do("DELETE", "/issues/1/sub_issue", sub_issue_id=other["id"])
    me.do("DELETE", f"/issues/comments/{comment['id']}")


def tour_pulls(me):
    pull = me.open_pull(body="Text")
    path, head = f"/pulls/{pull['number']}", pull["head"]["sha"]
    me.status("POST", "/pulls", title="Again", head="topic", base="main")
    me.site.commit("release", {"release.txt": "1"})
    for base in ("release", "missing", "main"):
        me.status("PATCH", path, title="Better", base=base)
    me.get(f"/compare/release...{head}")
    me.status("GET", "/compare/main...missing")
    for tree in (me.get(f"/git/commits/{head}")["tree"]["sha"], head):
        me.status("POST", "/git/commits", message="Signed", tree=tree, parents=[head])
    me.do("POST", f"{path}/reviews", event="COMMENT", body="Fine", commit_id=head)
    me.status("POST", f"{path}/reviews", event="APPROVE")
    me.do("POST", f"/statuses/{head}", state="success", context="qa", description="Passed")
    for read in (path, f"{path}/reviews", f"/commits/{head}/statuses", f"/git/commits/{head}"):
        me.get(read)
    me.get("/pulls", state="all", head="owner:topic")
    me.status("PUT", f"{path}/merge", sha="0" * 40)
    me.do("PUT", f"{path}/merge", sha=head, merge_method="squash")
    me.status("PUT", f"{path}/merge")
    me.get(path)
    me.get("/issues", state="all", per_page=100)
    me.get("/git/ref/heads/topic")
    me.status("PATCH", "/git/refs/heads/release", sha=head)
    me.do("PATCH", "/git/refs/heads/release", sha=head, force=True)
    me.do("DELETE", "/git/refs/heads/topic")
    me.status("DELETE", "/git/refs/heads/topic")


def tour_reviews(me):
    pull = me.open_pull("reviewed")
    path, head = f"/pulls/{pull['number']}", pull["head"]["sha"]
    remark = {"path": "reviewed.txt", "line": 1, "side": "RIGHT", "body": "Why?"}
    outside = remark | {"line": 2}
    me.do("POST", f"{path}/requested_reviewers", reviewers=["writer", "triager"])
    me.status("POST", f"{path}/requested_reviewers", reviewers=["stranger"])
    verdict = me.site.user("writer").do(
        "POST", f"{path}/reviews", event="REQUEST_CHANGES", body="No", comments=[remark]
    )
    me.status("POST", f"{path}/reviews", event="COMMENT", body="No", comments=[outside])
    first = me.do("POST", f"{path}/comments", commit_id=head, **remark)
    me.status("POST", f"{path}/comments", commit_id=head, **outside)
    reply = me.do("POST", f"{path}/comments/{first['id']}/replies", body="Because")
    me.status("POST", f"{path}/comments/{reply['id']}/replies", body="Deeper")
    me.do("PUT", f"{path}/reviews/{verdict['id']}/dismissals", message="Fixed", event="DISMISS")
    me.status("PUT", f"{path}/reviews/{verdict['id']}/dismissals", message="Again")
    me.site.commit("reviewed", {"reviewed.txt": "outdates the comments\n"})
    for part in (
        "",
        "/comments",
        "/reviews",
        "/requested_reviewers",
        f"/reviews/{verdict['id']}",
        f"/reviews/{verdict['id']}/comments",
    ):
        me.get(path + part)
    me.get(f"/pulls/comments/{first['id']}")
    for _ in range(2):
        me.do("POST", f"/pulls/comments/{first['id']}/reactions", content="eyes")


def tour_actions(me):
    dispatches = "/actions/workflows/work.yml/dispatches"
    run = me.do("POST", dispatches, ref="main", inputs={"job": "1"})["workflow_run_id"]
    me.status("POST", dispatches, ref="main", inputs={"undeclared": "1"})
    me.do("POST", f"/actions/runs/{run}/cancel")
    me.status("POST", f"/actions/runs/{run}/cancel")
    me.do("POST", f"/actions/runs/{run}/rerun")
    me.get(f"/actions/runs/{run}")
    me.get(f"/actions/runs/{run}/jobs")
    me.get("/actions/runs", status="in_progress")
    me.get("/actions/workflows/work.yml/runs")
    me.get("/actions/workflows")
    me.do("PUT", "/actions/workflows/work.yml/disable")
    me.status("PUT", "/actions/workflows/work.yml/disable")
    me.get("/actions/workflows/work.yml")
    me.do("PUT", "/actions/workflows/work.yml/enable")
    me.get("/collaborators/triager/permission")


def tour_contents(me):
    me.site.commit("main", {"docs/a b.md": "Text", "docs/more/large.txt": "x" * 2_000_000})
    for path in ("docs", "docs/a b.md", "docs/more/large.txt"):
        me.get(f"/contents/{path}", ref="main")
    me.status("GET", "/contents/missing")


def tour_labels(me):
    me.do("POST", "/labels", name="area/hub", color="0e8a16", description="Text")
    me.status("POST", "/labels", name="area/hub")
    me.get("/labels", per_page=100)
    me.get("/labels/area%2Fhub")


def tour_checks(site):
    me = site.maintainer
    site.workflow("ci.yml", on={"pull_request": []})
    head = me.open_pull("checked")["head"]["sha"]
    run = site.queued()[-1]
    site.hub.start_run(run.id)
    me.status("POST", f"/actions/runs/{run.id}/rerun-failed-jobs")
    site.hub.finish_run(run.id, "failure", log="Wrong")
    me.status("GET", f"/actions/jobs/{site.repo.state.check_runs[-1].id}/logs")
    me.do("POST", f"/actions/runs/{run.id}/rerun-failed-jobs")
    for more in ({}, {"conclusion": "success", "output": {"title": "Fine", "summary": "All"}}):
        site.bot({"checks": "write"}).do("POST", "/check-runs", name="scan", head_sha=head, **more)


def tour_rules(site):
    me = site.maintainer
    path = f"/pulls/{me.open_pull('queued')['number']}"
    pattern = {"operator": "regex", "pattern": ".", "name": "Any"}
    named = ("branch_name", "commit_message", "commit_author_email", "committer_email")
    site.set_rules(
        "qu*", creation=None, deletion=None, **{f"{it}_pattern": pattern for it in named}
    )
    me.get(f"/rulesets/{me.get('/rules/branches/queued')[0]['ruleset_id']}")
    me.status("DELETE", "/git/refs/heads/queued")
    only = {"ref_name": {"include": ["refs/heads/other"], "exclude": []}}
    rules = [{"type": "deletion"}]
    made = me.do("POST", "/rulesets", name="A", enforcement="active", conditions=only, rules=rules)
    me.get("/rulesets")
    me.do("DELETE", f"/rulesets/{made['id']}")
    every_rule = ("update", "required_status_checks", "pull_request", "required_signatures")
    for kinds in (every_rule, ("merge_queue",)):
        site.set_rules(**dict.fromkeys(kinds))
        me.get("/rules/branches/main")
        me.status("PUT", f"{path}/merge")
        pending = me.do("PUT", f"{path}/merge-async", sha=site.tip("queued"))
        me.get(f"{path}/merge-async/{pending['details']['uuid']}")
    me.do("PUT", f"{path}/merge-async", merge_action="merge_queue")
    site.hub.advance_merge_queue(site.name)
    me.do("PUT", f"{path}/merge-async")
    me.status("PUT", f"/pulls/{me.open_pull('early', draft=True)['number']}/merge-async")


def tour_settings(site):
    site.hub.set_secret(site.name, "KEY", "dummy")
    site.hub.set_actions_policy(site.name, ["writer", "github-actions[bot]"], ["push"], "evaluate")
    (policy,) = site.maintainer.get("/actions/policies", has_parents=True)["policies"]
    site.maintainer.get(f"/actions/policies/{policy['id']}")
    for path in ("secrets", "organization-secrets", "permissions", "permissions/workflow"):
        site.maintainer.get(f"/actions/{path}")
    for path in (
        "",
        "/rules/branches/main",
        f"{site.url}/user",
        f"{site.url}/users/github-actions[bot]",
    ):
        site.maintainer.get(path)
    for path in ("/actions/permissions/access", "/branches/main/protection"):
        site.maintainer.status("GET", path)


def tour_apps(site):
    registered = site.hub.add_app("Factory", {"issues": "write"}, ["issues"])
    site.hub.install_app(registered, site.name)
    app = App(site.url, registered.id, registered.pem, site.clock)
    assert (app.login, app.repositories()) == ("factory[bot]", [site.name])
    Caller(site, app.token_for(site.name)()).open_issue()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module")
def exchanges(site):
    seen = []
    site.workflow(on={"workflow_dispatch": []}, inputs=["job"])
    site.hub.observers.append(seen.append)
    for tour in (tour_issues, tour_pulls, tour_reviews, tour_actions, tour_contents, tour_labels):
        tour(site.bot())
    for tour in (tour_checks, tour_rules, tour_settings, tour_apps):
        tour(site)
    site.bot({}).status("POST", "/issues", title="Forbidden")
    site.user(None).status("POST", "/issues", title="Anonymous")
    site.maintainer.status("GET", "/issues/99")
    site.maintainer.read("nameWithOwner")
    convert(site, code_in(confirm(site.maintainer, "From a manifest")))
    site.hub.observers.clear()
    return seen


def test_every_request_and_answer_fits_githubs_description(exchanges):
    refusals = {400, 401, 403, 404, 405, 409, 422}
    assert {e.status for e in exchanges} == {200, 201, 202, 204, 302, *refusals}
    for exchange in exchanges:
        check(exchange)


def test_the_tour_succeeds_on_every_route_of_the_hub(exchanges):
    def statuses(operation):
        pattern = compile_path(operation.path)[0]
        return {
            e.status for e in exchanges if e.method == operation.method and pattern.match(e.path)
        }

    best = {f"{op.method} {op.path}": min(statuses(op), default=None) for op in OPERATIONS}
    failing = {route: status for route, status in best.items() if status not in range(200, 400)}
    assert failing == dict.fromkeys(NEVER_SUCCEED, 404)


def test_the_events_of_other_services_checks_fit_githubs_description(site):
    site = site.another()
    site.workflow(on={"status": [], "check_suite": []})
    app, head = site.app({"checks": "write", "statuses": "write"}), site.tip("main")
    app.do("POST", f"/statuses/{head}", state="success")
    app.do("POST", "/check-runs", name="scan", head_sha=head, conclusion="success")

    for name, run in zip(("status", "check-suite-completed"), site.queued(), strict=True):
        check_event(name, run.payload)


def test_githubkits_strict_models_accept_the_hubs_answers(site):
    site = site.another()
    site.commit("topic", {"new.txt": "new\n"})
    where = site.name.split("/")
    with GitHub(site.maintainer.token, base_url=site.url, http_cache=False) as github:
        rest = github.rest
        issue = rest.issues.create(*where, title="A goal", labels=["go"]).parsed_data
        pull = rest.pulls.create(*where, title="A change", head="topic", base="main").parsed_data
        merge = rest.pulls.merge(*where, pull.number, sha=pull.head.sha).parsed_data
        assert rest.repos.get(*where).parsed_data.default_branch == "main"
        assert rest.users.get_authenticated().parsed_data.login == "maintainer"
        assert rest.repos.get_content(*where, "new.txt").parsed_data.size == 4
    assert (issue.number, pull.number, merge.sha) == (1, 2, site.tip("main"))


GOOD = ApiCall("POST", "/repos/o/r/issues", {}, {"title": "x"}, 403, {"message": "No"}, None)
LIST = {"method": "GET", "request_body": None}
DISPATCH = {"path": "/repos/o/r/actions/workflows/w.yml/dispatches", "request_body": {"ref": "m"}}
TYPED_QUERY = 'query($n: String!) { repository(owner: "o", name: $n) { url } }'


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"path": "/repos/o/r/tickets"}, "no such operation"),
        ({"query": {"colour": "red"}}, "undeclared query parameter"),
        ({**LIST, "query": {"state": "merged"}}, "'merged' is not one of"),
        ({**LIST, "query": {"page": "two"}}, "not of type 'integer'"),
        ({"request_body": {}}, "'title' is a required"),
        ({"request_body": {"title": "x", "parent": 1}}, "'parent' was unexpected"),
        ({"request_body": {"title": "x", "assignee": "x"}}, "'assignee' was unexpected"),
        ({"status": 409}, "undocumented status"),
        ({**DISPATCH, "status": 204}, "undocumented status"),
        ({"status": 201, "response_body": {"id": 1}}, "is a required"),
        ({"path": "/graphql", "request_body": {"query": "{ viewer { age } }"}}, "age"),
        ({"path": "/graphql", "request_body": {"query": TYPED_QUERY}}, r"\$n"),
    ],
)
def test_the_checker_finds_a_breach(change, complaint):
    check(GOOD)
    with pytest.raises(Breach, match=complaint):
        check(replace(GOOD, **change))
