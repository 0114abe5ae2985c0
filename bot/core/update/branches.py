"""What is on a task's branch, and whether that is finished work."""

from bot.core.derive.task import feedback_for, is_being_developed
from bot.core.derive.views import TaskView
from bot.core.model.task import MAX_PUSHES_KEPT, Enqueued, Submitted, Task, Tip, Todo
from bot.core.model.verdict import Feedback
from bot.core.model.work import BackingOff
from bot.core.update.retries import start_afresh


def note_push(task: Task, commit: str, *, is_finished: bool = True) -> None:
    """The factory has pushed `commit`, though GitHub may not show that yet."""
    branch = task.branch
    if commit not in branch.pushed:
        branch.pushed = [*branch.pushed, commit][-MAX_PUSHES_KEPT:]
    branch.unfinished = [
        it for it in branch.pushed if (not is_finished if it == commit else it in branch.unfinished)
    ]


def send_to_dev(task: TaskView, feedback: Feedback | None = None, *, guided: bool = False) -> None:
    """With no `feedback`, the dev agent is told what it would have been told anyway."""
    stage = task.record.stage
    if isinstance(stage, Todo | Submitted):
        guided |= isinstance(stage, Todo) and stage.is_guided
        task.record.stage = Todo(feedback=feedback or feedback_for(task), is_guided=guided)
    elif isinstance(stage, Enqueued):
        task.record.stage = stage.model_copy(update={"wants_rework": True})


def leave_merge_queue(task: TaskView, stage: Enqueued) -> None:
    if task.head and not stage.wants_rework:
        task.record.stage = Submitted(head=task.head)
    else:
        task.record.stage = Todo(is_guided=True)


def withdraw_review(task: Task) -> None:
    if task.last_review:
        task.last_review = task.last_review.model_copy(update={"withdrawn": True})


def has_unfinished_push(task: Task) -> bool:
    """The factory's last push is unfinished work, even if GitHub does not show it yet."""
    branch = task.branch
    return bool(branch.unfinished) and branch.unfinished[-1] == branch.pushed[-1]


def follow_tip(task: TaskView) -> None:
    """A person's push is finished work to review. It also hands back a task that had stopped."""
    record, branch, head = task.record, task.record.branch, task.head
    if record.is_merged or head == (branch.tip.commit if branch.tip else None):
        return
    branch.tip = Tip(commit=head, offered_at=task.goal.world.now) if head else None
    if head is None or head in branch.unfinished or not isinstance(record.stage, Todo | Submitted):
        return
    if is_being_developed(task):
        send_to_dev(task)
        return
    has_stopped = record.stop is not None and not isinstance(record.stop, BackingOff)
    if has_stopped and head not in branch.pushed:
        start_afresh(record)
        record.stage = Submitted(head=head)
    elif isinstance(record.stage, Submitted) and record.stage.head != head:
        record.stage = Submitted(head=head)


def follow_edits(task: TaskView) -> None:
    """Work that was rejected under another task text or other checks gets a new review."""
    record, review = task.record, task.record.last_review
    if not (isinstance(record.stage, Todo) and review and task.head) or task.job:
        return
    if has_unfinished_push(record):
        return
    if review.report.merge_check.head == task.head and not review.withdrawn and not task.review:
        record.stage = Submitted(head=task.head)


def follow_approval(task: TaskView) -> None:
    """A person approves a commit. Which patch that is, only a review can say."""
    people, review = task.record.people, task.record.last_review
    approval = people.approval
    if (
        approval
        and not approval.patch
        and review
        and review.report.merge_check.head == approval.head
    ):
        people.approval = approval.model_copy(update={"patch": review.report.patch})
