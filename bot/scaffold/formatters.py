"""Keep what `init` writes from failing the repository's own formatters and linters.

The YAML has no quotes and no flow lists of unknown length, so Prettier accepts it whatever its
style of quotes. What follows is for the rest.
"""

import re
from collections.abc import Iterable

from bot.scaffold import vendoring
from bot.stacks import Folder

PRETTIER_IGNORE = ".prettierignore"  # oxfmt reads it too

_SETTINGS = (
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "Makefile",
    ".pre-commit-config.yaml",
    ".github/workflows/*",
)
_PRETTIER_SETTINGS = (".prettierrc*", "prettier.config.*", ".oxfmtrc*", "oxfmt.config.*")
# Another indent or wrapping, or a shared config, which may hold either.
_OTHER_LAYOUT = re.compile(
    r"""(tabWidth|indent_size)\W+[013-9]|proseWrap|end_of_line\W+crlf|endOfLine\W+crlf"""
    r"""|prettier-config|"prettier": *"[@.a-z]"""
)
# These have no way to let a folder exclude itself.
_WALKING = ("black", "flake8", "isort", "pre-commit", "codespell", "markdownlint", "dprint")


def to_ignore(root: Folder, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that Prettier or oxfmt would reject, and that are not yet ignored."""
    settings = root.glob(*_PRETTIER_SETTINGS)
    if not (settings or root.has(PRETTIER_IGNORE) or _uses(root, "prettier|oxfmt")):
        return []
    has_other_layout = _OTHER_LAYOUT.search(root.text(*settings, "package.json", ".editorconfig"))
    ignored = root.text(PRETTIER_IGNORE).splitlines()
    return [
        path
        for path in paths
        if (has_other_layout or path == vendoring.FOLDER) and path not in ignored
    ]


def yaml_header(root: Folder) -> str:
    """Expressions and commands cannot be kept to yamllint's 80 columns."""
    uses_yamllint = root.glob(".yamllint*") or _uses(root, "yamllint")
    return "# yamllint disable-file\n" if uses_yamllint else ""


def would_read_the_copy(root: Folder) -> list[str]:
    """The repository's tools that a person must tell to pass over the vendored factory."""
    return [tool for tool in _WALKING if root.glob(f".{tool}*") or _uses(root, tool)]


def _uses(root: Folder, tool: str) -> bool:
    return bool(re.search(rf"\b({tool})\b", root.text(*root.glob(*_SETTINGS))))
