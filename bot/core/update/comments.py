"""What writers say on a goal, its tasks and their pull requests. Each comment is heard once."""

import re
from datetime import timedelta

from bot.core.derive.budget import may_consult
from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.brief import ChangeRequest
from bot.core.model.commands import Command, Verb, asks_to_hold, command_in, own_words
from bot.core.model.errand import Talk
from bot.core.model.goal import Work
from bot.core.model.messages import Acknowledgement, Message, MessageKind
from bot.core.model.outbox import Key
from bot.core.model.snapshot import Comment, PeerReview, is_bot
from bot.core.model.task import HumanApproval, HumanReview
from bot.core.model.work import Asking, GaveUp
from bot.core.update import answers, remarks
from bot.core.update.commands import obey
from bot.core.update.outbox import say, try_refused_writes_again

AFTERTHOUGHTS_WITHIN = timedelta(minutes=10)
MAX_ATTACHMENTS = 40

_ADDRESS = re.compile(r"@[\w-]+")


def hear_comments(goal: GoalView) -> None:
    record = goal.record
    record.to_react_to = [
        it for it in record.to_react_to if not record.outbox.is_settled(Key.reaction(it))
    ]
    for comment in goal.issue.comments:
        if record.cancelled or (record.ended_at and not record.is_only_talk):
            return  # they are heard as those on any finished goal, once it has left the ledger
        if comment.key in record.heard or comment.key in goal.world.ledger.heard:
            continue
        record.heard.append(comment.key)
        if comment.writer:
            # They may have put right what GitHub objected to.
            try_refused_writes_again(record.outbox, goal.world.now)
            record.attachments = [*record.attachments, *comment.attachments][-MAX_ATTACHMENTS:]
            _hear(goal, comment)


def _hear(goal: GoalView, comment: Comment) -> None:
    text = own_words(comment.text)
    if comment.review and _hear_review(goal, comment, comment.review, text):
        return
    if command := command_in(text):
        _acknowledge(goal, comment, obey(goal, comment, command))
    elif isinstance(talk := goal.record.errand, Talk) and not talk.past:
        return  # it is an issue like any other, where people talk among themselves
    elif text and _is_asked_for_an_environment(goal, comment, text):
        _acknowledge(goal, comment, obey(goal, comment, Command(Verb.RETRY, text)))
    elif text:
        _hear_reply(goal, comment, text)
    elif comment.text.strip() and _wanting_a_reply(goal, comment):
        _acknowledge(goal, comment, Acknowledgement(MessageKind.ONLY_QUOTES))


def _acknowledge(goal: GoalView, comment: Comment, reply: Acknowledgement | None) -> None:
    if reply:
        message = Message(place=comment.place, kind=reply.kind, detail=reply.detail)
        say(goal.record, f"reply/{comment.key}", message)


def _hear_review(goal: GoalView, comment: Comment, review: PeerReview, text: str) -> bool:
    """False if it is no more than a comment."""
    writer = comment.writer
    assert writer
    if review.state in ("APPROVED", "DISMISSED"):
        if task := goal.record.tasks.get(comment.about):
            _hear_verdict(task.people, writer, review)
            if text and review.state == "APPROVED":
                _look_for_a_hold(goal, comment, text)
        return True
    if review.state != "CHANGES_REQUESTED" and not review.line_comments:
        return False
    overall = [ChangeRequest(by=writer, text=text)] if text or not review.line_comments else []
    answers.request_changes(goal, comment, [*overall, *review.line_comments])
    remarks.show_as_seen(goal, comment)
    return True


def _hear_verdict(people: HumanReview, writer: str, review: PeerReview) -> None:
    people.objectors = [login for login in people.objectors if login != writer]
    if review.state == "APPROVED" and review.commit:
        people.approval = HumanApproval(by=writer, head=review.commit)
    elif people.approval and people.approval.by == writer:
        people.approval = None
    if not people.objectors:
        answers.close_requests(people)


def _look_for_a_hold(goal: GoalView, comment: Comment, text: str) -> None:
    """In words that count as something else too, such as "Fine, but not before Monday"."""
    if is_bot(comment.writer or ""):
        return
    if asks_to_hold(text, is_an_answer=True) and remarks.hold(goal, comment):
        _acknowledge(goal, comment, Acknowledgement(MessageKind.HELD))
    elif may_consult(goal):
        remarks.have_it_read(goal, comment, text, may_only_hold=True)


def _hear_reply(goal: GoalView, comment: Comment, text: str) -> None:
    asking, is_a_persons = _wanting_a_reply(goal, comment), not is_bot(comment.writer or "")
    is_for_someone = may_consult(goal) and _ADDRESS.match(text) is not None
    if not (asking or is_for_someone) and (answered := _just_answered(goal, comment)):
        answers.answer(goal, answered[-1], comment, text)
        _look_for_a_hold(goal, comment, text)
        return
    if may_consult(goal) and is_a_persons and (is_for_someone or not asking):
        remarks.have_it_read(goal, comment, text)
        return
    if len(asking) == 1:
        answers.answer(goal, asking[0], comment, text)
        remarks.show_as_seen(goal, comment)
    is_a_hold = is_a_persons and asks_to_hold(text, is_an_answer=bool(asking))
    if is_a_hold and remarks.hold(goal, comment):
        _acknowledge(goal, comment, Acknowledgement(MessageKind.HELD))
    elif len(asking) > 1:
        numbers = ", ".join(f"#{work.number}" for work in asking)
        _acknowledge(goal, comment, Acknowledgement(MessageKind.WHICH_TASK, numbers))
    elif goal.record.is_only_talk:
        _acknowledge(goal, comment, Acknowledgement(MessageKind.GOAL_HAS_ENDED))
    elif not asking:
        hint = Message(place=comment.place, kind=MessageKind.HINT)
        say(goal.record, f"hint/{comment.place}", hint)


def _wanting_a_reply(goal: GoalView, comment: Comment) -> list[Work]:
    """What a reply at that place could be for."""
    if comment.about == goal.number and isinstance(goal.record.stop, Asking | GaveUp):
        return [goal.record]
    return [
        task.record
        for task in answers.tasks_at(goal, comment)
        if isinstance(task.record.stop, Asking | GaveUp) and not task.ending
    ]


def _just_answered(goal: GoalView, comment: Comment) -> list[Work]:
    """The unfinished work for which the comment would be an afterthought."""
    unfinished: list[Work] = [goal.record] if goal.wants_a_plan else []
    unfinished += (task.record for task in answers.tasks_at(goal, comment) if not task.ending)
    return [
        work
        for work in unfinished
        if (reply := work.last_reply)
        and reply.place == comment.place
        and comment.at - reply.at < AFTERTHOUGHTS_WITHIN
    ]


def _is_asked_for_an_environment(goal: GoalView, comment: Comment, text: str) -> bool:
    """The goal waits because the commands that the PM agent proposed fail on the base."""
    proof = ProofView(goal)
    if comment.about != goal.number or text.startswith("@") or not proof.holds_the_goal:
        return False
    return not proof.wait.config_lines
