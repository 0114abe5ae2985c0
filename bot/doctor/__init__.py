"""The checks of `factory doctor`. Each yields what it finds, and only `ledger.push` writes."""

from collections.abc import Callable, Iterable, Iterator

from bot.doctor import (
    actions,
    branch_rules,
    credentials,
    ledger,
    pushes,
    repository,
    sign_off,
    triggers,
    workflows,
)
from bot.doctor.inspected_repo import InspectedRepo
from bot.doctor.report import Finding, Note, unchecked
from bot.errors import FactoryError

CHECKS: dict[str, Callable[[InspectedRepo], Iterator[Note]]] = {
    "access": repository.access,
    "issues": repository.issues,
    "config": repository.config,
    "label": repository.label,
    "templates": repository.templates,
    "workflows": workflows.installed,
    "up-to-date": workflows.up_to_date,
    "permissions": workflows.permissions,
    "ci": workflows.ci_wakes_the_factory,
    "ci-triggers": workflows.ci_runs_for_the_factory,
    "actions": actions.reachable,
    "policy": actions.allowed,
    "who-may-start": triggers.allowed,
    "model-key": credentials.model_key,
    "registries": credentials.registries,
    "exposure": credentials.exposure,
    "app": credentials.app,
    "pull-requests": credentials.pull_requests,
    "ci-approval": credentials.ci_approval,
    "rulesets": branch_rules.rulesets,
    "protection": branch_rules.protection,
    "task-branches": pushes.task_branches,
    "evidence-branch": pushes.check_evidence_branch,
    "sign-off": sign_off.wanted,
    "ledger": ledger.read,
    "push": ledger.push,
}


def examine(inspected: InspectedRepo, checks: Iterable[str] = CHECKS) -> Iterator[Finding]:
    for name in checks:
        try:
            for note in CHECKS[name](inspected):
                yield Finding(check=name, **dict(note))
        except FactoryError as error:
            # What the token may not read, or GitHub does not answer, is neither right nor wrong.
            yield Finding(check=name, **dict(unchecked(" ".join(str(error).split()))))
