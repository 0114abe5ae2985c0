"""The prove job: `setup` and the checks run on the untouched base."""

from datetime import timedelta

from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.goal import WithPlan
from bot.core.model.jobs.prove import Proved, ProveSpec
from bot.core.model.messages import Message, MessageKind
from bot.core.update.checks import report_red_base
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal
from bot.core.update.outbox import say


def _wanted(goal: GoalView) -> list[Wanted]:
    return for_the_goal(goal, when=ProofView(goal).is_wanted)


def _spec_for(goal: GoalView, issue: int) -> ProveSpec:
    proof = ProofView(goal)
    return ProveSpec(
        base_branch=proof.base.branch,
        decisions=tuple(goal.record.decisions),
        environment=goal.environment,
        known=proof.of_todays_base,
        prd=goal.record.prd if proof.wants_the_pm else None,
        changeable=proof.changeable if proof.wants_the_pm else (),
        new_decisions=proof.new_decisions,
        remembered=goal.world.ledger.memory.environment,
    )


def _on_result(goal: GoalView, job: JobOf[ProveSpec], result: Proved) -> None:
    spec, record, proof = job.spec, goal.record, goal.record.proof
    if proof.is_due_again and ProofView(goal).holds_the_goal:
        record.stop_count += 1  # whoever asked gets an answer, even if it is the same
    proof.tree, proof.is_due_again = result.on_the_base.tree, False
    proof.leftovers = result.on_the_base.leftovers
    proof.proposal_tried |= bool(spec.changeable)
    proof.decisions_weighed = len(spec.decisions)
    if result.environment != spec.environment:
        _change_the_prd(goal, spec, result)
    report_red_base(goal)


def _change_the_prd(goal: GoalView, spec: ProveSpec, result: Proved) -> None:
    record, stage = goal.record, goal.record.stage
    if not (isinstance(stage, WithPlan) and stage.prd):
        return
    changes = {key: getattr(result.environment, key) for key in spec.changeable}
    record.stage = stage.model_copy(update={"prd": stage.prd.model_copy(update=changes)})
    if record.has_sub_issues:  # else nobody has seen the earlier one
        message = Message(
            place=goal.number,
            kind=MessageKind.ENVIRONMENT_CHANGED,
            detail=result.why_changed,
            environment=goal.environment,
        )
        say(
            record,
            f"environment/{len(spec.decisions)}/{result.on_the_base.environment_id}",
            message,
        )


KIND = JobKind(
    time_limit=timedelta(minutes=240), wanted=_wanted, spec_for=_spec_for, on_result=_on_result
)
