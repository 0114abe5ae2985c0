"""`factory hub`"""

import errno
import os
import tempfile
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from typer import Option

from bot.clock import SystemClock
from bot.errors import BadInput
lazy from bot.cli.terminal import Terminal
lazy from bot.local.hub import BRANCH, USER, LocalHub, open_local_hub

POLL = timedelta(seconds=0.2)
WATCHDOG_PERIOD = timedelta(minutes=1)


def command(
    repository: Annotated[
        str, Option(metavar="OWNER/NAME", help="The repository to create.")
    ] = "local/project",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the state here. Otherwise it is dropped.")
    ] = None,
) -> None:
    """Serve the local stand-in for GitHub on loopback, with the factory's workflows running."""
    clock, terminal = SystemClock(), Terminal.beside_json(False)
    with ExitStack() as stack:
        folder = state or stack.enter_context(tempfile.TemporaryDirectory(prefix="factory-hub-"))
        try:
            local = stack.enter_context(
                open_local_hub(Path(folder).resolve(), repository, clock, port)
            )
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise BadInput(f"Port {port} is in use. Choose another with --port.") from error
            raise BadInput(f"Cannot start the hub: {error}") from error
        stack.enter_context(local.runner(os.environ))
        with suppress(KeyboardInterrupt):
            _introduce(local, terminal)
            _follow(local, terminal, clock)


def _introduce(local: LocalHub, terminal: Terminal) -> None:
    remote = local.url.replace("//", f"//{USER}:{local.token}@")
    curl = (
        f"curl -H 'Authorization: Bearer {local.token}' {local.url}/repos/{local.repository}/issues"
    )
    goal = '{"title": "Your goal", "labels": ["factory:go"]}'
    terminal.say("The hub is running. Ctrl-C stops it.", "bold")
    terminal.fields(
        [
            ("URL", local.url),
            ("Repository", local.repository),
            ("Token", local.token),
            ("Logs", str(local.logs)),
            ("Push", f"git push {remote}/{local.repository}.git HEAD:refs/heads/{BRANCH}"),
            ("Start", f"{curl} -d '{goal}'"),
            ("Watch", f"{curl}/1/comments"),
        ]
    )


def _follow(local: LocalHub, terminal: Terminal, clock: SystemClock) -> None:
    """Print each workflow run as it starts and ends, and keep the watchdog's schedule."""
    shown = {run.id: run.conclusion or run.status for run in local.hub.runs()}
    wake_at = clock.now() + WATCHDOG_PERIOD
    while True:
        for run in local.hub.runs():
            state = run.conclusion or run.status
            if shown.get(run.id, "queued") != state:
                shown[run.id] = state
                terminal.say(f"run {run.id}: {run.workflow.name} on {run.event}: {state}")
        if clock.now() >= wake_at:
            wake_at = clock.now() + WATCHDOG_PERIOD
            local.wake()
        clock.sleep(POLL)
