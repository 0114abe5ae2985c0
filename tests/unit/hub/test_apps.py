import json
from datetime import timedelta
from queue import SimpleQueue

import jwt
import pytest
from starlette.requests import Request
from starlette.responses import Response

from bot.app.manifest import Manifest
from bot.hub import payloads
from bot.hub.webhooks import within_reach
from bot.serving import serve_on_loopback
from tests.support.app import pem, signed
from tests.support.hub import Caller

SHIPPED = Manifest.shipped()


class Receiver:
    """A webhook's other end."""

    def __init__(self):
        self.deliveries = SimpleQueue()
        self.answer = Response

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        body, response = await request.body(), self.answer()
        self.deliveries.put((request.headers, body))
        await response(scope, receive, send)

    def next(self):
        headers, body = self.deliveries.get(timeout=20)
        return headers["X-GitHub-Event"], json.loads(body)

    def heard(self, count):
        """Deliveries come in order, so one that is not among these was not sent before them."""
        events = (self.next() for _ in range(count))
        return [f"{event} {payload.get('action', '')}".strip() for event, payload in events]


@pytest.fixture(scope="module")
def receivers():
    by_path = {}

    async def route(scope, receive, send):
        await by_path[scope["path"]](scope, receive, send)

    with serve_on_loopback(route) as url:
        yield url, by_path


@pytest.fixture
def receiver(site, receivers):
    url, by_path = receivers
    receiver = by_path[f"/{site.name}"] = Receiver()
    receiver.url = f"{url}/{site.name}"
    return receiver


def install(site, url=None, events=SHIPPED.default_events, permissions=None, name="App"):
    permissions = permissions or SHIPPED.default_permissions
    app = site.hub.add_app(f"{name} {site.repo.state.name}", permissions, events, url)
    site.hub.install_app(app, site.name)
    return app


def as_app(site, app, key=None, minutes=9):
    now = site.clock.now()
    claims = {"iss": str(app.id), "iat": now, "exp": now + timedelta(minutes=minutes)}
    return Caller(site, jwt.encode(claims, jwt.Key.load(key or app.pem, "RS256")))


def tokens_url(site, app):
    return as_app(site, app).get("/installation")["access_tokens_url"]


def as_installation(site, app, **narrowing):
    return Caller(site, as_app(site, app).do("POST", tokens_url(site, app), **narrowing)["token"])


def test_a_token_can_be_narrowed_to_repositories_and_permissions(site):
    app, other = install(site), site.another()
    site.hub.install_app(app, other.name)
    whole = as_installation(site, app)
    here = as_installation(site, app, repositories=[site.repo.state.name])
    reader = as_installation(site, app, permissions={"issues": "read"})

    def opens(caller, where):
        return Caller(where, caller.token).status("POST", "/issues", title="Hello")

    assert (opens(whole, site), opens(whole, other)) == (201, 201)
    assert (opens(here, site), opens(here, other)) == (201, 403)
    assert (reader.status("GET", "/issues/1"), opens(reader, site)) == (200, 403)


def test_a_token_cannot_be_widened(site):
    app = install(site, permissions={"issues": "read"})
    wider = [
        {"permissions": {"issues": "write"}},
        {"permissions": {"contents": "read"}},
        {"repositories": [site.another().repo.state.name]},
    ]

    assert {as_app(site, app).status("POST", tokens_url(site, app), **it) for it in wider} == {422}


def test_a_token_expires_after_an_hour(site):
    bot = as_installation(site, install(site))

    site.clock.sleep(timedelta(minutes=59, seconds=59))
    assert bot.status("POST", "/issues", title="In time") == 201
    site.clock.sleep(timedelta(seconds=1))
    assert bot.status("POST", "/issues", title="Too late") == 401


def test_a_signature_needs_the_apps_key_and_a_short_life(site):
    app = install(site)
    callers = [as_app(site, app, **how) for how in ({}, {"key": pem()}, {"minutes": 11})]

    assert [it.status("GET", "/installation") for it in callers] == [200, 401, 401]
    site.clock.sleep(timedelta(minutes=9))
    assert callers[0].status("GET", "/installation") == 401


def test_an_app_pushes_with_the_contents_permission_but_no_workflow_file(site):
    app = install(site)
    bot, reader = (
        as_installation(site, app, permissions={"contents": level}) for level in ("write", "read")
    )
    commit = site.commit("topic", {"new.txt": "new\n"}, into=site.clone)
    site.commit("ci", {".github/workflows/ci.yml": "on: push\n"}, into=site.clone)

    reader.git("push", "topic")
    assert site.tip("topic") is None
    bot.git("push", "topic")
    bot.git("push", "ci")
    assert (site.tip("topic"), site.tip("ci")) == (commit, None)


def test_what_an_app_does_starts_workflows(site):
    app = install(site)
    site.workflow(on={"issues": ["opened"], "pull_request": []})
    bot = as_installation(site, app)

    bot.open_issue()
    bot.open_pull()

    started = [(run.event, run.created.by) for run in site.queued()]
    assert started == [("issues", app.login), ("pull_request", app.login)]


def test_a_delivery_is_signed_and_names_its_event_and_installation(site, me, receiver):
    app = install(site, receiver.url)

    me.open_issue("Grüße", labels=["bug"])

    (headers, body), (later, _) = (receiver.deliveries.get(timeout=20) for _ in range(2))
    expected = signed("issues", body, app.webhook_secret)
    assert {name: headers[name] for name in expected} == expected
    assert headers["X-GitHub-Delivery"] != later["X-GitHub-Delivery"]
    payload = json.loads(body)
    assert (payload["action"], payload["issue"]["title"]) == ("opened", "Grüße")
    assert payload["sender"]["login"] == "maintainer"
    assert payload["repository"]["full_name"] == site.name
    assert payload["installation"]["id"] == as_app(site, app).get("/installation")["id"]


def test_an_app_hears_only_what_it_is_installed_subscribed_and_permitted_for(site, me, receiver):
    install(site, receiver.url, ["issue_comment", "pull_request"], {"issues": "read"})
    elsewhere = site.another().maintainer

    elsewhere.open_issue()
    elsewhere.do("POST", "/issues/1/comments", body="There")
    me.open_issue()
    me.open_pull()
    me.do("POST", "/issues/1/comments", body="Here")

    event, payload = receiver.next()
    assert (event, payload["comment"]["body"]) == ("issue_comment", "Here")


def test_what_a_run_does_is_delivered_and_so_is_its_end(site, receiver):
    install(site, receiver.url)
    bot = site.bot()

    bot.open_issue()
    site.commit("topic", {"new.txt": "new\n"}, into=site.clone)
    bot.git("push", "topic")
    bot.do("POST", "/pulls", title="Add", head="topic", base="main")
    bot.do("POST", "/pulls/2/reviews", event="COMMENT", body="Fine")
    site.hub.finish_run(site.hub.runs(site.name)[0].id, "failure")

    done = ["issues opened", "push", "pull_request opened", "pull_request_review submitted"]
    assert receiver.heard(4) == done
    event, payload = receiver.next()
    assert (event, payload["workflow_run"]["conclusion"]) == ("workflow_run", "failure")


def test_a_pull_request_with_a_conflict_is_delivered_though_it_starts_no_run(site, me, receiver):
    install(site, receiver.url)
    site.workflow(on={"pull_request": []})
    site.commit("topic", {"README.md": "Ours\n"})
    site.commit("main", {"README.md": "Theirs\n"})

    me.open_pull()

    assert (receiver.heard(1), site.queued()) == (["pull_request opened"], [])


def test_a_change_to_a_link_is_delivered_for_both_ends(site, me, receiver):
    first, second = me.open_issue()["id"], me.open_issue()["id"]
    install(site, receiver.url)

    me.do("POST", "/issues/1/sub_issues", sub_issue_id=second)
    me.do("DELETE", "/issues/1/sub_issue", sub_issue_id=second)
    me.do("POST", "/issues/2/dependencies/blocked_by", issue_id=first)
    me.do("DELETE", f"/issues/2/dependencies/blocked_by/{first}")

    assert receiver.heard(7) == [
        "sub_issues sub_issue_added",
        "sub_issues parent_issue_added",
        "sub_issues sub_issue_removed",
        "sub_issues parent_issue_removed",
        "issue_dependencies blocked_by_added",
        "issue_dependencies blocking_added",
        "issue_dependencies blocked_by_removed",
    ]
    _, payload = receiver.next()
    assert (payload["blocked_issue"]["number"], payload["blocking_issue_id"]) == (2, first)


def test_a_failed_delivery_is_not_repeated_and_stops_no_other(site, me, receiver):
    install(site, receiver.url)
    receiver.answer = lambda: Response(status_code=500)

    me.open_issue()
    me.do("PATCH", "/issues/1", state="closed")

    assert receiver.heard(2) == ["issues opened", "issues closed"]


def test_a_receiver_may_call_the_hub_before_it_answers(site, me, receiver):
    install(site, receiver.url, ["issues"])
    receiver.answer = lambda: Response(me.do("POST", "/issues/1/comments", body="Seen")["body"])

    me.open_issue()

    assert receiver.heard(1) == ["issues opened"]
    assert me.get("/issues/1")["comments"] == 1


def test_only_loopback_is_within_reach():
    near = ["http://127.0.0.1:8080", "http://localhost/hook", "http://[::1]:8080/"]
    far = ["https://example.com/", "http://127.0.0.1.example.com", "http://localhost:1@example.com"]

    assert list(filter(within_reach, near + far)) == near


def test_no_payload_is_made_when_nobody_listens(site, me, receiver, monkeypatch):
    install(site, name="No URL")
    install(site, "no address", name="Out of reach")
    install(site, receiver.url, ["push"])
    monkeypatch.delattr(payloads, "event")

    assert me.status("POST", "/issues", title="Unheard") == 201


def test_an_app_hears_of_statuses_suites_and_labels(site, me, receiver):
    permissions = {"statuses": "read", "checks": "write"}
    app = site.app(permissions, events=["status", "check_suite", "label"], webhook_url=receiver.url)

    me.do("POST", f"/statuses/{site.tip('main')}", state="pending")
    app.do("POST", "/check-runs", name="scan", head_sha=site.tip("main"), conclusion="success")
    me.do("POST", "/labels", name="new")

    assert receiver.heard(3) == ["status", "check_suite completed", "label created"]
