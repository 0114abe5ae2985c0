"""What every dev engine is given, and how its run can end."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, ValidationError

from bot.agents.engines.terminal import plain_text
from bot.scan.secrets import redacted
from bot.workspace.gateway import Gateway
from bot.workspace.room import Ran, Room

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    prompt: str
    task_id: str
    attempt: int
    question_file: Path
    seconds: float
    issue: int = 0  # the task's

    @property
    def replies_file(self) -> Path:
        return self.question_file.with_name("replies.txt")

    @property
    def title_file(self) -> Path:
        return self.question_file.with_name("title.txt")

    @property
    def description_file(self) -> Path:
        return self.question_file.with_name("description.md")

    def carry_out(
        self,
        room: Room,
        argv: Sequence[str],
        env: Mapping[str, str],
        end: type[BaseModel] | None = None,
    ) -> Ran:
        """Run an agent program and log its output. `end` is the event with which it signs off."""
        variables = {
            "FACTORY_TASK": self.task_id,
            "FACTORY_ATTEMPT": str(self.attempt),
            "FACTORY_QUESTION": room.inside(self.question_file),
            "FACTORY_REPLIES": room.inside(self.replies_file),
            "FACTORY_ISSUE": str(self.issue),
            "FACTORY_TITLE": room.inside(self.title_file),
            "FACTORY_DESCRIPTION": room.inside(self.description_file),
        }
        ran = room.run(
            argv,
            seconds=self.seconds,
            stdin=self.prompt,
            env={**variables, **env},
            is_last_line=lambda line: end is not None and last_event(end, line) is not None,
        )
        _log(self.task_id, ran.output)
        return ran


class Outcome(Enum):
    FINISHED = auto()
    ASKED = auto()
    OUT_OF_TIME = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    text: str = ""  # the agent's account of its work, its question, or what went wrong
    replies: Mapping[int, str] = field(default_factory=dict)  # to people's requests, by number
    title: str = ""  # that it offers for the pull request
    description: str = ""  # the repository's pull request template, as it has filled it in


class Engine(Protocol):
    @property
    def programs(self) -> tuple[Path, ...]:
        """The files and folders of the runner that it needs in the room."""

    def run(self, assignment: Assignment, room: Room, gateway: Gateway) -> Report:
        """Let the agent work on `room.worktree`.

        Raises NotSetUp, Unavailable or OutOfBudget for trouble that is not the agent's doing.
        """


def last_event[Event: BaseModel](kind: type[Event], output: str) -> Event | None:
    """The last event of this kind, in output that mixes lines of JSON with other text."""
    for line in reversed(output.split("\n")):
        with suppress(ValidationError):
            return kind.model_validate_json(line)
    return None


def without_result(ran: Ran) -> Report:
    output = plain_text(ran.output)
    if ran.status is None:
        return Report(Outcome.OUT_OF_TIME, output)
    return Report(Outcome.FAILED, f"{output.rstrip()}\n[exit {ran.status}]")


def _log(task_id: str, output: str) -> None:
    for line in redacted(output).splitlines():
        logger.info("task %s | %s", task_id, line)
