"""People may change anything on GitHub at any time, and the factory follows."""

import pytest

from tests.stories.scripted import rejects, stories


@pytest.fixture
def stuck(factory):
    """A goal whose task a waits for a person, with b behind it."""
    factory.configure(max_bounces=1)
    return factory.label_goal(stories("a", "b: a"), qa={"a": [rejects("Wrong.")]})


def test_a_label_from_someone_without_write_access_starts_nothing(factory):
    goal = factory.label_goal(stories("a"), by="triager")

    assert goal.comments == []
    assert factory.script.queries == []
    assert factory.store.load().revision is None


def test_a_fix_pushed_to_a_stuck_task_is_reviewed_and_lands(factory, stuck):
    factory.push({"a.txt": "by hand\n"}, branch=stuck.task("a").branch)
    factory.wake()

    assert stuck.done
    assert factory.file("a.txt") == "by hand\n"
    assert not stuck.task("a").needs_human
    factory.expect("sent back too many times")


def test_labelling_again_gives_a_stuck_task_fresh_attempts(factory, stuck):
    stuck.relabel()

    assert stuck.done
    assert "Wrong." in factory.script.dev_prompts["a"][1]
    factory.expect("sent back too many times")


def test_a_task_closed_as_completed_frees_its_dependants(factory, stuck):
    stuck.task("a").close()

    assert stuck.done
    assert stuck.task("b").merged
    assert "Closed without being built" in stuck.comments[-1]
    factory.expect("sent back too many times")


def test_a_blocker_closed_as_not_planned_is_reported(factory, stuck):
    stuck.task("a").close("not_planned")

    assert "closed as not planned" in stuck.task("b").comments[-1]
    assert not stuck.task("b").pull_request
    factory.expect("sent back too many times")


def test_a_pull_request_that_a_person_closed_is_not_opened_again(factory, stuck):
    task = stuck.task("a")
    task.act("PATCH", task.pull_path, state="closed")
    stuck.relabel()

    assert task.pull_request["state"] == "closed"
    assert "closed without a merge" in task.comments[-1]
    factory.expect("sent back too many times")


def test_taking_the_label_off_pauses_the_goal(factory):
    goal = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)

    goal.unlabel()
    assert "paused" in goal.status
    assert not goal.task("a").merged

    goal.label()
    assert goal.done


def test_closing_the_goal_stops_the_work(factory):
    goal = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)

    goal.close("not_planned")

    assert "Cancelled" in goal.status
    assert not goal.task("a").pull_request
    assert factory.ledger.jobs == {}


def test_a_broken_config_is_reported_on_the_goal_and_nothing_runs(factory):
    factory.configure(max_paralel=2)
    goal = factory.label_goal(stories("a"))
    assert "max_paralel" in goal.comments[-1]
    assert factory.script.queries == []

    factory.configure()
    goal.relabel()
    assert goal.done


def test_a_deleted_status_comment_comes_back(factory, stuck):
    status_id = stuck.api.get(f"{stuck.path}/comments")[0]["id"]
    stuck.act("DELETE", f"/issues/comments/{status_id}")

    factory.wake()

    assert "Waiting for a person" in stuck.status
    factory.expect("sent back too many times")


def test_a_finished_goal_is_not_built_again_when_it_is_reopened(factory):
    goal = factory.label_goal(stories("a"))

    goal.edit(state="open")

    assert len(goal.tasks) == 1
    assert factory.ledger.goals == {}


def test_work_rejected_by_a_wrong_check_lands_as_it_is_once_the_check_is_mended(factory):
    factory.configure(checks=["no-such-program"], max_bounces=1)
    goal = factory.label_goal(stories("a"))

    factory.configure()
    goal.relabel()

    assert goal.done
    assert len(factory.script.dev_prompts["a"]) == 1
    factory.expect("sent back too many times")


def test_someone_without_write_access_cannot_end_a_pause(factory):
    goal = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)
    goal.unlabel()

    factory.site.user("triager").do("POST", f"{goal.path}/labels", labels=["factory:go"])
    factory.settle()

    assert "paused" in goal.status
