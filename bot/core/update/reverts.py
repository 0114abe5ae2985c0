"""Taking landed work out again, with what depends on it. One task does it, through the gate."""

from collections.abc import Collection, Mapping, Sequence

from bot.core.derive.landed import commits_of
from bot.core.derive.task import status_of_task
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.brief import Brief
from bot.core.model.errand import Opening, Past, Talk
from bot.core.model.messages import Acknowledgement, Message, MessageKind
from bot.core.model.progress import TaskState, TaskStatus
from bot.core.model.revert import Landing, Revert
from bot.core.model.snapshot import Comment
from bot.core.model.task import Dropped
from bot.core.update.follow_ups import have_opened
from bot.core.update.outbox import say
from bot.core.update.plans import add_stories
from bot.core.update.retries import start_afresh
from bot.plans.model import Plan, Story


def revert(goal: GoalView, comment: Comment, reason: str) -> Acknowledgement | None:
    assert comment.writer
    if isinstance(errand := goal.record.errand, Talk):
        return _revert_finished_work(goal, comment, reason, errand.past)
    named = [comment.about] if comment.about in goal.record.tasks else list(goal.record.tasks)
    if not (story := add_revert(goal, named, comment.writer, reason)):
        return Acknowledgement(MessageKind.NOTHING_TO_REVERT)
    return Acknowledgement(MessageKind.REVERTING, _listed(goal.record.reverts[story]))


def add_revert(goal: GoalView, named: Collection[int], by: str | None, reason: str) -> str | None:
    """The id of its story, if any of that work has landed. What has not is dropped."""
    record = goal.record
    tasks = [it for it in map(status_of_task, goal.tasks) if not it.is_upkeep]
    affected = _with_dependents(named, tasks)
    kept = [it for it in affected if not record.tasks[it.number].reverted_by]
    if not (landings := _landings(kept, commits_of(goal))):
        return None
    taken_out = Revert(goal=goal.number, landings=landings, by=by, reason=reason)
    (story,) = add_stories(goal, [_story_for(taken_out)])
    record.reverts[story] = taken_out
    for task in (goal.task(it.number) for it in kept):
        if task.record.is_merged:
            task.record.reverted_by = story
        elif not task.ending:
            task.record.stage = Dropped(why="reverted")
            start_afresh(task.record)
    return story


def _revert_finished_work(
    goal: GoalView, comment: Comment, reason: str, past: Past | None
) -> Acknowledgement | None:
    if not past:
        return Acknowledgement(MessageKind.NOTHING_TO_REVERT)
    assert comment.writer
    task = None if comment.place == past.goal else past.task_at(comment.place)
    own = [it for it in past.tasks if not it.is_upkeep or it is task] or past.tasks
    affected = _with_dependents([task.number], own) if task else own
    if past.commits:  # a merged task that has none was reverted before its goal ended
        affected = [it for it in affected if it.number in past.commits]
    if not (landings := _landings(affected, past.commits)):
        return Acknowledgement(MessageKind.NOTHING_TO_REVERT)
    numbers = {it.task for it in landings}
    requirements = tuple(
        text for text, tasks in past.requirements.items() if not task or numbers.intersection(tasks)
    )
    taken_out = Revert(
        goal=past.goal,
        landings=landings,
        requirements=requirements,
        by=comment.writer,
        reason=reason,
    )
    story = _story_for(taken_out)
    plan = Plan(title=story.title, stories=(story,))
    brief = Brief(title=story.title, text=story.description, plan=plan)
    have_opened(goal, comment, Opening(brief=brief, owner=comment.writer, revert=taken_out))
    return None


def _with_dependents(named: Collection[int], tasks: Sequence[TaskStatus]) -> Sequence[TaskStatus]:
    found = set(named)
    while more := {it.number for it in tasks if found.intersection(it.blocked_by)} - found:
        found |= more
    return [it for it in tasks if it.number in found]


def _landings(tasks: Sequence[TaskStatus], commits: Mapping[int, str]) -> tuple[Landing, ...]:
    merged = [it for it in tasks if it.state is TaskState.MERGED and it.ended_at]
    merged.sort(key=lambda it: str(it.ended_at))
    return tuple(
        Landing(
            task=it.number,
            title=it.title,
            commit=commits.get(it.number),
            pull_request=it.pull_request,
        )
        for it in reversed(merged)
    )


def _listed(taken_out: Revert) -> str:
    return ", ".join(f"#{it.task} ({it.title})" for it in taken_out.landings)


def _story_for(taken_out: Revert) -> Story:
    numbers = ", ".join(f"#{it.task}" for it in taken_out.landings)
    asker = f"{taken_out.by} asked for this. " if taken_out.by else ""
    return Story(
        id="revert",
        title=f"Revert {numbers}",
        description=f"Take out, in this order: {_listed(taken_out)}. They are of goal"
        f" #{taken_out.goal}. {asker}{taken_out.reason}".strip(),
        acceptance_criteria=(
            "What those tasks changed is undone, and all other work still works.",
        ),
        priority=0,
    )


def follow_revert(task: TaskView) -> None:
    """Once it has landed, say what was taken out, and retire the scenarios that relied on it."""
    goal, ledger, key = task.goal.record, task.goal.world.ledger, f"reverted/{task.number}"
    if not ((taken_out := goal.reverts.get(task.record.id)) and task.ending):
        return
    if task.ending is not TaskState.MERGED:  # it was skipped, so that work stays
        for other in goal.tasks.values():
            other.reverted_by = None if other.reverted_by == task.record.id else other.reverted_by
        return
    is_on_its_way = goal.branch and taken_out.goal != goal.number and not task.goal.is_complete
    if is_on_its_way or key in goal.outbox.messages or key in goal.outbox.writes:
        return
    retired = [
        it
        for it in ledger.memory.scenarios
        if it.requirement.goal == taken_out.goal and it.requirement.text in taken_out.requirements
    ]
    scenarios = tuple(it for it in ledger.memory.scenarios if it not in retired)
    ledger.memory = ledger.memory.model_copy(update={"scenarios": scenarios})
    lines = [
        f"{_listed(taken_out)}.",
        *(f"- No longer checked: {it.requirement.text}" for it in retired),
    ]
    say(goal, key, Message(place=goal.number, kind=MessageKind.REVERTED, detail="\n".join(lines)))
