"""Who serves the models. `workspace/gateway/providers/` has a file for each name here."""

import re
from enum import Enum, StrEnum, auto
from typing import Self

_OPENAI_NAME = re.compile(r"(ft:)?(gpt-|chatgpt-|codex-|o\d)")
# Bedrock serves these only through inference profiles, and not on its Mantle endpoint.
_BEDROCK_PROFILE_ONLY = ("claude-opus-5-6", "claude-sonnet-5-6")


class Dialect(Enum):
    """A wire format of model calls."""

    MESSAGES = auto()  # Anthropic's
    RESPONSES = auto()  # OpenAI's
    CHAT = auto()  # OpenAI's Chat Completions


class Provider(StrEnum):
    ANTHROPIC = "anthropic", Dialect.MESSAGES
    OPENAI = "openai", Dialect.RESPONSES
    BEDROCK = "bedrock", Dialect.MESSAGES
    VERTEX = "vertex", Dialect.MESSAGES
    FOUNDRY = "foundry", Dialect.MESSAGES
    COMPATIBLE = "compatible", Dialect.CHAT

    dialect: Dialect

    def __new__(cls, name: str, dialect: Dialect) -> Self:
        provider = str.__new__(cls, name)
        provider._value_, provider.dialect = name, dialect
        return provider


def provider_of(model_name: str) -> Provider:
    """For a config that names none."""
    return Provider.OPENAI if _OPENAI_NAME.match(model_name) else Provider.ANTHROPIC


def qualify_model_name(model_name: str, provider: Provider | None) -> str:
    """Return the global inference profile if `provider` rejects the plain `model_name`."""
    if provider is Provider.BEDROCK and model_name in _BEDROCK_PROFILE_ONLY:
        return f"global.anthropic.{model_name}"
    return model_name
