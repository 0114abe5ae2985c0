"""Changes to the settings of a repository's checks that let more through."""

import re
from collections.abc import Iterator

from bot.scan.diffs import FileDiff

_SETTINGS_FILE = re.compile(
    r"""(?:^|/)(?: pyproject\.toml | setup\.cfg | \.?(?:pytest|tox|mypy|ruff)\.(?:ini|toml)
    | \.coveragerc | \.flake8 | conftest\.py | package\.json | tsconfig[\w.-]*\.json
    | (?:jest|vitest|eslint)\.config\.\w+ | \.eslintrc[\w.]* | \.eslintignore | \.golangci\.\w+
    | Cargo\.toml | (?:GNUm|M|m)akefile | [^/]*\.mk | (?:test|check|lint|ci)[\w-]*\.sh
    | pom\.xml | [^/]*\.gradle(?:\.kts)? | gradle\.properties | maven\.config | \.rspec | Rakefile
    | \.mocharc\.\w+ | (?:playwright|cypress)\.config\.\w+ | noxfile\.py | justfile | [^/]*\.csproj
    | run[-_]?tests?(?:\.sh)? | scripts?/(?:test|check|lint|ci) | composer\.json
    | \.github/workflows/[^/]* )$""",
    re.VERBOSE,
)
_LOOSE = re.compile(
    r"""\|\|\s*(?:true\b|:(?!\w)|exit\ 0) | ;\s*exit\ 0 | ^\t@?-@?\w | continue-on-error:\ true
    | --(?:deselect|ignore(?!-scripts)|exit-zero|no-cov|passWithNoTests|no-strict)\b
    | \b(?:pytest|addopts)\b.*\s-[km]\ ?\\?["']not\b
    | ^\s*["']?(?: (?:extend-)?(?:per-file-)?ignores? | omit | norecursedirs | collect_ignore\w*
                 | disable_error_code | \w+PathIgnorePatterns | ignorePatterns )["']?\s*[=:]
    | \b(?:ignore_errors|ignore_missing_imports|allow_untyped_\w+)\s*=\s*[Tt]rue
    | \b(?:strict\w*|noImplicit\w+|noUnused\w+|disallow_\w+|warn_\w+
         |check_untyped_defs|xfail_strict)
      ["']?\s*[=:]\s*[Ff]alse
    | --(?:collect-?only|co|setup-(?:only|plan)|listTests|no-run)(?![\w-]) | ^\.IGNORE:
    | \bpassWithNoTests["']?:\s*true | \bPYTHONOPTIMIZE\b
    | \bpython3?\ -OO?\ -m\ (?:pytest|unittest)
    | (?:-D|^\s*)(?:skipTests|skipITs|maven\.test\.(?:skip|failure\.ignore))\b(?!\s*=\s*false)
    | <(?:skipTests|skipITs|testFailureIgnore|maven\.test\.(?:skip|failure\.ignore))>\s*true
    | \bignoreFailures\s*(?:=|\.set\()?\s*true | \btest\.enabled\s*=\s*false
    | \bgradlew?\b.*\s(?:-x|--exclude-task)\ (?:test|check)\b | --fail-never\b
    | --failure-exit-code[=\ ]0 | <IsTestProject>\s*false
    | :\s*\[?["']off["'] | =\s*"allow"
    | "(?:test|lint|typecheck|check)[\w:-]*":\s*"(?:true|exit\ 0|echo\b[^&]*)" """,
    re.VERBOSE,
)
_IGNORES_ERRORS = re.compile(r"\bset \+(?:e|o errexit)")
_CARGO_SWITCH = re.compile(r"^\s*(?:test|doctest|autotests|harness)\s*=\s*false")
_TIDYING = re.compile(r"[-@]*(?:rm|mkdir|kill|find) ")  # may well ignore its errors
_STRICT = re.compile(
    r"""\b(?:strict\w*|noImplicit\w+|disallow_\w+|xfail_strict)(?=["']?\s*[=:]\s*[Tt]rue)
    | --strict[\w-]* | -D\ warnings | fail[-_]under | coverageThreshold | --max-warnings
    | \b(?:pytest|ruff|mypy|flake8|jest|vitest|eslint|tsc|go\ (?:test|vet)|cargo\ (?:test|clippy))
      (?![\w/-]|\.\w)""",
    re.VERBOSE,
)
_THRESHOLD = re.compile(
    r"""\b(fail[-_]under|branches|functions|lines|statements)["']?\s*[=: ]\s*(\d+(?:\.\d+)?)"""
)
# A list that runs over several lines grows or shrinks far from its name.
_LIST = re.compile(r"""\s*["']?([\w-]+)["']?\s*[=:]\s*\[""")
_EXEMPTIONS = re.compile(r"ignore|exclude|omit|disable|norecurse", re.IGNORECASE)
_GENERATED = re.compile(r"\b(?:node_modules|dist|build|coverage|venv)\b")
_QUOTED = re.compile(r"""["']([^"']+)["']""")


def loosenings(file: FileDiff) -> Iterator[str]:
    if not _SETTINGS_FILE.search(file.old_path):
        return
    yield from _switched_off_in_cargo(file)
    if not any("$?" in line for line in file.signed("+ ")):  # else it looks at the status itself
        yield from file.gained(_IGNORES_ERRORS)
    for line in file.gained(_LOOSE):
        if not _TIDYING.match(line) and not _LIST.match(line):  # lists are compared below
            yield line
    before, after = "\n".join(file.signed("-")), "\n".join(file.signed("+"))
    kept = set(_STRICT.findall(after))
    yield from (f"no more {word}" for word in _STRICT.findall(before) if word not in kept)
    floors = dict(_THRESHOLD.findall(before))
    for name, floor in _THRESHOLD.findall(after):
        if float(floor) < float(floors.get(name, 0)):
            yield f"{name} from {floors[name]} to {floor}"
    yield from _changed_lists(file)


def _changed_lists(file: FileDiff) -> Iterator[str]:
    old, new = _listed(file, "-"), _listed(file, "+")
    for name, entry in sorted(new - old):
        if _EXEMPTIONS.search(name) and not _GENERATED.search(entry):
            yield f"{entry} added to {name}"
    for name, entry in sorted(old - new):
        if name in ("select", "extend-select", "testpaths", "testMatch"):
            yield f"{entry} taken from {name}"


def _switched_off_in_cargo(file: FileDiff) -> Iterator[str]:
    """A benchmark or an example holds no tests, and commonly has these switches."""
    new = file.gained(_CARGO_SWITCH) if file.path.endswith("Cargo.toml") else []
    table = ""
    for line in file.signed("+ @"):
        if line.startswith(("[", "@")):
            table = line.strip()
        elif line.strip() in new and table not in ("[[bench]]", "[[example]]"):
            yield line


def _listed(file: FileDiff, sign: str) -> set[tuple[str, str]]:
    """The entries of settings that are lists, each with the name of its list."""
    entries: set[tuple[str, str]] = set()
    name = ""
    for line in file.lines:
        if line[0] == "@":
            name = ""
        elif line[0] in (sign, " "):
            rest = line[1:]
            if opening := _LIST.match(rest):
                name, rest = opening[1], rest[opening.end() :]
            entries.update((name, entry) for entry in _QUOTED.findall(rest))
            if "]" in rest:
                name = ""
    return entries
