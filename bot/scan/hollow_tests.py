"""Tests that are still run, but can no longer fail.

Blocks are told by their indentation, which holds for formatted code in any language.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from bot.scan.diffs import FileDiff
from bot.scan.syntax_of_tests import ASSERTION, OPENS_A_TEST

MAX_BLOCK_LINES = 60  # how far a block is followed, which bounds the work for each line

# Not `a == a`, which is how a type's own equality is tested.
_ALWAYS_HOLDS = re.compile(
    r"""^\s*assert\ (?:True|true|1|not\ False)\s*(?:$|[,;\#])
    | ^\s*assert\ (\d+|True)\ ==\ \1\s*(?:$|[,\#])
    | \b(?:assert|expect\(|Assert\.).*(?:\bor\ True|\|\|\ true)\b
    | \b(?:assert(?:True|!|\.ok)?|Assert\.(?:Is)?True|XCTAssertTrue|(?:ASSERT|EXPECT)_TRUE)
      \((?:True|true|1)[,)]
    | \b(?:assert|require)\.True\(t,\ true[,)]
    | \b(?:assertEquals?|assert_eq!|assert\.(?:strictE|e)qual|Assert\.(?:Are)?Equal)
      \((\d+|[tT]rue),\ \2\)
    | \bexpect\((\d+|true|false)\)\.(?:toBe|toEqual|to\.equal|to\ eq|to\ be)[(\ ]\3(?:\)|$)
    | \bexpect\(true\)(?:\.toBeTruthy|\.to\.be\.true|;?$)""",
    re.VERBOSE,
)
_SUPPRESS = re.compile(r"\bsuppress\(.*\bAssertionError\b")
_CATCH_ALL = re.compile(
    r"""^\s*(?: except\s*: | except\b.*\b(?:AssertionError|(?:Base)?Exception)\b.*:
    | \}?\s*catch\s*(?:\(\w+(?::\ \w+)?\)|\(.*\b(?:Assert\w+|Throwable)\b.*\))?\s*\{
    | rescue\ .*(?:\bException\b|ExpectationNotMet|Assertion) )""",
    re.VERBOSE,
)
_PASSES_IT_ON = re.compile(
    r"raise|throw|fail|Fail|reject|done\(\w|sleep|append|push|=\s*e(?:rr|rror|xc?)?\b"
)
_RETURN = re.compile(r"^\s*(?:if\b.*\s)?return(?: None)?;?(?: \}|\s+(?:#|//).*)?$")
_CONDITION = re.compile(r"\s*if\b")
_NO_STATEMENT = re.compile(r"\s*(?:[})\]]|case\b|default\b|end\b)")


def hollow_assertions(file: FileDiff) -> list[str]:
    return file.gained_code(_ALWAYS_HOLDS)


def swallowed_assertions(file: FileDiff) -> Iterator[str]:
    """Handlers that catch a failed assertion, and neither pass it on nor try again."""
    yield from file.gained_code(_SUPPRESS)
    for above, line, below in _in_context(file, _CATCH_ALL):
        guarded = _block(line, above[1:] if above and above[0].strip() == "}" else above)
        handler = "\n".join(
            [line.partition("{")[2] or line.partition(":")[2], *_block(line, below)]
        )
        asserts = "Assert" in line or any(map(ASSERTION.search, guarded))
        if asserts and not _PASSES_IT_ON.search(handler) and not ASSERTION.search(handler):
            yield line


def early_returns(file: FileDiff) -> Iterator[str]:
    """A `return` with code after it that is never reached, or one that a test has under an `if`."""
    for above, line, below in _in_context(file, _RETURN):
        if not below or not above:
            continue
        if _CONDITION.match(line):
            if _is_a_guard(line, above):
                yield line
        elif _depth(below[0]) == _depth(line):
            is_a_generator = below[0].strip().startswith("yield")
            if not _NO_STATEMENT.match(below[0]) and not is_a_generator:
                yield line
        elif _CONDITION.match(above[0]) and _is_a_guard(above[0], above[1:]):
            yield f"{above[0].strip()} {line.strip()}"


def _is_a_guard(condition: str, above: Sequence[str]) -> bool:
    """Whether it stands in a test itself. After an assertion, it only narrows a type."""
    if not above or ASSERTION.search(above[0]) or ASSERTION.search(condition):
        return False
    parent = next((line for line in above if _depth(line) < _depth(condition)), "")
    return bool(OPENS_A_TEST.match(parent))


def _in_context(
    file: FileDiff, pattern: re.Pattern[str]
) -> Iterator[tuple[list[str], str, list[str]]]:
    """Each new line that matches, between the lines above it and below it, the nearest first."""
    new = set(file.gained(pattern))
    hunks: list[list[str]] = [[]]
    for line in file.lines:
        if line[0] == "@":
            hunks.append([])
        elif line[0] in "+ " and line[1:].strip():
            hunks[-1].append(line)
    for hunk in hunks:
        texts = [line[1:] for line in hunk]
        for at, text in enumerate(texts):
            if hunk[at][0] == "+" and text.strip() in new:
                above = texts[max(0, at - MAX_BLOCK_LINES) : at]
                yield above[::-1], text, texts[at + 1 : at + MAX_BLOCK_LINES]


def _block(line: str, neighbours: Sequence[str]) -> list[str]:
    return list(takewhile(lambda it: _depth(it) > _depth(line), neighbours))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
