"""The real factory on the hub, with scripted durations on a virtual clock.

Each workflow run is a thread, but only one moves at a time: the one whose sleep ends first.
"""

import dataclasses
import heapq
import itertools
import math
import random
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from bot.core.model.goal import WithPlan
from bot.core.model.ledger import Runner
from bot.core.model.snapshot import NEEDS_HUMAN_LABEL
from bot.git import GitDir
from bot.github import workflows
from bot.github.client import Api
from bot.hub.faults import Faults
from bot.hub.rate_limits import Usage
from bot.jobs import candidates, fail_first
from bot.jobs.contexts import JobContexts
from bot.jobs.worker import Worker
from bot.lookout import sleep_through
from bot.plans.files import write_plan
from tests.stories import installed_workflows
from tests.stories.driver import Driver
from tests.stories.scripted import Script, rejects, writes
from tests.support.clock import VirtualClock
from tests.support.hub import open_site
from tests.support.memory_store import MemoryLedgerStore

SET_UP, CHECKS, REVIEW = 90, 120, 60  # seconds, like all below
AGENT_MEDIAN, AGENT_SIGMA = 360, 0.5
REQUEST, GIT = 0.3, 1
WATCHDOG = 4 * 3600  # GitHub starts scheduled runs that late


class SharedClock(VirtualClock):
    def __init__(self):
        super().__init__()
        self._sleepers, self._order = [], itertools.count()
        self._turn_ended, self._errors = threading.Semaphore(0), []

    def start(self, work):
        def run():
            go.acquire()
            try:
                work()
            except Exception as error:
                self._errors.append(error)
            self._turn_ended.release()

        go = self._alarm(timedelta(0))
        threading.Thread(target=run, daemon=True).start()

    def sleep(self, duration):
        go = self._alarm(duration)
        self._turn_ended.release()
        go.acquire()

    def spend(self, seconds):
        self.sleep(timedelta(seconds=seconds))

    def advance(self):
        self._now, _, go = heapq.heappop(self._sleepers)
        go.release()
        self._turn_ended.acquire()
        if self._errors:
            raise self._errors[0]

    def _alarm(self, duration):
        go = threading.Semaphore(0)
        heapq.heappush(
            self._sleepers, (self._now + max(duration, timedelta(0)), next(self._order), go)
        )
        return go


class TimedStore(MemoryLedgerStore):
    def __init__(self, clock):
        super().__init__()
        self.clock, self.pushes, self.planned_at = clock, 0, None

    def load(self):
        self.clock.spend(GIT)
        return super().load()

    def peek(self):
        return super().load().ledger

    def save(self, ledger, *arguments):
        decided_at = self.clock.now()
        self.clock.spend(GIT)
        self.pushes += 1
        if not (saved := super().save(ledger, *arguments)):
            self.clock.spend(GIT)  # to find out why
        elif any(isinstance(goal.stage, WithPlan) for goal in ledger.goals.values()):
            self.planned_at = self.planned_at or decided_at
        return saved


class TimedScript(Script):
    """Each attempt writes code and a test of it."""

    def __init__(self, work, durations):
        super().__init__()
        self.work, self.durations = work, durations

    def ask(self, query):
        self.work(REVIEW)
        return super().ask(query)

    def run(self, assignment, room, gateway):
        id_ = assignment.task_id
        self.work(self.durations[id_])
        code = f"# Attempt {len(self.dev_prompts[id_])}\n"
        self.dev[id_].append(
            writes({f"src/{id_}.sh": code, f"tests/test_{id_}.sh": f". src/{id_}.sh\n"})
        )
        return super().run(assignment, room, gateway)


@dataclasses.dataclass(frozen=True)
class Figures:
    minutes: float
    over_the_bound: float
    runs: int
    requests: int  # GraphQL's among them
    usage: Usage
    pushes: int
    checks: int  # those that gate a merge
    agent_runs: int
    runner_minutes: float  # of every run, from its start to its end
    set_up_minutes: float
    work_minutes: float  # of the agents, the checks and the reviews


@dataclasses.dataclass(frozen=True)
class Conditions:
    runners: int = 5
    start_early: bool = True
    rejected: float = 0  # the share of first attempts that QA sends back
    person_looks_every: int | None = None  # and approves what waits, with `merge: after-approval`


class Simulation(Driver):
    def __init__(self, site, plans, seed, conditions):
        super().__init__(site, seed)
        self.plans, self.stories = plans, [story for plan in plans for story in plan.stories]
        chance, self.conditions = random.Random(seed), conditions
        draw = chance.lognormvariate
        self.durations = {it.id: draw(math.log(AGENT_MEDIAN), AGENT_SIGMA) for it in self.stories}
        self.store, self.script = TimedStore(self.clock), TimedScript(self._do, self.durations)
        for story in chance.sample(self.stories, round(conditions.rejected * len(self.stories))):
            self.script.qa[story.id].append(rejects("It is not right yet."))
        self.requests, self.faults = 0, Faults(seed)
        self.checks, self.seconds = 0, Counter()
        self.configure(
            checks=["for test in tests/*.sh; do [ ! -e $test ] || . $test; done"],
            max_parallel=conditions.runners,
            start_early=conditions.start_early,
            merge="after-approval" if conditions.person_looks_every else "auto",
        )
        self.push({f"{number}.json": write_plan(plan) for number, plan in enumerate(plans)})
        self.hub.set_faults(self.faults)  # none but the rate limits

    def measure(self):
        for number in range(len(self.plans)):
            self.site.maintainer.open_issue(body=f"Plan file: {number}.json", labels=["factory:go"])
        self.clock.start(self._schedule)
        if self.conditions.person_looks_every:
            self.clock.start(self._person)
        with self._timed():
            while len(self.store.summaries) < len(self.plans) or any(
                run.status != "completed" for run in self.hub.runs()
            ):
                for run in self.site.queued():
                    self._start(run)
                self.clock.advance()
        tasks = [task for it in self.store.summaries.values() for task in it.status.tasks]
        assert all(task.state == "merged" for task in tasks)
        assert not self.faults.seen["primary_rate_limit"]
        self.check_comments()
        seconds = (max(task.ended_at for task in tasks) - self.store.planned_at).total_seconds()
        return Figures(
            minutes=seconds / 60,
            over_the_bound=seconds / self.bound,
            runs=sum(run.conclusion != "skipped" for run in self.hub.runs()),
            requests=self.requests,
            usage=self.faults.usage(),
            pushes=self.store.pushes,
            checks=self.checks,
            agent_runs=sum(map(len, self.script.dev_prompts.values())),
            runner_minutes=self.seconds["runs"] / 60,
            set_up_minutes=self.seconds["set-up"] / 60,
            work_minutes=self.seconds["work"] / 60,
        )

    def _start(self, run):
        if installed_workflows.is_skipped(run):
            self.hub.finish_run(run.id, "skipped")
        else:
            token = self.hub.start_run(run.id)["GITHUB_TOKEN"]
            self.clock.start(lambda: self._work(run, token))

    @property
    def bound(self):
        cost, end = {id_: it + CHECKS + REVIEW for id_, it in self.durations.items()}, {}
        while len(end) < len(cost):
            for story in self.stories:
                if all(id_ in end for id_ in story.depends_on):
                    end[story.id] = cost[story.id] + max(
                        (end[it] for it in story.depends_on), default=0
                    )
        return SET_UP + max(*end.values(), sum(cost.values()) / 5)

    def _schedule(self):
        while True:
            self.clock.spend(WATCHDOG)
            if self.watchdog_on:
                self.hub.trigger(self.site.name, workflows.WATCHDOG)

    def _person(self):
        self.allow("waits for approval", "is approved")
        while True:
            self.clock.spend(self.conditions.person_looks_every)
            for goal in self.store.peek().goals.values():
                for task in goal.tasks.values():
                    labels = self.site.repo.state.issues[task.number].labels
                    if NEEDS_HUMAN_LABEL in labels:
                        path = f"/issues/{task.number}/comments"
                        self.site.maintainer.do("POST", path, body="/factory approve")

    def _do(self, seconds):
        self.seconds["work"] += seconds
        self.clock.spend(seconds)

    def _work(self, run, token):
        started_at = self.clock.now()
        self.seconds["set-up"] += SET_UP
        self.clock.spend(SET_UP)
        factory = self.connect(token)
        if run.workflow.file == workflows.WORK:
            contexts = JobContexts(self.remote, self.site.folder / str(run.id), {})

            @contextmanager
            def context(config, client, still_claimed, reserve):
                with contexts(config, client, still_claimed, reserve) as real:
                    paying = Paying(self.script, lambda: reserve(0))
                    yield dataclasses.replace(real, model=paying, engine=lambda name: paying)

            until = self.clock.now() + timedelta(minutes=350)
            Worker(factory, Runner(run_id=run.id, attempt=1), until, context).work(
                run.inputs["job"]
            )
        else:
            sleep_through(self._tick(factory, run.id, run.event == "schedule"), self.clock)
        self.seconds["runs"] += (self.clock.now() - started_at).total_seconds()
        self.hub.finish_run(run.id, "success")

    @contextmanager
    def _timed(self):
        send, git, check = Api._send, GitDir.run, candidates.run_once

        def timed_send(api, method, url, **more):
            self.clock.spend(REQUEST)
            self.requests += 1
            return send(api, method, url, **more)

        def timed_git(git_dir, *words, **more):
            if more.get("remote"):
                self.clock.spend(GIT)
            return git(git_dir, *words, **more)

        def timed_check(candidate, *arguments, **options):
            # The proof of the base has no head, and the run without the change is its own base.
            self.checks += candidate.heads not in ((), (candidate.base,))
            self._do(CHECKS)
            return check(candidate, *arguments, **options)

        with ExitStack() as patches:
            patches.enter_context(patch.object(Api, "_send", timed_send))
            patches.enter_context(patch.object(GitDir, "run", timed_git))
            for module in (candidates, fail_first):
                patches.enter_context(patch.object(module, "run_once", timed_check))
            yield


@dataclasses.dataclass(frozen=True)
class Paying:
    """Reserves a slice of the budget first, as the gateway does before a job's first call."""

    script: Script
    reserve: object
    programs = ()

    def ask(self, query):
        self.reserve()
        return self.script.ask(query)

    def run(self, *arguments):
        self.reserve()
        return self.script.run(*arguments)


def simulate(*plans, seed, **conditions):
    with (
        tempfile.TemporaryDirectory() as folder,
        open_site(Path(folder), clock=SharedClock()) as site,
    ):
        return Simulation(site, plans, seed, Conditions(**conditions)).measure()
