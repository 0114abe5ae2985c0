"""The consult job: the Task and PM agents look at why a task has stopped."""

from collections.abc import Iterator
from datetime import timedelta

from bot.core.derive.proof import ProofView
from bot.core.derive.task import state_of
from bot.core.derive.views import GoalView
from bot.core.model.brief import Document
from bot.core.model.jobs.consult import Advised, Answered, ConsultSpec
from bot.core.model.messages import Message, MessageKind
from bot.core.model.results import Asked, Failed
from bot.core.model.task import Dropped, Task
from bot.core.model.work import Asking, Consulting, GaveUp
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, go_on_without
from bot.core.update.outbox import say
from bot.core.update.retries import end_consulting

MAX_SIBLINGS_TEXT = 40_000  # characters, for all of them together


def _wanted(goal: GoalView) -> Iterator[Wanted]:
    for task in goal.tasks:
        if isinstance(task.record.stop, Consulting) and not task.ending:
            yield Wanted((goal.number, task.record.priority), goal.number, task.number)


def _is_still_wanted(goal: GoalView, job: JobOf[ConsultSpec]) -> bool:
    """Not if a person has got there first."""
    task = goal.task(job.issue)
    return isinstance(task.record.stop, Consulting) and not task.ending


def _spec_for(goal: GoalView, issue: int) -> ConsultSpec:
    task, proof = goal.task(issue), ProofView(goal)
    assert isinstance(task.record.stop, Consulting)
    about = task.record.stop.about
    others = [
        it for it in goal.tasks if it is not task and not isinstance(it.record.stage, Dropped)
    ]
    return ConsultSpec(
        task=task.text,
        architecture=goal.architecture,
        decisions=tuple(goal.record.decisions),
        base_branch=goal.base.branch,
        prd=goal.record.prd,
        siblings=tuple(
            Document(
                name=f"{it.issue.title} ({state_of(it)})",
                text=it.issue.body[: MAX_SIBLINGS_TEXT // len(others)],
            )
            for it in others
        ),
        question=about.question.text if isinstance(about, Asking) else None,
        setbacks=tuple(task.record.setbacks),
        environment=goal.environment,
        config_lines=goal.world.snapshot.config_lines,
        changeable=proof.changeable_by_agents,
        open_to_replies=proof.is_the_pms,
    )


def _on_result(goal: GoalView, job: JobOf[ConsultSpec], result: Answered | Asked | Advised) -> None:
    task = goal.record.tasks[job.issue]
    if not isinstance(task.stop, Consulting):
        return
    about = task.stop.about
    if isinstance(result, Answered):
        _take_answer(goal, task, result)
    elif isinstance(result, Asked):
        task.stop = Asking(question=result.question)
    elif isinstance(result, Advised) and isinstance(about, GaveUp):
        task.stop = about.model_copy(update={"advice": result.advice})
    else:
        end_consulting(task)


def _take_answer(goal: GoalView, task: Task, result: Answered) -> None:
    task.stop = None
    if result.needless and task.branch.built_on:  # what makes it so may never land
        task.may_start_early = False
        return
    goal.record.decisions.append(result.decision)
    if result.needless and not task.is_merged:
        task.stage = Dropped(why="needless")
        message = Message(
            place=task.number, kind=MessageKind.NEEDLESS, detail=result.decision.answer
        )
        say(goal.record, f"needless/{task.number}", message)
    else:
        decision = result.decision
        message = Message(place=task.number, kind=MessageKind.DECIDED, decision=decision)
        say(goal.record, f"decided/{len(goal.record.decisions)}", message)


def _on_failure(goal: GoalView, job: JobOf[ConsultSpec], failure: Failed) -> None:
    end_consulting(goal.record.tasks[job.issue])
    go_on_without(goal, "the advice of the Task and PM agents", failure)


KIND = JobKind(
    time_limit=timedelta(minutes=30),
    wanted=_wanted,
    is_still_wanted=_is_still_wanted,
    spec_for=_spec_for,
    on_result=_on_result,
    on_failure=_on_failure,
)
