"""Work for a writer on an issue or a pull request that is no goal.

The ledger holds an errand as it does a goal, so it has an outbox, a budget and jobs.
"""

from collections.abc import Mapping
from typing import Literal

from bot.core.model.brief import Attachment, Brief, Decision
from bot.core.model.progress import Progress, TaskStatus
from bot.core.model.revert import Revert
from bot.frozen import Frozen
from bot.plans.model import Prd


class Past(Frozen):
    """What is known of a finished goal."""

    goal: int
    title: str
    prd: Prd | None
    decisions: tuple[Decision, ...]
    tasks: tuple[TaskStatus, ...]
    commits: Mapping[int, str]  # by task, in the order in which they landed
    requirements: Mapping[str, tuple[int, ...]]  # each with the tasks that met it

    @staticmethod
    def of(progress: Progress) -> Past:
        return Past(
            goal=progress.status.number,
            title=progress.status.title,
            prd=progress.prd,
            decisions=progress.decisions,
            tasks=progress.status.tasks,
            commits=progress.commits,
            requirements={it.requirement: it.tasks for it in progress.verdicts},
        )

    def task_at(self, place: int) -> TaskStatus | None:
        return next((it for it in self.tasks if place in (it.number, it.pull_request)), None)


class Talk(Frozen):
    """It ends as soon as all that was said there has been answered."""

    kind: Literal["talk"] = "talk"
    is_on_a_pull_request: bool = False
    past: Past | None = None  # if the place belongs to a finished goal


class Fix(Frozen):
    """One task, which has the number of the issue or pull request itself."""

    kind: Literal["fix"] = "fix"
    request: str
    branch: str | None = None  # of a person's pull request; the work is pushed to it
    target: str | None = None  # the branch that this pull request goes into


class Opening(Frozen):
    """A goal that is to be opened, to follow up or to revert a finished one."""

    brief: Brief
    owner: str
    decisions: tuple[Decision, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    revert: Revert | None = None
