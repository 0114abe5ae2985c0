"""What people ask of a goal's own pull request becomes a task, which answers their threads."""

from collections.abc import Sequence

from bot.core.derive.views import GoalView
from bot.core.model.brief import ChangeRequest
from bot.core.model.messages import Message, MessageKind
from bot.core.update.outbox import say
from bot.core.update.plans import add_stories
from bot.plans.model import Story


def add_review_story(goal: GoalView, writer: str, requests: Sequence[ChangeRequest]) -> None:
    branch = goal.record.branch
    assert branch
    criteria = tuple(f"{it.place}: {it.text}" if it.path else it.text for it in requests if it.text)
    if criteria:
        story = Story(
            id="review",
            title=f"Make the changes that {writer} asked for",
            description=f"They are from the review of #{branch.pull_request_number}.",
            acceptance_criteria=criteria,
        )
        (id_,) = add_stories(goal, [story])
        branch.reviewer = writer
        branch.threads[id_] = [it.thread for it in requests if it.thread]


def answer_threads(goal: GoalView) -> None:
    branch = goal.record.branch
    if not (branch and branch.pull_request_number):
        return
    for task in goal.record.tasks.values():
        for thread in branch.threads.pop(task.id, ()) if task.is_merged else ():
            message = Message(
                place=branch.pull_request_number,
                kind=MessageKind.THREAD_ANSWER,
                detail=f"Done in #{task.number}. {task.summary}",
                thread=thread,
            )
            say(goal.record, f"thread/{thread}/{task.number}", message)
