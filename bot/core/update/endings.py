"""How tasks and goals end: merges, what came of them, and issues that are closed."""

from bot.core.derive.train import SHOWS_WITHIN, is_objected_to
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.checks import CheckRun
from bot.core.model.messages import Message, MessageKind
from bot.core.model.outbox import Key
from bot.core.model.progress import TaskState
from bot.core.model.task import Auditing, BaseWatch, Dropped, Enqueued, JustMerged, Merged
from bot.core.model.work import GaveUp
from bot.core.update.merge_queue import follow_merge_queue
from bot.core.update.outbox import say
from bot.core.update.retries import start_afresh
from bot.core.update.reverts import follow_revert
from bot.core.update.rewrites import follow_bases


def follow_endings(goal: GoalView) -> None:
    record, now = goal.record, goal.world.now
    for task in goal.tasks:
        _follow_merge(task)
        _forget_shown_evidence(task)
        _follow_reopening(task)
        follow_revert(task)
        task.record.ended_at = (task.record.ended_at or now) if task.ending else None
    # Before the goal can count as complete, and not once it has.
    if not (record.ended_at or record.pushes_to):
        follow_bases(goal)
    if goal.is_over and not goal.is_complete:
        record.cancelled = True  # or closing its tasks would complete it
    record.ended_at = (record.ended_at or now) if goal.is_over else None


def _follow_merge(task: TaskView) -> None:
    record = task.record
    if not record.is_merged:
        _notice_merge(task)
    if task.goal.record.pushes_to and task.is_approved and task.head == task.goal.base.commit:
        take_push(task, task.goal.base.commit)  # its tick may have died before it could say so
    if isinstance(record.stage, Enqueued):
        follow_merge_queue(task, record.stage)
    if isinstance(record.stage, JustMerged):
        _compare_trees(task, record.stage)
    if isinstance(record.stage, Auditing) and isinstance(record.stop, GaveUp):
        report_audit(task, record.stage.commit, None)


def _notice_merge(task: TaskView) -> None:
    record, outbox, now = task.record, task.goal.record.outbox, task.goal.world.now
    key = Key.merge(task.number)
    if not outbox.is_settled(key) and task.ending is not TaskState.MERGED:
        return
    if key in outbox.writes or isinstance(record.stage, Enqueued):
        if is_objected_to(task):
            _say_too_late(task)
        record.stage = JustMerged(at=now, by_the_queue=isinstance(record.stage, Enqueued))
        if task.goal.record.lands_on_the_default_branch:
            red = task.goal.world.ledger.red_base
            is_a_remedy = red is not None and red.story == record.id
            record.base_watch = BaseWatch(since=now, is_of_a_remedy=is_a_remedy)
    else:  # a person has merged it, and answers for the result
        landed = task.pull_request.landed if task.pull_request else None
        record.stage = Merged(commit=landed.commit if landed else None)
    record.ended_at = now
    start_afresh(record)
    if outbox.claim_on(key):  # its tick may have died, and the train waits
        del outbox.writes[key]


def take_push(task: TaskView, head: str) -> None:
    """The work is on the branch of a person's pull request."""
    if not task.record.is_merged:
        task.record.stage = Merged(commit=head)
        start_afresh(task.record)
        detail = f"{head}\n\n{task.record.summary}".strip()
        say(
            task.goal.record,
            "pushed",
            Message(
                place=task.number,
                kind=MessageKind.PUSHED,
                detail=detail,
                who=task.goal.record.owner,
            ),
        )


def _say_too_late(task: TaskView) -> None:
    number, objectors = task.record.pull_request_number, task.record.people.objectors
    who = objectors[0] if objectors else task.goal.record.owner
    message = Message(place=number or task.number, kind=MessageKind.TOO_LATE, who=who)
    say(task.goal.record, f"too-late/{number}", message)


def _compare_trees(task: TaskView, stage: JustMerged) -> None:
    """GitHub cannot pin the base of a merge, so look at what came of it."""
    record, landed = task.record, task.pull_request.landed if task.pull_request else None
    if not landed and task.goal.world.now < stage.at + SHOWS_WITHIN:
        return
    landed = landed or task.goal.base
    if record.last_review and landed.tree == record.last_review.report.merge_check.tree:
        record.stage = Merged(commit=landed.commit, parent=landed.parent)
    elif task.goal.environment.checks:
        record.stage = Auditing(commit=landed.commit, by_the_queue=stage.by_the_queue)
    elif stage.by_the_queue:
        record.stage = Merged(commit=landed.commit)
    else:
        report_audit(task, landed.commit, None)


def report_audit(task: TaskView, commit: str, runs: tuple[CheckRun, ...] | None) -> None:
    """`runs` is None if the commit could not be tested."""
    record, goal = task.record, task.goal.record
    failed = [f"$ {run.command}\n{run.log}" for run in runs or () if not run.passed]
    if not runs:
        kind = MessageKind.LANDED_UNTESTED
    else:
        kind = MessageKind.LANDED_RED if failed else MessageKind.LANDED_GREEN
    message = Message(
        place=goal.number,
        kind=kind,
        detail=f"#{record.pull_request_number} landed as {commit}",
        who=None if kind is MessageKind.LANDED_GREEN else goal.owner,
        log="\n".join(failed),
    )
    by_the_queue = isinstance(record.stage, Auditing) and record.stage.by_the_queue
    if not (by_the_queue and kind is MessageKind.LANDED_GREEN):  # which is the usual course there
        say(goal, f"audit/{task.number}", message)
    record.stage = Merged(commit=commit)
    start_afresh(record)


def _forget_shown_evidence(task: TaskView) -> None:
    """The pull request keeps it, and every tick would fetch it until the goal ends."""
    record, review = task.record, task.record.last_review
    if not (record.is_merged and review and task.goal.record.outbox.is_settled(review.key)):
        return
    if review.report.evidence or review.report.fail_first:
        report = review.report.model_copy(update={"evidence": (), "fail_first": None})
        record.last_review = review.model_copy(update={"report": report})
        record.qa.without_the_change = None


def _follow_reopening(task: TaskView) -> None:
    """A task that has been merged or dropped stays so. Whoever reopens its issue is told why."""
    record = task.record
    is_final = record.is_merged or isinstance(record.stage, Dropped)
    if is_final and task.issue.is_reopened and not record.seen_reopened:
        record.stop_count += 1
        why = record.stage.why if isinstance(record.stage, Dropped) else "merged"
        message = Message(place=task.number, kind=MessageKind.REOPENED, detail=why)
        say(task.goal.record, f"reopened/{task.number}/{record.stop_count}", message)
    record.seen_reopened = task.issue.is_reopened
