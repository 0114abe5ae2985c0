"""Reads the usage out of the API's answers as they pass, and holds it against the budget."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic

from pydantic import BaseModel, JsonValue, ValidationError
lazy from genai_prices import Usage, extract_usage

from bot.config import CONFIG_PATH, Dialect, Price, Role
from bot.errors import FactoryError
from bot.workspace.gateway.prices import describe_missing_price, price_usd
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.upstream import Loan

# For estimates, which should err towards too dear.
CHARACTERS_A_TOKEN = 3
TOKENS_A_SECOND = 100  # reasoning is paid for but not shown, so only the clock tells of it

# Takes what the job has spent, and gives what it may spend in all. No more than that means stop.
Reserve = Callable[[float], float]

_Usage = dict[str, JsonValue]

# What genai-prices calls the shape of each dialect's usage.
_SHAPES = {
    Dialect.MESSAGES: ("anthropic", "default"),
    Dialect.RESPONSES: ("openai", "responses"),
    Dialect.CHAT: ("openai", "chat"),
}
IN_ONE_COUNTRY = 1.1  # Anthropic's surcharge for `inference_geo: us`

log = logging.getLogger(__name__)


class _Answer(BaseModel):
    model: str | None = None
    service_tier: str | None = None
    usage: _Usage | None = None  # totals, not increments


class _Choice(BaseModel):
    delta: JsonValue = None


class _Event(_Answer):
    message: _Answer | str | None = None  # opens Anthropic's stream, with the input's usage
    response: _Answer | None = None  # opens and closes a stream of OpenAI's responses
    delta: JsonValue = None
    choices: list[_Choice] | None = None


class Call:
    """One paid call. Its cost is an estimate until the answer gives the final count."""

    def __init__(self, call: ModelCall, size: int, loan: Loan, prices: Mapping[str, Price]) -> None:
        self.role = loan.role
        self._dialect, self._may_be_free = call.route.dialect, loan.upstream.may_be_free
        self._is_regional = loan.upstream.is_regional(call.model)
        self._asked_model = self._model = call.model
        self._size = size
        self._max_output_tokens = call.max_output_tokens
        self._prices = prices
        self._tier: str | None = None
        self._usage: _Usage = {}
        self._is_final = False
        self._characters = 0
        self._started = monotonic()

    @property
    def cost_usd(self) -> float:
        with suppress(ValueError, TypeError):  # a usage that makes no sense is as good as none
            if self._is_final and (cost := self._reported_cost(self._usage)):
                return cost
        seconds = monotonic() - self._started
        output = 1 + max(self._characters // CHARACTERS_A_TOKEN, int(seconds) * TOKENS_A_SECOND)
        output = min(output, self._max_output_tokens or output)
        with suppress(ValueError, TypeError):
            if not self._is_final:
                return self._reported_cost(self._usage | {"output_tokens": output})
        usage = Usage(input_tokens=self._size // CHARACTERS_A_TOKEN, output_tokens=output)
        return self._price(usage)

    @property
    def tokens(self) -> dict[str, int]:
        """The tokens that the provider has reported so far. The input includes what was cached."""
        with suppress(ValueError, TypeError):
            usage = self._extracted(self._usage)
            return {
                "input_tokens": int(usage.input_tokens or 0),
                "output_tokens": int(usage.output_tokens or 0),
                "cache_read.input_tokens": int(usage.cache_read_tokens or 0),
                "cache_creation.input_tokens": int(usage.cache_write_tokens or 0),
            }
        return {}

    @property
    def price_warning(self) -> str | None:
        """A warning if neither the config, genai-prices nor the response prices the call."""
        if _get_charged_usd(self._usage):
            return None
        names = (self._model, self._asked_model)
        return describe_missing_price(names, self._prices, may_be_free=self._may_be_free)

    def read_whole(self, body: bytes) -> None:
        self._characters = len(body)
        self._read(body)

    def read_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._read(line.removeprefix(b"data:"))

    def _read(self, data: bytes) -> None:
        try:
            event = _Event.model_validate_json(data)
        except ValidationError:
            return
        self._characters += _length([event.delta, *(each.delta for each in event.choices or ())])
        for part in (event.message, event.response, event):
            if isinstance(part, _Answer):
                self._model = part.model or self._model
                self._tier = part.service_tier or self._tier
                if reported := {k: v for k, v in (part.usage or {}).items() if v is not None}:
                    # Replaced, not updated: another thread may be pricing the old one.
                    self._usage = self._usage | reported
                    self._is_final = part is not event.message

    def _reported_cost(self, usage: _Usage) -> float:
        if (charged := _get_charged_usd(usage)) and not self._has_a_configured_price:
            return charged
        cost = sum(self._price(self._extracted(it), it.get("model")) for it in _shares(usage))
        return cost * IN_ONE_COUNTRY if usage.get("inference_geo") == "us" else cost

    @property
    def _has_a_configured_price(self) -> bool:
        return self._model in self._prices or self._asked_model in self._prices

    def _extracted(self, usage: _Usage) -> Usage:
        vendor, flavor = _SHAPES[self._dialect]
        return extract_usage({"usage": usage}, provider_id=vendor, api_flavor=flavor).usage

    def _price(self, usage: Usage, model: JsonValue = None) -> float:
        names = (model,) if isinstance(model, str) else (self._model, self._asked_model)
        return price_usd(
            names,
            usage,
            self._prices,
            self._tier,
            may_be_free=self._may_be_free,
            is_regional=self._is_regional,
        )


def _get_charged_usd(usage: _Usage) -> float:
    """OpenRouter reports the cost of each call."""
    cost = usage.get("cost")
    return float(cost) if isinstance(cost, int | float) and cost > 0 else 0.0


def _shares(usage: _Usage) -> list[_Usage]:
    """Anthropic's totals leave out compaction, and the attempt of a model that declined."""
    listed = usage.get("iterations")
    steps = [it for it in listed if isinstance(it, dict)] if isinstance(listed, list) else []
    if any(step.get("type") == "fallback_message" for step in steps):
        return steps
    return [usage, *(step for step in steps if step.get("type") == "compaction")]


def _length(delta: JsonValue) -> int:
    """The length of what the model wrote in `delta`."""
    if isinstance(delta, dict):
        return sum(_length(v) for k, v in delta.items() if k not in ("type", "signature"))
    if isinstance(delta, list):
        return sum(map(_length, delta))
    return len(delta) if isinstance(delta, str) else 0


class Meter:
    """Of one job, whose calls take turns."""

    def __init__(self, prices: Mapping[str, Price], reserve: Reserve) -> None:
        self.out_of_budget = False
        self.last_error: FactoryError | None = None
        self.last_call: Call | None = None  # `settle` may run after the client has the response
        self._prices = prices
        self._reserve = reserve
        self._allowance = 0.0
        self._logged_warnings: set[str] = set()
        # One value, so that another thread sees a call as under way or as settled, never as both.
        self._account: tuple[dict[Role, float], Call | None] = ({}, None)

    @property
    def cost_by_role(self) -> dict[Role, float]:
        settled, call = self._account
        return settled | ({call.role: settled.get(call.role, 0) + call.cost_usd} if call else {})

    @property
    def cost_usd(self) -> float:
        return sum(self.cost_by_role.values())

    @property
    def settled_usd(self) -> float:
        return sum(self._account[0].values())

    def may_spend(self) -> bool:
        """Blocks while it reserves more, and raises whatever that raises."""
        cost = self.cost_usd
        if cost >= self._allowance:
            self._allowance = self._reserve(cost)
        allowed = cost < self._allowance
        if not allowed:
            self.out_of_budget = True
        return allowed

    def begin(self, model_call: ModelCall, size: int, loan: Loan) -> Call:
        self.last_call = call = Call(model_call, size, loan, self._prices)
        self._account, self.last_error = (self.cost_by_role, call), None
        return call

    def waive(self) -> None:
        """The call under way got no answer that the provider charges for."""
        self._account = (self._account[0], None)

    def settle(self) -> None:
        call = self._account[1]
        self._account = (self.cost_by_role, None)
        if call and (warning := call.price_warning) and warning not in self._logged_warnings:
            self._logged_warnings.add(warning)
            log.warning("%s Set its price under `prices` in %s.", warning, CONFIG_PATH)
