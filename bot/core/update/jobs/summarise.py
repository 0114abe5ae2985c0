"""The summarise job: the cheap model brings the architecture summary up to date.

Nothing waits for it, so it takes a runner that is idle, unless much has piled up.
"""

from datetime import timedelta

from bot.core.derive import train
from bot.core.derive.budget import may_consult
from bot.core.derive.landed import recently_landed
from bot.core.derive.stops import is_moving
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.goal import Goal
from bot.core.model.jobs.summarise import Summarised, SummarySpec
from bot.core.model.results import Failed
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal, go_on_without

MAX_UNSUMMARISED = 8
WORTH_IT_BESIDE_OTHER_JOBS = 3


def _wanted(goal: GoalView) -> list[Wanted]:
    """It leaves a runner free for other work."""
    has_room = goal.world.ledger.parallel_job_count + 1 < goal.world.config.max_parallel
    return for_the_goal(goal, when=has_room and _is_due(goal, MAX_UNSUMMARISED))


def worth_an_idle_runner(goal: GoalView) -> list[int]:
    """Not just before a merge, which may free a task that needs the runner more."""
    least = WORTH_IT_BESIDE_OTHER_JOBS if goal.world.ledger.jobs else 1
    if not (_is_due(goal, least) and is_moving(goal)):
        return []
    is_about_to_merge = any(map(train.is_ready_to_merge, train.next_to_land(goal)))
    return [] if is_about_to_merge else [goal.number]


def _is_due(goal: GoalView, least: int) -> bool:
    landed = [it for it in goal.record.tasks.values() if it.is_merged and not it.summarised]
    if len(landed) < least or goal.record.architecture.update_failed:
        return False
    return may_consult(goal) and any(map(_will_read_it, goal.tasks))


def _will_read_it(task: TaskView) -> bool:
    """Its dev agent is yet to start. For the next goal, acceptance makes a summary anyway."""
    return not (task.ending or task.is_submitted or task.job)


def spec_for(goal: GoalView, issue: int) -> SummarySpec:
    return SummarySpec(
        base_branch=goal.base.branch,
        decisions=tuple(goal.record.decisions),
        architecture=goal.architecture,
        recent=recently_landed(goal),
    )


def take_summary(goal: Goal, summary: Summarised) -> None:
    goal.architecture.updated = summary.architecture
    for number in summary.tasks:
        goal.tasks[number].summarised = True


def _on_result(goal: GoalView, job: JobOf[SummarySpec], result: Summarised) -> None:
    take_summary(goal.record, result)


def _on_failure(goal: GoalView, job: JobOf[SummarySpec], failure: Failed) -> None:
    """That is no reason to stop: agents are told what has landed, and acceptance tries again."""
    goal.record.architecture.update_failed = True
    go_on_without(goal, "a new architecture summary", failure)


KIND = JobKind(
    time_limit=timedelta(minutes=30),
    wanted=_wanted,
    spec_for=spec_for,
    on_result=_on_result,
    on_failure=_on_failure,
)
