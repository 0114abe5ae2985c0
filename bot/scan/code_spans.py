"""Tell which places in Markdown GitHub shows as code. In doubt, a place is not code."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_BACKTICKS = 80  # GitHub's parser opens no code span with more

_PARSER = MarkdownIt().enable("table")


def in_code(markdown: str, places: Iterable[int]) -> set[int]:
    """Those of `places` that are in a code span or a fence. Each must lie at or in a word.

    The parser gives no positions within a line. So each place gets a label of letters and digits,
    which leaves the structure as it is, and the labels are looked for in the parsed code.
    """
    ordered = sorted(places)
    if not ordered:
        return set()
    stamp = "x" + sha256(markdown.encode()).hexdigest()[:12]  # no text holds its own digest
    pieces, position = [], 0
    for place in ordered:
        pieces.append(f"{markdown[position:place]}{stamp}{place}x")
        position = place
    labelled = "".join(pieces) + markdown[position:]
    return {int(place) for place in re.findall(rf"{stamp}(\d+)x", "\n".join(_code(labelled)))}


def _code(markdown: str) -> Iterator[str]:
    """Indented code is left out, because under a footnote GitHub reads it as prose."""
    for block in _PARSER.parse(markdown):
        if block.type == "fence":
            yield block.content
        elif block.type == "inline":
            yield from _spans(block.children or [])


def _spans(tokens: list[Token]) -> Iterator[str]:
    """The code spans of a paragraph, up to one where GitHub would pair the backticks otherwise."""
    word = ""  # the prose since the last space
    for token in tokens:
        if token.type == "code_inline":
            ends_a_link = "://" in word or "www." in word  # a bare link swallows the backtick
            if ends_a_link or len(token.markup) > MAX_BACKTICKS:
                return
            yield token.content
            word = ""
        elif token.type in ("softbreak", "hardbreak"):
            word = ""
        else:
            word = (word + token.content).rpartition(" ")[2]
