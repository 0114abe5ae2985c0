"""A first look at a repository, of a bounded size whatever the size of the repository."""

import re
from contextlib import suppress
from dataclasses import dataclass

from bot.core.model.brief import Document
from bot.errors import BadInput
from bot.scan.test_files import Role, role_of
from bot.workspace.tree import Tree

# Limits, in characters.
LAYOUT = 8_000
GUIDE = 16_000
CI_FILE = 8_000
OTHER_FILE = 4_000

MAX_MANIFESTS = 6
MAX_WORKFLOWS = 3

_GUIDES = ("AGENTS.md", "CLAUDE.md")
_README = re.compile(r"readme(\.(md|rst|txt))?", re.IGNORECASE)
_MANIFEST = re.compile(
    r"""(.*/)?(
        pyproject\.toml | setup\.(py|cfg) | requirements\.txt | package\.json | go\.mod
      | Cargo\.toml | pom\.xml | build\.gradle(\.kts)? | Gemfile | composer\.json | mix\.exs
      | [^/]+\.csproj | CMakeLists\.txt | Makefile | justfile
    )""",
    re.VERBOSE,
)
_EXAMPLE = re.compile(r"(^|/)(benchmarks?|examples?|samples?|docs?|fixtures|testdata|vendor)/")
_CONTRIBUTOR_GUIDE = re.compile(
    r"(\.github/|docs?/)?(contributing|development|hacking)(\.(md|rst|txt))?", re.IGNORECASE
)
_AUTOMATION = re.compile(
    r"""tox\.(ini|toml) | noxfile\.py | \.pre-commit-config\.yaml | \.gitlab-ci\.yml
      | \.circleci/config\.yml | \.(devcontainer/)?devcontainer\.json
      | \.github/workflows/copilot-setup-steps\.ya?ml""",
    re.VERBOSE,
)
_WORKFLOW = re.compile(r"\.github/workflows/(?!factory[.-]|copilot-setup)[^/]+\.ya?ml")
_LIKELY_CI = re.compile(r"\b(ci|main|tests?|build|lint|checks?)\b[^/]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Survey:
    layout: str
    files: tuple[Document, ...]  # guides, the README, manifests, a sample test, and maybe CI
    test_count: int


def survey(tree: Tree | None, *, with_ci: bool = False) -> Survey | None:
    """None if there is nothing to see. `with_ci` adds how the repository is built and tested."""
    if tree is None or not tree.paths:
        return None
    paths = sorted(tree.paths, key=lambda path: path.count("/"))
    own = [path for path in paths if not _EXAMPLE.search(path)]
    readmes = [path for path in paths if _README.fullmatch(path)]
    manifests = [path for path in own if _MANIFEST.fullmatch(path)][:MAX_MANIFESTS]
    tests = [path for path in paths if role_of(path) is Role.TEST]
    limits = {name: GUIDE for name in _GUIDES if name in paths}
    limits |= dict.fromkeys([*readmes[:1], *manifests, *tests[:1]], OTHER_FILE)
    if with_ci:
        limits |= dict.fromkeys([*manifests[:1], *_ci_files(paths)], CI_FILE)
    files = []
    for path, limit in limits.items():
        with suppress(BadInput):  # binary, or huge
            files.append(Document(name=path, text=tree.read(path, limit=limit)))
    return Survey(tree.list(limit=LAYOUT), tuple(files), len(tests))


def _ci_files(paths: list[str]) -> list[str]:
    guides = list(filter(_CONTRIBUTOR_GUIDE.fullmatch, paths))
    workflows = sorted(filter(_WORKFLOW.fullmatch, paths), key=lambda it: not _LIKELY_CI.search(it))
    return [*workflows[:MAX_WORKFLOWS], *filter(_AUTOMATION.fullmatch, paths), *guides[:1]]
