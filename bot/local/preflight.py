"""Find what is missing before any work starts and any money is spent."""

import os

from bot.agents.engines import engine_for
from bot.agents.models import require_sdk
from bot.config import Config, ModelChoice, Provider, Role
from bot.config.roles import OWN_PROVIDER
from bot.core.model.brief import Brief
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import require_room

_ROLE_OF_ENGINE: dict[str, Role] = {"claude-code": "dev", "codex": "codex"}


def require_set_up(brief: Brief, config: Config) -> None:
    with Gateway(os.environ) as gateway:
        for model in models_needed(config, planning=brief.plan is None):
            gateway.upstream(model.provider)
            if model.role not in OWN_PROVIDER:
                require_sdk(model)
    require_room(config)
    for name in config.engine:
        engine_for(config, name)


def providers_needed(config: Config, *, planning: bool) -> list[Provider]:
    return sorted({model.provider for model in models_needed(config, planning=planning)})


def models_needed(config: Config, *, planning: bool) -> list[ModelChoice]:
    roles: list[Role] = ["pm", "task"] if planning or config.has_qa_agent else []
    roles += ["qa", "triage"] if config.has_qa_agent else []
    for role in filter(None, map(_ROLE_OF_ENGINE.get, config.engine)):
        may_have_a_login = config.pass_env and config.model_for(role).provider is OWN_PROVIDER[role]
        roles += [] if may_have_a_login else [role]
    return list(map(config.model_for, roles))
