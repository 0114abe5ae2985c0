"""Where a goal stands, and all that there is to show of it."""

from collections import Counter

from bot.core.derive.base_ci import wait_for_the_bases_ci
from bot.core.derive.budget import has_money, has_own_money, next_midnight
from bot.core.derive.ci import due_of
from bot.core.derive.early_starts import paused_until
from bot.core.derive.landed import commits_of
from bot.core.derive.proof import ProofView
from bot.core.derive.stops import halt_of, is_moving
from bot.core.derive.task import state_of, status_of_task
from bot.core.derive.views import GoalView
from bot.core.model.checks import CheckRun
from bot.core.model.environment import Memory
from bot.core.model.goal import Goal, GoalBranch, Proposed
from bot.core.model.jobs.accept import Accepted
from bot.core.model.progress import GoalStatus, Handover, Phase, Progress, TaskState
from bot.core.model.results import Cause
from bot.core.model.scenario import Replay
from bot.core.model.snapshot import CiState, PullRequest
from bot.core.model.waits import Reason, Wait
from bot.plain_text import shortened
from bot.scan.logs import excerpt

MAX_ARCHITECTURE = 8_000  # characters
MAX_LINE = 200
_WANTING_A_JOB = (TaskState.READY, TaskState.IN_REVIEW)
_STANDING_STILL = (
    TaskState.MERGED,
    TaskState.CLOSED,
    TaskState.DROPPED,
    TaskState.BLOCKED,
    TaskState.NEEDS_HUMAN,
)


def wait_of_goal(goal: GoalView) -> Wait | None:
    if goal.is_over or goal.record.is_only_talk:
        return None
    if halt := halt_of(goal):
        return halt
    record, proof = goal.record, ProofView(goal)
    if proof.holds_the_goal and not _is_starved(goal):
        return proof.wait
    if awaits_plan_approval(goal):
        return Wait(reason=Reason.PLAN_APPROVAL, who=record.owner)
    if goal.is_published and (wait := wait_for_the_bases_ci(goal)):
        return wait
    if goal.gaps:
        return Wait(reason=Reason.GAPS, who=record.owner, detail="\n".join(goal.gaps))
    if record.branch and goal.pull_request and goal.is_accepted:
        return _wait_for_the_feature(goal, record.branch, goal.pull_request)
    return _wait_for_money(goal) if _is_starved(goal) else None


def _wait_for_money(goal: GoalView) -> Wait:
    world = goal.world
    if has_own_money(goal):
        amount = f"{world.config.daily_budget_usd:.2f}"
        return Wait(reason=Reason.DAILY_BUDGET, until=next_midnight(world.now), detail=amount)
    return Wait(reason=Reason.OUT_OF_BUDGET, who=goal.record.owner, detail=f"{goal.budget_usd:.2f}")


def awaits_plan_approval(goal: GoalView) -> bool:
    if not (isinstance(goal.record.stage, Proposed) and goal.world.config.approve_plan):
        return False
    return not goal.wants_a_plan and not ProofView(goal).is_wanted


def _wait_for_the_feature(goal: GoalView, branch: GoalBranch, pull_request: PullRequest) -> Wait:
    who = branch.reviewer or goal.record.owner
    name = f"#{branch.pull_request_number} at {pull_request.head[:7]}"
    if pull_request.state == "CLOSED":
        return Wait(reason=Reason.PULL_REQUEST_CLOSED, who=who, detail=name)
    for run in sorted(pull_request.ci, key=lambda run: run.state.value):
        detail = f"{run.name} on {name}"
        due = due_of(run, goal.record.started_at)
        if run.state is CiState.RUNNING and goal.world.now < due:
            return Wait(reason=Reason.CI_RUNNING, until=due, detail=detail)
        if run.state in (CiState.FAILED, CiState.GATED, CiState.BROKEN):
            return Wait(reason=Reason.FEATURE_FAILS, who=who, detail=detail)
    return Wait(reason=Reason.FINAL_REVIEW, who=who, detail=name)


def _is_starved(goal: GoalView) -> bool:
    """The money is gone, and some work cannot start for that reason."""
    if has_money(goal):
        return False
    wanting = [task.number for task in goal.tasks if state_of(task) in _WANTING_A_JOB]
    if goal.wants_a_plan or goal.wants_acceptance or ProofView(goal).wants_the_pm:
        wanting.append(goal.number)
    return not all(map(goal.world.ledger.job_for, wanting))


def _phase_of(goal: GoalView, wait: Wait | None, states: list[TaskState]) -> Phase:
    if goal.is_over:
        return Phase.DONE if goal.is_complete else Phase.CANCELLED
    if wait and wait.reason is Reason.IN_LINE:
        return Phase.IN_LINE
    has_a_job = any(job.goal == goal.number for job in goal.world.ledger.jobs.values())
    is_busy = has_a_job or TaskState.LANDING in states or TaskState.WAITING in states
    if wait and not wait.until and (halt_of(goal) or not is_busy):
        return Phase.NEEDS_HUMAN
    if goal.wants_a_plan or not goal.is_published:
        return Phase.PLANNING
    is_stuck = TaskState.NEEDS_HUMAN in states and all(it in _STANDING_STILL for it in states)
    return Phase.NEEDS_HUMAN if is_stuck and not is_busy else Phase.BUILDING


def status_of_goal(goal: GoalView) -> GoalStatus:
    record, wait = goal.record, wait_of_goal(goal)
    tasks = tuple(status_of_task(task) for task in goal.tasks if not task.record.was_replaced)
    return GoalStatus(
        number=record.number,
        title=record.brief.title,
        phase=_phase_of(goal, wait, [task.state for task in tasks]),
        tasks=tasks,
        cost_usd=record.spent_usd,
        budget_usd=goal.budget_usd if record.budget_usd or goal.world.knows_the_config else 0,
        pull_request=goal.pull_request_number,
        wait=wait,
        proving=is_moving(goal) and ProofView(goal).is_wanted,
        pushes_to=record.pushes_to,
        no_early_starts_until=None if goal.is_over else paused_until(goal.world),
        started_at=record.started_at,
        ended_at=record.ended_at,
    )


def progress_of(goal: GoalView) -> Progress:
    memory = goal.world.ledger.memory
    return Progress(
        status=status_of_goal(goal),
        prd=goal.record.prd,
        plan=goal.record.plan,
        verdicts=goal.acceptance.verdicts if goal.acceptance else (),
        handover=_handover(goal.acceptance) if goal.acceptance else Handover(),
        unconfigured=goal.environment if ProofView(goal).is_proposed else None,
        failures=_failures(goal),
        runner_seconds=goal.record.runner_seconds,
        cost_by_role=goal.record.cost_by_role,
        setbacks={
            number: tuple(map(_in_a_line, task.setbacks))
            for number, task in goal.record.tasks.items()
            if task.setbacks
        },
        memory=Memory(
            architecture=_architecture_to_keep(goal),
            environment=goal.environment,
            lessons=memory.lessons,
            lessons_made=memory.lessons_made,
        ),
        decisions=tuple(goal.record.decisions),
        commits=commits_of(goal),
    )


def _handover(result: Accepted) -> Handover:
    replays = Counter(it.replay for it in result.rechecks)
    return Handover(
        how_to_run=result.how_to_run,
        left_out=result.left_out,
        evidence=result.evidence,
        earlier_held=replays[Replay.PASSED],
        earlier_skipped=replays[Replay.SKIPPED],
        earlier_failed=tuple(
            it for it in result.rechecks if it.replay in (Replay.FAILED, Replay.FLAKY)
        ),
    )


def progress_of_a_broken_goal(record: Goal, error: str) -> Progress:
    """From the ledger alone, since the rules that would say more are what has failed."""
    status = GoalStatus(
        number=record.number,
        title=record.brief.title,
        phase=Phase.NEEDS_HUMAN,
        cost_usd=record.spent_usd,
        wait=Wait(
            reason=Reason.GAVE_UP, who=record.owner, cause=Cause.CRASH, detail=excerpt(error)
        ),
        started_at=record.started_at,
    )
    return Progress(status=status, prd=record.prd, plan=record.plan)


def _failures(goal: GoalView) -> dict[int, tuple[CheckRun, ...]]:
    failures = {goal.number: ProofView(goal).failures}
    for task in goal.tasks:
        if task.record.last_review and not task.ending:
            runs = task.record.last_review.report.merge_check.runs
            failures[task.number] = tuple(run for run in runs if not run.passed)
    return {number: runs for number, runs in failures.items() if runs}


def _in_a_line(setback: str) -> str:
    """A failed check begins with `$` and its command, and its log follows."""
    first = setback.strip().partition("\n")[0]
    line = f"`{first[2:]}` fails." if first.startswith("$ ") else first
    return shortened(line, MAX_LINE)


def _architecture_to_keep(goal: GoalView) -> str:
    """With a line for each task that the summary has missed."""
    lines = [goal.architecture]
    for task in goal.tasks:
        if (
            task.record.is_merged
            and not task.record.summarised
            and (review := task.record.last_review)
        ):
            lines.append(f"{task.issue.title}: {', '.join(review.report.paths[:5])}")
    return excerpt("\n".join(lines), MAX_ARCHITECTURE)
