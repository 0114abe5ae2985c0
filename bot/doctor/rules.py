"""A branch's rules, from its rulesets or from classic protection, in one form."""

from urllib.parse import quote

from pydantic import BaseModel

from bot.doctor.inspected_repo import CannotTell, InspectedRepo
from bot.github.client import PLAN_LIMIT_MESSAGE, Refusal
from bot.github.push_rules import PushRule

RULESETS = "Settings → Rules → Rulesets"
BRANCHES = "Settings → Branches"


class RequiredCheck(BaseModel):
    context: str
    integration_id: int | None = None  # the only App that may report it


class Parameters(BaseModel):
    required_approving_review_count: int = 0
    require_code_owner_review: bool = False
    require_last_push_approval: bool = False
    allowed_merge_methods: list[str] = ["merge", "squash", "rebase"]
    required_status_checks: list[RequiredCheck] = []
    apps: list[object] = []  # that classic protection lets push

    @property
    def need_approval(self) -> bool:
        by_someone_special = self.require_code_owner_review or self.require_last_push_approval
        return self.required_approving_review_count > 0 or by_someone_special


class Rule(BaseModel):
    type: str
    parameters: Parameters = Parameters()


class _Switch(BaseModel):
    enabled: bool = False


class _Reviews(BaseModel):
    required_approving_review_count: int = 0
    require_code_owner_reviews: bool = False
    require_last_push_approval: bool = False


class _Checks(BaseModel):
    contexts: list[str] = []


class _Restrictions(BaseModel):
    apps: list[object] = []


class _Protection(BaseModel):
    required_pull_request_reviews: _Reviews = _Reviews()
    required_status_checks: _Checks = _Checks()
    required_signatures: _Switch = _Switch()
    required_linear_history: _Switch = _Switch()
    lock_branch: _Switch = _Switch()
    restrictions: _Restrictions | None = None

    def as_rules(self) -> list[Rule]:
        reviews, checks = self.required_pull_request_reviews, self.required_status_checks
        parameters = Parameters(
            required_approving_review_count=reviews.required_approving_review_count,
            require_code_owner_review=reviews.require_code_owner_reviews,
            require_last_push_approval=reviews.require_last_push_approval,
            required_status_checks=[RequiredCheck(context=name) for name in checks.contexts],
            apps=self.restrictions.apps if self.restrictions else [],
        )
        applies = {
            "pull_request": True,
            "required_status_checks": True,
            "required_signatures": self.required_signatures.enabled,
            "required_linear_history": self.required_linear_history.enabled,
            "update": self.lock_branch.enabled,
            "restrictions": self.restrictions is not None,
        }
        return [Rule(type=name, parameters=parameters) for name, on in applies.items() if on]


def of_rulesets(inspected: InspectedRepo, branch: str) -> list[Rule]:
    return list(map(Rule.model_validate, _listed(inspected, branch)))


def on_pushes(inspected: InspectedRepo, branch: str) -> list[PushRule]:
    """The same rules as a job reads them, except that a refusal does not mean "none"."""
    return list(map(PushRule.model_validate, _listed(inspected, branch)))


def _listed(inspected: InspectedRepo, branch: str) -> list[object]:
    try:
        return list(inspected.client.list(f"/rules/branches/{quote(branch, safe='')}"))
    except Refusal as refusal:
        if PLAN_LIMIT_MESSAGE not in str(refusal):
            raise
        return []


def of_protection(inspected: InspectedRepo) -> list[Rule]:
    """The default branch's classic protection, which the list of rules leaves out."""
    try:
        found = inspected.client.get(f"/branches/{quote(inspected.branch, safe='')}/protection")
    except Refusal as refusal:
        if "Branch not found" in str(refusal):
            raise CannotTell(f"Nothing has been pushed to {inspected.branch} yet.") from refusal
        # Only its words tell "there is none" from "you may not know".
        if not any(words in str(refusal) for words in ("Branch not protected", PLAN_LIMIT_MESSAGE)):
            raise CannotTell(f"It takes a token of an admin. {refusal}") from refusal
        return []
    return _Protection.model_validate(found).as_rules()


def required_checks(rules: list[Rule]) -> list[RequiredCheck]:
    return [check for rule in rules for check in rule.parameters.required_status_checks]
