import httpx
import pytest
import respx
from starlette.testclient import TestClient

from bot.app.credentials import Hosts, Keyring
from bot.app.manifest import Choices
from bot.app.registration import Registration
from bot.errors import BadInput, FactoryError
from tests.support.clock import VirtualClock

GITHUB = "http://127.0.0.1:9"
APP = {"id": 7, "name": "Ours", "slug": "ours", "html_url": GITHUB, "pem": "key"}


@pytest.fixture
def conversion():
    with respx.mock(assert_all_called=False) as github:
        yield github.post(f"{GITHUB}/app-manifests/abc/conversions")


@pytest.fixture
def flow(tmp_path):
    return Registration(Choices(), Hosts(GITHUB, GITHUB), Keyring(tmp_path), VirtualClock())


def come_back(flow):
    return TestClient(flow.app).get(f"/created{flow.start_path[1:]}&code=abc")


@pytest.mark.parametrize("path", ["/", "/created?code=abc", "/created?code=abc&state=é"])
def test_a_visit_without_the_right_state_learns_and_changes_nothing(flow, conversion, path):
    assert TestClient(flow.app).get(path).status_code == 403
    assert not conversion.called


def test_a_reload_tries_again_after_an_outage_and_never_after_success(flow, conversion):
    created = httpx.Response(201, json=APP | {"webhook_secret": None})
    conversion.side_effect = [
        httpx.Response(502),
        httpx.Response(201, text="<html>Sign in"),
        created,
    ]

    assert [come_back(flow).status_code for _ in range(4)] == [502, 502, 200, 200]
    assert (flow.wait().folder / "FACTORY_APP_PRIVATE_KEY").read_text() == "key"
    assert not flow.wait().has_webhook_secret


def test_a_code_that_github_refuses_ends_the_wait_with_advice(flow, conversion):
    conversion.respond(404, json={"message": "Not Found"})
    come_back(flow)
    with pytest.raises(FactoryError, match="generate a private key"):
        flow.wait()


@pytest.mark.parametrize("answer", ['["the-key"]', '{"pem": "the-key"}'])
def test_an_answer_that_is_no_app_ends_the_wait_and_is_not_quoted(flow, conversion, answer):
    conversion.respond(201, text=answer)
    page = come_back(flow)
    with pytest.raises(FactoryError, match="was not an App") as failure:
        flow.wait()
    assert "the-key" not in f"{page.text} {failure.value}"


@pytest.mark.parametrize(
    "url",
    ["example.com", "https://[", "http://LOCALHOST:8080", "https://127.0.0.1/", "https://[::1]/"],
)
def test_a_webhook_url_that_github_cannot_reach_is_refused_at_once(url):
    with pytest.raises(BadInput, match="that GitHub can reach"):
        Choices(webhook_url=url)
