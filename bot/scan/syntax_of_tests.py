"""How tests are written in each language, as far as one line shows it."""

import re

from bot.scan.test_files import role_of

OPENS_A_TEST = re.compile(
    r"""^\s*(?: (?:async\ )?def\ test | func\ (?:Test|Fuzz|test) | [xf]?(?:it|test)[(\ ]\s*["'`]
    | \#\[(?:\w+::)?test\b | @[tT]est\b | \[(?:Fact|Theory|Test\w*)\b | TEST(?:_\w+)?\(
    | (?:public\ )?function\ test )""",
    re.VERBOSE,
)
ASSERTION = re.compile(
    r"""\b(?: assert\w* | Assert\. | XCTAssert | (?:ASSERT|EXPECT)_[A-Z] | expect(?=[(.])
    | pytest\.raises | require\.[A-Z] | t\.(?:Error|Fatal) )""",
    re.VERBOSE,
)


def may_hold_tests(path: str) -> bool:
    """Any Rust file may, as its tests stand beside its code."""
    return role_of(path).goes_with_tests or path.endswith(".rs")
