"""The review job: the checks run on the tree that a merge would give, and QA judges the patch."""

from collections.abc import Iterator
from datetime import timedelta

from bot.core.derive import train
from bot.core.derive.attachments import attachments_for
from bot.core.derive.proof import ProofView
from bot.core.derive.task import state_of
from bot.core.derive.views import GoalView, TaskView, basis_of
from bot.core.model.checks import Blame, Leftovers
from bot.core.model.jobs.review import Reviewed, ReviewSpec, TriedPatch
from bot.core.model.messages import Message, MessageKind
from bot.core.model.outbox import Key
from bot.core.model.progress import TaskState
from bot.core.model.results import Cause, Failed
from bot.core.model.task import LastReview, Origin, QaApproval, Submitted
from bot.core.model.verdict import Feedback
from bot.core.update.branches import note_push, send_to_dev
from bot.core.update.early_starts import note_early_start
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, count_failure
from bot.core.update.lessons import note_rejections
from bot.core.update.outbox import say
from bot.core.update.retries import set_back
from bot.core.update.train import board, count_lost_race
from bot.frozen import digest


def _wanted(goal: GoalView) -> Iterator[Wanted]:
    """Retests come before any first review, in the order of the train."""
    places = [place.task for place in goal.world.ledger.train]
    for task in goal.tasks:
        if not task.is_submitted or task.record.branch.built_on:
            continue
        if state_of(task) is TaskState.IN_REVIEW and not _is_being_shown(task):
            yield Wanted((1, goal.number, task.record.priority), goal.number, task.number)
        elif train.wants_a_retest(task) and not train.is_merging(goal):
            place = places.index(task.number) if task.number in places else 0
            yield Wanted((0, place), goal.number, task.number)


def _is_being_shown(task: TaskView) -> bool:
    """The tick that posts its last review, or opens the pull request for that, may have died.

    A new review would then take the last one's place before anyone had seen it.
    """
    review, goal = task.record.last_review, task.goal
    claims = goal.record.outbox.live_claims(goal.world.now)
    return review is not None and (review.key in claims or Key.pull_request(task.number) in claims)


def _spec_for(goal: GoalView, issue: int) -> ReviewSpec:
    task, proof = goal.task(issue), ProofView(goal)
    record, approval = task.record, task.record.qa.approval
    assert task.head
    still_holds = approval and approval.basis == basis_of(task.text, goal.environment)
    return ReviewSpec(
        task=task.text,
        number=issue,
        started_from=record.branch.started_from,
        base_rules=goal.rule_names,
        borrowed=tuple(record.branch.borrowed),
        title=task.pull_request.title if task.pull_request else None,
        architecture=goal.architecture,
        overview=goal.record.overview,
        decisions=tuple(goal.record.decisions),
        requests=(*record.people.met_requests, *record.people.open_requests),
        environment=goal.environment,
        base_branch=goal.base.branch,
        branch=record.branch.name,
        head=task.head,
        approved_patch=approval.patch if approval and still_holds else None,
        earlier=record.qa.last_rejection,
        account=record.summary,
        green_trees=proof.green_trees,
        lessons=goal.world.ledger.memory.lessons,
        attachments=attachments_for(goal, task),
        may_squash=not goal.record.pushes_to,
        base_must_pass=not (proof.is_to_be_mended or record.origin is Origin.REPAIR),
        on_the_base=proof.of_todays_base,
        how_to_run=goal.how_to_run,
        needs_tests=not (
            record.origin is Origin.SYNC or record.origin.mends_the_base or goal.record.pushes_to
        ),
        without_the_change=record.qa.without_the_change,
        update=any(it is task for it in train.next_to_land(goal)) and train.must_be_updated(task),
    )


def _on_start(goal: GoalView, job: JobOf[ReviewSpec]) -> ReviewSpec:
    """Tasks board in the order in which their reviews begin, as they will end in that order."""
    task = goal.task(job.issue)
    if train.boards_for_its_review(task):
        board(task)
    return job.spec.model_copy(update={"ahead": train.ahead_of(task)})


def _on_result(goal: GoalView, job: JobOf[ReviewSpec], report: Reviewed) -> None:
    spec, task = job.spec, goal.task(job.issue)
    record, basis = task.record, basis_of(spec.task, spec.environment)
    is_retest = record.last_review is not None and record.last_review.report.approved
    is_new_head = not record.last_review or record.last_review.report.merge_check.head != spec.head
    record.last_review = LastReview(
        report=report.model_copy(update={"on_the_base": None}),
        basis=basis,
        key=_key_for(task, report, job),
    )
    _follow_the_base(goal, report)
    record.branch.started_from = report.started_from or record.branch.started_from
    if names := ", ".join(report.absent_ci):
        message = Message(
            place=goal.number, kind=MessageKind.ABSENT_CI, detail=names, who=goal.record.owner
        )
        say(goal.record, f"absent-ci/{digest(names)}", message)
    _keep_verdicts(task, report, basis)
    carried_over = record.stage.carried_over if isinstance(record.stage, Submitted) else None
    if carried_over and is_new_head:
        has_failed = not report.merge_check.passed and report.merge_check.blame is not Blame.BASE
        note_early_start(goal.world, wasted=has_failed and carried_over.has_new_blockers)
    if report.merge_check.head != spec.head:
        _take_update(task, spec.head, report.merge_check.head)
    if not report.approved:
        if task.review:  # else the branch or the task has changed since, and nobody is to blame
            _send_back(task, report)
        return
    if job.bound_at and not is_retest:
        goal.world.ledger.durations.review = goal.world.now - job.bound_at
    is_outrun = _is_outrun(task, report)
    if place := goal.world.ledger.place_of(task.number):
        place.was_outrun |= is_outrun
    if spec.update or (is_retest and is_outrun):
        count_lost_race(task)


def _keep_verdicts(task: TaskView, report: Reviewed, basis: str) -> None:
    qa = task.record.qa
    if report.fail_first and report.patch:
        qa.without_the_change = TriedPatch(patch=report.patch, fail_first=report.fail_first)
    if report.judgement and qa.last_rejection and not report.approved:
        note_rejections(task, qa.last_rejection, report.judgement)
    if report.judgement:
        qa.last_rejection = None if report.approved else report.judgement
    if report.judgement and report.approved:
        qa.approval = QaApproval(patch=report.patch, basis=basis)


def _is_outrun(task: TaskView, report: Reviewed) -> bool:
    """Whether something other than the train has moved the base while the checks ran."""
    goal = task.goal
    if not task.review or task.is_tested_on_todays_base or train.is_merging(goal):
        return False
    return goal.landed_since(report.merge_check.base_commit) is None


def _follow_the_base(goal: GoalView, report: Reviewed) -> None:
    proof = goal.record.proof
    if report.approved and report.merge_check.leftovers != Leftovers():
        proof.leftovers = report.merge_check.leftovers
    if report.on_the_base and report.on_the_base.environment_id == goal.environment_id:
        proof.tree = report.on_the_base.tree


def _key_for(task: TaskView, report: Reviewed, job: JobOf[ReviewSpec]) -> str:
    """A review that says what the last one said is not shown again. Any other is, even if an
    earlier one said the same: `factory/qa` has to be able to change back."""
    last = task.record.last_review
    if last and _what_it_says(last.report) == _what_it_says(report):
        return last.key
    key = Key.review(task.number, report.merge_check.head, approved=report.approved)
    writes = task.goal.record.outbox.writes
    return f"{key}/{job.id}" if key in writes or Key.verdict(key) in writes else key


def _what_it_says(report: Reviewed) -> object:
    merge_check = report.merge_check
    if report.approved:
        return merge_check.head
    failures = [(run.command, run.blame) for run in merge_check.runs if not run.passed]
    return merge_check.head, merge_check.conflicts, failures, report.lacks_tests, report.judgement


def _take_update(task: TaskView, old_head: str, new_head: str) -> None:
    note_push(task.record, new_head)
    stage = task.record.stage
    if isinstance(stage, Submitted) and stage.head in (old_head, new_head):
        task.record.stage = Submitted(head=new_head, is_update=True)


def _send_back(task: TaskView, report: Reviewed) -> None:
    merge_check = report.merge_check
    if merge_check.blame is Blame.BASE:
        return  # there is nothing for the dev agent to do
    fails_on_unseen_code = task.is_new_to_its_agent and not merge_check.passed
    feedback = Feedback(
        merge_check=merge_check,
        judgement=report.judgement,
        evidence=report.evidence_against,
        fail_first=report.fail_first if report.lacks_tests else None,
    )
    send_to_dev(task, feedback)
    if merge_check.tree is None or merge_check.blame is Blame.TOGETHER or fails_on_unseen_code:
        cause = Cause.CONFLICT
        task.goal.world.ledger.turns[task.number] = merge_check.conflicts or report.paths
    else:
        cause = Cause.RED_BASE if merge_check.blame is Blame.BASE_TOO else Cause.BOUNCE
    set_back(task.goal, task.record, cause, _reasons(report))


def _reasons(rejection: Reviewed) -> str:
    conflicts = ", ".join(rejection.merge_check.conflicts)
    lines = [f"It conflicts with what has landed, in {conflicts}."] if conflicts else []
    lines += (f"$ {run.command}\n{run.log}" for run in rejection.merge_check.runs if not run.passed)
    if rejection.lacks_tests:
        lines.append(
            "It has no test that fails without it, and `fail_first: require` asks for one."
        )
    if judgement := rejection.judgement:
        lines += (finding.problem for finding in judgement.findings)
        lines += (
            f"{it.evidence} Not met: {it.criterion}" for it in judgement.criteria if not it.met
        )
    return "\n".join(lines)


def _on_failure(goal: GoalView, job: JobOf[ReviewSpec], failure: Failed) -> None:
    if failure.cause is Cause.OUT_OF_BUDGET:  # a model was needed, so QA approved another patch
        goal.record.tasks[job.issue].qa.approval = None
    count_failure(goal, job, failure)


KIND = JobKind(
    time_limit=timedelta(minutes=240),
    wanted=_wanted,
    spec_for=_spec_for,
    on_start=_on_start,
    on_result=_on_result,
    on_failure=_on_failure,
)
