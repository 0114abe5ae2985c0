"""What a branch's rulesets demand of a push, and which demands the factory cannot meet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import quote

from pydantic import BaseModel

from bot.github.client import Client, Refusal
from bot.github.identity import ACTIONS, Identity
from bot.github.signing import SIGNERS_EMAIL, can_sign

SIGNATURES = "required_signatures"
NO_FORCE_PUSHES = "non_fast_forward"

_NAMES = {  # as a ruleset's page has them
    "creation": "Restrict creations",
    "update": "Restrict updates",
    "pull_request": "Require a pull request before merging",
    "merge_queue": "Require merge queue",
    "required_status_checks": "Require status checks to pass",
    "workflows": "Require workflows to pass before merging",
    SIGNATURES: "Require signed commits",
}
_UNREADABLE = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class _Parameters(BaseModel):
    operator: str = ""
    pattern: str = ""
    negate: bool = False
    do_not_enforce_on_create: bool = False


class PushRule(BaseModel):
    type: str
    ruleset_id: int | None = None
    parameters: _Parameters = _Parameters()

    def __str__(self) -> str:
        given = self.parameters
        if not given.operator:
            return f"“{_NAMES.get(self.type, self.type)}” (`{self.type}`)"
        test = ("not " if given.negate else "") + given.operator.replace("_", " ")
        return f"`{self.type}` ({test} `{given.pattern}`)"


@dataclass(frozen=True)
class PlannedPush:
    branch: str
    identity: Identity
    is_new: bool = True  # the branch is not there yet
    is_signed: bool = False
    messages: Sequence[str] = ()  # that its commit could have; none if that is not known


def push_rules_of(client: Client, branch: str) -> tuple[PushRule, ...]:
    try:
        listed = client.list(f"/rules/branches/{quote(branch, safe='')}")
        return tuple(map(PushRule.model_validate, listed))
    except Refusal as refusal:
        if refusal.status not in _UNREADABLE:
            raise
        return ()  # a private repository on the free plan has none


def may_bypass(client: Client, identity: Identity, rule: PushRule) -> bool:
    """Where GitHub does not say, an App may. No ruleset can let GITHUB_TOKEN through."""
    if identity == ACTIONS:
        return False
    try:
        mode = client.get(f"/rulesets/{rule.ruleset_id}").get("current_user_can_bypass")
    except Refusal as refusal:
        if refusal.status not in _UNREADABLE:
            raise
        return True
    return mode not in ("never", "pull_requests_only")


def obstacles(rules: Sequence[PushRule], push: PlannedPush) -> list[PushRule]:
    """Those of a branch's `rules` that are sure to refuse `push`, unless they are bypassed."""
    return [rule for rule in rules if _refuses(rule, push)]


def _refuses(rule: PushRule, push: PlannedPush) -> bool:
    author = push.identity.email
    texts = {
        "branch_name_pattern": [push.branch] if push.is_new else [],
        "commit_author_email_pattern": [author],
        "committer_email_pattern": [SIGNERS_EMAIL if push.is_signed else author],
        "commit_message_pattern": push.messages,
    }
    if candidates := texts.get(rule.type):
        return not any(_allows(rule.parameters, text) for text in candidates)
    match rule.type:
        case "creation":
            return push.is_new
        case "required_status_checks" | "workflows":
            return not (push.is_new and rule.parameters.do_not_enforce_on_create)
        case "required_signatures":
            return not can_sign(push.identity)
        case _:
            return rule.type in ("update", "pull_request", "merge_queue")


def _allows(rule: _Parameters, text: str) -> bool:
    """True also for a pattern that cannot be judged here: GitHub's are RE2's, not Python's."""
    match rule.operator:
        case "starts_with":
            return text.startswith(rule.pattern) != rule.negate
        case "ends_with":
            return text.endswith(rule.pattern) != rule.negate
        case "contains":
            return (rule.pattern in text) != rule.negate
        case "regex" if "[:" not in rule.pattern:
            try:
                return bool(re.search(rule.pattern, text)) != rule.negate
            except re.error:
                return True
        case _:
            return True
