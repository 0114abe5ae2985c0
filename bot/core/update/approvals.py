"""`/factory approve`: one thing at a time, and only as it stood when the comment was written."""

from datetime import datetime

from bot.core.derive.ci import stalled_names
from bot.core.derive.goal import wait_of_goal
from bot.core.derive.proof import ProofView
from bot.core.derive.task import wait_of_task
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.goal import Proposed
from bot.core.model.messages import Acknowledgement, MessageKind
from bot.core.model.snapshot import Comment
from bot.core.model.task import HumanApproval
from bot.core.model.waits import Reason
from bot.core.update.answers import close_requests, tasks_at
from bot.core.update.base_ci import accept_the_base
from bot.core.update.plans import approve_plan

_CHANGED_SINCE = Acknowledgement(MessageKind.CHANGED_SINCE)
_NOTHING_TO_APPROVE = Acknowledgement(MessageKind.NOTHING_TO_APPROVE)


def approve(goal: GoalView, comment: Comment, what: str) -> Acknowledgement:
    if comment.about != goal.number:
        return _approve_task(goal.task(comment.about), comment)
    if done := _approve_goal(goal, comment, what):
        return done
    lifted = _lift_the_hold(goal)
    waiting = [
        task
        for task in tasks_at(goal, comment)
        if (wait := wait_of_task(task)) and wait.wants_approval
    ]
    if lifted and len(waiting) != 1:
        return lifted
    if len(waiting) > 1:
        numbers = ", ".join(f"#{task.number}" for task in waiting)
        return Acknowledgement(MessageKind.WHICH_TASK, numbers)
    return _approve_task(waiting[0], comment) if waiting else _NOTHING_TO_APPROVE


def _lift_the_hold(goal: GoalView) -> Acknowledgement | None:
    holders, goal.record.held_by = goal.record.held_by, []
    for people in (task.people for task in goal.record.tasks.values()):
        if not (people.open_requests or people.met_requests):  # else it is more than that hold
            people.objectors = [login for login in people.objectors if login not in holders]
    return Acknowledgement(MessageKind.APPROVED, "Merging") if holders else None


def _approve_goal(goal: GoalView, comment: Comment, what: str) -> Acknowledgement | None:
    record, wait = goal.record, wait_of_goal(goal)
    names_the_edit = what.casefold().startswith("edit")
    if goal.is_tampered and (record.brief_is_stale or names_the_edit):
        return _approve_edit(goal, comment)
    if names_the_edit:
        return _NOTHING_TO_APPROVE
    if ProofView(goal).holds_the_goal:
        record.proof.failure_accepted = True
        return Acknowledgement(MessageKind.APPROVED, "Building on the failing base")
    if wait and wait.reason is Reason.PLAN_APPROVAL and isinstance(record.stage, Proposed):
        return _approve_plan(goal, record.stage, comment)
    if goal.has_turned_the_base_red or any(map(_waits_for_a_red_base, goal.tasks)):
        accept_the_base(goal.world)
        return Acknowledgement(MessageKind.APPROVED, "Landing on the red base")
    if goal.gaps and record.verdict:
        record.verdict.waived = True
        return Acknowledgement(MessageKind.APPROVED, "The result, with its gaps,")
    return None


def _waits_for_a_red_base(task: TaskView) -> bool:
    wait = wait_of_task(task)
    return wait is not None and wait.reason is Reason.TURNED_RED and wait.who is not None


def _approve_edit(goal: GoalView, comment: Comment) -> Acknowledgement:
    if goal.issue.tampered_at and comment.at <= goal.issue.tampered_at:
        return _CHANGED_SINCE
    goal.record.vouched_at, goal.record.brief_is_stale = comment.at, True
    return Acknowledgement(MessageKind.APPROVED, "The goal's new text")


def _approve_plan(goal: GoalView, proposal: Proposed, comment: Comment) -> Acknowledgement:
    if _was_written_before(comment, proposal.at):
        return _CHANGED_SINCE
    approve_plan(goal, proposal)
    proof = goal.record.proof
    if proof.tree and proof.tree != ProofView(goal).base.tree:
        proof.is_due_again = True  # the wait may have been long
    return Acknowledgement(MessageKind.APPROVED, "The plan")


def _approve_task(task: TaskView, comment: Comment) -> Acknowledgement:
    record, tip = task.record, task.record.branch.tip
    if edited_at := task.issue.tampered_at:
        if comment.at <= edited_at:
            return _CHANGED_SINCE
        record.vouched_at = comment.at
        return Acknowledgement(MessageKind.APPROVED, "The task's new text")
    if _waits_for_a_red_base(task):
        accept_the_base(task.goal.world)
        return Acknowledgement(MessageKind.APPROVED, "Landing on the red base")
    is_shown = task.pull_request or task.goal.record.pushes_to
    if not (tip and is_shown and comment.writer) or task.ending:
        return _NOTHING_TO_APPROVE
    if _was_written_before(comment, tip.offered_at):
        return _CHANGED_SINCE
    wait = wait_of_task(task)
    if wait and wait.reason is Reason.CI_STALLED and wait.check and not wait.check.is_required:
        tip.waived += stalled_names(task, tip)
        return Acknowledgement(MessageKind.WAIVED, wait.detail)
    record.people.approval = HumanApproval(by=comment.writer, head=tip.commit)
    record.people.objectors = []
    close_requests(record.people)
    return Acknowledgement(
        MessageKind.APPROVED, f"#{record.pull_request_number or task.number} at {tip.commit[:7]}"
    )


def _was_written_before(comment: Comment, moment: datetime) -> bool:
    return comment.at < moment.replace(microsecond=0)  # GitHub counts seconds
