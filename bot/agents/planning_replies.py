"""What the PM agent and the Task agent answer when they plan a goal."""

from pydantic import ConfigDict

from bot.core.model.brief import Question
from bot.frozen import Frozen
from bot.plans.model import Prd


class PrdOrQuestion(Prd):
    model_config = ConfigDict(title="Prd")

    question: Question | None = None


# Unlike a Story, it makes the model fill each field that matters, and it cannot be `passes`.
class Draft(Frozen):
    id: str
    title: str
    description: str
    subtasks: tuple[str, ...]
    acceptance_criteria: tuple[str, ...]
    depends_on: tuple[str, ...]
    priority: int
    files: tuple[str, ...] = ()
    engine: str | None = None


class Breakdown(Frozen):
    stories: tuple[Draft, ...]


class Planning(Frozen):
    """Put your answer in `reply`: the PRD as the product manager, the stories as the Task agent."""

    reply: PrdOrQuestion | Breakdown
