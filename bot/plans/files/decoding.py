"""From a plan file's bytes to text and JSON, within limits."""

import json
import re
from typing import Any

MAX_PLAN_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_VALUES = 50_000
MAX_RECORDS = 5_000

_TOO_DEEP = f"The JSON is nested too deeply: the limit is {MAX_DEPTH} levels."


def text_of(content: bytes) -> str:
    if len(content) > MAX_PLAN_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_PLAN_BYTES:,} bytes.")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from error
    if not text.strip():
        raise ValueError("The file is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def json_lines_of(text: str) -> dict[str, object] | None:
    """The values of a JSONL file by their places. None if its first line is not a whole object."""
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    first, *rest = (line.strip() for line in lines.values())
    if not (rest and first.startswith("{") and first.endswith("}")):
        return None
    try:
        json_of(first)
    except ValueError:
        return None
    if len(lines) > MAX_RECORDS:
        raise ValueError(f"The file is over the limit of {MAX_RECORDS:,} lines.")
    return {f"line {number}": json_of(line, number) for number, line in lines.items()}


def json_of(text: str, first_line: int = 1) -> object:
    try:
        document = json.loads(text, parse_float=_digits, object_pairs_hook=_each_key_once)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise ValueError(f"Not valid JSON at {place}: {error.msg}.") from error
    except RecursionError as error:
        raise ValueError(_TOO_DEEP) from error
    _check_extent(document)
    if half := re.search("[\ud800-\udfff]", json.dumps(document, ensure_ascii=False)):
        raise ValueError(f"The escape \\u{ord(half[0]):x} is only half of a character.")
    return document


def _digits(number: str) -> str:
    """Keep a number as text, because 1.1 and 1.10 are two ids. Some tools write 1 as 1.0."""
    return number.removesuffix(".0")


def _check_extent(document: object) -> None:
    level, values = [document], 0
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if (values := values + len(level)) > MAX_VALUES:
            raise ValueError(f"The JSON is over the limit of {MAX_VALUES:,} values.")
    if any(isinstance(node, dict | list) for node in level):
        raise ValueError(_TOO_DEEP)


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two equal keys, which would drop stories or links unseen."""
    seen = set()
    for key, _ in pairs:
        if key in seen:
            raise ValueError(f"The key {key!r} appears twice in one object.")
        seen.add(key)
    return dict(pairs)
