"""Nothing lost, nothing twice. `make test` takes a sample, and `make soak` all of it."""

import os
import random
from datetime import timedelta
from itertools import count

import pytest

from bot.hub.faults import Faults
from tests.stories.chaos import (
    Killed,
    assert_done_once,
    assert_nothing_is_said_twice,
    at_each_write,
    see_through,
    steady_factory,
)
from tests.stories.outsiders import ForcePush, Meddler, OutsideCheck
from tests.stories.people import Issue

SOAK = bool(os.environ.get("SOAK"))
GRAPH = ("a", "b: a")
MOMENTS = 140  # at least twice the writes of that goal


@pytest.mark.parametrize("fatal_moment", range(MOMENTS) if SOAK else range(10, MOMENTS, 29))
def test_a_crash_before_or_after_any_write_changes_nothing_in_the_end(tmp_path, fatal_moment):
    moments = count()

    def moment():
        if next(moments) == fatal_moment:
            raise Killed

    with steady_factory(tmp_path, 0, GRAPH) as factory, at_each_write(moment):
        goal, calls = see_through(factory)

        assert (calls, factory.scheduled_runs) == (0, [])
        assert_done_once(factory, goal, GRAPH)
        assert [len(task.reviews) for task in goal.tasks.values()] == [2, 1]
        factory.check_comments()


def test_the_sweep_covers_every_write(tmp_path):
    moments = []
    with steady_factory(tmp_path, 0, GRAPH) as factory, at_each_write(lambda: moments.append(0)):
        see_through(factory)

    assert MOMENTS - 30 < len(moments) <= MOMENTS


def fix_on_an_issue(factory):
    issue = Issue(factory, factory.site.maintainer.open_issue("A typo", body="Mend it.")["number"])
    return issue, "/factory fix", lambda: (factory.file("fix.txt"), issue.open) == ("done\n", False)


def fix_on_a_pull_request(factory):
    pull = Issue(factory, factory.site.maintainer.open_pull("feature")["number"])
    commits = len(factory.history("feature"))

    def is_done_once():
        is_one_more = len(factory.history("feature")) == commits + 1
        return is_one_more and factory.file("fix.txt", "feature") == "done\n" and pull.open

    return pull, "/factory fix add a file", is_done_once


def revert(factory):
    goal = factory.label_goal()

    def is_done_once():
        reverts = [it for it in factory.history() if "Revert" in it]
        issues = factory.site.repo.state.issues  # a goal, a task and a pull request each
        return (len(reverts), len(issues), factory.file("b.txt")) == (1, 6, None)

    return goal, "/factory revert", is_done_once


ERRAND_MOMENTS = {fix_on_an_issue: 70, fix_on_a_pull_request: 60, revert: 90}


@pytest.mark.parametrize(
    ("errand", "fatal_moment"),
    [
        (errand, moment)
        for errand, moments in ERRAND_MOMENTS.items()
        for moment in [None, *range(5, moments, 23)] + [*range(moments)] * SOAK
    ],
)
def test_a_crash_changes_nothing_in_the_end_of_a_fix_or_a_revert(tmp_path, errand, fatal_moment):
    moments = count()

    def moment():
        if next(moments) == fatal_moment:
            raise Killed

    with steady_factory(tmp_path, 0, ("b",)) as factory:
        place, command, is_done_once = errand(factory)
        with at_each_write(moment):
            place.reply(command)
            factory.wait(hours=1)

        assert is_done_once()
        assert (factory.ledger.goals, factory.scheduled_runs) == ({}, [])
        assert not factory.site.hosted.refs("refs/heads/factory/task-")
        assert_nothing_is_said_twice(factory)
        if fatal_moment is None:  # the sweep covers every write
            assert next(moments) <= ERRAND_MOMENTS[errand]


@pytest.mark.parametrize("seed", range(500 if SOAK else 4))
def test_with_every_fault_at_once_a_goal_is_done_once(tmp_path, seed):
    chance = random.Random(seed)
    graph = chance.choice([("a", "b"), ("a", "b: a"), ("a", "b", "c: a b"), ("a", "b: a", "c: a")])

    def moment():
        if chance.random() < 0.005:
            raise Killed

    with steady_factory(tmp_path, seed, graph) as factory:
        force_push = ForcePush(factory, chance)
        outsiders = [Meddler(factory, chance), force_push]
        if seed % 2:
            outsiders.append(OutsideCheck(factory, chance))
        if seed % 3 == 0:
            factory.push_over_http()  # only then can a push be refused
        if seed % 5 < 2:
            factory.set_up = timedelta(seconds=30)  # then jobs wait for busy runners
        factory.hub.set_faults(Faults(seed, rate=0.03))
        factory.between_steps = lambda: [it.step() for it in outsiders]
        with at_each_write(moment):
            goal, calls = see_through(factory)

        assert_done_once(factory, goal, graph, calls)
        assert not force_push.was_undone
        if not calls:
            factory.allow("The check preview")
            factory.check_comments()
