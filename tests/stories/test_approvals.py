"""`/factory approve` covers only what its writer could see, however late the factory reads it."""

from datetime import timedelta

from bot.agents.planning_replies import Breakdown
from tests.stories.scripted import asks, stories

CHANGED = "has changed since you wrote"


def test_an_approval_does_not_cover_a_later_edit_of_the_goal(factory):
    goal = factory.goal(factory.site.user("stranger").open_issue("Add it")["number"])
    goal.act("POST", f"{goal.path}/labels", settle=False, labels=["factory:go"])
    goal.edit(by="stranger", body="Second text.")
    assert "edited this issue" in goal.comments[-1]

    goal.reply("/factory approve", settle=False)
    goal.edit(by="stranger", body="Third text.")

    assert CHANGED in goal.comments[-1]
    assert factory.script.queries == []


def test_an_approval_does_not_cover_a_plan_that_came_after_it(factory):
    factory.configure(approve_plan=True)
    goal = factory.label_goal([stories("a"), stories("b")])
    goal.reply("/factory replan Use b.", settle=False)
    factory.settle(until=lambda: len(factory.script.asked_for(Breakdown)) == 2)
    (planner,) = factory.runners

    def approve_just_after_the_tick_has_looked(call):
        if call.path == "/graphql":
            factory.hub.observers.clear()
            goal.reply("/factory approve", settle=False)
            factory.clock.sleep(timedelta(seconds=1))

    factory.hub.observers.append(approve_just_after_the_tick_has_looked)
    factory.step(planner)  # whose tick takes the new plan
    factory.settle()

    assert any(CHANGED in comment for comment in goal.comments)
    assert not goal.tasks
    factory.expect("I am planning again", *["## Plan", "The plan waits for approval"] * 2)


def test_an_approval_does_not_cover_a_later_edit_of_a_task(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which?")]})
    added = factory.site.user("stranger").open_issue("Story x")
    goal.act("POST", f"{goal.path}/sub_issues", settle=False, sub_issue_id=added["id"])
    task = goal.task("x")
    task.edit(by="stranger", body="Second text.")
    factory.wake()
    assert "edited this issue" in task.comments[-1]

    task.reply("/factory approve", settle=False)
    task.edit(by="stranger", body="Third text.")

    assert CHANGED in task.comments[-2]
    assert "edited this issue" in task.comments[-1]
    assert list(factory.script.dev_prompts) == ["a"]
    factory.expect("I have a question")


def test_an_approval_does_not_cover_a_later_push(factory):
    factory.configure(merge="after-approval")
    task = factory.label_goal(stories("a")).task("a")
    assert "waits for approval" in task.comments[-1]

    task.reply("/factory approve", settle=False)
    factory.clock.sleep(timedelta(seconds=1))
    pushed = factory.push({"a.txt": "swapped\n"}, branch=task.branch)
    factory.settle()

    assert not task.merged
    assert CHANGED in task.comments[-2]
    assert f"{pushed[:7]} has passed, and waits for approval" in task.comments[-1]
