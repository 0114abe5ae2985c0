"""The checks of providers and registries, and `--models` against a scripted server."""

import json

import pytest
import typer
from typer.testing import CliRunner

from bot.cli import doctor, init
from bot.config import CONFIG_PATH
from bot.demo.scripted_model import HttpError, Text
from bot.serving import serve_on_loopback
from tests.support.doctor import invoke
from tests.support.engines import keys_for
from tests.support.scripted_model import ScriptedModel
from tests.support.user_repository import UserRepository

REGISTRY = "registries: [{url: 'https://packages.example.com/npm', secret: NPM_TOKEN}]\n"


@pytest.fixture
def api():
    model = ScriptedModel(lambda request: Text("OK", "max_tokens"))
    with serve_on_loopback(model.app) as url:
        model.environ = keys_for(url)
        yield model


def of_models(ended):
    return [it for it in json.loads(ended.stdout)["findings"] if it["check"] == "models"]


@pytest.mark.parametrize(
    ("config", "secret", "verdict", "words"),
    [
        ("provider: bedrock", None, "passed", "OIDC token"),
        ("provider: bedrock", "AWS_BEARER_TOKEN_BEDROCK", "passed", "BEDROCK is set"),
        ("provider: foundry", None, "failed", "no secret ANTHROPIC_FOUNDRY_API_KEY"),
        ("oidc: true", None, "passed", "anthropic with GitHub's OIDC token"),
    ],
)
def test_each_provider_is_asked_for_its_own_credential(repo, config, secret, verdict, words):
    repo.push({CONFIG_PATH: config})
    repo.set_secrets(*filter(None, [secret]))

    assert words in repo.finding("model-key", verdict).summary


def test_a_registry_needs_its_secret(repo):
    repo.push({CONFIG_PATH: REGISTRY})
    assert "gh secret set NPM_TOKEN" in repo.finding("registries", "failed").fix

    repo.set_secrets("NPM_TOKEN")
    assert repo.verdicts("registries") == ["passed"]


def test_a_workflow_from_before_a_change_of_the_config_is_found(repo, tmp_path):
    config = {CONFIG_PATH: f"provider: vertex\n{REGISTRY}"}
    repo.push(config)
    summary = repo.finding("up-to-date", "warning").summary
    assert all(it in summary for it in ("NPM_TOKEN", "CLOUD_ML_REGION", "`id-token: write`"))

    clone = UserRepository.create(tmp_path / "shop", config)
    init.command(clone.path, action="owner/app@v1")
    written = clone.path.glob(".github/workflows/*.yml")
    repo.push({str(it.relative_to(clone.path)): it.read_text() for it in written})
    assert repo.verdicts("up-to-date") == ["passed"]


def test_no_model_is_called_unless_that_is_asked_for(repo, api):
    invoke(doctor.command, repo.site, env=api.environ)
    assert api.requests == []


def test_each_model_is_called_once_with_its_effort(repo, api):
    settings = "engine: [claude-code, codex]\nprovider: {triage: compatible}\n"
    settings += "models: {triage: qwen3}\nprices: {qwen3: {input: 0, output: 0}}"
    repo.push({CONFIG_PATH: settings})

    ended = invoke(doctor.command, repo.site, "--models", "--json", env=api.environ)

    assert [it["verdict"] for it in of_models(ended)] == ["passed"] * 4
    assert sorted((it.model, it.effort) for it in api.requests) == [
        ("claude-opus-5-6", "medium"),
        ("claude-sonnet-5-6", "medium"),
        ("gpt-6.2-sol", "medium"),
        ("qwen3", None),
    ]


def test_model_without_known_price_gets_a_warning(repo, api):
    repo.push({CONFIG_PATH: "provider: {triage: compatible}\nmodels: {triage: qwen3}"})

    ended = invoke(doctor.command, repo.site, "--models", "--json", env=api.environ)

    [finding] = [it for it in of_models(ended) if it["verdict"] != "passed"]
    assert finding["verdict"] == "warning"
    assert "qwen3 has no known price" in finding["summary"]
    assert "`prices`" in finding["fix"]


@pytest.mark.parametrize(
    ("error", "verdict", "words"),
    [
        (HttpError(400, "It needs 30-day data retention."), "failed", "such as claude-opus-5-5"),
        (HttpError(400, "anthropic-workspace-id is required"), "failed", "ANTHROPIC_WORKSPACE_ID"),
        (HttpError(404), "failed", "claude-opus-5-6 was not found"),
        (HttpError(529), "unchecked", "unavailable"),
    ],
)
def test_a_problem_with_one_model_is_named_beside_the_others(repo, api, error, verdict, words):
    repo.set_secrets("ANTHROPIC_API_KEY")
    api.script = lambda request: error if "opus" in request.model else Text("OK")

    ended = invoke(doctor.command, repo.site, "--models", "--json", env=api.environ)

    [found] = [it for it in of_models(ended) if it["verdict"] != "passed"]
    assert (found["verdict"], ended.exit_code) == (verdict, int(verdict == "failed"))
    assert words in f"{found['summary']} {found['fix']}"


@pytest.mark.parametrize("has_key", [True, False])
def test_the_models_of_a_project_that_is_not_on_github_can_be_tried(tmp_path, api, has_key):
    clone = UserRepository.create(tmp_path / "shop", {CONFIG_PATH: "models: {qa: claude-opus-5-5}"})
    app = typer.Typer()
    app.command()(doctor.command)

    arguments = ["-p", str(clone.path), "--models"]
    ended = CliRunner().invoke(app, arguments, env=api.environ if has_key else {})

    assert ended.exit_code == (0 if has_key else 1)
    assert ("claude-opus-5-5 at anthropic answers." in ended.stdout) == has_key
    assert ("set ANTHROPIC_API_KEY" in ended.stdout) != has_key
