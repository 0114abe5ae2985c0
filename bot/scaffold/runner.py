"""What the factory's workflows run on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from bot.errors import BadInput
from bot.github import workflows

SLIM_LABEL = "ubuntu-slim"
SLIM_LIMITS = "it ends a job after 15 minutes and cannot run Docker, so no agent job works there"


@dataclass(frozen=True)
class Runner:
    """A job's `runs-on`."""

    labels: tuple[str, ...] = ("ubuntu-latest",)
    group: str = ""

    @classmethod
    def parse(cls, label: str) -> Self:
        if not label.strip() or not label.isprintable():
            raise BadInput(f"--runs-on takes a runner's label, such as self-hosted, not {label!r}.")
        if label.strip().casefold() == SLIM_LABEL:
            raise BadInput(f"--runs-on cannot be {SLIM_LABEL}: {SLIM_LIMITS}. Use ubuntu-latest.")
        return cls((label.strip(),))


def runner_of(file: str, runners: Mapping[str, Runner]) -> Runner:
    """A workflow that is new runs where the one that wakes the factory does."""
    return runners.get(file) or runners.get(workflows.WAKE) or Runner()
