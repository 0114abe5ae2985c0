"""Run a patch's tests on the base's code, where they ought to fail."""

from bot.core.model.checks import Candidate
from bot.core.model.environment import Environment
from bot.core.model.fail_first import FailFirst, WithoutTheChange
from bot.jobs.candidates import Runs, passed, run_once
from bot.jobs.context import CheckContext
from bot.scan.diffs import files_in
from bot.scan.patch_parts import parts_of
from bot.scan.test_files import suites_among
from bot.workspace.tree import Tree

MAX_NAMED_TESTS = 5


def run_without_the_change(
    base: str, tree: str, environment: Environment, context: CheckContext
) -> FailFirst | None:
    """`tree` is what merging the patch into the commit `base` gives.

    None if the patch is exempt, or if it has tests and the factory has no checks of its own to run.
    A failure is not held against the base's own result: QA judges whether it is the right one.
    """
    clone = context.clone
    files = list(files_in(clone.diff(base, tree)))
    parts = parts_of(files, suites_among(Tree(clone.git_dir, tree).paths))
    if not parts.changes_code:
        return None
    if not parts.tests and not parts.mixed:
        return FailFirst(outcome=WithoutTheChange.NO_TESTS)
    if environment.by_ci or not environment.checks:
        return None
    tests, mixed = parts.tests[:MAX_NAMED_TESTS], parts.mixed[:MAX_NAMED_TESTS]
    if not tests or parts.clashes:
        return FailFirst(outcome=WithoutTheChange.INSEPARABLE, tests=mixed or tests)
    runs = _run_on(clone.restored(base, parts.with_the_tests, tree), base, environment, context)
    if not passed(runs):
        return FailFirst(outcome=WithoutTheChange.FAIL, tests=tests, runs=runs)
    if mixed:
        return FailFirst(outcome=WithoutTheChange.INSEPARABLE, tests=mixed, runs=runs)
    return FailFirst(outcome=WithoutTheChange.PASS_ANYWAY, tests=tests, runs=runs)


def _run_on(tree: str, base: str, environment: Environment, context: CheckContext) -> Runs:
    """Run `setup` and the checks on a commit that is both the candidate's base and its head.

    It has a head, so what an agent wrote is never saved as a warm start. Its patch is empty, so a
    check that only rewrites a test file, as a formatter does, is not taken for a failing test.
    """
    commit = context.clone.commit(tree, (base,), "The patch's tests on the base's code")
    return run_once(Candidate(base=commit, heads=(commit,)), environment, context).runs
