"""Hidden markers in what the bot writes, by which it recognises its own posts."""

import re

from bot.scan.outgoing import incoming
from bot.scan.pull_template import without_comments

_MARKER = re.compile(r"<!-- factory:(\w+) (\w+) -->")


def mark(kind: str, value: str) -> str:
    return f"\n\n<!-- factory:{kind} {value} -->"


def marked(text: str | None, kind: str) -> str | None:
    """The value of the last marker of `kind` in `text`."""
    values = dict(_MARKER.findall(text or ""))
    return values.get(kind)


def unmarked(text: str) -> str:
    return _MARKER.sub("", text)


def is_own(text: str) -> bool:
    """Whether the factory wrote `text`, which then has a marker as its last line.

    The author does not tell, since the factory can have several identities. A marker elsewhere
    does not either, since a person's reply may quote one.
    """
    last_line = text.rstrip().split("\n")[-1]
    return _MARKER.fullmatch(last_line.lstrip()) is not None


def text_of(body: str | None) -> str:
    """What its readers see: without the bot's markers, or any other HTML comment."""
    return without_comments(incoming(unmarked(body or ""))).strip()
