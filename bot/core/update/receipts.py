"""Enter in the ledger what became of the last pass's writes."""

from datetime import timedelta
from typing import assert_never

from bot.core.derive.stops import cause_of_stop
from bot.core.derive.views import GoalView
from bot.core.model.events import (
    CommentDeleted,
    WriteDone,
    WriteEvent,
    WriteRefused,
    WriteSkipped,
    WriteUnanswered,
)
from bot.core.model.outbox import Claimed, Done, GivenUp
from bot.core.model.results import Cause
from bot.core.model.task import Enqueued, Submitted, Todo
from bot.core.model.writes import Dequeue, Dispatch, FastForward, Merge, OpenPullRequest, Write
from bot.core.update.branches import leave_merge_queue
from bot.core.update.budget import revoke
from bot.core.update.endings import take_push
from bot.core.update.outbox import release, settle
from bot.core.update.retries import set_back

MAX_UNANSWERED = 8  # then it counts as refused


def take_receipt(goal: GoalView, event: WriteEvent) -> None:
    outbox = goal.record.outbox
    match event:
        case WriteDone(write, receipt):
            _take_success(goal, write, receipt)
        case WriteRefused(write, detail, cause):
            _take_refusal(goal, write, cause, detail)
        case WriteUnanswered(write, detail):
            _take_silence(goal, write, detail)
        case WriteSkipped(write):
            release(outbox, write.key, goal.world.now)
        case CommentDeleted(_, key, receipt):
            if outbox.receipt(key) == receipt:  # else another tick has made it again already
                del outbox.writes[key]
        case _:
            assert_never(event)


def _take_success(goal: GoalView, write: Write, receipt: int) -> None:
    record, now = goal.record, goal.world.now
    task = record.tasks.get(write.issue)
    if task and isinstance(write, Merge) and write.enqueue:
        record.outbox.writes.pop(write.key, None)  # it may have to be enqueued again
        if isinstance(task.stage, Todo | Submitted):
            rework = isinstance(task.stage, Todo)
            task.stage = Enqueued(head=write.head, at=now, wants_rework=rework)
        return
    settle(record.outbox, write.key, Done(receipt=receipt or None))
    if isinstance(write, FastForward):
        take_push(goal.task(write.issue), write.head)
    elif isinstance(write, Dequeue) and task and isinstance(task.stage, Enqueued):
        leave_merge_queue(goal.task(task.number), task.stage)
    elif isinstance(write, OpenPullRequest) and task:
        task.pull_request_number = receipt
        if task.branch.tip:
            task.branch.tip.offered_at = now
    elif isinstance(write, OpenPullRequest) and record.branch:
        record.branch.pull_request_number = receipt


def _take_silence(goal: GoalView, write: Write, detail: str) -> None:
    outbox, now = goal.record.outbox, goal.world.now
    if outbox.is_settled(write.key):
        return
    earlier = outbox.claim_on(write.key) or Claimed(tick=None, deadline=now)
    count = earlier.unanswered + 1
    # A write that is not idempotent has its claim to hold it back. Any other needs a pause.
    deadline = earlier.deadline if write.once else now + timedelta(seconds=2**count)
    outbox.writes[write.key] = Claimed(tick=earlier.tick, deadline=deadline, unanswered=count)
    if count >= MAX_UNANSWERED:
        _take_refusal(goal, write, Cause.REFUSED, detail)


def _take_refusal(goal: GoalView, write: Write, cause: Cause, detail: str) -> None:
    record, ledger, now = goal.record, goal.world.ledger, goal.world.now
    if record.outbox.is_settled(write.key):
        return
    if not write.essential:
        settle(record.outbox, write.key, GivenUp())
        return
    release(record.outbox, write.key, now)
    if isinstance(write, Dispatch) and (job := ledger.jobs.get(write.job_id)):
        revoke(ledger, job, now)
    work = record.work(write.issue)
    if cause_of_stop(work) is not cause:  # several refusals in one pass are one try
        set_back(goal, work, cause, detail)
