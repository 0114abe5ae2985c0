"""What a branch's rulesets demand. Classic protection shows only in a pull request's state."""

from http import HTTPStatus
from urllib.parse import quote

from pydantic import BaseModel

from bot.core.model.snapshot import MergeMethod, Rules
from bot.github.client import Client, Refusal
from bot.github.nodes import RepositoryNode


class _Check(BaseModel):
    context: str


class _Parameters(BaseModel):
    required_status_checks: list[_Check] = []
    strict_required_status_checks_policy: bool = False
    required_approving_review_count: int = 0
    require_code_owner_review: bool = False
    required_review_thread_resolution: bool = False
    allowed_merge_methods: list[str] = ["squash", "merge", "rebase"]


class _Rule(BaseModel):
    type: str
    parameters: _Parameters = _Parameters()


def rules_of(client: Client, repository: RepositoryNode, branch: str) -> Rules:
    try:
        listed = list(client.list(f"/rules/branches/{quote(branch, safe='')}"))
    except Refusal as refusal:
        if refusal.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        listed = []  # a private repository on the free plan has none
    rules = list(map(_Rule.model_validate, listed))
    names, given = sorted({rule.type for rule in rules}), [rule.parameters for rule in rules]
    allowed: dict[MergeMethod, bool] = {
        "squash": repository.squash_merge_allowed,
        "merge": repository.merge_commit_allowed and "required_linear_history" not in names,
        "rebase": repository.rebase_merge_allowed,
    }
    return Rules(
        names=tuple(names),
        methods=tuple(
            method
            for method, on in allowed.items()
            if on and all(method in it.allowed_merge_methods for it in given)
        ),
        required_checks=tuple(check.context for it in given for check in it.required_status_checks),
        up_to_date=any(it.strict_required_status_checks_policy for it in given),
        approvals=max((it.required_approving_review_count for it in given), default=0),
        code_owners=any(it.require_code_owner_review for it in given),
        resolved_threads=any(it.required_review_thread_resolution for it in given),
    )
