"""Ten `factory tick` processes race for one repository and its git ledger."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from bot.config import CONFIG_PATH, parse_config
from bot.core.model.brief import Brief
from bot.core.model.events import RunnerArrived
from bot.core.model.ledger import Runner
from bot.git import GitDir
from bot.github import workflows
from bot.github.store import GitLedgerStore
from bot.jobs.worker import Worker
from bot.plans.model import Plan
from tests.stories.driver import Driver
from tests.support.cli import finish, start
from tests.support.hub import open_site

TICKS = 10
STORIES = ("a", "b", "c")


@pytest.fixture
def factory(tmp_path):
    """The ticks are real processes. The jobs run in this one, with scripted agents."""
    with open_site(tmp_path) as site:
        site.clock.sleep(datetime.now(UTC) - site.clock.now())  # the ticks go by the real time
        driver = Driver(site)
        driver.store = GitLedgerStore(GitDir.create(tmp_path / "ledger.git"), driver.remote)
        yield driver


def tick_at_once(factory):
    hub = factory.hub
    runs = [hub.trigger(factory.site.name, workflows.WATCHDOG) for _ in range(TICKS)]
    environments = [hub.start_run(run.id) | {"FACTORY_WRITE_PAUSE": "0"} for run in runs]
    ticks = [start("tick", env=env) for env in environments]
    for run, ended in zip(runs, [finish(tick, seconds=120) for tick in ticks], strict=True):
        assert ended.returncode == 0, ended.stderr
        hub.finish_run(run.id, "success")


def dispatched(factory):
    return [run for run in factory.site.queued() if run.workflow.file == workflows.WORK]


def work_without_a_tick(factory, run):
    """Only the ledger hears of the result, so what follows from it is left to the race."""
    own = factory.connect(factory.hub.start_run(run.id)["GITHUB_TOKEN"])
    runner = Runner(run_id=run.id, attempt=run.attempt)
    own.record(RunnerArrived(run.inputs["job"], runner))
    worker = Worker(own, runner, factory.clock.now() + timedelta(hours=1), factory._context)
    own.record(worker.do(factory.ledger.job_of(runner), parse_config(factory.file(CONFIG_PATH))))
    factory.hub.finish_run(run.id, "success")


def assert_each_job_has_one_run(factory, kind, count):
    jobs = factory.ledger.jobs
    assert [job.spec.kind for job in jobs.values()] == [kind] * count
    assert sorted(run.inputs["job"] for run in dispatched(factory)) == sorted(jobs)


def merge_requests(factory):
    log = (factory.site.hub_folder / "requests.log").read_text()
    return re.findall(r"PUT \S+/pulls/(\d+)/merge", log)


def test_ten_ticks_start_each_job_once_and_merge_one_pull_request_at_a_time(factory):
    factory.configure(merge="after-approval", review="checks")
    plan = Plan(title="Shop", stories=[{"id": id_, "title": f"Story {id_}"} for id_ in STORIES])
    person = factory.connect(factory.site.maintainer.token)
    goal = factory.goal(person.submit(Brief(title="Shop", plan=plan), "shop"))

    tick_at_once(factory)
    assert_each_job_has_one_run(factory, "prove", 1)

    work_without_a_tick(factory, *dispatched(factory))
    tick_at_once(factory)
    assert_each_job_has_one_run(factory, "develop", len(STORIES))

    for run in dispatched(factory):
        work_without_a_tick(factory, run)
    tick_at_once(factory)
    assert_each_job_has_one_run(factory, "review", len(STORIES))

    factory.settle()
    tasks = list(goal.tasks.values())
    for task in tasks:
        task.review("APPROVE", settle=False)
    tick_at_once(factory)
    # The others were tested on the old base, so they are tested again, as a train.
    assert sum(task.merged for task in tasks) == len(merge_requests(factory)) == 1
    assert_each_job_has_one_run(factory, "review", len(STORIES) - 1)

    factory.settle()
    assert goal.done
    assert sorted(merge_requests(factory)) == sorted(str(task.pull.number) for task in tasks)
    issues = factory.site.repo.state.issues.values()
    assert len(issues) == 1 + 2 * len(STORIES)  # the goal, its tasks and their pull requests
    for issue in issues:
        said = [it.body for it in (*issue.comments, *(issue.pull.reviews if issue.pull else ()))]
        assert len(said) == len(set(said))
    assert goal.status
