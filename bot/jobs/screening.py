"""What of an agent's work must not be pushed, and how the agent and people are told of it."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bot.scan.secrets import redacted, secrets_in
from bot.workspace.changes import INCIDENTAL
from bot.workspace.clone import Clone
from bot.workspace.work import Work

WORKFLOWS = ".github/workflows/"
MAX_PATCH = 25_000  # it has to fit a comment, twice
MAX_PATHS_NAMED = 20  # for each reason

_CREDENTIAL = (
    "it held what looks like a credential. Read secrets from the environment, and use plain words"
    " as dummies"
)
_WORKFLOW = "the factory may not push a workflow file, and hands such a change to a person"
_OVER_THE_LIMIT = "the server refused the file as too large"
_LARGE_WORKFLOW = "the change to the workflow files is too large to hand to a person"


@dataclass(frozen=True)
class Screened:
    tree: str  # what may be pushed
    left_out: Mapping[str, str]  # why, by path; what earlier attempts lost is in it too
    refused: bool  # this attempt made something that cannot land, and the agent must hear of it
    workflow_patch: str  # for a person to apply


def screen(clone: Clone, before: str, work: Work, earlier: Mapping[str, str]) -> Screened:
    """`work` without secrets and workflow files. `before` is the tree that it started from."""
    changed = clone.changed_paths(before, work.tree)
    leaks = _leaks(clone, before, work.tree) if changed else set()
    workflows = {path for path in changed if path.startswith(WORKFLOWS)} - leaks
    reasons: dict[str, str] = {**work.left_out, **dict.fromkeys(leaks, _CREDENTIAL)}
    refused = any(why not in INCIDENTAL for why in reasons.values())

    tree = harmless = clone.restored(work.tree, leaks, before) if leaks else work.tree
    patch = ""
    if workflows:
        tree = clone.restored(harmless, workflows, before)
        patch = clone.diff(tree, harmless)
    if len(patch) > MAX_PATCH:
        reasons |= dict.fromkeys(workflows, _LARGE_WORKFLOW)
        refused, patch = True, ""
    else:
        reasons |= dict.fromkeys(workflows, _WORKFLOW)
    still_missing = {path: why for path, why in earlier.items() if path not in changed}
    return Screened(tree, still_missing | _shortened(reasons), refused, patch)


def without_large(clone: Clone, before: str, work: Screened, paths: Collection[str]) -> Screened:
    """`work` without the files that the server has refused."""
    left_out = {**work.left_out, **_shortened(dict.fromkeys(paths, _OVER_THE_LIMIT))}
    return Screened(clone.restored(work.tree, paths, before), left_out, True, work.workflow_patch)


def account_of(left_out: Mapping[str, str]) -> str:
    if not left_out:
        return ""
    lines = (
        f"- {', '.join(f'`{path}`' for path in paths)}: {why}."
        for why, paths in _by_reason(left_out).items()
    )
    return "\n".join(["The factory left these changes out:", "", *lines])


def _leaks(clone: Clone, before: str, after: str) -> set[str]:
    leaks: set[str] = set()
    for secret in secrets_in(clone.added_text(before, after)):
        if not clone.files_with(before, secret):  # else it is in the repository already
            leaks.update(clone.files_with(after, secret))
    return leaks


def _shortened(reasons: Mapping[str, str]) -> dict[str, str]:
    """Fit for the ledger: not too many, valid text, and no secret in a name."""
    short: dict[str, str] = {}
    for why, paths in _by_reason(reasons).items():
        named = [
            redacted(os.fsencode(it).decode(errors="replace")) for it in paths[:MAX_PATHS_NAMED]
        ]
        if len(paths) > len(named):
            named[-1] += f" and {len(paths) - len(named):,} more"
        short |= dict.fromkeys(named, str(why))
    return short


def _by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for path, why in sorted(reasons.items()):
        paths[why].append(path)
    return paths
