"""With `land: goal-branch`, tasks land on one branch, which has to keep up with the default one."""

from bot.core.derive.views import GoalView


def wants_sync(goal: GoalView) -> bool:
    branch, world = goal.record.branch, goal.world
    if not branch or not goal.is_published:
        return False
    if not goal.base.commit:
        return True
    is_landing = any(place.task in goal.record.tasks for place in world.ledger.train)
    is_mending = any(task.record.id == branch.sync_story and not task.ending for task in goal.tasks)
    if is_landing or is_mending:
        return False
    if absorbed_commit(goal) or branch.is_stale:
        return True
    if branch.synced == world.snapshot.base.commit:
        return False
    if goal.pull_request:  # people are reviewing it, and a push could dismiss their approval
        return goal.pull_request.merge_state in ("BEHIND", "DIRTY")
    # Once for each task that ends, or a busy default branch would keep the goal from its end.
    return branch.synced_with != ended_tasks(goal)


def ended_tasks(goal: GoalView) -> int:
    return sum(task.ending is not None for task in goal.tasks)


def absorbed_commit(goal: GoalView) -> str | None:
    """One of the default branch that a task has merged, which squashing has hidden from git."""
    branch = goal.record.branch
    for task in goal.record.tasks.values():
        if branch and task.id == branch.sync_story and task.is_merged:
            return branch.unmerged
    return None
