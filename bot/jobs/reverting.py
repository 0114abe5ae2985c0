"""Undo landed commits, one after the other."""

from bot.core.model.revert import Landing, Revert
from bot.errors import NotSetUp
from bot.workspace.clone import Clone, Merge


def undone(clone: Clone, base: str, revert: Revert) -> Merge:
    """`base` without that work. In a conflict, the first side is the code as it is now."""
    tree, conflicts = clone.tree_of(base), list[str]()
    for landing in revert.landings:
        commit = _commit_of(landing, clone, base)
        # Both sides have only that commit as their parent, so git takes it for the merge base.
        now = clone.commit(tree, (commit,), "As it is")
        before = clone.commit(clone.tree_of(f"{commit}^"), (commit,), "As it was")
        merge = clone.merge(now, before)
        tree, conflicts = merge.tree, [*conflicts, *merge.conflicts]
    return Merge(tree, clean=not conflicts, conflicts=tuple(dict.fromkeys(conflicts)))


def _commit_of(landing: Landing, clone: Clone, base: str) -> str:
    if landing.commit and clone.obtain(landing.commit):
        return landing.commit
    log = clone.git_dir.run("log", "--first-parent", "--format=%H %s", base, "--").text
    for line in log.splitlines():
        if line.endswith(f"(#{landing.pull_request})"):
            return line.partition(" ")[0]
    raise NotSetUp(f"I cannot find the commit that #{landing.task} landed as. Revert it by hand.")
