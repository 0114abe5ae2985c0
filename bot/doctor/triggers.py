"""Actions policies, which say who may start a workflow and by what event."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import count

from pydantic import BaseModel

from bot.doctor.credentials import APP_UNKNOWN
from bot.doctor.inspected_repo import PAGE, InspectedRepo, read_setting
from bot.doctor.report import Note, failed, passed, unchecked, warning
from bot.github.identity import ACTIONS
from bot.github.workflows import ACTIONS_APP_ID, FOLDER, WAKE, WORK

POLICIES = "Settings → Actions → Policies"
_VITAL_EVENTS = {"workflow_dispatch", "issues"}  # without the others, the factory is only late


class _Actor(BaseModel):
    id: int
    type: str

    @property
    def is_actions(self) -> bool:
        is_its_user = self.type in ("Bot", "User") and self.id == ACTIONS.id
        return is_its_user or (self.type, self.id) == ("App", ACTIONS_APP_ID)

    @property
    def is_another_app(self) -> bool:
        return self.type in ("App", "Bot", "IntegrationInstallation") and not self.is_actions


class _Parameters(BaseModel):
    allowed_actors: list[_Actor] | None = None
    allowed_events: list[str] | None = None


class _Rule(BaseModel):
    parameters: _Parameters = _Parameters()


class _Paths(BaseModel):
    include: list[str] = []
    exclude: list[str] = []


class _Conditions(BaseModel):
    workflow_path: _Paths = _Paths()


class _Policy(BaseModel):
    name: str
    source: str
    enforcement: str
    conditions: _Conditions | None = None
    rules: list[_Rule] = []

    @property
    def place(self) -> str:
        return f"the policy “{self.name}” of {self.source}: {POLICIES}"

    def covers(self, workflow: str) -> bool:
        def fits(patterns: list[str]) -> bool:
            path = f"{FOLDER}/{workflow}"
            return any(it == "~ALL" or fnmatchcase(path, it) for it in patterns)

        paths = (self.conditions or _Conditions()).workflow_path
        included = not paths.include or fits(paths.include)
        return self.enforcement == "active" and included and not fits(paths.exclude)


def allowed(inspected: InspectedRepo) -> Iterator[Note]:
    problems = [
        note
        for policy in _policies(inspected)
        for workflow in filter(policy.covers, inspected.own_workflows)
        for rule in policy.rules
        for note in (
            *_events(inspected, policy, workflow, rule.parameters.allowed_events),
            *_actors(inspected, policy, workflow, rule.parameters.allowed_actors),
        )
    ]
    yield from problems or [
        passed("No Actions policy keeps the factory's workflows from starting.")
    ]


def _policies(inspected: InspectedRepo) -> Iterator[_Policy]:
    path = "/actions/policies"
    for page in count(1):
        listed = read_setting(inspected.client, path, per_page=PAGE, page=page)
        for it in listed["policies"]:
            # GitHub's description lets a list leave the rules out.
            whole = it if "rules" in it else read_setting(inspected.client, f"{path}/{it['id']}")
            yield _Policy.model_validate(whole)
        if page * PAGE >= listed["total_count"]:
            return


def _events(
    inspected: InspectedRepo, policy: _Policy, workflow: str, allowed: list[str] | None
) -> Iterator[Note]:
    if allowed is None:
        return
    if barred := [it for it in inspected.own_workflows[workflow].on if it not in allowed]:
        problem = failed if _VITAL_EVENTS & set(barred) else warning
        yield problem(
            f"{workflow} may not be started by {', '.join(barred)}.",
            f"Allow that in {policy.place}",
        )


def _actors(
    inspected: InspectedRepo, policy: _Policy, workflow: str, allowed: list[_Actor] | None
) -> Iterator[Note]:
    if allowed is None or workflow not in (WAKE, WORK):
        return
    fix = f"Allow it as an actor in {policy.place}"
    if inspected.has_app is None:
        yield unchecked(f"Only chosen actors may start {workflow}. {APP_UNKNOWN}")
        return
    # The relay dispatches with GITHUB_TOKEN, also where there is an App.
    by_actions = not inspected.has_app or (workflow == WAKE and not inspected.uses_server)
    if by_actions and not any(actor.is_actions for actor in allowed):
        problem = warning if inspected.has_app else failed
        yield problem(f"{ACTIONS.login} may not dispatch {workflow}.", fix)
    if not inspected.has_app or (workflow == WAKE and inspected.uses_server):
        return
    if any(actor.is_another_app for actor in allowed):
        yield unchecked(
            f"Only chosen Apps may dispatch {workflow}. Look for yours in {policy.place}"
        )
    else:
        yield failed(f"The App may not dispatch {workflow}.", fix)
