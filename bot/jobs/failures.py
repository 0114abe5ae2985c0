"""What an error that has ended a job counts as."""

from bot.core.model.results import Cause, Failed
from bot.errors import FactoryError, MalformedResponse, NotSetUp, OutOfBudget, Unavailable
from bot.git import GitFailed
from bot.scan.logs import excerpt


def failure_of(error: Exception) -> Failed:
    detail = excerpt(str(error) if isinstance(error, FactoryError) else repr(error))
    return Failed(cause=_cause(error), detail=detail)


def _cause(error: Exception) -> Cause:
    match error:
        case NotSetUp():
            return Cause.NOT_SET_UP
        case MalformedResponse():  # it has been retried, and hours of back-off would not fix it
            return Cause.CRASH
        case Unavailable() | GitFailed(is_outage=True):
            return Cause.OUTAGE
        case OutOfBudget():
            return Cause.OUT_OF_BUDGET
        case _:
            return Cause.CRASH
