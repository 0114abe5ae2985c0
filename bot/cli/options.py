"""What the subcommands share: flags and exit codes."""

from enum import IntEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    NEEDS_HUMAN = 3


ProjectOption = Annotated[
    Path, Option("--project", "-p", metavar="DIR", help="The git repository to work on.")
]
RepositoryOption = Annotated[
    str | None,
    Option("--repo", metavar="OWNER/NAME", help="The repository on GitHub, if not DIR's origin."),
]
GoalOption = Annotated[str | None, Option("--goal", metavar="TEXT", help="What to build.")]
PrdOption = Annotated[
    Path | None, Option("--prd", metavar="FILE", help="Your own plan, such as prd.json.")
]
JsonOption = Annotated[
    bool, Option("--json", help="Print one JSON object; all else goes to standard error.")
]
TagOption = Annotated[
    str | None, Option(metavar="T", help="The part to read of a plan file with tags.")
]
ContextOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A file or folder to plan from. May be repeated."),
]
