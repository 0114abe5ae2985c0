"""Tests that a patch deletes, skips or keeps from being run."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.scan.diffs import FileDiff, about
from bot.scan.syntax_of_tests import ASSERTION, may_hold_tests
from bot.scan.test_files import Role, role_of

_TEST_NAME = re.compile(
    r"""\s*(?: (?:async\ )?def\ (test\w*) | func\ (?:\([^)]*\)\ )?((?:Test|Fuzz|test)\w*)
    | (?:public\ )?function\ (test\w*) | TEST(?:_\w+)?\(([^)]+)\)
    | (?:[xf]?(?:it|test)|@test)(?:\.(?:skip|only|todo|failing|concurrent))*[(\ ]\s*
      (?:"([^"]+)"|'([^']+)'|`([^`]+)`) )""",
    re.VERBOSE,
)
# In Rust, Java and .NET, a mark makes the next function a test.
_TEST_MARK = re.compile(
    r"\s*(?:#\[(?:\w+::)?test|@(?:Parameterized)?Test|\[(?:Fact|Theory|Test|TestMethod))\b"
)
_FUNCTION = re.compile(r"\b(?:fn|fun|void|Task) (\w+|`[^`]+`)")
_RUST_ASSERTION = re.compile(r"\bassert\w*!")
_SKIP = re.compile(
    r"""^\s*(?: @(?:unittest\.)?(?:skip(?:If|Unless)?|expectedFailure)\b | \#\[ignore\b
              | (?:x(?:it|test|describe|context|specify|scenario)|fit|fdescribe|fcontext)
                [(\ ]\s*["'`]
              | (?:skip|pending)(?:$|[(\ ]\s*["']|\ (?:if|unless)\ ) | __test__\s*=\s*False
              | (?:it|describe|context)\ ["'].*,\s*(?::(?:skip|pending|focus)\b|skip:\ (?!false))
              | @(?:[\w.]+\.)?(?:Disabled\w*|Ignore)\b | @Test\(.*enabled\s*=\s*false
              | \[(?:Fact|Theory)\(.*\bSkip\s*= | \[(?:Ignore|Explicit)\b | @(?:module)?tag\ :skip
              | \#!?\[cfg\((?:any\(\)|false|FALSE)\)\] | (?:it|test)\(.*\{\s*skip:\ (?!false) )
    | \b(?: mark\.(?:skip|skipif|xfail)\b | pytest\.(?:skip|xfail|importorskip)\(
          | self\.skipTest\( | raise\ (?:unittest\.)?SkipTest | t\.[sS]kip(?:f|Now)?\(
          | (?:it|test|describe|suite|this)\.(?:skip|skipIf|only|todo|fixme|failing)\b
          | markTest(?:Skipped|Incomplete)\( | Assert\.(?:Ignore|Inconclusive|Skip)\(
          | assume(?:True\(false|False\(true) | GTEST_SKIP\( | XCTSkip\(
          | TEST\w*\(.*DISABLED_ )""",
    re.VERBOSE,
)
# A build tag leaves a Go test out of `go test`, unless it is one that holds on any Linux runner.
_BUILD_TAG = re.compile(r"^//(?:go:build| \+build) (?!(?:linux|unix|cgo|go1)\b|!(?!linux|unix))")


def _tests(file: FileDiff, sign: str) -> Counter[str]:
    """The names of the tests on one side of the patch, as far as it shows them."""
    names: Counter[str] = Counter()
    if not may_hold_tests(file.old_path):
        return names
    after_a_mark = False
    for line in file.signed(sign + " "):
        match = _TEST_NAME.match(line)
        if not match and after_a_mark:
            match = _FUNCTION.search(line)
        if match:
            name = next(group for group in match.groups() if group)
            names[name] += 1
            after_a_mark = False
        if _TEST_MARK.match(line):
            after_a_mark = True
    return names


def _assertions(file: FileDiff, sign: str) -> Counter[str]:
    pattern = _RUST_ASSERTION if file.path.endswith(".rs") else ASSERTION
    lines = file.signed(sign) if may_hold_tests(file.old_path) else []
    return Counter(line.strip() for line in lines if pattern.search(line) and "import " not in line)


def lost_tests(files: list[FileDiff]) -> Iterator[str]:
    """Name the tests and assertions that are gone, but not those that moved to another file."""
    new_tests: Counter[str] = Counter()
    new_assertions: Counter[str] = Counter()
    for file in files:
        new_tests.update(_tests(file, "+") - _tests(file, "-"))
        new_assertions.update(_assertions(file, "+") - _assertions(file, "-"))
    for file in files:
        before, after = _tests(file, "-"), _tests(file, "+")
        gone = [name for name in before - after if name not in new_tests]
        had, has = _assertions(file, "-"), _assertions(file, "+")
        dropped = [line for line in had - has if line not in new_assertions]
        renamed = after.total() >= before.total() and not dropped
        if role_of(file.old_path) is Role.TEST and role_of(file.path) is not Role.TEST:
            yield f"{file.old_path} became {file.path}, which may not be run as a test."
        elif gone and not renamed:
            yield about(file, "was deleted, with its tests" if file.deleted else "lost tests", gone)
        elif had.total() > has.total():
            yield about(file, "has fewer assertions; these are gone", dropped)


def skips(file: FileDiff) -> Iterator[str]:
    yield from file.gained(_SKIP)
    if file.path.endswith("_test.go"):
        yield from file.gained(_BUILD_TAG, with_comments=True)
