"""`factory check`"""

import json
from pathlib import Path

from typer import Exit

from bot.cli.options import ExitCode, JsonOption, ProjectOption
lazy from bot.cli.checking import check_project
lazy from bot.cli.terminal import Terminal
lazy from bot.local.project import Project


def command(directory: ProjectOption = Path(), as_json: JsonOption = False) -> None:
    """Run setup and the checks on the current commit, in a room, as a job would. Needs no key."""
    runs = check_project(Project.at(directory), Terminal.beside_json(as_json))
    ok = all(run.passed for run in runs)
    if as_json:
        shown = [run.model_dump(include={"command", "passed", "log"}) for run in runs]
        print(json.dumps({"ok": ok, "runs": shown}, indent=2))
    raise Exit(ExitCode.DONE if ok else ExitCode.FAILED)
