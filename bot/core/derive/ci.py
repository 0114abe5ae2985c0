"""What the repository's own CI says of a task."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.core.derive.views import TaskView
from bot.core.model.checks import CheckRun
from bot.core.model.snapshot import QA_STATUS, CiRun, CiState, is_ignored
from bot.core.model.task import Tip
from bot.core.model.waits import CheckNote, Reason, Wait
from bot.frozen import digest
from bot.scan.logs import sounds_like_an_outage, without_incidentals

CI_SHOWS_WITHIN = timedelta(seconds=45)
REQUIRED_CHECK_SHOWS_WITHIN = timedelta(minutes=30)
RERUN_SHOWS_WITHIN = timedelta(minutes=1)
MAX_CI_TIME = timedelta(hours=6)  # what GitHub gives a hosted job
MAX_OUTSIDE_TIME = timedelta(hours=1)  # another service's check may be waiting for a person

GREEN = (CiState.PASSED, CiState.SKIPPED)
_ABOUT_THE_PULL_REQUEST = re.compile(
    r"\b(?:titles?|semantic|conventional|commit-?lint|dco|sign(?:ed)?[ -]?off|(?:easy)?cla|labels?"
    r"|milestone|ticket|jira|checklist|deploy(?:ment)?)\b",
    re.IGNORECASE,
)
_OF_ONE_RUN = re.compile(r"https?://\S+|\b[0-9a-f]{7,}\b")


def has_ended(task: TaskView, tip: Tip) -> bool:
    """CI has had its say on work that waits for nothing else but that."""
    if task.job or task.record.stop or task.ending:
        return False
    is_running = any(
        run.state in (CiState.RUNNING, CiState.HELD) and not _is_stalled(task, tip, run)
        for run in task.ci
    )
    return task.is_submitted and task.is_approved and not is_running


def due_of(run: CiRun, offered_at: datetime) -> datetime:
    """When a check that is still running counts as stalled."""
    return (run.changed_at or offered_at) + (MAX_CI_TIME if run.run_id else MAX_OUTSIDE_TIME)


def _is_stalled(task: TaskView, tip: Tip, run: CiRun) -> bool:
    is_overdue = run.state is CiState.RUNNING and task.goal.world.now >= due_of(run, tip.offered_at)
    return is_overdue or run.state is CiState.GATED


def stalled_names(task: TaskView, tip: Tip) -> list[str]:
    """The checks that have no result in sight, and that no rule requires."""
    stalled = (run.name for run in task.ci if _is_stalled(task, tip, run))
    return [name for name in stalled if not _is_required(task, name)]


def _is_required(task: TaskView, name: str) -> bool:
    return name.casefold() in map(str.casefold, task.goal.rules.required_checks)


def own_failures(task: TaskView) -> list[CiRun]:
    """The checks that fail on the task's head, but not on its base."""
    red = red_on_the_base(task)
    failed = (it for it in task.ci if it.state is CiState.FAILED and it.attempt is None)
    return [check for check in failed if check.name not in red]


def as_check_runs(failures: list[CiRun]) -> tuple[CheckRun, ...]:
    return tuple(
        CheckRun(command=it.name, passed=False, log=it.summary, ci_job=it.job_id) for it in failures
    )


def red_on_the_base(task: TaskView) -> set[str]:
    if task.record.origin.mends_the_base:  # so the base's failure is no excuse
        return set()
    return {it.name for it in task.goal.base.ci if it.state is CiState.FAILED}


def mark_of(failure: CiRun) -> str | None:
    """How to know a failure again that may not be about the code, and so gets one agent run.

    A log is something for an agent to work from, unless the check is about the pull request.
    """
    if _ABOUT_THE_PULL_REQUEST.search(failure.name.replace("_", " ")):
        return digest(failure.name)
    if failure.job_id:
        return None
    if sounds_like_an_outage(failure.summary):
        return digest(failure.name, "outage")
    return digest(failure.name, without_incidentals(_OF_ONE_RUN.sub("", failure.summary)))


def may_be_about_the_code(failure: CiRun) -> bool:
    is_about_else = _ABOUT_THE_PULL_REQUEST.search(failure.name.replace("_", " "))
    return not (is_about_else or sounds_like_an_outage(failure.summary))


def for_the_agent(task: TaskView, tip: Tip) -> list[CiRun]:
    """The failures that the dev agent has not had its chance at."""
    if tip.ci_blamed:
        return []
    return [it for it in own_failures(task) if mark_of(it) not in task.record.ci_tried]


def runs_to_repeat(task: TaskView, tip: Tip) -> dict[int, int]:
    """The workflow runs with a failure of the task's own that the factory has not had repeated.

    Each comes with its attempt, whose number says nothing of that: an approved run is the second.
    """
    failed = {it.run_id for it in own_failures(task)}
    return {
        run.run_id: run.attempt
        for run in task.ci
        if run.run_id and run.attempt and run.run_id in failed
        if tip.reruns.get(run.run_id, run.attempt) == run.attempt
    }


def ci_waits(task: TaskView, tip: Tip) -> Iterator[Wait]:
    world, owner = task.goal.world, task.goal.record.owner
    if _is_expected(task) and world.now < tip.offered_at + CI_SHOWS_WITHIN:
        yield Wait(reason=Reason.CI_EXPECTED, until=tip.offered_at + CI_SHOWS_WITHIN)
    # A job is named before its workflow, since it has the message and can be ignored by itself.
    for run in sorted(task.ci, key=lambda run: (_rank(task, tip, run), run.attempt is not None)):
        if run.state is CiState.HELD:
            yield Wait(reason=Reason.CI_HELD, who=owner, detail=_place(task, run))
        elif _is_stalled(task, tip, run):
            if run.name not in tip.waived:
                yield _for_the_owner(Reason.CI_STALLED, task, tip, run)
        elif run.state is CiState.RUNNING:
            yield Wait(
                reason=Reason.CI_RUNNING,
                until=due_of(run, tip.offered_at),
                detail=_place(task, run),
            )
        elif run.state is CiState.FAILED:
            yield _after_failure(task, tip, run)
        elif run.state not in GREEN:
            yield _for_the_owner(Reason.CI_FAILED, task, tip, run)
    yield from _missing_checks(task, tip)


def _rank(task: TaskView, tip: Tip, run: CiRun) -> int:
    return CiState.GATED.value if _is_stalled(task, tip, run) else run.state.value


def _place(task: TaskView, run: CiRun) -> str:
    return f"{run.name} on #{task.record.pull_request_number}"


def _for_the_owner(reason: Reason, task: TaskView, tip: Tip, run: CiRun) -> Wait:
    note = CheckNote(
        name=run.name,
        message=run.summary,
        agent_said=tip.agent_said if run.state is CiState.FAILED else "",
        is_required=_is_required(task, run.name),
    )
    return Wait(reason=reason, who=task.goal.record.owner, detail=_place(task, run), check=note)


def _missing_checks(task: TaskView, tip: Tip) -> Iterator[Wait]:
    goal = task.goal
    reported = {QA_STATUS, *(run.name.casefold() for run in task.ci if run.attempt is None)}
    for name in goal.rules.required_checks:
        if name.casefold() not in reported and not is_ignored(name, goal.world.config):
            if goal.world.now < (due := tip.offered_at + REQUIRED_CHECK_SHOWS_WITHIN):
                yield Wait(reason=Reason.CI_EXPECTED, until=due)
            yield Wait(reason=Reason.CHECK_MISSING, who=goal.record.owner, detail=name)


def _is_expected(task: TaskView) -> bool:
    goal = task.goal
    on_the_base = any(run.state is not CiState.BROKEN for run in goal.base.ci)
    has_ci = goal.world.snapshot.settings.has_ci
    return bool(task.ci) or has_ci or on_the_base or goal.environment.by_ci


def _after_failure(task: TaskView, tip: Tip, run: CiRun) -> Wait:
    if for_the_agent(task, tip):  # it is about to be run once more
        until = (tip.rerun_at or task.goal.world.now) + RERUN_SHOWS_WITHIN
        return Wait(reason=Reason.CI_RUNNING, until=until, detail=_place(task, run))
    if own := own_failures(task):
        return _for_the_owner(Reason.CI_FAILED, task, tip, own[0])
    if run.name in red_on_the_base(task):
        return Wait(reason=Reason.RED_BASE, who=task.goal.record.owner, detail=_place(task, run))
    return _for_the_owner(Reason.CI_FAILED, task, tip, run)
