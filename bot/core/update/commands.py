"""What each slash command does."""

from typing import assert_never

from bot.core.derive.proof import ProofView
from bot.core.derive.task import wait_of_task
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.brief import ChangeRequest, Decision
from bot.core.model.commands import Command, Verb, dollars_in
from bot.core.model.errand import Talk
from bot.core.model.goal import Work
from bot.core.model.messages import Acknowledgement, MessageKind
from bot.core.model.snapshot import Comment, IssueState
from bot.core.model.task import Dropped
from bot.core.model.waits import Reason
from bot.core.update import lessons, remarks
from bot.core.update.answers import answer, replan, request_changes, try_again
from bot.core.update.approvals import approve
from bot.core.update.checks import retest_the_base
from bot.core.update.errands import start_fix
from bot.core.update.retries import start_afresh
from bot.core.update.reverts import revert

_NEED_A_GOAL = (
    Verb.APPROVE,
    Verb.REPLAN,
    Verb.RETRY,
    Verb.SKIP,
    Verb.PAUSE,
    Verb.RESUME,
    Verb.CANCEL,
    Verb.BUDGET,
)


def obey(goal: GoalView, comment: Comment, command: Command) -> Acknowledgement | None:  # noqa: C901 (one case a command)
    """None if the reply comes later."""
    if isinstance(talk := goal.record.errand, Talk) and command.verb in _NEED_A_GOAL:
        return _outside_a_goal(goal, comment, command, talk)
    match command.verb:
        case Verb.ASK:
            return remarks.ask(goal, comment, command.argument)
        case Verb.FIX:
            return _fix(goal, comment, command.argument)
        case Verb.REVERT:
            return revert(goal, comment, command.argument)
        case Verb.REMEMBER:
            return lessons.remember(goal, comment, command.argument)
        case Verb.FORGET:
            return lessons.forget(goal, command.argument)
        case Verb.APPROVE:
            return approve(goal, comment, command.argument)
        case Verb.REPLAN if goal.record.errand:  # a fix has no plan
            return _fix(goal, comment, command.argument)
        case Verb.REPLAN:
            return replan(goal, command.argument)
        case Verb.RETRY:
            return _retry(goal, comment, command.argument)
        case Verb.SKIP:
            return _skip(goal, comment)
        case Verb.PAUSE:
            goal.record.paused = True
            return Acknowledgement(MessageKind.PAUSED)
        case Verb.RESUME:
            return _resume(goal)
        case Verb.CANCEL:
            goal.record.cancelled = True
            return Acknowledgement(MessageKind.CANCELLED)
        case Verb.BUDGET:
            return _set_budget(goal, command.argument)
        case Verb.HELP:
            return Acknowledgement(MessageKind.HELP)
        case None:
            return Acknowledgement(MessageKind.UNKNOWN_COMMAND)
        case _:
            assert_never(command.verb)


def _outside_a_goal(
    goal: GoalView, comment: Comment, command: Command, talk: Talk
) -> Acknowledgement | None:
    if not talk.past:
        return Acknowledgement(MessageKind.NOT_A_GOAL)
    if command.verb in (Verb.REPLAN, Verb.RETRY) and command.argument:
        return remarks.wish(goal, comment, command.argument)
    return Acknowledgement(MessageKind.GOAL_HAS_ENDED)


def _fix(goal: GoalView, comment: Comment, request: str) -> Acknowledgement | None:
    """Where the factory is at work or has been, it is a wish like any other."""
    talk = goal.record.errand
    if isinstance(talk, Talk) and not (talk.past and goal.issue.state is not IssueState.OPEN):
        return start_fix(goal, comment, request)
    return (
        remarks.wish(goal, comment, request) if request else Acknowledgement(MessageKind.NO_REQUEST)
    )


def _retry(goal: GoalView, comment: Comment, guidance: str) -> Acknowledgement:
    assert comment.writer
    task = goal.task(comment.about) if comment.about in goal.record.tasks else None
    if task and task.ending:
        return Acknowledgement(MessageKind.ENDED)
    if guidance and comment.place != comment.about:  # on a pull request
        request_changes(goal, comment, [ChangeRequest(by=comment.writer, text=guidance)])
        return Acknowledgement(MessageKind.RETRYING)
    if task:
        return _retry_task(task, comment, guidance)
    return _retry_goal(goal, comment.writer, guidance)


def _retry_task(task: TaskView, comment: Comment, guidance: str) -> Acknowledgement:
    wait = wait_of_task(task)
    if guidance:
        answer(task.goal, task.record, comment, guidance)
        if task.record.has_note:
            return Acknowledgement(
                MessageKind.PASSED_ON, "the dev agent, once its present run has ended"
            )
    elif task.goal.record.errand and task.goal.record.stop:
        start_afresh(task.goal.record)
    elif task.record.stop:
        start_afresh(task.record)
    elif wait and wait.reason is Reason.RED_BASE:
        retest_the_base(task.goal)
    else:
        return Acknowledgement(MessageKind.NOTHING_TO_RETRY)
    return Acknowledgement(MessageKind.RETRYING)


def _retry_goal(goal: GoalView, writer: str, guidance: str) -> Acknowledgement:
    record = goal.record
    if guidance and ProofView(goal).holds_the_goal and not record.stop:
        record.proof.is_due_again = True
        return replan(goal, guidance)
    is_retesting = retest_the_base(goal)
    unfinished = (task.record for task in goal.tasks if not task.ending)
    candidates: list[Work] = [record, *unfinished]
    if stopped := [work for work in candidates if work.stop]:
        for work in stopped:
            try_again(goal, work)
        if guidance:
            question = "How should the work that had stopped go on?"
            record.decisions.append(Decision(question=question, answer=guidance, by=writer))
        return Acknowledgement(MessageKind.RETRYING)
    if guidance:
        return Acknowledgement(MessageKind.WHICH_TASK)
    return Acknowledgement(
        MessageKind.PROVING_AGAIN if is_retesting else MessageKind.NOTHING_TO_RETRY
    )


def _skip(goal: GoalView, comment: Comment) -> Acknowledgement:
    if comment.about not in goal.record.tasks:
        numbers = ", ".join(f"#{task.number}" for task in goal.tasks if not task.ending)
        return Acknowledgement(MessageKind.WHICH_TASK, numbers)
    task = goal.record.tasks[comment.about]
    if task.is_merged:
        return Acknowledgement(MessageKind.ENDED)
    if not isinstance(task.stage, Dropped):
        task.stage = Dropped(why="skipped")
    start_afresh(task)
    return Acknowledgement(MessageKind.SKIPPED)


def _resume(goal: GoalView) -> Acknowledgement:
    goal.record.paused = False
    if goal.is_unlabelled:
        goal.record.labelled_at = None  # so the bot puts the label back
    return Acknowledgement(MessageKind.RESUMED)


def _set_budget(goal: GoalView, amount: str) -> Acknowledgement:
    if not (dollars := dollars_in(amount)):
        return Acknowledgement(MessageKind.NO_AMOUNT)
    goal.record.budget_usd = dollars
    return Acknowledgement(MessageKind.BUDGET_SET, f"{dollars:.2f}")
