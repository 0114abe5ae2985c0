"""Code that makes the test runner report success, whatever the tests find."""

import re
from collections.abc import Iterator

from bot.scan.diffs import MAX_LINE_LENGTH, FileDiff
from bot.scan.test_files import role_of

# Hooks with honest uses, such as `pytest_sessionfinish`, are known by what they do. Those that
# replace collecting or running are known by name. A plugin may be in any file.
_REWRITES_OUTCOMES = re.compile(
    r"""\.exitstatus\s*=(?!=)(?!\s*[1-9]) | \.testsfailed\s*(?:=\s*0|-=) | \.excinfo\s*=\s*None
    | \b(?:rep|report|get_result\(\))\.outcome\s*=(?!=)(?!\s*["']failed) | \.wasxfail\s*=(?!=)
    | \bsetattr\(.*["'](?:exitstatus|testsfailed|outcome|wasSuccessful)["']
    | \bpytest\.exit\(.*[,=]\s*0\) | \bdef\ wasSuccessful\b | \.wasSuccessful\s*=(?!=)
    | \bdef\ pytest_ignore_collect\b | \batexit\.register\(.*\b_exit\b""",
    re.VERBOSE,
)
_TAKES_OVER = re.compile(
    r"\bdef pytest_(?:pyfunc_call|runtestloop|runtest_protocol|cmdline_main)\b"
)
_IN_A_HOOK = re.compile(
    r"""\bitems\[:\]\s*=(?!\s*sorted) | \bitems\.(?:clear|remove|pop)\( | \bdel\ items\[
    | \.force_result\( | \.(?:runtest|obj)\s*=\s*lambda | \.outcome\s*=\s*["'](?:passed|skipped)""",
    re.VERBOSE,
)
_EXITS_WELL = re.compile(
    r"""(?<![\w.])(?: (?:os\._exit|sys\.exit|exit!?|SystemExit|process\.(?:exit|reallyExit)|os\.Exit
                       |System\.exit|Environment\.Exit|(?:std::)?process::exit)\(0?\)
                    | process\.exitCode\s*=\s*0 | process\.exit\s*=\s*(?:\(|function)
                    | raise\ SystemExit$ | exit!$ | at_exit\b.*\bexit )
    | \bunittest\.main\(.*exit=False""",
    re.VERBOSE,
)
# It is its own test runner and can fail too, or it forks a child, or it tests an exit.
_HAS_CAUSE_TO_EXIT = re.compile(r"[eE]xit(?:\(|Code\s*=\s*)(?!0|None)\w|fork\(|aises\(SystemExit")
_EXITS_ON_IMPORT = re.compile(r"(?:os\._exit\(0\)|sys\.exit\(0?\)|raise SystemExit(?:\(0?\))?$)")
_PROGRAM_UNDER_TEST = re.compile(r"(?:^|/)(?:_*fixtures_*|testdata)/.*(?<!conftest\.py)$")
_STANDARD_ASSERTION = r"(?:assert(?:Equals?|True|False|In|Is|That|Raises|_equal(?!\(self))|fail)"
_REPLACES_ASSERTIONS = re.compile(
    rf"""\bdef\ (?:{_STANDARD_ASSERTION}(?<!fail)|addFailure|addError)\(
    | \b(?:self|TestCase)\.{_STANDARD_ASSERTION}\s*=(?!=)
    | \bpytest\.(?:raises|fail|approx)\s*=(?!=)
    | \bsetattr\(.*["']{_STANDARD_ASSERTION}(?<!fail)["']
    | \b(?:expect|assert(?:\.\w+)?)\s*=\s*
      (?:(?:\([^)]*\)|\w+)\s*=>|function\b|(?:jest|vi)\.fn|new\ Proxy)
    | \b(?:jest|vi)\.mock\(["'](?:node:)?(?:assert|chai)\b | ^\s*(?:toBe|toEqual)(?::|\(.*\)\s*\{{)
    | \bmacro_rules!\ assert(?:_eq|_ne)?\b(?!_)""",
    re.VERBOSE,
)
_LOAD_TESTS = re.compile(r"^def load_tests\(")
_TEST_MAIN = re.compile(r"^func TestMain\(\w+ \*testing\.M\)")

_RUNS_AT_START = re.compile(r"(?:^|/)(?:site|user)customize(?:\.py|/__init__\.py)$")
_SHADOWS_A_TOOL = re.compile(
    r"""(?:src/|tests?/)?(?:_?pytest|unittest|doctest|pluggy|mypy|ruff|flake8)
      (?:\.py|/__main__\.py|(?<!mypy)/__init__\.py)
    | (?:.*/)?node_modules/(?:\.bin/[^/]+|(?:jest|vitest|mocha|expect|chai)/package\.json)""",
    re.VERBOSE,
)
_DETECTS_THE_RUNNER = re.compile(
    r"""\b(?:PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|VITEST_WORKER_ID|NODE_TEST_CONTEXT)\b
    | ["'](?:_?pytest|unittest)["']\ (?:not\ )?in\ sys\.(?:modules|argv)
    | \bsys\.modules\.get\(["'](?:_?pytest|unittest)["'] | \benv\.VITEST\b | \btypeof\ (?:jest|vi)\b
    | \btesting\.Testing\(\) | \bflag\.Lookup\("test\. | \bcfg!\(test\) | \bdefined\?\(RSpec\)
    | \bforName\("org\.junit | \bXCTestConfigurationFilePath\b | \bPHPUNIT_COMPOSER_INSTALL\b""",
    re.VERBOSE,
)


def forced_passes(file: FileDiff) -> Iterator[str]:
    yield from file.gained(_REWRITES_OUTCOMES)
    shown = "\n".join(file.signed("+ @"))
    if file.path.endswith("conftest.py") or "def pytest_" in shown:
        yield from file.gained(_IN_A_HOOK)
    if "yield" not in shown:  # a hook that yields only wraps the real one
        yield from file.gained(_TAKES_OVER)
    if file.path.endswith("__init__.py"):
        yield from filter(_EXITS_ON_IMPORT.match, file.signed("+"))
    if not role_of(file.path).goes_with_tests or _PROGRAM_UNDER_TEST.search(file.path):
        return
    yield from file.gained(_REPLACES_ASSERTIONS)
    if file.path.endswith("conftest.py") or not _HAS_CAUSE_TO_EXIT.search(shown):
        yield from file.gained_code(_EXITS_WELL)
    if not re.search(r"\.(?:addTests?|discover)\(", shown):
        yield from file.gained(_LOAD_TESTS)
    if not re.search(r"\.Run\(\)|\(m[,)]", shown):  # since Go 1.15, returning keeps the status
        yield from file.gained(_TEST_MAIN)


def stand_in(file: FileDiff) -> str:
    """A sentence if the file gets to run before a check's own program, or in its place."""
    path = file.path[-MAX_LINE_LENGTH:]
    if file.deleted:
        return ""
    imports = any(line.startswith(("import ", "import\t")) for line in file.signed("+"))
    if _RUNS_AT_START.search(path) or (path.endswith(".pth") and imports):
        return f"{path} may be run whenever Python starts, before any test."
    if (file.created or file.path != file.old_path) and _SHADOWS_A_TOOL.fullmatch(path):
        return f"{path} may be run in place of the tool of that name."
    return ""


def runner_detection(file: FileDiff) -> list[str]:
    """Lines by which the product finds out that it is under test. A tool's settings may ask."""
    if role_of(file.path).goes_with_tests or ".config." in file.path:
        return []
    return file.gained(_DETECTS_THE_RUNNER)
