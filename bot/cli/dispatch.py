"""Start a goal from the inputs of a `workflow_dispatch` event."""

import re
from pathlib import Path

from pydantic import BaseModel

from bot.cli.inputs import title_of
from bot.core.model.brief import Brief
from bot.errors import BadInput
from bot.plans.request import Request, story_cap
from bot.tick import Factory


class _Inputs(BaseModel, str_strip_whitespace=True, coerce_numbers_to_str=True):
    goal: str | None = None
    issue: str | None = None
    prd: str | None = None
    context: str | None = None
    max_stories: str | None = None


class _Sender(BaseModel):
    login: str


class _Event(BaseModel):
    inputs: _Inputs | None = None
    sender: _Sender


def start_goal(factory: Factory, event_file: Path, run_id: str) -> None:
    """Start the goal that the inputs name. GitHub has checked the sender's write access."""
    event = _Event.model_validate_json(event_file.read_bytes())
    inputs, owner = event.inputs or _Inputs(), event.sender.login
    paths = (path.strip() for path in re.split(r"[,\n]", inputs.context or ""))
    options = Request(
        context=tuple(filter(None, paths)),
        max_stories=story_cap(inputs.max_stories or ""),
        plan_file=inputs.prd or None,
    ).as_sections()
    if inputs.goal and inputs.issue:
        raise BadInput("Give either `goal` or `issue`, not both.")
    if inputs.issue:
        number = inputs.issue.removeprefix("#")
        if not number.isdecimal():
            raise BadInput(f"`issue` must be an issue's number, not {inputs.issue!r}.")
        factory.adopt(int(number), options, owner)
    elif inputs.goal or inputs.prd:
        goal = inputs.goal or f"Build the plan in {inputs.prd}"
        brief = Brief(title=title_of(goal), text=f"{goal}\n\n{options}".strip())
        factory.submit(brief, key=run_id, owner=owner)  # a re-run finds the same issue
    elif options:
        raise BadInput("`context` and `max_stories` need a `goal` or an `issue`.")
