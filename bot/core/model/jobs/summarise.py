"""What the summarise job is asked to do, and what it hands back."""

from typing import Literal

from bot.core.model.jobs.base import BaseSpec, EndedTask
from bot.core.model.results import Result


class SummarySpec(BaseSpec):
    kind: Literal["summarise"] = "summarise"
    architecture: str
    recent: tuple[EndedTask, ...]


class Summarised(Result):
    architecture: str
    tasks: tuple[int, ...]  # that it now covers

    @property
    def headline(self) -> str:
        return "updated the architecture summary"
