"""Digests are stored, so those of release 1 have to come out the same for ever."""

from datetime import UTC, datetime

import pytest

from bot.core.model.brief import Advice, Brief, Document, Question
from bot.core.model.environment import Environment
from bot.core.model.progress import GoalStatus, TaskStatus
from bot.core.model.waits import Wait
from bot.frozen import digest
from bot.plans.model import Plan, Prd, Story

EMPTY = dict.fromkeys(("scope", "non_goals", "assumptions", "requirements"), ())
PLAN = Plan(title="Café", stories=(Story(id="a", title="A"),))
WAIT = Wait(
    reason="question",
    question=Question(text="Why?"),
    advice=Advice(tried="A", keeps_failing="B", suggestion="C"),
)
STATUS = GoalStatus(
    number=1,
    title="T",
    phase="building",
    tasks=(TaskStatus(id="a", number=2, title="A", state="ready", wait=WAIT),),
    started_at=datetime(2030, 1, 1, tzinfo=UTC),
)
VALUES = (
    Brief(title="T", context=(Document(name="n", text="t"),), plan=PLAN),
    Environment(checks=("true",)),
    Prd(title="T", problem="P", architecture="A", **EMPTY),
    WAIT,
    STATUS,
)
OF_RELEASE_1 = (
    "88f86dab7354f4dd",
    "0fc65e2ee3b6f60d",
    "60b73895fb78eadf",
    "a66c3f8599c93059",
    "ea9108d653c58f4f",
)


def test_digests_are_those_of_release_1():
    assert tuple(map(digest, VALUES)) == OF_RELEASE_1


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_new_field_counts_only_once_it_is_used(value):
    class Later(type(value)):
        more: tuple[str, ...] = ()

    assert digest(Later(**dict(value))) == digest(value)
    assert digest(Later(**dict(value), more=("x",))) != digest(value)
