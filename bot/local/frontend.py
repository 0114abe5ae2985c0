"""What a local run needs of whatever shows it to its user, such as a terminal."""

from contextlib import AbstractContextManager
from typing import Protocol

from bot.core.model.progress import GoalStatus, Progress


class Frontend(Protocol):
    def say(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def show(self, progress: Progress) -> None: ...

    def live(self) -> AbstractContextManager[None]:
        """Entered while the run moves by itself. Nothing is asked inside it."""

    def prepared(self, status: GoalStatus) -> list[tuple[int, str]]:
        """The comments that the user gave before the run began, each with its issue."""

    def ask(self, status: GoalStatus) -> list[tuple[int, str]]:
        """Ask about what waits, and return the comments to post, each with its issue."""
