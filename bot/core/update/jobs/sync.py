"""The sync job: a goal's branch is made, or the default branch is merged into it."""

from datetime import timedelta

from bot.core.derive.goal_branch import absorbed_commit, ended_tasks, wants_sync
from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.checks import MergeCheck
from bot.core.model.jobs.sync import Synced, SyncSpec
from bot.core.model.results import Cause
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal
from bot.core.update.plans import add_stories
from bot.core.update.retries import set_back
from bot.core.update.rewrites import follow_replay
from bot.plans.model import Story


def _wanted(goal: GoalView) -> list[Wanted]:
    return for_the_goal(goal, when=wants_sync(goal) and not goal.wants_a_plan)


def _spec_for(goal: GoalView, issue: int) -> SyncSpec:
    return SyncSpec(
        base_branch=goal.world.snapshot.base.branch,
        branch=goal.base.branch,
        environment=goal.environment,
        last_synced=goal.record.branch.synced if goal.record.branch else None,
        absorbed=absorbed_commit(goal),
        green_trees=ProofView(goal).green_trees,
    )


def _on_result(goal: GoalView, job: JobOf[SyncSpec], result: Synced) -> None:
    branch = goal.record.branch
    assert branch
    branch.synced, branch.unmerged, branch.sync_story = result.commit, None, None
    branch.synced_with, branch.is_stale = ended_tasks(goal), False
    goal.record.seen[job.spec.base_branch] = result.commit
    if result.replayed:
        follow_replay(goal.record, result.replayed)
    if result.commit == goal.world.snapshot.base.commit:
        goal.record.retries.pop(Cause.MOVING_BASE, None)
    elif goal.pull_request:
        set_back(goal, goal.record, Cause.MOVING_BASE, "")
    if not goal.base.commit:
        set_back(goal, goal.record, Cause.UNSEEN, f"The branch {branch.name}")
    if result.trouble:
        story = _story_to_mend(result.trouble, goal.world.snapshot.base.branch)
        (branch.sync_story,) = add_stories(goal, [story])
        branch.unmerged = result.commit
        set_back(goal, goal.record, Cause.CONFLICT, story.description)


def _story_to_mend(trouble: MergeCheck, default: str) -> Story:
    failed = (run.command for run in trouble.runs if not run.passed)
    return Story(
        id="sync",
        title=f"Bring in what has landed on {default}",
        description=f"`{default}` has moved on and does not fit this feature's branch. It has"
        " been merged into your files. Make the two work together, and change nothing else."
        f"\n\nAt issue: {', '.join([*trouble.conflicts, *failed])}",
        acceptance_criteria=(f"What `{default}` changed and what this feature adds both stay.",),
        priority=0,
    )


KIND = JobKind(
    time_limit=timedelta(minutes=190), wanted=_wanted, spec_for=_spec_for, on_result=_on_result
)
