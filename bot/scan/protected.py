"""The files that no agent changes without a person's approval."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

# In lower case. Folders have no closing slash, so that a link of the same name counts too.
_ALWAYS = GitIgnoreSpec.from_lines(
    [
        "/.github",
        "/codeowners",
        "/docs/codeowners",
        "agents.md",
        "agents.override.md",
        "claude.md",
        "claude.local.md",
        "gemini.md",
        ".claude",
        ".codex",
        ".cursor",
        ".cursorrules",
        ".mcp.json",
    ]
)


def protected_among(paths: Iterable[str], globs: Iterable[str]) -> tuple[str, ...]:
    """`globs` are lines of a gitignore file. A `!` among them lifts only the other `globs`."""
    chosen = GitIgnoreSpec.from_lines(globs)

    def is_protected(path: str) -> bool:
        name = path.replace("\n", " ")  # pathspec's "any folder" stops at a line break
        return _ALWAYS.match_file(name.casefold()) or chosen.match_file(name)

    return tuple(filter(is_protected, paths))
