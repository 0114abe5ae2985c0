"""What a model API's error means for the factory, whichever agent or program met it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue
from pydantic_core import from_json

from bot.config import CONFIG_PATH
from bot.errors import FactoryError, MalformedResponse, NotSetUp, Unavailable
from bot.scan.logs import excerpt

# What no wait and no other attempt would mend: a pattern of its codes and words, and its notice.
# The status is no guide. Anthropic says most with a 400, and OpenAI with a 429.
_ACCOUNT_PROBLEMS = {
    r"spend(ing)?.limit|usage_limit_exceeded|specified (workspace )?api usage limits"
    r"|budget.(has been )?exceeded|exceeded.?budget": (
        "The account of {credential} has reached a spend limit ({said}). Raise it in the"
        " provider's console, or wait until it is reset."
    ),
    r"credit.balance|insufficient.(quota|credits)|current quota|quota exceeded\.|billing_": (
        "The account of {credential} cannot pay: {said}"
    ),
    r"anthropic-workspace-id|workspace.id": (
        "The key needs a workspace ({said}): set ANTHROPIC_WORKSPACE_ID to the right one."
    ),
    r"data.retention|retention.(policy|period|requirement)|data sharing": (
        "The organisation's data retention setting does not allow {model} ({said}). Change that,"
        " or name another model under `models` in {config}, such as claude-opus-5-5."
    ),
    r"organization_on_hold|organization (is|has been) (on hold|disabled)|account_deactivated": (
        "The account of {credential} is on hold ({said}). Only the provider can lift that."
    ),
    r"inference.geo": (
        "The workspace restricts where models run ({said}). Give it a default inference region."
    ),
    r"claude_code_version_too_old|version of claude code|claude code version": (
        "Claude Code is too old for {model} ({said}). Upgrade the factory or its `claude` extra."
    ),
    r"on-demand throughput": (
        "Bedrock serves {model} only through an inference profile ({said}). Name one under"
        " `models` in {config}."
    ),
    r"model_not_found|deploymentnotfound|model identifier is invalid|(in|not a )valid model"
    r"|unknown.model|model.not.exist|model_decommissioned|not servable in region": "{missing}",
    r"api.key.(not valid|invalid|expired)": "{refused}",
}
_FILTERED = re.compile(
    r"content.(filter|management policy)|content_?policy_?violation|(was|been) flagged",
    re.IGNORECASE,
)
# Google words a rate limit as OpenAI words an empty account, but says how long to wait.
_SHORT_WAIT = re.compile(r"retry in [\d.]+m?s")
# A server that validates with pydantic goes on to quote the request, whose words mean nothing.
_QUOTE = re.compile(r"""['"]input['"]:|input_value=""")
# All that a web server says of an address at which it has no model API.
_NO_API = re.compile(r"HTTP (200|3\d\d|40[45])|Not Found|Method Not Allowed")
_CONTEXT_OVERFLOW = re.compile(
    r"prompt is too long|exceed context limit|request_too_large"  # Anthropic
    r"|context_length_exceeded|exceeds the context window|maximum context length"  # OpenAI, vLLM
    r"|longer than the maximum model length"  # vLLM
    r"|exceeds the available context size|context size has been exceeded"  # llama.cpp
    r"|input is too long|too many (input tokens|total text bytes)"  # Bedrock
    r"|exceeds the maximum number of tokens"  # Gemini
    r"|ContextWindowExceeded",  # LiteLLM
    re.IGNORECASE,
)
_SCHEMA_NOT_MATCHED = re.compile(r"could not be completed to match the schema")  # Bedrock
_UNPARSED_OUTPUT = re.compile(r"Failed to parse (input at pos|tool call)")  # llama.cpp
# llama.cpp rejects these requests with a 500, although no retry can succeed.
_UNSUPPORTED_FEATURE = re.compile(r"input is not supported|requires --jinja")
# LiteLLM puts its exception names before the provider's message, and its routing state after it.
_NESTED_MESSAGE = re.compile(r'''"message":\s*"((?:[^"\\]|\\.)+)"''')
_LITELLM_WRAPPER = re.compile(
    r"litellm\.\w+: |(\nmodel=|\n\nLiteLLM: |Received Model Group=).*", re.DOTALL
)
_PASSING_KINDS = re.compile(r"overloaded|rate_limit|server_error|api_error|timeout")


class Filtered(FactoryError):
    """The provider's content filter has refused the request. Another model's may let it pass."""


class ContextOverflow(FactoryError):
    """The request exceeds the context window. The message is the provider's, with its counts."""


class SchemaEnforcementFailed(FactoryError):
    """Claude's output did not match the schema. The request is valid, so it can be sent again."""


@dataclass(frozen=True)
class ApiError:
    status: int | None  # None: it came inside an answer that had begun well
    said: str
    codes: tuple[str, ...] = ()

    @staticmethod
    def read(status: int | None, body: bytes) -> ApiError:
        """Every provider nests the same few fields in its own way."""
        fields: list[tuple[str, str]] = []
        with suppress(ValueError):  # a proxy's error page, say
            fields = list(_fields(from_json(body)))
        said = [text for key, text in fields if key in ("message", "error", "detail")][:1]
        # OpenRouter says only "Provider returned error", and hands on that error as text.
        said += [text for key, text in fields if key == "raw"][:1]
        codes = (text for key, text in fields if key in ("error_code", "code", "type", "reason"))
        return ApiError(
            status, ": ".join(said) or (f"HTTP {status}" if status else ""), tuple(codes)
        )


def _fields(value: JsonValue) -> Iterator[tuple[str, str]]:
    for item in value if isinstance(value, list) else ():
        yield from _fields(item)
    for key, item in value.items() if isinstance(value, dict) else ():
        if isinstance(item, str | int):
            yield key.lower(), str(item)
        elif key in ("error", "details", "response", "metadata"):
            yield from _fields(item)


def explained(error: ApiError, credential: str, model: str) -> FactoryError:
    """A plain FactoryError means that the request was at fault."""
    status, said = error.status, " ".join(excerpt(_unwrap_message(error.said), 300).split())
    words = {
        "credential": credential,
        "model": model,
        "said": said,
        "config": CONFIG_PATH,
        "missing": f"The model {model} was not found ({said}): check `models` in {CONFIG_PATH}.",
        "refused": f"The model API refused the key ({said}): check {credential}.",
    }
    if notice := _account_problem(error):
        return NotSetUp(notice.format_map(words))
    if recoverable := _classify_recoverable(error, said, model):
        return recoverable
    if _NO_API.fullmatch(said):
        return NotSetUp(
            f"The provider's address has no model API, or none for {model} ({said}). Check its"
            " base URL: that of an OpenAI-compatible server ends in /v1."
        )
    if status in (401, 403):
        return NotSetUp(words["refused"])
    if status == 402:
        return NotSetUp(f"The account of {credential} cannot pay: {said}")
    if status == 404:
        return NotSetUp(words["missing"])
    if status == 400 and re.search(r"(\b|_)effort\b", said):
        return NotSetUp(f"The model refused its effort ({said}): check `effort` in {CONFIG_PATH}.")
    if _will_pass(error) and not _UNSUPPORTED_FEATURE.search(said):
        return Unavailable(f"The model API is unavailable: {said}")
    return FactoryError(f"The model API refused the request: {said}")


def _classify_recoverable(error: ApiError, said: str, model: str) -> FactoryError | None:
    """Return the error's own type, if the factory's clients have a recovery for it."""
    if error.status in (None, 400, 403) and any(map(_FILTERED.search, _own_words(error))):
        return Filtered(f"The model API's content filter refused the request: {said}")
    text = " ".join([*error.codes, _QUOTE.split(error.said)[0]])
    if _UNPARSED_OUTPUT.search(text):  # first, because the message quotes that output
        return MalformedResponse(f"The server cannot parse the reply of {model}: {said}")
    if error.status != 429 and _CONTEXT_OVERFLOW.search(text):
        return ContextOverflow(said)
    if _SCHEMA_NOT_MATCHED.search(text):
        return SchemaEnforcementFailed(said)
    return None


def _unwrap_message(message: str) -> str:
    """Return the provider's own message, which an excerpt of LiteLLM's would cut out."""
    if not message.startswith("litellm."):
        return message
    nested = _NESTED_MESSAGE.search(message)
    return nested[1] if nested else _LITELLM_WRAPPER.sub("", message)


def _account_problem(error: ApiError) -> str | None:
    for text in _own_words(error):
        for pattern, notice in _ACCOUNT_PROBLEMS.items():
            if re.search(pattern, text, re.IGNORECASE):
                return notice
    return None


def _own_words(error: ApiError) -> list[str]:
    """Its codes, and then its words, unless it is plainly an outage or a rate limit."""
    codes = " ".join(error.codes)
    is_a_rate_limit = "rate_limit_exceeded" in error.codes or _SHORT_WAIT.search(error.said)
    if is_a_rate_limit or (error.status or 0) >= 500:
        return [codes]
    return [codes, _QUOTE.split(error.said)[0]]


def _will_pass(error: ApiError) -> bool:
    if error.status is not None:
        return error.status in (200, 408, 409, 429) or error.status >= 500
    codes = [code for code in error.codes if code not in ("error", "response.failed")]
    return not codes or any(
        _PASSING_KINDS.search(it) or re.fullmatch(r"429|5\d\d", it) for it in codes
    )
