"""A room with a commit checked out and `setup` run in it, warm where that is safe."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.core.model.checks import CheckRun
from bot.core.model.environment import Environment, environment_id
from bot.core.model.task import BRANCH_PREFIX
from bot.jobs.context import CheckContext
from bot.workspace.checks import run_setup
from bot.workspace.leftovers import paths_in
from bot.workspace.registry_access import RegistryAccess
from bot.workspace.room import Room
from bot.workspace.warm_start import warm_start_key
from bot.workspace.worktree import Worktree, check_out

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SetUp:
    worktree: Worktree
    room: Room
    setup: tuple[str, ...]
    failed_setup: CheckRun | None


@contextmanager
def set_up_room(
    context: CheckContext,
    commit: str,
    environment: Environment,
    *,
    is_base: bool,
    always_keep: bool = False,
    rebuild: bool = False,
    branch: str = "checks",
    programs: Sequence[Path] = (),
) -> Iterator[SetUp]:
    """`setup` always runs. Only what it makes on a base is kept, as no agent has touched that.

    `always_keep` is for a warm start of the caller's own, which serves only this commit.
    With `rebuild`, a warm start leaves out what `setup` built in the worktree.
    A warm `setup` that fails is run again cold: `mkdir build`, for one, works only once.
    """
    warm_start, key = context.warm_start, ""
    if environment.setup:
        id_ = environment_id(environment, context.config)
        key = warm_start_key(context.clone, commit, id_, environment.setup)
    access = RegistryAccess(context.config.registries, context.gateway)
    for warm in (True, False) if warm_start.has(key) else (False,):
        with warm_start.work_folder() as folder:
            worktree = check_out(context.clone, commit, branch, folder, access)
            checked_out, started = paths_in(worktree.path), time.monotonic()
            if warm:
                warm_start.restore_files(worktree.path, checked_out, rebuild=rebuild)
            restoring = time.monotonic() - started
            saved = warm_start.saved_room if warm else None
            with context.open_room(worktree, environment, programs, saved) as room:
                started = time.monotonic()
                failed_setup = run_setup(room, environment.setup, context.watch)
                if environment.setup:
                    seconds = restoring + time.monotonic() - started
                    log.info(
                        "Setup took %.1f s from a %s start", seconds, "warm" if warm else "cold"
                    )
                if failed_setup and warm:
                    continue
                is_new = environment.setup and not failed_setup and not warm_start.has(key)
                if is_new and (
                    always_keep or (is_base and not _only_the_factory_has(context, commit))
                ):
                    warm_start.save(key, room, checked_out)
                yield SetUp(worktree, room, environment.setup, failed_setup)
                return


def _only_the_factory_has(context: CheckContext, commit: str) -> bool:
    """A goal's own branch holds work that no person has accepted yet."""
    listing = ("for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads")
    branches = context.clone.git_dir.run(*listing).text.split()
    return bool(branches) and all(it.startswith(f"refs/heads/{BRANCH_PREFIX}") for it in branches)
