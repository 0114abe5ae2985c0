"""Part a patch into its tests and its code."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.scan.diffs import FileDiff
from bot.scan.syntax_of_tests import OPENS_A_TEST
from bot.scan.test_files import Role, role_of

_IN_SOURCE_VITEST = r"\bimport\.meta\.vitest\b | \bDeno\.test\( | ^\s*(?:it|test)\(\s*[\"'`]"
# By the file's suffix. Rust's `assert_eq!` stands for a change to a test that was there already.
_INLINE_TESTS = {
    suffix.lstrip("."): re.compile(pattern, re.VERBOSE)
    for suffixes, pattern in {
        ".py": r"""^\s*>>>\ \S | ^(?:async\ )?def\ test_\w+\(\) | ^class\ \w+\(.*TestCase\)
            | \bself\.assert[A-Z]""",
        ".rs": r"""^\s*\#\[(?:(?:\w+::)?(?:test|rstest|test_case)\b | cfg\((?:all\()?test\b)
            | \bassert_(?:eq|ne|matches)! | ^\s*//[/!]\s*(?:```(?:rust)?$|assert!)""",
        ".js .jsx .mjs .ts .tsx .mts": _IN_SOURCE_VITEST,
        ".zig": r"""^\s*test\ ["{\w] | \btesting\.expect""",
        ".d": r"\bunittest\b",
        ".ex .exs": r"""^\s*iex(?:\(\d+\))?> | ^\s*test\ " """,
        ".erl": r"^\w+_test_?\(\)\ *->",
        ".c .cc .cpp .cxx .h .hpp": r"^\s*TEST(?:_F|_P|_CASE)?\(",
    }.items()
    for suffix in suffixes.split()
}
_BUILD_FILE = re.compile(
    r"""(?:.*/)?(?: CMakeLists\.txt | (?:GNUm|M|m)akefile(?:\.am)? | meson\.build | build\.zig
    | BUILD(?:\.bazel)? | package\.json | Cargo\.toml | Package\.swift | justfile
    | [^/]+\.(?:cmake|mk|cabal|slnx?|pbxproj) )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class PatchParts:
    changes_code: bool  # by more than deleting or renaming files
    tests: tuple[str, ...]  # files of tests and of expected output, new or changed
    with_the_tests: tuple[str, ...]  # those, their helpers, and what the patch deletes of both
    mixed: tuple[str, ...]  # code files that gain tests, or without which a test is not run
    clashes: bool  # a test stands where the base has code, one as a file and one as a folder


def parts_of(files: Sequence[FileDiff], suites: Collection[str] = ()) -> PatchParts:
    roles = {path: role_of(path, suites) for it in files for path in (it.old_path, it.path)}
    written = [
        file
        for file in files
        if not file.deleted and not (file.only_renamed and roles[file.path] is roles[file.old_path])
    ]
    code = [file for file in written if roles[file.path] is Role.CODE]
    tests = [file for file in written if _tests_something_new(file, roles[file.path])]
    with_the_tests = tuple(path for path, role in roles.items() if role.goes_with_tests)
    gone = {it.old_path for it in files if it.deleted or it.old_path != it.path}
    gone_code = {path for path in gone if roles[path] is Role.CODE}
    return PatchParts(
        changes_code=bool(code),
        tests=tuple(file.path for file in tests),
        with_the_tests=with_the_tests,
        mixed=tuple(it.path for it in code if _gains_inline_tests(it) or _registers(it, tests)),
        clashes=_clash(gone_code, set(with_the_tests) - gone),
    )


def _tests_something_new(file: FileDiff, role: Role) -> bool:
    """Taking a line from a test counts, as with an `xfail`. Taking out whole tests does not."""
    if role is Role.SUPPORT:
        return bool(file.gained(OPENS_A_TEST))
    if role is Role.TEST:
        added, removed = file.signed("+"), file.signed("-")
        loses_tests = any(map(OPENS_A_TEST.search, removed))
        return file.only_renamed or any(map(str.strip, added)) or bool(removed and not loses_tests)
    return role is Role.EXPECTED


def _gains_inline_tests(file: FileDiff) -> bool:
    pattern = _INLINE_TESTS.get(file.path.rpartition(".")[2])
    return bool(pattern and file.gained(pattern, with_comments=True))


def _registers(file: FileDiff, tests: Sequence[FileDiff]) -> bool:
    """Whether it is a build file that now names a new test, which the base's would never run."""
    if not _BUILD_FILE.fullmatch(file.path):
        return False
    words = set(re.findall(r"[\w-]+", "\n".join(file.signed("+"))))
    new_names = (test.path.rpartition("/")[2] for test in tests if test.created)
    return any(name.partition(".")[0] in words for name in new_names)


def _clash(some: set[str], others: set[str]) -> bool:
    return bool(some & _folders_of(others) or others & _folders_of(some))


def _folders_of(paths: set[str]) -> set[str]:
    return {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
