"""The plan job: the PM agent writes the PRD, and the Task agent cuts it into stories."""

from datetime import timedelta

from bot.core.derive.attachments import attachments_for
from bot.core.derive.proof import ProofView
from bot.core.derive.stories import kept_stories
from bot.core.derive.views import GoalView
from bot.core.model.environment import Memory
from bot.core.model.jobs.plan import PlanFailed, Planned, PlanSpec, Revision, WrittenPrd
from bot.core.model.messages import Message, MessageKind
from bot.core.model.results import Asked, Failed
from bot.core.update.checks import report_red_base
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, count_failure, for_the_goal
from bot.core.update.lessons import drop_lessons
from bot.core.update.outbox import say
from bot.core.update.plans import take_plan
from bot.core.update.retries import ask
from bot.frozen import digest
from bot.plans.markdown import bullets


def _wanted(goal: GoalView) -> list[Wanted]:
    return for_the_goal(goal, when=goal.wants_a_plan and not ProofView(goal).is_wanted)


def _spec_for(goal: GoalView, issue: int) -> PlanSpec:
    record, proof, revision = goal.record, ProofView(goal), None
    if record.guidance is not None:
        kept = kept_stories(goal)
        stories = record.plan.stories if record.plan else ()
        replaced = tuple(it for it in stories if all(it.id != other.id for other in kept))
        revision = Revision(guidance=record.guidance, prd=record.prd, kept=kept, replaced=replaced)
    spec = PlanSpec(
        brief=record.brief,
        revision=revision,
        memory=Memory(
            architecture=goal.architecture, environment=goal.world.ledger.memory.environment
        ),
        decisions=tuple(record.decisions),
        lessons=goal.world.ledger.memory.lessons,
        attachments=attachments_for(goal),
        base_branch=proof.base.branch,
        base_failures=proof.failures,
    )
    written = record.written_prd
    still_holds = written and written.orders == spec.orders
    return spec.model_copy(update={"written_prd": written.prd}) if written and still_holds else spec


def _on_result(goal: GoalView, job: JobOf[PlanSpec], result: Planned | Asked) -> None:
    goal.record.written_prd = None
    if isinstance(result, Asked):
        ask(goal, goal.record, result.question)
        return
    ledger = goal.world.ledger  # the code of a goal that is under way may be yet to land
    settled = {
        it.number
        for it in ledger.memory.lessons
        if it.goal not in ledger.goals or it.goal == goal.number
    }
    drop_lessons(
        ledger, settled.intersection(result.lapsed_lessons) if not goal.record.tasks else ()
    )
    take_plan(goal, result.plan, result.prd)
    if result.notes:
        notes = bullets(result.notes)
        message = Message(place=goal.number, kind=MessageKind.PLAN_NOTES, detail=notes)
        say(goal.record, f"plan-notes/{digest(notes)}", message)
    report_red_base(goal)


def _on_failure(goal: GoalView, job: JobOf[PlanSpec], failure: Failed) -> None:
    if isinstance(failure, PlanFailed) and failure.prd:
        goal.record.written_prd = WrittenPrd(prd=failure.prd, orders=job.spec.orders)
    count_failure(goal, job, failure)


KIND = JobKind(
    time_limit=timedelta(minutes=45),
    wanted=_wanted,
    spec_for=_spec_for,
    on_result=_on_result,
    on_failure=_on_failure,
)
