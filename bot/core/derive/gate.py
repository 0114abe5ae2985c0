"""Why a task may not move or merge. These waits are not stored: each ends when its cause does."""

import re
from collections.abc import Iterator
from datetime import timedelta

from bot.core.derive.base_ci import wait_for_a_green_base
from bot.core.derive.ci import MAX_CI_TIME, ci_waits
from bot.core.derive.proof import ProofView
from bot.core.derive.views import TaskView
from bot.core.model.checks import Blame
from bot.core.model.snapshot import CiState, IssueState, PullRequest, is_bot
from bot.core.model.task import Enqueued, Todo, Unmergeable
from bot.core.model.waits import Reason, Wait
from bot.scan.protected import protected_among

MAX_FILES_NAMED = 5
SETTLES_WITHIN = timedelta(minutes=2)  # after the last check or review has come in
IS_KNOWN_WITHIN = timedelta(hours=1)  # GitHub works out lazily whether there is a conflict


def waits_of(task: TaskView) -> Iterator[Wait]:
    """The first one counts. A person is asked to approve only when all else is green."""
    owner, stage, tip = task.goal.record.owner, task.record.stage, task.record.branch.tip
    for reason, detail in _obstacles(task):
        yield Wait(reason=reason, who=owner, detail=detail)
    yield from _red_base(task)
    if isinstance(stage, Enqueued):
        yield Wait(reason=Reason.IN_MERGE_QUEUE, until=stage.at + MAX_CI_TIME)
    yield from _turn(task)
    yield from _clash(task)
    if not (tip and task.is_submitted and task.is_approved):
        return
    if task.goal.record.pushes_to:
        yield from _holds(task)
        yield from _objections(task, tip.commit[:7])
    elif task.pull_request:
        yield from _holds(task)
        yield from ci_waits(task, tip)
        yield from _approvals(task, tip.commit)
        for reason, detail in _branch_rules(task, task.pull_request):
            yield Wait(reason=reason, who=owner, detail=detail)
        if tip.unmergeable:
            yield _unmergeable(task, task.pull_request, tip.unmergeable)


def _holds(task: TaskView) -> Iterator[Wait]:
    if hold := hold_on(task):
        yield Wait(reason=Reason.ON_HOLD, who=task.goal.record.owner, detail=hold)
    if wait := wait_for_a_green_base(task):
        yield wait
    for remark in task.unread:
        yield Wait(reason=Reason.UNREAD, detail=f"{remark.by} on #{remark.place}")


def hold_on(task: TaskView) -> str | None:
    """The label that holds the task's merge, and where it is."""
    goal, pull_request = task.goal, task.pull_request
    holding = set(map(_plain, goal.world.config.hold_labels))
    places = {
        task.record.pull_request_number: pull_request.labels if pull_request else frozenset(),
        task.number: task.issue.labels,
        goal.number: goal.issue.labels,
    }
    for number, labels in places.items():
        for label in sorted(labels):
            # Prow's labels add a reason, as in `do-not-merge/work-in-progress`.
            if _plain(label) in holding or _plain(label.partition("/")[0]) in holding:
                return f"“{label}” on #{number}"
    return None


def _plain(label: str) -> str:
    """Without case, and without the spaces, marks and emoji around its words."""
    return re.sub(r":\w+:|[\W_]", "", label.casefold()) or label


def _obstacles(task: TaskView) -> Iterator[tuple[Reason, str]]:
    if edited_at := task.issue.tampered_at:
        yield Reason.EDITED, edited_at.isoformat()
    if pull_request := task.pull_request:
        if pull_request.state == "CLOSED":
            yield Reason.PULL_REQUEST_CLOSED, f"#{task.record.pull_request_number}"
        if pull_request.base_branch != task.goal.base.branch:
            yield Reason.PULL_REQUEST_RETARGETED, f"#{task.record.pull_request_number}"
    for blocker, sibling in task.unfinished_blockers():
        if blocker.state is IssueState.NOT_PLANNED:
            yield Reason.BLOCKER_DROPPED, f"#{blocker.number}"
        elif not sibling:
            yield Reason.BLOCKER_OUTSIDE, f"#{blocker.number}"
    labels = task.engine_labels
    if isinstance(task.record.stage, Todo) and labels and labels[0] != task.engine:
        yield Reason.UNKNOWN_ENGINE, labels[0]
    if task.goal.may_have_a_cycle and _waits_for_itself(task):
        yield Reason.CYCLE, ""


def _waits_for_itself(task: TaskView) -> bool:
    seen: set[int] = set()
    frontier = [task]
    while frontier and task.number not in seen:
        for blocker, sibling in frontier.pop().unfinished_blockers():
            if sibling and blocker.number not in seen:
                seen.add(blocker.number)
                frontier.append(sibling)
    return task.number in seen


def _red_base(task: TaskView) -> Iterator[Wait]:
    if not (task.is_submitted and task.review and task.is_tested_on_todays_base):
        return
    merge_check = task.review.merge_check
    if merge_check.blame in (Blame.BASE, Blame.BASE_TOO):
        failures = tuple(run for run in merge_check.runs if not run.passed)
        yield ProofView(task.goal).wait_for(Reason.RED_BASE, failures)


def _turn(task: TaskView) -> Iterator[Wait]:
    """While a task that lost a race tries again, nothing else lands in the files at issue."""
    turns = task.goal.world.ledger.turns
    if not turns or task.job:
        return
    files = set(turns.get(task.number, ()))
    if not files and task.review and task.is_approved:
        files = set(task.review.paths)
    for number, held in turns.items():
        if number == task.number:
            return
        if files.intersection(held):
            yield Wait(reason=Reason.TURN, detail=f"#{number}")


def _clash(task: TaskView) -> Iterator[Wait]:
    """Whose fault it is can be told only when the others have landed or left."""
    review, ledger = task.review, task.goal.world.ledger
    if not (review and review.clashes_with and task.is_submitted and task.is_approved):
        return
    if others := [f"#{number}" for number in review.clashes_with if ledger.place_of(number)]:
        yield Wait(reason=Reason.CLASH, detail=", ".join(others))


def _objections(task: TaskView, what: str) -> Iterator[Wait]:
    for objector in task.record.people.objectors:
        if is_bot(objector):
            owner = task.goal.record.owner
            yield Wait(reason=Reason.BOT_OBJECTS, who=owner, detail=f"{objector} on {what}")
        else:
            yield Wait(reason=Reason.CHANGES_REQUESTED, who=objector, detail=what)


def _approvals(task: TaskView, head: str) -> Iterator[Wait]:
    goal, config = task.goal, task.goal.world.config
    owner, detail = goal.record.owner, f"#{task.record.pull_request_number} at {head[:7]}"
    yield from _objections(task, detail)
    if not task.review or _has_human_approval(task):
        return
    if paths := protected_among(task.review.paths, config.protected):
        named = [*paths[:MAX_FILES_NAMED], "…"] if len(paths) > MAX_FILES_NAMED else paths
        files = f"{detail} changes {', '.join(named)}"
        yield Wait(reason=Reason.PROTECTED, who=owner, detail=files)
    if goal.record.branch:
        return  # people review the whole at the end
    if not goal.environment.checks and not _is_tested_by_ci(task):
        yield Wait(reason=Reason.NO_CHECKS, who=owner, detail=detail)
    for reason in approvals_for_any_patch(task):
        yield Wait(reason=reason, who=owner, detail=detail)


def approvals_for_any_patch(task: TaskView) -> Iterator[Reason]:
    config = task.goal.world.config
    if not task.goal.record.lands_on_the_default_branch:
        return
    if task.is_a_strangers and config.merge_for_strangers != "auto":
        yield Reason.STRANGERS_GOAL
    if config.merge == "after-approval":
        yield Reason.MERGE_APPROVAL


def may_change_protected_files(task: TaskView) -> bool:
    """Without a person's approval."""
    if task.paths is None:
        return True
    protected = protected_among(task.paths, task.goal.world.config.protected)
    return bool(protected) and not _has_human_approval(task)


def _has_human_approval(task: TaskView) -> bool:
    approval, review = task.record.people.approval, task.review
    return bool(approval and review and approval.patch and approval.patch == review.patch)


def _is_tested_by_ci(task: TaskView) -> bool:
    """By a workflow or a required check. Any other status may be a bot's that tests nothing."""
    required = task.goal.rules.required_checks
    return task.goal.environment.by_ci and any(
        run.state is CiState.PASSED and (run.attempt or run.name in required) for run in task.ci
    )


def _branch_rules(task: TaskView, pull_request: PullRequest) -> Iterator[tuple[Reason, str]]:
    rules, name = task.goal.rules, f"#{task.record.pull_request_number}"
    if pull_request.draft:
        yield Reason.DRAFT, name
    if not rules.methods and not pull_request.needs_queue:
        yield Reason.NO_MERGE_METHOD, task.goal.base.branch
    if pull_request.objectors:
        yield Reason.REVIEW_OBJECTS, f"{', '.join(pull_request.objectors)} on {name}"
    if pull_request.lacks_review:
        needed = []
        if rules.approvals > 1:
            needed.append(f"{rules.approvals} in all")
        if rules.code_owners:
            needed.append("one by a code owner")
        detail = f"{name} at {pull_request.head[:7]}"
        yield Reason.REVIEW_REQUIRED, f"{detail} ({', '.join(needed)})" if needed else detail
    if pull_request.open_threads and rules.resolved_threads:
        yield Reason.UNRESOLVED_THREADS, name


def _unmergeable(task: TaskView, pull_request: PullRequest, refusal: Unmergeable) -> Wait:
    goal, name = task.goal, f"#{task.record.pull_request_number}"
    is_unknown = refusal.state == "UNKNOWN"
    due = refusal.since + (IS_KNOWN_WITHIN if is_unknown else SETTLES_WITHIN)
    if goal.world.now < due:
        return Wait(reason=Reason.UNSETTLED, until=due, detail=name)
    if is_unknown:
        return Wait(reason=Reason.STILL_UNKNOWN, who=goal.record.owner, detail=name)
    rules = ", ".join(goal.rules.names) or "none listed; see Settings → Branches"
    detail = f"{name} is {refusal.state}. Rules: {rules}."
    if goal.rules.code_owners:
        detail += " They ask for the approval of a code owner."
    if pull_request.open_threads:
        detail += f" Unresolved threads: {pull_request.open_threads}."
    return Wait(reason=Reason.MERGE_BLOCKED, who=goal.record.owner, detail=detail)
