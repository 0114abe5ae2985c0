from concurrent.futures import ThreadPoolExecutor

import pytest
from genai_prices import Usage
from pydantic_core import to_json
from starlette.responses import JSONResponse

from bot.config import Config, Price
from bot.config.roles import ROLES
from bot.workspace.gateway import Gateway, Provider
from bot.workspace.gateway.meter import Call
from bot.workspace.gateway.prices import price_usd
from bot.workspace.gateway.routes import ROUTES, ModelCall
from bot.workspace.gateway.upstream import Loan

MILLION = 1_000_000
GPT = "gpt-6.1-sol"  # for a million tokens: $2 in, $0.10 cached, $10 out
NO_TOKENS = {"input_tokens": 0, "output_tokens": 0}
LONG_REQUEST = {"model": "claude-sonnet-5-6", "system": "abc" * 100_000}  # $0.20 to read


def call_of(model, size, prices=None, path="/v1/messages", **body):
    loan = Loan(Gateway({"ANTHROPIC_API_KEY": "dummy"}).upstream(Provider.ANTHROPIC), "dev")
    return Call(ModelCall(ROUTES[path], {"model": model, **body}, {}), size, loan, prices or {})


def cost_of(model, usage, prices=None, answered_as=None):
    call = call_of(model, 3_000, prices)
    call.read_whole(to_json({"model": answered_as or model, "usage": NO_TOKENS | usage}))
    return call.cost_usd


@pytest.mark.parametrize(
    ("model", "usage", "usd"),
    [
        ("claude-opus-5-6", {"input_tokens": MILLION, "output_tokens": MILLION}, 24),
        ("claude-opus-5-5", {"cache_read_input_tokens": MILLION}, 0.2),
        ("claude-opus-5-5", {"cache_creation_input_tokens": MILLION}, 5),
        (
            "claude-opus-5-5",
            {
                "cache_creation_input_tokens": MILLION,
                "cache_creation": {"ephemeral_1h_input_tokens": MILLION},
            },
            8,
        ),
        (
            "claude-opus-5-5",
            {"iterations": [NO_TOKENS | {"type": "compaction", "input_tokens": MILLION}]},
            4,
        ),
        ("a-model-nobody-knows", {"output_tokens": MILLION}, 50),
        ("anthropic.claude-sonnet-5-6", {"output_tokens": MILLION}, 10),
        ("global.anthropic.claude-sonnet-5-6-v1:0", {"output_tokens": MILLION}, 10),
        ("us.anthropic.claude-sonnet-5-6", {"output_tokens": MILLION}, 11),
        ("anthropic/claude-sonnet-5.6", {"output_tokens": MILLION}, 10),
        ("claude-haiku-4-5@20251001", {"output_tokens": MILLION}, 5),
        ("claude-sonnet-5-6", {"output_tokens": MILLION, "inference_geo": "us"}, 11),
        ("some/model", {"output_tokens": MILLION, "cost": 0.25}, 0.25),
        (
            "claude-sonnet-5-6",
            {
                "output_tokens": MILLION,
                "iterations": [
                    NO_TOKENS
                    | {"type": "message", "model": "claude-opus-5-6", "input_tokens": MILLION},
                    NO_TOKENS | {"type": "fallback_message", "output_tokens": MILLION},
                ],
            },
            4 + 10,
        ),
    ],
)
def test_each_kind_of_token_has_its_price_and_no_model_is_free(model, usage, usd):
    assert cost_of(model, usage) == pytest.approx(usd)


@pytest.mark.parametrize("usage", [{}, {"input_tokens": "many"}, {"input_tokens": -MILLION}])
def test_a_count_that_makes_no_sense_is_replaced_by_an_estimate(usage):
    assert cost_of("claude-sonnet-5-6", usage) == pytest.approx(0.002, abs=0.001)


def test_a_price_in_the_config_comes_first_under_the_name_that_was_asked_for():
    kinds = ("input", "output", "cache_read_input", "cache_creation_input")
    usage = {f"{kind}_tokens": MILLION for kind in kinds}
    prices = {"mine": Price(input=1, output=100, cache_read=0.5)}

    assert cost_of("mine", usage, prices, "claude-opus-5-5") == pytest.approx(1 + 100 + 0.5 + 2)


@pytest.mark.parametrize(
    ("cache_write", "expected_usd"), [(1.25, 1.25 + 2), (3, 3 + 3), (None, 2 + 2)]
)
def test_one_hour_cache_write_costs_at_least_twice_the_configured_input(cache_write, expected_usd):
    by_ttl = {"ephemeral_5m_input_tokens": MILLION, "ephemeral_1h_input_tokens": MILLION}
    usage = {"cache_creation_input_tokens": 2 * MILLION, "cache_creation": by_ttl}
    prices = {"mine": Price(input=1, output=100, cache_write=cache_write)}

    assert cost_of("mine", usage, prices) == pytest.approx(expected_usd)


def test_streamed_one_hour_cache_write_keeps_its_ttl_after_the_final_count(open_gateway, upstream):
    gateway, client = open_gateway()
    totals = NO_TOKENS | {"cache_creation_input_tokens": MILLION}
    opening = totals | {"cache_creation": {"ephemeral_1h_input_tokens": MILLION}}
    upstream.streams(
        {"message": {"model": "claude-sonnet-5-6", "usage": opening}}, {"usage": totals}
    )

    client.post("/v1/messages", json={})

    assert gateway.cost_usd == pytest.approx(4)


@pytest.mark.parametrize(
    ("response_model", "usage", "prices", "warning_count"),
    [
        ("alias", {}, {}, 1),
        ("claude-opus-5-6", {}, {}, 0),
        ("alias", {"cost": 0.25}, {}, 0),
        ("alias", {}, {"alias": Price(input=0, output=0)}, 0),
    ],
)
def test_unknown_price_is_logged_once(
    open_gateway, upstream, caplog, response_model, usage, prices, warning_count
):
    gateway, client = open_gateway(prices=prices)
    upstream.response = JSONResponse({"model": response_model, "usage": NO_TOKENS | usage})

    with gateway:  # closing it waits until each call is settled
        for _ in range(2):
            client.post("/v1/messages", json={"model": "alias"})

    assert caplog.text.count("alias has no known price") == warning_count


@pytest.mark.parametrize("model", sorted({Config().model_for(it).name for it in ROLES}))
def test_each_default_model_has_a_price_of_its_own(model):
    usage = Usage(output_tokens=1_000)

    assert 0 < price_usd([model], usage, {}) < price_usd(["unknown"], usage, {})


def test_the_final_count_of_a_stream_wins_however_the_chunks_fall(open_gateway, upstream):
    gateway, client = open_gateway()
    final = {"usage": {"output_tokens": MILLION, "input_tokens": None}}
    upstream.streams({"message": upstream.message}, {"delta": {"text": "Hello"}}, final)

    client.post("/v1/messages", json={})

    assert gateway.cost_usd == pytest.approx(2 + 10)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("path", "read", "written"),
    [("/v1/responses", "input", "output"), ("/v1/chat/completions", "prompt", "completion")],
)
def test_openai_counts_cached_and_reasoning_tokens_once(
    open_gateway, upstream, path, read, written, stream
):
    gateway, client = open_gateway(Provider.OPENAI)
    usage = {
        f"{read}_tokens": 200_000,
        f"{read}_tokens_details": {"cached_tokens": 100_000},
        f"{written}_tokens": 100_000,
        f"{written}_tokens_details": {"reasoning_tokens": 90_000},
    }
    answer = {"model": GPT, "usage": usage}
    if not stream:
        upstream.response = JSONResponse(answer)
    elif path == "/v1/responses":
        upstream.streams({"response": {"usage": None}}, {"delta": "Hi"}, {"response": answer})
    else:
        upstream.streams({"choices": [{"delta": {"content": "Hi"}}], "usage": None}, answer)

    client.post(path, json={"model": GPT, "stream": stream})

    assert gateway.cost_usd == pytest.approx(0.2 + 0.01 + 1)


def test_a_chat_stream_is_made_to_report_its_usage(open_gateway, upstream):
    _, client = open_gateway(Provider.OPENAI)

    body = {"stream": True, "stream_options": {"include_usage": False}}
    client.post("/v1/chat/completions", json=body)

    assert upstream.bodies == [{"stream": True, "stream_options": {"include_usage": True}}]


@pytest.mark.parametrize("stream", [True, False])
def test_an_answer_without_usage_is_estimated_from_the_request(open_gateway, upstream, stream):
    gateway, client = open_gateway()
    upstream.response = JSONResponse({})
    if stream:
        upstream.streams()

    client.post("/v1/messages", json=LONG_REQUEST)

    assert gateway.cost_usd == pytest.approx(0.2, abs=0.01)


def test_a_stream_arrives_as_it_comes_and_hanging_up_ends_it_but_is_paid_for(
    open_gateway, upstream
):
    gateway, client = open_gateway()
    upstream.streams(
        {"message": upstream.message}, {"delta": {"text": "abc" * 1_000}}, endless=True
    )

    with client.stream("POST", "/v1/messages", json={}) as answer:
        assert any("abc" in line for line in answer.iter_lines())

    assert upstream.hung_up.wait(5)
    assert gateway.cost_usd == pytest.approx(2.01, abs=0.001)


def test_hanging_up_before_the_first_event_is_paid_for_and_frees_the_turn(open_gateway, upstream):
    gateway, client = open_gateway(budget_usd=0.1)
    upstream.streams(endless=True)

    with client.stream("POST", "/v1/messages", json=LONG_REQUEST):
        pass

    assert client.post("/v1/messages", json={}).status_code == 402
    assert gateway.cost_usd == pytest.approx(0.2, abs=0.01)


def test_reasoning_that_was_never_shown_is_estimated_by_the_clock(monkeypatch):
    monkeypatch.setattr("bot.workspace.gateway.meter.monotonic", iter([0, 100]).__next__)

    assert call_of(GPT, 0, path="/v1/responses").cost_usd == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    ("body", "expected_tokens"),
    [
        ({"max_tokens": 1_000}, 1_000),
        ({"max_output_tokens": 1_000}, 1_000),
        ({"max_completion_tokens": 1_000}, 1_000),
        ({"max_tokens": 1, "max_completion_tokens": 1_000}, 1_000),
        *(({"max_tokens": it}, 360_001) for it in (MILLION, None, -1, 0, True, "1")),
    ],
)
def test_estimate_is_capped_at_the_output_limit(monkeypatch, body, expected_tokens):
    monkeypatch.setattr("bot.workspace.gateway.meter.monotonic", iter([0, 3_600]).__next__)
    call = call_of(GPT, 0, path="/v1/chat/completions", **body)

    call.read_line(b": keep-alive")

    assert call.cost_usd == pytest.approx(expected_tokens * 10 / MILLION)


def test_last_price_warning_describes_only_the_latest_call(open_gateway, upstream):
    gateway, client = open_gateway()
    assert gateway.last_price_warning is None

    upstream.streams({"message": {"usage": NO_TOKENS}})
    client.post("/v1/messages", json={"model": "team-model"})
    assert "team-model has no known price" in gateway.last_price_warning

    client.post("/v1/messages", json={"model": "claude-opus-5-6"})
    assert gateway.last_price_warning is None


def test_parallel_calls_overshoot_the_budget_by_one_call_at_most(open_gateway, upstream):
    gateway, client = open_gateway(budget_usd=5)

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: client.post("/v1/messages", json={}), range(8)))

    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [402] * 5
    assert (gateway.cost_usd, gateway.out_of_budget) == (pytest.approx(6), True)
    assert len(upstream.requests) == 3


def test_more_is_reserved_only_when_the_allowance_is_spent(open_gateway):
    asked = []

    def reserve(spent):
        asked.append(spent)
        return min(spent + 3, 6)

    gateway, client = open_gateway(reserve=reserve, budget_usd=1)
    for _ in range(3):
        assert client.post("/v1/messages", json={}).status_code == 200
    assert not gateway.out_of_budget

    assert client.post("/v1/messages", json={}).headers["x-should-retry"] == "false"
    assert (asked, gateway.out_of_budget) == ([0, 4, 6], True)


def test_a_reservation_that_fails_is_an_outage_and_not_the_end_of_the_budget(
    open_gateway, upstream
):
    def reserve(spent):
        raise OSError

    gateway, client = open_gateway(reserve=reserve)

    assert client.post("/v1/messages", json={}).status_code == 503
    assert (upstream.requests, gateway.out_of_budget) == ([], False)


def test_a_price_of_nothing_is_kept():
    assert cost_of("mine", {"output_tokens": MILLION}, {"mine": Price(input=0, output=0)}) == 0


def test_each_call_is_charged_to_the_role_whose_token_made_it(open_gateway):
    gateway, client = open_gateway()
    as_qa = {"authorization": f"Bearer {gateway.access(role='qa').token}"}

    for headers in (None, as_qa, as_qa):
        client.post("/v1/messages", json={}, headers=headers)

    assert gateway.cost_by_role == pytest.approx({"dev": 2, "qa": 4})
