"""What the confirm job is asked to do, and what it hands back."""

from collections.abc import Mapping
from typing import Literal

from bot.config import Config
from bot.core.model.jobs.base import BaseSpec
from bot.core.model.results import Result


class ConfirmSpec(BaseSpec):
    """Find out which merged tasks a force-push has taken off the base."""

    kind: Literal["confirm"] = "confirm"
    old_tip: str
    landed: Mapping[int, str]  # the commit of each task

    def costs_money(self, config: Config) -> bool:
        return False


class Confirmed(Result):
    removed: tuple[int, ...] = ()

    @property
    def headline(self) -> str:
        if not self.removed:
            return "found all the work"
        return f"did not find {', '.join(f'#{number}' for number in self.removed)}"
