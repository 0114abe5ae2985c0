"""Shorten a conversation's tool results when they overflow the model's context window."""

from collections.abc import Sequence
from dataclasses import replace

from bot.agents.conversation import CallResult

MIN_RESULT_CHARACTERS = 400  # a result keeps this much, which includes its evidence id and status
IMAGE_CHARACTERS = 5_000  # the text that takes about as many tokens as a screenshot

_OMISSION = "\n[… shortened to fit your context window …]\n"


def shorten_results(results: Sequence[CallResult]) -> list[CallResult]:
    """Halve the total size of `results`, oldest first. The list is equal if none can shrink."""
    excess = sum(map(_get_size, results)) // 2
    shortened = []
    for result in results:
        shortened.append(_shorten_result(result, excess) if excess > 0 else result)
        excess -= _get_size(result) - _get_size(shortened[-1])
    return shortened


def _get_size(result: CallResult) -> int:
    return len(result.text) + (IMAGE_CHARACTERS if result.jpeg else 0)


def _shorten_result(result: CallResult, excess: int) -> CallResult:
    """Drop the image and the middle of the text, because commands summarize at the end."""
    text, length = result.text, max(_get_size(result) - excess, MIN_RESULT_CHARACTERS)
    if len(text) > length:
        half = (length - len(_OMISSION)) // 2
        text = text[:half] + _OMISSION + text[-half:]
    elif result.jpeg:
        text += _OMISSION
    return replace(result, text=text, jpeg=None)
