from datetime import timedelta

import httpx
import pytest
import respx

from bot.errors import Unavailable
from bot.github.client import Client, RateLimited, Refusal
from tests.support.clock import VirtualClock

API = "http://127.0.0.1:9"
ISSUES = f"{API}/repos/o/r/issues"


@pytest.fixture
def client():
    with respx.mock:
        yield Client(API, "o/r", lambda: "token", VirtualClock())


@pytest.mark.parametrize("fault", [httpx.Response(502), httpx.ReadTimeout("slow")])
def test_a_write_that_may_have_happened_is_not_repeated(client, fault):
    route = respx.post(ISSUES).mock(side_effect=[fault, httpx.Response(201, json={})])

    with pytest.raises(Unavailable):
        client.write("POST", "/issues", title="Once")
    assert route.call_count == 1


def test_a_read_is_repeated(client):
    respx.get(ISSUES).mock(side_effect=[httpx.Response(502), httpx.Response(200, json=[1])])

    assert client.get("/issues") == [1]


@pytest.mark.parametrize(
    ("limited", "seconds"),
    [
        (httpx.Response(403, headers={"retry-after": "7"}), 7),
        (httpx.Response(403, json={"message": "You have exceeded a secondary rate limit"}), 60),
    ],
)
def test_a_limited_read_waits_and_a_limited_write_is_handed_back(client, limited, seconds):
    respx.get(ISSUES).mock(side_effect=[limited, httpx.Response(200, json=[])])
    respx.post(ISSUES).mock(side_effect=[limited])
    start = client.clock.now()

    assert client.get("/issues") == []
    with pytest.raises(RateLimited) as limit:
        client.write("POST", "/issues", title="T")
    assert client.clock.now() - start == limit.value.wait == timedelta(seconds=seconds)


def test_a_refusal_carries_githubs_reasons(client):
    body = {"message": "Validation Failed", "errors": [{"message": "No commits"}, "Too long"]}
    respx.post(ISSUES).respond(422, json=body)

    with pytest.raises(Refusal, match="422: Validation Failed; No commits; Too long"):
        client.write("POST", "/issues", title="T")


def test_every_page_is_read_with_the_version_header(client):
    last = respx.get(ISSUES, params={"page": 2}).respond(json=[2])
    respx.get(ISSUES).respond(json=[1], headers={"link": f'<{ISSUES}?page=2>; rel="next"'})

    assert list(client.list("/issues")) == [1, 2]
    assert last.calls.last.request.headers["x-github-api-version"] == "2026-03-10"


def test_an_enterprise_server_has_its_own_graphql_path():
    with respx.mock:
        respx.post(f"{API}/api/graphql").respond(json={"data": {"repository": {"id": 1}}})

        assert Client(f"{API}/api/v3", "o/r", str, VirtualClock()).query("{}") == {"id": 1}


def test_writes_are_a_second_apart_and_reads_do_not_wait(client):
    sent = []
    respx.route(url=ISSUES).mock(
        side_effect=lambda _: sent.append(client.clock.now()) or httpx.Response(200, json=[])
    )

    client.write("POST", "/issues")
    client.get("/issues")
    client.write("POST", "/issues")

    assert [(moment - sent[0]).total_seconds() for moment in sent] == [0, 0, 1]


def test_every_request_has_a_time_out(client):
    route = respx.get(ISSUES).respond(json=[])

    client.get("/issues")

    assert set(route.calls.last.request.extensions["timeout"].values()) == {30}


def test_a_used_up_graphql_quota_says_how_long_to_wait(client):
    errors = [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]
    respx.post(f"{API}/graphql").respond(json={"errors": errors}, headers={"retry-after": "900"})

    with pytest.raises(RateLimited) as limit:
        client.query("{ x }")

    assert limit.value.wait == timedelta(seconds=900)


TRANSIENT_RESPONSES = [
    httpx.Response(200),
    httpx.Response(200, text='{"data": {"repos'),
    httpx.Response(200, text="<html>Unicorn!</html>"),
    httpx.Response(408),
    httpx.Response(499),
]
QUERY_RESULT = httpx.Response(200, json={"data": {"repository": {"id": 1}}})


@pytest.mark.parametrize("failure", TRANSIENT_RESPONSES)
def test_reads_retry_transient_response(client, failure):
    respx.get(ISSUES).mock(side_effect=[failure, httpx.Response(200, json=[1])] * 2)
    respx.post(f"{API}/graphql").mock(side_effect=[failure, QUERY_RESULT])

    assert client.get("/issues") == list(client.list("/issues")) == [1]
    assert client.query("{ x }") == {"id": 1}


@pytest.mark.parametrize("failure", TRANSIENT_RESPONSES)
def test_writes_are_not_resent_after_transient_response(client, failure):
    route = respx.post().mock(return_value=failure)

    with pytest.raises(Unavailable, match=f"status {failure.status_code}"):
        client.write("POST", "/issues", title="Once")
    with pytest.raises(Unavailable):
        client.mutate("mutation { x }")
    assert route.call_count == 2


@pytest.mark.parametrize("body", ["null", "[]", "{}", '{"data": null}', '{"errors": "No"}'])
def test_query_retries_json_that_is_not_a_graphql_response(client, body):
    route = respx.post(f"{API}/graphql").respond(text=body)

    with pytest.raises(Unavailable, match="unparsable body"):
        client.query("{ x }")
    assert route.call_count == 3


def test_empty_body_is_valid_where_no_result_is_expected(client):
    respx.post(path__regex="dispatches$").respond(204)
    respx.post(path__regex="cancel$").respond(202)
    respx.get(path__regex="logs$").respond(200)

    assert client.write("POST", "/actions/workflows/a.yml/dispatches", ref="main") is None
    assert client.write("POST", "/actions/runs/1/cancel") is None
    assert client.text("/actions/jobs/1/logs") == ""


def test_read_limited_on_every_attempt_raises_rate_limited(client):
    route = respx.get(ISSUES).respond(403, headers={"retry-after": "7"})

    with pytest.raises(RateLimited) as limit:
        client.get("/issues")
    assert (route.call_count, limit.value.wait) == (3, timedelta(seconds=7))


@pytest.mark.parametrize("error_type", ["RATE_LIMIT", "RATE_LIMITED"])
def test_limited_mutation_raises_rate_limited(client, error_type):
    respx.post(f"{API}/graphql").respond(json={"errors": [{"type": error_type, "message": "No"}]})

    with pytest.raises(RateLimited):
        client.mutate("mutation { x }")


def test_server_error_in_mutation_is_not_a_refusal(client):
    message = "Something went wrong while executing your query. Please include `A1:B2`."
    respx.post(f"{API}/graphql").respond(json={"errors": [{"message": message}]})

    with pytest.raises(Unavailable, match="A1:B2"):
        client.mutate("mutation { x }")


@pytest.mark.parametrize(
    "body", [{"status": "failed", "details": {"message": "Still a draft."}}, ["Still a draft."]]
)
def test_refusal_includes_reason_without_top_level_message(client, body):
    respx.post(ISSUES).respond(400, json=body)

    with pytest.raises(Refusal, match=r"400: .*Still a draft"):
        client.write("POST", "/issues", title="T")
