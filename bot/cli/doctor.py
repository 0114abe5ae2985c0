"""`factory doctor`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bot.cli.options import ExitCode, JsonOption, ProjectOption, RepositoryOption
lazy from bot.cli.examination import examined
lazy from bot.cli.terminal import Terminal


def command(
    project: ProjectOption = Path(),
    repository: RepositoryOption = None,
    models: Annotated[
        bool,
        Option("--models", help="Also call each model once, with the keys in the environment."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check a repository's set-up on GitHub, and say how to fix what is wrong."""
    terminal = Terminal.beside_json(as_json)
    report = examined(project, repository, terminal, with_models=models)
    terminal.say(f"\n{report.tally}", "bold")
    if as_json:
        print(report.model_dump_json(indent=2, ensure_ascii=True))
    raise Exit(ExitCode.DONE if report.ok else ExitCode.FAILED)
