"""The replay job: take a task's own changes off what they were written on, and onto today's."""

from bot.core.model.jobs.base import TooEarly
from bot.core.model.jobs.replay import Replayed, ReplaySpec
from bot.core.model.results import CarriedOver, Failed
from bot.errors import FactoryError
from bot.jobs.context import JobContext
from bot.jobs.conventions import Conventions
from bot.jobs.ground import Ground, NoGround
from bot.jobs.pushing import Draft, NotPushed, OwnBranch
from bot.jobs.screening import MAX_PATHS_NAMED, account_of
from bot.workspace.changes import Why
from bot.workspace.force_pushes import replay


def carry_over(spec: ReplaySpec, context: JobContext) -> Replayed | TooEarly | Failed:
    try:
        return _carry_over(spec, context)
    except NoGround as reason:
        return TooEarly(why=str(reason))
    except NotPushed as refusal:
        return refusal.failure


def _carry_over(spec: ReplaySpec, context: JobContext) -> Replayed:
    clone, branch = context.clone, OwnBranch.of_task(context, spec.branch, spec)
    _, base = clone.fetch_with_base(spec.branch, spec.base_branch)
    if not clone.obtain(spec.head):
        raise FactoryError(f"Commit {spec.head[:12]} of `{spec.branch}` is no longer there.")
    ground = Ground.of(clone, base, spec.build_on)
    purged = branch.ancestry.purged(spec.head, ground.commit)
    merge = replay(clone, spec.head, ground.commit, purged)
    if not merge.clean or merge.tree == clone.tree_of(ground.commit):
        return Replayed(head=None, conflicts=merge.conflicts)
    tree = (
        clone.restored(merge.tree, spec.leftovers, ground.commit) if spec.leftovers else merge.tree
    )
    left_out = account_of(dict.fromkeys(spec.leftovers[:MAX_PATHS_NAMED], Why.BY_PRODUCT))
    account = f"{spec.account}\n\n{left_out}".strip()
    paths = clone.changed_paths(ground.commit, tree)
    conventions = Conventions(context.config, clone, base)
    title = spec.title or conventions.title(spec.task.title, paths)
    people = clone.other_authors(spec.head, ground.commit, *purged)
    draft = Draft(tree, ground.parents, base, title, conventions.body(account), people)
    if not (head := branch.patiently(lambda: branch.push(draft, spec.head))):
        raise FactoryError(f"`{spec.branch}` moved while it was being brought up to date.")
    kept = (clone.obtain(it) and clone.has_the_change_of(ground.commit, it) for it in spec.built_on)
    how = CarriedOver(has_new_tree=tree != clone.tree_of(spec.head), has_new_blockers=not all(kept))
    return Replayed(head=head, paths=paths, account=account, carried_over=how, started_from=base)
