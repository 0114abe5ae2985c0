"""When git fails in a job, an outage is waited out, and anything else goes to a person."""

from datetime import timedelta

from bot.git import GitFailed
from bot.workspace.clone import Clone
from tests.stories.scripted import stories


def fail_fetches(monkeypatch, status):
    def fetch(self, *branches):
        raise GitFailed(f"git fetch failed: The requested URL returned error: {status}")

    monkeypatch.setattr(Clone, "_fetch", fetch)


def test_a_git_outage_is_waited_out(factory, monkeypatch):
    goal = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)
    with monkeypatch.context() as outage:
        fail_fetches(outage, 503)
        factory.settle()
        assert not goal.task("a").needs_human

    factory.watchdog(after=timedelta(minutes=31))
    assert goal.task("a").merged


def test_a_refused_fetch_goes_to_a_person(factory, monkeypatch):
    goal = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)
    fail_fetches(monkeypatch, 403)
    factory.settle()

    assert goal.task("a").needs_human
    assert "The job kept failing" in goal.task("a").comments[-1]
