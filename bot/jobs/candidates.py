"""Run the checks on a candidate, and find out whose failure it is."""

import re
from collections.abc import Collection

from bot.core.model.checks import Blame, Candidate, CheckResult, CheckRun, Leftovers
from bot.core.model.environment import Environment, environment_id
from bot.jobs.context import CheckContext
from bot.jobs.set_up import set_up_room
from bot.scan.logs import same_failure
from bot.stacks.dependency_files import is_lock_file
from bot.workspace.checks import run_checks
from bot.workspace.clone import Clone
from bot.workspace.leftovers import watch_for_leftovers
from bot.workspace.tree import Tree
from bot.workspace.worktree import Worktree

_NO_CODE = re.compile(r"\.git|(README|LICEN[CS]E)\b[^/]*$|(AGENTS|CLAUDE)\.md$", re.IGNORECASE)

Runs = tuple[CheckRun, ...]


def passed(runs: Runs) -> bool:
    return all(run.passed for run in runs)


def is_new_project(base: Tree) -> bool:
    """It has no code yet, so only its first story can make the checks pass."""
    return all(map(_NO_CODE.match, base.paths))


def check(
    candidate: Candidate,
    environment: Environment,
    context: CheckContext,
    green_trees: Collection[str] = (),
) -> CheckResult:
    """Nothing is run for one of the `green_trees`, or where CI does the checks."""
    if environment.by_ci or green_trees:
        tree = context.clone.tree_of(commit_of(candidate, context.clone))
        if environment.by_ci or tree in green_trees:
            runs = tuple(CheckRun(command=command, passed=True) for command in environment.checks)
            id_ = environment_id(environment, context.config)
            return CheckResult(tree=tree, environment_id=id_, runs=runs)
    return run_twice_if_red(candidate, environment, context)


def run_twice_if_red(
    candidate: Candidate, environment: Environment, context: CheckContext
) -> CheckResult:
    """A failure is run once more, in a new room, where the first run has left nothing."""
    first = run_once(candidate, environment, context)
    if not first.failures:
        return first
    logs = {run.command: run.log for run in first.failures}
    second = run_once(candidate, environment, context, rebuild=True)
    runs = tuple(
        run.model_copy(update={"flaky": True, "log": logs[run.command]})
        if run.passed and run.command in logs
        else run
        for run in second.runs
    )
    return second.model_copy(update={"runs": runs})


def run_once(
    candidate: Candidate, environment: Environment, context: CheckContext, *, rebuild: bool = False
) -> CheckResult:
    runs: Runs
    commit, is_base = commit_of(candidate, context.clone), not candidate.heads
    patch = () if is_base else context.clone.changed_paths(candidate.base, commit)
    leftovers = Leftovers()
    with set_up_room(context, commit, environment, is_base=is_base, rebuild=rebuild) as ready:
        worktree = ready.worktree
        if failure := ready.failed_setup or _rewritten_lock(worktree, environment, patch):
            runs = (failure,)
        else:
            find_leftovers = watch_for_leftovers(worktree)
            runs = run_checks(ready.room, environment.checks, patch, context.watch)
            leftovers = find_leftovers()
    if missing := worktree.missing_submodules:
        cause = f"[These submodules could not be fetched, and are empty: {', '.join(missing)}]"
        runs = tuple(
            run if run.passed else run.model_copy(update={"log": f"{run.log}\n{cause}"})
            for run in runs
        )
    tree, id_ = context.clone.tree_of(commit), environment_id(environment, context.config)
    return CheckResult(tree=tree, environment_id=id_, runs=runs, leftovers=leftovers)


def commit_of(candidate: Candidate, clone: Clone) -> str:
    """The caller has seen that its heads merge cleanly."""
    commit = candidate.base
    for head in candidate.heads:
        commit = clone.commit(clone.merge(commit, head).tree, (commit, head), "Merge for checks")
    return commit


def _rewritten_lock(
    worktree: Worktree, environment: Environment, patch: Collection[str]
) -> CheckRun | None:
    """The checks would see the lock file that `setup` made, and another would be merged."""
    locks = [path for path in patch if is_lock_file(path) and path in worktree.files]
    if not (rewritten := worktree.rewritten(locks)):
        return None
    log = (
        f"[Setup rewrote {', '.join(rewritten)}, so the patch's version is stale or broken."
        " Run the setup commands, and keep what they write.]"
    )
    return CheckRun(command=" && ".join(environment.setup), passed=False, log=log)


def blamed_on_the_base(runs: Runs, base: CheckResult) -> Runs:
    """Mark each failure that the base has too."""
    red = {run.command: run.log for run in base.failures}
    blamed = []
    for run in runs:
        if not run.passed and run.command in red:
            blame = Blame.BASE if same_failure(run.log, red[run.command]) else Blame.BASE_TOO
            run = run.model_copy(update={"blame": blame})
        blamed.append(run)
    return tuple(blamed)


def blamed_on_the_merge(runs: Runs, alone: CheckResult, environment: Environment) -> Runs:
    """Mark each failure that the branch does not have by itself."""
    green = {run.command for run in alone.runs if run.passed}
    if all(run.command in environment.checks for run in alone.runs):
        green.update(environment.setup)
    return tuple(
        run.model_copy(update={"blame": Blame.TOGETHER})
        if run.is_the_patchs_fault and run.command in green
        else run
        for run in runs
    )


def overall_blame(runs: Runs) -> Blame:
    """The one that leaves the dev agent the most to do."""
    found = {run.blame for run in runs if not run.passed}
    order = (Blame.PATCH, Blame.TOGETHER, Blame.BASE_TOO, Blame.BASE)
    return next((blame for blame in order if blame in found), Blame.PATCH)
