"""The learn job: a cheap model draws lessons from what writers have said on a goal."""

from datetime import timedelta

from bot.core.derive.views import GoalView
from bot.core.model.jobs.learn import LearnSpec, Learnt
from bot.core.model.results import Failed
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal, go_on_without
from bot.core.update.lessons import add_lesson, drop_lessons

WORTH_A_RUNNER = 5  # teachings, before the goal's end


def _wanted(goal: GoalView) -> list[Wanted]:
    least = 1 if goal.is_built else WORTH_A_RUNNER
    return for_the_goal(goal, when=len(goal.record.teachings) >= least)


def _spec_for(goal: GoalView, issue: int) -> LearnSpec:
    return LearnSpec(
        base_branch=goal.base.branch,
        lessons=goal.world.ledger.memory.lessons,
        teachings=tuple(goal.record.teachings),
    )


def _on_result(goal: GoalView, job: JobOf[LearnSpec], result: Learnt) -> None:
    drop_lessons(goal.world.ledger, result.contradicted)
    for lesson in result.new:
        add_lesson(goal, lesson.text, lesson.source, lesson.paths)
    _forget_teachings(goal, job.spec)


def _on_failure(goal: GoalView, job: JobOf[LearnSpec], failure: Failed) -> None:
    go_on_without(goal, "drawing lessons", failure)
    _forget_teachings(goal, job.spec)


def _forget_teachings(goal: GoalView, spec: LearnSpec) -> None:
    goal.record.teachings = [it for it in goal.record.teachings if it not in spec.teachings]


KIND = JobKind(
    time_limit=timedelta(minutes=30),
    wanted=_wanted,
    spec_for=_spec_for,
    on_result=_on_result,
    on_failure=_on_failure,
)
