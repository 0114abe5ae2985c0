"""The terminal as the frontend of a local run: it shows progress and asks for replies."""

import sys
from contextlib import AbstractContextManager
from functools import cached_property

from bot.cli.output.progress import Display
from bot.cli.terminal import Terminal
from bot.clock import SystemClock
from bot.core.model.progress import GoalStatus, Progress
from bot.core.model.results import NEEDS_GUIDANCE
from bot.local.matters import matters


class TerminalFrontend:
    def __init__(self, terminal: Terminal, answer: str | None = None) -> None:
        self._terminal = terminal
        self.unused_answer = answer

    @cached_property
    def _display(self) -> Display:
        """Made at its first use, because the times that it prints count from then."""
        return Display(self._terminal, SystemClock())

    def say(self, text: str) -> None:
        self._terminal.say(text)

    def warn(self, text: str) -> None:
        self._terminal.say(text, "yellow")

    def show(self, progress: Progress) -> None:
        self._display.show(progress)

    def live(self) -> AbstractContextManager[None]:
        return self._display.live()

    def prepared(self, status: GoalStatus) -> list[tuple[int, str]]:
        """`--answer`, for the first matter that the last run left open."""
        matter = next((it for it in matters(status) if it.is_open), None)
        if not matter or self.unused_answer is None:
            return []
        comment, self.unused_answer = matter.comment_for(self.unused_answer), None
        return [(matter.issue, comment)] if comment else []

    def ask(self, status: GoalStatus) -> list[tuple[int, str]]:
        """The comments to post, each with its issue. Without a terminal there are none."""
        if not (sys.stdin and sys.stdin.isatty()):
            return []
        comments = []
        for matter in matters(status):
            if not matter.is_open or matter.wait.cause not in (None, *NEEDS_GUIDANCE):
                continue
            self._terminal.heading(f"{matter.subject} is waiting")
            self._terminal.fields(matter.fields)
            wanted = "yes, or what to change" if matter.wait.wants_approval else "your reply"
            try:
                reply = self._terminal.console.input(
                    f"  Type {wanted} (Enter leaves it for later): "
                )
            except EOFError:
                break
            if comment := matter.comment_for(reply):
                comments.append((matter.issue, comment))
        return comments
