"""Who owns the files that a pull request changes."""

from pathspec import PathSpec

from bot.hub import diffs
from bot.hub.access import Visit
from bot.hub.state import ROLES, Pull

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # the first that exists counts


def of(visit: Visit, pull: Pull) -> list[set[str]]:
    """The owners of each changed file that has any, by the file on the base branch."""
    bare, base, head = visit.bare, pull.base_commit, pull.head_commit
    file = next(filter(None, (bare.lookup(base, place) for place in _PLACES)), None)
    if file is None:
        return []
    text = file.content.decode(errors="replace")
    changed = diffs.changed_files(bare.git, diffs.fork_point(bare.git, base, head), head)
    named = (_named_for(path, text) for paths in changed.values() for path in paths)
    return [owners for names in named if (owners := _writers_among(visit, names))]


def _named_for(path: str, text: str) -> list[str]:
    """The last line that matches decides."""
    for line in reversed(text.splitlines()):
        words = line.partition("#")[0].split()
        if words and _matches(words[0], path):
            return words[1:]
    return []


def _matches(pattern: str, path: str) -> bool:
    """Whether `pattern` covers `path`. As on GitHub, no invalid, negated or ranged one does."""
    try:
        return "[" not in pattern and PathSpec.from_lines("gitignore", [pattern]).match_file(path)
    except ValueError:
        return False


def _writers_among(visit: Visit, names: list[str]) -> set[str]:
    wanted = {name.lower() for name in names}
    return {
        login
        for login, role in visit.repo.roles.items()
        if f"@{login.lower()}" in wanted and ROLES.index(role) >= ROLES.index("write")
    }
