"""Tested trees only: tasks land in order, and each is tested on top of those ahead of it."""

from datetime import timedelta

from bot.core.derive.gate import approvals_for_any_patch, hold_on, may_change_protected_files
from bot.core.derive.stops import is_moving
from bot.core.derive.task import state_of, wait_of_task
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.jobs.review import Ahead
from bot.core.model.jobs.sync import SyncSpec
from bot.core.model.outbox import Key
from bot.core.model.progress import TaskState
from bot.core.model.results import Cause
from bot.core.model.snapshot import Rules
from bot.core.model.task import Enqueued, JustMerged
from bot.core.model.waits import Reason

SHOWS_WITHIN = timedelta(minutes=1)  # a merge, or an entry in GitHub's queue
UNSETTLED_KEEPS_ITS_PLACE = timedelta(minutes=3)
HOLDS_UP_AT_MOST = timedelta(minutes=10)  # to pass it costs each of the two a retest


def train_of(goal: GoalView) -> list[TaskView]:
    """The tasks that are to land on the goal's base, whichever goals they are of."""
    world, sharing = goal.world, goal.sharing_its_base
    return [
        world.goal(owner.number).task(place.task)
        for place in world.ledger.train
        for owner in sharing
        if place.task in owner.tasks
    ]


def ahead_of(task: TaskView) -> Ahead | None:
    """None if it is first, or is not in the train."""
    heads: dict[int, str] = {}
    for other in train_of(task.goal):
        if other is task:
            return Ahead(base=task.goal.base.commit, heads=heads) if heads else None
        if other.head and other.is_submitted and not other.ending:
            heads[other.number] = other.head
    return None


def is_first(task: TaskView) -> bool:
    return task.goal.world.ledger.place_of(task.number) is not None and not ahead_of(task)


def boards_for_its_review(task: TaskView) -> bool:
    """Its first test is the only one, if nothing but that review stands before its merge.

    Any other task boards when it is ready, or each behind it would be tested again when it left.
    """
    goal, pull_request = task.goal, task.pull_request
    rules = goal.world.ledger.settings.rules.get(goal.base.branch, Rules())
    if not goal.environment.checks or task.needs_queue or "merge_queue" in rules.names:
        return False
    if pull_request and (pull_request.draft or pull_request.lacks_review):
        return False
    if rules.approvals or task.record.people.objectors or hold_on(task):
        return False
    return not (any(approvals_for_any_patch(task)) or may_change_protected_files(task))


def keeps_its_place(task: TaskView) -> bool:
    if task.needs_queue or not task.is_submitted:
        return False
    if wait := wait_of_task(task):
        tip = task.record.branch.tip
        if wait.reason is Reason.UNSETTLED and tip and tip.unmergeable:
            return task.goal.world.now < tip.unmergeable.since + UNSETTLED_KEEPS_ITS_PLACE
        return wait.reason in (Reason.CI_EXPECTED, Reason.CI_RUNNING, Reason.UNREAD)
    state = state_of(task)
    return state is TaskState.LANDING or (state is TaskState.IN_REVIEW and task.job is not None)


def next_to_land(goal: GoalView) -> list[TaskView]:
    """The first of the train, if it is of this goal, and all that go to GitHub's merge queue."""
    return [
        task
        for task in (goal.tasks if is_moving(goal) else ())
        if (task.needs_queue or is_first(task)) and state_of(task) is TaskState.LANDING
    ]


def wants_a_retest(task: TaskView) -> bool:
    """It is approved, and was not tested on what it is going to land on."""
    if not task.review or task.job or not task.is_approved:
        return False
    if ahead := ahead_of(task):
        if not task.goal.environment.checks or _may_land_without_a_retest(task):
            return False
        landed = task.goal.landed_since(task.review.merge_check.base_commit)
        return landed is None or (*landed, *ahead.heads) != task.review.merge_check.ahead
    is_next = task.needs_queue or is_first(task)
    return is_next and state_of(task) is TaskState.LANDING and not _is_fit_to_land(task)


def must_be_updated(task: TaskView) -> bool:
    """Only a rule is reason enough, since a push restarts CI and can dismiss approvals."""
    review, rules = task.review, task.goal.rules
    if review and review.merge_check.needs_attributes:
        return True
    if review and review.merge_check.stacked and rules.methods[:1] == ("rebase",):
        return True  # or each rejected attempt would land as a commit
    if task.needs_queue:  # which brings it up to date itself
        return False
    if task.pull_request and task.pull_request.merge_state == "BEHIND":
        return task.pull_request.head == task.head
    is_current = (
        review is not None and review.merge_check.up_to_date and task.is_tested_on_todays_base
    )
    is_asked_for = rules.up_to_date or task.goal.environment.by_ci or task.goal.record.pushes_to
    return bool(is_asked_for) and not is_current


def _is_fit_to_land(task: TaskView) -> bool:
    is_tested = task.is_tested_on_todays_base or _may_land_without_a_retest(task)
    return is_tested and not must_be_updated(task)


def _may_land_without_a_retest(task: TaskView) -> bool:
    """GitHub's queue tests the result before the merge, and `merge-and-test` right after it."""
    goal, review, world = task.goal, task.review, task.goal.world
    if not (review and task.pull_request) or task.pull_request.merge_state == "DIRTY":
        return False
    merged = {n for it in goal.sharing_its_base for n, other in it.tasks.items() if other.is_merged}
    drift = world.snapshot.drifts.get((goal.base.branch, review.merge_check.base_commit or ""))
    if review.clashes_with or not (drift and merged.issuperset(review.merge_check.ahead)):
        return False
    if task.needs_queue:  # one with no required checks tests nothing, so it is the last resort
        return bool(goal.rules.required_checks) or Cause.MOVING_BASE in task.record.retries
    place = world.ledger.place_of(task.number)
    if not (world.config.busy_base == "merge-and-test" and place and place.was_outrun):
        return False
    return drift.paths is not None and drift.paths.isdisjoint(review.paths)


def is_ready_to_merge(task: TaskView) -> bool:
    """Of a task that is next to land, whether the factory has nothing left to wait for."""
    goal, review, pull_request = task.goal, task.record.last_review, task.pull_request
    if not (review and pull_request) or task.job:
        return False
    if not task.needs_queue and (is_merging(goal) or _is_syncing(goal)):
        return False
    if goal.base.branch not in goal.world.snapshot.settings.rules:
        return False
    # A rule may require QA's status, so a "no" from GitHub counts only after that is posted.
    if pull_request.merge_state != "CLEAN" and not goal.record.outbox.is_settled(review.key):
        return False
    return _is_fit_to_land(task)


def is_ready_to_push(task: TaskView) -> bool:
    """To the branch of a person's pull request, where it is the only work of the factory."""
    return not task.job and state_of(task) is TaskState.LANDING and _is_fit_to_land(task)


def is_objected_to(task: TaskView) -> bool:
    """A person has said, in one way or another, that it is not to land now."""
    goal, stage, people = task.goal, task.record.stage, task.record.people
    if people.open_requests or people.objectors or hold_on(task):
        return True
    wants_rework = isinstance(stage, Enqueued) and stage.wants_rework
    return wants_rework or goal.record.paused or goal.is_unlabelled


def is_merging(goal: GoalView) -> bool:
    """A merge is under way, so what GitHub shows of the base may be out of date already."""
    world = goal.world
    claims = (key for it in world.ledger.goals.values() for key in it.outbox.live_claims(world.now))
    stages = (task.stage for it in goal.sharing_its_base for task in it.tasks.values())
    return any(key.startswith(Key.MERGE) for key in claims) or any(
        isinstance(stage, JustMerged) for stage in stages
    )


def _is_syncing(goal: GoalView) -> bool:
    job = goal.world.ledger.job_for(goal.number)
    return job is not None and isinstance(job.spec, SyncSpec)
