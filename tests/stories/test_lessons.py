"""What a writer has said once, later agents are told."""

import pytest

from bot.agents.planning_replies import PrdOrQuestion
from bot.agents.qa import Review
from bot.agents.triage import Contradiction, DraftLesson, Lessons
from tests.stories.scripted import rejects, runs, stories

RULE = "Begin every text with a capital."


def draws(rule=RULE, paths=(), contradicts=()):
    return Lessons(
        new=(DraftLesson(said_in=1, rule=rule, paths=paths),) if rule else (),
        contradicted=tuple(Contradiction(said_in=1, lesson=it) for it in contradicts),
    )


def reviewed_goal(factory, id_, lessons, by="writer"):
    factory.configure(merge="after-approval")
    factory.allow("waits for approval", "ready for another look", "is approved")
    goal = factory.label_goal(stories(id_))
    factory.script.will_say(lessons)
    goal.task(id_).review("REQUEST_CHANGES", "We always use capitals.", by=by)
    goal.task(id_).reply("/factory approve")
    factory.configure()
    return goal


def told(factory, id_):
    """Whether the planner, the dev agent and QA of a new goal are given the rule."""
    assert factory.label_goal(stories(id_)).done
    asked = factory.script.asked_for
    prompts = (
        asked(PrdOrQuestion)[-1].prompt,
        *factory.script.dev_prompts[id_],
        asked(Review)[-1].prompt,
    )
    return [RULE in prompt for prompt in prompts]


def rules(factory):
    return [it.text for it in factory.ledger.memory.lessons]


def test_a_lesson_from_a_review_is_given_to_the_next_goal_until_it_is_forgotten(factory):
    goal = reviewed_goal(factory, "a", draws())

    assert "We always use capitals." in factory.script.asked_for(Lessons)[0].prompt
    assert f"Lesson 1: {RULE} (from writer on #3)" in goal.comments[-1]
    assert told(factory, "b") == [True, True, True]
    goal.reply("/factory forget 1")
    assert RULE in goal.comments[-1]
    assert told(factory, "c") == [False, False, False]


def test_qa_gets_a_lesson_only_for_a_patch_that_touches_its_paths(factory):
    reviewed_goal(factory, "a", draws(paths=("a.txt",)))

    planner, _, qa = told(factory, "b")

    assert (planner, qa) == (True, False)


def test_a_lesson_whose_code_is_gone_lapses(factory):
    reviewed_goal(factory, "a", draws(paths=("a.txt",)))
    factory.label_goal(stories("b"), dev={"b": [runs("rm a.txt")]})

    assert told(factory, "c") == [False, False, False]
    assert rules(factory) == []


def test_a_lesson_that_a_writer_contradicts_lapses(factory):
    reviewed_goal(factory, "a", draws())

    reviewed_goal(factory, "b", draws("Use no capitals.", contradicts=[1]))

    assert rules(factory) == ["Use no capitals."]


def test_repeated_rejections_can_teach_a_lesson_but_undo_none(factory):
    reviewed_goal(factory, "a", draws())
    factory.script.will_say(draws("End with a full stop.", contradicts=[1]))

    factory.label_goal(stories("b"), qa={"b": [rejects("No full stop.")] * 2})

    assert rules(factory) == [RULE, "End with a full stop."]


def test_a_strangers_review_teaches_nothing(factory):
    goal = reviewed_goal(factory, "a", draws(), by="stranger")

    assert goal.done
    assert not factory.script.asked_for(Lessons)


def test_goals_side_by_side_lose_none_of_each_others(factory):
    factory.configure(merge="after-approval")
    goals = {id_: factory.label_goal(stories(id_)) for id_ in "ab"}

    for id_, goal in goals.items():
        goal.reply(f"/factory remember Rule {id_}.")
    for id_, goal in goals.items():
        goal.task(id_).review("APPROVE")

    assert all(goal.done for goal in goals.values())
    assert rules(factory) == ["Rule a.", "Rule b."]
    factory.allow("waits for approval", "That is lesson")


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("remember", "Give one rule"),
        ("remember " + "long " * 100, "at most 300 characters"),
        ("forget 7", "There are none."),
    ],
)
def test_a_command_that_cannot_be_followed_says_why(factory, command, reply):
    goal = factory.label_goal(stories("a"))

    goal.reply(f"/factory {command}")

    assert reply in goal.comments[-1]
    assert rules(factory) == []
