"""What a patch's tests do without the patch."""

from enum import StrEnum

from bot.core.model.checks import CheckRun
from bot.frozen import Frozen


class WithoutTheChange(StrEnum):
    FAIL = "fail"
    PASS_ANYWAY = "pass-anyway"
    NO_TESTS = "no-tests"
    INSEPARABLE = "inseparable"  # tests and code share a file


class FailFirst(Frozen):
    """The checks, run with the patch's tests on the base's code."""

    outcome: WithoutTheChange
    tests: tuple[str, ...] = ()  # the first few of the files that hold them
    runs: tuple[CheckRun, ...] = ()  # a failed setup command is a failed run too

    @property
    def falls_short(self) -> bool:
        """Whether `fail_first: require` sends the patch back."""
        return self.outcome in (WithoutTheChange.PASS_ANYWAY, WithoutTheChange.NO_TESTS)
