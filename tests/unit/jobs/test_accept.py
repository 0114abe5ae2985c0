"""The accept job with real host rooms, and scripted replies that use the real tools."""

import pytest

from bot.agents.acceptance import Breakage
from bot.agents.planning_replies import Draft
from bot.core.model.brief import Brief
from bot.core.model.environment import Environment
from bot.core.model.jobs.accept import AcceptSpec
from bot.core.model.jobs.summarise import SummarySpec
from bot.core.model.scenario import ProvenRequirement, Replay, Scenario, Script
from bot.core.update.scenarios import scenarios_after
from bot.errors import FactoryError
from bot.jobs import recheck
from bot.jobs.accept import accept
from bot.plans.model import HowToRun
from tests.support.cases import PRD
from tests.support.origin import Origin
from tests.support.tool_use import Replies, acceptance_of, pm_runs, run

INSTALL = ('cp sell.sh "$HOME/sell"',)
SELLS = 'got=$(sh "$HOME/sell"); echo "$got"; test "$got" = sold # what a user would see'


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.start = origin.commit("main", {"list.sh": "echo tea\n"})
    origin.commit("main", {"sell.sh": "echo sold\n"})
    return origin


def accepted(origin, model, *scenarios, install=INSTALL, by="model", **more):
    spec = AcceptSpec(
        base_branch="main",
        brief=Brief(title="Shop"),
        prd=PRD.model_copy(update={"how_to_run": HowToRun(install=install, start="sh sell.sh")}),
        environment=Environment(setup=("touch for-developers",)),
        tasks=(),
        green_trees=(origin.git("rev-parse", "main^{tree}"),),
        may_follow_up=True,
        summary=SummarySpec(base_branch="main", architecture="", recent=()),
        goal=7,
        started_from=origin.start,
        scenarios=scenarios,
        **more,
    )
    return accept(spec, origin.context(review=by, model=model))


def earlier(commands, text="It lists tea.", **more):
    requirement = ProvenRequirement(id=text, text=text, goal=3, goal_title="List")
    return Scenario(requirement=requirement, script=Script(install=(), commands=commands), **more)


def test_a_script_that_passes_on_the_result_and_not_before_proves_its_requirement(origin):
    result = accepted(origin, Replies(pm_runs(f"test ! -e for-developers && {SELLS}")))

    [verdict], [scenario] = result.verdicts, result.scenarios
    assert (verdict.standing, verdict.held_before, verdict.cites) == ("proven", False, ("E1", "E2"))
    assert [(it.kind, it.status) for it in result.evidence] == [("command", 0), ("scenario", 0)]
    assert (scenario.requirement.goal, scenario.script.install) == (7, INSTALL)
    assert not result.gaps


def test_one_that_passed_before_the_goal_is_said_to(origin):
    [verdict] = accepted(origin, Replies(pm_runs("sh list.sh")), install=()).verdicts

    assert (verdict.standing, verdict.held_before) == ("proven", True)


@pytest.mark.parametrize(
    "reply",
    [
        acceptance_of(script=SELLS),
        acceptance_of(script=SELLS, cites=("E9",)),
        pm_runs(SELLS, script=""),
        pm_runs(SELLS, script="grep -q sold sell.sh && echo fine"),
        pm_runs(SELLS, script=SELLS + " " * 2_000),
        pm_runs(SELLS, script=f"set -eux; {SELLS}"),
        pm_runs("no-such-program", script=SELLS),
    ],
    ids=["no id", "a wrong id", "no script", "reads", "long", "prints its lines", "never started"],
)
def test_nothing_else_is_proven(origin, reply):
    result = accepted(origin, Replies(reply))

    assert (result.verdicts[0].standing, result.scenarios, result.gaps) == ("only read", (), [])


def test_a_script_that_needs_what_the_agent_did_in_its_room_goes_back_to_it(origin):
    model = Replies(pm_runs("cp sell.sh by-hand; sh by-hand", script="sh by-hand"), pm_runs(SELLS))

    assert accepted(origin, model).verdicts[0].proven
    assert "its script fails on a fresh checkout" in model.queries[1].prompt


def test_a_script_that_still_fails_is_a_gap_and_the_dev_agent_gets_only_its_output(origin):
    origin.commit("main", {"sell.sh": "echo out of stock\n"})
    own = Draft(
        id="F1",
        title="Sell",
        description=f"Make this pass: {SELLS}",
        subtasks=(),
        acceptance_criteria=("It sells.",),
        depends_on=(),
        priority=1,
    )

    result = accepted(origin, Replies(pm_runs(SELLS, follow_ups=(own,))))

    assert (result.verdicts[0].standing, result.scenarios) == ("missing", ())
    assert "out of stock" in result.follow_ups[1].description
    assert all("$HOME/sell" not in it.model_dump_json() for it in result.follow_ups)


def test_an_install_that_fails_is_a_gap_whatever_the_model_says(origin):
    model = Replies(acceptance_of())

    result = accepted(origin, model, install=("cp no-such-file .",))

    assert result.gaps == ["`cp no-such-file .` fails."]
    assert "one failed" in model.queries[0].prompt
    assert "A user cannot run it" in model.queries[1].prompt


@pytest.mark.parametrize(("planned", "used"), [(("false",), INSTALL), (("true",), ("true",))])
def test_the_agent_may_change_the_install_only_if_the_planned_one_fails(origin, planned, used):
    model = Replies(pm_runs("sh sell.sh", how_to_run=HowToRun(install=INSTALL)))

    result = accepted(origin, model, install=planned)

    assert (result.how_to_run.install, result.gaps) == (used, [])


def test_an_earlier_requirement_that_breaks_is_named_with_its_goal(origin):
    origin.commit("main", {"list.sh": "echo coffee\n"})
    model = Replies(acceptance_of())

    result = accepted(origin, model, earlier("sh list.sh | tee seen; grep -qx tea seen"))

    assert result.gaps == ["This no longer holds, from goal #3, “List”: It lists tea."]
    [story] = result.follow_ups
    assert story.acceptance_criteria == ("It lists tea.",)
    assert "goal #3" in story.description
    assert "coffee" in story.description
    assert "grep -qx" not in story.description
    assert "may not be the cause" not in model.queries[0].prompt


@pytest.mark.parametrize(("reason", "retired"), [("The goal drops it.", True), (" ", False)])
def test_it_is_retired_only_with_a_reason(origin, reason, retired):
    meant = Breakage(number=1, reason=reason, was_meant=True)
    model = Replies(acceptance_of(broken=(meant,)))

    result = accepted(origin, model, earlier("sh gone.sh"))

    assert (result.rechecks[0].is_retired, not result.gaps) == (retired, retired)
    assert "may not be the cause" in model.queries[0].prompt


def test_a_flaky_one_is_reported_and_blocks_nothing(origin, tmp_path):
    result = accepted(origin, Replies(acceptance_of()), earlier(f"! mkdir {tmp_path}/once"))

    assert ([it.replay for it in result.rechecks], result.gaps) == ([Replay.FLAKY], [])


def test_replays_stop_at_their_time_limit_and_what_has_waited_longest_goes_first(
    origin, monkeypatch
):
    monkeypatch.setattr(recheck, "SECONDS", 1e-6)
    scenarios = earlier("sh list.sh", "Waited.", times_skipped=1), earlier("false", "New.")

    result = accepted(origin, Replies(acceptance_of()), *scenarios)

    replays = {it.requirement.text: it.replay for it in result.rechecks}
    assert (replays, result.gaps) == ({"Waited.": Replay.PASSED, "New.": Replay.SKIPPED}, [])


def test_each_scenario_has_a_checkout_and_a_home_of_its_own(origin):
    leaves = 'mkdir made "$HOME/made"'

    def reply(query):
        assert run(query, leaves).passed
        return acceptance_of()

    result = accepted(
        origin, Replies(reply), earlier(leaves, "One."), earlier(f"{leaves} ", "Two.")
    )

    assert {it.replay for it in result.rechecks} == {Replay.PASSED}


def test_with_review_read_nothing_is_run_or_proven(origin):
    model = Replies(acceptance_of(script=SELLS, cites=("E1",)))

    result = accepted(origin, model, earlier("false"), by="read")

    assert (result.verdicts[0].standing, result.rechecks, result.evidence) == ("only read", (), ())
    assert "run_command" not in {it.name for it in model.queries[0].tools}


OTHER_GOAL = Brief(title="Sell coffee in place of tea")
LISTS_TEA = "sh list.sh | tee seen; grep -qx tea seen # as the first goal asked"


@pytest.mark.parametrize("cause", [{"other_goals": (OTHER_GOAL,)}, {"is_behind": True}])
def test_what_other_work_broke_before_the_goal_began_is_left_to_a_later_acceptance(origin, cause):
    result = accepted(origin, Replies(acceptance_of()), earlier("sh gone.sh"), **cause)

    assert (result.rechecks[0].is_deferred, result.gaps, result.follow_ups) == (True, [], ())
    assert scenarios_after((earlier("sh gone.sh"),), result) == (earlier("sh gone.sh"),)


@pytest.mark.parametrize("others", [(OTHER_GOAL,), ()])
def test_another_goal_can_be_blamed_only_if_there_is_one(origin, others):
    origin.commit("main", {"list.sh": "echo coffee\n"})
    blame = Breakage(number=1, reason="It sells coffee.", was_meant=False, by_another_goal=True)
    model = Replies(acceptance_of(broken=(blame,)))

    result = accepted(origin, model, earlier(LISTS_TEA), other_goals=others)

    assert result.rechecks[0].is_deferred == (OTHER_GOAL.title in model.queries[0].prompt)
    assert bool(result.gaps) != bool(others)


def test_a_script_that_is_quoted_as_the_reason_does_not_reach_the_dev_agent(origin):
    origin.commit("main", {"list.sh": "echo coffee\n"})
    quote = Breakage(number=1, reason=f"This fails: {LISTS_TEA}", was_meant=False)

    result = accepted(origin, Replies(acceptance_of(broken=(quote,))), earlier(LISTS_TEA))

    assert "This fails: [left out]" in result.follow_ups[0].description


def test_a_new_way_to_install_breaks_no_requirement(origin):
    old = earlier(SELLS).model_copy(update={"script": Script(install=("false",), commands=SELLS)})

    result = accepted(origin, Replies(acceptance_of()), old)

    assert result.gaps == []
    assert [it.script.install for it in scenarios_after((old,), result)] == [INSTALL]


def test_after_ten_failures_the_rest_wait(origin, monkeypatch):
    monkeypatch.setattr(recheck, "MAX_FAILURES", 1)
    scenarios = earlier("sh list.sh", "Old."), earlier("sh gone.sh", "New.")

    failed, skipped = accepted(origin, Replies(acceptance_of()), *scenarios).rechecks

    assert (failed.is_broken, failed.failed_before, skipped.replay) == (True, True, Replay.SKIPPED)


def test_a_usable_reply_stands_if_its_correction_fails(origin):
    def out_of_money(query):
        raise FactoryError("The budget is used up.")

    result = accepted(origin, Replies(pm_runs(SELLS, script=""), out_of_money))

    assert result.verdicts[0].standing == "only read"
