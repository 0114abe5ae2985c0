"""What a task's own work lies on: the base, with any blockers that have yet to land on top."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.errors import FactoryError
from bot.workspace.clone import Clone


class NoGround(FactoryError):
    """The task cannot be built on its blockers before they have landed."""


@dataclass(frozen=True)
class Ground:
    base: str
    commit: str  # that holds it all, and that only this runner may have
    parents: tuple[str, ...]  # commits that GitHub has, whose merge gives the same tree

    @staticmethod
    def of(clone: Clone, base: str, heads: Iterable[str] = ()) -> Ground:
        """The work has `parents` as its own, so git can tell it from this at any later time."""
        commit, parents = base, [base]
        for head in heads:
            if not clone.obtain(head):
                raise NoGround(f"commit {head[:12]} is no longer there")
            if clone.contains(commit, head):
                continue
            merge = clone.merge(commit, head)
            if not merge.clean:
                raise NoGround(f"they conflict in {', '.join(merge.conflicts)}")
            parents = [*(it for it in parents if not clone.contains(head, it)), head]
            commit = clone.commit(merge.tree, tuple(parents), "Merge the blockers' work")
        return Ground(base, commit, tuple(parents))
