"""Promise 7: what is called proven was shown by a command that the factory ran."""

from bot.agents.acceptance import Acceptance, Breakage
from bot.agents.planning_replies import PrdOrQuestion
from tests.stories.scripted import PRD, stories, writes
from tests.support.tool_use import acceptance_of, pm_runs, qa_runs

RUN_THE_TESTS = "for it in tests/*; do [ ! -e $it ] || sh -e $it; done"
GREETS = 'got=$(sh greet.sh); echo "It said $got"; test "$got" = hello'


def test_what_qa_saw_fail_is_shown_on_the_pull_request_and_given_to_the_dev_agent(factory):
    dev = {"a": [writes({"greet.sh": "echo $((6 * 7))"}), writes({"greet.sh": "echo hello"})]}

    task = factory.label_goal(stories("a"), dev=dev, qa={"a": [qa_runs(GREETS)] * 2}).task("a")

    assert "| **not met** | run | a.txt exists | As seen. (E1) |" in task.reviews[0]
    assert "It said 42" in task.reviews[0].partition("<details>")[2]
    assert "It said 42" in factory.script.dev_prompts["a"][1]
    assert "| met | run |" in task.reviews[1]
    assert task.merged


def test_fail_first_require_sends_back_a_test_that_passes_anyway_with_no_model(factory):
    factory.configure(review="checks", fail_first="require", checks=[RUN_THE_TESTS])
    weak = writes({"greet.sh": "echo hello", "tests/test_greet.sh": "true"})
    dev = {"a": [weak, writes({"tests/test_greet.sh": GREETS})]}

    task = factory.label_goal(stories("a"), dev=dev).task("a")

    assert task.reviews[0].startswith("## QA: sent back")
    assert "Its tests pass without the change" in task.reviews[0]
    assert "(tests/test_greet.sh) on the old code, and passed" in factory.script.dev_prompts["a"][1]
    assert "without the rest of it, the checks fail" in task.reviews[1]
    assert task.merged


def test_the_run_without_the_change_is_not_repeated_at_a_retest(factory, tmp_path):
    log = tmp_path / "runs"
    check = f"test -e greet.sh || ls tests >> {log}; {RUN_THE_TESTS}"
    factory.configure(merge="after-approval", checks=[check])
    work = writes({"greet.sh": "echo hello", "tests/test_greet.sh": GREETS})
    task = factory.label_goal(stories("a"), dev={"a": [work]}).task("a")

    factory.push({"later.txt": ""})
    task.review("APPROVE")

    assert task.merged
    assert log.read_text() == "test_greet.sh\n"
    factory.expect("approval")


def prove_a_greeting(factory):
    factory.script.replies[Acceptance].append(pm_runs(GREETS, left_out=("A wave.",)))
    goal = factory.label_goal(stories("a"), dev={"a": [writes({"greet.sh": "echo hello"})]})
    factory.script.replies[PrdOrQuestion].append(
        PRD.model_copy(update={"requirements": ("Other",)})
    )
    return goal


def test_a_second_goal_that_breaks_the_first_ones_requirement_gets_a_follow_up(factory):
    first = prove_a_greeting(factory)
    assert "| It is there | proven | As seen. (E1, E2) |" in first.comments[-1]
    for words in ("A wave.", *PRD.assumptions, *PRD.non_goals):
        assert words in first.comments[-1]
    dev = {"b": [writes({"greet.sh": "echo bye"})], "repair": [writes({"greet.sh": "echo hello"})]}

    second = factory.label_goal(stories("b"), dev=dev)

    [told] = factory.script.dev_prompts["repair"]
    assert f"**It is there** This was proven for goal #{first.number}" in told
    assert "It said bye" in told
    assert all(
        "got=$(" not in it for prompts in factory.script.dev_prompts.values() for it in prompts
    )
    assert second.done
    assert "1 scenario passed again." in second.comments[-1]


def test_a_requirement_that_a_goal_meant_to_change_is_retired_in_the_open(factory):
    first = prove_a_greeting(factory)
    meant = Breakage(number=1, reason="It now says bye.", was_meant=True)
    factory.script.will_say(acceptance_of(broken=(meant,)))

    second = factory.label_goal(stories("b"), dev={"b": [writes({"greet.sh": "echo bye"})]})

    assert f"Retired, from goal #{first.number}, " in second.comments[-1]
    assert "It is there It now says bye." in second.comments[-1]
    assert factory.ledger.memory.scenarios == ()


def test_a_revert_retires_the_scenarios_of_what_it_took_out(factory):
    first = prove_a_greeting(factory)
    assert factory.ledger.memory.scenarios

    first.reply("/factory revert")

    assert factory.ledger.memory.scenarios == ()
    factory.expect("I have opened", "No longer checked: It is there")
