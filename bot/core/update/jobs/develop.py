"""The develop job: the dev agent works on a task's branch."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import takewhile

from bot.core.derive.attachments import attachments_for
from bot.core.derive.early_starts import can_start_early, heads_to_build_on, stray_leftovers
from bot.core.derive.landed import outcome_of, recently_landed
from bot.core.derive.ordering import starting_ranks
from bot.core.derive.proof import ProofView
from bot.core.derive.task import feedback_for, state_of
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.errand import Fix
from bot.core.model.jobs.base import TooEarly
from bot.core.model.jobs.develop import Developed, DevelopSpec, Needless
from bot.core.model.messages import Message, MessageKind
from bot.core.model.progress import TaskState
from bot.core.model.results import Asked, Attempt, Cause, Failed
from bot.core.model.task import Dropped, Origin, Submitted, Task, Todo
from bot.core.model.verdict import Feedback
from bot.core.update.answers import close_requests
from bot.core.update.branches import note_push, send_to_dev
from bot.core.update.early_starts import build_on
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, count_failure
from bot.core.update.outbox import say
from bot.core.update.retries import ask

_NEVER_HAD_ITS_CHANCE = (Cause.OUTAGE, Cause.NOT_SET_UP, Cause.OUT_OF_BUDGET)


def _wanted(goal: GoalView) -> Iterator[Wanted]:
    proof = ProofView(goal)
    if not proof.lets_work_go_on:
        return
    tasks = goal.tasks if proof.lets_work_start else [it for it in goal.tasks if it.has_started]
    ready = [task for task in tasks if state_of(task) is TaskState.READY]
    for number, rank in starting_ranks(goal, ready).items():
        yield Wanted(rank, goal.number, number)
    for number, rank in starting_ranks(goal, list(filter(can_start_early, tasks))).items():
        yield Wanted(rank, goal.number, number, is_speculative=True)


def _is_still_wanted(goal: GoalView, job: JobOf[DevelopSpec]) -> bool:
    """An agent that has begun is left to finish, whatever becomes of the work under its own."""
    task = goal.task(job.issue)
    has_lost_its_ground = job.spec.build_on and not job.runner and heads_to_build_on(task) is None
    return not (task.ending or has_lost_its_ground)


def _spec_for(goal: GoalView, issue: int) -> DevelopSpec:
    task, branch = goal.task(issue), goal.record.branch
    record, heads = task.record, heads_to_build_on(task) or {}
    errand, stories = goal.record.errand, goal.record.plan.stories if goal.record.plan else ()
    return DevelopSpec(
        task=task.text,
        number=issue,
        started_from=record.branch.started_from,
        title=task.pull_request.title if task.pull_request else None,
        unpushed=record.unpushed,
        architecture=goal.architecture,
        overview=goal.record.overview,
        decisions=tuple(goal.record.decisions),
        requests=tuple(record.people.open_requests),
        environment=goal.environment,
        base_branch=goal.base.branch,
        branch=record.branch.name,
        tip=task.head,
        attempt=record.attempts if record.unpushed else record.attempts + 1,
        base_rules=goal.rule_names,
        borrowed=tuple(dict.fromkeys([*record.branch.borrowed, *heads])),
        build_on=heads,
        unmerged=tuple(outcome_of(goal.task(number)) for number in heads.values()),
        lessons=goal.world.ledger.memory.lessons,
        attachments=attachments_for(goal, task),
        files=next((it.files for it in stories if it.id == record.id), ()),
        revert=goal.record.reverts.get(record.id),
        fit_to=errand.target if isinstance(errand, Fix) else None,
        recent=recently_landed(goal),
        beside=tuple(
            other.issue.title
            for other in goal.tasks
            if other.number not in (issue, *heads.values()) and not other.ending
            if other.has_started or state_of(other) is not TaskState.BLOCKED
        ),
        engine=task.engine,
        how_to_run=goal.how_to_run,
        feedback=feedback_for(task),
        also_merge=branch.unmerged if branch and record.origin is Origin.SYNC else None,
        leftovers=goal.record.proof.leftovers,
        red_on_base=ProofView(goal).excused_commands,
        left_out=record.left_out,
    )


def _on_start(goal: GoalView, job: JobOf[DevelopSpec]) -> DevelopSpec:
    task = goal.record.tasks[job.issue]
    spec = _spec_for(goal, job.issue) if job.spec.build_on else job.spec
    task.attempts, task.has_note = spec.attempt, False
    task.started_at = task.started_at or goal.world.now
    if spec.only_pushes:  # the work stays on what it was built on
        return spec.model_copy(update={"build_on": task.branch.built_on})
    if spec.build_on and not task.branch.borrowed:
        task.branch.known_leftovers = spec.leftovers.made
    build_on(task.branch, spec.build_on)
    return spec


def _on_result(
    goal: GoalView, job: JobOf[DevelopSpec], result: Developed | Asked | TooEarly | Needless
) -> None:
    task = goal.task(job.issue)
    if isinstance(result, TooEarly):
        _put_off(task)
        return
    if isinstance(result, Needless):
        task.record.stage = Dropped(why="needless")
        message = Message(place=task.number, kind=MessageKind.NEEDLESS, detail=result.why)
        say(goal.record, f"needless/{task.number}", message)
        return
    _note_attempt(task.record, result)
    task.record.unpushed = result.unpushed
    task.record.retries.pop(Cause.PUSH_REFUSED, None)
    if isinstance(result, Developed):
        _take_work(task, job.spec, result)
        if task.record.has_note:
            send_to_dev(task, guided=True)
    else:
        send_to_dev(task)
        ask(goal, task.record, result.question)


def _put_off(task: TaskView) -> None:
    record = task.record
    record.may_start_early = False
    if not record.unpushed:
        record.attempts -= 1
    if not record.attempts:
        record.started_at, record.branch.built_on = None, {}


def _note_attempt(task: Task, attempt: Attempt) -> None:
    if attempt.left_out is not None:
        task.left_out = dict(attempt.left_out)
    task.branch.started_from = attempt.started_from or task.branch.started_from


def _take_work(task: TaskView, spec: DevelopSpec, result: Developed) -> None:
    record = task.record
    note_push(record, result.head)
    if result.carried_over and not stray_leftovers(task, result.paths or ()):
        build_on(record.branch, {})
    if isinstance(record.stage, Todo | Submitted):
        # GitHub may not show the push yet. Or it shows one that a person has made on top.
        is_lagging = task.head in (None, spec.tip, *record.branch.pushed)
        if is_lagging or not task.head:
            record.stage = Submitted(
                head=result.head, paths=result.paths, carried_over=result.carried_over
            )
        else:
            record.stage = Submitted(head=task.head)
    tip = record.branch.tip
    if tip and tip.commit == result.head and spec.feedback and spec.feedback.by_ci:
        tip.agent_said = result.summary  # which is no account of the work
    else:
        record.summary, record.title = result.summary, result.title
        record.template = result.template or record.template
    met = list(takewhile(lambda request: request in spec.requests, record.people.open_requests))
    close_requests(record.people, len(met))
    for number, request in enumerate(spec.requests, 1):
        if request.thread and record.pull_request_number:
            message = Message(
                place=record.pull_request_number,
                kind=MessageKind.THREAD_ANSWER,
                detail=f"{result.replies.get(number) or result.summary}\n\nNow at {result.head}.",
                thread=request.thread,
            )
            say(task.goal.record, f"thread/{request.thread}/{spec.attempt}", message)


def _on_failure(goal: GoalView, job: JobOf[DevelopSpec], failure: Failed) -> None:
    task = goal.task(job.issue)
    record = task.record
    _note_attempt(record, failure)
    if failure.unpushed or failure.cause is Cause.BOUNCE:
        record.unpushed = failure.unpushed
    if failure.cause is Cause.WORKFLOW_FILE and job.spec.build_on:
        # A person's commit with that file could not be carried over, so they are asked later.
        record.may_start_early = False
        again = f"Make this change to the workflow files again:\n\n{failure.detail}"
        send_to_dev(task, Feedback(note=again))
        return
    if failure.cause is Cause.BOUNCE:
        earlier = feedback_for(task) or Feedback()
        send_to_dev(task, earlier.model_copy(update={"note": failure.detail}))
    elif failure.cause in _NEVER_HAD_ITS_CHANCE and not record.unpushed:
        record.attempts -= 1
    count_failure(goal, job, failure)


KIND = JobKind(
    time_limit=timedelta(minutes=120),
    wanted=_wanted,
    spec_for=_spec_for,
    on_start=_on_start,
    on_result=_on_result,
    on_failure=_on_failure,
    is_still_wanted=_is_still_wanted,
)
