"""What a comment does: a command, a reply or a review."""

import pytest

from bot.config import KeyLines
from bot.core.model.brief import ChangeRequest, Decision
from bot.core.model.messages import MessageKind
from bot.core.model.outbox import GivenUp, Key
from bot.core.model.progress import Phase
from bot.core.model.results import Cause
from bot.core.model.snapshot import GO_LABEL, IssueState
from bot.core.model.task import Dropped
from bot.core.model.waits import Reason
from bot.core.model.work import Asking, BackingOff, GaveUp
from bot.core.model.writes import SetLabel, SetVerdict, StopRun
from tests.support.cases import (
    FAILED,
    GOAL,
    MAIN,
    MINUTE,
    NOW,
    OTHER,
    PULL_REQUEST,
    QUESTION,
    TASK,
    about_to_merge,
    about_to_merge_into_a_goal_branch,
    built,
    ready,
    unplanned,
)

ANSWER = Decision(question=QUESTION.text, answer="UTC", by="writer")
LINE = ChangeRequest(by="writer", text="Rename it.", path="shop.py", line=3, thread=77)


def asking():
    case = ready()
    case.task.stop = Asking(question=QUESTION)
    return case


def hear(case, text, **how):
    case.comment(text, **how)
    return case.decide()


# Who is heard


def test_a_strangers_command_does_nothing():
    outcome = hear(about_to_merge(), "/factory cancel", by=None)
    assert (outcome.said, outcome.merged) == ([], [TASK])


def test_a_comment_is_heard_once():
    case = about_to_merge()
    hear(case, "/factory pause")
    case.goal.paused = False
    assert case.decide().merged == [TASK]


def test_a_cancelled_goal_hears_nothing():
    case = ready()
    case.goal.cancelled = True
    assert hear(case, "/factory help").said == []


@pytest.mark.parametrize(("by", "tries"), [("writer", 1), (None, 0)])
def test_a_writers_comment_has_refused_writes_tried_again(by, tries):
    case = about_to_merge()
    case.goal.outbox.writes[Key.verdict(case.task.last_review.key)] = GivenUp()
    assert len(hear(case, "Fixed the permissions.", by=by).writes(SetVerdict)) == tries


# Commands


@pytest.mark.parametrize(
    ("text", "place", "reply"),
    [
        ("/factory help", GOAL, MessageKind.HELP),
        ("/factory bugdet 4", GOAL, MessageKind.UNKNOWN_COMMAND),
        ("/factory budget lots", GOAL, MessageKind.NO_AMOUNT),
        ("/factory replan", GOAL, MessageKind.NO_GUIDANCE),
        ("/factory retry", GOAL, MessageKind.NOTHING_TO_RETRY),
        ("/factory retry", TASK, MessageKind.NOTHING_TO_RETRY),
        ("/factory retry harder", GOAL, MessageKind.WHICH_TASK),
        ("/factory skip", GOAL, MessageKind.WHICH_TASK),
    ],
)
def test_what_changes_nothing_is_answered_and_holds_nothing_up(text, place, reply):
    outcome = hear(about_to_merge(), text, on=place)
    assert (outcome.said, outcome.merged) == ([reply], [TASK])


def is_left_to_the_model(case, text, **how):
    return not hear(case, text, **how).said and [it.text for it in case.goal.unread] == [text]


def test_a_remark_holds_the_merge_while_it_is_unread():
    outcome = hear(about_to_merge(), "Nice work.")
    assert (outcome.said, outcome.merged, outcome.reason) == ([], [], Reason.UNREAD)


def test_pause_holds_the_merge_until_resume():
    case = about_to_merge()
    assert hear(case, "/factory pause").merged == []
    assert hear(case, "/factory resume").merged == [TASK]


def test_resume_puts_the_label_back():
    case = ready()
    case.set_goal_issue(labels=frozenset())
    assert [it.label for it in hear(case, "/factory resume").writes(SetLabel)] == [GO_LABEL]


def test_cancel_stops_the_goals_runs():
    case = ready()
    job = case.start("develop")
    outcome = hear(case, "/factory cancel")
    assert (outcome.goal.phase, outcome.jobs) == (Phase.CANCELLED, [])
    assert [it.run_id for it in outcome.writes(StopRun)] == [job.runner.run_id]


def test_budget_lets_a_starved_goal_go_on():
    case = ready(budget_usd=5)
    case.task.cost_usd = 5
    assert case.decide().goal.wait.reason is Reason.OUT_OF_BUDGET
    assert hear(case, "/factory budget 8").jobs == [("develop", TASK)]


def test_skip_drops_a_task():
    case = about_to_merge()
    assert hear(case, "/factory skip").merged == []
    assert case.task.stage == Dropped(why="skipped")


@pytest.mark.parametrize("verb", ["skip", "retry"])
def test_a_merged_task_takes_no_command(verb):
    case = built()
    assert hear(case, f"/factory {verb}").said == [MessageKind.ENDED]
    assert case.task.is_merged


@pytest.mark.parametrize("place", [GOAL, TASK])
def test_retry_gives_a_stopped_task_a_fresh_start(place):
    case = ready()
    case.task.stop, case.task.retries = GaveUp(cause=Cause.BOUNCE), {Cause.BOUNCE: 3}
    assert hear(case, "/factory retry", on=place).jobs == [("develop", TASK)]
    assert case.task.retries == {}


def test_replan_plans_again_with_the_guidance_and_starts_no_task():
    case = ready()
    assert hear(case, "/factory replan Smaller.", on=GOAL).jobs == [("plan", GOAL)]
    assert case.ledger.job_for(GOAL).spec.revision.guidance == "Smaller."


# Replies


@pytest.mark.parametrize("place", [GOAL, TASK])
def test_a_reply_answers_the_one_open_question(place):
    case = asking()
    outcome = hear(case, "> UTC or local?\n\nUTC", on=place)
    assert (outcome.jobs, outcome.said) == ([("develop", TASK)], [])
    assert case.ledger.job_for(TASK).spec.decisions == (ANSWER,)


def test_a_reply_does_not_choose_between_questions():
    case = asking()
    case.add_task(OTHER).stop = GaveUp(cause=Cause.BOUNCE)
    outcome = hear(case, "UTC", on=GOAL)
    assert (outcome.said, outcome.jobs) == ([MessageKind.WHICH_TASK], [])


@pytest.mark.parametrize(("place", "answered"), [(GOAL, GOAL), (TASK, TASK)])
def test_a_reply_is_for_the_question_at_its_own_place_first(place, answered):
    case = asking()
    case.goal.stop = Asking(question=QUESTION)
    hear(case, "UTC", on=place)
    assert [work.number for work in case.goal.with_tasks if not work.stop] == [answered]


def test_a_reply_on_another_task_answers_nothing():
    case = asking()
    case.add_task(OTHER)
    assert hear(case, "UTC", on=OTHER).reason is Reason.QUESTION


def test_a_task_that_has_ended_wants_no_reply():
    case = asking()
    case.set_issue(state=IssueState.NOT_PLANNED)
    assert is_left_to_the_model(case, "UTC")


def test_a_task_that_is_backing_off_wants_no_reply():
    case = ready()
    case.task.stop = BackingOff(cause=Cause.OUTAGE, detail="", until=NOW + MINUTE)
    assert is_left_to_the_model(case, "UTC")


@pytest.mark.parametrize(
    ("make", "text", "said"),
    [(asking, "> UTC", [MessageKind.ONLY_QUOTES]), (asking, " ", []), (ready, "> UTC", [])],
)
def test_a_quote_alone_is_no_answer(make, text, said):
    case = make()
    assert hear(case, text).said == said
    assert case.goal.decisions == []


@pytest.mark.parametrize(
    ("place", "delay", "answers"),
    [(TASK, 9, ["UTC", "Always."]), (TASK, 10, ["UTC"]), (GOAL, 1, ["UTC"])],
)
def test_an_afterthought_belongs_to_the_answer_if_it_is_soon_and_there(place, delay, answers):
    case = asking()
    hear(case, "UTC")
    case.now += delay * MINUTE
    hear(case, "Always.", on=place)
    assert [(it.question, it.answer) for it in case.goal.decisions] == [
        (QUESTION.text, answer) for answer in answers
    ]


def test_an_afterthought_is_too_late_for_a_task_that_has_ended():
    case = asking()
    hear(case, "UTC")
    case.set_issue(state=IssueState.COMPLETED)
    assert is_left_to_the_model(case, "Always.")


@pytest.mark.parametrize(("is_planned", "decisions"), [(False, 2), (True, 1)])
def test_an_afterthought_on_the_goal_counts_until_it_is_planned(is_planned, decisions):
    case = unplanned()
    case.goal.stop = Asking(question=QUESTION)
    hear(case, "UTC", on=GOAL)
    if is_planned:
        case.goal.stage = ready().goal.stage
    hear(case, "Always.", on=GOAL)
    assert len(case.goal.decisions) == decisions


def held_by_failing_checks():
    case = ready()
    case.set_prd()
    case.set_checks(MAIN.tree, FAILED)
    return case


def test_a_reply_to_a_goal_whose_proposed_checks_fail_is_guidance():
    case = held_by_failing_checks()
    assert hear(case, "Use pytest.", on=GOAL).said == [MessageKind.REPLANNING]
    assert case.goal.guidance == "Use pytest."


@pytest.mark.parametrize(
    ("text", "place", "lines", "is_read"),
    [
        ("@colleague Any idea?", GOAL, (), True),
        ("Use pytest.", TASK, (), True),
        ("Use pytest.", GOAL, (KeyLines(key="checks", first=1, last=1),), True),
        ("> It fails.", GOAL, (), False),
    ],
)
def test_other_talk_about_failing_checks_is_no_guidance(text, place, lines, is_read):
    case = held_by_failing_checks()
    case.set(config_lines=lines)
    assert is_left_to_the_model(case, text, on=place) is is_read
    assert case.goal.guidance is None


# Reviews


@pytest.mark.parametrize(
    ("state", "text", "lines", "requests"),
    [
        ("CHANGES_REQUESTED", "Shorter.", (), ["Shorter."]),
        ("CHANGES_REQUESTED", "", (), [""]),
        ("CHANGES_REQUESTED", "Shorter.", (LINE,), ["Shorter.", "Rename it."]),
        ("COMMENTED", "", (LINE,), ["Rename it."]),
    ],
)
def test_a_review_that_asks_for_something_goes_to_the_dev_agent(state, text, lines, requests):
    case = about_to_merge()
    case.review(state, text, lines=lines)
    outcome = case.decide()
    assert (outcome.merged, outcome.said, case.task.retries) == ([], [], {})
    assert [it.text for it in case.ledger.job_for(TASK).spec.requests] == requests


def test_a_review_that_only_comments_can_hold_a_command():
    case = about_to_merge()
    case.review("COMMENTED", "/factory pause")
    assert case.decide().said == [MessageKind.PAUSED]


def test_retry_with_guidance_on_a_pull_request_is_a_request_for_changes():
    case = about_to_merge()
    assert hear(case, "/factory retry Shorter.", on=PULL_REQUEST).merged == []
    assert case.task.people.open_requests == [ChangeRequest(by="writer", text="Shorter.")]


def test_a_review_of_the_goals_pull_request_becomes_a_story():
    case = about_to_merge_into_a_goal_branch()
    case.review("CHANGES_REQUESTED", on=11, lines=(LINE,))
    case.decide()
    assert case.goal.plan.stories[-1].acceptance_criteria == ("`shop.py:3`: Rename it.",)
    assert case.goal.branch.threads == {"review": [77]}


def test_a_thread_on_the_goals_pull_request_is_answered_when_its_task_has_landed():
    case = about_to_merge_into_a_goal_branch()
    case.add_merged_task(OTHER)
    case.goal.branch.pull_request_number, case.goal.branch.threads = 11, {"s2": [76], "s3": [77]}
    assert [(it.place, it.thread) for it in case.decide().messages] == [(11, 77)]
