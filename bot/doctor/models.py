"""One tiny call to each configured model, which finds the problems of an account beforehand."""

from collections.abc import Iterator, Mapping

import httpx
from pydantic import JsonValue

from bot.agents.models import require_sdk
from bot.config import CONFIG_PATH, Config, Dialect, ModelChoice
from bot.config.roles import OWN_PROVIDER
from bot.doctor.report import Finding, Note, Verdict, passed, unchecked, warning
from bot.errors import FactoryError, Unavailable
from bot.local.preflight import models_needed
from bot.workspace.gateway import Gateway

MAX_TOKENS = 16  # the least that OpenAI takes
_PROMPT = "Say OK."


def try_models(config: Config, environ: Mapping[str, str]) -> Iterator[Finding]:
    models = models_needed(config, planning=True)
    models += [it.fallback for it in models if it.fallback and config.models.fallback]
    with Gateway(environ, config) as gateway:
        for model in {(it.provider, it.name, it.effort): it for it in reversed(models)}.values():
            yield Finding(check="models", **dict(_try(model, gateway)))


def _try(model: ModelChoice, gateway: Gateway) -> Note:
    which = f"{model.name} at {model.provider}"
    try:
        if model.role not in OWN_PROVIDER:
            require_sdk(model)
        _call_model(model, gateway)
    except Unavailable as error:
        return unchecked(f"{which}: {error}")
    except FactoryError as error:
        return Note(verdict=Verdict.FAILED, summary=f"{which} cannot be used.", fix=str(error))
    if price_warning := gateway.last_price_warning:
        fix = f"Set its price under `prices` in {CONFIG_PATH}."
        return warning(f"{which} answers. {price_warning}", fix)
    return passed(f"{which} answers.")


def _call_model(model: ModelChoice, gateway: Gateway) -> None:
    access = gateway.access(model.provider, model.role)
    path, body = _request_for(model)
    body["model"] = model.name
    headers = {"authorization": f"Bearer {access.token}"}
    if model.provider.dialect is Dialect.MESSAGES:
        headers = {"x-api-key": access.token, "anthropic-version": "2023-06-01"}
    answer = httpx.post(
        access.url + path,
        json=body,
        headers=headers,
        timeout=None,  # the gateway has one
        trust_env=False,
    )
    if error := gateway.last_error:
        raise error
    if not (answer.is_success and "json" in answer.headers.get("content-type", "")):
        raise FactoryError(f"{access.upstream.url} does not answer as a model API does.")


def _request_for(model: ModelChoice) -> tuple[str, dict[str, JsonValue]]:
    """With the effort, which a model may refuse."""
    messages: JsonValue = [{"role": "user", "content": _PROMPT}]
    body: dict[str, JsonValue] = {"messages": messages, "max_tokens": MAX_TOKENS}
    effort: dict[str, JsonValue]
    match model.provider.dialect:
        case Dialect.MESSAGES:
            path, effort = "/v1/messages", {"output_config": {"effort": model.effort}}
        case Dialect.CHAT:
            path, effort = "/v1/chat/completions", {"reasoning_effort": model.effort}
        case Dialect.RESPONSES:
            path, effort = "/v1/responses", {"reasoning": {"effort": model.effort}}
            body = {"input": messages, "max_output_tokens": MAX_TOKENS, "store": False}
    return path, body | effort if model.effort else body
