"""Rounds of follow-ups, and what a finished goal does to the scenarios."""

import pytest

from bot.core.model.goal import FollowUps
from bot.core.model.jobs.accept import Accepted, RequirementVerdict
from bot.core.model.scenario import ProvenRequirement, Recheck, Replay, Scenario, Script
from bot.core.model.waits import Reason
from bot.core.update.scenarios import MAX_SCENARIOS, scenarios_after
from tests.support.cases import GOAL, PLAN, built


def with_gaps(*requirements):
    verdicts = (
        RequirementVerdict(requirement=it, outcome="missing", evidence="") for it in requirements
    )
    return Accepted(verdicts=tuple(verdicts), runs=(), follow_ups=PLAN.stories)


@pytest.mark.parametrize("gaps", [("b",), ("b", "c")])
def test_a_round_that_has_closed_a_gap_is_followed_by_another(gaps):
    case = built()
    case.goal.follow_ups = FollowUps(rounds=2, gaps=("a", "b"))
    job = case.start("accept", GOAL)
    case.finish(job, with_gaps(*gaps))
    assert job.spec.may_follow_up
    assert case.goal.follow_ups == FollowUps(rounds=3, gaps=gaps)


def test_one_that_has_closed_none_goes_to_a_person():
    case = built()
    case.goal.follow_ups = FollowUps(rounds=1, gaps=("a",))
    outcome = case.finish(case.start("accept", GOAL), with_gaps("a", "b"))
    assert outcome.goal.wait.reason is Reason.GAPS


def test_there_is_no_fourth_round():
    case = built()
    case.goal.follow_ups = FollowUps(rounds=3, gaps=("a",))
    assert not case.start("accept", GOAL).spec.may_follow_up


def scenario(text, **more):
    requirement = ProvenRequirement(id=text, text=text, goal=3, goal_title="Shop")
    return Scenario(requirement=requirement, script=Script(install=(), commands="./app"), **more)


@pytest.mark.parametrize(
    ("replay", "times_skipped"),
    [(Replay.PASSED, [0]), (Replay.FLAKY, [0]), (Replay.SKIPPED, [2]), (Replay.FAILED, [])],
)
def test_only_a_scenario_that_failed_is_dropped(replay, times_skipped):
    old = scenario("old", times_skipped=1)
    result = Accepted(
        verdicts=(), runs=(), rechecks=(Recheck(requirement=old.requirement, replay=replay),)
    )
    assert [it.times_skipped for it in scenarios_after((old,), result)] == times_skipped


def test_those_of_a_goal_that_finished_meanwhile_stay_and_the_oldest_make_room():
    known = tuple(scenario(str(number)) for number in range(MAX_SCENARIOS))
    result = Accepted(verdicts=(), runs=(), scenarios=(scenario("new"),))
    assert scenarios_after(known, result) == (*known[1:], scenario("new"))
