"""A task's pull request: opening it, showing its review, merging it and tidying up after it."""

from collections.abc import Iterator

from bot.core.derive import ci, train
from bot.core.derive.base_ci import wait_for_a_green_base
from bot.core.derive.task import state_of, wait_of_task
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.outbox import Key
from bot.core.model.progress import TaskState
from bot.core.model.results import Cause
from bot.core.model.snapshot import is_bot
from bot.core.model.task import Enqueued
from bot.core.model.waits import PATCH_APPROVALS, Reason, Wait
from bot.core.model.writes import (
    ClosePullRequest,
    DeleteBranch,
    Dequeue,
    Describe,
    Description,
    FastForward,
    Merge,
    OpenPullRequest,
    PostReview,
    RequestReview,
    Rerun,
    SetVerdict,
    Write,
)


def open_pull_request(task: TaskView) -> Iterator[Write]:
    """Not while its branch holds a blocker's work, which it would show as its own."""
    record = task.record
    if record.pull_request_number or record.branch.built_on or task.goal.record.pushes_to:
        return
    if task.job and Cause.REFUSED in record.retries:
        return  # its review may mend the cause, as when the base has got a new history
    if state_of(task) in (TaskState.IN_REVIEW, TaskState.LANDING):
        yield OpenPullRequest(
            task.goal.number,
            task.number,
            Key.pull_request(task.number),
            description=_description_of(task),
            branch=task.record.branch.name,
            base_branch=task.goal.base.branch,
        )


def _description_of(task: TaskView) -> Description:
    record, review = task.record, task.review
    judgement = review.judgement if review else None
    return Description(
        task=task.text,
        summary=record.summary,
        cost_usd=record.cost_usd,
        judgement=judgement,
        own_title=record.title,
        template=record.template,
        review=review,
    )


def show_review(task: TaskView) -> Iterator[Write]:
    goal, number, record = task.goal.number, task.number, task.record
    if task.goal.record.pushes_to and record.is_merged and record.last_review:
        # With no `factory/qa`, which would vouch for the person's own commits too.
        review = record.last_review
        yield PostReview(goal, number, review.key, number, review.report, False, record.cost_usd)
    if not (record.pull_request_number and record.last_review):
        return
    report, key = record.last_review.report, record.last_review.key
    if key in task.goal.record.outbox.live_claims(task.goal.world.now):
        return  # another tick is showing it
    # Where threads must be resolved, QA's own would wait for a person.
    line_comments = not task.goal.rules.resolved_threads
    yield SetVerdict(goal, number, Key.verdict(key), report.merge_check.head, report.approved)
    yield PostReview(
        goal, number, key, record.pull_request_number, report, line_comments, record.cost_usd
    )
    has_news = report.judgement or record.template
    if has_news and task.review and task.pull_request and task.pull_request.body_is_ours:
        yield Describe(
            goal, number, f"describe/{key}", record.pull_request_number, _description_of(task)
        )
    wait = wait_of_task(task)
    if wait and wait.who and _wants_a_review(task, wait) and not task.goal.is_over:
        people = [login for login in record.people.objectors if not is_bot(login)]
        for login in people or [wait.who]:
            request = f"request/{key}/{login}/{len(record.people.met_requests)}"
            yield RequestReview(goal, number, request, record.pull_request_number, login)


def _wants_a_review(task: TaskView, wait: Wait) -> bool:
    if wait.reason is Reason.MERGE_BLOCKED:  # GitHub does not always say that a review is missing
        return "pull_request" in task.goal.rules.names or not task.goal.rules.names
    return wait.reason in (*PATCH_APPROVALS, Reason.REVIEW_REQUIRED)


def rerun_ci(task: TaskView) -> Iterator[Write]:
    tip = task.record.branch.tip
    if tip and tip.rerun_at and ci.for_the_agent(task, tip) and ci.has_ended(task, tip):
        for run_id in ci.runs_to_repeat(task, tip):
            yield Rerun(task.goal.number, task.number, Key.rerun(run_id), run_id)


def rerun_base_ci(task: TaskView) -> Iterator[Write]:
    for run_id in task.record.base_watch.reruns if task.record.base_watch else ():
        yield Rerun(task.goal.number, task.number, Key.rerun(run_id), run_id)


def push_to_their_branch(task: TaskView) -> Iterator[Write]:
    goal = task.goal
    if goal.record.pushes_to and task.head and train.is_ready_to_push(task):
        yield FastForward(goal.number, task.number, f"push/{task.head}", goal.base, task.head)


def merge(goal: GoalView) -> Iterator[Write]:
    for task in train.next_to_land(goal):
        if train.is_ready_to_merge(task) and task.github_agrees:
            yield _merge_of(task)


def _merge_of(task: TaskView) -> Merge:
    goal = task.goal
    assert task.pull_request
    assert task.record.pull_request_number
    return Merge(
        goal.number,
        task.number,
        Key.merge(task.number),
        pull_request=task.record.pull_request_number,
        pull_request_id=task.pull_request.id,
        title=task.pull_request.title,
        sign_off=goal.world.config.sign_off,
        summary=task.record.summary,
        head=task.pull_request.head,
        base=goal.base,
        method=next(iter(goal.rules.methods), "squash"),
        enqueue=task.pull_request.needs_queue,
    )


def dequeue(task: TaskView) -> Iterator[Write]:
    stage, pull_request = task.record.stage, task.pull_request
    if not (isinstance(stage, Enqueued) and pull_request and pull_request.in_queue):
        return
    if train.is_objected_to(task) or task.unread or wait_for_a_green_base(task) or not task.review:
        key = Key.dequeue(task.number, stage.at)
        yield Dequeue(task.goal.number, task.number, key, pull_request.id)


def close_pull_request(task: TaskView) -> Iterator[Write]:
    number, pull_request = task.record.pull_request_number, task.pull_request
    if number and pull_request and pull_request.state == "OPEN" and not task.record.is_merged:
        yield ClosePullRequest(task.goal.number, task.number, f"close-pull/{task.number}", number)


def delete_branch(task: TaskView) -> Iterator[Write]:
    """Unless someone has pushed after the merge: that commit has not landed."""
    record = task.record
    reviewed = record.last_review.report.merge_check.head if record.last_review else None
    landed = task.pull_request.head if task.pull_request else reviewed
    if record.is_merged and task.head and task.head == landed:
        goal, key, name = task.goal, f"delete-branch/{task.number}", record.branch.name
        is_unstacked = name in goal.world.snapshot.unstacked
        yield DeleteBranch(goal.number, task.number, key, name, goal.base.branch, is_unstacked)
