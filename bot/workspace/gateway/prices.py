"""What the tokens of a call cost. genai-prices is slow to import, so that waits for its use."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

lazy from genai_prices import Usage, calc_price

from bot.config import Price

DEAREST = "claude-fable-5"  # stands in for any other model, so that it is not free
IN_ONE_REGION = 1.1  # what Bedrock and Vertex add for an endpoint that is not global

# As in `us.anthropic.claude-sonnet-5-6-v1:0`, `anthropic/claude-sonnet-5.6` or `claude-…@20251001`.
_CLAUDE = re.compile(r"claude-[a-z\d.-]+?(?=-v\d+(:\d+)?$|[@\[:]|$)")
_REGIONAL = re.compile(r"(^|/)(?!global)[a-z-]+\.anthropic\.")


def price_usd(
    names: Sequence[str],
    usage: Usage,
    prices: Mapping[str, Price],
    tier: str | None = None,
    *,
    may_be_free: bool = False,
    is_regional: bool = False,
) -> float:
    """`names` are the model's, best first: an API may answer under another name than was asked."""
    if price := _find_configured_price(names, prices):
        return _configured_price(price, usage)
    surcharge = IN_ONE_REGION if is_regional or any(map(_REGIONAL.search, names)) else 1
    return (
        _calculate_list_price(names if may_be_free else [*names, DEAREST], usage, tier) * surcharge
    )


def describe_missing_price(
    names: Sequence[str], prices: Mapping[str, Price], *, may_be_free: bool
) -> str | None:
    """Describe how a model is metered if none of its `names` has a price, else return None."""
    if _find_configured_price(names, prices) or _calculate_list_price(
        names, Usage(output_tokens=1)
    ):
        return None
    rate = "as free, so the budget does not limit it" if may_be_free else f"like {DEAREST}"
    return f"The model {names[-1][:200]} has no known price and is metered {rate}."


def _find_configured_price(names: Sequence[str], prices: Mapping[str, Price]) -> Price | None:
    return next((prices[it] for it in (*names, *map(_makers_name, names)) if it in prices), None)


def _calculate_list_price(names: Sequence[str], usage: Usage, tier: str | None = None) -> float:
    """Price `usage` for the first of `names` that genai-prices lists, or return 0."""
    context = {"service_tier": tier} if tier else None
    for name in map(_makers_name, names):
        for vendor in ("anthropic", "openai"):
            with suppress(LookupError):
                listed = calc_price(usage, name, provider_id=vendor, price_context=context)
                if listed.total_price:
                    return float(listed.total_price)
    return 0.0


def _makers_name(name: str) -> str:
    claude = _CLAUDE.search(name)
    return claude[0].replace(".", "-") if claude else name.removeprefix("openai/")


def _configured_price(price: Price, usage: Usage) -> float:
    read, written = int(usage.cache_read_tokens), int(usage.cache_write_tokens)
    written_for_one_hour = min(int(usage.cache_write_1h_tokens), written)
    one_hour_price = 2 * price.input
    write_price = one_hour_price if price.cache_write is None else price.cache_write
    counts_and_prices = (
        (max(int(usage.input_tokens) - read - written, 0), price.input),
        (read, price.input if price.cache_read is None else price.cache_read),
        (written - written_for_one_hour, write_price),
        (written_for_one_hour, max(one_hour_price, write_price)),
        (int(usage.output_tokens), price.output),  # reasoning included
    )
    return sum(count * usd for count, usd in counts_and_prices) / 1_000_000
