"""What the learn job is asked to do, and what it hands back."""

from typing import Literal

from bot.core.model.jobs.base import BaseSpec
from bot.core.model.lesson import Teaching
from bot.core.model.results import Result
from bot.frozen import Frozen
from bot.plain_text import count_of


class LearnSpec(BaseSpec):
    kind: Literal["learn"] = "learn"
    teachings: tuple[Teaching, ...]


class NewLesson(Frozen):
    text: str
    source: str
    paths: tuple[str, ...] = ()


class Learnt(Result):
    new: tuple[NewLesson, ...] = ()
    contradicted: tuple[int, ...] = ()  # by a writer

    @property
    def headline(self) -> str:
        return f"drew {count_of(len(self.new), 'lesson')}"
