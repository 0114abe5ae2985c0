from datetime import timedelta

import httpx
import pytest

from bot.errors import BadInput
from bot.hub import Faults
from bot.hub.actions import NotQueued
from bot.hub.rate_limits import Usage

DISPATCH = "/actions/workflows/work.yml/dispatches"


@pytest.fixture
def bot(site):
    yield site.bot()
    site.hub.set_faults(None)


def always(site, *kinds):
    site.hub.set_faults(faults := Faults(1, 1.0, kinds))
    return faults


def test_a_seed_replays_and_people_are_spared(site, bot, me):
    def statuses(caller, seed):
        site.hub.set_faults(Faults(seed, 0.5, ["error_before"]))
        return [caller.status("GET", "/issues") for _ in range(20)]

    assert statuses(bot, 1) == statuses(bot, 1) != statuses(bot, 2)
    assert set(statuses(bot, 1)) == {200, 408, 499, 502, 504}
    assert set(statuses(me, 1)) == {200}


@pytest.mark.parametrize("wrong", [{"rate": 2}, {"kinds": ["fire"]}])
def test_a_wrong_rate_or_kind_is_refused(wrong):
    with pytest.raises(BadInput):
        Faults(1, **wrong)


@pytest.mark.parametrize(("kind", "made"), [("error_before", 0), ("error_after", 1)])
def test_a_server_error_does_not_say_whether_the_write_was_made(site, bot, me, kind, made):
    faults = always(site, kind)
    assert bot.status("POST", "/issues", title="One") in (408, 499, 502, 504)
    assert (len(me.get("/issues")), faults.seen) == (made, {kind: 1})


@pytest.mark.parametrize(("kind", "made"), [("hang_up_before", 0), ("hang_up_after", 1)])
def test_nor_does_a_hang_up(site, bot, me, caplog, kind, made):
    always(site, kind)
    with pytest.raises(httpx.RemoteProtocolError):
        bot.open_issue()
    assert len(me.get("/issues")) == made
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_an_expired_token_stays_expired(site, bot):
    always(site, "expired_token")
    assert bot.status("GET", "/issues") == 401
    site.hub.set_faults(None)
    assert bot.status("GET", "/issues") == 401


@pytest.mark.parametrize(("kind", "runs"), [("dropped_event", 0), ("doubled_event", 2)])
def test_an_event_starts_no_run_or_two(site, bot, me, kind, runs):
    site.workflow(on={"issues": ["opened"], "pull_request": []})
    always(site, kind)
    me.open_issue()
    me.open_pull()
    assert [run.event for run in site.queued()] == ["issues"] * runs + ["pull_request"] * runs


def test_lists_lag_for_up_to_ten_seconds_but_reads_by_number_do_not(site, bot, me):
    def sizes(caller):
        paths = ["/issues", "/pulls", "/issues/1/comments", "/pulls/4/reviews"]
        paths += ["/issues/1/sub_issues", "/issues/1/dependencies/blocked_by"]
        count = "(first: 9) { totalCount }"
        found = caller.read(
            f"issues{count} pullRequests{count} pullRequest(number: 4) {{ reviews{count} }}"
            f"issue(number: 1) {{ comments{count} subIssues{count} blockedBy{count} }}"
        )
        found |= found.pop("issue") | found.pop("pullRequest")
        totals = [it["totalCount"] for it in found.values()]
        runs = caller.get("/actions/runs")["total_count"]
        return [runs, *(len(caller.get(path)) for path in paths), *totals]

    _, old = me.open_issue(), me.open_issue()
    always(site, "lagging_list")
    me.open_issue()
    me.open_pull()
    me.do("POST", "/issues/1/comments", body="Hello")
    me.do("POST", "/pulls/4/reviews", event="COMMENT", body="Fine")
    me.do("POST", "/issues/1/sub_issues", sub_issue_id=old["id"])
    me.do("POST", "/issues/1/dependencies/blocked_by", issue_id=old["id"])
    site.bot()

    assert sizes(bot) == [1, 2, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0]
    assert bot.get("/issues/3")["number"] == 3
    at_once = sizes(me)
    site.clock.sleep(timedelta(seconds=10))
    assert sizes(bot) == at_once == [2, 4, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1]


def test_mergeability_is_unknown(site, bot, me):
    me.open_pull()
    always(site, "unknown_mergeable")
    assert [it.get("/pulls/1")["mergeable"] for it in (bot, me)] == [None, True]
    assert list(bot.read_pull("mergeable mergeStateStatus").values()) == ["UNKNOWN"] * 2


@pytest.mark.parametrize(
    ("kind", "at_once", "later"),
    [("lost_dispatch", 0, 0), ("late_dispatch", 0, 1), ("doubled_dispatch", 2, 2)],
)
def test_a_dispatch_starts_never_late_or_twice(site, bot, kind, at_once, later):
    site.workflow(on={"workflow_dispatch": []})
    always(site, kind)
    run = bot.do("POST", DISPATCH, ref="main")["workflow_run_id"]

    assert len(site.hub.startable(site.name)) == at_once
    if not at_once:
        with pytest.raises(NotQueued):
            site.hub.start_run(run)
    site.clock.sleep(timedelta(minutes=40))
    assert len(site.hub.startable(site.name)) == later
    assert bot.get(f"/actions/runs/{run}")["status"] == "queued"


def test_the_81st_write_of_a_minute_must_wait(site, bot):
    faults = always(site)
    assert {bot.status("POST", "/issues", title="") for _ in range(80)} == {422}
    site.clock.sleep(timedelta(seconds=20))

    refused = bot.request("POST", "/issues", {"title": "One"})

    assert (refused.status_code, refused.headers["retry-after"]) == (403, "40")
    assert (bot.get("/issues"), faults.seen) == ([], {"secondary_rate_limit": 1})
    site.clock.sleep(timedelta(seconds=40))
    assert bot.open_issue()["number"] == 1


def test_a_repositorys_runs_share_a_thousand_requests_an_hour(site, bot):
    always(site)
    assert {bot.status("GET", path) for path in ("/issues", "/pulls") * 500} == {200}

    refused = site.bot().request("GET", "/issues")

    assert (refused.status_code, refused.headers["x-ratelimit-remaining"]) == (403, "0")
    assert int(refused.headers["x-ratelimit-reset"]) == site.clock.now().timestamp() + 3600
    assert bot.read("url")
    site.clock.sleep(timedelta(hours=1))
    assert bot.request("GET", "/issues").headers["x-ratelimit-remaining"] == "999"


def test_graphql_is_paid_in_points(site, bot):
    always(site)
    costs_101 = "labels(first: 1) { nodes { name } }"
    for field in ("subIssues", "issues"):
        costs_101 = f"{field}(first: 100) {{ nodes {{ {costs_101} }} }}"
    for _ in range(10):
        bot.read(costs_101)

    assert bot.ask("url")["errors"][0]["type"] == "RATE_LIMITED"
    mutation = 'mutation { dequeuePullRequest(input: {id: "x"}) { clientMutationId } }'
    assert bot.graphql(mutation)["errors"][0]["type"] == "RATE_LIMIT"


@pytest.mark.parametrize(
    ("issues", "below", "points"), [(1, 1, 1), (100, 50, 51), (83, 2, 3), (62, 3, 2)]
)
def test_a_point_is_a_hundred_pages_rounded_to_the_nearest(site, bot, issues, below, points):
    faults = always(site)
    inner = f"subIssues(last: {below}) {{ nodes {{ labels(first: 1) {{ totalCount }} }} }}"

    bot.read(f"issues(first: {issues}) {{ nodes {{ {inner} }} }}")

    assert faults.usage().points == points


@pytest.mark.parametrize("limited", [True, False])
def test_usage_is_counted_in_all_and_for_the_busiest_hour(site, bot, me, limited):
    site.hub.set_faults(faults := Faults(1, rate_limits=limited))
    for requests in (1, 2, 3):
        for caller in [me, *[bot] * requests]:
            caller.status("GET", "/issues/99")
        bot.read("url")
        site.clock.sleep(timedelta(minutes=40))

    assert faults.usage() == Usage(requests=6, points=3, peak_requests=5, peak_points=2)
    assert faults.usage("another[bot]") == Usage(0, 0, 0, 0)


def test_a_refusal_says_how_much_quota_is_left(site, bot):
    always(site)

    assert bot.request("GET", "/issues/99").headers["x-ratelimit-remaining"] == "999"
    mistake = bot.request("POST", f"{site.url}/graphql", {"query": "{"})
    assert mistake.headers["x-ratelimit-resource"] == "graphql"


def test_a_mutation_is_a_write(site, bot):
    mutation = {"query": 'mutation { dequeuePullRequest(input: {id: "x"}) { clientMutationId } }'}
    always(site, "error_after")
    assert bot.read("url")

    statuses = [bot.status("POST", f"{site.url}/graphql", **mutation) for _ in range(81)]

    assert (set(statuses[:80]), statuses[80]) == ({408, 499, 502, 504}, 403)


def test_empty_response_hides_a_successful_write(site, bot, me):
    always(site, "empty_response")

    responses = [bot.request("POST", "/issues", {"title": "One"}), bot.request("GET", "/issues")]

    assert [(it.status_code, it.content) for it in responses] == [(201, b""), (200, b"")]
    assert len(me.get("/issues")) == 1


def test_new_token_is_rejected_until_replicated(site, bot):
    always(site, "lagging_token")
    app = site.app({"contents": "read", "issues": "read"})

    assert app.status("GET", "/issues") == 401
    assert "not found" in app.git("ls-remote").stderr
    site.clock.sleep(timedelta(seconds=10))
    assert (app.status("GET", "/issues"), app.git("ls-remote").status) == (200, 0)


def test_workflow_check_times_out_on_any_ref(site, bot, me, monkeypatch):
    monkeypatch.setattr("bot.git.WORKFLOW_CHECK_RETRY_SECONDS", ())
    faults = always(site, "refused_push")

    assert "due to timeout; `workflows` scope" in bot.push("topic", {"a": "a"}).stderr
    assert "due to timeout" in bot.git("push", f"{site.tip('main')}:refs/factory/x").stderr
    assert (site.tip("topic"), faults.seen) == (None, {"refused_push": 2})
    assert me.push("topic", {"a": "a"}).status == 0


def test_graphql_lags_behind_a_push_by_path_and_a_merge(site, bot, me):
    def tips(caller):
        tip = "target { oid }"
        found = caller.read(
            f'defaultBranchRef {{ {tip} }} ref(qualifiedName: "new") {{ {tip} }}'
            f'refs(refPrefix: "refs/heads/", first: 9) {{ nodes {{ name {tip} }} }}'
            "pullRequest(number: 1) { headRefOid }"
        )
        listed = {node["name"]: node["target"]["oid"] for node in found["refs"]["nodes"]}
        assert found["defaultBranchRef"]["target"]["oid"] == listed["main"]
        assert found["pullRequest"]["headRefOid"] == listed["topic"]
        assert (found["ref"] is None) == ("new" not in listed)
        return listed

    me.open_pull()
    me.open_pull("merged")
    before = tips(me)
    always(site, "lagging_ref")
    site.commit("topic", {"a": "a"})
    site.commit("new", {"a": "a"})
    bot.do("PUT", "/pulls/2/merge")

    assert tips(bot) == before != tips(me)
    assert bot.get("/git/ref/heads/main")["object"]["sha"] == site.tip("main")
    site.clock.sleep(timedelta(seconds=10))
    assert tips(bot) == tips(me)


def test_a_new_issues_parent_is_dropped_in_silence(site, bot, me):
    parent = me.open_issue()["id"]
    assert bot.open_issue(parent_issue_id=parent)["parent_issue_url"].endswith("/issues/1")
    always(site, "dropped_parent")

    orphan = bot.open_issue(parent_issue_id=parent)

    assert "parent_issue_url" not in orphan
    assert bot.status("POST", "/issues/1/sub_issues", sub_issue_id=orphan["id"]) == 201


def test_mergeability_is_unknown_for_a_while_after_each_move(site, me):
    def known():
        return me.get("/pulls/1")["mergeable"], me.read_pull("mergeStateStatus")["mergeStateStatus"]

    site.hub.delay_mergeability(site.name, 120)
    for move in (
        me.open_pull,
        lambda: site.commit("main", {"a": "a"}),
        lambda: me.push("topic", {"b": "b"}),
    ):
        move()
        assert known() == (None, "UNKNOWN")
        site.clock.sleep(timedelta(seconds=119))
        assert known() == (None, "UNKNOWN")
        site.clock.sleep(timedelta(seconds=1))
        assert known() == (True, "CLEAN")


def test_a_large_query_times_out_and_is_paid_for(site, bot):
    def status(size):
        issues = f"issues(first: {size}) {{ nodes {{ number }} }}"
        query = f'{{ repository(owner: "owner", name: "project") {{ {issues} }} }}'
        return bot.status("POST", f"{site.url}/graphql", query=query)

    faults = always(site)
    site.hub.limit_queries(50)
    limited = [status(50), status(51)]
    site.hub.limit_queries(None)

    assert (limited, status(51), faults.usage().points) == ([200, 502], 200, 3)


def test_a_link_to_a_hidden_issue_is_a_null_and_an_error_with_a_path(site, bot, me):
    parent = me.open_issue()["id"]
    for _ in range(2):
        me.open_issue(parent_issue_id=parent)
    site.hub.hide_issue(site.name, 3)
    fields = "issue(number: 1) { subIssues(first: 9) { nodes { number } } }"

    answer = bot.ask(fields)

    assert answer["data"]["repository"]["issue"]["subIssues"]["nodes"] == [{"number": 2}, None]
    path = ["repository", "issue", "subIssues", "nodes", 1]
    assert [(it["type"], it["path"]) for it in answer["errors"]] == [("FORBIDDEN", path)]
    assert [len(it.get("/issues/1/sub_issues")) for it in (bot, me)] == [1, 2]
