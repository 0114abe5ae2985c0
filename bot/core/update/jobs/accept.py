"""The accept job: the PM agent holds the merged result against the PRD."""

from datetime import timedelta

from bot.core.derive.goal_branch import wants_sync
from bot.core.derive.landed import outcome_of
from bot.core.derive.proof import ProofView
from bot.core.derive.views import GoalView
from bot.core.model.brief import Brief
from bot.core.model.goal import FollowUps, PrdVerdict
from bot.core.model.jobs.accept import Accepted, AcceptSpec
from bot.core.update.jobs import summarise
from bot.core.update.jobs.kind import JobKind, JobOf, Wanted, for_the_goal
from bot.core.update.plans import add_stories

MAX_ROUNDS = 3  # of follow-ups


def _wanted(goal: GoalView) -> list[Wanted]:
    return for_the_goal(goal, when=goal.wants_acceptance and not wants_sync(goal))


def _spec_for(goal: GoalView, issue: int) -> AcceptSpec:
    record = goal.record
    assert record.prd
    return AcceptSpec(
        base_branch=goal.base.branch,
        decisions=tuple(record.decisions),
        brief=record.brief,
        prd=record.prd,
        overview=record.overview,
        environment=goal.environment,
        tasks=tuple(outcome_of(task) for task in goal.tasks if not task.record.was_replaced),
        green_trees=ProofView(goal).green_trees,
        may_follow_up=record.follow_ups.rounds < MAX_ROUNDS,
        goal=goal.number,
        started_from=record.started_from,
        scenarios=goal.world.ledger.memory.scenarios,
        other_goals=tuple(
            Brief(title=it.brief.title, text=it.brief.text)
            for it in goal.world.ledger.goals.values()
            if it is not record and not (it.branch or record.branch)
            if any(task.is_merged for task in it.tasks.values())
        ),
        is_behind=bool(record.branch and record.branch.synced != goal.world.snapshot.base.commit),
        last_gaps=record.follow_ups.gaps,
        summary=summarise.spec_for(goal, issue),
    )


def _on_result(goal: GoalView, job: JobOf[AcceptSpec], result: Accepted) -> None:
    record = goal.record
    if result.summary:
        summarise.take_summary(record, result.summary)
    last, gaps = record.follow_ups, tuple(result.gaps_by_subject)
    has_closed_a_gap = any(gap not in gaps for gap in last.gaps)
    if result.follow_ups and (last.rounds == 0 or has_closed_a_gap):
        record.follow_ups = FollowUps(rounds=last.rounds + 1, gaps=gaps)
        add_stories(goal, result.follow_ups)
    elif goal.is_built:  # else a person has added to it meanwhile
        kept = result.model_copy(update={"checks": None})
        record.verdict = PrdVerdict(result=kept, task_count=len(record.tasks))


KIND = JobKind(
    time_limit=timedelta(minutes=300), wanted=_wanted, spec_for=_spec_for, on_result=_on_result
)
