"""How a goal's plan stands to its tasks and their sub-issues."""

from collections.abc import Mapping, Sequence

from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.outbox import Key
from bot.core.model.snapshot import SubIssue
from bot.frozen import digest
from bot.plans.graph import waves
from bot.plans.model import Plan, Prd, Story


def kept_stories(goal: GoalView) -> tuple[Story, ...]:
    """Those that a new plan keeps, because they have landed or are under way."""
    record = goal.record
    started = {task.record.id for task in goal.tasks if task.has_started}
    started.update(record.reverts, record.repairs)
    stories = goal.record.plan.stories if goal.record.plan else ()
    kept = [story for story in stories if story.passes or story.id in started]
    return with_ids(kept, {story.id: story.id for story in kept})


def with_ids(stories: Sequence[Story], ids: Mapping[str, str]) -> tuple[Story, ...]:
    """Under their new `ids`. A dependency that has none is left out."""
    return tuple(
        story.model_copy(
            update={
                "id": ids[story.id],
                "depends_on": tuple(ids[id_] for id_ in story.depends_on if id_ in ids),
            }
        )
        for story in stories
    )


def may_publish(goal: GoalView) -> bool:
    """A first PRD is shown with commands that work, and may be planned again until then."""
    if goal.wants_a_plan:
        return False
    record = goal.record
    return not record.prd or record.has_sub_issues or ProofView(goal).lets_work_start


def prd_key(prd: Prd) -> str:
    return f"prd/{digest(prd)}"


def stories_without_a_task(goal: GoalView, plan: Plan) -> list[Story]:
    ids = {task.id for task in goal.record.tasks.values()}
    return [it for wave in waves(plan) for it in wave if not (it.passes or it.id in ids)]


def sub_issue_of(goal: GoalView, story_id: str) -> SubIssue | None:
    """None until GitHub shows it."""
    return goal.issue.sub_issues.get(goal.record.outbox.receipt(Key.sub_issue(story_id)) or 0)


def missing_blockers(goal: GoalView, story: Story, issue: SubIssue) -> list[int]:
    """The ids of the sub-issues that `issue` is still to be linked to."""
    needed = {it.id for id_ in story.depends_on if (it := sub_issue_of(goal, id_))}
    return sorted(needed - {blocker.id for blocker in issue.blockers})
