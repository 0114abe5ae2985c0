"""Turn a worktree into a git tree, leaving out what git or GitHub cannot carry."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from bot.workspace.baseline import EXCLUDE_FILE, Baseline
from bot.workspace.changes import ChangeFinder, Changes, Why
from bot.workspace.fingerprints import SYMLINK, Files
from bot.workspace.staging import entries_of, staging_since
from bot.workspace.worktree import Worktree

MAX_FILE_BYTES = 100 << 20  # GitHub's limits
MAX_PUSH_BYTES = 2 << 30
_NO_FILTER = ("unspecified", "unset", "set")


@dataclass(frozen=True)
class Work:
    tree: str
    left_out: Mapping[str, Why]  # by path


def work_since(baseline: Baseline) -> Work:
    """The tree that was checked out, with only the agent's changes."""
    worktree = baseline.worktree
    files = Files(worktree.path)
    staging = staging_since(baseline.index, files, worktree.checked_out)
    exclude = files.read(EXCLUDE_FILE) or b""
    with worktree.without_traps():
        changes = ChangeFinder(baseline, staging, exclude).find()
        _leave_out_filtered(worktree, changes)
        _leave_out_large(worktree, changes)
        return Work(_write_tree(worktree, changes), changes.left_out)


def _leave_out_filtered(worktree: Worktree, changes: Changes) -> None:
    """No filter runs here, so a file would land raw where the repository expects a pointer."""
    filters = _filters(worktree, changes.written, index=None)
    if not filters:
        return
    stored = _stored_forms(worktree)
    files = Files(worktree.path)
    for path, name in filters.items():
        now = files.fingerprint(path)
        if now and now.mode != SYMLINK and (name, now.content[1]) not in stored:
            changes.leave_out(path, Why.FILTER)


def _stored_forms(worktree: Worktree) -> set[tuple[str, str]]:
    """The filter and the blob of each file that has been through one.

    A room has such files as they are stored, so the agent may move or copy one, or take either
    side of a conflict.
    """
    git_dir, commit = worktree.checked_out.git_dir, worktree.checked_out.treeish
    parents = git_dir.run("rev-parse", f"{commit}^@").text.split()
    sides = (entries_of(git_dir, parent) for parent in parents if len(parents) > 1)
    filters = _filters(worktree, worktree.entries, "--cached", index="index")
    return {
        (filters[path], entry.id)
        for entries in (worktree.entries, *sides)
        for path, entry in entries.items()
        if path in filters
    }


def _filters(
    worktree: Worktree, paths: Collection[str], *options: str, index: str | None
) -> dict[str, str]:
    """The name of the filter, for those of `paths` that have one."""
    fields = worktree.git(
        "check-attr", *options, "-z", "--stdin", "filter", stdin=paths, index=index
    )
    named = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in named if name not in _NO_FILTER}


def _leave_out_large(worktree: Worktree, changes: Changes) -> None:
    """Leave out large files unread: a sparse one takes an agent no time, but git hours."""
    files, total = Files(worktree.path), 0
    sizes = [(found.st_size, path) for path in changes.written if (found := files.file(path))]
    for size, path in sorted(sizes):
        total += size
        if size > MAX_FILE_BYTES:
            changes.leave_out(path, Why.TOO_LARGE)
        elif total > MAX_PUSH_BYTES:
            changes.leave_out(path, Why.TOO_MUCH)


def _write_tree(worktree: Worktree, changes: Changes) -> str:
    # Not `git add`: it runs `git status` in submodules, and so whatever their config names.
    on_files = partial(worktree.git, index="draft")
    # Away from the files: git would follow a `.gitmodules` that is a symlink.
    git = partial(on_files, on_files=False)
    git("read-tree", worktree.checked_out.treeish)
    if changes.removed:
        removals = (f"0 {'0' * 40}\t{path}" for path in changes.removed)
        git("update-index", "-z", "--index-info", stdin=removals)
    on_files("update-index", "--add", "--replace", "-z", "--stdin", stdin=sorted(changes.written))
    if changes.modes:
        rows = (row.split("\t", 1) for row in git("ls-files", "-z", "--stage"))
        entries = [
            f"{changes.modes[path]} {details.split()[1]}\t{path}"
            for details, path in rows
            if path in changes.modes
        ]
        git("update-index", "-z", "--index-info", stdin=entries)
    return git("write-tree")[0].strip()
