"""`factory init`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option
lazy from rich.console import Console

from bot.cli.options import ProjectOption
from bot.errors import BadInput
lazy from bot.cli.output.init import report
lazy from bot.cli.terminal import Terminal
lazy from bot.scaffold.repository import WorkingCopy
lazy from bot.scaffold.runner import Runner
lazy from bot.scaffold.setup import set_up
lazy from bot.scaffold.source import CHECKOUT, Published, Source, installed_source
lazy from bot.scaffold.vendoring import OWN_CHECKOUT, VENDORED


def command(
    directory: ProjectOption = Path(),
    action: Annotated[
        str | None,
        Option(
            metavar="OWNER/REPO@REF",
            help="Where the workflows get the factory. By default, where this one came from.",
        ),
    ] = None,
    vendor: Annotated[
        bool, Option("--vendor", help="Copy the factory into the repository instead.")
    ] = False,
    server: Annotated[
        bool, Option("--server", help="Leave the waking to `factory serve`.")
    ] = False,
    runs_on: Annotated[
        str | None,
        Option(metavar="LABEL", help="The runner for the workflows. Later runs of init keep it."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace files that differ, except the config.")
    ] = False,
) -> None:
    """Write the config, the workflows and an issue form into a repository."""
    if vendor and action is not None:
        raise BadInput("Give either --action or --vendor, not both.")
    runner = None if runs_on is None else Runner.parse(runs_on)
    copy = WorkingCopy.at(directory, force=force)
    source: Source
    if vendor:
        source = OWN_CHECKOUT if copy.root == CHECKOUT else VENDORED
    elif action is not None:
        source = Published.parse(action)
    else:
        source = installed_source(os.environ.get("GITHUB_SERVER_URL", ""))
    try:
        written = set_up(copy, source, runner, server=server)
    except OSError as error:
        raise BadInput(f"Cannot set up {error.filename}: {error.strerror}.") from error
    report(Terminal(Console()), copy, written, server=server)
