"""The plan job on its own, with no hub and nothing saved."""

import os
from pathlib import Path

from bot.agents.models import Models
from bot.cli.terminal import Terminal
from bot.core.model.brief import Brief
from bot.core.model.jobs.plan import PlanFailed, PlanSpec
from bot.core.model.results import Asked, Cause, Failed
from bot.errors import BadInput, FactoryError, NotSetUp
from bot.jobs.plan import make_plan
from bot.local.project import Project
from bot.plans.model import Plan
from bot.workspace.gateway import Gateway
from bot.workspace.tree import Tree


def plan_with_model(brief: Brief, directory: Path, terminal: Terminal) -> Plan:
    project = Project.at(directory)
    config, tree = project.config(), Tree(project.git_dir, project.head) if project.head else None
    spec = PlanSpec(brief=brief, base_branch="HEAD")
    with Gateway(os.environ, config) as gateway, terminal.console.status("Planning"):
        result = make_plan(spec, config, Models(gateway), tree, may_ask=False)
    if isinstance(result, Failed):
        if isinstance(result, PlanFailed) and result.prd:
            terminal.prd(result.prd)  # it has been paid for
        raise _error_of(result)
    if isinstance(result, Asked):
        raise BadInput(f"Answer this in the goal, and plan again: {result.question.text}")
    terminal.say(f"Planned for ${gateway.cost_usd:.2f}.", "dim")
    if result.prd:
        terminal.prd(result.prd)
    return result.plan


def _error_of(failure: Failed) -> FactoryError:
    if failure.cause is Cause.INVALID_PLAN:
        return FactoryError(f"The model gave no valid plan in two tries. {failure.detail}")
    kind = NotSetUp if failure.cause is Cause.NOT_SET_UP else FactoryError
    return kind(failure.detail)
