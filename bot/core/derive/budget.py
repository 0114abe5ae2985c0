"""One budget per goal, and one for the day. Jobs reserve slices, so they cannot outspend either."""

import math
from datetime import UTC, datetime, time, timedelta

from bot.config import Config
from bot.core.derive.views import GoalView, World
from bot.core.model.goal import Goal
from bot.core.model.ledger import Ledger

EPSILON_USD = 1e-6  # what floats leave over


def unreserved(ledger: Ledger, goal: Goal, config: Config, now: datetime) -> float:
    jobs = ledger.jobs.values()
    reserved = sum(job.reserved_usd for job in jobs if job.goal == goal.number)
    left = min(
        (goal.budget_usd or config.budget_usd) - goal.spent_usd - reserved,
        _left_today(ledger, config, now) - sum(job.reserved_usd for job in jobs),
    )
    return left if left > EPSILON_USD else 0


def _left_today(ledger: Ledger, config: Config, now: datetime) -> float:
    return (config.daily_budget_usd or math.inf) - ledger.spent_on_the_day_of(now)


def has_money_today(world: World) -> bool:
    return _left_today(world.ledger, world.config, world.now) > EPSILON_USD


def has_own_money(goal: GoalView) -> bool:
    return goal.budget_usd - goal.record.spent_usd > EPSILON_USD


def has_money(goal: GoalView) -> bool:
    return has_own_money(goal) and has_money_today(goal.world)


def next_midnight(now: datetime) -> datetime:
    return datetime.combine(now.astimezone(UTC).date() + timedelta(days=1), time(), UTC)


def may_consult(goal: GoalView) -> bool:
    return goal.world.config.has_qa_agent and has_money(goal)
