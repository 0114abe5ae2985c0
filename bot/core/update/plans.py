"""A goal's way from a proposed plan to published tasks."""

from collections.abc import Sequence
from itertools import chain, count

from bot.core.derive import stories
from bot.core.derive.views import GoalView
from bot.core.model.goal import (
    FollowUps,
    Goal,
    GoalBranch,
    Proposed,
    Published,
    Publishing,
    Unplanned,
)
from bot.core.model.task import BRANCH_PREFIX, Dropped, HumanReview, Origin, Task, TaskBranch, Todo
from bot.core.model.verdict import Feedback
from bot.plans.model import Plan, Prd, Story


def take_plan(goal: GoalView, plan: Plan, prd: Prd | None) -> None:
    """A new plan keeps what has landed or is under way, and replaces the rest."""
    record = goal.record
    overview = plan.overview or record.overview
    kept = Plan(title=plan.title, stories=stories.kept_stories(goal), overview=overview)
    for task in goal.tasks:
        origin = task.record.origin
        if not (task.has_started or origin is Origin.ADDED or origin.mends_the_base):
            task.record.stage = Dropped(why="replaced")
    record.stage = Proposed(plan=kept, prd=prd or record.prd, at=goal.world.now)
    add_stories(goal, plan.stories)
    if prd:
        record.architecture.updated = None
    record.verdict = record.guidance = None
    record.follow_ups = FollowUps()
    record.proof.decisions_weighed, record.proof.proposal_tried = len(record.decisions), False
    record.stop_count += 1  # a new plan is a new question


def add_stories(goal: GoalView, new: Sequence[Story]) -> list[str]:
    """The ids that they got: one that an earlier task had is not used again."""
    record, stage = goal.record, goal.record.stage
    assert not isinstance(stage, Unplanned)
    ids = {story.id: story.id for story in stage.plan.stories}
    taken = {*ids, *(task.id for task in record.tasks.values())}
    for story in new:
        variants = (f"{story.id}-{number}" for number in count(2))
        ids[story.id] = next(id_ for id_ in chain([story.id], variants) if id_ not in taken)
        taken.add(ids[story.id])
    added = stories.with_ids(new, ids)
    plan = stage.plan.model_copy(update={"stories": stage.plan.stories + added})
    if isinstance(stage, Proposed):
        record.stage = Proposed(plan=plan, prd=stage.prd, at=stage.at)
    else:
        record.stage = Publishing(plan=plan, prd=stage.prd)
    return [story.id for story in added]


def approve_plan(goal: GoalView, proposal: Proposed) -> None:
    _choose_where_to_land(goal)
    if not goal.has_landed:
        goal.record.started_from = goal.world.snapshot.base.commit
    goal.record.stage = Publishing(plan=proposal.plan, prd=proposal.prd)


def _choose_where_to_land(goal: GoalView) -> None:
    """Only for a goal that is moving, so the config that says where it lands is a sound one."""
    record = goal.record
    is_open = not (record.branch or record.errand or any(task.has_started for task in goal.tasks))
    if is_open and goal.world.config.land == "goal-branch":
        goal.record.branch = GoalBranch(name=f"{BRANCH_PREFIX}goal-{goal.number}")


def advance_plan(goal: GoalView) -> None:
    if isinstance(goal.record.stage, Proposed):
        _choose_where_to_land(goal)  # a task that a person adds does not wait for the approval
        if not goal.world.config.approve_plan:
            approve_plan(goal, goal.record.stage)
    if isinstance(goal.record.stage, Publishing) and stories.may_publish(goal):
        _make_tasks(goal, goal.record.stage)


def _make_tasks(goal: GoalView, stage: Publishing) -> None:
    """Blockers cannot be set on creation, so no task exists until every link has been seen."""
    record = goal.record
    if stage.prd and not record.outbox.is_settled(stories.prd_key(stage.prd)):
        return
    tasks = {}
    for story in stories.stories_without_a_task(goal, stage.plan):
        issue = stories.sub_issue_of(goal, story.id)
        if issue is None or stories.missing_blockers(goal, story, issue):
            return
        tasks[issue.number] = Task(
            number=issue.number,
            id=story.id,
            origin=_origin_of(story, record),
            priority=story.priority,
            engine=story.engine,
            branch=TaskBranch.for_task(issue.number),
            people=HumanReview(objectors=list(record.held_by)),
        )
    for task in tasks.values():
        if failures := record.repairs.get(task.id):
            task.stage = Todo(
                feedback=Feedback.of_ci_on(goal.base.commit, goal.base.tree, failures)
            )
    record.tasks |= tasks
    record.stage = Published(plan=stage.plan, prd=stage.prd)


def _origin_of(story: Story, goal: Goal) -> Origin:
    branch = goal.branch
    if story.id in goal.reverts:
        return Origin.REVERT
    if story.id in goal.repairs:
        return Origin.REPAIR
    if branch and story.id == branch.sync_story:
        return Origin.SYNC
    return Origin.REVIEW if branch and story.id in branch.threads else Origin.STORY
