"""Work that is to be taken out again."""

from bot.frozen import Frozen


class Landing(Frozen):
    task: int
    title: str
    commit: str | None  # None: release 1 did not keep it
    pull_request: int | None


class Revert(Frozen):
    goal: int  # that the work is of
    landings: tuple[Landing, ...]  # the newest first
    requirements: tuple[str, ...] = ()  # that it met, whose scenarios are then retired
    by: str | None = None  # None: it turned the base red
    reason: str = ""
