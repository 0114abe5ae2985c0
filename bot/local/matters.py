"""What a local run waits for, and the comments that its user's replies become."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.core.model.progress import GoalStatus
from bot.core.model.waits import Reason, Wait
from bot.github import wording
from bot.scan.logs import excerpt

_YES = ("y", "yes", "ok", "approve", "approved")
_NO = ("n", "no")


@dataclass(frozen=True)
class Matter:
    subject: str
    issue: int
    wait: Wait
    is_goal: bool

    @property
    def fields(self) -> list[tuple[str, str]]:
        wait = self.wait
        rows = [("Why", wording.explain(wait))]
        if question := wait.question:
            rows += [("Question", question.text), ("Context", question.context)]
            rows += [(f"Option {n}", option) for n, option in enumerate(question.options, 1)]
            rows += [("Advice", question.recommendation)]
        if advice := wait.advice:
            rows += [("Tried", advice.tried), ("Fails", advice.keeps_failing)]
            rows += [("Advice", advice.suggestion)]
        if wait.cause or wait.reason is Reason.GAPS:
            rows += [("", excerpt(wait.detail, 1_500))]
        rows += [("Config", wording.where_to_change(wait.config_lines))]
        return [
            ("" if place else label, line)
            for label, text in rows
            for place, line in enumerate(filter(None, text.splitlines()))
        ]

    @property
    def is_open(self) -> bool:
        return self.wait.wants_a_reply or self.wait.wants_approval

    def comment_for(self, reply: str) -> str | None:
        """The comment that `reply` becomes, or None if it leaves the matter as it is."""
        reply = reply.strip()
        if not reply or not self.wait.wants_approval or reply.startswith("/"):
            return reply or None
        if reply.casefold().rstrip(".!") in _YES + _NO:
            return "/factory approve" if reply.casefold().rstrip(".!") in _YES else None
        return f"/factory {'replan' if self.is_goal else 'retry'} {reply}"


def matters(status: GoalStatus) -> Iterator[Matter]:
    if status.wait:
        yield Matter("The goal", status.number, status.wait, is_goal=True)
    for task in status.tasks:
        if task.wait:
            yield Matter(f"Task {task.id}", task.number, task.wait, is_goal=False)
