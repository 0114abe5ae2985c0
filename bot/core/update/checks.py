"""Check results by tree and environment, and what a goal makes of those on its base."""

from bot.core.derive.proof import ProofView
from bot.core.derive.task import wait_of_task
from bot.core.derive.views import GoalView
from bot.core.model.checks import CheckResult
from bot.core.model.ledger import Ledger, check_key
from bot.core.model.messages import Message, MessageKind
from bot.core.model.waits import Reason
from bot.core.update.branches import withdraw_review
from bot.core.update.outbox import say

MAX_SPARE_PASSES = 5


def record_checks(ledger: Ledger, result: CheckResult) -> None:
    """A pass does not replace a pass, as it may be no more than a look at the earlier one."""
    earlier = ledger.check_result(result.tree, result.environment_id)
    if earlier is None or earlier.failures or result.failures or not earlier.runs:
        ledger.checks[check_key(result.tree, result.environment_id)] = result


def forget_unused_checks(ledger: Ledger) -> None:
    """Keep what a goal refers to, and the last few passes, which may spare a later job a run."""
    trees: set[str | None] = set()
    for goal in ledger.goals.values():
        reviews = [task.last_review for task in goal.tasks.values() if task.last_review]
        trees.update([goal.proof.tree], (review.report.merge_check.tree for review in reviews))
    spare = [it.tree for it in ledger.checks.values() if it.tree not in trees and not it.failures]
    if ledger.goals:
        trees.update(spare[-MAX_SPARE_PASSES:])
    ledger.checks = {key: result for key, result in ledger.checks.items() if result.tree in trees}


def report_red_base(goal: GoalView) -> None:
    proof = ProofView(goal)
    if not proof.failures or proof.holds_the_goal:
        return  # a goal that waits says so in its notice
    if goal.wants_a_plan and goal.world.config.setup is None:
        return  # the checks may only lack the setup that the PM agent is about to propose
    message = Message(
        place=goal.number,
        kind=MessageKind.BASE_FAILS,
        failures=proof.failures,
        config_lines=proof.config_lines_of(proof.failures),
    )
    say(goal.record, f"base-fails/{goal.environment_id}", message)


def retest_the_base(goal: GoalView) -> bool:
    """Its failure may have had a cause outside the repository. False if nothing waits for it."""
    is_awaited = ProofView(goal).holds_the_goal
    for task in goal.tasks:
        wait, review = wait_of_task(task), task.record.last_review
        if review and wait and wait.reason is Reason.RED_BASE:
            withdraw_review(task.record)
            is_awaited = True
    goal.record.proof.is_due_again |= is_awaited
    return is_awaited
