"""What `factory tick` and `factory work` learn from their workflow run, and tell it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from bot import tracing
from bot.clock import SystemClock
from bot.errors import FactoryError, NotSetUp
from bot.github.auth import App
from bot.github.client import WRITE_PAUSE
from bot.local.variables import ledger_store_in
from bot.scan.outgoing import outgoing
from bot.scan.secrets import redacted
from bot.tick import Factory
from bot.workspace.folders import throwaway_folder

log = logging.getLogger(__name__)


class Harmless(logging.Formatter):
    """Actions obeys `::` at the start of a line and `##[` anywhere, whoever wrote the text."""

    def format(self, record: logging.LogRecord) -> str:
        text = redacted(super().format(record)).replace("##[", "## [")
        time = self.formatTime(record, "%H:%M:%S")
        return "\n".join(f"{time} {tracing.log_prefix.get()}{line}" for line in text.splitlines())


def variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise NotSetUp(f"{name} is not set. This command is for a workflow run; try `factory run`.")


def is_local() -> bool:
    """The hub of a local run has no rate limits, and that run wakes the factory itself."""
    return os.environ.get("FACTORY_WRITE_PAUSE") == "0"


def summarise(markdown: str) -> None:
    """Add to the job summary, which GitHub shows on the run's page."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a") as summary:
            summary.write(outgoing(markdown) + "\n\n")


@contextmanager
def connected() -> Iterator[tuple[Factory, Path]]:
    """The repository's factory, and a scratch folder."""
    handler = logging.StreamHandler()
    handler.setFormatter(Harmless())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("bot").setLevel(logging.INFO)
    try:
        with tracing.exporting(os.environ), throwaway_folder("work") as scratch:
            yield _connect(scratch), scratch
    except FactoryError as error:
        summarise(f"## Failed\n\n{error}")
        raise
    except Exception:
        log.exception("Unexpected error")  # the crash log file is deleted with the runner
        raise


def _connect(scratch: Path) -> Factory:
    clock, repository = SystemClock(), variable("GITHUB_REPOSITORY")
    app = App.from_environment(os.environ, clock)
    return Factory.connect(
        api_url=variable("GITHUB_API_URL"),
        server_url=variable("GITHUB_SERVER_URL"),
        repository=repository,
        token=app.token_for(repository) if app else lambda: variable("GITHUB_TOKEN"),
        folder=scratch,
        clock=clock,
        write_pause=timedelta(0) if is_local() else WRITE_PAUSE,
        store=ledger_store_in(os.environ),
    )
