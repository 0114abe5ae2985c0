import pytest

from bot.scan.protected import protected_among


@pytest.mark.parametrize(
    "path",
    [
        *(".github/workflows/ci.yml", ".GitHub/factory.yml", "CODEOWNERS", "docs/CODEOWNERS"),
        *("AGENTS.md", "a/b/Agents.override.md", "a/claude.md", "CLAUDE.local.md", "GEMINI.md"),
        *("a/.claude/settings.json", ".claude", ".codex/config.toml", ".cursor/rules/a.mdc"),
        *(".cursorrules", "a/.mcp.json", "a\nb/AGENTS.md"),
    ],
)
def test_built_in_paths_cannot_be_lifted(path):
    assert protected_among([path], ["!*", "!.github/"]) == (path,)


def test_ordinary_files_are_free():
    assert protected_among(["README.md", "src/CODEOWNERS", "my-agents.md", "claude/a.py"], []) == ()


def test_globs_read_as_in_gitignore():
    paths = ["db/1.sql", "db/seed.sql", "a/b.lock", "a/db.py"]
    assert protected_among(paths, ["db/*", "!db/seed.sql", "*.lock"]) == ("db/1.sql", "a/b.lock")
