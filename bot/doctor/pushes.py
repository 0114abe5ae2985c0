"""Rules that refuse the factory's branches or its commits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel

from bot.core.model.task import BRANCH_PREFIX
from bot.doctor import rules
from bot.doctor.inspected_repo import InspectedRepo, find
from bot.doctor.report import Note, failed, passed, warning
from bot.doctor.rules import RULESETS
from bot.doctor.workflow_file import TASK_BRANCH
from bot.github.identity import ACTIONS, Identity
from bot.github.push_rules import SIGNATURES, PlannedPush, PushRule, obstacles
from bot.workspace import evidence_store

COMMIT_PATTERNS = (
    "commit_message_pattern",
    "commit_author_email_pattern",
    "committer_email_pattern",
)
_ANY_APP = Identity("an-app[bot]", 1)  # the repository does not show which one its secrets are for


class _Bypasser(BaseModel):
    actor_type: str
    bypass_mode: str = "always"


class _Ruleset(BaseModel):
    bypass_actors: list[_Bypasser] | None = None  # shown only to those who may edit it


def task_branches(inspected: InspectedRepo) -> Iterator[Note]:
    problems = [*_name_is_taken(inspected), *_refused_pushes(inspected)]
    yield from problems or [passed(f"Nothing stops pushes to the branches {BRANCH_PREFIX}*.")]


def check_evidence_branch(inspected: InspectedRepo) -> Iterator[Note]:
    """Only warns: a refused push drops the screenshots, and the verdict holds without them."""
    branch, identity = evidence_store.BRANCH, _get_identity(inspected)
    sign_off = identity.sign_off if inspected.config.sign_off else ""
    message = evidence_store.build_commit_message("review-1a2b3c4", sign_off)
    is_new = not find(inspected.client, f"/git/ref/heads/{branch}")
    push = PlannedPush(branch, identity, is_new=is_new, messages=[message])
    branch_rules = rules.on_pushes(inspected, branch)
    refusing_rules = [
        *obstacles(branch_rules, push),
        *obstacles(branch_rules, replace(push, is_new=False)),
        *(rule for rule in branch_rules if rule.type == SIGNATURES),  # screenshots are not signed
    ]
    fix = f"{RULESETS} → Target branches → Exclude by pattern: {branch}"
    notes = []
    for rule in refusing_rules:
        summary = f"The rule {rule} stops pushes to {branch}, so comments show no screenshots."
        note = _obstacle(inspected, rule, summary, fix)
        notes.append(warning(note.summary, fix))
    yield from dict.fromkeys(notes) or [passed(f"Nothing stops pushes to the branch {branch}.")]


def refused_merges(inspected: InspectedRepo) -> Iterator[Note]:
    """The default branch's patterns hold for the commit that GitHub makes of a pull request."""
    found = rules.on_pushes(inspected, inspected.branch)
    patterns = [rule for rule in found if rule.type in COMMIT_PATTERNS]
    merge = _planned(inspected, inspected.branch, signed=True, after_subject=" (#3)")
    for rule in obstacles(patterns, merge):
        summary = f"The factory's commits on {inspected.branch} cannot pass the rule {rule}."
        yield _obstacle(inspected, rule, summary, f"Widen that pattern: {RULESETS}")


def _name_is_taken(inspected: InspectedRepo) -> Iterator[Note]:
    name = BRANCH_PREFIX.rstrip("/")
    if find(inspected.client, f"/git/ref/heads/{name}"):
        yield failed(
            f"There is a branch called {name}, so git can make no branch {BRANCH_PREFIX}*.",
            "Rename or delete it on the repository's page of branches.",
        )


def _refused_pushes(inspected: InspectedRepo) -> Iterator[Note]:
    found = rules.on_pushes(inspected, TASK_BRANCH)
    everywhere = [*found, *rules.on_pushes(inspected, inspected.branch)]
    first = _planned(inspected, TASK_BRANCH, signed=any(it.type == SIGNATURES for it in everywhere))
    refusing = [*obstacles(found, first), *obstacles(found, replace(first, is_new=False))]
    fix = f"{RULESETS} → Target branches → Exclude by pattern: {BRANCH_PREFIX}**/*"
    notes = (
        _obstacle(inspected, rule, f"The rule {rule} stops pushes to {BRANCH_PREFIX}*.", fix)
        for rule in refusing
    )
    yield from dict.fromkeys(notes)


def _get_identity(inspected: InspectedRepo) -> Identity:
    return ACTIONS if inspected.has_app is False else _ANY_APP


def _planned(
    inspected: InspectedRepo, branch: str, *, signed: bool, after_subject: str = ""
) -> PlannedPush:
    identity = _get_identity(inspected)
    body = "It is added.\n\nTask #2 of goal #1."
    if inspected.config.sign_off:
        body += f"\n\n{identity.sign_off}"
    messages = [f"{it}{after_subject}\n\n{body}" for it in _subjects(inspected.config.titles)]
    return PlannedPush(branch, identity, is_signed=signed, messages=messages)


def _subjects(titles: str) -> Sequence[str]:
    plain, conventional = ["Add an export"], ["feat: add an export", "feat(shop): add an export"]
    return {"plain": plain, "conventional": conventional}.get(titles, plain + conventional)


def _obstacle(inspected: InspectedRepo, rule: PushRule, summary: str, fix: str) -> Note:
    if rule.type == "commit_message_pattern":
        fix += ". Or set `titles` or `sign_off` in the config, if that meets it."
    if inspected.has_app is False:
        return failed(summary, fix)
    if rule.type.endswith("email_pattern") and "bot" in rule.parameters.pattern:
        return warning(f"{summary} Only a bot that the pattern names gets past it.", fix)
    if _an_app_may_bypass(inspected, rule):
        return warning(f"{summary} Only an App that may bypass the rule gets past it.", fix)
    return failed(summary, fix)


def _an_app_may_bypass(inspected: InspectedRepo, rule: PushRule) -> bool:
    shown = find(inspected.client, f"/rulesets/{rule.ruleset_id}") or {}
    actors = _Ruleset.model_validate(shown).bypass_actors
    return actors is None or any(
        it.actor_type == "Integration" and it.bypass_mode != "pull_request" for it in actors
    )
