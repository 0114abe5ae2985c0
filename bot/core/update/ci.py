"""A failure of the repository's own CI is run once more, and then goes to the dev agent.

It is withdrawn if the same commit passes after all.
"""

from bot.core.derive import ci
from bot.core.derive.views import TaskView
from bot.core.model.checks import Blame
from bot.core.model.messages import Message, MessageKind
from bot.core.model.outbox import Key
from bot.core.model.results import Cause
from bot.core.model.snapshot import CiRun, CiState
from bot.core.model.task import Submitted, Tip, Todo
from bot.core.model.verdict import Feedback
from bot.core.update.branches import has_unfinished_push, send_to_dev
from bot.core.update.budget import interrupt
from bot.core.update.early_starts import note_early_start
from bot.core.update.outbox import say
from bot.core.update.retries import set_back, start_afresh
from bot.frozen import digest


def follow_ci(task: TaskView) -> None:
    tip, now = task.record.branch.tip, task.goal.world.now
    if tip and _has_passed_after_all(task, tip):
        interrupt(task.goal.world.ledger, task.number, now)
        start_afresh(task.record)
        task.record.stage = Submitted(head=tip.commit)
    if not (tip and task.ci and ci.has_ended(task, tip)):
        return
    _report_flakes(task)
    if not ci.own_failures(task):
        tip.ci_excused |= any(run.state is CiState.FAILED for run in task.ci)
    if not (failures := ci.for_the_agent(task, tip)):
        return
    if runs := ci.runs_to_repeat(task, tip):
        tip.reruns |= runs
        tip.rerun_at = tip.rerun_at or now
        if now < tip.rerun_at + ci.RERUN_SHOWS_WITHIN:
            return
    _send_back(task, tip, failures)


def _has_passed_after_all(task: TaskView, tip: Tip) -> bool:
    """The task is with the dev agent only for its CI, and no agent has begun on that."""
    record, stage, pull_request = task.record, task.record.stage, task.pull_request
    if not (tip.ci_blamed and isinstance(stage, Todo) and task.is_approved) or stage.is_guided:
        return False
    if (task.job and task.job.runner) or record.unpushed or has_unfinished_push(record):
        return False
    is_shown = pull_request is not None and pull_request.head == tip.commit
    return is_shown and all(run.state in ci.GREEN for run in task.ci)


def _send_back(task: TaskView, tip: Tip, failures: list[CiRun]) -> None:
    assert task.review
    stage = task.record.stage
    is_update = isinstance(stage, Submitted) and stage.is_update
    is_charged = not (tip.ci_excused or is_update or task.is_new_to_its_agent)
    if isinstance(stage, Submitted) and stage.carried_over and stage.carried_over.has_new_blockers:
        note_early_start(task.goal.world, wasted=True)
    runs = ci.as_check_runs(failures)
    # A failure from when the base was red passes only with the mended base merged in.
    blame = Blame.BASE_TOO if tip.ci_excused else Blame.PATCH
    merge_check = task.review.merge_check.model_copy(update={"runs": runs, "blame": blame})
    tip.ci_blamed = True
    marks = [ci.mark_of(it) or digest(it.name, "log") for it in failures]
    new_marks = [it for it in marks if it not in task.record.ci_tried]
    if not tip.ci_excused:
        task.record.ci_tried += new_marks
    feedback = Feedback(merge_check=merge_check, by_ci=not tip.ci_excused, is_repeat=not new_marks)
    send_to_dev(task, feedback)
    detail = "\n".join(f"CI failed: {it.name}. {it.summary}".strip() for it in failures)
    set_back(task.goal, task.record, Cause.BOUNCE if is_charged else Cause.CONFLICT, detail)


def _report_flakes(task: TaskView) -> None:
    goal, place = task.goal.record, task.record.pull_request_number
    for run in task.ci:
        was_rerun = run.attempt and run.run_id and goal.outbox.is_settled(Key.rerun(run.run_id))
        if place and was_rerun and run.state is CiState.PASSED:
            message = Message(place=place, kind=MessageKind.FLAKY_CI, detail=run.name)
            say(goal, f"flaky/{run.run_id}", message)
