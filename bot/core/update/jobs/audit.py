"""The audit job: the checks run on a commit that landed with a tree that nobody had tested."""

from collections.abc import Iterator
from datetime import timedelta

from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.jobs.audit import Audited, AuditSpec
from bot.core.model.task import Auditing
from bot.core.update.endings import report_audit
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted


def _wanted(goal: GoalView) -> Iterator[Wanted]:
    for task in goal.record.tasks.values():
        if isinstance(task.stage, Auditing) and not task.stop:
            yield Wanted((), goal.number, task.number)


def _is_still_wanted(goal: GoalView, job: JobOf[AuditSpec]) -> bool:
    return isinstance(goal.record.tasks[job.issue].stage, Auditing)


def _spec_for(goal: GoalView, issue: int) -> AuditSpec:
    stage = goal.record.tasks[issue].stage
    assert isinstance(stage, Auditing)
    return AuditSpec(
        base_branch=goal.base.branch,
        environment=goal.environment,
        commit=stage.commit,
        green_trees=ProofView(goal).green_trees,
    )


def _on_result(goal: GoalView, job: JobOf[AuditSpec], result: Audited) -> None:
    report_audit(goal.task(job.issue), job.spec.commit, result.checks.runs)


KIND = JobKind(
    time_limit=timedelta(minutes=130),
    wanted=_wanted,
    is_still_wanted=_is_still_wanted,
    spec_for=_spec_for,
    on_result=_on_result,
)
