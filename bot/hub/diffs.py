"""Which lines a pull request's diff shows, and where a line is after later commits."""

import re
from dataclasses import dataclass
from functools import lru_cache

from bot.git import GitDir
from bot.hub.state import Anchor, Side

CONTEXT_LINES = 3
_HUNK = re.compile(
    r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*(?:\n[-+ \\].*)*", flags=re.MULTILINE
)


@dataclass(frozen=True)
class Hunk:
    old: range
    new: range
    text: str

    def shows(self, side: Side, line: int) -> bool:
        return line in (self.old if side == "LEFT" else self.new)


# The caches hold for ever, as these functions take full object ids.
@lru_cache(maxsize=256)
def fork_point(git: GitDir, base: str, head: str) -> str:
    return git.run("merge-base", base, head, check=False).text or base


@lru_cache(maxsize=256)
def hunks(
    git: GitDir, old: str, new: str, path: str, context: int = CONTEXT_LINES
) -> tuple[Hunk, ...]:
    names = changed_files(git, old, new).get(path)
    if names is None:
        return ()
    paths = (f":(literal){name}" for name in names)
    patch = git.run("diff", "--find-renames", f"--unified={context}", old, new, "--", *paths).text
    return tuple(
        Hunk(_lines(found[1], found[2]), _lines(found[3], found[4]), found[0])
        for found in _HUNK.finditer(patch)
    )


def position(git: GitDir, on: Anchor) -> int:
    """How far below the file's first hunk header the line is: GitHub's older way to name it."""
    sign, below = "+" if on.side == "LEFT" else "-", 0
    for hunk in hunks(git, on.fork_point, on.commit, on.path):
        rows = hunk.text.split("\n")
        if hunk.shows(on.side, on.line):
            on_side = [n for n, row in enumerate(rows) if not row.startswith(("@", "\\", sign))]
            return below + on_side[(hunk.old if on.side == "LEFT" else hunk.new).index(on.line)]
        below += len(rows)
    return below


def follow(git: GitDir, old: str, new: str, path: str, line: int) -> int | None:
    """The number in `new` of a line of `old`, or None if it was changed or removed."""
    moved = line
    for hunk in hunks(git, old, new, path, context=0):
        if line in hunk.old:
            return None
        if hunk.old.start < line:  # a hunk that only adds names the line before it
            moved += len(hunk.new) - len(hunk.old)
    return moved


@lru_cache(maxsize=256)
def changed_files(git: GitDir, old: str, new: str) -> dict[str, tuple[str, ...]]:
    """The names of each changed file, by the path that the diff shows. A renamed one has two."""
    listing = git.run("diff", "--find-renames", "--name-status", "-z", old, new).text
    fields = filter(None, listing.split("\0"))
    found: dict[str, tuple[str, ...]] = {}
    for status in fields:
        names = (next(fields), next(fields)) if status.startswith("R") else (next(fields),)
        found[names[-1]] = names
    return found


def _lines(start: str, count: str | None) -> range:
    return range(int(start), int(start) + int(count or 1))
