"""GitHub starts scheduled runs hours late, so no story here has one."""

from datetime import timedelta

import pytest

from bot.app.agenda import Agenda
from bot.errors import Unavailable
from bot.git import GitFailed
from bot.github import workflows
from bot.github.client import Api
from bot.lookout import RETRY_DELAYS
from bot.tick import Factory
from tests.stories.chaos import Killed
from tests.stories.scripted import asks, raises, stories


def is_idle(factory):
    return all(run.status == "completed" for run in factory.hub.runs())


def developing(factory):
    jobs = factory.ledger.jobs.values()
    return next((job for job in jobs if job.spec.kind == "develop" and job.runner), None)


def test_the_job_of_a_dead_runner_is_done_again_at_once(factory):
    goal = factory.label_goal(stories("a"), until=lambda _: developing(factory))

    factory.kill(developing(factory).runner.run_id)
    factory.settle()

    assert goal.done
    assert not factory.scheduled_runs


def test_the_claim_of_a_dead_tick_is_taken_over_within_five_minutes(factory, monkeypatch):
    write, deaths = Api.write, [Killed]

    def dying(api, method, path, /, **body):
        if path.endswith("/dispatches") and deaths:
            raise deaths.pop()
        return write(api, method, path, **body)

    monkeypatch.setattr(Api, "write", dying)
    factory.fatal = (Killed,)
    goal = factory.label_goal(stories("a"))
    assert not goal.tasks

    factory.wait(minutes=4)

    assert goal.done
    assert is_idle(factory)


def test_back_offs_end_on_time_and_one_run_sits_them_out(factory):
    outage = [raises(Unavailable("The model is overloaded."))] * 5  # 30 s, doubled to 8 minutes
    goal = factory.label_goal(stories("a"), dev={"a": outage})
    assert not goal.done
    assert len(factory.runners) == 1

    factory.wait(minutes=15)

    assert goal.done
    assert is_idle(factory)
    assert factory.ledger.watch is None


@pytest.mark.parametrize("sender", ["status", "check"])
def test_another_services_result_wakes_the_factory(factory, sender):
    factory.require_check("vercel")
    task, vercel = factory.label_goal(stories("a")).task("a"), factory.another_app("vercel")
    head, began = factory.site.tip(task.branch), factory.clock.now()

    if sender == "status":
        vercel.do("POST", f"/statuses/{head}", state="success", context="vercel")
    else:
        vercel.do("POST", "/check-runs", name="vercel", head_sha=head, conclusion="success")
    factory.settle()

    assert task.merged
    assert factory.clock.now() - began < timedelta(minutes=1)


def test_ci_that_wakes_nothing_is_watched_by_one_run_after_another(factory):
    factory.require_check("build")
    task = factory.label_goal(stories("a")).task("a")
    unheard = factory.site.bot()  # what GITHUB_TOKEN does starts no workflow
    path = f"/statuses/{factory.site.tip(task.branch)}"
    unheard.do("POST", path, state="pending", context="build")
    factory.hub.finish_run(factory.ledger.watch.run_id, "cancelled")
    factory.clock.sleep(timedelta(minutes=15))
    task.reply("Thanks.")

    factory.wait(minutes=30)
    assert [run.workflow.file for run in factory.hub.runs() if run.id in factory.runners] == [
        workflows.WAKE
    ]
    unheard.do("POST", path, state="success", context="build")
    factory.wait(minutes=3)

    assert task.merged


def test_a_runner_that_takes_a_job_leaves_the_watch_to_another(factory):
    outage = [raises(Unavailable("The model is overloaded."))]
    factory.configure(max_parallel=1)

    goal = factory.label_goal(stories("a", "b"), dev={"a": outage})

    relief = [run for run in factory.hub.runs() if run.workflow.file == workflows.WAKE]
    assert [run.event for run in relief].count("workflow_dispatch") == 1
    factory.wait(minutes=2)
    assert goal.done


def test_a_goal_that_waits_for_a_person_keeps_no_runner(factory):
    factory.label_goal(stories("a"), dev={"a": [asks("UTC?")]})

    assert is_idle(factory)
    assert not factory.watchdog_on
    factory.expect("UTC?")


def test_with_the_workflows_of_release_1_the_schedule_finds_a_dead_runner(factory):
    factory.has_second_tick = lambda *_: False
    goal = factory.label_goal(stories("a"), until=lambda _: developing(factory))
    factory.kill(developing(factory).runner.run_id)

    factory.watchdog(after=timedelta(hours=4))

    assert goal.done


API_OUTAGE = Unavailable("GitHub answered 502.")
GIT_OUTAGE = GitFailed("git fetch failed: The requested URL returned error: 502")


def fail_ticks(monkeypatch, failure_count, error=API_OUTAGE):
    """Make the next `failure_count` ticks raise. Return the errors that are still to be raised."""
    tick, errors = Factory.tick, [error] * failure_count

    def fail_or_tick(self, *events, **options):
        if errors:
            raise errors.pop()
        return tick(self, *events, **options)

    monkeypatch.setattr(Factory, "tick", fail_or_tick)
    return errors


@pytest.mark.parametrize("error", [API_OUTAGE, GIT_OUTAGE], ids=["api", "git"])
def test_tick_is_retried_while_github_is_unavailable(factory, monkeypatch, error):
    fail_ticks(monkeypatch, len(RETRY_DELAYS), error)

    goal = factory.label_goal(stories("a"))

    assert goal.done
    assert "failure" not in {run.conclusion for run in factory.hub.runs()}


def test_tick_retries_are_bounded(factory, monkeypatch):
    remaining_errors = fail_ticks(monkeypatch, len(RETRY_DELAYS) + 2)

    with pytest.raises(Unavailable):
        factory.label_goal(stories("a"))

    assert len(remaining_errors) == 1


def test_app_server_finds_goal_that_label_list_shows_late(factory):
    site, clock, agenda = factory.site, factory.clock, Agenda()
    factory.hub.delay_label_lists(site.name, seconds=4)
    reconciler, goal_counts = factory.connect(site.bot().token), []
    site.maintainer.open_issue(labels=["factory:go"])
    agenda.add(site.name, clock.now(), owed=True, recheck=True)

    while due := agenda.next_due():
        clock.sleep(due - clock.now())
        assert agenda.take(clock.now()) == site.name
        goal_counts.append(len(reconciler.tick().ledger.goals))
        agenda.done(site.name, clock.now(), wake_at=None)

    assert goal_counts == [0, 1]


def test_work_run_held_for_approval_is_not_treated_as_crashed(factory):
    def list_work_runs():
        return [run for run in factory.hub.runs() if run.workflow.file == workflows.WORK]

    goal = factory.label_goal(stories("a"), until=lambda _: list_work_runs())
    (run,) = list_work_runs()
    factory.hub.hold_for_approval(run.id)

    factory.watchdog(after=timedelta(minutes=5))
    factory.wait(minutes=5)
    assert list_work_runs() == [run]
    factory.hub.approve_run(run.id)
    factory.settle()

    assert goal.done


def test_work_runs_that_stay_held_end_in_comment_that_names_approval(factory):
    def hold_work_runs():
        for run in factory.site.queued():
            if run.workflow.file == workflows.WORK:
                factory.hub.hold_for_approval(run.id)

    factory.between_steps = hold_work_runs
    goal = factory.label_goal(stories("a"))

    for _ in range(8):
        factory.watchdog(after=timedelta(minutes=31))

    assert "factory:needs-human" in goal.labels
    factory.expect("was held for approval")
