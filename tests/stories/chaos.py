"""One goal that takes every kind of write, and what must be true of it whatever went wrong."""

import re
from collections import Counter
from contextlib import contextmanager

import pytest

from bot.agents.engines import Outcome, Report
from bot.agents.planning_replies import Breakdown
from bot.agents.qa import Review
from bot.errors import FactoryError
from bot.github.client import Api
from bot.workspace.clone import Clone
from tests.stories.driver import Driver
from tests.stories.scripted import Script, approves, rejects, stories
from tests.support.hub import open_site
from tests.support.memory_store import MemoryLedgerStore

SCHEDULE_IS_LATE_BY = 4  # hours


class Killed(BaseException):
    """Nothing catches it, as nothing can catch the end of a machine."""


class Steady(Script):
    """Its replies go by the prompt, so work that is done twice comes out the same."""

    def __init__(self, plan):
        super().__init__()
        self.plan = plan

    def ask(self, query):
        if query.reply_type is Breakdown:
            return self.plan
        if query.reply_type is Review:
            return rejects("Only a draft.") if "+draft" in query.prompt else approves()
        return super().ask(query)

    def run(self, assignment, room, gateway):
        file = room.worktree / f"{assignment.task_id}.txt"
        was_done = file.exists() and file.read_text() == "done\n"
        is_done = was_done or "Only a draft." in assignment.prompt
        file.write_text("draft\n" if assignment.task_id == "a" and not is_done else "done\n")
        return Report(Outcome.FINISHED)


@contextmanager
def steady_factory(folder, seed, graph):
    with open_site(folder) as site:
        factory = Driver(site, seed)
        factory.script, factory.fatal = Steady(stories(*graph)), (Killed, FactoryError)
        yield factory


@contextmanager
def at_each_write(moment):
    """Calls `moment` before and after every write: to the API, the ledger or a branch."""

    def around(write, is_write=lambda *_: True):
        def watched(self, *args, **more):
            if not is_write(*args):
                return write(self, *args, **more)
            moment()
            result = write(self, *args, **more)
            moment()
            return result

        return watched

    def changes(method, url):
        return method != "GET" and not url.endswith("graphql")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Api, "_send", around(Api._send, changes))
        patch.setattr(MemoryLedgerStore, "save", around(MemoryLedgerStore.save))
        patch.setattr(Clone, "push", around(Clone.push))
        yield


def see_through(factory):
    """Label the goal. Only time, a late schedule and those whom the bot calls move it on."""
    goal, calls = factory.label_goal(), 0
    while not factory.store.history or not (factory.ledger.goals or factory.ledger.finished):
        factory.wake()  # the promise starts when the goal has been taken up
    for _ in range(50):
        factory.wait(hours=SCHEDULE_IS_LATE_BY)
        if not factory.ledger.goals:
            return goal, calls
        if factory.watchdog_on:
            factory.wake()
            continue
        waiting = [it for it in (goal, *goal.tasks.values()) if "factory:needs-human" in it.labels]
        assert waiting, f"Nothing will wake it, and nobody has been asked:\n{goal.status}"
        calls += 1
        goal.reply("/factory retry")
    raise AssertionError(f"It never ends:\n{goal.status}")


def assert_done_once(factory, goal, graph, calls=0):
    ids = sorted(it.partition(":")[0] for it in graph)
    issues = factory.site.repo.state.issues.values()
    titles = sorted(
        (issue.title, issue.pull is None, issue.state)
        for issue in issues
        if issue.number != goal.number
    )
    assert titles == [(f"Story {id_}", kind, "closed") for id_ in ids for kind in (False, True)]
    assert goal.issue["state_reason"] == "completed"
    assert [factory.file(f"{id_}.txt") for id_ in ids] == ["done\n"] * len(ids)
    assert sorted(re.findall(r"Story (\w+)", "\n".join(factory.history()))) == ids
    assert list(factory.site.repo.bare.refs("refs/heads/")) == ["refs/heads/main"]

    assert_nothing_is_said_twice(factory)
    headings = sorted(text[:6] for text in goal.comments if text.startswith("##"))
    assert headings == ["## Don", "## Fac", "## PRD"]
    assert "Factory status: Done" in goal.status, goal.status
    assert all(task.reviews[-1].startswith("## QA: approved") for task in goal.tasks.values())
    assert calls or len(goal.comments) == 3


def assert_nothing_is_said_twice(factory):
    texts = [
        it.body
        for issue in factory.site.repo.state.issues.values()
        for it in (*issue.comments, *(issue.pull.reviews if issue.pull else ()))
    ]
    markers = Counter(re.findall(r"factory:id (\w+)", "".join(texts)))
    assert max(markers.values()) == 1
