"""Never endless: each cause for trying again has a cap, and past it a person is asked."""

from datetime import timedelta
from typing import assert_never

from bot.config import Config
from bot.core.derive.budget import may_consult
from bot.core.derive.views import GoalView
from bot.core.model.brief import Question
from bot.core.model.goal import GoalStop, Work
from bot.core.model.results import Cause
from bot.core.model.task import Task
from bot.core.model.work import Asking, BackingOff, Consulting, GaveUp

FIRST_PAUSE = {  # doubled for each further try
    Cause.OUTAGE: timedelta(seconds=30),
    Cause.REFUSED: timedelta(seconds=30),
    Cause.PUSH_REFUSED: timedelta(minutes=1),
    Cause.MAY_NOT_OPEN_PULL_REQUESTS: timedelta(minutes=2),
    Cause.UNSEEN: timedelta(seconds=3),
}
MAX_PAUSE = timedelta(minutes=30)
MAX_SETBACKS_KEPT = 3


def cap_of(cause: Cause, config: Config) -> int:
    """The count at which a person is asked."""
    match cause:
        case Cause.BOUNCE | Cause.RED_BASE:
            return config.max_bounces
        case Cause.OUTAGE:
            return 12
        case Cause.CONFLICT | Cause.MOVING_BASE | Cause.UNSEEN:
            return 8
        case Cause.QUESTION | Cause.REFUSED | Cause.PUSH_REFUSED | Cause.MAY_NOT_OPEN_PULL_REQUESTS:
            return 4
        case Cause.CRASH | Cause.DEQUEUED:
            return 3
        case (
            Cause.BAD_REQUEST
            | Cause.INVALID_PLAN  # the plan job has sent it back to the model once already
            | Cause.NOT_SET_UP
            | Cause.OUT_OF_BUDGET
            | Cause.REMOVED
            | Cause.UNSETTLED
            | Cause.WORKFLOW_FILE
        ):
            return 1
        case _:
            assert_never(cause)


def set_back(goal: GoalView, work: Work, cause: Cause, detail: str) -> None:
    """Count a failure. The work is tried again at once, after a pause, or when a person says so."""
    if isinstance(work.stop, Consulting):
        end_consulting(work)
        return
    count = _count(work, cause)
    is_the_works_own = cause in (Cause.BOUNCE, Cause.CONFLICT)
    if isinstance(work, Task) and is_the_works_own:
        work.setbacks = [*work.setbacks, detail][-MAX_SETBACKS_KEPT:]
    if count >= cap_of(cause, goal.world.config):
        _escalate(goal, work, GaveUp(cause=cause, detail=detail), consult=is_the_works_own)
    elif cause in FIRST_PAUSE:
        until = goal.world.now + min(FIRST_PAUSE[cause] * 2 ** (count - 1), MAX_PAUSE)
        stop(work, BackingOff(cause=cause, detail=detail, until=until))


def ask(goal: GoalView, work: Work, question: Question) -> None:
    """A dev agent that keeps asking is heard by a person, not by more agents."""
    consult = isinstance(work, Task) and (
        _count(work, Cause.QUESTION) < cap_of(Cause.QUESTION, goal.world.config)
    )
    _escalate(goal, work, Asking(question=question), consult=consult)


def _count(work: Work, cause: Cause) -> int:
    work.retries[cause] = work.retries.get(cause, 0) + 1
    return work.retries[cause]


def _escalate(goal: GoalView, work: Work, why: GaveUp | Asking, *, consult: bool) -> None:
    stop(work, why)
    if consult and isinstance(work, Task) and may_consult(goal):
        work.stop = Consulting(about=why)


def stop(work: Work, why: GoalStop) -> None:
    work.stop = why
    work.stop_count += 1


def end_consulting(work: Work) -> None:
    """The person is told without the agents' help."""
    if isinstance(work.stop, Consulting):
        work.stop = work.stop.about


def start_afresh(work: Work) -> None:
    work.stop = None
    work.retries = {}


def forget_mishaps(work: Work) -> None:
    """A job has run to its end, so earlier crashes and outages were no lasting fault."""
    for cause in (Cause.CRASH, Cause.OUTAGE):
        work.retries.pop(cause, None)
