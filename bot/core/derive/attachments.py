"""The images that writers have shown, for a goal's planner or for the agents of one task."""

from bot.core.derive.views import GoalView, TaskView
from bot.core.model.brief import Attachment
from bot.scan.images import images_in


def attachments_for(goal: GoalView, task: TaskView | None = None) -> tuple[Attachment, ...]:
    record = goal.record
    texts = {} if record.by_stranger or record.pushes_to else {goal.number: record.brief.text}
    if task and task.number != goal.number and not task.record.by_stranger:
        texts[task.number] = task.issue.body
    found = [
        Attachment(url=url, source=f"/issues/{number}", about=number)
        for number, text in texts.items()
        for url in images_in(text)
    ]
    found += (it for it in record.attachments if it.about in (goal.number, task and task.number))
    return tuple({it.url: it for it in found}.values())
