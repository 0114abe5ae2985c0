import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import jwt
import pytest
import respx

from bot.errors import NotSetUp, Unavailable
from bot.github.auth import App
from bot.github.client import Client, Refusal
from tests.support.app import pem, private_key
from tests.support.clock import VirtualClock

API = "http://127.0.0.1:9"


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def github(clock):
    def mint(request, route):
        expires_at = (clock.now() + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
        return httpx.Response(201, json={"token": f"t{route.call_count}", "expires_at": expires_at})

    with respx.mock(base_url=API, assert_all_called=False) as github:
        github.get("/repos/o/r/installation", name="find").respond(json={"id": 5})
        github.post(path__regex=r"/installations/\d/access_tokens", name="mint").side_effect = mint
        yield github


@pytest.fixture
def app(github, clock):
    return App(API, "7", pem(), clock)


def test_a_token_is_narrowed_to_its_repository_and_asked_for_with_a_short_lived_signature(
    app, github, clock
):
    assert app.token_for("o/r")() == "t0"

    request = github["mint"].calls.last.request
    assert json.loads(request.content) == {"repositories": ["r"]}
    signature = request.headers["Authorization"].removeprefix("Bearer ")
    untimed = {"verify_exp": False, "verify_iat": False}
    claims = jwt.decode(
        signature, jwt.Key.load(private_key().public_key(), "RS256"), options=untimed
    )
    now = clock.now().timestamp()
    assert claims == {"iss": "7", "iat": now - 60, "exp": now + 540}


def test_a_token_is_kept_and_then_renewed_well_before_it_expires(app, clock):
    token, seen = app.token_for("o/r"), []
    for minutes in (0, 44, 2, 44):
        clock.sleep(timedelta(minutes=minutes))
        seen.append(token())
    assert seen == ["t0", "t0", "t1", "t1"]


def test_threads_share_one_token(app):
    token = app.token_for("o/r")
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(lambda _: token(), range(8))) == {"t0"}


def test_the_old_token_serves_through_an_outage_for_as_long_as_it_lasts(app, github, clock):
    token = app.token_for("o/r")
    token()
    github["find"].respond(502)

    clock.sleep(timedelta(minutes=50))
    assert token() == "t0"
    clock.sleep(timedelta(minutes=10))
    with pytest.raises(Unavailable):
        token()


@pytest.mark.parametrize("newline", ["\\n", "\r\n", "\\r\\n"])
def test_a_key_survives_being_pasted(github, clock, newline):
    assert App(API, "7\n", pem().replace("\n", newline), clock).token_for("o/r")() == "t0"


def test_what_is_not_a_key_is_refused_without_being_shown(clock):
    with pytest.raises(NotSetUp, match="FACTORY_APP_PRIVATE_KEY is not") as refused:
        App(API, "7", pem()[:500], clock)
    assert pem()[40:60] not in str(refused.value)


@pytest.mark.parametrize(
    ("status", "advice"),
    [(401, "belong to one App"), (404, "not installed on o/r"), (403, "may not act on o/r")],
)
def test_a_refusal_says_what_to_fix(app, github, status, advice):
    github["find"].respond(status, json={"message": "No."})
    with pytest.raises(NotSetUp, match=advice):
        app.token_for("o/r")()


def test_repositories_are_those_that_can_be_worked_on_in_every_installation(app, github):
    suspended = {"id": 2, "suspended_at": "2026-01-01T00:00:00Z"}
    github.get("/app/installations").respond(json=[{"id": 1}, suspended, {"id": 3}, {"id": 4}])
    first = [{"full_name": "o/a"}, {"full_name": "o/old", "archived": True}]
    more = {"Link": f'<{API}/installation/repositories?page=2>; rel="next"'}
    github.get("/installation/repositories").side_effect = [
        httpx.Response(200, json={"repositories": first}, headers=more),
        httpx.Response(200, json={"repositories": [{"full_name": "o/b"}]}),
        *[httpx.Response(403, json={"message": "Not from this address."})] * 6,  # with retries
        httpx.Response(200, json={"repositories": [{"full_name": "p/c"}]}),
    ]

    assert app.repositories() == ["o/a", "o/b", "p/c"]


def test_the_environment_names_a_whole_app_or_none(github, clock):
    def app_of(id_, key):
        environ = {"FACTORY_APP_ID": id_, "FACTORY_APP_PRIVATE_KEY": key, "GITHUB_API_URL": API}
        return App.from_environment(environ, clock)

    assert app_of("", "") is None
    assert app_of("7", pem()).token_for("o/r")() == "t0"
    with pytest.raises(NotSetUp, match="FACTORY_APP_PRIVATE_KEY is not"):
        app_of("7", "")
    with pytest.raises(NotSetUp, match="FACTORY_APP_ID is not"):
        app_of("", pem())


@pytest.mark.parametrize("status", [401, 403, 404])
def test_rejection_is_retried_only_while_token_is_new(app, github, clock, status):
    client, start = Client(API, "o/r", app.token_for("o/r"), clock), clock.now()
    route = github.post("/repos/o/r/issues")
    route.side_effect = [httpx.Response(status), httpx.Response(201, json={"number": 1})]
    assert client.write("POST", "/issues", title="T") == {"number": 1}

    route.side_effect = lambda _: httpx.Response(status)
    with pytest.raises(Refusal):
        client.write("POST", "/issues", title="T")
    assert clock.now() - start == timedelta(seconds=15)

    call_count = route.call_count
    with pytest.raises(Refusal):
        client.write("POST", "/issues", title="T")
    assert route.call_count == call_count + 1


def test_renewed_token_is_retried_too(app, github, clock):
    client = Client(API, "o/r", token := app.token_for("o/r"), clock)
    token()
    clock.sleep(timedelta(minutes=50))
    github.get("/repos/o/r").side_effect = [httpx.Response(401), httpx.Response(200, json={})]

    assert client.get("") == {}


def test_retries_end_if_clock_skew_makes_every_token_look_expiring(app, github, clock):
    expires_at = (clock.now() + timedelta(minutes=5)).isoformat()
    github["mint"].side_effect = [
        httpx.Response(201, json={"token": "t", "expires_at": expires_at})
    ]
    github.get("/repos/o/r").respond(404)

    with pytest.raises(Refusal):
        Client(API, "o/r", app.token_for("o/r"), clock).get("")


def test_plan_limit_is_not_retried_with_new_token(app, github, clock):
    client, start = Client(API, "o/r", app.token_for("o/r"), clock), clock.now()
    github.get("/repos/o/r/rules").respond(403, json={"message": "Upgrade to GitHub Pro."})

    with pytest.raises(Refusal):
        client.get("/rules")

    assert clock.now() == start
