"""The real SDK and the real Claude Code on each cloud's stand-in, with scripted model replies."""

import json
import re
from functools import partial

import pytest
from pydantic import BaseModel

from bot.agents.engines import engine_for
from bot.agents.model import Query, Tool
from bot.agents.models import Models
from bot.config import Config
from bot.core.model.environment import Environment
from bot.demo.scripted_model import Json, Text, ToolCall
from bot.errors import NotSetUp
from bot.jobs.develop import develop
from bot.workspace.rooms import rooms_for
from tests.support.clouds import (
    SIGN_INS,
    authority_file,
    aws,
    azure,
    clouds,
    google,
    provider_of,
)
from tests.support.engines import SPEC, bash, steps
from tests.support.origin import Origin

__all__ = ["authority_file", "clouds"]

MODEL = "claude-sonnet-5-6"
ROUTES = [
    ("anthropic-oidc", MODEL, "api.anthropic.com"),
    ("anthropic-key-workspace", MODEL, "api.anthropic.com"),
    ("bedrock-oidc", MODEL, aws.RUNTIME),
    ("bedrock-oidc", "claude-sonnet-5-5", aws.MANTLE),
    ("bedrock-key", f"us.anthropic.{MODEL}", aws.RUNTIME),
    ("vertex-oidc-account", MODEL, google.LOCATIONS["global"]),
    ("foundry-oidc", MODEL, azure.FOUNDRY),
    ("foundry-key", "team-model", azure.FOUNDRY),
]
WORK = """
    echo hello > greeting
    env | base64 > variables
    cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | base64 > processes
"""


class Look(BaseModel):
    """Look at a file."""

    path: str


class Verdict(BaseModel):
    summary: str


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})
    return origin


def config_for(sign_in, model):
    models = dict.fromkeys(("pm", "task", "qa", "dev"), model)
    effort = {"dev": "high"}
    return Config(provider=provider_of(sign_in), models=models, effort=effort, network="none")


def run_claude_code(origin, image, gateway, config):
    spec = SPEC.model_copy(update={"environment": Environment(image=image)})
    context = origin.context(
        gateway=gateway, open_room=rooms_for(config, gateway), engine=partial(engine_for, config)
    )
    return develop(spec, context)


@pytest.mark.parametrize(("sign_in", "model", "host"), ROUTES)
def test_the_agents_use_tools_and_answer_through_the_sdk(clouds, sign_in, model, host):
    def script(request):
        if not request.tool_results:
            return ToolCall("look", {"path": "README.md"})
        return Json(Verdict(summary=request.tool_results[0].text))

    clouds.model.script, config = script, config_for(sign_in, model)
    gateway = clouds.gateway(sign_in, config)
    look = Tool("look", Look, lambda arguments: f"Seen {arguments.path}.")
    for role in ("pm", "task", "qa"):
        query = Query(Verdict, config.model_for(role), "Be brief.", "What is there?", (look,))
        assert Models(gateway).ask(query) == Verdict(summary="Seen README.md.")

    assert clouds.internet.requests[-1].url.host == host
    assert {role for role, usd in gateway.cost_by_role.items() if usd} == {"pm", "task", "qa"}


@pytest.mark.parametrize(("sign_in", "model", "host"), ROUTES)
def test_claude_code_finishes_a_task_in_a_room_with_no_credential(
    clouds, origin, image, monkeypatch, sign_in, model, host
):
    for name, value in SIGN_INS[sign_in].items():  # where a real job has them
        monkeypatch.setenv(name, value)
    clouds.model.script = steps(bash(WORK), Text("Added the greeting."))
    config = config_for(sign_in, model)
    gateway = clouds.gateway(sign_in, config)

    assert run_claude_code(origin, image, gateway, config).summary == "Added the greeting."
    assert origin.read("task", "greeting") == "hello\n"
    assert clouds.internet.requests[-1].url.host == host
    expected_model = model if host == aws.MANTLE else MODEL
    assert {(it.model, it.effort) for it in clouds.model.requests} == {(expected_model, "high")}
    cache_marks = re.findall(rb'"cache_control":({.*?})', clouds.internet.requests[-1].content)
    assert {json.loads(it).get("ttl") for it in cache_marks} == {"1h"}
    assert gateway.cost_usd > 0
    assert gateway.hosts == ()  # it has looked for no credentials of its own

    token = gateway.access(config.provider).token
    variables, processes = origin.decoded("variables"), origin.decoded("processes")
    assert "FACTORY_TASK=a" in variables
    assert token not in variables
    assert token in processes  # so Claude Code's own environment has been seen
    assert clouds.credentials_in(variables + processes) == []


@pytest.mark.parametrize("sign_in", ["bedrock-oidc", "vertex-oidc", "foundry-oidc"])
def test_claude_code_gives_up_when_the_cloud_refuses_the_job(clouds, origin, image, sign_in):
    clouds.github.subject = "repo:acme/shop:ref:refs/heads/other"
    config = config_for(sign_in, MODEL)
    gateway = clouds.gateway(sign_in, config)
    with pytest.raises(NotSetUp, match="trust rule must accept"):
        run_claude_code(origin, image, gateway, config)
    assert len(clouds.github.issued) <= 3  # on Bedrock and Vertex it tries twice more, regardless
    assert gateway.hosts == ()


def read_large_file(clouds, origin, image, sign_in):
    """Claude Code requests a token count before it reads a large file."""
    origin.commit("main", {"large.txt": "Some words in a line of a large file.\n" * 1500})
    clouds.model.script = steps(
        ToolCall("Read", {"file_path": "large.txt"}), bash("touch made"), Text("Done.")
    )
    config = Config(provider=provider_of(sign_in), network="none")
    assert run_claude_code(origin, image, clouds.gateway(sign_in), config).summary == "Done."


def test_claude_code_reads_a_large_file_on_bedrock_runtime_without_token_counts(
    clouds, origin, image
):
    read_large_file(clouds, origin, image, "bedrock-key")
    assert not clouds.model.requests[-1].tool_results[0].is_error
    assert {it.url.host for it in clouds.internet.requests} == {aws.RUNTIME}


def test_claude_code_counts_tokens_on_vertex(clouds, origin, image):
    """The path of that request has no model in it."""
    read_large_file(clouds, origin, image, "vertex-oidc")
    counts = [it for it in clouds.internet.requests if "count-tokens" in it.url.path]
    assert {json.loads(it.content)["model"] for it in counts} == {MODEL}
