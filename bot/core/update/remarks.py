"""What a writer says that is no command: a model reads it, and the factory acts on its reading.

The model only chooses among what the writer could have done with a command. Agents get the
writer's own words.
"""

from bot.core.derive.budget import may_consult
from bot.core.derive.goal import progress_of
from bot.core.derive.views import GoalView
from bot.core.model.brief import ChangeRequest, Document
from bot.core.model.commands import asks_to_hold
from bot.core.model.errand import Past, Talk
from bot.core.model.jobs.listen import Reading
from bot.core.model.messages import Acknowledgement, Message, MessageKind
from bot.core.model.snapshot import Comment
from bot.core.model.talk import Remark
from bot.core.model.work import Asking
from bot.core.update import answers
from bot.core.update.follow_ups import follow_up
from bot.core.update.lessons import note_teaching
from bot.core.update.outbox import say
from bot.scan.logs import excerpt

MAX_REMARK = 10_000  # characters
MAX_KEPT = 1_000
KEPT_COMMENTS = 6
_BOT = "the bot"


def have_it_read(
    goal: GoalView,
    comment: Comment,
    text: str,
    *,
    is_a_question: bool = False,
    may_only_hold: bool = False,
) -> None:
    assert comment.writer
    remark = Remark(
        key=comment.key,
        place=comment.place,
        about=comment.about,
        by=comment.writer,
        at=comment.at,
        text=excerpt(text, MAX_REMARK),
        is_a_question=is_a_question,
        may_only_hold=may_only_hold,
        attachments=comment.attachments,
    )
    goal.record.unread.append(remark)
    show_as_seen(goal, comment)


def show_as_seen(goal: GoalView, comment: Comment) -> None:
    if comment.reaction_target:
        goal.record.to_react_to.append(comment.reaction_target)


def ask(goal: GoalView, comment: Comment, question: str) -> Acknowledgement | None:
    if not question:
        return Acknowledgement(MessageKind.NO_QUESTION)
    if not goal.world.config.has_qa_agent:
        return Acknowledgement(MessageKind.NO_MODEL)
    have_it_read(goal, comment, question, is_a_question=True)
    return None


def give_up_without_a_model(goal: GoalView) -> None:
    """The money has run out since, or the config has changed."""
    record, ledger = goal.record, goal.world.ledger
    if not may_consult(goal):
        record.teachings = []
        for remark in () if ledger.job_for(goal.number, beside=True) else list(record.unread):
            take_reading(goal, remark, None)


def take_reading(
    goal: GoalView, remark: Remark, reading: Reading | None, problem: str = ""
) -> None:
    """With no reading, the remark may have been a hold, and so is taken for one."""
    record = goal.record
    record.unread.remove(remark)
    comment = Comment(
        key=remark.key,
        place=remark.place,
        about=remark.about,
        at=remark.at,
        writer=remark.by,
        attachments=remark.attachments,
    )
    wished = _with_what_it_replies_to(goal, remark)
    _keep_in_mind(goal, remark, reading.answer if reading else "")
    may_act = not remark.is_a_question
    is_outright = asks_to_hold(remark.text, is_an_answer=True)  # whatever the model makes of it
    is_a_hold = reading is None or reading.holds_the_merge or is_outright
    is_held = may_act and is_a_hold and hold(goal, comment)
    if reading is None:
        kind = MessageKind.CANNOT_READ if problem else MessageKind.UNREAD
        replies = [Acknowledgement(kind, problem)]
    elif remark.may_only_hold:
        replies = []
    else:
        replies = [Acknowledgement(MessageKind.ANSWER, reading.answer)] if reading.answer else []
        if may_act and reading.is_a_wish and (done := wish(goal, comment, wished, reading.task)):
            replies.append(done)
    if is_held:
        replies.append(Acknowledgement(MessageKind.HELD))
    if replies:
        first, *more = replies
        message = Message(
            place=remark.place, kind=first.kind, detail=first.detail, also=tuple(more)
        )
        say(record, f"reply/{remark.key}", message)


def _with_what_it_replies_to(goal: GoalView, remark: Remark) -> str:
    """A wish such as "Yes, do that" means nothing without the answer before it."""
    match goal.record.conversation:
        case [*_, asked, answer] if (asked.name, answer.name) == (_speaker(remark), _BOT):
            before = f"They had asked: {asked.text}\n\nThe bot had answered: {answer.text}"
            return f"{remark.text}\n\n{before}"
    return remark.text


def _speaker(remark: Remark) -> str:
    return f"{remark.by} on #{remark.place}"


def _keep_in_mind(goal: GoalView, remark: Remark, answer: str) -> None:
    said = {_speaker(remark): remark.text, _BOT: answer}
    new = (Document(name=who, text=excerpt(text, MAX_KEPT)) for who, text in said.items() if text)
    goal.record.conversation = [*goal.record.conversation, *new][-KEPT_COMMENTS:]


def hold(goal: GoalView, comment: Comment) -> bool:
    """False if nothing there is left to merge."""
    assert comment.writer
    held = [task for task in answers.tasks_at(goal, comment) if not task.ending]
    for task in held:
        answers.add_objector(task.record.people, comment.writer)
    is_for_all = comment.place == goal.number and not goal.record.errand
    if is_for_all and comment.writer not in goal.record.held_by:
        goal.record.held_by.append(comment.writer)
    return is_for_all or bool(held)


def wish(
    goal: GoalView, comment: Comment, text: str, task: int | None = None
) -> Acknowledgement | None:
    """It goes to the dev agent of an unfinished task, else to the planner or a new goal."""
    record, number = goal.record, comment.about if comment.about in goal.record.tasks else task
    assert comment.writer
    if isinstance(record.errand, Talk):
        return follow_up(goal, comment, text, record.errand.past)
    is_open = number in record.tasks and not goal.task(number).ending
    if record.errand and not is_open:
        return follow_up(goal, comment, text, Past.of(progress_of(goal)))
    if comment.place != comment.about and (is_open or comment.about == goal.number):
        answers.request_changes(goal, comment, [ChangeRequest(by=comment.writer, text=text)])
        return Acknowledgement(MessageKind.PASSED_ON, "the dev agent")
    if comment.about == goal.number and isinstance(record.stop, Asking):
        answers.answer(goal, record, comment, text)
        return Acknowledgement(MessageKind.PASSED_ON, "the planner")
    if number and is_open:
        answers.answer(goal, record.tasks[number], comment, text)
        return Acknowledgement(MessageKind.PASSED_ON, f"the dev agent of #{number}")
    note_teaching(goal, comment, text)
    return answers.replan(goal, text)
