"""`factory plan`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from bot.cli.options import (
    ContextOption,
    GoalOption,
    JsonOption,
    PrdOption,
    ProjectOption,
    TagOption,
)
lazy from bot.cli.inputs import brief_from
lazy from bot.cli.planning import plan_with_model
lazy from bot.cli.terminal import Terminal
lazy from bot.plans.files import write_plan, write_tasks


class Format(StrEnum):
    PRD = "prd"
    TASKMASTER = "taskmaster"


def command(
    directory: ProjectOption = Path(),
    goal: GoalOption = None,
    prd: PrdOption = None,
    tag: TagOption = None,
    context: ContextOption = None,
    file_format: Annotated[
        Format | None,
        Option("--format", help="Print a plan file: prd.json, or claude-task-master's tasks.json."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the plan and stop. With --prd it needs no model and no repository."""
    brief = brief_from(goal, prd, context=context or (), tag=tag)
    as_json = as_json or file_format is not None
    terminal = Terminal.beside_json(as_json)
    if prd and context:
        terminal.say("--context guides the planner, so --prd leaves it unused.", "yellow")
    plan = brief.plan
    if plan is None:
        plan = plan_with_model(brief, directory, terminal)
    if as_json:
        write = write_tasks if file_format is Format.TASKMASTER else write_plan
        echo(write(plan).encode())  # as bytes: a plan file is UTF-8 in any locale
    else:
        terminal.graph(plan)
        terminal.stories(plan)
