import pytest

from bot.github import workflows
from bot.github.client import Client
from bot.github.runner_queue import RunnerAction, RunnerQueue
from tests.support.hub import open_site


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        site.workflow(workflows.WAKE, on={"workflow_dispatch": []})
        site.workflow("ci.yml", on={"push": []})
        yield site


def choose_action(site):
    client = Client(site.url, site.name, lambda: site.maintainer.token, site.clock)
    return RunnerQueue(client, run_id=0).choose_action()


def push_branch(site, branch):
    """Push to `branch`, and return the CI run that this queues."""
    site.maintainer.push(branch, {"file.txt": "text\n"})
    return site.queued()[-1]


@pytest.mark.parametrize(
    ("branch", "event", "expected"),
    [
        ("factory/task-2", "push", RunnerAction.REQUEUE),
        ("factory/task-2", "pull_request", RunnerAction.REQUEUE),
        ("main", "push", RunnerAction.REQUEUE),
        ("gh-readonly-queue/main/pr-3", "merge_group", RunnerAction.REQUEUE),
        ("main", "schedule", RunnerAction.KEEP),
        ("topic", "push", RunnerAction.KEEP),
    ],
)
def test_runner_is_released_only_for_awaited_ci(site, branch, event, expected):
    push_branch(site, branch).event = event

    assert choose_action(site) is expected


def test_runner_is_released_for_later_job_of_running_workflow(site):
    run = push_branch(site, "factory/task-2")
    site.hub.start_run(run.id)
    assert choose_action(site) is RunnerAction.KEEP

    site.hub.queue_next_job(run.id)

    assert choose_action(site) is RunnerAction.REQUEUE


def test_no_second_successor_is_dispatched_while_one_is_queued(site):
    push_branch(site, "factory/task-2")
    site.maintainer.do("POST", f"/actions/workflows/{workflows.WAKE}/dispatches", ref="main")

    assert choose_action(site) is RunnerAction.RELEASE
