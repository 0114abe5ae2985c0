"""What the consult job is asked to do, and what it hands back."""

from typing import Literal

from bot.config import KeyLines
from bot.core.model.brief import (
    Advice,
    Decision,
    Document,
)
from bot.core.model.environment import Environment
from bot.core.model.jobs.base import TaskSpec
from bot.core.model.results import Result
from bot.plans.model import Prd


class ConsultSpec(TaskSpec):
    kind: Literal["consult"] = "consult"
    prd: Prd | None
    siblings: tuple[Document, ...]
    question: str | None  # None: the task keeps failing, and a person needs advice
    setbacks: tuple[str, ...] = ()
    environment: Environment = Environment()
    config_lines: tuple[KeyLines, ...] = ()
    changeable: tuple[str, ...] = ()  # the keys of `environment` that the PM agent may change
    open_to_replies: bool = False  # a person's answer can change any key that the config lacks


class Answered(Result):
    decision: Decision
    needless: bool = False  # the task is done already, or its bug cannot be reproduced

    @property
    def headline(self) -> str:
        return f"answered by the {self.decision.by}"


class Advised(Result):
    advice: Advice

    @property
    def headline(self) -> str:
        return "wrote advice for a person"
