"""What a writer has said that is no command, until a model has read it."""

from datetime import datetime

from bot.core.model.brief import Attachment
from bot.frozen import Frozen


class Remark(Frozen):
    key: str  # of its comment
    place: int  # the issue or pull request that it is on
    about: int  # the goal or task
    by: str
    at: datetime
    text: str
    is_a_question: bool = False  # it was asked with `/factory ask`, and so changes nothing
    may_only_hold: bool = False  # it has been acted on already, as an answer or an approval
    attachments: tuple[Attachment, ...] = ()
