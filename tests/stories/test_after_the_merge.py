"""The base's CI is watched on what has landed, and landed work can be taken out again."""

import pytest

from tests.stories.scripted import asks, runs, stories, writes

BREAKS = writes({"a.txt": "a\n", "red.txt": "x\n"})


class BaseCi:
    """A service that checks each commit of `main`, and fails where there is a red.txt."""

    def __init__(self, factory):
        self.factory, self.seen = factory, set()
        factory.between_steps = self.step
        self.step()

    def step(self):
        for commit in {line.partition(" ")[0] for line in self.factory.history()} - self.seen:
            self.seen.add(commit)
            state = "failure" if self.factory.file("red.txt", commit) else "success"
            status = {"state": state, "context": "nightly", "description": "red.txt is there"}
            self.factory.site.user("writer").do("POST", f"/statuses/{commit}", **status)


def breaking_goal(factory, *more, dev=None, **settings):
    factory.configure(start_early=False, **settings)
    BaseCi(factory)
    goal = factory.label_goal(stories("a", *more), dev={"a": [BREAKS], **(dev or {})})
    factory.wait(minutes=30)
    return goal


def landed(factory):
    return [line.partition(" ")[2].partition(" (#")[0] for line in reversed(factory.history())]


def test_a_red_base_is_repaired_before_anything_else_lands(factory):
    goal = breaking_goal(factory, "b: a", dev={"repair": [runs("rm red.txt")]})

    assert landed(factory)[-3:] == ["Story a", "Make nightly pass again", "Story b"]
    assert "red.txt is there" in factory.script.dev_prompts["repair"][0]
    assert goal.done
    factory.expect("I am opening a task to repair it")


def test_on_red_revert_takes_the_work_out_with_no_agent(factory):
    breaking_goal(factory, on_red="revert")

    assert (factory.file("red.txt"), factory.file("a.txt")) == (None, None)
    assert list(factory.script.dev_prompts) == ["a"]
    assert factory.ledger.red_base is None
    factory.expect("I am reverting that work", "I have taken out #2 (Story a)")


def test_a_repair_that_fails_becomes_a_revert(factory):
    breaking_goal(factory)  # the repair lands, and changes nothing about red.txt

    assert [factory.file(it) for it in ("red.txt", "a.txt", "repair.txt")] == [None] * 3
    assert factory.ledger.red_base is None
    factory.expect("I am opening a task", "did not repair", "I have taken out")


@pytest.mark.parametrize("way_out", ["mend", "approve"])
def test_on_red_report_lands_nothing_until_a_person_acts(factory, way_out):
    goal = breaking_goal(factory, "b: a", on_red="report")
    assert not goal.task("b").merged
    assert any("The default branch is red" in it for it in goal.comments)

    if way_out == "mend":
        factory.push({"red.txt": ""})
        factory.between_steps()
    goal.reply("/factory retry" if way_out == "mend" else "/factory approve")
    factory.wait(minutes=30)

    assert goal.task("b").merged
    factory.allow("")


def test_a_failure_that_a_person_caused_is_only_reported(factory):
    factory.push({"red.txt": "by hand\n"})

    goal = breaking_goal(factory, "b: a")

    assert goal.done
    assert set(goal.tasks) == {"a", "b"}
    factory.expect("Nothing shows that task to be the cause")


@pytest.mark.parametrize("place", ["task", "pull request"])
def test_a_finished_task_is_reverted_with_what_depends_on_it_in_reverse_order(factory, place):
    goal = factory.label_goal(stories("a", "b: a", "c"))
    a, b = goal.task("a"), goal.task("b")

    (a if place == "task" else a.pull).reply("/factory revert it is too slow")

    assert [bool(factory.file(f"{it}.txt")) for it in "abc"] == [False, False, True]
    assert landed(factory)[-1] == f"Revert #{b.number}, #{a.number}"
    assert not factory.ledger.goals
    factory.expect("I have opened", f"I have taken out #{b.number} (Story b), #{a.number}")


def test_a_finished_goal_is_reverted_whole(factory):
    before = factory.site.hosted.run("rev-parse", "main^{tree}").text
    goal = factory.label_goal(stories("a", "b"))

    goal.reply("/factory revert")

    assert factory.site.hosted.run("rev-parse", "main^{tree}").text == before
    factory.expect("I have opened", "I have taken out")


def test_a_conflict_goes_to_a_dev_agent(factory):
    goal = factory.label_goal(stories("a"))
    factory.push({"a.txt": "changed by hand\n"})
    factory.script.dev["revert"] = [runs("rm a.txt")]

    goal.reply("/factory revert")

    assert "This task takes work out" in factory.script.dev_prompts["revert"][0]
    assert factory.file("a.txt") is None
    factory.expect("I have opened", "I have taken out")


def test_a_revert_that_fails_the_checks_does_not_land_as_it_is(factory):
    goal = factory.label_goal(stories("a"))
    factory.configure(checks=["test -e a.txt -o -e instead.txt"])
    factory.script.dev["revert"] = [writes({"instead.txt": "x\n"})]

    goal.reply("/factory revert")

    assert (factory.file("a.txt"), factory.file("instead.txt")) == (None, "x\n")
    factory.expect("I have opened", "I have taken out")


def test_in_a_goal_under_way_unfinished_dependents_are_dropped(factory):
    goal = factory.label_goal(stories("a", "b: a", "c"), dev={"b": [asks("Which zone?")]})
    a, b = goal.task("a"), goal.task("b")

    a.reply("/factory revert")

    assert [bool(factory.file(f"{it}.txt")) for it in "abc"] == [False, False, True]
    assert b.issue["state_reason"] == "not_planned"
    factory.expect("Which zone?", "I am taking out", "I have taken out")


def test_where_nothing_has_landed_it_says_so(factory):
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which zone?")]})

    goal.reply("/factory revert")

    assert "landed nothing here" in goal.comments[-1]
    factory.expect("Which zone?")


def test_a_flake_on_the_base_is_run_again_and_only_reported(factory):
    factory.site.workflow("ci.yml", on={"schedule": []})
    endings = [("success",), ("failure", "A flake."), ("success",)]
    factory.ci = lambda run: endings.pop(0)
    tips = set()

    def run_ci_on_each_tip(call):  # at once, as GitHub does after an App's merge
        if (tip := factory.site.tip("main")) not in tips:
            tips.add(tip)
            factory.hub.trigger(factory.site.name, "ci.yml").event = "push"

    factory.hub.observers.append(run_ci_on_each_tip)
    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=10)

    assert (goal.done, set(goal.tasks), endings) == (True, {"a"}, [])
    factory.expect("passed when run again")


@pytest.mark.parametrize("command", ["pause", "cancel"])
def test_stopping_the_goal_that_broke_the_base_lets_nothing_land_on_it(factory, command):
    breaking_goal(factory, on_red="report").reply(f"/factory {command}")

    other = factory.label_goal(stories("z"))
    assert not other.task("z").merged
    other.task("z").reply("/factory approve")

    assert other.task("z").merged
    factory.allow("")


def test_reverting_a_goal_does_not_undo_a_revert_within_it(factory):
    goal = factory.label_goal(stories("a", "c"), dev={"c": [asks("Which zone?")]})
    a, c = goal.task("a"), goal.task("c")
    a.reply("/factory revert")
    c.reply("UTC")
    assert not factory.ledger.goals

    goal.reply("/factory revert")

    assert (factory.file("a.txt"), factory.file("c.txt")) == (None, None)
    factory.allow("")


def test_a_second_revert_finds_nothing_to_do(factory):
    goal = factory.label_goal(stories("a"))

    goal.reply("/factory revert")
    goal.reply("/factory revert")

    assert not factory.ledger.goals
    factory.expect(*["I have opened"] * 2, "I have taken out", "That work is gone already")


def test_a_revert_right_after_a_cancel_is_heard(factory):
    goal = factory.label_goal(stories("a", "b: a"), dev={"b": [asks("Which zone?")]})

    goal.reply("/factory cancel", settle=False)
    goal.reply("/factory revert")

    assert factory.file("a.txt") is None
    factory.allow("")


def test_work_whose_revert_was_skipped_can_be_reverted_again(factory):
    goal = factory.label_goal(stories("a", "c"), dev={"c": [asks("Which zone?")]})
    a = goal.task("a")
    factory.configure(merge="after-approval")
    a.reply("/factory revert")
    goal.task(f"#{a.number}").reply("/factory skip")
    factory.configure()

    a.reply("/factory revert")

    assert factory.file("a.txt") is None
    factory.allow("")


def test_a_goal_that_landed_from_its_own_branch_is_reverted_whole(factory):
    factory.configure(land="goal-branch")
    factory.stall("develop b")
    goal = factory.label_goal(stories("a", "b: a"))
    factory.push({"theirs.txt": "by a person\n"})
    factory.let_go("develop b")
    merge_the_open_pull_request(goal)
    assert goal.done

    goal.reply("/factory revert")
    merge_the_open_pull_request(goal)

    files = [factory.file(it) for it in ("a.txt", "b.txt", "theirs.txt")]
    assert files == [None, None, "by a person\n"]
    factory.allow("")


def merge_the_open_pull_request(goal):
    (pull,) = goal.api.get("/pulls")
    goal.act("PUT", f"/pulls/{pull['number']}/merge")


def test_a_goal_that_is_paused_before_its_work_turns_the_base_red_still_says_so(factory):
    factory.configure(start_early=False)
    ci = BaseCi(factory)
    factory.between_steps = lambda: None
    factory.stall("develop b")
    goal = factory.label_goal(stories("a", "b: a"), dev={"a": [BREAKS]})
    goal.reply("/factory pause")

    ci.step()
    factory.wait(minutes=30)
    factory.wake()

    assert factory.ledger.red_base
    assert any("nightly" in it for it in (*goal.comments, *goal.task("a").comments))
    factory.allow("")
