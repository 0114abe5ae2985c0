"""Tell from a workflow's triggers whether it tests people's branches, and never the factory's."""

import re
from collections.abc import Sequence

from bot.stacks.folder import Data, yaml_in

# A workflow for these alone builds or deploys what has landed, or serves another bot.
_NOT_FOR_WORK = re.compile(
    r"""(?:main|master|trunk|default|dev|develop|development|next|canary|nightly|alpha|beta|stable
          |staging|stage|prod|production|preview|gh-pages|v?[\d.x*]*\d[\d.x*]*|v\*|[*.]+\.[x*]
          |(?:releases?|maint|maintenance|lts|stable|support|deploy)(?:[-/_*].*)?|.*[-/]stable
          |(?:dependabot|renovate|gh-readonly-queue)/.*|v?\[0-9\].*)""",
    re.VERBOSE | re.IGNORECASE,
)
_FILTER_PART = re.compile(r"\*\*|\\.|\[[A-Za-z0-9-]+\]|.", re.DOTALL)


def passes_over(workflow: str, branch: str, default_branch: str, *, pushes_start_ci: bool) -> bool:
    """Whether the workflow with this text tests a person's branch, but never runs for `branch`.

    A push with GITHUB_TOKEN starts no workflow, so for that `pushes_start_ci` is false.
    """
    on = yaml_in(workflow)["on"]
    events = {*on.texts, *on.table}
    for event in events & {"pull_request", "pull_request_target"}:
        types = on[event]["types"].texts
        if not types or {"opened", "synchronize"} & set(types):
            return False
    if "push" not in events or not _takes_work_branches(on["push"], default_branch):
        return False
    return not (pushes_start_ci and _takes(on["push"], branch))


def _takes_work_branches(push: Data, default_branch: str) -> bool:
    if patterns := push["branches"].texts:
        return any(
            it != default_branch and not it.startswith("!") and not _NOT_FOR_WORK.fullmatch(it)
            for it in patterns
        )
    return _takes(push, "any-work") or _takes(push, "any/work")


def _takes(push: Data, branch: str) -> bool:
    if push["branches"]:
        return _matches(branch, push["branches"].texts)
    if push["branches-ignore"]:
        return not _matches(branch, push["branches-ignore"].texts)
    return not (push["tags"] or push["tags-ignore"])


def _matches(branch: str, patterns: Sequence[str]) -> bool:
    """The last pattern that fits decides, and one that begins with `!` says no."""
    fitting = [it for it in patterns if _fits(branch, it.removeprefix("!"))]
    return bool(fitting) and not fitting[-1].startswith("!")


def _fits(branch: str, pattern: str) -> bool:
    """In GitHub's filters `*` stops at a slash, and `?` and `+` repeat what is before them."""
    meanings = {"**": ".*", "*": "[^/]*", "?": "?", "+": "+"}
    parts = (
        meanings.get(it) or (it if it[0] == "[" and len(it) > 1 else re.escape(it[-1]))
        for it in _FILTER_PART.findall(pattern)
    )
    try:
        return re.fullmatch("".join(parts), branch) is not None
    except re.error:
        return False
