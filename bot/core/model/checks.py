"""What `setup` and the checks showed."""

from collections.abc import Mapping
from enum import StrEnum

from bot.frozen import Frozen


class Blame(StrEnum):
    """Why a check failed."""

    PATCH = "patch"
    TOGETHER = "together"  # the branch passes alone, and so does the base
    BASE = "base"  # the base alone fails in just the same way
    BASE_TOO = "base-too"  # the base alone fails, but not in the same way


class CheckRun(Frozen):
    command: str
    passed: bool
    log: str = ""  # the useful part, kept only for a failure
    flaky: bool = False  # it failed, and then passed on the same tree
    ci_job: int | None = None  # of Actions, whose log is still to be fetched
    blame: Blame = Blame.PATCH  # if it failed

    @property
    def is_the_patchs_fault(self) -> bool:
        return not self.passed and self.blame is Blame.PATCH


class Leftovers(Frozen):
    """What running the checks does to a worktree, and so is not an agent's work."""

    made: tuple[str, ...] = ()  # untracked paths; a folder ends in "/"
    rewritten: Mapping[str, str] = {}  # tracked files, each with the blob that it becomes


class Candidate(Frozen):
    """A base commit and the heads on top of it. With no head, it is the base itself.

    It is checked as the tree that merging them gives, so the result holds for any candidate with
    that tree. QA's verdicts are kept apart from that, by patch.
    """

    base: str
    heads: tuple[str, ...] = ()


class CheckResult(Frozen):
    """How `setup` and the checks went on one tree."""

    tree: str
    environment_id: str
    runs: tuple[CheckRun, ...] = ()  # of the checks, or of the setup command that failed
    leftovers: Leftovers = Leftovers()

    @property
    def failures(self) -> tuple[CheckRun, ...]:
        return tuple(run for run in self.runs if not run.passed)


class MergeCheck(Frozen):
    """What the checks said of the tree that merging `head` into `base_tree` gives."""

    base_tree: str
    base_commit: str | None = None  # None: release 1 did not keep it
    head: str
    tree: str | None  # None: the merge conflicts
    conflicts: tuple[str, ...] = ()
    runs: tuple[CheckRun, ...] = ()  # a failed setup command is a failed run too
    blame: Blame = Blame.PATCH  # of all its failures together
    leftovers: Leftovers = Leftovers()
    up_to_date: bool = False  # `head` contains the base
    stacked: bool = False  # it is several commits, all the factory's
    # The tasks that were ahead in the train. `base_tree` is `base_commit` with their work on top.
    ahead: tuple[int, ...] = ()
    needs_attributes: bool = False  # GitHub would not get `tree` until the branch is updated

    @property
    def passed(self) -> bool:
        return self.tree is not None and all(run.passed for run in self.runs)
