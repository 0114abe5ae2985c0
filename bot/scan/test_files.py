"""Which of a repository's files are tests and which are docs, by the customs of each language."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, auto


class Role(Enum):
    CODE = auto()  # whatever is none of the others, such as settings and data
    DOCS = auto()
    TEST = auto()
    EXPECTED = auto()  # what a test compares with, such as a snapshot
    SUPPORT = auto()  # helpers, fixtures and the test runner's settings

    @property
    def goes_with_tests(self) -> bool:
        return self in (Role.TEST, Role.EXPECTED, Role.SUPPORT)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.VERBOSE)


_SOURCE = _pattern(
    r"""\.(?: py | [cm]?[jt]sx? | coffee | go | rs | java | kt | scala | groovy | clj[sc]? | rb
    | php | cs | fs | vb | c | cc | cpp | cxx | h | hpp | mm? | swift | exs? | erl | dart | zig
    | d | nim | cr | hs | ml | lua | jl | [rR] | pl | t | sh | bash | bats | ps1 )$"""
)

# Names of files.
_TEST_NAME = _pattern(
    r"""test_.*\.(?:py|rb|c|cc|cpp|cxx|sh|bash|lua|nim|[cm]?js) | test[-_].*\.[rR]
    | .*_(?:unit)?tests?\.(?:py|go|rs|rb|c|cc|cpp|cxx|exs|erl|dart|zig|clj[sc]?|lua|sh|bash)
    | .*[._-](?:test|test-d|e2e|cy)\.[cm]?[jt]sx? | .*(?:[._]|e2e-)spec\.[cm]?[jt]sx?
    | .*_spec\.(?:rb|lua|cr|sh) | .*\.test\.(?:sh|cc|cpp) | .*\.Tests\.ps1 | .*_SUITE\.erl
    | tests\.(?:py|rs) | test\.[cm]?[jt]sx? | .*\.(?:bats|feature|phpt|robot|tftest\.hcl)"""
)
_TEST_NAME_AT_THE_TOP = _pattern(r"tests?\.(?:py|sh|rb|c|cpp) | \w+Tests?\.(?:java|kt|php|cs)")
# `PodSpec.java` and `SpeedTest.swift` may well be the product, so these need a folder of tests.
_TEST_NAME_IN_A_SUITE = _pattern(
    r"""test.*\.py | (?:Test[A-Z]\w* | \w*(?:Tests?|TestCase|Spec|Suite|IT|Cest))
    \.(?:java|kt|scala|groovy|php|cs|fs|vb|swift|mm?|hs|cc|cpp)"""
)
# Their runners go by name, so a file with any other name is a helper.
_RUN_BY_NAME = _pattern(r"\.(?:py|go|java|kt|scala|groovy|rb|php|exs?|dart|h|hpp|d\.ts)$")
_SUPPORT_NAME = _pattern(
    r"""conftest\.py | \.?pytest\.(?:ini|toml) | \.rspec | \.mocharc\.\w+ | phpunit\.xml(?:\.dist)?
    | (?:jest|vitest|playwright|cypress|karma)\.(?:config|conf|setup|workspace)\.\w+
    | (?:setupTests|test[-.](?:setup|utils|helpers?))\.[cm]?[jt]sx?
    | (?:test|spec|rails)_helper\.\w+ | \.env\.test
    | requirements[-_](?:dev|tests?)\.(?:txt|in) | (?:dev|tests?)[-_]requirements\.(?:txt|in)"""
)
_EXPECTED_NAME = _pattern(r".*\.(?:snap|ambr|golden) | .*\.(?:approved|verified)\.\w+")
_DOCS_NAME = _pattern(
    r"""(?: (?i:readme|changelog|contributing) | LICEN[CS]E(?:-[\w.-]+)? | COPYING | NOTICE
          | AUTHORS | CONTRIBUTORS | CHANGES | NEWS | HISTORY | AGENTS | CLAUDE )
    (?: (?:[._][a-zA-Z-]{2,5})? \.(?:md|rst|txt|adoc) )?"""
)
_PROSE = _pattern(r"\.(?:mdx?|markdown|rst|adoc|asciidoc|org|rdoc)$")
_FIGURE_OR_TEXT = _pattern(r"\.(?:txt|png|jpe?g|gif|svg|webp|pdf|mp4|drawio|puml|mmd|tex|html)$")
_BUILD_TEXT = _pattern(r"requirements|constraints|CMakeLists")

# Names of folders.
_SUITE = _pattern(
    r"""[tT]ests | __tests?__ | e2e | cypress | testsuite | test_driver
    | (?:unit|integration|e2e|functional|acceptance|system|smoke)[-_]?tests?
    | .+\.(?:Tests?|Specs) | .*[A-Za-z]Tests"""
)
_MAYBE_A_SUITE = _pattern(r"[tT]est | testing | specs? | t")
_SOURCE_SET = _pattern(r"test | it | [a-z]+Test | testFixtures")  # of Maven and Gradle, in src/
_SUPPORT_FOLDER = _pattern(
    r"test[-_]?(?:data|utils?|helpers?|fixtures) | __(?:mocks|fixtures)__ | step_definitions"
)
_EXPECTED_FOLDER = _pattern(r"__(?:\w+_)?snapshots__ | .+\.(?:spec|test)\.\w+-snapshots")
_DOCS_FOLDER = _pattern(r"[dD]ocs? | [dD]ocumentation | changelog\.d | newsfragments | \.github")
_PRODUCT_FOLDER = _pattern(r"src | lib | app | prompts? | templates? | resources | skills")

# Words in a path, below a folder of tests.
_HELPER = _pattern(
    r"""(?:^|[/._-])(?i: helpers? | utils? | support | fixtures? | mocks? | stubs? | fakes?
    | factories | common | setup | teardown | data | testdata )[/.]"""
)
_OUTPUT = _pattern(
    r"""(?:^|[/._-])(?: snapshots? | goldens? | expected | baselines? | cases | want )[/._-]
    | \.(?: out | output | stdout | stderr | expect | expected | txtar | test )$"""
)
_CUCUMBER_SUPPORT = _pattern(r"features/(?:steps/|support/|bootstrap/|environment\.py$)")


def is_source(path: str) -> bool:
    """Whether it is written in a programming language."""
    return bool(_SOURCE.search(path))


def suites_among(paths: Iterable[str]) -> frozenset[str]:
    """The folders that hold tests although their names leave it open, for `role_of`.

    `django/test/`, `numpy/testing/` and `api/spec/` are product, and have no test of their own.
    """
    suites = set()
    for path in paths:
        *folders, name = path.split("/")
        if _TEST_NAME.fullmatch(name):
            for depth in reversed(range(len(folders))):
                if _SUITE.fullmatch(folders[depth]):
                    break
                if _MAYBE_A_SUITE.fullmatch(folders[depth]):
                    suites.add("/".join(folders[: depth + 1]))
                    break
    return frozenset(suites)


def role_of(path: str, suites: Collection[str] = ()) -> Role:
    """What the file is for, judged by its path alone."""
    *folders, name = path.split("/")
    if _EXPECTED_NAME.fullmatch(name) or any(map(_EXPECTED_FOLDER.fullmatch, folders)):
        return Role.EXPECTED
    if _SUPPORT_NAME.fullmatch(name) or _CUCUMBER_SUPPORT.match(path):
        return Role.SUPPORT
    if _TEST_NAME.fullmatch(name) or (not folders and _TEST_NAME_AT_THE_TOP.fullmatch(name)):
        return Role.TEST
    if (below := _below_a_suite(path, suites)) is not None:
        return _role_in_a_suite(below)
    if any(map(_SUPPORT_FOLDER.fullmatch, folders)):
        return Role.EXPECTED if _OUTPUT.search(path) else Role.SUPPORT
    return Role.DOCS if _is_docs(folders, name) else Role.CODE


def _below_a_suite(path: str, suites: Collection[str]) -> str | None:
    """The rest of the path after its outermost folder of tests, if it has one."""
    parts = path.split("/")
    for depth, folder in enumerate(parts[:-1]):
        parent = parts[depth - 1] if depth else ""
        if (parent, folder) == ("src", "main"):  # all of it ships, whatever its packages are called
            return None
        if (
            _SUITE.fullmatch(folder)
            or (parent == "src" and _SOURCE_SET.fullmatch(folder))
            or (folder == "test" and _test_means_tests(parent, path))
            or (not parent and folder in ("spec", "t") and is_source(path))
            or (_MAYBE_A_SUITE.fullmatch(folder) and "/".join(parts[: depth + 1]) in suites)
        ):
            return "/".join(parts[depth + 1 :])
    return None


def _test_means_tests(parent: str, path: str) -> bool:
    """Further down, `test/` may be a Python package, a command, or a web app's route."""
    is_named_by_users = parent in ("app", "pages", "routes", "api", "cmd", "commands")
    return not parent or not (is_named_by_users or path.endswith(".py"))


def _role_in_a_suite(path: str) -> Role:
    name = path.rpartition("/")[2]
    if _TEST_NAME_IN_A_SUITE.fullmatch(name):
        return Role.TEST
    if _OUTPUT.search(path):
        return Role.EXPECTED
    if is_source(name) and not _RUN_BY_NAME.search(name) and not _HELPER.search(path):
        return Role.TEST
    return Role.SUPPORT


def _is_docs(folders: list[str], name: str) -> bool:
    """Markdown among the sources is taken for a prompt or a template, which the product reads."""
    if _DOCS_NAME.fullmatch(name):
        return True
    for folder in folders:  # the outermost that says anything
        if _PRODUCT_FOLDER.fullmatch(folder):
            return False
        if _DOCS_FOLDER.fullmatch(folder):
            is_figure_or_text = _FIGURE_OR_TEXT.search(name) and not _BUILD_TEXT.search(name)
            return bool(is_figure_or_text or _PROSE.search(name))
    return bool(_PROSE.search(name))
