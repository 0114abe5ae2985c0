"""The real factory on the hub, in one process: a virtual clock, and runs in a seeded order."""

import dataclasses
import random
from contextlib import contextmanager
from datetime import timedelta

import yaml

from bot.core.model.events import JobFinished
from bot.core.model.ledger import Runner
from bot.core.model.snapshot import GO_LABEL
from bot.git import Remote
from bot.github import workflows
from bot.github.auth import App
from bot.github.client import Client
from bot.jobs.contexts import JobContexts
from bot.jobs.worker import Worker
from bot.lookout import WATCH_LASTS, Lookout, Pause
from bot.tick import Factory
from tests.stories import installed_workflows
from tests.stories.comments import Expectations
from tests.stories.people import Goal
from tests.stories.scripted import Script
from tests.support.hub import Caller
from tests.support.memory_store import MemoryLedgerStore

CONFIG = {"sandbox": "host", "checks": ["test ! -e broken.txt"]}
MAX_STEPS = 400


class Driver:
    def __init__(self, site, seed=0):
        self.site, self.hub, self.clock = site, site.hub, site.clock
        self.script = Script()
        self.expectations = Expectations()
        self.random = random.Random(seed)
        self.runners = {}  # by run id: a generator that does the runner's next step
        self.pauses = {}  # by run id: until when a run that keeps the watch is asleep
        self.tokens, self.second_ticks = {}, set()  # by run id
        self.has_second_tick = installed_workflows.has_second_tick
        self.most_jobs_at_once = 0
        self.set_up = timedelta(0)  # what a runner takes before it can do a job
        self.is_self_hosted = False
        self.stalled = set()  # such as "review a": jobs whose runners stand still until let go
        # By path, not over HTTP, which the system tests cover and which takes twice as long.
        self.remote = Remote(str(site.repo.git_dir))
        self.environ = {"DOCKER_HOST": f"unix://{site.folder}/no-docker.sock"}
        self.between_steps = lambda: None
        self.fatal = ()  # errors that end a run, and not the test
        self.ci = lambda run: ("success",)  # the conclusion and log of the repository's own runs
        self.store = MemoryLedgerStore()
        self.contexts = JobContexts(self.remote, site.folder, self.environ)
        for workflow in installed_workflows.ALL:
            self.hub.add_workflow(site.name, workflow)
        self.configure()

    def push_over_http(self):
        """Slower, but a push then starts the repository's CI and is held to its rules."""
        remote = Remote(f"{self.site.url}/{self.site.name}.git", lambda: self._token)
        self.contexts = JobContexts(remote, self.site.folder, self.environ)

    def set_rules(self, **rules):
        rules = [{"type": name} | ({"parameters": it} if it else {}) for name, it in rules.items()]
        self.hub.set_rules(self.site.name, rules)

    def require_check(self, name):
        self.set_rules(required_status_checks={"required_status_checks": [{"context": name}]})

    def another_app(self, name):
        """A service such as a review bot, installed on the repository."""
        scopes = dict.fromkeys(("checks", "contents", "pull_requests", "statuses"), "write")
        app = self.hub.add_app(name, scopes | {"metadata": "read"})
        self.hub.install_app(app, self.site.name)
        token = App(self.site.url, app.id, app.pem, self.clock).token_for(self.site.name)
        return Caller(self.site, token())

    def force_push(self, commit, branch="main"):
        self.site.hosted.run("update-ref", f"refs/heads/{branch}", commit)

    @property
    def scheduled_runs(self):
        return [run for run in self.hub.runs() if run.event == "schedule"]

    def history(self, branch="main"):
        return self.site.hosted.run("log", "--first-parent", "--format=%H %s", branch).text.split(
            "\n"
        )

    def configure(self, **settings):
        self.push({".github/factory.yml": yaml.safe_dump(CONFIG | settings)})

    def push(self, files, branch="main"):
        return self.site.commit(branch, files)

    def file(self, path, branch="main"):
        shown = self.site.hosted.run("cat-file", "blob", f"{branch}:{path}", check=False)
        return shown.stdout.decode() if shown.status == 0 else None

    @property
    def ledger(self):
        return self.store.load().ledger

    def label_goal(self, plan=None, *, dev=None, qa=None, by="maintainer", until=None):
        self.script.plans += plan if isinstance(plan, list) else [plan]
        self.script.dev.update(dev or {})
        self.script.qa.update(qa or {})
        person = self.site.user(by)
        number = person.open_issue("Add a small feature", body="Please add it.")["number"]
        person.do("POST", f"/issues/{number}/labels", labels=[GO_LABEL])
        goal = self.goal(number)
        self.settle(until and (lambda: until(goal)))
        return goal

    def goal(self, number):
        return Goal(self, number)

    def expect(self, *comments):
        """By the end of the story, the bot has made one unread comment with each of these."""
        self.expectations.declared.update(comments)

    def allow(self, *comments):
        """It may make any number with these words."""
        self.expectations.allowed += comments

    def check_comments(self):
        self.expectations.check(self.site.repo.state.issues.values())

    def settle(self, until=None):
        """Let runs start and runners work, one step at a time, until none is left."""
        for _ in range(MAX_STEPS):
            if until and until():
                return
            self.between_steps()
            for run in self.hub.runs():
                if run.status != "in_progress" and run.id in self.runners:
                    self.runners.pop(run.id).close()
            now = self.clock.now()
            awake = [it for it in self._unstalled_runs() if self.pauses.get(it, now) <= now]
            choices = [run.id for run in self.hub.startable(self.site.name)] + awake
            if not choices:
                assert not until, "The factory stopped before the awaited moment."
                return
            self.step(self.random.choice(choices))
        raise AssertionError("The factory does not come to rest.")

    def stall(self, *jobs):
        self.stalled.update(jobs)

    def let_go(self, *jobs):
        self.stalled.difference_update(jobs)
        self.settle()

    @property
    def jobs(self):
        """Those at work on tasks, such as "review a"."""
        return set(self._jobs_by_run().values())

    def _jobs_by_run(self):
        return {
            job.runner.run_id: f"{job.spec.kind} {job.spec.task.id}"
            for job in self.ledger.jobs.values()
            if job.runner and hasattr(job.spec, "task")
        }

    def _unstalled_runs(self):
        jobs = self._jobs_by_run() if self.stalled else {}
        return [run_id for run_id in self.runners if jobs.get(run_id) not in self.stalled]

    def wait(self, **duration):
        """Time passes with no scheduled run, and only the runs that are there go on."""
        end = self.clock.now() + timedelta(**duration)
        self.settle()
        while self.clock.now() < end:
            next_moment = min([end, *(self.pauses[it] for it in self._unstalled_runs())])
            self.clock.sleep(next_moment - self.clock.now())
            self.settle()

    def step(self, run_id):
        self.clock.sleep(timedelta(seconds=1))
        if run_id not in self.runners:
            self.runners[run_id] = self._run(run_id)
        try:
            reached = next(self.runners[run_id], "success")
        except self.fatal:
            self._fail(run_id)
            return
        if isinstance(reached, Pause):
            self.pauses[run_id] = reached.until
        elif reached:
            del self.runners[run_id]
            self.second_ticks.discard(run_id)
            self.hub.finish_run(run_id, reached)

    def kill(self, run_id):
        self.runners[run_id].close()
        self._fail(run_id)

    def _fail(self, run_id):
        """The run goes on with its second job, if its workflow has one."""
        del self.runners[run_id]
        self.pauses.pop(run_id, None)
        (run,) = (run for run in self.hub.runs() if run.id == run_id)
        is_first_job = run.status == "in_progress" and run_id not in self.second_ticks
        if is_first_job and self.has_second_tick(run.workflow.file, "failure"):
            self.second_ticks.add(run_id)
            self.runners[run_id] = self._second_tick(run_id)
        else:
            self.second_ticks.discard(run_id)
            self.hub.finish_run(run_id, "failure")

    def _second_tick(self, run_id):
        yield from self._tick(self.connect(self.tokens[run_id]), run_id)
        yield "failure"

    def _tick(self, factory, run_id, scheduled=False):
        lookout = Lookout(factory, run_id, self.clock.now() + WATCH_LASTS)
        return lookout.tick_and_stay(scheduled=scheduled)

    def watchdog(self, after=timedelta(0)):
        """Time passes, and the schedule fires if it is switched on."""
        self.clock.sleep(after)
        if self.watchdog_on:
            self.wake()

    def wake(self):
        self.hub.trigger(self.site.name, workflows.WATCHDOG)
        self.settle()

    @property
    def watchdog_on(self):
        return self.hub.is_enabled(self.site.name, workflows.WATCHDOG)

    def connect(self, token):
        client = Client(self.site.url, self.site.name, lambda: token, self.clock)
        return Factory(client, self.store, self.remote, self.clock)

    def _run(self, run_id):
        (run,) = (run for run in self.site.queued() if run.id == run_id)
        if installed_workflows.is_skipped(run):
            self.hub.finish_run(run_id, "skipped")
            return
        token = self.tokens[run_id] = self.hub.start_run(run_id)["GITHUB_TOKEN"]
        factory = self.connect(token)
        if run.workflow.file not in workflows.ALL:
            self.hub.finish_run(run_id, *self.ci(run))
            return
        if run.workflow.file == workflows.RELAY:
            path = f"/actions/workflows/{workflows.WAKE}/dispatches"
            Caller(self.site, token).status("POST", path, ref=self.site.repo.state.default_branch)
            return
        if run.workflow.file != workflows.WORK:
            enabled = self.watchdog_on  # tests also use this workflow to wake the factory
            yield from self._tick(factory, run_id, scheduled=run.event == "schedule" and enabled)
            return
        self.clock.sleep(self.set_up)
        runner = Runner(run_id=run_id, attempt=run.attempt)
        until = self.clock.now() + timedelta(hours=6)
        worker = Worker(factory, runner, until, self._context, is_self_hosted=self.is_self_hosted)
        for step in worker.steps(run.inputs["job"]):
            if isinstance(step, Pause):
                yield step
            elif isinstance(step, JobFinished):
                yield
            elif step.ledger.job_of(runner):
                self.most_jobs_at_once = max(self.most_jobs_at_once, len(step.ledger.jobs))
                yield
                self._token = token

    @contextmanager
    def _context(self, config, *ledger_calls):
        with self.contexts(config, *ledger_calls) as context:
            yield dataclasses.replace(context, model=self.script, engine=self.script.engine)
