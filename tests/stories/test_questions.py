"""Questions go from the dev agent to the Task agent, the PM agent and a person."""

from datetime import timedelta

import pytest

from bot.agents.consult import PmAnswer, TaskAnswer
from bot.agents.qa import Review
from bot.core.model.brief import Question
from bot.errors import Unavailable
from bot.plans.model import Prd
from tests.stories.scripted import PRD, asks, rejects, stories, writes

QUESTION = Question(
    text="Which time zone?",
    context="Reports show times.",
    options=("UTC", "Local"),
    recommendation="UTC, as the database uses it.",
)


def asking(factory, plan=("a",), who="a"):
    return factory.label_goal(stories(*plan), dev={id_: [asks("UTC or local?")] for id_ in who})


def test_the_task_agent_answers_from_the_sibling_tasks(factory):
    factory.script.will_say(TaskAnswer(grounds="b says so.", answer="Use UTC."))
    goal = asking(factory, ("a", "b: a"))

    (query,) = factory.script.asked_for(TaskAnswer)
    assert "Write b.txt." in query.prompt
    assert goal.done
    (shown,) = goal.task("a").comments
    assert "The Task agent decided this" in shown
    assert "Use UTC." in factory.script.dev_prompts["a"][1]


def test_the_pm_agent_answers_from_the_prd_and_the_repository(factory):
    factory.script.will_say(PmAnswer(grounds="The PRD.", answer="Use UTC.", ask_a_person=None))
    goal = asking(factory)

    (query,) = factory.script.asked_for(PmAnswer)
    assert PRD.problem in query.prompt
    assert query.tools
    assert goal.done
    factory.expect("The PM agent decided this")


def test_a_person_is_asked_once_and_well_and_nothing_else_stops(factory):
    factory.script.will_say(PmAnswer(grounds="Unknown.", answer=None, ask_a_person=QUESTION))
    goal = asking(factory, ("a", "b"))

    (comment,) = goal.task("a").comments
    assert comment.startswith("@maintainer ")
    assert all(part in comment for part in ("Reports show times.", "2. Local", "database uses"))
    assert goal.task("a").needs_human
    assert goal.task("b").merged
    assert not factory.runners
    assert not factory.watchdog_on


def test_a_reply_resumes_the_saved_work_and_every_later_agent_sees_it(factory):
    def begins_and_asks(assignment, room):
        writes({"begun.txt": "half"})(assignment, room)
        return asks("UTC or local?")(assignment, room)

    goal = factory.label_goal(stories("a", "b: a"), dev={"a": [begins_and_asks]})
    goal.task("a").reply("UTC, please")

    assert goal.done
    assert factory.file("begun.txt") == "half"
    assert not goal.task("a").needs_human
    later = [factory.script.dev_prompts["b"][0], factory.script.asked_for(Review)[-1].prompt]
    assert all("UTC, please" in prompt for prompt in later)
    factory.expect("I have a question")


def test_a_reply_on_the_goal_counts_only_while_one_question_is_open(factory):
    goal = asking(factory, ("a", "b"), who="ab")

    goal.reply("UTC")
    assert "which task" in goal.comments[-1]

    goal.task("a").reply("UTC")
    goal.reply("Local")
    assert goal.done
    factory.expect(*["I have a question"] * 2)


@pytest.mark.parametrize(
    "form",
    [
        "  \r\nUse UTC.\r\n",
        "{quote}\n\nUse UTC.",
        "Use UTC.\r\n\r\nOn Monday, the factory <\r\nbot@example.com> wrote:\r\n\r\n"
        "> /factory cancel\r\n{quote}",
    ],
)
def test_replies_work_as_people_send_them(factory, form):
    task = asking(factory).task("a")
    quote = "\n".join(f"> {line}" for line in task.comments[-1].splitlines())

    task.reply(form.format(quote=quote))

    assert task.merged
    assert "Answer: Use UTC.\n</decision>" in factory.script.dev_prompts["a"][1]
    factory.expect("I have a question")


def test_several_replies_in_a_row_all_reach_the_agent(factory):
    task = asking(factory).task("a")

    task.reply("UTC", settle=False)
    factory.settle(until=lambda: len(factory.script.dev_prompts["a"]) == 2)
    task.reply("But show the zone's name.")

    assert task.merged
    assert "UTC" in factory.script.dev_prompts["a"][-1]
    assert "show the zone's name" in factory.script.dev_prompts["a"][-1]
    factory.expect("I have a question")


def test_an_agent_that_keeps_asking_reaches_a_person(factory):
    factory.script.will_say(*[TaskAnswer(grounds="", answer="Go on.")] * 9)
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Really?")] * 9})

    assert goal.task("a").needs_human
    assert len(factory.script.dev_prompts["a"]) == 4
    factory.expect("I have a question", *["The Task agent decided this"] * 3)


def test_a_question_reaches_a_person_when_no_agent_can_be_asked(factory, monkeypatch):
    def down(*_):
        raise Unavailable("Overloaded.")

    monkeypatch.setattr("bot.agents.consult.ask_task_agent", down)
    assert "UTC or local?" in asking(factory).task("a").comments[-1]

    factory.configure(review="checks")
    assert "UTC or local?" in asking(factory).task("a").comments[-1]
    assert factory.script.asked_for(TaskAnswer) == []


def test_the_pm_agent_may_ask_before_planning(factory):
    factory.script.will_say(PRD.model_copy(update={"question": QUESTION}))
    goal = factory.label_goal(stories("a"))
    assert "Which time zone?" in goal.comments[-1]
    assert not goal.tasks

    goal.reply("The first")

    assert goal.done
    assert "1. UTC" in factory.script.asked_for(Prd)[1].prompt


@pytest.mark.parametrize("reply", ["Yes, mend it.", "/factory retry", "/factory retry Mend it."])
def test_after_the_last_bounce_a_person_gets_advice_and_can_give_fresh_attempts(factory, reply):
    factory.configure(max_bounces=2)
    goal = factory.label_goal(stories("a"), qa={"a": [rejects(f"Fault {n}.") for n in range(3)]})
    (notice,) = goal.task("a").comments
    assert all(part in notice for part in ("Some ways.", "One check.", "Mend the check."))
    assert "Fault 0." in factory.script.queries[-1].prompt

    factory.clock.sleep(timedelta(hours=9))
    goal.task("a").reply(reply)

    assert goal.done
    assert len(factory.script.dev_prompts["a"]) == 4
    if reply.startswith("/factory"):
        factory.expect("I am trying again")
