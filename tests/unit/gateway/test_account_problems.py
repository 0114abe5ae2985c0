"""The errors are shaped as the vendors document them. Some of their words are made up."""

import pytest
from starlette.responses import HTMLResponse, JSONResponse

from bot.errors import FactoryError, MalformedResponse, NotSetUp, Unavailable
from bot.workspace.gateway.api_errors import Filtered


def anthropic(message, kind="invalid_request_error", code=None):
    details = {"details": {"error_code": code}} if code else {}
    return {"type": "error", "error": {"type": kind, "message": message, **details}}


def openai(code, kind="insufficient_quota"):
    return {"error": {"message": "No.", "type": kind, "code": code}}


def says(message, **more):
    return {"error": {"message": message, **more}}


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (400, anthropic("You have reached your specified API usage limits."), "spend limit"),
        (400, anthropic("You have reached your specified workspace API usage limits"), "spend l"),
        (429, anthropic("No.", "rate_limit_error", "enforced_spend_limit_reached"), "spend limit"),
        (429, anthropic("No.", "rate_limit_error", "contract_spend_limit_reached"), "spend limit"),
        (400, anthropic("anthropic-workspace-id is required."), "set ANTHROPIC_WORKSPACE_ID"),
        (400, anthropic("This model requires 30-day data retention."), "such as claude-opus-5-5"),
        (403, [{"error": {"code": 403, "message": "Enable data sharing."}}], "data retention"),
        (400, anthropic("No.", code="organization_on_hold"), "on hold"),
        (400, anthropic("No.", code="inference_geo_required"), "inference region"),
        (400, anthropic("No.", code="claude_code_version_too_old"), "too old"),
        (404, anthropic("model: the-model", "not_found_error"), "the-model was not found"),
        (400, {"message": "The provided model identifier is invalid."}, "the-model was not found"),
        (404, {"error": {"code": "DeploymentNotFound", "message": "No."}}, "was not found"),
        (429, openai("credit_balance_exhausted"), "cannot pay"),
        (429, openai(None), "cannot pay"),
        (429, openai("project_spend_limit_exceeded"), "spend limit"),
        (429, openai("organization_usage_limit_exceeded"), "spend limit"),
        (429, openai("api_key_spend_limit_exceeded"), "spend limit"),
        (429, says("You exceeded your current quota."), "cannot pay"),
        (429, openai("429", "budget_exceeded"), "spend limit"),
        (400, says("Budget has been exceeded! Current cost: 10.5"), "spend limit"),
        (400, says("ExceededBudget: End User=a over budget."), "spend limit"),
        (400, {"message": "Invocation with on-demand throughput isn't supported."}, "profile"),
        (400, [says("Publisher Model `a` is not servable in region b.")], "was not found"),
        (400, says("Model Not Exist"), "was not found"),
        (400, says("No.", code="unknown_model"), "was not found"),
        (400, [says("API key not valid. Please pass a valid API key.")], "refused the key"),
        (
            400,
            says("Provider returned error", metadata={"raw": "Low credit balance"}),
            "cannot pay",
        ),
    ],
)
def test_an_account_problem_is_named_with_its_fix_and_not_tried_again(
    open_gateway, upstream, status, body, words
):
    gateway, client = open_gateway()
    upstream.response = JSONResponse(body, status)

    answer = client.post("/v1/messages", json={"model": "the-model"})

    assert isinstance(gateway.last_error, NotSetUp)
    assert words in str(gateway.last_error)
    assert (len(upstream.requests), answer.headers["x-should-retry"]) == (1, "false")


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, anthropic("Too many tokens a minute.", "rate_limit_error"), Unavailable),
        (429, openai("rate_limit_exceeded", "requests"), Unavailable),
        (500, anthropic("The credit balance service is down.", "api_error"), Unavailable),
        (400, anthropic("messages: Field required"), FactoryError),
        (429, says("Too many input tokens per minute."), Unavailable),
        (500, says("Failed to parse input at pos 0: prompt is too long"), MalformedResponse),
        (429, [says("You exceeded your current quota.\nPlease retry in 17.3s.")], Unavailable),
        (400, says("[{'msg': 'Field required', 'input': 'Add a spend limit.'}]"), FactoryError),
        (400, says("No.", code="content_filter"), Filtered),
        (400, anthropic("Output blocked by content filtering policy"), Filtered),
        (403, says('It requires moderation. Your input was flagged for "violence".'), Filtered),
    ],
)
def test_other_errors_are_no_account_problem(open_gateway, upstream, no_pauses, status, body, kind):
    gateway, client = open_gateway()
    upstream.response = JSONResponse(body, status)

    client.post("/v1/messages", json={})

    assert type(gateway.last_error) is kind


def test_a_problem_inside_a_stream_counts_until_a_call_succeeds(open_gateway, upstream):
    gateway, client = open_gateway()
    upstream.streams(anthropic("No.", "rate_limit_error", "enforced_spend_limit_reached"))
    client.post("/v1/messages", json={})
    assert "spend limit" in str(gateway.last_error)

    upstream.response = JSONResponse(upstream.message)
    client.post("/v1/messages", json={})
    assert gateway.last_error is None


@pytest.mark.parametrize(
    "response",
    [
        HTMLResponse("<!DOCTYPE html>"),
        HTMLResponse("", 308, {"location": "/elsewhere"}),
        HTMLResponse("404 page not found", 404),
        JSONResponse({"detail": "Not Found"}, 404),
        HTMLResponse("", 405),
    ],
    ids=lambda response: str(response.status_code),
)
def test_an_address_without_a_model_api_is_named(open_gateway, upstream, response):
    gateway, client = open_gateway()
    upstream.response = response

    client.post("/v1/messages", json={})

    assert isinstance(gateway.last_error, NotSetUp)
    assert "Check its base URL" in str(gateway.last_error)


@pytest.mark.parametrize("setting", ["socks://me:hunter2@127.0.0.1:1", "http://me:hunter2@:x"])
def test_a_proxy_that_cannot_be_used_is_named(open_gateway, upstream, setting):
    upstream.environ |= {"ALL_PROXY": setting, "ANTHROPIC_BASE_URL": "http://127.0.0.2:1"}
    gateway, client = open_gateway()

    answer = client.post("/v1/messages", json={})

    assert isinstance(gateway.last_error, NotSetUp)
    assert "ALL_PROXY" in answer.text
    assert "hunter2" not in answer.text
