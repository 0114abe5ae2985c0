"""The review job: check the tree that a merge would give, then have QA judge the patch."""

from functools import partial

from bot.agents import qa
from bot.agents.instructions import instructions_for
from bot.core.model.checks import Candidate, CheckResult, MergeCheck
from bot.core.model.environment import environment_id
from bot.core.model.fail_first import FailFirst
from bot.core.model.jobs.review import Ahead, Reviewed, ReviewSpec
from bot.core.model.results import Failed
from bot.errors import FactoryError
from bot.github import workflows
from bot.github.identity import ACTIONS
from bot.jobs import candidates
from bot.jobs.context import JobContext
from bot.jobs.conventions import Conventions
from bot.jobs.fail_first import run_without_the_change
from bot.jobs.judge import judge
from bot.jobs.lessons import applying
from bot.jobs.pushing import Draft, NotPushed, OwnBranch
from bot.jobs.screening import WORKFLOWS
from bot.scan.ci_triggers import passes_over
from bot.scan.weakened_checks import shortcuts_in
from bot.stacks.ci import workflow_files
from bot.stacks.folder import Folder
from bot.workspace.clone import Clone, Merge
from bot.workspace.force_pushes import replay
from bot.workspace.tree import Tree


def review(spec: ReviewSpec, context: JobContext) -> Reviewed | Failed:
    try:
        return _review_own_changes(spec, context)
    except NotPushed as refusal:
        return refusal.failure


def _review_own_changes(spec: ReviewSpec, context: JobContext) -> Reviewed:
    """First take off the branch what it has from a blocker, or from a base that was rewritten."""
    clone, branch = context.clone, OwnBranch.of_task(context, spec.branch, spec)
    _, base = clone.fetch_with_base(spec.branch, spec.base_branch)
    if not clone.obtain(spec.head):
        raise FactoryError(f"Commit {spec.head[:12]} of `{spec.branch}` is no longer there.")
    if purged := branch.ancestry.purged(spec.head, base):
        replayed = replay(clone, spec.head, base, purged)
        if not replayed.clean:
            return _conflict(spec, context, base, replayed)
        if not (head := _update(spec, context, branch, base, replayed.tree, squash=True)):
            raise FactoryError(f"`{spec.branch}` moved while it was being brought up to date.")
        spec = spec.model_copy(update={"head": head})
    if spec.ahead and _still_holds(spec.ahead, spec.head, base, clone):
        base = spec.ahead.base  # those that have landed since are among the heads
    else:
        spec = spec.model_copy(update={"ahead": None})
    fork = branch.ancestry.fork(spec.head, base)
    result = _review(spec, context, branch, base, fork)
    found = {"started_from": branch.based_on or fork, "absent_ci": _absent_ci(spec, context, base)}
    return result.model_copy(update=found)


def _still_holds(ahead: Ahead, head: str, base: str, clone: Clone) -> bool:
    """The base has only moved on from that of the train, and `head` has taken in no newer one."""
    if not all(map(clone.obtain, (ahead.base, *ahead.heads.values()))):
        return False
    if ahead.base == base:
        return True
    fork = clone.merge_base(head, base)
    return clone.contains(base, ahead.base) and bool(fork and clone.contains(ahead.base, fork))


def _review(
    spec: ReviewSpec, context: JobContext, branch: OwnBranch, base: str, fork: str
) -> Reviewed:
    clone, head = context.clone, spec.head
    merge = clone.merge(base, head)
    if not merge.clean:
        return _conflict(spec, context, base, merge)

    paths = clone.changed_paths(base, merge.tree)
    watched, outputs = context.keeping_outputs()
    in_the_train = _try_in_the_train(spec, watched, spec.ahead) if spec.ahead else None
    merge_check = in_the_train or _try(spec, watched, base, base)
    on_the_base = None
    if not merge_check.passed:
        on_the_base = _check_the_base(spec, context, base)
        merge_check = _with_blame(spec, context, merge_check, fork, on_the_base)
    asked = spec.update and (merge_check.stacked or not merge_check.up_to_date)
    if merge_check.passed and not in_the_train and (asked or merge.needs_attributes):
        # A person's commits stay as they are.
        squash = spec.may_squash and all(clone.which_are_ours(head, base))
        if updated := _update(spec, context, branch, base, merge.tree, squash=squash):
            head = updated
            merge_check = merge_check.model_copy(
                update={
                    "head": head,
                    "up_to_date": True,
                    "stacked": False,
                    "needs_attributes": False,
                }
            )
    diff = clone.diff(base, merge.tree)
    result = Reviewed(
        merge_check=merge_check,
        environment_id=environment_id(spec.environment, context.config),
        # A union shows the same lines among new neighbours, which must not cost their approval.
        patch=clone.patch_id(base, spec.head if merge.needs_attributes else head),
        paths=paths,
        shortcuts=shortcuts_in(diff),
        on_the_base=on_the_base,
        clashes_with=tuple(spec.ahead.heads) if spec.ahead and not in_the_train else (),
    )
    if not merge_check.passed:
        return result
    result = _with_fail_first(spec, context, base, merge.tree, result)
    if result.lacks_tests or not context.config.has_qa_agent or result.patch == spec.approved_patch:
        return result

    patch = qa.Patch(
        diff=diff,
        tree=Tree(clone.git_dir, merge.tree),
        runs=tuple(outputs.get(run.command, run) for run in merge_check.runs),
        fail_first=result.fail_first,
        instructions=instructions_for(paths, Tree(clone.git_dir, base)),
    )
    spec = spec.model_copy(update={"lessons": applying(spec.lessons, paths, paths)})
    judgement, evidence = judge(spec, context, base, patch)
    on_the_diff = tuple(
        finding
        for finding in judgement.findings
        if finding.path and finding.line in clone.lines_in_diff(base, head, finding.path)
    )
    return result.model_copy(
        update={"judgement": judgement, "on_the_diff": on_the_diff, "evidence": evidence}
    )


def _with_fail_first(
    spec: ReviewSpec, context: JobContext, base: str, tree: str, result: Reviewed
) -> Reviewed:
    mode, tried = context.config.fail_first, spec.without_the_change
    if mode == "off" or not spec.needs_tests:
        return result
    if tried and tried.patch == result.patch:
        found: FailFirst | None = tried.fail_first
    else:
        found = run_without_the_change(base, tree, spec.environment, context)
    lacks_tests = mode == "require" and found is not None and found.falls_short
    return result.model_copy(update={"fail_first": found, "lacks_tests": lacks_tests})


def _try_in_the_train(spec: ReviewSpec, context: JobContext, ahead: Ahead) -> MergeCheck | None:
    """None if it fails there, which may be the fault of a task ahead of it."""
    clone, under = context.clone, ahead.base
    for head in ahead.heads.values():
        if clone.merge(under, head).clean:  # else that task is about to leave the train
            under = candidates.commit_of(Candidate(base=under, heads=(head,)), clone)
    if not clone.merge(under, spec.head).clean:
        return None
    merge_check = _try(spec, context, ahead.base, under)
    return (
        merge_check.model_copy(update={"ahead": tuple(ahead.heads)}) if merge_check.passed else None
    )


def _try(spec: ReviewSpec, context: JobContext, base: str, under: str) -> MergeCheck:
    """`under` is the commit `base`, with the work of any tasks that are to land first."""
    clone = context.clone
    commits, merge = clone.which_are_ours(spec.head, base), clone.merge(under, spec.head)
    checked = candidates.check(
        Candidate(base=under, heads=(spec.head,)), spec.environment, context, spec.green_trees
    )
    return MergeCheck(
        base_tree=clone.tree_of(under),
        base_commit=base,
        head=spec.head,
        tree=merge.tree,
        runs=checked.runs,
        leftovers=checked.leftovers,
        up_to_date=clone.contains(spec.head, under),
        stacked=len(commits) > 1 and all(commits),
        needs_attributes=merge.needs_attributes,
    )


def _check_the_base(spec: ReviewSpec, context: JobContext, base: str) -> CheckResult | None:
    """None if the base cannot be to blame."""
    tree = context.clone.tree_of(base)
    if not spec.base_must_pass or tree in spec.green_trees:
        return None
    if spec.on_the_base and spec.on_the_base.tree == tree:
        return spec.on_the_base
    if candidates.is_new_project(Tree(context.clone.git_dir, base)):
        return None
    return candidates.run_twice_if_red(Candidate(base=base), spec.environment, context)


def _with_blame(
    spec: ReviewSpec,
    context: JobContext,
    merge_check: MergeCheck,
    fork: str,
    on_the_base: CheckResult | None,
) -> MergeCheck:
    runs = merge_check.runs
    if on_the_base:
        runs = candidates.blamed_on_the_base(runs, on_the_base)
    if not merge_check.up_to_date and any(run.is_the_patchs_fault for run in runs):
        alone = candidates.run_once(
            Candidate(base=fork, heads=(spec.head,)), spec.environment, context
        )
        runs = candidates.blamed_on_the_merge(runs, alone, spec.environment)
    return merge_check.model_copy(update={"runs": runs, "blame": candidates.overall_blame(runs)})


def _update(
    spec: ReviewSpec, context: JobContext, branch: OwnBranch, base: str, tree: str, *, squash: bool
) -> str | None:
    """Bring the branch onto `base`, with `tree`. None if it has moved meanwhile."""
    paths = context.clone.changed_paths(base, tree)
    conventions = Conventions(context.config, context.clone, base)
    title = spec.title or conventions.title(spec.task.title, paths)
    if squash:
        draft = Draft(tree, (base,), base, title, conventions.body(spec.account))
    else:
        draft = Draft(tree, (spec.head, base), base, title, f"Merge {spec.base_branch}.")
    return branch.patiently(lambda: branch.push(draft, spec.head))


def _conflict(spec: ReviewSpec, context: JobContext, base: str, merge: Merge) -> Reviewed:
    merge_check = MergeCheck(
        base_tree=context.clone.tree_of(base),
        base_commit=base,
        head=spec.head,
        tree=None,
        conflicts=merge.conflicts,
    )
    id_ = environment_id(spec.environment, context.config)
    return Reviewed(merge_check=merge_check, environment_id=id_)


def _absent_ci(spec: ReviewSpec, context: JobContext, base: str) -> tuple[str, ...]:
    if not context.has_ci:
        return ()
    tree = Tree(context.clone.git_dir, base)
    files = Folder.of_repository(
        (it for it in tree.paths if it.startswith(WORKFLOWS)), tree.content
    )
    is_absent = partial(
        passes_over,
        branch=spec.branch,
        default_branch=spec.base_branch,
        pushes_start_ci=context.identity != ACTIONS,
    )
    names = {path: path.removeprefix(WORKFLOWS) for path in workflow_files(files)}
    return tuple(
        name
        for path, name in names.items()
        if name not in workflows.ALL and is_absent(files.text(path))
    )
