"""A span for each paid call, whichever agent or engine made it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bot import tracing
from bot.config import Dialect
from bot.scan.logs import excerpt
from bot.workspace.gateway.meter import Call, Meter
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.upstream import Loan

PROMPT_LIMIT = 32_000
_PROMPT_FIELDS = ("system", "instructions", "messages", "input")


class CallSpans:
    """Make it in the job's own thread: the model proxy's thread does not know it."""

    def __init__(self, environ: Mapping[str, str], meter: Meter) -> None:
        self._job = tracing.job_span.get() if tracing.is_on() else None
        self._with_prompts = environ.get("FACTORY_TRACE_PROMPTS") == "1"
        self._meter = meter

    @contextmanager
    def around(self, paid: Call, call: ModelCall, loan: Loan) -> Iterator[None]:
        if self._job is None:
            yield
            return
        model = excerpt(call.model, 200)
        about: tracing.Attributes = {
            "langsmith.span.kind": "llm",
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": loan.upstream.provider.value,
            # LangSmith knows only this older name.
            "gen_ai.system": "anthropic" if call.route.dialect is Dialect.MESSAGES else "openai",
            "gen_ai.request.model": model,
            "factory.role": loan.role,
        }
        span, before = self._job.child(f"chat {model}", about), self._meter.settled_usd
        try:
            yield
        finally:
            span.attributes["factory.cost_usd"] = self._meter.cost_usd - before
            span.attributes |= {f"gen_ai.usage.{kind}": n for kind, n in paid.tokens.items()}
            if error := self._meter.last_error:
                span.error = type(error).__name__
            if self._with_prompts:
                span.attributes["gen_ai.prompt"] = _prompt(call, loan)
            span.end()


def _prompt(call: ModelCall, loan: Loan) -> str:
    text = json.dumps({name: call.body[name] for name in _PROMPT_FIELDS if name in call.body})
    upstream = loan.upstream
    for secret in filter(None, [loan.token, *map(upstream.settings.get, upstream.secrets)]):
        text = text.replace(secret, "[redacted]")
    return excerpt(text, PROMPT_LIMIT)
