"""What a writer's answer, or their request for changes, does to the work."""

from collections.abc import Sequence

from bot.core.derive.budget import may_consult
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.brief import ChangeRequest, Decision
from bot.core.model.commands import own_words
from bot.core.model.goal import Work
from bot.core.model.messages import Acknowledgement, MessageKind
from bot.core.model.snapshot import Comment, is_bot
from bot.core.model.task import HumanReview, Task
from bot.core.model.work import Asking, Consulting, GaveUp, LastReply
from bot.core.update.branches import send_to_dev
from bot.core.update.budget import interrupt
from bot.core.update.goal_branch import add_review_story
from bot.core.update.lessons import note_teaching
from bot.core.update.retries import start_afresh


def tasks_at(goal: GoalView, comment: Comment) -> list[TaskView]:
    """The task that it is about, or all of them if it is on the goal."""
    return [task for task in goal.tasks if comment.about in (goal.number, task.number)]


def answer(goal: GoalView, work: Work, comment: Comment, text: str) -> None:
    """Keep it as a decision, and have the work done with it from the start of an attempt."""
    assert comment.writer
    question = _question_of(work)
    goal.record.decisions.append(Decision(question=question, answer=text, by=comment.writer))
    if work.stop or not (work.last_reply or may_consult(goal)):
        work.last_reply = LastReply(question=question, place=comment.place, at=comment.at)
    note_teaching(
        goal, comment, text, None if goal.record.by_stranger or work.by_stranger else question
    )
    try_again(goal, work)
    job = goal.world.ledger.job_for(work.number)
    if isinstance(work, Task) and job and job.runner and job.spec.kind in ("develop", "review"):
        work.has_note = job.spec.kind == "develop"  # it is left to finish, and then goes on
    else:
        interrupt(goal.world.ledger, work.number, goal.world.now)
    if isinstance(work, Task):
        send_to_dev(goal.task(work.number), guided=True)


def _question_of(work: Work) -> str:
    why = work.stop.about if isinstance(work.stop, Consulting) else work.stop
    if isinstance(why, Asking):
        return why.question.in_full
    if isinstance(why, GaveUp) and why.advice:
        return f"#{work.number} keeps failing. Recommended: {why.advice.suggestion}"
    if work.last_reply and not why:
        return work.last_reply.question
    return f"How should #{work.number} go on?"


def request_changes(goal: GoalView, comment: Comment, requests: Sequence[ChangeRequest]) -> None:
    """Such a round is no rejection. The merge waits until the writer has seen what came of it."""
    assert comment.writer
    for request in requests:
        note_teaching(goal, comment, own_words(request.text), path=request.path)
    if comment.about not in goal.record.tasks:
        add_review_story(goal, comment.writer, requests)
        return
    task = goal.record.tasks[comment.about]
    people = task.people
    if is_bot(comment.writer):
        # It may never come back to approve, and it may find something new after every push.
        people.rounds_by_bots += 1
        if people.rounds_by_bots > goal.world.config.max_bounces:
            add_objector(people, comment.writer)
            return
        people.approval = None
    else:
        add_objector(people, comment.writer)
    people.open_requests += requests
    start_afresh(task)


def add_objector(people: HumanReview, login: str) -> None:
    if login not in people.objectors:
        people.objectors.append(login)
    people.approval = None


def close_requests(people: HumanReview, count: int | None = None) -> None:
    """The first `count` open requests are met, or all of them."""
    met = people.open_requests[:count]
    people.met_requests += met
    people.open_requests = people.open_requests[len(met) :]


def try_again(goal: GoalView, work: Work) -> None:
    start_afresh(work)
    if work is goal.record and goal.wants_a_plan:
        reread(goal)


def reread(goal: GoalView) -> None:
    """A writer's edits to the goal count from the next plan on."""
    if goal.issue.edited and not goal.is_tampered:
        goal.record.brief_is_stale = True


def replan(goal: GoalView, guidance: str) -> Acknowledgement:
    if not guidance:
        return Acknowledgement(MessageKind.NO_GUIDANCE)
    record = goal.record
    record.guidance = f"{record.guidance}\n\n{guidance}" if record.guidance else guidance
    planning = () if goal.number in record.tasks else (goal.number,)
    for number in (*planning, *(task.number for task in goal.tasks if not task.has_started)):
        interrupt(goal.world.ledger, number, goal.world.now)
    start_afresh(record)
    reread(goal)
    return Acknowledgement(MessageKind.REPLANNING)
