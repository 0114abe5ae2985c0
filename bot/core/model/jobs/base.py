"""What the specs of several kinds of job share."""

from bot.config import Config
from bot.core.model.brief import (
    Attachment,
    ChangeRequest,
    Decision,
    TaskText,
)
from bot.core.model.lesson import Lesson
from bot.core.model.results import Result
from bot.frozen import Frozen


class EndedTask(Frozen):
    """A task that has ended, and what came of it."""

    number: int
    title: str
    summary: str
    paths: tuple[str, ...]


class BaseSpec(Frozen):
    base_branch: str
    decisions: tuple[Decision, ...] = ()
    lessons: tuple[Lesson, ...] = ()  # all; the job picks those that apply
    attachments: tuple[Attachment, ...] = ()

    def costs_money(self, config: Config) -> bool:
        """A job that does not still starts when the goal's budget is used up."""
        return True


class TaskSpec(BaseSpec):
    task: TaskText
    number: int = 0  # of its issue; 0 in a job of release 1
    architecture: str
    overview: str = ""  # of the plan
    started_from: str | None = None  # the newest commit of the base that its branch has taken in
    base_rules: tuple[str, ...] | None = None  # their types, if a tick has lately read them
    borrowed: tuple[str, ...] = ()  # as in `TaskBranch`
    requests: tuple[ChangeRequest, ...] = ()


class TooEarly(Result):
    """The task cannot be built on its blockers' branches, and has to wait until they land."""

    why: str

    @property
    def headline(self) -> str:
        return f"waits for its blockers: {self.why}"
