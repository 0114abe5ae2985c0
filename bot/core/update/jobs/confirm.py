"""The confirm job: merged tasks are held against a base that has been force-pushed."""

from datetime import timedelta

from bot.core.derive.views import GoalView
from bot.core.model.jobs.confirm import Confirmed, ConfirmSpec
from bot.core.model.task import Auditing, Merged
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal
from bot.core.update.rewrites import take_back


def _wanted(goal: GoalView) -> list[Wanted]:
    return for_the_goal(goal, when=goal.record.rewritten_from is not None)


def _spec_for(goal: GoalView, issue: int) -> ConfirmSpec:
    assert goal.record.rewritten_from
    landed = {
        task.number: task.stage.commit
        for task in goal.record.tasks.values()
        if isinstance(task.stage, Auditing | Merged) and task.stage.commit
    }
    return ConfirmSpec(
        base_branch=goal.base.branch, old_tip=goal.record.rewritten_from, landed=landed
    )


def _on_result(goal: GoalView, job: JobOf[ConfirmSpec], result: Confirmed) -> None:
    if goal.record.rewritten_from == job.spec.old_tip:  # else there has been another since
        goal.record.rewritten_from = None
    for number in result.removed:
        take_back(goal.task(number))


KIND = JobKind(
    time_limit=timedelta(minutes=30), wanted=_wanted, spec_for=_spec_for, on_result=_on_result
)
