"""The model that each role uses: its name, its effort and its provider."""

import re
from dataclasses import dataclass, replace
from typing import Literal, get_args

from pydantic import Field

from bot.config.effort import Effort, supports_effort
from bot.config.providers import Dialect, Provider, provider_of, qualify_model_name
from bot.frozen import Frozen

CHEAP_MODEL = "claude-haiku-5-5"
CHEAP_OPENAI_MODEL = "gpt-6-luna"
FALLBACK_MODEL = "claude-sonnet-5"  # the one that Claude Code turns to

Role = Literal["pm", "task", "qa", "triage", "dev", "codex"]
ROLES: tuple[Role, ...] = get_args(Role)

# The agent programs speak only their maker's dialect.
OWN_PROVIDER: dict[Role, Provider] = {"dev": Provider.ANTHROPIC, "codex": Provider.OPENAI}
# With what stands before it on Bedrock, which the other Claude models there need too.
_CLAUDE = re.compile(r"(?P<prefix>([a-z-]+\.)*)claude-")


class Models(Frozen):
    pm: str = Field(default="claude-opus-5-6", description="Writes the PRD and accepts the result.")
    task: str = Field(default="claude-opus-5-6", description="Splits the PRD into stories.")
    qa: str = Field(default="claude-opus-5-6", description="Reviews each patch.")
    triage: str | None = Field(
        default=None,
        description=f"Reads comments, draws lessons and writes summaries. If absent, {CHEAP_MODEL}"
        f" for Claude, {CHEAP_OPENAI_MODEL} for the default OpenAI model, or else the Task agent's"
        " model.",
    )
    dev: str = Field(default="claude-sonnet-5-6", description="The model of Claude Code.")
    codex: str = Field(default="gpt-6.2-sol", description="The model of Codex.")
    fallback: str | None = Field(
        default=None,
        description=f"Is asked when a model declines. If absent, {FALLBACK_MODEL} for Claude, or"
        " else another role's model.",
    )


class Efforts(Frozen):
    pm: Effort | None = Field(default=None, description="For the PM agent.")
    task: Effort | None = Field(default=None, description="For the Task agent.")
    qa: Effort | None = Field(default=None, description="For the QA agent.")
    triage: Effort | None = Field(default=None, description="For comments, lessons and summaries.")
    dev: Effort | None = Field(default=None, description="For Claude Code.")
    codex: Effort | None = Field(default=None, description="For Codex.")


class Providers(Frozen):
    pm: Provider | None = Field(default=None, description="For the PM agent.")
    task: Provider | None = Field(default=None, description="For the Task agent.")
    qa: Provider | None = Field(default=None, description="For the QA agent.")
    triage: Provider | None = Field(default=None, description="If absent, the Task agent's.")
    dev: Provider | None = Field(default=None, description="For Claude Code.")
    codex: Provider | None = Field(default=None, description="For Codex.")


@dataclass(frozen=True)
class ModelChoice:
    name: str
    effort: Effort | None = None  # None: the request names no effort
    provider: Provider = Provider.ANTHROPIC
    role: Role = "dev"  # which its cost is counted under
    fallback: ModelChoice | None = None  # is asked if this one declines


def choose(
    role: Role, models: Models, efforts: Efforts, providers: Provider | Providers | None
) -> ModelChoice:
    named = _named_provider(role, providers)
    name = _resolve_name(role, models, named)
    provider = named or OWN_PROVIDER.get(role) or provider_of(name)
    effort = getattr(efforts, role) or _get_default_effort(role, name, provider)
    choice = ModelChoice(name, effort, provider, role)
    if other := models.fallback or _other_than(choice, models, providers):
        served_by = named or provider_of(other)
        other = qualify_model_name(other, served_by)
        fallback = ModelChoice(other, _get_default_effort(role, other, served_by), served_by, role)
        return replace(choice, fallback=None if other == name else fallback)
    return choice


def can_serve(provider: Provider, role: Role) -> bool:
    return role not in OWN_PROVIDER or provider.dialect is OWN_PROVIDER[role].dialect


def _named_provider(role: Role, providers: Provider | Providers | None) -> Provider | None:
    if isinstance(providers, Providers):
        own: Provider | None = getattr(providers, role)
        return own or (providers.task if role == "triage" else None)
    return providers if providers and can_serve(providers, role) else None


def _resolve_name(role: Role, models: Models, provider: Provider | None) -> str:
    name: str = getattr(models, role) or ""
    if not name and role == "triage":
        task_name, defaults = _resolve_name("task", models, provider), Models()
        # A configured name may be an Azure deployment, on an endpoint that has no other model.
        is_openai_default = models.task == defaults.task and task_name == defaults.codex
        return CHEAP_OPENAI_MODEL if is_openai_default else _cheaper(task_name, provider)
    if provider is Provider.OPENAI and name == getattr(Models(), role):
        return models.codex  # the one default that OpenAI has
    return qualify_model_name(name, provider)


def _get_default_effort(role: Role, name: str, provider: Provider) -> Effort | None:
    """A compatible server may refuse the parameter, whatever its model is called."""
    if provider.dialect is Dialect.CHAT or not supports_effort(name):
        return None
    return "low" if role == "triage" else "medium"


def _cheaper(name: str, provider: Provider | None) -> str:
    claude = _CLAUDE.match(name)
    has_others = provider is None or provider.dialect is Dialect.MESSAGES
    return claude["prefix"] + CHEAP_MODEL if claude and has_others else name


def _other_than(
    choice: ModelChoice, models: Models, providers: Provider | Providers | None
) -> str | None:
    """A model that the same provider is known to have."""
    claude = _CLAUDE.match(choice.name)
    has_others = claude and choice.provider.dialect is Dialect.MESSAGES
    names = [claude["prefix"] + FALLBACK_MODEL] if claude and has_others else []
    roles: tuple[Role, ...] = ("pm", "task", "qa", "dev", "codex")
    for role in roles:
        name = qualify_model_name(getattr(models, role), choice.provider)
        is_unserved = choice.provider is Provider.OPENAI and _CLAUDE.match(name)
        if (
            _named_provider(role, providers) or provider_of(name)
        ) is choice.provider and not is_unserved:
            names.append(name)
    return next((name for name in names if name != choice.name), None)
