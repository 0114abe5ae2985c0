"""Plans as release 1 read them. A local run is named after its plan, and has to be found again."""

import re

from bot.plans.files.reading import UNTITLED
from bot.plans.model import Plan

_TEST = re.compile(
    r"^[^\w\n]*independent test[*\s]*[:\uff1a][*\s]*(.+)", re.IGNORECASE | re.MULTILINE
)


def as_release_1_read(plan: Plan) -> list[Plan]:
    """What it would have made of the same file, if that is JSON and if it is Markdown."""
    from_json = tuple(story.model_copy(update={"extra": ""}) for story in plan.stories)
    from_markdown = tuple(
        story.model_copy(update={"acceptance_criteria": _tests_in(story.description)})
        for story in from_json
    )
    readings = ((plan.title, from_json), (plan.title, from_markdown), (UNTITLED, from_markdown))
    return [Plan(title=title, stories=stories) for title, stories in readings]


def _tests_in(description: str) -> tuple[str, ...]:
    return tuple(test.strip() for test in _TEST.findall(description))
