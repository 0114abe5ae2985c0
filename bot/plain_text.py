"""Helpers for text that people read, on a terminal or in a file."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` without the characters that a terminal would obey instead of showing."""
    return _CONTROLS.sub("", text)


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, of which the last shows that some are missing."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def count_of(number: int, one: str, many: str = "") -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"
