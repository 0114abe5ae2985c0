"""`factory run`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bot.cli.options import (
    ContextOption,
    ExitCode,
    GoalOption,
    JsonOption,
    PrdOption,
    ProjectOption,
    TagOption,
)
from bot.errors import BadInput
from bot.local.fork_server import fork_server
lazy from bot.cli.frontend import TerminalFrontend
lazy from bot.cli.inputs import brief_from, print_note
lazy from bot.cli.output.ending import announce
lazy from bot.cli.terminal import Terminal
lazy from bot.config import CONFIG_PATH
lazy from bot.local.preflight import require_set_up
lazy from bot.local.project import Project
lazy from bot.local.session import Session
lazy from bot.plain_text import printable


def command(
    directory: ProjectOption = Path(),
    goal: GoalOption = None,
    prd: PrdOption = None,
    tag: TagOption = None,
    context: ContextOption = None,
    max_stories: Annotated[
        int | None, Option(metavar="N", help="The most stories to cut the goal into.")
    ] = None,
    answer: Annotated[
        str | None, Option(metavar="TEXT", help="Your reply to what the last run left open.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the whole factory on a local repository. The same command again resumes."""
    fork_server()  # its imports run in parallel with the lazy imports of this module

    if answer is not None and not answer.strip():
        raise BadInput("--answer is empty. Give your reply, or leave it out.")
    plan_notes: list[str] = []

    def tell(note: str) -> None:
        print_note(note)
        plan_notes.append(printable(note))

    brief = brief_from(
        goal, prd, context=context or (), max_stories=max_stories, tag=tag, tell=tell
    )
    project = Project.at(directory)
    terminal = Terminal.beside_json(as_json)
    frontend = TerminalFrontend(terminal, answer)
    session = Session(project, brief, frontend, "\n".join(plan_notes))
    uncommitted = f"Your changes to {CONFIG_PATH} do not count until you commit them."
    notes = [uncommitted] if project.has_uncommitted_config() else []
    if not session.records.done.exists():
        try:
            require_set_up(brief, project.config())
        except BadInput as error:
            raise BadInput(" ".join([str(error), *notes])) from error
    if prd and (context or max_stories):
        notes.append("--context and --max-stories guide the planner, so --prd leaves them unused.")

    terminal.say(brief.title, "bold")
    terminal.say(
        f"{project.root} at {project.head[:7]}"
        if project.head
        else f"{project.root}, a new project",
        "dim",
    )
    for note in notes:
        terminal.say(note, "yellow")
    try:
        with session.open() as local:
            ending = session.run(local, os.environ)
    except KeyboardInterrupt:
        terminal.say("Stopped. Run the same command again to resume.", "yellow")
        raise
    if frontend.unused_answer:
        terminal.say("Nothing was waiting for a reply, so --answer was not used.", "yellow")
    announce(terminal, session, ending)
    if as_json:
        print(ending.report.model_dump_json(indent=2))
    raise Exit(ExitCode[ending.report.outcome.name])
