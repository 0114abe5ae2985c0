"""Whether a runner can fetch the actions that the factory's workflows use, and may run them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from pydantic import BaseModel

from bot.app.credentials import Hosts
from bot.doctor.inspected_repo import (
    CannotTell,
    InspectedRepo,
    Repository,
    find,
    read_file,
    read_setting,
)
from bot.doctor.report import Note, failed, passed, unchecked, warning
from bot.doctor.workflow_file import ActionFile, parse
from bot.github.client import Refusal

SETTINGS = "Settings → Actions → General"
POINT_ELSEWHERE = "Run `factory init --force` with `--action OWNER/REPO@REF` or with `--vendor`."

_HOSTED = re.compile(r"([\w-]+/[\w.-]+)(?:/([^@]*))?@(.+)")


@dataclass(frozen=True)
class Action:
    uses: str
    path: str
    repository: str = ""  # empty for one in the repository itself
    ref: str = ""

    @classmethod
    def named(cls, uses: str) -> Self:
        if hosted := _HOSTED.fullmatch(uses):
            return cls(uses, hosted[2] or "", hosted[1], hosted[3])
        return cls(uses, uses)

    @property
    def owner(self) -> str:
        return self.repository.partition("/")[0].lower()

    def definition(self, inspected: InspectedRepo) -> str | None:
        client = (
            inspected.target.client_for(self.repository) if self.repository else inspected.client
        )
        at = {"ref": self.ref} if self.ref else {}
        for name in ("action.yml", "action.yaml"):
            path = posixpath.normpath(posixpath.join(self.path, name))
            if not path.startswith(("../", "/")) and (text := read_file(client, path, **at)):
                return text
        return None


def _used(inspected: InspectedRepo) -> dict[Action, str | None]:
    """Each action that the workflows use, directly or through another, with its definition."""
    jobs = (job for file in inspected.own_workflows.values() for job in file.jobs.values())
    pending = [uses for job in jobs for uses in job.actions]
    found: dict[Action, str | None] = {}
    while pending:
        action = Action.named(pending.pop(0))
        if action not in found and not action.uses.startswith("docker://"):
            found[action] = text = action.definition(inspected)
            if text and isinstance(file := parse(ActionFile, text), ActionFile):
                pending += file.runs.actions
    return found


def reachable(inspected: InspectedRepo) -> Iterator[Note]:
    if not inspected.own_workflows:
        yield unchecked("The factory's workflows are missing.")
    for action, definition in _used(inspected).items():
        try:
            yield _reach(inspected, action, exists=definition is not None)
        except (CannotTell, Refusal) as error:
            yield unchecked(f"{action.uses}: {error}")


def _reach(inspected: InspectedRepo, action: Action, *, exists: bool) -> Note:
    if not action.repository:
        if exists:
            return passed(f"{action.uses} is on {inspected.branch}.")
        return failed(
            f"{action.uses} has no action.yml on {inspected.branch}.",
            f"Run `factory init --vendor --force`, and push what it writes to {inspected.branch}.",
        )
    found = find(inspected.target.client_for(action.repository), "")
    if found is None:
        return _unseen(inspected, action)
    if not exists:
        return failed(f"{action.uses} does not exist: no action.yml is there.", POINT_ELSEWHERE)
    source = Repository.model_validate(found)
    if source.private and source.full_name != inspected.repository.full_name:
        return _shared(inspected, action, source)
    return passed(f"{action.uses} is reachable.")


def _unseen(inspected: InspectedRepo, action: Action) -> Note:
    if inspected.target.server_url != Hosts().server_url:
        raise CannotTell("The token does not see it on this host. Runners may get it elsewhere.")
    if inspected.repository.private and inspected.repository.owner.type == "Organization":
        raise CannotTell("The token does not see it. It may be private or internal, and shared.")
    if inspected.repository.private and action.owner == inspected.repository.owner.login.lower():
        raise CannotTell("The token does not see it. It may be private, and shared.")
    return failed(f"{action.repository} does not exist, or is private.", POINT_ELSEWHERE)


def _shared(inspected: InspectedRepo, action: Action, source: Repository) -> Note:
    """A private action serves only private repositories, and only those that it is shared with."""
    same_owner = source.owner == inspected.repository.owner
    if not inspected.repository.private or not (same_owner or source.visibility == "internal"):
        return failed(
            f"{source.full_name} is private: only its owner's private repositories can use it.",
            POINT_ELSEWHERE,
        )
    client = inspected.target.client_for(action.repository)
    level = read_setting(client, "/actions/permissions/access")["access_level"]
    if level == "none" or not (same_owner or level == "enterprise"):
        return failed(
            f"{source.full_name} is private, and does not share its actions with this repository.",
            f"In {source.full_name}: {SETTINGS} → Access → “Accessible from repositories…”",
        )
    return passed(f"{action.uses} is private, and shared with this repository.")


class _Policy(BaseModel):
    enabled: bool
    allowed_actions: str = "all"
    sha_pinning_required: bool = False


class _Selection(BaseModel):
    github_owned_allowed: bool = False
    verified_allowed: bool = False
    patterns_allowed: list[str] = []

    def admits(self, action: Action) -> bool:
        if self.github_owned_allowed and action.owner in ("actions", "github"):
            return True
        names = (action.uses, f"{action.repository}@{action.ref}")
        fitting = [
            pattern
            for pattern in self.patterns_allowed
            if any(fnmatchcase(name.lower(), pattern.lower().lstrip("!")) for name in names)
        ]
        return bool(fitting) and not any(pattern.startswith("!") for pattern in fitting)


def allowed(inspected: InspectedRepo) -> Iterator[Note]:
    policy = _Policy.model_validate(read_setting(inspected.client, "/actions/permissions"))
    if not policy.enabled:
        yield failed("GitHub Actions is disabled.", f"{SETTINGS} → “Allow all actions…”")
    elif policy.allowed_actions == "all" and not policy.sha_pinning_required:
        yield passed("GitHub Actions is enabled, and all actions are allowed.")
    else:
        hosted = [action for action in _used(inspected) if action.repository]
        problems = [*_unpinned(policy, hosted), *_not_selected(inspected, policy, hosted)]
        yield from problems or [passed("GitHub Actions is enabled, and allows what is used.")]


def _unpinned(policy: _Policy, actions: list[Action]) -> Iterator[Note]:
    for action in actions:
        if policy.sha_pinning_required and not re.fullmatch(r"[0-9a-f]{40}", action.ref):
            yield failed(
                f"Actions must be pinned to a commit, and {action.uses} is not.",
                f"Replace `@{action.ref}` with the commit's full SHA.",
            )


def _not_selected(
    inspected: InspectedRepo, policy: _Policy, actions: list[Action]
) -> Iterator[Note]:
    if policy.allowed_actions == "all":
        return
    selection = _Selection()
    if policy.allowed_actions == "selected":
        setting = read_setting(inspected.client, "/actions/permissions/selected-actions")
        selection = _Selection.model_validate(setting)
    # The API does not say which creators are verified.
    problem = warning if selection.verified_allowed else failed
    unless = ", unless its creator is verified" if selection.verified_allowed else ""
    for action in actions:
        if action.owner != inspected.repository.owner.login.lower() and not selection.admits(
            action
        ):
            yield problem(
                f"{action.uses} is not among the allowed actions{unless}.",
                f"{SETTINGS} → Actions permissions: allow all actions, or add {action.uses}",
            )
