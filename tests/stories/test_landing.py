"""Only a tree that passed the checks reaches the default branch."""

import pytest

from bot.agents.qa import Review
from bot.jobs.review import review
from tests.stories.scripted import stories, writes


def approved_but_not_reported(factory):
    """True once QA has judged, while its runner still holds the result."""
    return lambda goal: factory.script.asked_for(Review)


def test_a_push_to_the_base_after_the_review_means_new_checks_but_no_new_judgement(
    factory, tmp_path
):
    factory.configure(checks=[f"ls | xargs >> {tmp_path}/tested"])
    goal = factory.label_goal(stories("a"), until=approved_but_not_reported(factory))

    factory.push({"late.txt": "from a person\n"})
    factory.settle()

    assert goal.done
    tested = (tmp_path / "tested").read_text().splitlines()
    assert ["late.txt" in files for files in tested] == [False, True]
    assert len(factory.script.asked_for(Review)) == 1
    assert len(goal.task("a").reviews) == 1


def test_a_push_to_the_base_just_before_the_merge_calls_the_merge_off(factory):
    factory.configure(checks=["! (test -e a.txt && test -e late.txt)"])

    def push_after_the_last_look(call):
        if call.path.endswith("/reviews") and not factory.file("late.txt"):
            factory.push({"late.txt": "from a person\n"})

    factory.hub.observers.append(push_after_the_last_look)
    goal = factory.label_goal(stories("a"))

    assert factory.file("late.txt")
    assert factory.file("a.txt") is None
    assert goal.task("a").needs_human
    factory.expect("sent back too many times")


def test_a_push_to_the_branch_after_the_review_is_reviewed_before_it_lands(factory):
    goal = factory.label_goal(stories("a"), until=approved_but_not_reported(factory))

    factory.push({"broken.txt": "x"}, branch=goal.task("a").branch)
    factory.settle()

    assert not goal.task("a").merged
    assert factory.file("broken.txt") is None
    factory.expect("sent back too many times")


def test_tasks_that_are_green_alone_and_red_together_do_not_both_land(factory):
    factory.configure(checks=["! (test -e a.txt && test -e b.txt)"])

    goal = factory.label_goal(stories("a", "b"))

    assert sorted(task.merged for task in goal.tasks.values()) == [False, True]
    factory.expect("sent back too many times")


def test_a_conflict_goes_back_to_the_dev_agent_and_is_no_bounce(factory):
    factory.configure(max_bounces=1)
    dev = {"a": [writes({"README.md": "Mine\n"}), writes({"README.md": "Both\n"})]}
    goal = factory.label_goal(stories("a"), dev=dev, until=lambda _: factory.script.dev_prompts)

    factory.push({"README.md": "Theirs\n"})
    factory.settle()

    assert goal.done
    assert "README.md" in factory.script.dev_prompts["a"][1]
    assert factory.file("README.md") == "Both\n"


def test_with_no_checks_nothing_is_merged_without_a_person(factory):
    factory.configure(checks=[])
    goal = factory.label_goal(stories("a"))
    task = goal.task("a")
    assert not task.merged
    assert "There are no checks" in task.comments[-1]

    task.act("PUT", f"{task.pull_path}/merge")

    assert goal.done
    assert not task.open
    assert not task.needs_human


def test_review_by_checks_alone_asks_no_model(factory):
    factory.configure(review="checks")

    assert factory.label_goal(stories("a")).done
    assert factory.script.asked_for(Review) == []


def test_a_change_to_the_checks_in_the_pull_request_does_not_count(factory):
    lenient = {".github/factory.yml": "checks: ['true']\nsandbox: host\n", "broken.txt": "x"}

    goal = factory.label_goal(stories("a"), dev={"a": [writes(lenient)]})

    assert not goal.task("a").merged
    factory.expect("sent back too many times")


def test_a_base_that_never_stands_still_goes_to_a_person(factory, monkeypatch):
    def review_while_someone_pushes(spec, context):
        result = review(spec, context)
        factory.push({"busy.txt": result.merge_check.base_tree})
        return result

    monkeypatch.setattr("bot.jobs.worker.review", review_while_someone_pushes)

    goal = factory.label_goal(stories("a"))

    assert "keeps moving" in goal.task("a").comments[-1]


@pytest.mark.parametrize(
    ("late", "words"), [("fine.txt", "checks pass"), ("broken.txt", "fail on")]
)
def test_a_push_in_the_instant_of_the_merge_is_tested_at_once_and_reported(factory, late, words):
    def push_after_the_base_is_read(call):
        if call.path.endswith("/git/ref/heads/main"):
            factory.push({late: "from a person\n"})

    factory.hub.observers.append(push_after_the_base_is_read)
    goal = factory.label_goal(stories("a"))

    (report,) = (comment for comment in goal.comments if "the base moved" in comment)
    assert words in report
    assert report.startswith("@maintainer") == (late == "broken.txt")
    assert goal.done == (late == "fine.txt")  # a red result is not accepted
    if late == "broken.txt":
        factory.expect("falls short of the PRD")


def test_a_branch_that_is_only_behind_is_not_pushed_to_and_is_deleted_once_merged(factory):
    goal = factory.label_goal(stories("a"), until=approved_but_not_reported(factory))
    head = factory.site.tip(goal.task("a").branch)

    factory.push({"late.txt": "from a person\n"})
    factory.settle()

    assert goal.task("a").pull_request["head"]["sha"] == head
    assert factory.site.tip(goal.task("a").branch) is None


def test_a_tree_that_was_tested_is_not_tested_again(factory, tmp_path):
    factory.configure(checks=[f"echo ran >> {tmp_path}/log"], merge="after-approval")
    task = factory.label_goal(stories("a")).task("a")

    factory.push({}, branch=task.branch)
    task.review("APPROVE")

    assert task.merged
    assert (tmp_path / "log").read_text() == "ran\n"
    factory.expect("has passed, and waits for approval")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_conflict_is_rebased_or_merged_once_a_person_has_committed(factory, by_hand):
    factory.configure(merge="after-approval")
    dev = {"a": [writes({"README.md": "Mine\n"}), writes({"README.md": "Both\n"})]}
    task = factory.label_goal(stories("a"), dev=dev).task("a")
    theirs = by_hand and factory.push({"note.txt": "by hand\n"}, branch=task.branch)
    base = factory.site.commit("main", {"README.md": "Theirs\n"}, message="Greet in French")

    factory.wake()
    if not by_hand:
        task.reply("/factory approve")

    parents = factory.site.hosted.run("rev-parse", f"{task.branch}^@").text.split()
    assert parents == ([theirs, base] if by_hand else [base])
    assert "Greet in French" in factory.script.dev_prompts["a"][1]
    factory.expect(*["has passed, and waits for approval"] * 2)
    if not by_hand:
        factory.expect("is approved")


def test_a_failure_that_comes_only_with_what_landed_is_no_bounce(factory):
    factory.configure(checks=["! (test -e a.txt && test -e late.txt)"], max_bounces=1)

    def gives_way(assignment, room):
        (room.worktree / "a.txt").rename(room.worktree / "b.txt")
        return writes({})(assignment, room)

    def overtaken(assignment, room):
        factory.push({"late.txt": ""})
        return writes({"a.txt": ""})(assignment, room)

    assert factory.label_goal(stories("a"), dev={"a": [overtaken, gives_way]}).done
    assert "only together with what has landed" in factory.script.dev_prompts["a"][1]


def test_eight_tasks_that_rewrite_one_line_take_turns_and_hold_up_no_other(factory):
    ids = list("abcdefgh")
    dev = {id_: [writes({"README.md": f"{id_}\n"})] * 9 for id_ in ids}

    factory.configure(max_stories=9)
    goal = factory.label_goal(stories(*ids, "z"), dev=dev)

    assert goal.done
    assert sum(len(factory.script.dev_prompts[id_]) for id_ in ids) <= 16
    assert all(task.comments == [] for task in goal.tasks.values())
    assert "Story z" not in factory.history()[0]


def test_a_default_branch_may_have_any_name(factory):
    factory.push({}, branch="release/trunk")
    factory.hub.add_repository(factory.site.name, default_branch="release/trunk")

    assert factory.label_goal(stories("a")).done
    assert factory.file("a.txt", "release/trunk")
    assert not factory.file("a.txt")
