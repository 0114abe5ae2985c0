"""Tasks are tested side by side, each on top of those ahead of it."""

from datetime import timedelta

import pytest

from bot.agents.qa import Review
from tests.stories.scripted import rejects, runs, stories, writes

# Two files that claim the same port are each fine alone.
PORTS = "! cat /dev/null *.port 2>/dev/null | sort | uniq -d | grep ."


@pytest.fixture
def tested(factory, tmp_path):
    """Gives the stories in each tree that the checks have run on, such as "ab"."""
    log = tmp_path / "tested"
    note = f"echo $(ls | sed -n 's/^\\(.\\)\\.txt$/\\1/p') | tr -d ' ' >> {log}"
    factory.checks = [f"{note}; test ! -e broken.txt && {PORTS}"]
    factory.configure(checks=factory.checks)
    return lambda: sorted(log.read_text().split())


def board(factory, ids, **script):
    """Their reviews begin in this order, and none has ended."""
    factory.stall(*(f"{kind} {id_}" for id_ in ids for kind in ("develop", "review")))
    goal = factory.label_goal(stories(*ids), **script)
    for id_ in ids:
        factory.let_go(f"develop {id_}")
    return goal


def landed(factory):
    return "".join(line.split()[2] for line in reversed(factory.history()) if " Story " in line)


def test_each_tree_that_lands_is_tested_once(factory, tested):
    goal = board(factory, "abc")

    factory.let_go("review c", "review b")
    assert not landed(factory)
    factory.let_go("review a")

    assert goal.done
    assert landed(factory) == "abc"
    assert tested() == ["a", "ab", "abc"]


def test_when_one_is_rejected_only_those_behind_it_are_tested_again(factory, tested):
    goal = board(factory, "abcd", qa={"b": [rejects("Wrong.")]})
    factory.stall("develop b")

    factory.let_go("review c", "review d")
    factory.let_go("review b")
    assert tested() == ["ab", "abc", "abcd", "ac", "acd"]
    factory.let_go("review a")

    assert landed(factory) == "acd"
    assert tested() == ["a", "ab", "abc", "abcd", "ac", "acd"]
    assert len(factory.script.asked_for(Review)) == 4
    factory.let_go("develop b")
    assert goal.done


def test_a_task_is_not_blamed_for_one_ahead_that_is_broken(factory, tested):
    dev = {"a": [writes({"a.txt": "", "broken.txt": ""}), runs("rm broken.txt")]}
    goal = board(factory, "ab", dev=dev)

    factory.let_go("review b")
    assert f"It passes alone, but not on top of #{goal.task('a').number}" in goal.status
    factory.let_go("review a")

    assert goal.done
    assert len(factory.script.dev_prompts["b"]) == 1
    assert [review.startswith("## QA: approved") for review in goal.task("b").reviews] == [True]


@pytest.mark.parametrize("name", ["{}.port", "same.port"])
def test_one_that_does_not_fit_those_ahead_steps_aside_and_goes_to_its_agent(factory, tested, name):
    dev = {id_: [writes({f"{id_}.txt": "", name.format(id_): f"80\n{id_}\n"})] for id_ in "ab"}
    dev["b"].append(writes({name.format("b"): "81\n"}))
    goal = board(factory, "abc", dev=dev)

    factory.let_go("review b")
    factory.let_go("review a", "review c")

    assert goal.done
    assert landed(factory)[0] == "a"
    assert "has landed" in factory.script.dev_prompts["b"][1]


def test_a_persons_push_has_the_whole_train_tested_again_side_by_side(factory, tested):
    goal = board(factory, "ab")
    factory.let_go("review b")
    factory.stall("review b")

    factory.push({"p.txt": ""})
    factory.wake()
    assert factory.jobs == {"review a", "review b"}
    factory.let_go("review a", "review b")

    assert goal.done
    assert tested() == ["ab", "abp", "ap"]


def test_qa_sees_only_the_tasks_own_change(factory):
    board(factory, "ab")
    factory.let_go("review b")

    (review,) = factory.script.asked_for(Review)
    assert "b.txt" in review.prompt
    assert "a.txt" not in review.prompt


def test_slow_reviews_hold_the_others_up_for_ten_minutes_at_most(factory, tested):
    goal = board(factory, "abc")
    factory.let_go("review c")
    assert f"ready, and lands after #{goal.task('a').number}" in goal.status

    factory.wait(minutes=9)
    assert not landed(factory)
    factory.wait(minutes=2)
    assert landed(factory) == "c"

    factory.let_go("review a", "review b")
    assert goal.done


def test_so_does_slow_ci_also_of_a_task_that_was_started_early(factory):
    factory.stall("review a", "review b", "develop z")
    goal = factory.label_goal(stories("a", "b: a", "z"))
    factory.push({"news.md": ""})
    factory.let_go("review a")
    goal.task("b").report("slow-ci", "pending")
    factory.let_go("review b", "develop z")

    factory.wait(minutes=12)

    assert landed(factory) == "az"


def test_tasks_that_wait_for_a_person_board_when_they_are_approved(factory, tested):
    factory.configure(checks=factory.checks, merge="after-approval")
    goal = factory.label_goal(stories("a", "b", "c"))
    assert tested() == ["a", "b", "c"]

    for id_ in "abc":
        goal.task(id_).act(
            "POST", f"{goal.task(id_).pull_path}/reviews", event="APPROVE", settle=False
        )
    factory.settle()

    assert goal.done
    assert tested() == ["a", "ab", "abc", "b", "c"]
    factory.allow("waits for approval")


def test_every_ready_pull_request_is_in_githubs_queue_at_once(factory):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a", "b", "c"))
    assert goal.status.count("merge queue") == 3

    for _ in "abc":
        factory.hub.advance_merge_queue(factory.site.name)
        factory.watchdog(after=timedelta(minutes=5))

    assert goal.done


def test_a_failure_in_githubs_queue_goes_to_the_dev_agent(factory):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"))

    for passed in (False, True):
        factory.hub.advance_merge_queue(factory.site.name, passed=passed)
        factory.wake()

    assert goal.done
    assert "A test failed." in factory.script.dev_prompts["a"][1]
    assert factory.file("a.txt") == "attempt 2\n"


def test_an_agent_that_finds_nothing_to_change_for_the_queue_is_not_asked_again(factory):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"), dev={"a": [writes({"a.txt": ""})] * 2})

    for _ in range(3):
        factory.hub.advance_merge_queue(factory.site.name, passed=False)
        factory.watchdog(after=timedelta(minutes=1))

    assert len(factory.script.dev_prompts["a"]) == 2
    assert "merge-group failed there. A test failed." in goal.task("a").comments[-1]
    assert "reason: CI_FAILURE" in goal.task("a").comments[-1]


def test_what_githubs_queue_lands_is_tested_and_reported_if_it_is_red(factory, tested):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"), dev={"a": [writes({"a.port": "80\n"})]})

    factory.push({"person.port": "80\n"})
    factory.hub.advance_merge_queue(factory.site.name)
    factory.wake()

    assert any("The checks fail on the result" in comment for comment in goal.comments)
    factory.allow("falls short")


def test_a_queue_failure_that_the_base_has_too_starts_no_agent(factory):
    factory.set_rules(merge_queue=None)
    goal = factory.label_goal(stories("a"))
    goal.act(
        "POST", f"/statuses/{factory.site.tip('main')}", state="failure", context="merge-group"
    )

    factory.hub.advance_merge_queue(factory.site.name, passed=False)
    factory.wake()

    assert len(factory.script.dev_prompts["a"]) == 1


@pytest.mark.parametrize(("required", "trees"), [((), ["a", "ap"]), (("test",), ["a"])])
def test_only_a_queue_that_runs_checks_spares_the_retest(factory, tested, required, trees):
    checks = {"required_status_checks": [{"context": name} for name in required]}
    factory.set_rules(merge_queue=None, **{"required_status_checks": checks} if required else {})
    factory.stall("review a")
    goal = factory.label_goal(stories("a"))
    goal.task("a").add_label("hold")
    goal.task("a").report("test", "success")
    factory.let_go("review a")
    factory.push({"p.txt": ""})

    goal.task("a").remove_label("hold")
    factory.wait(minutes=1)

    assert "merge queue" in goal.status
    assert tested() == trees
    factory.expect("holds the merge")
