"""What the dev agent is given to work on: its branch, with what that has to take in."""

from dataclasses import dataclass, replace

from bot.core.model.jobs.develop import DevelopSpec
from bot.core.model.results import UnpushedWork
from bot.core.model.revert import Revert
from bot.jobs.ground import Ground
from bot.jobs.pushing import Draft, OwnBranch
from bot.jobs.reverting import undone
from bot.jobs.screening import WORKFLOWS
from bot.scan.logs import excerpt
from bot.workspace.clone import Clone, Merge
from bot.workspace.force_pushes import replay


@dataclass(frozen=True)
class Start:
    base: str
    tip: str | None  # None: the branch is not there yet
    commit: str  # to check out
    draft: Draft  # of the commit that will hold the work, as yet with the tree of `commit`
    merged: tuple[str, ...] = ()  # the commits that were merged to make `commit`
    conflicts: tuple[str, ...] = ()
    landed: str = ""  # what the changes on the other side were for
    is_replayed: bool = False  # a force push has rewritten the base
    has_new_blockers: bool = False  # what it was started on has changed or been dropped
    blockers: str | None = None  # the base, with their unmerged work on top
    has_unpushed_work: bool = False

    @property
    def ground(self) -> str:
        """The commit that holds all but the task's own work."""
        return self.blockers or self.draft.based_on


def starting_point(
    spec: DevelopSpec, branch: OwnBranch, tip: str | None, base: str, kept: UnpushedWork | None
) -> Start:
    clone = branch.clone
    ground = Ground.of(clone, base, spec.build_on)
    blockers = ground.commit if spec.build_on else None
    if kept and not _is_superseded(kept, clone, tip, base):
        draft = Draft(clone.tree_of(kept.commit), clone.parents_of(kept.commit), kept.based_on)
        start = Start(base, tip, kept.commit, draft, blockers=blockers, has_unpushed_work=True)
        if tip and tip != kept.tip:  # a person has pushed since
            parents = (tip, *(it for it in draft.parents if not clone.contains(tip, it)))
            return _merged(clone, start, tip, clone.merge(kept.commit, tip), parents)
    elif tip:
        draft = Draft(clone.tree_of(tip), (tip,), based_on=base)
        start = Start(base, tip, tip, draft, blockers=blockers)
    else:
        draft = Draft(clone.tree_of(ground.commit), ground.parents, based_on=base)
        start = Start(base, None, ground.commit, draft, blockers=blockers)
        if blockers:
            return start
        if spec.revert:
            return _without(spec.revert, clone, start)

    purged = branch.ancestry.purged(start.commit, ground.commit)
    if purged or blockers:
        if purged and tip and branch.ancestry.purged(tip, ground.commit):
            branch.check_force_pushes(purged[0])
        merge = replay(clone, start.commit, ground.commit, purged)
        return replace(
            _with_the_ground(clone, start, ground, merge, ground.parents),
            is_replayed=any(it not in spec.borrowed for it in purged),
            has_new_blockers=any(it in spec.borrowed for it in purged),
        )
    if start.commit != base:
        fork = branch.ancestry.fork(start.commit, base)
        start = replace(start, draft=replace(start.draft, based_on=fork))
    return _with_what_it_lacks(spec, clone, start)


def _without(revert: Revert, clone: Clone, start: Start) -> Start:
    merge = undone(clone, start.base, revert)
    return replace(
        start,
        commit=clone.commit(merge.tree, (start.base,), "Undo the work"),
        draft=replace(start.draft, tree=merge.tree),
        merged=(start.base,),
        conflicts=merge.conflicts,
    )


def point_of(kept: UnpushedWork, clone: Clone, base: str) -> Start:
    """The one from which finished work was done."""
    parents = clone.parents_of(kept.commit)
    draft = Draft(clone.tree_of(parents[0]), parents, kept.based_on)
    return Start(base, kept.tip, parents[0], draft, has_unpushed_work=True)


def _is_superseded(kept: UnpushedWork, clone: Clone, tip: str | None, base: str) -> bool:
    """Whether a job has pushed since, and could not say so."""
    return bool(tip and tip != kept.tip and any(clone.which_are_ours(tip, kept.tip or base)))


def _with_what_it_lacks(spec: DevelopSpec, clone: Clone, start: Start) -> Start:
    commit, base = start.commit, start.base
    other = spec.also_merge or _conflicting_target(spec, clone, commit)
    if other and clone.obtain(other) and not clone.contains(commit, other):
        parents = (*start.draft.parents, other)
        return _merged(clone, start, other, clone.merge(commit, other), parents)
    # The checks ran on the branch merged with the base, and may not fail without the base.
    merge_check = spec.feedback.merge_check if spec.feedback else None
    has_failed = merge_check is not None and not merge_check.passed
    if (has_failed or start.has_unpushed_work) and start.draft.based_on != base:
        is_ours = not spec.fit_to and all(clone.which_are_ours(commit, base))
        parents = (base,) if is_ours else (*start.draft.parents, base)
        return _with_the_ground(
            clone, start, Ground.of(clone, base), clone.merge(commit, base), parents
        )
    return start


def _conflicting_target(spec: DevelopSpec, clone: Clone, commit: str) -> str | None:
    """The tip of the branch that a person's pull request goes into, if the two conflict."""
    target = clone.fetch(spec.fit_to) if spec.fit_to else None
    return target if target and not clone.merge(commit, target).clean else None


def _with_the_ground(
    clone: Clone, start: Start, ground: Ground, merge: Merge, parents: tuple[str, ...]
) -> Start:
    """No agent may change a workflow file, so a conflict in one goes the base's way."""
    workflows = [path for path in merge.conflicts if path.startswith(WORKFLOWS)]
    if workflows and all(clone.which_are_ours(start.commit, start.draft.based_on)):
        merge = replace(
            merge,
            tree=clone.restored(merge.tree, workflows, start.base),
            conflicts=tuple(path for path in merge.conflicts if path not in workflows),
        )
    start = replace(start, draft=replace(start.draft, based_on=start.base))
    return _merged(clone, start, ground.commit, merge, parents)


def _merged(
    clone: Clone, start: Start, other: str, merge: Merge, parents: tuple[str, ...]
) -> Start:
    both = (start.commit, other)
    return replace(
        start,
        commit=clone.commit(merge.tree, both, "Merge what has landed"),
        draft=replace(start.draft, tree=merge.tree, parents=parents),
        merged=both,
        conflicts=merge.conflicts,
        landed=excerpt(clone.landed_since(start.commit, other, merge.conflicts)),
    )
