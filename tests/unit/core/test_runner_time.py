from datetime import UTC, datetime, timedelta

from bot.core.model.brief import Brief
from bot.core.model.goal import Goal
from bot.core.model.ledger import Job, Ledger
from bot.core.update.budget import end_job, revoke

START = datetime(2026, 1, 1, tzinfo=UTC)


def test_a_goal_is_charged_from_bind_to_result_or_revocation():
    brief = Brief(title="Shop", text="")
    goal = Goal(number=1, brief=brief, owner="me", started_at=START, listens_from=START)
    ledger = Ledger(goals={1: goal})
    for name, bound_at in {"done": START, "dead": START, "never taken": None}.items():
        ledger.jobs[name] = Job.model_construct(id=name, goal=1, issue=1, bound_at=bound_at)

    end_job(ledger, ledger.jobs["done"], 0, START + timedelta(minutes=2))
    revoke(ledger, ledger.jobs["dead"], START + timedelta(minutes=3))
    revoke(ledger, ledger.jobs["never taken"], START + timedelta(minutes=30))

    assert ledger.goals[1].runner_seconds == 5 * 60
