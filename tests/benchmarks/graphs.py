"""The plans that the benchmark builds."""

import random
from pathlib import Path

from bot.plans.files import read_plan
from bot.plans.model import Plan, Story


def from_file(path):
    """With every story still to build."""
    plan = read_plan(Path(path).read_bytes(), str(path))
    stories = tuple(story.model_copy(update={"passes": False}) for story in plan.stories)
    return Plan(title=plan.title, stories=stories)


def generated(size, prefix=""):
    """Each story depends on up to two of the eight before it."""
    chance, stories = random.Random(size), []
    for n in range(size):
        earlier = [f"{prefix}{it}" for it in range(max(0, n - 8), n)]
        blockers = chance.sample(earlier, min(n, chance.randint(1, 2)))
        stories.append(Story(id=f"{prefix}{n}", title=f"Story {n}", depends_on=tuple(blockers)))
    return Plan(title="Generated", stories=tuple(stories))
