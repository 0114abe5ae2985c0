"""The one exit for text that a model or repository code may have written, and the way back in.

Text leaves with no secret, and defused: an invisible character is put into whatever GitHub or the
bot would act on. That character spoils a copied command, so it goes only where it is needed.
"""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from bot.plain_text import shortened
from bot.scan.code_spans import in_code
from bot.scan.secrets import redacted

BODY_LIMIT = 65_000  # GitHub takes 65,536; the rest is for a marker
TITLE_LIMIT = 256
MAX_ROUNDS = 5  # of defusing and cutting, before code is no longer spared

_BREAK = "\N{WORD JOINER}"

# Each of these ends where the break goes.
_MENTION = re.compile(r"(?<![A-Za-z0-9])(?:@|&#0*64;|&#[xX]0*40;|&commat;)(?=[A-Za-z0-9])")
_CLOSING_KEYWORD = re.compile(
    r"""\b(?:clos|fi|resolv)(?=(?:e[sd]?|x(?:e[sd])?)\b[\s:*_]*
        (?:[\w.-]+/[\w.-]+)?(?:\#\d|GH-\d|https?://))""",
    re.VERBOSE | re.IGNORECASE,
)
_COMMAND = re.compile(r"^[ \t]*/(?=factory\b)", re.IGNORECASE | re.MULTILINE)
_OPENING_COMMAND = re.compile(r"\A\s*[`*_]*/(?=factory\b)", re.IGNORECASE)
_MARKER = re.compile(r"<!--\s*(?=factory:)", re.IGNORECASE)
_SKIP_CI = re.compile(
    r"""\[[ ]*sk(?=ip[ _-][\w -]{1,30}\]) | \[[\w -]{1,30}[ _-]sk(?=ip[ ]*\])
      | \[[ ]*n(?=o[ _-]ci[ ]*\]) | \*\*\*N(?=O_CI\*) | \bsk(?=ip-checks[ \t]*:)""",
    re.VERBOSE | re.IGNORECASE,
)
# GitHub wraps a description that becomes a commit message, so any word may come to start a line.
_TRAILER = re.compile(
    r"""(?:^[ \t]*\w[\w-]*|\bco-authored|\bsigned-off)-(?=by[ \t]*:)
      | \bon-(?=behalf-of[ \t]*:)""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_RELEASE_ORDER = re.compile(
    r"""\brelease-(?=as[ \t]*:) | \bbreak(?=ing[ -]changes?[ \t]*:)
      | (?-i:\bBREAK(?=ING[ -]CHANGE) | \bBEGIN_(?=COMMIT_OVERRIDE|NESTED_COMMIT))""",
    re.VERBOSE | re.IGNORECASE,
)
# Git looks for trailers in the paragraph before such a line, and not in the last one.
_END_OF_MESSAGE = re.compile(r"^(?=---(?:\s|$)|# -+ >8 -+$)", re.MULTILINE)

_HARMLESS_IN_CODE = (_MENTION, _CLOSING_KEYWORD, _COMMAND)
_ACTIVE_EVEN_IN_CODE = (_OPENING_COMMAND, _MARKER)  # the bot reads the source, not the page
_ACTIVE = _HARMLESS_IN_CODE + _ACTIVE_EVEN_IN_CODE
_DIRECTIVES = (_CLOSING_KEYWORD, _SKIP_CI, _TRAILER, _RELEASE_ORDER)  # read from commit messages
_ACTIVE_IN_A_COMMIT = (*_ACTIVE, *_DIRECTIVES, _END_OF_MESSAGE)

_SCOPE = r"[a-z0-9][a-z0-9-]*/[a-z0-9]"
_AFTER_AT_OF_PACKAGE = re.compile(rf"(?<=@){_SCOPE}")
# With any path before it, and any path or version after it. The group is the `@`.
_PACKAGE_IN_PROSE = re.compile(
    rf"""(?<![^\s(*"'])(?:[\w./-]{{1,100}}/)?(@){_SCOPE}(?:[\w./@^~-]*[A-Za-z0-9])?(?![\w`])"""
)


def outgoing(markdown: str, *, to: str | None = None, limit: int = BODY_LIMIT) -> str:
    """The body of an issue, a comment or a review. It notifies nobody but `to`.

    Code stays as it is. A scoped package in prose reads as a team, so it becomes code.
    """
    # The name is there from the start, because a fence that follows it on its line is no fence.
    text = _storable(f"{to} {markdown}" if to else markdown, limit)
    defused = _fitted(_with_packages_as_code(text), _defuse_prose, limit)
    return f"@{defused}" if to else defused


def outgoing_verbatim(markdown: str) -> str:
    """As `outgoing`, but with no backticks added, for text that must read back as it was."""
    return _fitted(_storable(markdown, BODY_LIMIT), _defuse_prose, BODY_LIMIT)


def outgoing_description(markdown: str) -> str:
    """The body of a pull request, with all that acts in a commit message defused, in code too.

    A merge queue or a person may make it a commit message, where backticks mean nothing.
    """
    text = _storable(markdown, BODY_LIMIT)
    return outgoing(_with_breaks(text, _places(text, _DIRECTIVES)))


def outgoing_title(title: str) -> str:
    """A title on one line, with scoped packages as they were written."""
    return outgoing_commit(" ".join(redacted(title).split()), TITLE_LIMIT)


def outgoing_commit(message: str, limit: int = BODY_LIMIT) -> str:
    """A whole commit message. Scoped packages in its subject stay as they were written."""
    return _fitted(_storable(message, limit), _defuse_commit, limit)


def outgoing_plain(text: str) -> str:
    """Text that is not Markdown, such as the body of a commit message."""
    return shortened(_defuse_all(_storable(text, BODY_LIMIT)), BODY_LIMIT)


def incoming(text: str | None) -> str:
    """Text from GitHub as it was meant: browsers send CRLF, and defusing leaves its breaks.

    Reviews in flight hold a digest of the result, so it must stay the same between releases.
    """
    return (text or "").replace("\r\n", "\n").replace(_BREAK, "")


def _storable(text: str, limit: int) -> str:
    valid = text.encode(errors="replace").decode().replace("\0", "")
    return shortened(redacted(valid), limit)


def _fitted(text: str, defuse: Callable[[str], str], limit: int) -> str:
    """Defuse and cut until nothing changes, since a cut can open a code span or halve a name."""
    for _ in range(MAX_ROUNDS):
        fitted = shortened(defuse(text), limit)
        if fitted == text:
            return text
        text = fitted
    return shortened(_defuse_all(text), limit)


def _defuse_all(text: str) -> str:
    return _with_breaks(text, _places(text, _ACTIVE_IN_A_COMMIT))


def _defuse_prose(markdown: str) -> str:
    places = _places(markdown, _HARMLESS_IN_CODE)
    in_prose = places - in_code(markdown, places)
    return _with_breaks(markdown, in_prose | _places(markdown, _ACTIVE_EVEN_IN_CODE))


def _defuse_commit(message: str) -> str:
    subject = message.partition("\n")[0]
    packages = {match.start() for match in _AFTER_AT_OF_PACKAGE.finditer(subject)}
    return _with_breaks(message, _places(message, _ACTIVE_IN_A_COMMIT) - packages)


def _with_packages_as_code(markdown: str) -> str:
    """Put backticks round scoped packages, except where that would not make them code."""
    found = {match.end(1): match.span() for match in _PACKAGE_IN_PROSE.finditer(markdown)}
    in_prose = sorted(found.keys() - in_code(markdown, found))
    with_backticks = _inserted("`", markdown, (edge for place in in_prose for edge in found[place]))
    # Each package has moved by its own opening backtick, and by two for each one before it.
    moved = {place + 2 * before + 1: found[place] for before, place in enumerate(in_prose)}
    edges = (edge for place in in_code(with_backticks, moved) for edge in moved[place])
    return _inserted("`", markdown, edges)


def _places(text: str, patterns: Iterable[re.Pattern[str]]) -> set[int]:
    return {match.end() for pattern in patterns for match in pattern.finditer(text)}


def _with_breaks(text: str, places: Iterable[int]) -> str:
    return _inserted(_BREAK, text, places)


def _inserted(character: str, text: str, places: Iterable[int]) -> str:
    edges = [0, *sorted(places), len(text)]
    return character.join(text[start:end] for start, end in pairwise(edges))
