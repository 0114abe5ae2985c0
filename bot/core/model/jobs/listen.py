"""What the listen job is asked to do, and what it hands back."""

from collections.abc import Mapping
from typing import Literal

from bot.core.model.brief import Document
from bot.core.model.jobs.base import BaseSpec
from bot.core.model.results import Result
from bot.core.model.talk import Remark
from bot.frozen import Frozen
from bot.plain_text import count_of
from bot.plans.model import Prd


class TaskAccount(Frozen):
    number: int
    title: str
    state: str
    pull_request: int | None = None
    history: str = ""  # its text, what its agent and QA said, and why it waits


class ListenSpec(BaseSpec):
    kind: Literal["listen"] = "listen"
    remarks: tuple[Remark, ...]
    conversation: tuple[Document, ...] = ()  # the last remarks before them, with the answers
    number: int
    issue: Document  # the goal, or the issue or pull request that the remarks are on
    standing: Literal["under way", "finished", "no goal"]
    prd: Prd | None = None
    architecture: str = ""
    tasks: tuple[TaskAccount, ...] = ()
    branches: Mapping[int, str] = {}  # that show what a goal or task has made of the code


class Reading(Frozen):
    """All that a model can make of a comment. It cannot approve, spend or lift a hold."""

    answer: str = ""
    is_a_wish: bool = False
    task: int | None = None  # that a wish on the goal is for; None: it is for the planner
    holds_the_merge: bool = False


class Heard(Result):
    readings: Mapping[str, Reading]  # by the remark's key; one that is missing could not be read
    problem: str = ""  # what kept the model from reading, if a person has to mend it

    @property
    def headline(self) -> str:
        return f"read {count_of(len(self.readings), 'comment')}"
