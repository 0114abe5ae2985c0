"""A repository's settings: secrets, the permissions of Actions, and rules for branches."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from bot.errors import BadInput
from bot.frozen import Frozen
from bot.hub import payloads, rules
from bot.hub.access import NOT_ACCESSIBLE, Visit
from bot.hub.api import Answer
from bot.hub.bare import HEADS
from bot.hub.refusals import Json, Refusal, not_found, not_implemented
from bot.hub.rest.routing import Call, Paged, Routes
from bot.hub.state import ActionsPolicy, Ruleset

routes = Routes()


class PolicyFilter(Paged):
    has_parents: bool = True  # either way, as no repository has an organisation above it


class RefNames(Frozen):
    include: tuple[str]
    exclude: tuple[()] = ()


class Conditions(Frozen):
    ref_name: RefNames


class NewRuleset(Frozen):
    """Only for one pattern of branches, and with nobody who may bypass it."""

    name: str
    target: Literal["branch"] = "branch"
    enforcement: Literal["active"]
    conditions: Conditions
    rules: tuple[Json, ...] = ()


@routes("GET", "/actions/secrets")
def list_secrets(call: Call) -> Answer:
    return _page_of_secrets(call, sorted(name.upper() for name in call.visit.repo.secrets))


@routes("GET", "/actions/organization-secrets")
def list_organization_secrets(call: Call) -> Answer:
    """Every owner on the hub is a person."""
    return _page_of_secrets(call, [])


@routes("GET", "/actions/permissions")
def get_actions_policy(call: Call) -> Answer:
    _need_insight(call.visit)
    enabled = call.visit.repo.actions_enabled
    allowed = {"allowed_actions": "all"} if enabled else {}
    return Answer({"enabled": enabled, **allowed, "sha_pinning_required": False})


@routes("GET", "/actions/permissions/workflow")
def get_workflow_permissions(call: Call) -> Answer:
    _need_insight(call.visit)
    return Answer(
        {
            "default_workflow_permissions": call.visit.repo.default_workflow_permissions,
            "can_approve_pull_request_reviews": call.visit.repo.actions_may_open_pulls,
        }
    )


@routes("GET", "/actions/permissions/access")
def get_access_to_actions(call: Call) -> Answer:
    _need_insight(call.visit)
    raise not_implemented("private repositories, and only they have this setting")


@routes("GET", "/actions/policies")
def list_policies(call: Call) -> Answer:
    """As in GitHub's example, the list leaves out their rules."""
    visit = call.visit
    _need_insight(visit, hidden=True)
    found = [visit.repo.actions_policy] if visit.repo.actions_policy else []
    view = partial(_policy_summary, visit)
    return call.counted_page("policies", found, view, call.query(PolicyFilter))


@routes("GET", "/actions/policies/{id:int}")
def get_policy(call: Call) -> Answer:
    visit, policy = call.visit, call.visit.repo.actions_policy
    _need_insight(visit, hidden=True)
    if policy is None or policy.id != call.number("id"):
        raise not_found()
    limits: list[Json] = []
    if policy.actors is not None:
        users = (payloads.user(visit, login) for login in policy.actors)
        actors = [{"id": user["id"], "type": user["type"]} for user in users]
        limits.append({"type": "restrict_actions_actors", "parameters": {"allowed_actors": actors}})
    if policy.events is not None:
        events = {"allowed_events": policy.events}
        limits.append({"type": "restrict_action_events", "parameters": events})
    conditions = {"workflow_path": {"include": ["~ALL"], "exclude": []}}
    return Answer(_policy_summary(visit, policy) | {"conditions": conditions, "rules": limits})


def _policy_summary(visit: Visit, policy: ActionsPolicy) -> Json:
    return {
        "id": policy.id,
        "name": "Who and what may start workflows",
        "target": "actions",
        "source_type": "Repository",
        "source": visit.repo.full_name,
        "enforcement": policy.enforcement,
        "_links": {"self": {"href": f"{payloads.api_url(visit)}/actions/policies/{policy.id}"}},
    }


@routes("GET", "/rules/branches/{branch:path}")
def list_rules(call: Call) -> Answer:
    repo = call.visit.repo
    source = {"ruleset_source_type": "Repository", "ruleset_source": repo.full_name}
    return call.page(repo.rules_on(call.text("branch")), lambda rule: source | rule)


@routes("POST", "/rulesets")
def create_ruleset(call: Call) -> Answer:
    _need_to_administer(call.visit)
    new, repo = call.body(NewRuleset), call.visit.repo
    branches = new.conditions.ref_name.include[0].removeprefix(HEADS)
    if branches in repo.patterned_rulesets:
        raise not_implemented("two rulesets for one pattern")
    try:
        complete = [rules.complete(rule) for rule in new.rules]
    except BadInput as error:
        raise Refusal(422, str(error)) from error
    ruleset = Ruleset(id=call.store.new_id(), name=new.name, branches=branches, rules=complete)
    repo.patterned_rulesets[branches] = ruleset
    return Answer(_shown(call, ruleset), 201)


@routes("GET", "/rulesets")
def list_rulesets(call: Call) -> Answer:
    return call.page(call.visit.repo.rulesets(), partial(_ruleset_summary, call))


@routes("GET", "/rulesets/{id:int}")
def get_ruleset(call: Call) -> Answer:
    return Answer(_shown(call, _ruleset(call)))


@routes("DELETE", "/rulesets/{id:int}")
def delete_ruleset(call: Call) -> Answer:
    _need_to_administer(call.visit)
    repo, ruleset = call.visit.repo, _ruleset(call)
    if ruleset.id == repo.id:
        repo.rules = []
    else:
        del repo.patterned_rulesets[ruleset.branches]
    return Answer(status=204)


def _ruleset(call: Call) -> Ruleset:
    for ruleset in call.visit.repo.rulesets():
        if ruleset.id == call.number("id"):
            return ruleset
    raise not_found()


def _ruleset_summary(call: Call, ruleset: Ruleset) -> Json:
    return {
        "id": ruleset.id,
        "name": ruleset.name or ruleset.branches,
        "target": "branch",
        "source_type": "Repository",
        "source": call.visit.repo.full_name,
        "enforcement": "active",
    }


def _shown(call: Call, ruleset: Ruleset) -> Json:
    target = ruleset.branches if ruleset.branches.startswith("~") else HEADS + ruleset.branches
    return _ruleset_summary(call, ruleset) | {
        "conditions": {"ref_name": {"include": [target], "exclude": []}},
        "rules": ruleset.rules,
        "current_user_can_bypass": "always" if call.actor.login in ruleset.bypass else "never",
    }


def _need_to_administer(visit: Visit) -> None:
    visit.need_write("administration", "admin", hidden=True)


@routes("GET", "/branches/{branch:path}/protection")
def get_protection(call: Call) -> Answer:
    """The hub has no classic protection, and as on GitHub only an admin is told so."""
    _need_insight(call.visit, hidden=True)
    exists = call.visit.bare.branch(call.text("branch"))
    raise Refusal(404, "Branch not protected" if exists else "Branch not found")


def _page_of_secrets(call: Call, names: Sequence[str]) -> Answer:
    _need_insight(call.visit, "secrets", "write")
    made = payloads.timestamp(call.visit.repo.created_at)
    times = {"created_at": made, "updated_at": made}
    return call.counted_page("secrets", names, lambda name: {"name": name, **times})


def _need_insight(
    visit: Visit, scope: str = "administration", role: str = "admin", *, hidden: bool = False
) -> None:
    """Settings are not public, even in a public repository."""
    grant = visit.actor.grant
    if not visit.actor.login:
        raise Refusal(401, "Requires authentication")
    if grant is None:
        visit.need_write(scope, role, hidden=hidden)
    elif visit.repo.full_name not in grant.repositories or not visit.can_read(scope):
        raise Refusal(403, NOT_ACCESSIBLE)
