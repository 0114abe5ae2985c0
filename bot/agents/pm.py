"""The PM agent: from a goal and a repository to a PRD."""

from bot.agents.model import Model, ask_with_one_correction
from bot.agents.planner import Planner
from bot.agents.planning_replies import PrdOrQuestion
from bot.agents.prompts import render
from bot.core.model.brief import Question
from bot.core.model.environment import PROPOSABLE_KEYS
from bot.plans.model import Prd

MAX_QUESTIONS = 2


def write_prd(model: Model, planner: Planner, max_stories: int, may_ask: bool) -> Prd | Question:
    """Raises InvalidReply if the second reply is no PRD either."""
    spec, config = planner.spec, planner.config
    if spec.revision is None and len(spec.decisions) >= MAX_QUESTIONS:
        may_ask = False
    configured = {key: it for key in PROPOSABLE_KEYS if (it := getattr(config, key)) is not None}
    prompt = render(
        "pm.user",
        **dict(spec),
        survey=planner.survey,
        config=config,
        configured=configured,
        max_stories=max_stories,
        may_ask=may_ask,
    )
    query = planner.query(PrdOrQuestion, "pm", prompt)

    def problems(reply: PrdOrQuestion) -> list[str]:
        if reply.question:
            return [] if may_ask else ["Nobody can answer now. Write the PRD on assumptions."]
        return [] if reply.requirements else ["The PRD needs at least one requirement."]

    reply = ask_with_one_correction(model, query, problems)
    if reply.question:  # its other fields are then no PRD
        return reply.question
    # A proposal that will not be used would only mislead the PRD's readers.
    return Prd(**reply.model_dump(exclude={"question", *configured}))
