"""`factory status`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bot.cli.options import JsonOption, ProjectOption, RepositoryOption
from bot.errors import BadInput
lazy from bot.cli.output.status import History, Overview, show_found, show_local_runs
lazy from bot.cli.terminal import Terminal
lazy from bot.local.runs import runs_in
lazy from bot.remote import Target

GoalArgument = Annotated[
    int | None, Argument(metavar="[GOAL]", min=1, help="The issue number of one goal.")
]
LogOption = Annotated[bool, Option("--log", help="Print the history from the ledger instead.")]


def command(
    goal: GoalArgument = None,
    project: ProjectOption = Path(),
    repository: RepositoryOption = None,
    log: LogOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show a repository's goals on GitHub and its local runs: their tasks, waits and cost."""
    terminal = Terminal.beside_json(as_json)
    runs = () if goal or log or repository else runs_in(project)
    found: History | Overview
    if not as_json:
        show_local_runs(terminal, runs)
    try:
        target = Target.find(project, repository)
    except BadInput as error:
        if not runs:
            raise
        terminal.say(f"No goals on GitHub are shown. {error}", "dim")
        found = Overview(repository="", local_runs=runs)
    else:
        with target.connected() as factory:
            if log:
                found = History.of(factory, goal)
            else:
                found = Overview.of_goal(factory, goal) if goal else Overview.of(factory, runs)
        if not as_json:
            terminal.say(f"{target.server_url}/{target.repository}", "dim")
            show_found(terminal, factory.clock, found, is_one_goal=bool(goal))
    if as_json:
        print(found.model_dump_json(indent=2, ensure_ascii=True))
