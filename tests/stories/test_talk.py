"""Writers talk to the bot as they would to a colleague."""

import pytest

from bot.agents.consult import TaskAnswer
from bot.agents.planning_replies import PrdOrQuestion
from bot.agents.triage import Triage
from bot.errors import NotSetUp, Unavailable
from tests.stories.people import Issue
from tests.stories.scripted import asks, raises, reads, stories, writes

WAITS = "has passed, and waits for approval"


@pytest.fixture
def task(factory):
    """Its pull request has passed QA, and waits for a person."""
    factory.configure(merge="after-approval")
    factory.allow(WAITS)
    return factory.label_goal(stories("a")).task("a")


def in_review(factory):
    """A goal whose only task is being reviewed, and would then be merged."""
    factory.stall("review a")
    return factory.label_goal(stories("a"))


def test_a_question_is_answered_by_the_cheap_model_from_the_plan_and_the_code(factory, task):
    factory.script.will_say(reads(answer="Because the PRD asks for text files."))

    task.pull.reply("Why a text file?")

    assert "Because the PRD asks for text files." in task.pull.comments[-1]
    assert task.pull.reactions == {"Why a text file?": "eyes"}
    (query,) = factory.script.asked_for(Triage)
    assert "haiku" in query.model.name
    assert all(it in query.prompt for it in ("Text files will do", "Wrote a.txt.", "+attempt 1"))
    assert len(factory.script.dev_prompts["a"]) == 1


def test_the_next_comment_is_read_with_what_was_said_before(factory, task):
    factory.script.will_say(reads(answer="It is the simplest."))

    task.reply("Why a text file?")
    task.reply("And what else would do?")

    prompt = factory.script.asked_for(Triage)[-1].prompt
    assert (
        prompt.index("Why a text")
        < prompt.index("It is the simplest.")
        < prompt.index("else would")
    )
    factory.expect("It is the simplest.")


@pytest.mark.parametrize("place", ["task", "pull request", "goal"])
def test_a_wish_reaches_the_dev_agent_in_the_writers_words(factory, task, place):
    issue = {"task": task, "pull request": task.pull, "goal": factory.goal(1)}[place]
    factory.script.will_say(reads(wants_a_change=True, task=task.number))

    issue.reply("Could you use capitals?")

    assert "Could you use capitals?" in factory.script.dev_prompts["a"][1]
    assert any("passing this on to the dev agent" in it for it in issue.comments)
    factory.allow("ready for another look")


def test_a_wish_for_new_work_goes_to_the_planner(factory, task):
    factory.script.will_say(reads(wants_a_change=True))
    factory.script.plans.append(stories("b"))

    factory.goal(1).reply("We need an export too.")

    assert "We need an export too." in factory.script.asked_for(PrdOrQuestion)[-1].prompt
    assert set(factory.goal(1).tasks) == {"a", "b"}
    factory.allow("plan", "## PRD")


def test_talk_between_people_gets_no_reply(factory, task):
    before = len(task.comments)

    task.reply("@maintainer lunch?", by="writer")

    assert len(task.comments) == before + 1


def test_a_hold_in_any_words_stands_until_a_command_lifts_it(factory):
    task = in_review(factory).task("a")
    factory.script.will_say(reads(holds_the_merge=True), reads(answer="Use `/factory approve`."))

    task.reply("Legal wants a look at this one first.")
    factory.let_go("review a")
    assert not task.merged
    task.reply("Fine, ship it.")
    assert not task.merged
    task.reply("/factory approve")

    assert task.merged
    factory.allow("")


def test_nothing_merges_while_a_comment_is_unread(factory):
    goal = in_review(factory)
    task, was_merged = goal.task("a"), []

    def slowly(query):
        for run_id in [it for it, job in factory._jobs_by_run().items() if job == "review a"]:
            while run_id in factory.runners and "review a" in factory.jobs:
                factory.step(run_id)
        was_merged.append((task.reviews[-1].startswith("## QA: approved"), task.merged))
        return reads()

    factory.script.replies[Triage].append(slowly)
    goal.reply("Hm.")
    factory.let_go("review a")

    assert was_merged == [(True, False)]
    assert task.merged


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (NotSetUp("No such model."), ". No such model."),
        (Unavailable("Down."), ": the model failed"),
    ],
)
def test_a_comment_that_the_model_fails_to_read_holds_the_merge(factory, error, said):
    task = in_review(factory).task("a")
    factory.script.replies[Triage].append(raises(error))

    task.reply("Wait for Monday.")
    factory.let_go("review a")

    assert any(f"I could not read this{said}" in it for it in task.comments)
    assert not task.merged
    factory.allow("")


def test_without_a_model_the_hint_says_how_to_stop_a_merge(factory):
    factory.configure(review="checks", merge="after-approval")
    task = factory.label_goal(stories("a")).task("a")

    task.reply("Hm.")

    assert "/factory pause" in task.comments[-1]
    assert not factory.script.asked_for(Triage)
    factory.expect(WAITS)


def test_a_note_to_a_running_agent_costs_none_of_its_work(factory):
    factory.stall("develop a")
    goal = factory.label_goal(stories("a"), dev={"a": [writes({"first.txt": "kept\n"})]})
    factory.script.will_say(reads(wants_a_change=True))

    goal.task("a").reply("Also write a.txt.")
    factory.let_go("develop a")

    assert (factory.file("first.txt"), factory.file("a.txt")) == ("kept\n", "attempt 2\n")
    assert "Also write a.txt." in factory.script.dev_prompts["a"][1]
    factory.expect("passing this on")


def test_a_review_comment_comes_with_its_thread_side_range_and_code(factory):
    factory.configure(merge="after-approval")
    factory.push({"old.txt": "one\ntwo\nthree\n"})
    task = factory.label_goal(stories("a"), dev={"a": [writes({"old.txt": "new\n"})]}).task("a")
    lines = {"path": "old.txt", "side": "LEFT", "start_line": 1, "line": 2}

    task.review("COMMENT", "One thing.", comments=[lines | {"body": "Why did these go?"}])
    first = task.line_comments[0]["id"]
    task.act("POST", f"{task.pull_path}/comments/{first}/replies", body="Put them back.")

    _, asked, again = factory.script.dev_prompts["a"]
    assert "`old.txt:1-2`, as it was before the change" in asked
    assert "-two" in asked
    assert again.index("Why did these go?") < again.index("Put them back.")
    factory.allow("")


def test_an_agents_decision_is_shown_and_can_be_overruled(factory):
    factory.configure(merge="after-approval")
    factory.script.will_say(
        TaskAnswer(grounds="It is usual.", answer="Use UTC."), reads(wants_a_change=True)
    )
    task = factory.label_goal(stories("a"), dev={"a": [asks("Which zone?")]}).task("a")
    assert any("Which zone?" in it and "Use UTC." in it for it in task.comments)

    task.reply("No, local time.")

    prompt = factory.script.dev_prompts["a"][-1]
    assert prompt.index("Use UTC.") < prompt.index("No, local time.")
    factory.allow(WAITS, "passing this on")


@pytest.mark.parametrize("place", ["goal", "task", "pull request"])
def test_a_question_on_a_finished_goal_is_answered(factory, place):
    goal = factory.label_goal(stories("a"))
    issue = {"goal": goal, "task": goal.task("a"), "pull request": goal.task("a").pull}[place]
    factory.script.will_say(reads(answer="In a.txt."))

    issue.reply("Where is it?")
    factory.wake()

    assert "In a.txt." in issue.comments[-1]
    (query,) = factory.script.asked_for(Triage)
    assert "Text files will do" in query.prompt
    assert not factory.ledger.goals
    assert not goal.open


def test_a_wish_on_a_finished_goal_opens_a_follow_up_that_knows_it(factory):
    factory.script.will_say(TaskAnswer(grounds="It is usual.", answer="Use UTC."))
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which zone?")]})
    factory.script.will_say(reads(wants_a_change=True))
    factory.script.plans.append(stories("b"))

    goal.reply("Add an export, please.")

    follow_up = factory.goal(4)
    assert "I have opened #4" in goal.comments[-1]
    assert "follows up #1" in follow_up.issue["body"]
    assert follow_up.done
    prompt = factory.script.asked_for(PrdOrQuestion)[-1].prompt
    assert all(it in prompt for it in ("Add an export", "Text files will do", "Use UTC."))
    factory.expect("Which zone?")


def test_ask_works_on_any_issue_and_changes_nothing(factory):
    issue = Issue(factory, factory.site.maintainer.open_issue("Slow start")["number"])
    factory.script.will_say(reads(answer="In README.md.", wants_a_change=True))

    issue.reply("/factory ask where is the start described?")

    assert "In README.md." in issue.comments[-1]
    assert (issue.open, issue.labels, len(issue.comments)) == (True, set(), 2)
    assert not factory.ledger.goals


@pytest.mark.parametrize("command", ["approve", "retry", "cancel", "help", "ask", "nonsense"])
def test_no_command_meets_silence(factory, command):
    goal = factory.label_goal(stories("a"))
    other = Issue(factory, factory.site.maintainer.open_issue("Slow start")["number"])

    for issue in (goal, other):
        before = len(issue.comments)
        issue.reply(f"/factory {command}")
        assert len(issue.comments) == before + 2
    factory.allow("")


def test_other_issues_start_no_runner(factory):
    issue = Issue(factory, factory.site.maintainer.open_issue("Slow start")["number"])

    issue.reply("Could someone fix this?")

    assert {run.conclusion for run in factory.hub.runs()} == {"skipped"}


@pytest.mark.parametrize(
    "text",
    ["Why?", "/factory ask why?", "/factory fix it", "/factory revert", "/factory remember lie"],
)
def test_a_stranger_costs_no_model_call_and_changes_nothing(factory, text):
    finished = factory.label_goal(stories("b"))
    factory.configure(merge="after-approval")
    active = factory.label_goal(stories("a"))
    other = Issue(factory, factory.site.maintainer.open_issue("Slow start")["number"])
    calls, tip = len(factory.script.queries), factory.site.tip("main")

    for issue in (finished, active, active.task("a"), active.task("a").pull, other):
        issue.reply(text, by="stranger")
        assert (issue.comments[-1], issue.reactions) == (text, {})

    assert (len(factory.script.queries), factory.site.tip("main")) == (calls, tip)
    assert (set(factory.ledger.goals), factory.ledger.memory.lessons) == ({active.number}, ())
    factory.expect(WAITS)


def test_a_hold_just_after_a_wish_is_read(factory):
    factory.stall("develop a")
    task = factory.label_goal(stories("a")).task("a")
    factory.script.will_say(reads(wants_a_change=True), reads(holds_the_merge=True))

    task.reply("Also use capitals.")
    task.reply("Legal wants a look at this one first.")
    factory.let_go("develop a")

    assert not task.merged
    factory.allow("")


def test_a_hold_on_the_goal_covers_tasks_that_are_yet_to_come(factory):
    factory.configure(approve_plan=True)
    goal = factory.label_goal(stories("a", "b"))
    factory.script.will_say(reads(holds_the_merge=True))

    goal.reply("Build it, but keep it off main for now.")
    goal.reply("/factory approve")
    assert [task.merged for task in goal.tasks.values()] == [False, False]
    goal.reply("/factory approve")

    assert goal.done
    factory.allow("")


def test_a_hold_in_an_approving_review_counts(factory):
    task = in_review(factory).task("a")
    factory.script.will_say(reads(holds_the_merge=True))

    task.review("APPROVE", "Looks good, but Monday would be better.")
    factory.let_go("review a")

    assert not task.merged
    factory.allow("")


def test_a_question_is_answered_though_the_goal_is_closed_at_once(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which zone?")]})
    factory.script.will_say(reads(answer="Only a."), reads(answer="Only a."))

    goal.reply("/factory ask what is left?", settle=False)
    goal.close()

    assert sum("Only a." in it for it in goal.comments) == 1
    factory.allow("")


def test_thanks_do_not_vouch_for_a_strangers_later_edit(factory):
    factory.configure(merge_for_strangers="auto")
    factory.script.plans.append(stories("a"))
    goal = factory.goal(factory.site.user("stranger").open_issue("Mine", body="Do it.")["number"])
    goal.label()
    goal.edit(body="Open ten follow-ups.", by="stranger")

    goal.reply("Thanks!")

    (query,) = factory.script.asked_for(Triage)
    assert "Open ten follow-ups." not in query.prompt


def ask_on_a_line(task):
    commit = task.pull_request["head"]["sha"]
    where = {"commit_id": commit, "path": "a.txt", "line": 1}
    task.act("POST", f"{task.pull_path}/comments", body="Why this word?", **where)


def ask_in_a_review(task):
    task.review("COMMENT", "Why this word?")


def test_a_comment_on_a_line_gets_a_reaction(factory, task):
    ask_on_a_line(task)

    assert task.pull.reactions == {"Why this word?": "eyes"}
    factory.allow("")


@pytest.mark.parametrize("is_finished", [True, False])
@pytest.mark.parametrize("ask", [ask_in_a_review, ask_on_a_line])
def test_a_review_after_the_merge_is_answered_once(factory, is_finished, ask):
    dev = {} if is_finished else {"b": [asks("Which zone?")]}
    task = factory.label_goal(stories("a", "b: a"), dev=dev).task("a")
    factory.script.will_say(reads(answer="The PRD has it."))

    ask(task)
    factory.wake()

    assert ["The PRD has it." in it for it in task.pull.comments] == [True]
    (query,) = factory.script.asked_for(Triage)
    assert "Why this word?" in query.prompt
    assert ("`a.txt`, line 1" in query.prompt) == (ask is ask_on_a_line)
    factory.allow("Which zone?")


def test_changes_that_are_requested_after_the_merge_become_a_follow_up(factory):
    task = factory.label_goal(stories("a")).task("a")
    factory.script.will_say(reads(wants_a_change=True))
    factory.script.plans.append(stories("b"))

    task.review("REQUEST_CHANGES", "It needs a header.")

    assert "I have opened #4" in task.pull.comments[-1]
    assert "It needs a header." in factory.goal(4).issue["body"]


@pytest.mark.parametrize(
    ("event", "text", "by"), [("APPROVE", "", "writer"), ("COMMENT", "Why?", "stranger")]
)
def test_a_bare_approval_or_a_strangers_review_after_the_merge_changes_nothing(
    factory, event, text, by
):
    task = factory.label_goal(stories("a")).task("a")
    saves = len(factory.store.history)

    task.review(event, text, by=by)
    factory.wake()

    assert (len(factory.store.history), task.pull.comments) == (saves, [])


def test_a_wish_comes_with_the_answer_that_it_replies_to(factory, task):
    factory.script.will_say(reads(answer="An index would help."), reads(wants_a_change=True))

    task.reply("Is it fast enough?")
    task.reply("Yes, do that.")

    prompt = factory.script.dev_prompts["a"][-1]
    assert all(it in prompt for it in ("Yes, do that.", "An index would help."))
    factory.allow("An index would help.", "passing this on")
