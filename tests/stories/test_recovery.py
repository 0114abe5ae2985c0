"""Things vanish, are renamed or break, and the rest carries on."""

from datetime import timedelta

import pytest

from bot.core.writes import pull_requests
from bot.errors import Unavailable
from bot.github import workflows
from bot.github.client import Refusal
from bot.github.store import UnreadableLedger
from tests.stories.scripted import asks, raises, stories


def at_work(factory, kind):
    return lambda _: any(it.runner and it.spec.kind == kind for it in factory.ledger.jobs.values())


@pytest.fixture
def waiting(factory):
    return factory.label_goal(stories("a", "b"), dev={"a": [asks("Which?")]})


def test_one_broken_goal_is_reported_and_does_not_stop_the_others(
    factory, waiting, monkeypatch, caplog
):
    show_review = pull_requests.show_review

    def fails_for_the_first(task):
        assert task.goal.number != waiting.number, "A planted fault."
        return show_review(task)

    with monkeypatch.context() as patch:
        patch.setattr(pull_requests, "show_review", fails_for_the_first)
        assert factory.label_goal(stories("c")).done
    assert sum("A planted fault." in comment for comment in waiting.comments) == 1
    assert any(f"at {__name__}:" in comment for comment in waiting.comments)
    assert "Traceback (most recent call last)" in caplog.text
    assert "assert task.goal.number != waiting.number" in caplog.text

    waiting.task("a").reply("That one.")
    assert waiting.done
    factory.expect("I have a question")


def test_a_missing_ledger_is_not_replaced_by_guesswork(factory, waiting):
    factory.store.history.clear()

    with pytest.raises(UnreadableLedger, match="has worked on #1"):
        factory.label_goal(stories("c"))

    assert factory.store.load().revision is None
    factory.expect("I have a question")


def test_a_run_that_a_person_re_runs_carries_on_at_once(factory):
    goal = factory.label_goal(stories("a"), until=at_work(factory, "develop"))
    (run,) = factory.runners
    factory.hub.finish_run(run, "cancelled")

    goal.act("POST", f"/actions/runs/{run}/rerun")

    assert goal.done


def test_every_claimed_job_runs_or_is_started_again(factory):
    goal = factory.label_goal(stories(*"abcde"), until=at_work(factory, "develop"))
    for run in factory.site.queued()[:3]:
        goal.act("POST", f"/actions/runs/{run.id}/cancel", settle=False)

    factory.watchdog()

    assert goal.done


def test_a_dead_job_starts_again_from_its_pushed_work(factory):
    goal = factory.label_goal(stories("a"), until=lambda _: factory.script.dev_prompts)

    factory.kill(*factory.runners)
    factory.watchdog()

    assert "An earlier attempt" in factory.script.dev_prompts["a"][1]
    assert goal.done


def test_a_deleted_sub_issue_is_dropped(factory, waiting):
    factory.hub.delete_issue(factory.site.name, waiting.task("a").number)
    factory.wake()

    assert waiting.done


def test_a_deleted_branch_is_reported(factory):
    task = factory.label_goal(stories("a"), until=at_work(factory, "review")).task("a")

    task.act("DELETE", f"/git/refs/heads/{task.branch}")

    assert "closed without a merge" in task.comments[-1]


def test_a_repository_may_be_renamed_under_a_running_job(factory):
    goal = factory.label_goal(stories("a"), until=at_work(factory, "develop"))

    factory.hub.rename_repository(factory.site.name, "owner/renamed")
    factory.site.name = "owner/renamed"
    factory.watchdog(after=timedelta(minutes=1))

    assert goal.done


def test_merged_means_done_whatever_the_issue_says(factory, waiting):
    waiting.task("b").edit(state="open")

    waiting.task("a").reply("That one.")

    assert waiting.done
    assert len(factory.script.dev_prompts["b"]) == 1
    factory.expect("I have a question")
    factory.expect("so I am closing it again")


def test_the_branch_of_a_task_that_was_closed_during_a_crash_is_not_merged(factory):
    def close_and_die(call):
        if call.path.endswith("/git/ref/heads/main"):
            factory.site.maintainer.do(
                "PATCH", "/issues/2", state="closed", state_reason="not_planned"
            )
            factory.site.maintainer.do(
                "POST", f"/actions/runs/{next(iter(factory.runners))}/cancel"
            )

    factory.fatal = (Refusal,)
    factory.hub.observers.append(close_and_die)
    goal = factory.label_goal(stories("a"))
    factory.watchdog(after=timedelta(hours=1))

    assert not factory.file("a.txt")
    assert goal.task("a").pull_request["state"] == "closed"


def test_events_only_wake_so_a_goal_ends_without_any(factory):
    goal = factory.label_goal(stories("a", "b: a"), until=lambda _: factory.ledger.goals)

    goal.act("PUT", f"/actions/workflows/{workflows.WAKE}/disable")

    assert goal.done


def test_a_result_that_breaks_the_rules_is_not_paid_for_again_and_again(factory, monkeypatch):
    monkeypatch.setattr("bot.core.update.jobs.develop._take_work", raises(KeyError("planted")))

    goal = factory.label_goal(stories("a"))

    assert len(factory.script.dev_prompts["a"]) == 1
    assert "factory:needs-human" in goal.labels
    factory.expect("is gone", "The job kept failing")


def test_a_write_that_is_never_answered_reaches_a_person(factory, monkeypatch):
    monkeypatch.setattr("bot.github.apply._open_pull_request", raises(Unavailable("502")))
    goal = factory.label_goal(stories("a"))

    for _ in range(12):
        factory.watchdog(after=timedelta(minutes=15))

    assert "502" in goal.task("a").comments[-1]


def test_a_comment_that_was_refused_is_tried_again_when_a_writer_speaks(factory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bot.github.apply._comment", raises(Refusal(403, "Locked.")))
        goal = factory.label_goal(stories("a"), dev={"a": [asks("Which?")]})

    goal.reply("/factory help")

    assert "Which?" in goal.task("a").comments[-1]
    assert "Waiting" in goal.status
    factory.expect("Put a command on a comment's first line")
