"""The factory and the repository's CI share one runner, and no scheduled run ever starts."""

from datetime import timedelta

import pytest

from bot.github import workflows
from bot.github.runner_queue import MAX_OVERTAKES
from bot.jobs.worker import Worker
from tests.stories.installed_workflows import CI
from tests.stories.scripted import stories

RUNNER_LABEL = "ubuntu-latest"


@pytest.fixture(autouse=True)
def single_runner(factory, monkeypatch):
    """One runner takes the oldest queued run, and a person approves each held run at once."""

    def approve_held_runs():
        for run in factory.hub.runs():
            if run.conclusion == "action_required":
                factory.hub.approve_run(run.id)

    factory.hub.limit_runners(factory.site.name, RUNNER_LABEL, 1)
    factory.is_self_hosted = True
    factory.between_steps = approve_held_runs
    monkeypatch.setattr(factory.random, "choice", min)


def use_app_token(factory):
    """Make the factory act as an App, whose pushes and merges start workflows."""
    app = factory.site.app(
        {name.replace("-", "_"): level for name, level in workflows.PERMISSIONS.items()}
    )
    connect = factory.connect
    factory.connect = lambda _: connect(app.token)


def record_queue_times(factory, conclusions=()):
    """Return a list that gets each CI run's time in the queue. Runs end with `conclusions`."""
    queue_times, remaining = [], list(conclusions)
    start_run = factory.hub.start_run

    def record_start(run_id):
        (run,) = (run for run in factory.hub.runs() if run.id == run_id)
        if run.workflow.file == CI:
            queue_times.append(factory.clock.now() - run.updated_at)
        return start_run(run_id)

    def run_ci(_):
        factory.clock.sleep(timedelta(minutes=5))
        return (remaining.pop(0) if remaining else "success",)

    factory.hub.start_run, factory.ci = record_start, run_ci
    return queue_times


def count_successors(factory):
    runs = (run for run in factory.hub.runs() if run.workflow.file == workflows.WAKE)
    return sum(run.event == "workflow_dispatch" for run in runs)


@pytest.mark.parametrize("has_app", [False, True])
@pytest.mark.parametrize("conclusions", [["success"], ["failure", "success"]])
def test_pull_request_ci_gets_runner_and_task_merges(factory, has_app, conclusions):
    if has_app:
        use_app_token(factory)
    factory.site.workflow(CI, on={"pull_request": []})
    queue_times = record_queue_times(factory, conclusions)

    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=2)

    assert len(queue_times) == len(conclusions)
    assert max(queue_times) < timedelta(minutes=1)
    assert goal.done
    assert not factory.scheduled_runs
    factory.allow("is flaky")


def test_base_ci_gets_runner_and_next_task_merges(factory):
    use_app_token(factory)
    factory.configure(start_early=False)
    factory.site.workflow(CI, on={"push": []}, refs={"push": ["refs/heads/main"]})
    queue_times = record_queue_times(factory)
    factory.site.maintainer.push("main", {"notes.txt": "CI passes here.\n"})
    factory.settle()

    goal = factory.label_goal(stories("a", "b: a"))
    factory.wait(minutes=5)

    assert len(queue_times) == 3
    assert max(queue_times) < timedelta(minutes=2)
    assert goal.done


def test_successor_runs_stop_when_they_overtake_queued_ci(factory, monkeypatch):
    use_app_token(factory)
    monkeypatch.setattr(factory.random, "choice", max)  # the newest run starts first
    factory.site.workflow(CI, on={"pull_request": []})
    queue_times = record_queue_times(factory)

    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=2)

    assert count_successors(factory) == MAX_OVERTAKES
    assert max(queue_times) < timedelta(minutes=1)
    assert goal.done


def test_polling_resumes_for_ci_that_is_queued_for_another_runner(factory):
    factory.site.workflow(CI, on={"pull_request": []}, runs_on=["macos-latest"])
    factory.hub.limit_runners(factory.site.name, "macos-latest", 0)

    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=8)
    assert count_successors(factory) == MAX_OVERTAKES
    factory.hub.limit_runners(factory.site.name, "macos-latest", 1)
    factory.wait(minutes=4)

    assert goal.done


def test_polling_resumes_for_ci_that_needs_an_additional_label(factory):
    factory.site.workflow(CI, on={"pull_request": []}, runs_on=[RUNNER_LABEL, "gpu"])
    factory.hub.limit_runners(factory.site.name, "gpu", 0)

    goal = factory.label_goal(stories("a"))
    factory.wait(minutes=8)
    factory.hub.limit_runners(factory.site.name, "gpu", 1)
    factory.wait(minutes=15)

    assert goal.done


def test_worker_releases_runner_between_jobs(factory, monkeypatch):
    job_duration, run_job = timedelta(minutes=3), Worker.do

    def run_slow_job(worker, job, config):
        factory.clock.sleep(job_duration)
        return run_job(worker, job, config)

    monkeypatch.setattr(Worker, "do", run_slow_job)
    use_app_token(factory)
    factory.configure(max_parallel=1)
    factory.site.workflow(CI, on={"pull_request": []})
    queue_times = record_queue_times(factory)

    goal = factory.label_goal(stories("a", "b", "c"))
    factory.wait(minutes=10)

    assert max(queue_times) < 2 * job_duration
    assert goal.done
