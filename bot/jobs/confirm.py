"""The confirm job: after a force-push, see whether what had landed is still on the base."""

from bot.core.model.jobs.confirm import Confirmed, ConfirmSpec
from bot.jobs.context import JobContext
from bot.workspace.clone import Clone

_DATE_AND_SUBJECT = "--format=%at %s"  # what a rebase or a filter leaves of a commit


def confirm(spec: ConfirmSpec, context: JobContext) -> Confirmed:
    clone = context.clone
    _, base = clone.fetch_with_base(spec.base_branch, spec.base_branch)
    history = clone.git_dir.run("log", _DATE_AND_SUBJECT, base, "--").text.split("\n")
    old_tip = spec.old_tip if clone.obtain(spec.old_tip) else None
    return Confirmed(
        removed=tuple(
            number
            for number, commit in spec.landed.items()
            if not (clone.obtain(commit) and _is_kept(commit, old_tip, base, history, clone))
        )
    )


def _is_kept(commit: str, old_tip: str | None, base: str, history: list[str], clone: Clone) -> bool:
    """The base has the commit or a rewritten one, or it has that commit's files as they were."""
    if clone.git_dir.run("log", "-1", _DATE_AND_SUBJECT, commit, "--").text in history:
        return True
    before = old_tip if old_tip and clone.contains(old_tip, commit) else commit
    own = clone.changed_paths(f"{commit}^", commit)
    return set(own).isdisjoint(clone.changed_paths(before, base))
