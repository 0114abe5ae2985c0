"""The replay job: work that was started early is carried over to what its blockers have become."""

from collections.abc import Iterator
from datetime import timedelta

from bot.core.derive.early_starts import heads_to_build_on, stray_leftovers, wants_a_replay
from bot.core.derive.views import GoalView
from bot.core.model.jobs.base import TooEarly
from bot.core.model.jobs.replay import Replayed, ReplaySpec
from bot.core.model.results import CarriedOver, Cause
from bot.core.model.task import Submitted
from bot.core.update.branches import note_push, send_to_dev
from bot.core.update.early_starts import borrow, build_on, note_early_start
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted
from bot.core.update.retries import set_back


def _wanted(goal: GoalView) -> Iterator[Wanted]:
    for task in goal.tasks:
        if wants_a_replay(task):
            rank, is_blocked = (goal.number, task.record.priority), any(task.unfinished_blockers())
            yield Wanted(rank, goal.number, task.number, is_speculative=is_blocked)


def _spec_for(goal: GoalView, issue: int) -> ReplaySpec:
    task = goal.task(issue)
    record = task.record
    assert task.head
    return ReplaySpec(
        task=task.text,
        number=issue,
        architecture="",
        base_branch=goal.base.branch,
        branch=record.branch.name,
        head=task.head,
        started_from=record.branch.started_from,
        base_rules=goal.rule_names,
        borrowed=tuple(record.branch.borrowed),
        build_on=heads_to_build_on(task) or {},
        built_on=tuple(record.branch.built_on),
        title=record.title,
        account=record.summary,
        leftovers=stray_leftovers(task, task.paths or ()),
    )


def _on_start(goal: GoalView, job: JobOf[ReplaySpec]) -> ReplaySpec:
    borrow(goal.record.tasks[job.issue].branch, job.spec.build_on)
    return job.spec


def _on_result(goal: GoalView, job: JobOf[ReplaySpec], result: Replayed | TooEarly) -> None:
    spec, task = job.spec, goal.task(job.issue)
    record, stage = task.record, task.record.stage
    if isinstance(result, TooEarly):
        record.may_start_early = False
    elif result.head:
        note_push(record, result.head)
        build_on(record.branch, spec.build_on)
        record.summary = result.account
        record.branch.started_from = result.started_from or record.branch.started_from
        if isinstance(stage, Submitted) and stage.head in (spec.head, result.head):
            earlier, latest = stage.carried_over or CarriedOver(), result.carried_over
            both = CarriedOver(
                has_new_tree=earlier.has_new_tree or latest.has_new_tree,
                has_new_blockers=earlier.has_new_blockers or latest.has_new_blockers,
            )
            record.stage = Submitted(head=result.head, carried_over=both, paths=result.paths)
    elif task.is_submitted and task.head == spec.head:
        note_early_start(goal.world, wasted=True)
        send_to_dev(task)
        set_back(goal, record, Cause.CONFLICT, "\n".join(result.conflicts))


KIND = JobKind(
    time_limit=timedelta(minutes=30),
    wanted=_wanted,
    spec_for=_spec_for,
    on_start=_on_start,
    on_result=_on_result,
)
