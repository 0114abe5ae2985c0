"""New goals that the factory opens, to follow up a finished one or to take its work out."""

from bot.core.derive.views import GoalView
from bot.core.model.brief import Brief, Document
from bot.core.model.errand import Opening, Past
from bot.core.model.messages import Acknowledgement, MessageKind
from bot.core.model.snapshot import Comment
from bot.plain_text import shortened

MAX_TITLE = 80


def follow_up(
    goal: GoalView, comment: Comment, text: str, past: Past | None
) -> Acknowledgement | None:
    """The reply comes when the goal has been opened."""
    if not past:
        return Acknowledgement(MessageKind.NOT_A_GOAL)
    assert comment.writer
    wish = " ".join(text.split())
    title = shortened(wish, MAX_TITLE)
    origin = f"This follows up #{past.goal}. {comment.writer} asked for it on #{comment.place}."
    name = f"The PRD of #{past.goal}, which this goal follows up"
    context = (Document(name=name, text=past.prd.model_dump_json(indent=2)),) if past.prd else ()
    brief = Brief(title=f"Follow-up: {title}", text=f"{text}\n\n{origin}", context=context)
    opening = Opening(
        brief=brief, owner=comment.writer, decisions=past.decisions, attachments=comment.attachments
    )
    have_opened(goal, comment, opening)
    return None


def have_opened(goal: GoalView, comment: Comment, opening: Opening) -> None:
    goal.record.openings[f"open/{comment.key}"] = opening
