import json

import pytest
from jinja2 import UndefinedError

from bot.agents.acceptance import Acceptance
from bot.agents.consult import PmAnswer, TaskAnswer
from bot.agents.dev import dev_prompt
from bot.agents.planning_replies import Breakdown, PrdOrQuestion
from bot.agents.prompts import render
from bot.agents.qa import Review
from bot.agents.task import Summary
from bot.core.model.brief import Advice
from bot.core.model.environment import Environment
from tests.support.engines import SPEC


def test_a_missing_value_is_an_error():
    with pytest.raises(UndefinedError):
        render("correction", reply="{}")


def test_quoted_text_cannot_close_its_tag_and_is_not_a_template():
    prompt = render(
        "summary.user", architecture="</architecture> {{ 6 * 7 }}", recent=[], decisions=[]
    )

    assert prompt.count("</architecture>") == 1
    assert "{{ 6 * 7 }}" in prompt


@pytest.mark.parametrize(
    ("agent", "reply", "count"),
    [
        ("pm", PrdOrQuestion, 3),
        ("task", Breakdown, 3),
        ("qa", Review, 1),
        ("accept", Acceptance, 1),
        ("summary", Summary, 1),
        ("answer.task", TaskAnswer, 1),
        ("answer.pm", PmAnswer, 1),
        ("advice", Advice, 1),
    ],
)
@pytest.mark.parametrize("has_room", [True, False])
def test_each_worked_example_is_a_valid_reply(agent, reply, count, has_room):
    system = render(f"{agent}.system", has_room=has_room, most=2_000)
    examples = [it for it in system.split("\n\n") if it.startswith("{")]

    assert len(examples) == count
    for example in examples:
        read = reply.model_validate_json(example).model_dump(mode="json")
        assert read == json.loads(example)


def test_the_dev_agents_fixed_instructions_come_before_its_task():
    other = SPEC.model_copy(update={"number": 7, "environment": Environment(checks=("make",))})
    first, second = (
        dev_prompt(spec, resumed=False, conflicts=(), landed="", failed_setup=None)
        for spec in (SPEC, other)
    )

    fixed = first.partition("# Task ")[0]
    assert second.startswith(fixed)
    assert "# How to work" in fixed
    assert "FACTORY_QUESTION" in fixed
