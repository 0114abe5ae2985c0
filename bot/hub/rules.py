"""The rules that the hub enforces on branches, with GitHub's parameters and defaults."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from bot.errors import BadInput
from bot.frozen import Frozen, problems_in
from bot.hub.refusals import Json
from bot.hub.state import MergeMethod, Pull, RepositoryState


class RequiredCheck(Frozen):
    context: str
    integration_id: int | None = None


class StatusChecks(Frozen):
    required_status_checks: Sequence[RequiredCheck] = ()
    strict_required_status_checks_policy: bool = False
    do_not_enforce_on_create: bool = False


class RequiredWorkflow(Frozen):
    path: str
    repository_id: int


class Workflows(Frozen):
    workflows: Sequence[RequiredWorkflow]
    do_not_enforce_on_create: bool = False


class PullRequest(Frozen):
    required_approving_review_count: int = Field(default=0, ge=0, le=10)
    dismiss_stale_reviews_on_push: bool = False
    require_last_push_approval: bool = False
    require_code_owner_review: bool = False
    required_review_thread_resolution: bool = False
    allowed_merge_methods: Sequence[MergeMethod] = ("merge", "squash", "rebase")


class MergeQueue(Frozen):
    merge_method: Literal["MERGE", "SQUASH", "REBASE"] = "MERGE"
    grouping_strategy: Literal["ALLGREEN", "HEADGREEN"] = "ALLGREEN"
    check_response_timeout_minutes: int = 60
    max_entries_to_build: int = 5
    max_entries_to_merge: int = 5
    min_entries_to_merge: int = 1
    min_entries_to_merge_wait_minutes: int = 5


class Update(Frozen):
    update_allows_fetch_and_merge: bool = False


class Pattern(Frozen):
    operator: Literal["starts_with", "ends_with", "contains", "regex"]
    pattern: str
    negate: bool = False
    name: str | None = None

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            self.admits("")
        except re.error as error:
            raise ValueError(f"the pattern is no regular expression: {error}") from error
        return self

    def admits(self, text: str) -> bool:
        match self.operator:
            case "starts_with":
                matches = text.startswith(self.pattern)
            case "ends_with":
                matches = text.endswith(self.pattern)
            case "contains":
                matches = self.pattern in text
            case "regex":
                matches = re.search(self.pattern, text) is not None
        return matches != self.negate


class BranchName(Pattern):
    pass


class CommitMessage(Pattern):
    pass


class AuthorEmail(Pattern):
    pass


class CommitterEmail(Pattern):
    pass


_SHAPES: dict[str, type[Frozen]] = {
    "required_status_checks": StatusChecks,
    "workflows": Workflows,
    "pull_request": PullRequest,
    "merge_queue": MergeQueue,
    "update": Update,
    "creation": Frozen,
    "deletion": Frozen,
    "non_fast_forward": Frozen,
    "required_linear_history": Frozen,
    "required_signatures": Frozen,
    "branch_name_pattern": BranchName,
    "commit_message_pattern": CommitMessage,
    "commit_author_email_pattern": AuthorEmail,
    "committer_email_pattern": CommitterEmail,
}


def complete(rule: Mapping[str, Any]) -> Json:
    """The rule with the parameters that were left out."""
    kind = rule.get("type")
    if kind not in _SHAPES:
        raise BadInput(f"The hub cannot enforce {kind!r}. Use one of {', '.join(_SHAPES)}.")
    try:
        given = _SHAPES[kind].model_validate(rule.get("parameters") or {})
    except ValidationError as error:
        raise BadInput(f"The rule {kind} is wrong. {'; '.join(problems_in(error))}") from error
    parameters = given.model_dump(mode="json", exclude_none=True)
    bare = {key: value for key, value in rule.items() if key != "parameters"}
    return bare | ({"parameters": parameters} if parameters else {})


def kinds(given: Sequence[Json]) -> set[str]:
    return {rule["type"] for rule in given}


def of[Shape: Frozen](given: Sequence[Json], shape: type[Shape]) -> list[Shape]:
    """Several rulesets may each have a rule of one type, and all of them hold."""
    found = (rule for rule in given if _SHAPES.get(rule["type"]) is shape)
    return [shape.model_validate(rule.get("parameters", {})) for rule in found]


def follow_head(repo: RepositoryState, pull: Pull, head: str) -> None:
    """A new head loses its place in the merge queue and, if a rule says so, its approvals."""
    if head == pull.head_commit:
        return
    pull.head_commit, pull.queue_ticket = head, None
    found = of(repo.rules_on(pull.base), PullRequest)
    if any(rule.dismiss_stale_reviews_on_push for rule in found):
        for review in pull.reviews:
            if review.state == "APPROVED":
                review.state = "DISMISSED"
