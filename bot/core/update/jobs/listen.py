"""The listen job: a cheap model reads what writers have said that is no command."""

from datetime import timedelta

from bot.core.derive.task import state_of, wait_of_task
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.brief import Document
from bot.core.model.errand import Talk
from bot.core.model.jobs.listen import Heard, ListenSpec, TaskAccount
from bot.core.model.results import Failed
from bot.core.model.waits import Reason
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal
from bot.core.update.remarks import take_reading
from bot.scan.logs import excerpt

MAX_REMARKS = 5  # in one job
MAX_HISTORY = 20_000  # characters, for all tasks together


def _wanted(goal: GoalView) -> list[Wanted]:
    return for_the_goal(goal, when=bool(goal.record.unread) and not goal.is_over)


def _spec_for(goal: GoalView, issue: int) -> ListenSpec:
    record, default = goal.record, goal.world.snapshot.base
    spec = ListenSpec(
        base_branch=goal.base.branch if goal.base.commit else default.branch,
        remarks=tuple(record.unread[:MAX_REMARKS]),
        conversation=tuple(record.conversation),
        number=goal.number,
        issue=Document(name=record.brief.title, text=excerpt(record.brief.text, MAX_HISTORY)),
        standing="no goal" if record.is_only_talk else "under way",
        decisions=tuple(record.decisions),
        prd=record.prd,
        architecture=goal.architecture,
        tasks=tuple(_account_of(it) for it in goal.tasks if not it.record.was_replaced),
        branches=_branches(goal),
    )
    if not (isinstance(record.errand, Talk) and (past := record.errand.past)):
        return spec
    tasks = tuple(
        TaskAccount(number=it.number, title=it.title, state=it.state, pull_request=it.pull_request)
        for it in past.tasks
    )
    known = {"standing": "finished", "prd": past.prd, "decisions": past.decisions, "tasks": tasks}
    return spec.model_copy(update=known)


def _branches(goal: GoalView) -> dict[int, str]:
    branches = {it.number: it.record.branch.name for it in goal.tasks if it.head and not it.ending}
    if (pull_request := goal.issue.pull_request) and pull_request.branch:
        branches.setdefault(goal.number, pull_request.branch.branch)
    return branches


def _account_of(task: TaskView) -> TaskAccount:
    record, wait = task.record, wait_of_task(task)
    wait = None if wait and wait.reason is Reason.UNREAD else wait
    judgement = record.last_review.report.judgement if record.last_review else None
    parts = {
        "Waits": wait and f"{wait.reason} {wait.question.text if wait.question else wait.detail}",
        "Its agent says": record.summary,
        "QA says": judgement and judgement.summary,
        "Setbacks": "\n".join(record.setbacks),
        "Its text": task.issue.body,
    }
    history = "\n".join(f"{name}: {text}" for name, text in parts.items() if text)
    return TaskAccount(
        number=task.number,
        title=task.issue.title,
        state=state_of(task),
        pull_request=record.pull_request_number,
        history=history[: MAX_HISTORY // len(task.goal.record.tasks)],
    )


def _on_result(goal: GoalView, job: JobOf[ListenSpec], result: Heard) -> None:
    for remark in job.spec.remarks:
        take_reading(goal, remark, result.readings.get(remark.key), result.problem)


def _on_failure(goal: GoalView, job: JobOf[ListenSpec], failure: Failed) -> None:
    for remark in job.spec.remarks:
        take_reading(goal, remark, None)


KIND = JobKind(
    time_limit=timedelta(minutes=20),
    wanted=_wanted,
    spec_for=_spec_for,
    on_result=_on_result,
    on_failure=_on_failure,
)
