"""People push faster than the checks run."""

from itertools import count

import pytest

from bot.jobs import candidates
from tests.stories.scripted import stories, writes
from tests.stories.test_train import PORTS, board


@pytest.fixture
def busy(factory, monkeypatch):
    """Someone pushes during every run of the checks on a patch. It gives what they push."""
    run_once, numbers = candidates.run_once, count()
    files = {"news.md": "{}"}

    def outrun(candidate, *arguments, **options):
        if candidate.heads:
            number = next(numbers)
            factory.push({name: text.format(number) for name, text in files.items()})
        return run_once(candidate, *arguments, **options)

    monkeypatch.setattr(candidates, "run_once", outrun)
    return files


def test_the_notice_gives_ways_out_and_taking_one_ends_the_wait(factory, busy):
    goal = factory.label_goal(stories("a"))
    notice = goal.task("a").comments[-1]
    for way_out in ("Merge the pull request yourself", "merge queue", "busy_base: merge-and-test"):
        assert way_out in notice

    factory.configure(busy_base="merge-and-test")
    factory.wake()

    assert goal.done
    factory.expect("I have tested the result, and the checks pass")


def test_merge_and_test_lands_every_task_and_tests_each_result(factory, busy):
    factory.configure(busy_base="merge-and-test")

    goal = factory.label_goal(stories("a", "b", "c"))

    assert goal.done
    assert sum("I have tested the result" in comment for comment in goal.comments) == 3


def test_merge_and_test_reports_a_result_that_is_red(factory, busy):
    factory.configure(busy_base="merge-and-test", checks=["test ! -e a.txt -o ! -e news.md"])

    goal = factory.label_goal(stories("a"))

    assert any("The checks fail on the result" in comment for comment in goal.comments)
    factory.allow("falls short")


def test_merge_and_test_does_not_merge_when_the_new_commits_touch_the_tasks_files(factory, busy):
    lines = "\n" * 20
    busy["news.md"] = "{}" + lines
    factory.push({"news.md": "start" + lines})
    factory.configure(busy_base="merge-and-test")

    goal = factory.label_goal(stories("a"), dev={"a": [writes({"news.md": f"start{lines}a"})]})

    assert not goal.task("a").merged
    assert "changed the task's own files" in goal.task("a").comments[-1]


def test_merge_and_test_tests_first_if_the_base_moved_only_while_it_waited(factory):
    factory.configure(busy_base="merge-and-test", merge="after-approval")
    goal = factory.label_goal(stories("a"))
    factory.push({"broken.txt": ""})

    goal.task("a").review("APPROVE")

    assert not goal.task("a").merged
    factory.allow("waits for approval", "red already")


def test_githubs_queue_is_used_where_there_is_one(factory, busy):
    factory.set_rules(merge_queue=None)

    goal = factory.label_goal(stories("a", "b"))

    assert goal.status.count("merge queue") == 2


def test_merge_and_test_does_not_merge_what_it_has_seen_fail_in_the_train(factory):
    factory.configure(checks=[PORTS], busy_base="merge-and-test")
    dev = {
        "a": [writes({"a.port": "80\n"})],
        "b": [writes({"b.port": f"{port}\n"}) for port in (80, 81)],
    }
    board(factory, "ab", dev=dev)
    factory.let_go("review a")
    factory.push({"news.md": ""})

    factory.let_go("review b")

    assert factory.file("b.port") == "81\n"
