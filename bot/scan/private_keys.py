"""Find where private keys lie in text: in a file, a log, JSON or source code, whole or cut off.

A header alone is no secret, and work on TLS or SSH is full of them. It only starts the search for
lines that look like a key's body.
"""

import re
from collections.abc import Iterator

HEADER = r"-----BEGIN [A-Z ]*PRIVATE KEY-----"

FULL_LINE = 40  # random characters that count as a key's body however far behind the header
NEAR = 200  # characters between two lines of one key: indentation, or a log's prefix
MAX_SHARE_OF_WORDS = 0.7  # in base64, about a fifth reads as words by chance

Span = tuple[int, int]

_HEADER = re.compile(HEADER)
_FOOTER = re.compile(r"-----END [A-Z ]*PRIVATE KEY-----")
_ESCAPES = {
    "\n": re.compile(r"\\{1,8}[nr]|%0[AD]|&#(?:1[03]|x[AD]);|<br ?/?>|\r"),
    " ": re.compile(r"\\{1,8}t|\x1b\[[\d;]{0,20}m|\bb(?=[\"'])|(?:Proc-Type|DEK-Info): ?[\w,-]+"),
    "/": re.compile(r"\\{1,8}(?:/|u002[BbFf])|%2[BF]|&#(?:4[37]|x2[BF]);"),
    "=": re.compile(r"\\{1,8}u003[Dd]|%3D"),
}
_RUN = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_LONG_RUN = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")
_NEXT_RUN = re.compile(rf"[^A-Za-z0-9]{{1,{NEAR}}}?([A-Za-z0-9+/]{{4,}})")
_GAP = re.compile(rf"[^A-Za-z0-9]{{0,{NEAR}}}")
_TO_END_OF_NEXT_LINE = re.compile(r"[^\n]*[^A-Za-z0-9]*[^\n]*")
_LINE_OF_TEXT = re.compile(r"[A-Za-z0-9][^\n]*")
_END_OF_LINE = re.compile(rf"[^A-Za-z0-9\n]{{0,{NEAR}}}(?:\n|\Z)")
_WORDS = re.compile(r"/?[A-Z]?[a-z]{3,}")


def key_spans(text: str) -> Iterator[Span]:
    """The stretches of `text` to hide, in order. A header or footer that touches one is in it."""
    headers = list(_HEADER.finditer(text))
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        footer = _FOOTER.search(text, header.end(), end)
        key = _unescaped(text[header.start() : footer.end() if footer else end])
        body_end = len(key) - len(footer[0]) if footer else len(key)
        for start, stop in _spans_in(key, len(header[0]), body_end):
            yield header.start() + start, header.start() + stop


def _unescaped(text: str) -> str:
    """`text` with each escape filled with what it stands for, so that positions stay the same."""
    for character, escape in _ESCAPES.items():
        text = _filled(text, escape, character)
    return text


def _filled(text: str, escape: re.Pattern[str], character: str) -> str:
    return escape.sub(lambda match: character * len(match[0]), text)


def _spans_in(key: str, start: int, end: int) -> list[Span]:
    """What to hide of `key`, which has its header before `start` and any footer from `end`."""
    lines = _body_lines(key, start, end)
    if not lines:
        return []
    spans = [(0, start)] if _GAP.fullmatch(key, start, lines[0][0]) else []
    next_starts = [line_start for line_start, _ in lines[1:]] + [end]
    for line, next_start in zip(lines, next_starts, strict=True):
        spans.append(line)
        spans += _remnants(key, line[1], next_start)
    last = lines[-1][1]
    if end < len(key) and end - last <= NEAR and len(_LINE_OF_TEXT.findall(key, last, end)) <= 2:
        spans.append((last, len(key)))  # the short last line, whatever it reads like
    return _joined(key, spans)


def _body_lines(key: str, start: int, end: int) -> list[Span]:
    lines = _narrow_lines(key, start, end)
    position = lines[-1][1] if lines else start
    width = 0
    for run in _LONG_RUN.finditer(key, position, end):
        near = run.start() - position <= NEAR
        as_wide_as_the_last = near and len(run[0]) == width  # even if it reads as words by chance
        if as_wide_as_the_last or ((near or len(run[0]) >= FULL_LINE) and _is_random(run[0])):
            lines.append(run.span())
            position, width = run.end(), len(run[0])
    return lines


def _narrow_lines(key: str, start: int, end: int) -> list[Span]:
    """A body in lines too short to look random, which is known by their equal width."""
    lines: list[Span] = []
    width = 0
    while run := _NEXT_RUN.match(key, start, end):
        if len(run[1]) >= FULL_LINE or (lines and len(run[1]) != width):
            break
        lines.append(run.span(1))
        start, width = run.end(), len(run[1])
    return lines if len(lines) * width >= FULL_LINE else []


def _remnants(key: str, start: int, end: int) -> Iterator[Span]:
    """What is left of a short or cut line of the key, right after a full one."""
    following = _TO_END_OF_NEXT_LINE.match(key, start, min(end, start + NEAR))
    assert following
    for run in _RUN.finditer(key, start, following.end()):
        ends_line = _END_OF_LINE.match(key, run.end()) is not None
        is_padded = ends_line and run[0].endswith("=")
        # So short a run often reads partly as words. At the end of a line, only real words stay.
        max_share = 1 if ends_line else MAX_SHARE_OF_WORDS
        if is_padded or (len(run[0]) >= 4 and _is_random(run[0], max_share)):
            yield run.span()


def _is_random(run: str, max_share: float = MAX_SHARE_OF_WORDS) -> bool:
    """Whether `run` looks like base64, and not like a hash, a path or a long name."""
    if run in (run.lower(), run.upper()):
        return False
    return sum(map(len, _WORDS.findall(run))) < max_share * len(run)


def _joined(key: str, spans: list[Span]) -> list[Span]:
    """`spans` as one wherever only quotes, line breaks and the like lie between them."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and (start <= joined[-1][1] or _GAP.fullmatch(key, joined[-1][1], start)):
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
