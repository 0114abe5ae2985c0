"""From context to acceptance: a goal is done when what was asked for works."""

import pytest

from bot.agents.acceptance import Acceptance, Holding
from bot.agents.consult import PmAnswer
from bot.agents.engines import Outcome, Report
from bot.agents.qa import Review
from bot.agents.task import Summary
from bot.plans.model import Prd
from tests.stories.scripted import PRD, approves, asks, rejects, stories, writes


def holds(outcome, *follow_ups, tasks=()):
    held = Holding(number=1, evidence=f"Found {outcome}.", tasks=tasks, outcome=outcome)
    return Acceptance(requirements=(held,), follow_ups=stories(*follow_ups).stories)


def labelled(factory, body, plan=("a",)):
    factory.script.plans.append(stories(*plan))
    number = factory.site.maintainer.open_issue("Add it", body=body, labels=["factory:go"])[
        "number"
    ]
    factory.settle()
    return factory.goal(number)


def test_context_names_files_folders_and_issues(factory):
    factory.push({"notes.md": "A note.", "docs/a.md": "A page.", "docs/.env": "Hidden."})
    earlier = factory.goal(factory.site.user("writer").open_issue(body="An issue.")["number"])
    earlier.reply("A writer's remark.")
    earlier.reply("Hidden.", by="stranger")

    assert labelled(factory, "Please.\r\n\r\n**Context:** notes.md, #1\r\n- docs (the manual)").done

    prompt = factory.script.asked_for(Prd)[0].prompt
    assert all(it in prompt for it in ("A note.", "A page.", "An issue.", "A writer's remark."))
    assert "Hidden." not in prompt


@pytest.mark.parametrize(
    ("name", "words"), [("#9", "no issue #9"), ("#1", "#1 has no write access")]
)
def test_an_issue_that_cannot_be_context_is_named(factory, name, words):
    factory.site.user("stranger").open_issue()

    assert words in labelled(factory, f"### Context\n\n- {name}").comments[-1]
    assert factory.script.queries == []


def test_a_title_alone_is_a_goal(factory):
    assert labelled(factory, None).done


def test_a_project_is_built_from_nothing_and_the_next_goal_remembers_how(factory):
    factory.push({".github/factory.yml": "sandbox: host"})
    proposals = {"image": "node:22", "packages": ("ffmpeg",), "checks": ("sh check.sh",)}
    factory.script.will_say(PRD.model_copy(update=proposals | {"next_goals": ("Billing",)}))
    factory.script.will_say(*[Summary(architecture="check.sh holds the tests.")] * 2)
    skeleton = [writes({"a.txt": ""}), writes({"check.sh": "test ! -e bad.txt"})]

    first = factory.label_goal(stories("a", "b: a"), dev={"a": skeleton})

    assert first.done
    assert all(it in first.comments[1] for it in ("node:22", "ffmpeg", "sh check.sh"))
    assert "checks:\n- sh check.sh\nimage: node:22\npackages:\n- ffmpeg" in first.comments[-1]
    assert "Billing" in first.comments[-1]

    second = factory.label_goal(stories("c"), dev={"c": [writes({"bad.txt": ""})]})

    assert "check.sh holds the tests." in factory.script.asked_for(Prd)[1].prompt
    assert "`sh check.sh` **failed**" in second.task("c").reviews[0]
    factory.expect("sent back too many times")


def test_a_helper_that_one_task_adds_is_in_the_prompt_of_a_later_one(factory):
    def adds_a_helper(assignment, room):
        writes({"money.py": ""})(assignment, room)
        return Report(Outcome.FINISHED, "Added `as_decimal`.")

    factory.script.will_say(*[Summary(architecture="Shared: money.as_decimal.")] * 3)
    dev = {"a": [adds_a_helper], "b": [asks("Which?")]}
    goal = factory.label_goal(stories("a", "b: a", "c: a"), dev=dev)
    goal.task("b").reply("That one.")

    at_once, later = factory.script.dev_prompts["b"]
    assert "Added `as_decimal`.\nFiles: money.py" in at_once
    assert "- Story c" in at_once
    assert "Shared: money.as_decimal." in later
    factory.expect("I have a question")


def test_qa_gets_the_dev_agents_account_as_a_claim(factory):
    def with_a_caveat(assignment, room):
        writes({"app.py": ""})(assignment, room)
        return Report(Outcome.FINISHED, "I never started the server.")

    factory.label_goal(stories("a"), dev={"a": [with_a_caveat]})

    [review] = factory.script.asked_for(Review)
    claims = review.prompt.partition("# What the author claims")[2]
    assert "<account>\nI never started the server.\n</account>" in claims


def test_qa_sees_its_earlier_findings_and_taste_holds_nothing_up(factory):
    fussy = approves().model_copy(update={"suggestions": ("A shorter name.",)})

    task = factory.label_goal(stories("a"), qa={"a": [rejects("Off by one."), fussy]}).task("a")

    assert "Off by one." in factory.script.asked_for(Review)[1].prompt
    assert "A shorter name." in task.reviews[1]
    assert task.merged


def test_already_done_is_an_honest_outcome(factory):
    answer = PmAnswer(
        grounds="", answer="It is in README.md.", ask_a_person=None, task_is_needless=True
    )
    factory.script.will_say(answer)

    goal = factory.label_goal(stories("a", "b: a"), dev={"a": [asks("This is done already.")]})

    assert "It is in README.md." in goal.task("a").comments[-1]
    assert not goal.task("a").pull_request
    assert goal.done


def test_a_missed_requirement_becomes_a_task_and_the_report_gives_the_evidence(factory):
    factory.script.will_say(holds("missing", "gap"), holds("met", tasks=(2,)))

    goal = factory.label_goal(stories("a"))

    assert goal.task("gap").merged
    assert "| It is there | only read | Found met. | #3 |" in goal.comments[-1]
    assert "Passed." in factory.script.asked_for(Acceptance)[0].prompt


def test_what_is_missing_after_one_round_goes_to_a_person(factory):
    factory.script.will_say(holds("missing", "gap"), holds("missing", "again"))
    goal = factory.label_goal(stories("a"))
    assert list(goal.tasks) == ["a", "gap"]
    assert "It is there Found missing." in goal.comments[-1]
    assert not factory.watchdog_on

    goal.reply("/factory approve")

    assert goal.done
    assert "**missing**" in goal.comments[-1]
    factory.expect("with its gaps, is approved")


def test_only_a_person_can_drop_a_requirement(factory):
    factory.script.will_say(holds("dropped"), holds("dropped"))

    assert "falls short" in factory.label_goal(stories("a")).comments[-1]


def test_no_summary_is_made_once_the_last_dev_agent_has_started(factory):
    factory.stall("develop d")
    factory.label_goal(stories("a", "b", "c", "d"))
    factory.script.queries.clear()

    factory.let_go("develop d")

    asked = [query.reply_type.__name__ for query in factory.script.queries]
    assert asked == ["Review", "Acceptance", "Summary"]


def test_a_plan_files_overview_reaches_the_agents_and_its_notes_the_goal(factory):
    factory.push({"tasks.md": "Dates are in UTC.\n\n- [ ] 1. Lend books\n- [ ]* 2. Print labels\n"})

    goal = labelled(factory, "Plan file: tasks.md")

    assert goal.done
    assert "Dates are in UTC." in factory.script.dev_prompts["1"][0]
    assert "Dates are in UTC." in factory.script.asked_for(Review)[0].prompt
    assert any("tasks.md: Task 2 is skipped" in comment for comment in goal.comments)
