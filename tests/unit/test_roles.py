import pytest

from bot.config import parse_config
from bot.config.roles import ROLES
from bot.errors import BadInput


def providers(text):
    return [parse_config(text).model_for(role).provider for role in ROLES]


@pytest.mark.parametrize(
    ("text", "pm_task_qa_triage_dev_codex"),
    [
        ("", "anthropic anthropic anthropic anthropic anthropic openai"),
        ("models: {task: gpt-6.1-sol}", "anthropic openai anthropic openai anthropic openai"),
        ("provider: Bedrock", "bedrock bedrock bedrock bedrock bedrock openai"),
        ("provider: compatible", "compatible compatible compatible compatible anthropic openai"),
        (
            "provider: {task: vertex, dev: foundry}",
            "anthropic vertex anthropic vertex foundry openai",
        ),
    ],
)
def test_the_provider_is_chosen_for_all_roles_for_each_or_by_name(
    text, pm_task_qa_triage_dev_codex
):
    assert providers(text) == pm_task_qa_triage_dev_codex.split()


@pytest.mark.parametrize(
    ("text", "cheap", "fallback"),
    [
        ("", "claude-haiku-5-5", "claude-sonnet-5"),
        (
            "provider: bedrock",
            "global.anthropic.claude-haiku-5-5",
            "global.anthropic.claude-sonnet-5",
        ),
        (
            "provider: bedrock\nmodels: {task: claude-opus-5-5}",
            "claude-haiku-5-5",
            "claude-sonnet-5",
        ),
        ("models: {task: gpt-6.2-astra}", "gpt-6.2-astra", "gpt-6.2-sol"),
        ("provider: openai\nmodels: {task: my-deployment}", "my-deployment", "gpt-6.2-sol"),
        (
            "provider: bedrock\nmodels: {task: eu.anthropic.claude-opus-5-5}",
            "eu.anthropic.claude-haiku-5-5",
            "eu.anthropic.claude-sonnet-5",
        ),
        ("provider: compatible\nmodels: {pm: a, task: b, qa: a}", "b", "a"),
    ],
)
def test_the_cheap_model_and_the_fallback_are_ones_that_the_provider_has(text, cheap, fallback):
    config = parse_config(text)

    assert config.model_for("triage").name == cheap
    assert config.model_for("task").fallback.name == fallback


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("provider: {dev: compatible}", "`compatible` cannot serve `dev`"),
        ("provider: {codex: bedrock}", "`bedrock` cannot serve `codex`"),
        ("provider: azure", "Must be `anthropic`, `openai`, `bedrock`"),
        ("provider: {qa: vertx}", "Did you mean `vertex`?"),
    ],
)
def test_a_provider_that_cannot_be_meant_is_named_with_its_line(text, words):
    with pytest.raises(BadInput, match="line 1") as raised:
        parse_config(text)
    assert words in str(raised.value)


def test_with_openai_alone_the_agents_use_the_model_of_codex():
    config = parse_config("provider: openai\nmodels: {qa: gpt-6.1-terra}")

    names = [config.model_for(role).name for role in ROLES]

    assert names == [
        *["gpt-6.2-sol"] * 2,
        "gpt-6.1-terra",
        "gpt-6-luna",
        "claude-sonnet-5-6",
        "gpt-6.2-sol",
    ]
    assert config.model_for("pm").fallback.name == "gpt-6.1-terra"


@pytest.mark.parametrize(
    ("role", "deployment"), [("task", "gpt-5.5"), ("task", "gpt-6.2-sol"), ("codex", "gpt-5.5")]
)
def test_triage_uses_the_configured_openai_deployment(role, deployment):
    config = parse_config(f"provider: openai\nmodels: {{{role}: {deployment}}}")

    assert config.model_for("triage").name == deployment
