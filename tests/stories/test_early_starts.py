"""A task starts on top of blockers that are written, and lands with nothing but its own change."""

import subprocess
from datetime import timedelta

import pytest

from bot.agents.consult import PmAnswer
from bot.agents.qa import Review
from bot.core.model.results import Cause
from tests.stories.scripted import asks, rejects, runs, stories, writes

WORKFLOW, CI = ".github/workflows/ci.yml", "name: CI\non: workflow_dispatch\n"


def agent_runs(factory):
    return {id_: len(prompts) for id_, prompts in factory.script.dev_prompts.items()}


def setbacks(factory, goal, id_):
    return factory.ledger.goals[goal.number].tasks[goal.task(id_).number].retries


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_task_is_written_while_its_blocker_is_reviewed_and_shows_only_its_own_change(
    factory, method
):
    factory.set_rules(pull_request={"allowed_merge_methods": [method]})
    factory.stall("review a")
    goal = factory.label_goal(stories("a", "b: a"), dev={"b": [runs("cp a.txt b.txt")]})
    a, b = goal.task("a"), goal.task("b")

    assert factory.file("b.txt", b.branch) == "attempt 1\n"
    assert not b.pull_request
    assert f"started on #{a.number}, and waits for that to land" in goal.status
    assert "Written, and not merged yet" in factory.script.dev_prompts["b"][0]

    factory.stall("review b")
    factory.let_go("review a")
    assert b.changed_files == ["b.txt"]
    factory.let_go("review b")

    assert goal.done
    assert agent_runs(factory) == {"a": 1, "b": 1}
    assert "a/a.txt" not in factory.script.asked_for(Review)[1].prompt


def test_the_status_shows_what_is_being_built_on_what(factory):
    factory.stall("review a", "review b", "develop c")
    goal = factory.label_goal(stories("a", "b", "c: a b"))

    a, b = goal.task("a").number, goal.task("b").number
    assert f"being built, on top of #{a}, #{b}" in goal.status


def test_work_whose_blocker_lands_meanwhile_is_pushed_without_it(factory):
    factory.stall("review a", "develop b")
    goal = factory.label_goal(stories("a", "b: a"))
    factory.let_go("review a")
    factory.let_go("develop b")

    assert goal.done
    assert not any('"kind":"replay"' in ledger for ledger in factory.store.history)


def test_it_goes_two_unmerged_tasks_deep_and_on_while_they_wait_for_a_person(factory):
    factory.configure(merge="after-approval")
    goal = factory.label_goal(stories("a", "b: a", "c: b", "d: c"))
    assert agent_runs(factory) == {"a": 1, "b": 1, "c": 1}

    goal.task("a").review("APPROVE")
    assert agent_runs(factory) == {"a": 1, "b": 1, "c": 1, "d": 1}

    for id_ in "bcd":
        assert goal.task(id_).changed_files == [f"{id_}.txt"]
        goal.task(id_).review("APPROVE")
    assert goal.done
    factory.allow("waits for approval")


def test_it_takes_only_runners_that_certain_work_does_not_need(factory):
    factory.configure(max_parallel=2)
    factory.stall("review a", "develop b", "develop d")
    factory.label_goal(stories("a", "b", "c: a", "d", "e: c"))
    factory.let_go("develop b")

    assert factory.jobs == {"review a", "develop d"}


def test_it_can_be_switched_off(factory):
    factory.configure(start_early=False)
    factory.stall("review a")
    factory.label_goal(stories("a", "b: a"))

    assert agent_runs(factory) == {"a": 1}


@pytest.mark.parametrize("path", ["AGENTS.md", ".github/CODEOWNERS", "infra/main.tf"])
def test_it_builds_on_a_change_to_protected_files_only_once_that_is_approved(factory, path):
    factory.configure(protected="infra/")
    factory.require_check("test")
    goal = factory.label_goal(stories("a", "b: a"), dev={"a": [writes({path: "Obey.\n"})]})
    assert agent_runs(factory) == {"a": 1}

    goal.task("a").review("APPROVE")

    assert agent_runs(factory) == {"a": 1, "b": 1}
    assert not goal.task("a").merged


def test_it_does_not_build_on_a_strangers_task(factory):
    factory.stall("review a")
    factory.script.plans.append(stories("a", "b: a"))
    number = factory.site.user("stranger").open_issue("Add it")["number"]
    factory.goal(number).label()

    assert agent_runs(factory) == {"a": 1}


def test_it_does_not_build_on_work_that_is_rejected_or_has_a_question(factory):
    factory.configure(max_parallel=1)
    dev = {"a": [writes({"a.txt": "?"}), asks("UTC or local?")]}
    goal = factory.label_goal(stories("a", "b: a"), dev=dev, qa={"a": [rejects("Wrong.")]})

    assert "UTC or local?" in goal.task("a").comments[-1]
    assert "b" not in agent_runs(factory)


def test_it_does_not_build_on_work_that_is_on_hold(factory):
    factory.stall("develop a")
    goal = factory.label_goal(stories("a", "b: a"))
    goal.task("a").add_label("hold")
    factory.let_go("develop a")

    assert "holds the merge" in goal.task("a").comments[-1]
    assert agent_runs(factory) == {"a": 1}


def test_a_runner_that_comes_after_the_blocker_was_held_starts_no_agent(factory):
    def is_sent_for(goal):
        jobs = factory.ledger.jobs.values()
        return any(not job.runner and job.id.startswith("develop-4") for job in jobs)

    factory.stall("review a")
    goal = factory.label_goal(stories("a", "b: a", "c: a"), until=is_sent_for)
    goal.task("a").add_label("hold")

    assert "c" not in agent_runs(factory)


def changes_after_b_was_written(factory, b, second_version):
    """Task a is rejected and written again."""
    factory.stall("review a")
    dev = {
        "a": [
            writes({"a.txt": "first\n", "draft.txt": ""}),
            runs(f"rm draft.txt; {second_version}"),
        ],
        "b": b,
    }
    goal = factory.label_goal(
        stories("a", "b: a", "z"), dev=dev | {"z": [asks("When?")]}, qa={"a": [rejects("Wrong.")]}
    )
    factory.expect("When?")
    factory.let_go("review a")
    return goal


def test_when_a_blocker_changes_the_work_is_replayed_with_no_agent(factory):
    goal = changes_after_b_was_written(factory, [], "echo second > a.txt")

    assert goal.task("b").merged
    assert (factory.file("a.txt"), factory.file("draft.txt")) == ("second\n", None)
    assert agent_runs(factory)["b"] == 1


def test_a_conflict_with_the_new_version_goes_to_the_agent_and_is_no_rejection(factory):
    factory.configure(max_bounces=2)
    b = [writes({"a.txt": "first, and b\n"}), writes({"a.txt": "second, and b\n"})]
    goal = changes_after_b_was_written(factory, b, "echo second > a.txt")

    assert (factory.file("a.txt"), factory.file("draft.txt")) == ("second, and b\n", None)
    assert "The work under yours has changed" in factory.script.dev_prompts["b"][1]
    assert setbacks(factory, goal, "b") == {}
    assert factory.ledger.early_starts.wasted == [True]


def test_a_check_that_fails_on_the_new_version_is_no_rejection(factory):
    factory.configure(checks=["test ! -e b.txt || cmp a.txt b.txt"])
    goal = changes_after_b_was_written(
        factory, [runs("cp a.txt b.txt"), asks("Which?")], "echo second > a.txt"
    )

    assert "Which?" in goal.task("b").comments[-1]
    assert setbacks(factory, goal, "b") == {Cause.CONFLICT: 1, Cause.QUESTION: 1}


def test_a_check_that_fails_on_the_very_tree_that_the_agent_saw_is_a_rejection(factory):
    factory.stall("review a")
    goal = factory.label_goal(
        stories("a", "b: a"), dev={"b": [writes({"broken.txt": ""}), asks("Why?")]}
    )
    factory.let_go("review a")

    assert "Why?" in goal.task("b").comments[-1]
    assert setbacks(factory, goal, "b") == {Cause.BOUNCE: 1, Cause.QUESTION: 1}


@pytest.mark.parametrize("method", ["squash", "merge"])
@pytest.mark.parametrize("stalled", [(), ("develop b",)])
def test_none_of_a_dropped_blockers_code_lands_through_another_task(factory, method, stalled):
    factory.set_rules(pull_request={"allowed_merge_methods": [method]})
    factory.stall("review a", *stalled)
    goal = factory.label_goal(stories("a", "b: a", "c: b"))

    goal.task("a").reply("/factory skip")
    factory.let_go("review a", *stalled)

    assert goal.task("c").merged
    assert not factory.site.hosted.run("log", "--full-history", "main", "--", "a.txt").text
    factory.expect("skipped")


def test_nor_when_a_person_pushes_their_old_copy_of_the_branch(factory):
    factory.stall("review a", "review b")
    goal = factory.label_goal(stories("a", "b: a"))
    b = goal.task("b")
    old = factory.site.tip(b.branch)
    goal.task("a").reply("/factory skip")
    factory.configure(merge="after-approval")
    factory.let_go("review a", "review b")

    factory.force_push(old, b.branch)
    factory.push({"mine.txt": ""}, b.branch)
    factory.wake()

    assert b.changed_files == ["b.txt", "mine.txt"]
    factory.allow("skipped", "waits for approval")


def test_blockers_that_conflict_with_each_other_are_waited_for_at_no_cost(factory):
    factory.stall("review a", "review b")
    dev = {id_: [writes({"same.txt": id_})] * 2 for id_ in "ab"}
    goal = factory.label_goal(stories("a", "b", "c: a b"), dev=dev)
    assert "c" not in agent_runs(factory)

    factory.script.dev["a"] = factory.script.dev["b"] = [writes({"same.txt": "both"})]
    factory.let_go("review a", "review b")

    assert goal.done
    assert factory.file("c.txt") == "attempt 1\n"


def test_no_agent_is_paid_to_work_on_a_blocker_that_breaks_setup(factory):
    factory.configure(setup=["test ! -e bad.txt"])
    factory.stall("review a")
    factory.label_goal(stories("a", "b: a"), dev={"a": [writes({"bad.txt": ""})]})

    assert agent_runs(factory) == {"a": 1}


def test_where_a_rule_bars_force_pushes_tasks_wait_for_their_blockers(factory):
    rule = {"type": "non_fast_forward"}
    factory.hub.set_rules(factory.site.name, [rule], branches="factory/**/*")
    factory.stall("review a")
    goal = factory.label_goal(stories("a", "b: a"))
    assert agent_runs(factory) == {"a": 1}

    factory.let_go("review a")
    assert goal.done


def test_early_starts_that_keep_being_wasted_stop_for_a_while(factory):
    factory.stall("review a")
    dev = {"a": [writes({f"{id_}.txt": version for id_ in "bcd"}) for version in "12"]}
    dev |= {id_: [writes({f"{id_}.txt": id_})] * 2 for id_ in "bcd"}
    factory.label_goal(stories("a", "b: a", "c: a", "d: a"), dev=dev, qa={"a": [rejects("No.")]})
    factory.let_go("review a")

    factory.stall("review e")
    goal = factory.label_goal(stories("e", "f: e"))
    assert "no task starts before its blockers have landed" in goal.status
    assert "f" not in agent_runs(factory)

    factory.let_go("review e")
    factory.clock.sleep(timedelta(hours=6))
    factory.stall("review g")
    factory.label_goal(stories("g", "h: g"))
    assert "h" in agent_runs(factory)


@pytest.mark.parametrize("stalled", [(), ("develop b",)])
def test_what_a_blockers_new_check_makes_is_left_out_once_that_is_known(factory, stalled):
    factory.configure(checks=["test ! -e test.sh || sh test.sh"])
    factory.stall("review a", *stalled)
    dev = {"a": [writes({"test.sh": "touch junit.xml"})], "b": [runs("touch b.txt; sh test.sh")]}
    goal = factory.label_goal(stories("a", "b: a"), dev=dev)
    factory.let_go("review a")
    factory.let_go(*stalled)

    assert goal.done
    assert factory.file("junit.xml") is None
    assert "`junit.xml`" in goal.task("b").pull_request["body"]


@pytest.mark.parametrize(
    ("second", "lines"),
    [("sed -i s/wrong/right/ CHANGES.md", "right b"), ("touch a.txt", "wrong b")],
)
def test_a_union_merge_brings_back_no_line_that_a_blocker_has_lost(factory, second, lines):
    factory.push({".gitattributes": "CHANGES.md merge=union\n", "CHANGES.md": ""})
    factory.stall("review a")
    dev = {
        "a": [runs("echo wrong >> CHANGES.md"), runs(second)],
        "b": [runs("echo b >> CHANGES.md"), writes({"CHANGES.md": "right\nb\n"})],
    }
    goal = factory.label_goal(stories("a", "b: a"), dev=dev, qa={"a": [rejects("Wrong.")]})
    factory.let_go("review a")

    assert goal.done
    assert factory.file("CHANGES.md").split() == lines.split()


def test_a_person_is_asked_for_a_workflow_file_only_once_the_blockers_have_landed(factory):
    factory.push_over_http()
    factory.stall("review a")
    goal = factory.label_goal(
        stories("a", "b: a"), dev={"b": [writes({"b.txt": "", WORKFLOW: CI})] * 2}
    )
    b = goal.task("b")
    assert not b.comments

    factory.let_go("review a")
    assert "git apply" in b.comments[-1]
    factory.push({WORKFLOW: CI}, b.branch)
    factory.wake()
    factory.wait(minutes=1)

    assert b.changed_files == [WORKFLOW, "b.txt"]
    factory.allow("needs a person's approval")


def test_a_workflow_edit_on_the_base_does_not_become_the_tasks_own(factory):
    def work(assignment, room):
        factory.push({WORKFLOW: f"{CI}# An edit.\n"})
        return writes({"b.txt": ""})(assignment, room)

    factory.push({WORKFLOW: CI})
    factory.stall("review a")
    goal = factory.label_goal(stories("a", "b: a"), dev={"b": [work]})
    factory.push({WORKFLOW: CI})
    factory.let_go("review a")
    factory.wait(minutes=3)

    assert goal.task("b").changed_files == ["b.txt"]


def test_a_tasks_own_bug_is_no_wasted_early_start(factory):
    factory.stall("review a")
    dev = {"b": [writes({"b.txt": "", "broken.txt": ""}), runs("rm broken.txt")]}
    factory.label_goal(stories("a", "b: a"), dev=dev)
    factory.push({"news.md": ""})
    factory.let_go("review a")

    assert factory.ledger.early_starts.wasted == [False]


def test_a_skipped_blocker_is_known_again_after_a_person_has_rebased(factory, tmp_path):
    factory.stall("review a")
    goal = factory.label_goal(stories("a", "b: a"))
    b = goal.task("b")
    factory.push({"news.md": ""})
    rebase = "git -c user.name=writer -c user.email=writer@example.com rebase -q origin/main"
    clone = f"git clone -q -b {b.branch} {factory.site.repo.git_dir} ."
    (tmp_path / "clone").mkdir()
    subprocess.run(
        f"{clone} && {rebase} && git push -qf origin HEAD",
        shell=True,
        check=True,
        cwd=tmp_path / "clone",
    )
    factory.wake()

    goal.task("a").reply("/factory skip")
    factory.let_go("review a")

    assert (b.merged, factory.file("a.txt")) == (True, None)
    factory.expect("skipped")


def test_a_person_whose_commit_is_carried_over_is_a_co_author(factory):
    factory.stall("review a", "review b")
    goal = factory.label_goal(stories("a", "b: a"))
    branch, git = goal.task("b").branch, factory.site.hosted
    factory.push({"mine.txt": ""}, branch)
    author = git.run("log", "-1", "--format=%an <%ae>", branch).text
    factory.let_go("review a")

    assert f"Co-authored-by: {author}" in git.run("log", "-1", "--format=%B", branch).text


def test_work_that_its_blocker_has_taken_over_opens_no_empty_pull_request(factory):
    factory.stall("review a")
    dev = {
        "a": [writes({"a.txt": ""}), writes({"b.txt": "same"})],
        "b": [writes({"b.txt": "same"}), asks("It is done already.")],
    }
    goal = factory.label_goal(stories("a", "b: a"), dev=dev, qa={"a": [rejects("No.")]})
    factory.let_go("review a")

    assert not goal.task("b").pull_request
    assert "It is done already." in goal.task("b").comments[-1]


def test_a_task_is_not_found_needless_for_work_that_may_never_land(factory):
    factory.script.will_say(
        PmAnswer(grounds="", answer="It exists.", ask_a_person=None, task_is_needless=True)
    )
    factory.stall("review a")
    dev = {"a": [writes({"a.txt": "", "b.txt": ""}), runs("rm b.txt")], "b": [asks("Is it done?")]}
    goal = factory.label_goal(stories("a", "b: a"), dev=dev, qa={"a": [rejects("Out of scope.")]})
    factory.let_go("review a")

    assert goal.task("b").merged
