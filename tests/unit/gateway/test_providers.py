"""Each provider through the real gateway and the vendors' real libraries, against stand-ins."""

import json
import sys
import time

import anthropic
import httpx
import pytest
import time_machine

from bot.config import Config, Price, Provider
from bot.config.roles import ROLES
from bot.errors import NotSetUp, Unavailable
from bot.workspace.gateway import Gateway
from bot.workspace.gateway.runner_network import tls_context
from tests.support.clouds import (
    OIDC,
    SIGN_INS,
    authority_file,
    aws,
    azure,
    clouds,
    github,
    google,
    makers,
    provider_of,
)
from tests.support.clouds.vendor import bearer

__all__ = ["authority_file", "clouds"]

MODEL = "claude-sonnet-5-6"
MANTLE_MODEL = "claude-sonnet-5-5"
OWN_HOST = "models.acme.invalid"
QUESTION = {"max_tokens": 100, "messages": [{"role": "user", "content": "Hello?"}]}
CLAUDE_SIGN_INS = [name for name in SIGN_INS if provider_of(name) is not Provider.OPENAI]
AUDIENCES = {
    "anthropic-oidc": "https://api.anthropic.com",
    "bedrock-oidc": "sts.amazonaws.com",
    "vertex-oidc": f"https://iam.googleapis.com/{google.POOL}",
    "foundry-oidc": "api://AzureADTokenExchange",
}
TOKEN_SERVICES = [
    *((sign_in, github.HOST) for sign_in in AUDIENCES),
    ("anthropic-oidc", "api.anthropic.com"),
    ("bedrock-oidc", aws.STS),
    ("vertex-oidc", google.STS),
    ("vertex-oidc-account", google.IAM),
    ("vertex-key-file", google.OAUTH),
    ("foundry-oidc", azure.ENTRA),
    ("foundry-secret", azure.ENTRA),
]


class Caller:
    """A client of the gateway, on a runner that signs in so."""

    def __init__(self, clouds, sign_in, config=None, provider=None, **changes):
        self.gateway = clouds.gateway(sign_in, config, **changes)
        self.access = self.gateway.access(provider or provider_of(sign_in))

    def post(self, path, body, version="2023-06-01"):
        headers = {"x-api-key": self.access.token, "anthropic-version": version}
        url = self.access.url + path
        return httpx.post(url, json=body, headers=headers, trust_env=False, verify=tls_context({}))

    def ask(self, model=MODEL, **more):
        return self.post("/v1/messages", QUESTION | {"model": model} | more)

    def error(self):
        """What the job is told when a call fails."""
        assert not self.ask().is_success
        return self.gateway.last_error


@pytest.mark.parametrize("sign_in", CLAUDE_SIGN_INS)
def test_each_way_to_sign_in_gives_answers_streams_and_counts(clouds, sign_in):
    caller = Caller(clouds, sign_in)
    count_model = MANTLE_MODEL if provider_of(sign_in) is Provider.BEDROCK else MODEL
    whole, streamed = caller.ask(), caller.ask(stream=True)
    count = caller.post("/v1/messages/count_tokens?beta=true", QUESTION | {"model": count_model})

    assert whole.json()["content"][-1]["text"] == "Hello."
    assert "message_stop" in streamed.text
    assert count.json()["input_tokens"] > 0
    assert caller.gateway.cost_usd > 0
    sent = "".join(str(request.headers.raw) for request in clouds.internet.requests)
    assert caller.access.token not in sent


def test_openai_takes_its_key(clouds):
    body = {"model": Config().models.codex, "input": [{"role": "user", "content": "Hello?"}]}
    answer = Caller(clouds, "openai-key").post("/v1/responses", body | {"store": False})
    assert answer.json()["output"][-1]["content"][0]["text"] == "Hello."


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({"COMPATIBLE_BASE_URL": f"https://{OWN_HOST}/v1", "COMPATIBLE_API_KEY": "own"}, "own"),
        ({"COMPATIBLE_BASE_URL": f"https://{OWN_HOST}/v1"}, None),
        ({"OPENAI_BASE_URL": f"https://{OWN_HOST}/v1"}, makers.OPENAI_KEY),
    ],
)
def test_a_compatible_server_gets_only_the_key_that_goes_with_its_url(clouds, variables, sent):
    clouds.internet.hosts[OWN_HOST] = lambda request: httpx.Response(200, json={})
    caller = Caller(clouds, "openai-key", provider=Provider.COMPATIBLE, **variables)
    assert caller.post("/v1/chat/completions", QUESTION | {"model": "qwen"}).is_success
    (request,) = clouds.internet.requests
    assert (request.url, bearer(request)) == (f"https://{OWN_HOST}/v1/chat/completions", sent)


@pytest.mark.parametrize(
    ("sign_in", "name", "host", "path"),
    [
        ("anthropic-oidc", "ANTHROPIC_BASE_URL", "api.anthropic.com", ""),
        ("bedrock-oidc", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", aws.MANTLE, "/anthropic"),
        ("bedrock-oidc", "ANTHROPIC_BEDROCK_BASE_URL", aws.RUNTIME, ""),
        ("vertex-oidc", "ANTHROPIC_VERTEX_BASE_URL", google.LOCATIONS["global"], "/v1"),
        ("foundry-oidc", "ANTHROPIC_FOUNDRY_BASE_URL", azure.FOUNDRY, "/anthropic"),
    ],
)
def test_a_private_endpoint_replaces_the_public_one(clouds, sign_in, name, host, path):
    clouds.internet.hosts[OWN_HOST] = clouds.internet.hosts.pop(host)
    caller = Caller(clouds, sign_in, **{name: f"https://{OWN_HOST}{path}/"})
    assert caller.ask(MANTLE_MODEL if host == aws.MANTLE else MODEL).is_success


def test_bedrock_takes_a_session_that_an_earlier_step_has_made(clouds):
    token = clouds.aws.issue("session-", 3600)
    clouds.aws.keys[aws.KEY_ID] = (aws.SECRET, token)
    assert Caller(clouds, "bedrock-access-key", AWS_SESSION_TOKEN=token).ask().is_success


def test_bedrock_takes_the_runners_own_profile(clouds, tmp_path, monkeypatch):
    file = tmp_path / "credentials"
    file.write_text(
        f"[default]\naws_access_key_id={aws.KEY_ID}\naws_secret_access_key={aws.SECRET}"
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    assert Caller(clouds, "bedrock-oidc", AWS_ROLE_ARN="").ask().is_success


def test_vertex_takes_the_runners_own_login(clouds, tmp_path, monkeypatch):
    (tmp_path / "key.json").write_text(google.key_file())
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    assert Caller(clouds, "vertex-key-file", GOOGLE_CREDENTIALS="").ask().is_success


@pytest.mark.parametrize(
    ("stored", "federated"),
    [
        ("anthropic-key", "anthropic-oidc"),
        ("bedrock-key", "bedrock-oidc"),
        ("bedrock-access-key", "bedrock-oidc"),
        ("vertex-key-file", "vertex-oidc"),
        ("foundry-key", "foundry-oidc"),
        ("foundry-secret", "foundry-oidc"),
    ],
)
def test_a_stored_key_goes_before_oidc(clouds, stored, federated):
    assert Caller(clouds, federated, **SIGN_INS[stored]).ask().is_success
    assert clouds.github.issued == []


@pytest.mark.parametrize("sign_in", dict(TOKEN_SERVICES))
def test_credentials_are_kept_and_renewed_through_six_hours(clouds, sign_in):
    caller = Caller(clouds, sign_in)

    def ask_and_count_tokens():
        assert caller.ask().is_success, caller.gateway.last_error
        return sum(len(vendor.issued) for vendor in clouds.vendors)

    with time_machine.travel(time.time()) as clock:
        for _ in range(13):
            ask_and_count_tokens()
            clock.shift(29 * 60)  # so a token of an hour is met when it is about to expire
        issued = ask_and_count_tokens()
        clock.shift(60)
        assert ask_and_count_tokens() == issued >= 6


@pytest.mark.parametrize("sign_in", AUDIENCES)
def test_a_refused_oidc_token_is_described_and_not_shown(clouds, sign_in, caplog):
    clouds.github.subject = "repo:acme/shop:ref:refs/heads/other"
    caller = Caller(clouds, sign_in)
    answer, error = caller.ask(), caller.gateway.last_error

    assert (answer.status_code, answer.headers["x-should-retry"]) == (401, "false")
    assert isinstance(error, NotSetUp)
    assert f"subject `{clouds.github.subject}` and the audience `{AUDIENCES[sign_in]}`" in str(
        error
    )
    assert clouds.credentials_in(f"{answer.text} {error} {caplog.text}") == []
    assert caller.gateway.cost_usd == 0


@pytest.mark.parametrize("status", [429, 503, None])
@pytest.mark.parametrize(("sign_in", "host"), TOKEN_SERVICES)
def test_a_token_services_outage_is_one_that_passes(clouds, sign_in, host, status):
    caller = Caller(clouds, sign_in)
    clouds.internet.outages[host] = status
    assert isinstance(caller.error(), Unavailable)
    assert len(clouds.internet.requests_to(host)) == 1  # every other call waits meanwhile
    assert caller.gateway.cost_usd == 0

    clouds.internet.outages.clear()
    assert caller.ask().is_success


@pytest.mark.parametrize("code", ["Throttling", "IDPCommunicationError"])
def test_aws_reports_some_outages_as_bad_requests(clouds, code):
    clouds.internet.hosts[aws.STS] = lambda request: aws.sts_refusal(400, code, "Later.").response
    assert isinstance(Caller(clouds, "bedrock-oidc").error(), Unavailable)


@pytest.mark.parametrize(("sign_in", "host"), [*TOKEN_SERVICES, ("bedrock-key", aws.RUNTIME)])
def test_a_host_that_the_runners_proxy_refuses_is_no_outage(clouds, sign_in, host):
    del clouds.internet.hosts[host]
    error = Caller(clouds, sign_in).error()
    assert isinstance(error, NotSetUp)
    assert "HTTPS_PROXY" in str(error)
    assert clouds.internet.unknown_hosts.pop() == f"{host}:443"


@pytest.mark.parametrize(
    "sign_in", ["anthropic-key", "bedrock-oidc", "vertex-key-file", "foundry-secret"]
)
def test_an_authority_that_is_not_trusted_is_no_outage(clouds, sign_in):
    error = Caller(clouds, sign_in, SSL_CERT_FILE="").error()
    assert isinstance(error, NotSetUp)
    assert "SSL_CERT_FILE" in str(error)
    assert clouds.internet.requests == []


@pytest.mark.parametrize("sign_in", AUDIENCES)
def test_the_authority_may_be_named_as_node_has_it(clouds, authority_file, sign_in):
    named = {"SSL_CERT_FILE": "", "NODE_EXTRA_CA_CERTS": str(authority_file)}
    assert Caller(clouds, sign_in, **named).ask().is_success


@pytest.mark.parametrize(
    ("sign_in", "name", "words"),
    [
        ("anthropic-key", "ANTHROPIC_API_KEY", "check ANTHROPIC_API_KEY"),
        ("anthropic-key-workspace", "ANTHROPIC_WORKSPACE_ID", "set ANTHROPIC_WORKSPACE_ID"),
        ("bedrock-key", "AWS_BEARER_TOKEN_BEDROCK", "check AWS_BEARER_TOKEN_BEDROCK"),
        ("bedrock-access-key", "AWS_SECRET_ACCESS_KEY", "does not match"),
        ("bedrock-oidc", "AWS_ROLE_ARN", "AccessDenied"),
        ("vertex-key-file", "GOOGLE_CREDENTIALS", "GOOGLE_CREDENTIALS must hold"),
        ("vertex-oidc-account", "GOOGLE_SERVICE_ACCOUNT", "getAccessToken"),
        ("foundry-key", "ANTHROPIC_FOUNDRY_API_KEY", "check ANTHROPIC_FOUNDRY_API_KEY"),
        ("foundry-secret", "AZURE_CLIENT_SECRET", "Invalid client secret"),
        ("foundry-secret", "AZURE_TENANT_ID", "Entra ID gave no credentials"),
    ],
)
def test_a_wrong_value_is_explained_and_not_shown(clouds, sign_in, name, words):
    value = "a-wrong-dummy-value-of-some-length"
    error = Caller(clouds, sign_in, **{name: value}).error()
    assert isinstance(error, NotSetUp)
    assert words in str(error)
    assert value not in str(error) or name == "AZURE_TENANT_ID"


@pytest.mark.parametrize("sign_in", AUDIENCES)
def test_a_revoked_token_is_not_shown(clouds, sign_in):
    caller = Caller(clouds, sign_in)
    assert caller.ask().is_success
    for vendor in clouds.vendors:
        vendor.issued = dict.fromkeys(vendor.issued, 0)
    answer = caller.ask()

    assert "[redacted]" in answer.text
    assert clouds.credentials_in(f"{answer.text} {caller.gateway.last_error}") == []


@pytest.mark.parametrize(
    ("sign_in", "unset", "words"),
    [
        ("anthropic-key", "ANTHROPIC_API_KEY", "set ANTHROPIC_API_KEY"),
        ("anthropic-oidc", "ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_ORGANIZATION_ID is needed"),
        ("openai-key", "OPENAI_API_KEY", "set OPENAI_API_KEY"),
        ("bedrock-key", "AWS_REGION", "set AWS_REGION"),
        ("bedrock-access-key", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY"),
        ("vertex-oidc", "ANTHROPIC_VERTEX_PROJECT_ID", "set ANTHROPIC_VERTEX_PROJECT_ID"),
        ("foundry-key", "ANTHROPIC_FOUNDRY_RESOURCE", "set ANTHROPIC_FOUNDRY_RESOURCE"),
        ("foundry-oidc", "AZURE_CLIENT_ID", "AZURE_CLIENT_ID"),
        *((sign_in, "ACTIONS_ID_TOKEN_REQUEST_URL", "`id-token: write`") for sign_in in AUDIENCES),
    ],
)
def test_a_missing_setting_is_named_before_any_call(clouds, sign_in, unset, words):
    with pytest.raises(NotSetUp, match=words):
        Caller(clouds, sign_in, **{unset: ""})
    assert clouds.internet.requests == []


@pytest.mark.parametrize(
    ("sign_in", "name"),
    [("bedrock-oidc", "AWS_ROLE_ARN"), ("vertex-oidc", "GOOGLE_WORKLOAD_IDENTITY_PROVIDER")],
)
def test_a_runner_with_no_credentials_of_its_own_is_told_what_to_set(clouds, sign_in, name):
    error = Caller(clouds, sign_in, **{name: ""}).error()
    assert isinstance(error, NotSetUp)
    assert f"set {name}" in str(error)


@pytest.mark.parametrize(
    ("sign_in", "name"),
    [
        ("bedrock-key", "AWS_REGION"),
        ("vertex-oidc", "CLOUD_ML_REGION"),
        ("foundry-key", "ANTHROPIC_FOUNDRY_RESOURCE"),
    ],
)
def test_a_setting_cannot_lead_a_credential_to_another_host(clouds, sign_in, name):
    with pytest.raises(NotSetUp, match=f"{name} may hold only"):
        Caller(clouds, sign_in, **{name: "elsewhere.invalid/"})


@pytest.mark.parametrize(
    ("sign_in", "module"),
    [
        ("bedrock-oidc", "botocore"),
        ("vertex-oidc", "google.auth"),
        ("foundry-oidc", "azure.identity"),
    ],
)
def test_a_missing_extra_is_named(clouds, monkeypatch, sign_in, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NotSetUp, match=rf"app-factory\[{provider_of(sign_in)}\]"):
        Caller(clouds, sign_in)


@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_a_subscriptions_token_is_not_passed(name):
    with pytest.raises(NotSetUp, match="subscription's token cannot be used"):
        Gateway(OIDC | {name: "sk-ant-oat01-dummy"}).access()


@pytest.mark.parametrize("sign_in", ["bedrock-key", "bedrock-oidc"])
@pytest.mark.parametrize(
    ("model", "host"),
    [
        (MANTLE_MODEL, aws.MANTLE),
        (f"anthropic.{MANTLE_MODEL}", aws.MANTLE),
        (MODEL, aws.RUNTIME),
        (f"us.anthropic.{MODEL}", aws.RUNTIME),
    ],
)
def test_on_bedrock_the_models_name_chooses_the_endpoint(clouds, sign_in, model, host):
    assert Caller(clouds, sign_in).ask(model).is_success
    assert clouds.internet.requests[-1].url.host == host


@pytest.mark.parametrize(
    ("region", "host"), [(aws.REGION, aws.RUNTIME), (aws.EU_REGION, aws.EU_RUNTIME)]
)
def test_bedrock_serves_all_default_models_from_one_endpoint(clouds, region, host):
    caller = Caller(clouds, "bedrock-access-key", AWS_REGION=region)
    choices = [Config(provider="bedrock").model_for(it) for it in ROLES if it != "codex"]

    for choice in choices:
        assert caller.ask(choice.name).is_success
        assert caller.ask(choice.fallback.name).is_success
    assert {it.url.host for it in clouds.internet.requests} == {host}


@pytest.mark.parametrize(
    ("region", "model"),
    [(aws.REGION, f"anthropic.{MODEL}"), (aws.EU_REGION, f"eu.anthropic.{MODEL}")],
)
def test_regional_bedrock_id_is_never_rerouted_globally(clouds, region, model):
    caller = Caller(clouds, "bedrock-key", AWS_REGION=region)
    caller.ask(model)
    assert f"{model} was not found" in str(caller.gateway.last_error)


@pytest.mark.parametrize(("location", "host"), google.LOCATIONS.items())
def test_on_vertex_each_location_has_its_host(clouds, location, host):
    assert Caller(clouds, "vertex-oidc", CLOUD_ML_REGION=location).ask().is_success
    assert clouds.internet.requests[-1].url.host == host


@pytest.mark.parametrize(
    ("spoken", "sent"), [("2023-06-01", "vertex-2023-10-16"), ("2026-10-21", "2026-10-21")]
)
def test_vertex_is_told_the_version_that_the_client_speaks(clouds, spoken, sent):
    caller = Caller(clouds, "vertex-oidc")
    assert caller.post("/v1/messages", QUESTION | {"model": MODEL}, spoken).is_success
    assert json.loads(clouds.internet.requests[-1].content)["anthropic_version"] == sent


def test_a_room_cannot_choose_the_project_or_the_region_on_vertex(clouds):
    path = f"/projects/other/locations/us-east5/publishers/anthropic/models/{MODEL}:rawPredict"
    assert Caller(clouds, "vertex-oidc").post(path, QUESTION).is_success
    assert f"/projects/{google.PROJECT}/locations/global/" in clouds.internet.requests[-1].url.path


@pytest.mark.parametrize(
    ("sign_in", "model"),
    [("bedrock-key", "nova-pro"), ("vertex-oidc", "claude-0"), ("foundry-key", "no-deployment")],
)
def test_an_unknown_model_names_the_setting(clouds, sign_in, model):
    caller = Caller(clouds, sign_in)
    caller.ask(model)
    assert f"{model} was not found" in str(caller.gateway.last_error)


@pytest.mark.parametrize(
    ("sign_in", "changes", "model", "makers_name", "factor"),
    [
        ("bedrock-key", {}, MODEL, MODEL, 1),
        ("bedrock-key", {}, MANTLE_MODEL, MANTLE_MODEL, 1.1),
        ("bedrock-key", {}, f"global.anthropic.{MODEL}", MODEL, 1),
        ("bedrock-key", {}, f"us.anthropic.{MODEL}", MODEL, 1.1),
        ("vertex-oidc", {}, "claude-haiku-4-5@20251001", "claude-haiku-4-5", 1),
        ("vertex-oidc", {}, "claude-haiku-4-5-20251001", "claude-haiku-4-5", 1),
        ("vertex-oidc", {"CLOUD_ML_REGION": "eu"}, MODEL, MODEL, 1.1),
        ("foundry-key", {}, "team-model", MODEL, 1),
    ],
)
def test_the_meter_knows_the_platforms_names(clouds, sign_in, changes, model, makers_name, factor):
    platform, maker = Caller(clouds, sign_in, **changes), Caller(clouds, "anthropic-key")
    assert platform.ask(model, stream=True).is_success
    assert maker.ask(makers_name, stream=True).is_success
    assert platform.gateway.cost_usd == pytest.approx(maker.gateway.cost_usd * factor)


def test_a_configured_price_has_no_surcharge(clouds):
    config = Config(prices={MODEL: Price(input=1e6, output=1e6)})
    caller = Caller(clouds, "vertex-oidc", config, CLOUD_ML_REGION="eu")
    usage = caller.ask().json()["usage"]
    assert caller.gateway.cost_usd == pytest.approx(usage["input_tokens"] + usage["output_tokens"])


def test_the_stand_ins_signature_is_that_of_awss_published_example():
    request = httpx.Request(
        "GET", "https://example.amazonaws.com/", headers={"x-amz-date": "20150830T123600Z"}
    )
    scope = "20150830/us-east-1/service/aws4_request"
    example_secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
    signature = aws.signature_of(request, ["host", "x-amz-date"], scope, example_secret)
    assert signature == "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"


@pytest.mark.parametrize("sign_in", ["bedrock-key", "vertex-oidc", "foundry-key"])
def test_the_gateway_sends_what_anthropics_own_client_for_the_cloud_sends(clouds, sign_in):
    client, arguments = {
        "bedrock-key": (
            anthropic.AnthropicBedrockMantle,
            {"aws_region": aws.REGION, "api_key": aws.API_KEY},
        ),
        "vertex-oidc": (
            anthropic.AnthropicVertex,
            {
                "project_id": google.PROJECT,
                "region": "global",
                "access_token": clouds.google.issue("ya29.", 60),
            },
        ),
        "foundry-key": (
            anthropic.AnthropicFoundry,
            {"resource": azure.RESOURCE, "api_key": azure.API_KEY},
        ),
    }[sign_in]
    http = anthropic.DefaultHttpxClient(
        proxy=clouds.network["HTTPS_PROXY"], verify=tls_context(clouds.network), trust_env=False
    )
    access = Caller(clouds, sign_in).access
    plain_name = MANTLE_MODEL if sign_in == "bedrock-key" else MODEL
    model = access.upstream.model_name(plain_name)
    with client(**arguments, http_client=http) as own:
        own.messages.create(model=model, **QUESTION)
    with anthropic.Anthropic(base_url=access.url, api_key=access.token) as through_the_gateway:
        through_the_gateway.messages.create(model=plain_name, **QUESTION)

    theirs, *_, ours = clouds.internet.requests
    assert (ours.url, json.loads(ours.content)) == (theirs.url, json.loads(theirs.content))
    assert ours.headers.get("anthropic-version") == theirs.headers.get("anthropic-version")
