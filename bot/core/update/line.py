"""Goals start in the order of their labels, and only when there is a runner to spare."""

from bot.core.derive.budget import has_money_today
from bot.core.derive.views import World
from bot.core.model.snapshot import BrokenConfig

MAX_OPEN = 20  # goals that have started and have to be read in every pass


def admit_goals(world: World) -> bool:
    """Whether any has left the line. Call it once the jobs of the others have started."""
    goals = [goal for goal in world.ledger.goals.values() if goal.number not in world.broken]
    line = [goal for goal in goals if goal.in_line and not (goal.paused or goal.cancelled)]
    if not line:
        return False
    started = [goal for goal in goals if not (goal.in_line or goal.is_only_talk)]
    if _can_work(world):
        runners = world.config.max_parallel
        awake = sum(goal.number not in world.snapshot.resting for goal in started)
        places = min(runners - world.ledger.parallel_job_count, max(MAX_OPEN, runners) - awake)
    else:
        places = 0 if started else 1  # one is enough to say what is wrong
    line.sort(key=lambda goal: (goal.listens_from, goal.number))
    for goal in line[: max(places, 0)]:
        goal.in_line, goal.resting_on = False, None
    return places > 0


def _can_work(world: World) -> bool:
    snapshot = world.snapshot
    is_sound = not (isinstance(snapshot.config, BrokenConfig) or snapshot.has_branch_in_the_way)
    return is_sound and has_money_today(world)
