import subprocess
import sys

import httpx
import pytest
from starlette.responses import JSONResponse, Response

from bot.errors import NotSetUp
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway, Provider
from bot.workspace.gateway.request_filter import objections

URL = "http://127.0.0.2/secret"


@pytest.mark.parametrize(("header", "scheme"), [("x-api-key", ""), ("authorization", "Bearer ")])
def test_the_token_is_swapped_for_the_key_in_the_same_form(open_gateway, upstream, header, scheme):
    gateway, client = open_gateway()
    token = gateway.access().token
    client.headers = {header: scheme + token, "anthropic-beta": "new"}

    assert client.post("/v1/messages?beta=true", json={}).json() == upstream.message
    (seen,) = upstream.requests
    assert (seen.url.path, seen.url.query) == ("/api/v1/messages", "beta=true")
    assert (seen.headers[header], seen.headers["anthropic-beta"]) == (scheme + upstream.key, "new")
    assert token not in str(seen.headers)
    assert gateway.cost_usd == pytest.approx(2)


def test_only_model_calls_with_the_token_pass(open_gateway, upstream):
    gateway, client = open_gateway()
    gateway.access(Provider.OPENAI)

    assert client.post("/v1/messages", headers={"authorization": "wrong"}).status_code == 401
    assert client.post("/v1/responses", json={}).status_code == 401
    assert client.get("/v1/messages").status_code == 403
    assert client.post("/v1/messages/batches").status_code == 403
    assert client.post("/v1/messages", content="[not json").status_code == 400
    assert upstream.requests == []
    assert client.post("/v1/messages/count_tokens", json={}).status_code == 200
    assert gateway.cost_usd == 0


@pytest.mark.parametrize("path", ["/v1/responses", "/v1/chat/completions"])
def test_openai_is_called_below_its_base_url_and_on_no_other_account(open_gateway, upstream, path):
    _, client = open_gateway(Provider.OPENAI)

    assert client.post("/v1/files", json={}).status_code == 403
    assert client.post(path, json={}, headers={"openai-project": "other"}).status_code == 200
    (seen,) = upstream.requests
    assert seen.url.path == f"/openai{path}"
    assert seen.headers["authorization"] == f"Bearer {upstream.key}"
    assert "openai-project" not in seen.headers


def turn(block):
    return {"messages": [{"role": "user", "content": [block]}]}


@pytest.mark.parametrize(
    "body",
    [
        {"background": True},
        {"service_tier": "priority"},
        {"speed": "fast"},
        {"prompt": {"id": "stored"}},
        {"web_search_options": {}},
        {"model": "gpt-5-search-api"},
        {"mcp_servers": [{"name": "remote"}]},
        {"tools": [{"type": "web_fetch_20250910"}]},
        {"tools": [{"type": "code_execution_20250825"}]},
        {"tools": [{"type": "not_invented_yet"}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
        {"type": "tool_use", "input": [{"content": [{"type": "input_file", "file_url": URL}]}]},
        turn({"type": "tool_addition", "tool": {"definition": {"type": "web_search_20250305"}}}),
        turn({"type": "tool_result", "content": [{"source": {"type": "url", "url": URL}}]}),
        turn({"type": "image_url", "image_url": {"url": URL}}),
    ],
)
def test_what_gets_round_the_meter_or_the_network_setting_is_found(body):
    assert list(objections(body))


@pytest.mark.parametrize(
    "body",
    [
        {"background": False, "service_tier": "auto"},
        {"tools": [{"name": "Bash", "input_schema": {"properties": {"tools": {"type": "array"}}}}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "custom"}]}, {"type": "tool_search"}]},
        turn({"type": "tool_use", "input": {"url": URL}}),
        turn({"type": "input_image", "image_url": "data:image/png;base64,AAAA"}),
    ],
)
def test_the_callers_own_tools_and_data_pass(body):
    assert list(objections(body)) == []


def test_the_provider_gets_only_what_was_screened(open_gateway, upstream):
    _, client = open_gateway(Provider.OPENAI)

    refused = client.post("/v1/responses", json={"tools": [{"type": "web_search"}]})
    client.post("/v1/responses", content='{"background": true, "background": false}')

    assert (refused.status_code, "web_search" in refused.text) == (400, True)
    (seen,) = upstream.requests
    assert int(seen.headers["content-length"]) == len('{"background":false}')


def test_an_error_passes_through_with_its_retry_after_and_is_free(open_gateway, upstream):
    gateway, client = open_gateway()
    upstream.response = JSONResponse({"error": "slow down"}, 429, {"retry-after": "700"})

    answer = client.post("/v1/messages", json={})

    assert (answer.status_code, answer.headers["retry-after"]) == (429, "700")
    assert answer.json() == {"error": "slow down"}
    assert gateway.cost_usd == 0


@pytest.mark.parametrize("headers", [{}, {"retry-after": "0.01"}])
def test_a_short_rate_limit_is_waited_out_for_every_client(
    open_gateway, upstream, no_pauses, headers
):
    gateway, client = open_gateway()
    upstream.first = [JSONResponse({"error": "slow down"}, 429, headers)] * 2

    assert client.post("/v1/messages", json={}).status_code == 200
    assert (gateway.cost_usd, gateway.last_error) == (pytest.approx(2), None)


def test_the_workspace_id_is_added_and_cannot_be_chosen_by_the_room(open_gateway, upstream):
    upstream.environ["ANTHROPIC_WORKSPACE_ID"] = "wrkspc_ours\n"
    _, client = open_gateway()

    client.post("/v1/messages", json={}, headers={"anthropic-workspace-id": "wrkspc_other"})

    assert upstream.requests[0].headers.getlist("anthropic-workspace-id") == ["wrkspc_ours"]


def test_an_error_that_quotes_the_key_arrives_without_it(open_gateway, upstream):
    _, client = open_gateway()

    upstream.response = Response(
        f"Bad {upstream.key} sk-ab***yz", 401, {"request-id": upstream.key}
    )
    whole = client.post("/v1/messages", json={})
    upstream.streams({"type": "error", "error": {"message": f"Bad {upstream.key}"}})
    streamed = client.post("/v1/messages", json={})

    assert (whole.status_code, whole.text) == (401, "Bad [redacted] [redacted]")
    assert upstream.key not in str(whole.headers)
    assert '"Bad [redacted]"' in streamed.text


def test_an_api_that_is_down_is_a_bad_gateway_and_free(open_gateway, upstream):
    with serve_on_loopback(Response()) as url:
        upstream.environ["ANTHROPIC_BASE_URL"] = url
    gateway, client = open_gateway()

    assert client.post("/v1/messages", json={}).status_code == 502
    assert gateway.cost_usd == 0


def test_a_closed_gateway_is_gone_with_its_calls(open_gateway, upstream):
    gateway, client = open_gateway()
    upstream.streams({"message": upstream.message}, endless=True)

    with client.stream("POST", "/v1/messages", json={}) as answer:
        lines = answer.iter_lines()
        assert any("usage" in line for line in lines)
        gateway.__exit__()
        with pytest.raises(httpx.RemoteProtocolError):
            list(lines)

    assert upstream.hung_up.wait(5)
    assert gateway.cost_usd >= 2
    with pytest.raises(httpx.ConnectError):
        client.post("/v1/messages", json={})


@pytest.mark.parametrize(
    ("provider", "variable"),
    [(Provider.ANTHROPIC, "ANTHROPIC_API_KEY"), (Provider.OPENAI, "OPENAI_API_KEY")],
)
def test_a_key_is_needed_only_when_a_model_is(provider, variable):
    assert Gateway({variable: "dummy"}).has_key(provider)
    with Gateway({variable: " "}) as gateway:
        assert (gateway.cost_usd, gateway.has_key(provider)) == (0, False)
        with pytest.raises(NotSetUp, match=f"set {variable}"):
            gateway.access(provider)


def test_a_job_that_calls_no_model_loads_no_slow_library():
    code = "import sys, bot.jobs.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"anthropic", "openai", "genai_prices", "starlette", "uvicorn"} & set(loaded)
