"""A script that shows a requirement to hold. It outlives its goal, and needs no model."""

from enum import StrEnum

from bot.core.model.browser_steps import BrowserStep
from bot.frozen import Frozen


class Script(Frozen):
    """What is done on a fresh checkout, in this order."""

    install: tuple[str, ...]
    commands: str  # for `sh -e`. What they put in the background lives on for the browser.
    browser_steps: tuple[BrowserStep, ...] = ()


class ProvenRequirement(Frozen):
    id: str
    text: str
    goal: int | None  # None: it was an earlier local run
    goal_title: str

    @property
    def origin(self) -> str:
        return f"goal #{self.goal}, “{self.goal_title}”" if self.goal else f"“{self.goal_title}”"


class Scenario(Frozen):
    requirement: ProvenRequirement
    script: Script
    times_skipped: int = 0  # for lack of time, since it was last replayed


class Replay(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # twice, each time in a new room
    FLAKY = "flaky"  # it failed, and then passed
    SKIPPED = "skipped"  # there was no time left, or no browser


class Recheck(Frozen):
    """How an earlier goal's requirement has fared on a later goal's result."""

    requirement: ProvenRequirement
    replay: Replay
    cite: str | None = None  # the evidence of its failure
    failed_before: bool = False  # on the commit that the later goal started from, too
    reason: str = ""  # what the PM agent makes of the failure
    is_retired: bool = False  # the change was meant
    is_deferred: bool = False  # other work is the cause, so a later acceptance judges it
    new_install: tuple[str, ...] | None = None  # it passed with this, as its own no longer works

    @property
    def is_broken(self) -> bool:
        return self.replay is Replay.FAILED and not (self.is_retired or self.is_deferred)
