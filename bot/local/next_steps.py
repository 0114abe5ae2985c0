"""What the user of a local run can do next. The terminal and `report.html` both say this."""

import shlex
from dataclasses import dataclass

from bot.config import CONFIG_PATH
from bot.core.model.progress import Progress
from bot.core.model.results import NEEDS_GUIDANCE, Cause
from bot.core.model.waits import Reason, Wait
from bot.local.changes import Change
from bot.local.project import Project, tip_of


@dataclass(frozen=True)
class Delivery:
    """The work that has landed, with the commands to paste for it."""

    size: str
    commands: dict[str, list[str]]  # by what they are for
    url: str  # to open once it runs


def delivery_of(project: Project, branch: str, progress: Progress) -> Delivery | None:
    git_dir, tip = project.git_dir, tip_of(project.git_dir, f"refs/heads/{branch}")
    if not (tip and progress.commits):
        return None
    head = tip_of(project.own_git_dir, "HEAD")
    shared = git_dir.run("merge-base", head, tip, check=False).text if head else ""
    is_taken = shared == tip
    first = next(iter(progress.commits.values()))
    base = shared if shared and not is_taken else tip_of(git_dir, f"{first}^")
    if base is None:  # a goal's own branch was squashed, so its commits are not here
        base = tip_of(git_dir, f"{tip}^") or tip
    commands = {
        "Look at it": [f"cd {shlex.quote(str(project.root))}", f"git diff {base[:12]} {branch}"]
    }
    if not is_taken:
        commands["Take it"] = _merge(project, branch, is_new=not head, is_related=bool(shared))
    how = progress.handover.how_to_run
    if progress.prd and not (how.install or how.start):
        how = progress.prd.how_to_run
    if to_run := list(filter(None, [*how.install, how.start])):
        commands["Run it"] = to_run
    return Delivery(Change.between(git_dir, base, tip).size, commands, how.url)


def _merge(project: Project, branch: str, *, is_new: bool, is_related: bool) -> list[str]:
    if is_new:  # the branch has the config too, and git will not write over an untracked file
        staging = [f"git add --force {CONFIG_PATH}"] if project.working_config() else []
        return [*staging, f"git merge {branch}"]
    return [f"git merge {'' if is_related else '--allow-unrelated-histories '}{branch}"]


def advice(wait: Wait) -> str:
    again = "run the same command again"
    if wait.reason is Reason.NO_CHECKS:
        return f"Commit `checks` in {CONFIG_PATH} and {again}, or add --answer yes."
    if wait.reason is Reason.BASE_FAILS:
        return (
            f"Commit a fix and {again}; `factory check` tries one. Or add --answer with what to"
            " change, or --answer yes to build on it as it is."
        )
    if wait.wants_approval:
        return f"To approve, {again} with --answer yes. Any other answer asks for changes."
    if wait.reason is Reason.BAD_CONFIG:
        return f"Commit a fix to {CONFIG_PATH}, then {again}."
    if wait.reason is Reason.RED_BASE:
        return f"Commit a fix for that check, then {again}."
    if wait.reason is Reason.OUT_OF_BUDGET:
        return f"Commit a higher `budget_usd` in {CONFIG_PATH}, then {again}."
    if wait.reason is Reason.DAILY_BUDGET:
        return f"Commit a higher `daily_budget_usd` in {CONFIG_PATH} or wait a day, then {again}."
    if wait.cause is Cause.INVALID_PLAN:
        return f"Reword the goal, or {again} for a new plan."
    if wait.wants_a_reply and wait.cause in (None, *NEEDS_GUIDANCE):
        return f"{again.capitalize()} with --answer and your reply."
    return f"Put that right, then {again}."
