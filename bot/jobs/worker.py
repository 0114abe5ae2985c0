"""A runner's life: bind to a job, do it, hand the result to a tick, and take the next one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import assert_never

from bot import tracing
from bot.config import Config
from bot.core.model.events import Event, IdleRunner, JobFinished, RunnerArrived
from bot.core.model.jobs.accept import AcceptSpec
from bot.core.model.jobs.audit import AuditSpec
from bot.core.model.jobs.confirm import ConfirmSpec
from bot.core.model.jobs.consult import ConsultSpec
from bot.core.model.jobs.develop import DevelopSpec
from bot.core.model.jobs.learn import LearnSpec
from bot.core.model.jobs.listen import ListenSpec
from bot.core.model.jobs.plan import PlanSpec
from bot.core.model.jobs.prove import ProveSpec
from bot.core.model.jobs.registry import Spec
from bot.core.model.jobs.replay import ReplaySpec
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.jobs.summarise import SummarySpec
from bot.core.model.jobs.sync import SyncSpec
from bot.core.model.ledger import Job, Runner
from bot.core.model.results import Failed, Result
from bot.errors import FactoryError, Unavailable
from bot.git import GitFailed
from bot.github.client import Client, RateLimited, Refusal
from bot.github.runner_queue import RunnerQueue
from bot.jobs.accept import accept
from bot.jobs.audit import audit
from bot.jobs.carry_over import carry_over
from bot.jobs.confirm import confirm
from bot.jobs.consult import consult
from bot.jobs.context import JobContext
from bot.jobs.develop import develop
from bot.jobs.failures import failure_of
from bot.jobs.learn import learn
from bot.jobs.listen import listen
from bot.jobs.plan import plan
from bot.jobs.prove import prove
from bot.jobs.review import review
from bot.jobs.summarise import summarise
from bot.jobs.sync import sync
from bot.lookout import Lookout, Pause
from bot.tick import Factory, TickResult
from bot.workspace.gateway import Reserve

log = logging.getLogger(__name__)

TICK_TRIES = 6

OpenContext = Callable[
    [Config, Client, Callable[[], bool], Reserve], AbstractContextManager[JobContext]
]


@dataclass(frozen=True)
class Worker:
    factory: Factory
    runner: Runner
    until: datetime  # when its workflow run times out
    open_context: OpenContext
    keeps_watch: bool = True
    is_self_hosted: bool = False  # so the repository's CI may need this very runner

    def work(self, job_id: str) -> tuple[list[JobFinished], TickResult]:
        """The jobs that it did, and how things stand after them."""
        done, clock = [], self.factory.clock
        for step in self.steps(job_id):
            if isinstance(step, Pause):
                clock.sleep(step.until - clock.now())
            elif isinstance(step, JobFinished):
                done.append(step)
            else:
                outcome = step
        return done, outcome

    def steps(self, job_id: str) -> Iterator[TickResult | JobFinished | Pause]:
        """Ticks and jobs in turn, each as it ends. The last is a tick."""
        lookout = Lookout(self.factory, self.runner.run_id, self.until, self.keeps_watch)
        event: Event = RunnerArrived(job_id, self.runner)
        while True:
            outcome = yield from lookout.stay_for_a_job(self._tick(event), self._tick)
            yield outcome
            if not (job := outcome.ledger.job_of(self.runner)):
                return
            event = self.do_traced(job, outcome)
            yield event

    def do(self, job: Job, config: Config) -> JobFinished:
        def still_claimed() -> bool:
            current = self.factory.store.load().ledger.job_of(self.runner)
            return current is not None and current.id == job.id

        log.info("started")
        context = None
        try:
            reserve = partial(self.factory.reserve, self.runner, config)
            with self.open_context(config, self.factory.client, still_claimed, reserve) as context:
                result = _run(job.spec, context)
        except Exception as error:  # whatever went wrong, the ledger must hear of it
            log.exception("failed")
            result = failure_of(error)
        if context is None:
            return JobFinished(job.id, self.runner, result)
        gateway, pushed = context.gateway, dict(context.clone.pushed)
        return JobFinished(
            job.id,
            self.runner,
            result,
            gateway.cost_usd,
            gateway.hosts,
            pushed,
            context.unseen_images,
            {str(role): usd for role, usd in gateway.cost_by_role.items()},
        )

    def do_traced(self, job: Job, outcome: TickResult) -> JobFinished:
        started_at = outcome.ledger.goals[job.goal].started_at
        about = tracing.about_goal(self.factory.client.repository, job.goal, started_at)
        span = tracing.Span.root(f"job {job.id}", about | {"factory.run": self.runner.run_id})
        task = ""
        if job.issue != job.goal:
            span.attributes["factory.task"] = job.issue
            task = f", task #{job.issue}"
        with tracing.in_job(span, f"goal #{job.goal}{task}, job {job.id}: "):
            finished = self.do(job, outcome.config)
            span.attributes["factory.cost_usd"] = finished.cost_usd
            if isinstance(finished.result, Failed):
                span.error = finished.result.cause.value
        return finished

    def _tick(self, *events: Event) -> TickResult:
        """Retry through an outage or a rate limit, and with a paid result also after a 4xx."""
        has_result = any(isinstance(event, JobFinished) for event in events)
        idle = None if self._is_blocking_ci() else IdleRunner(self.runner, self.until)
        for tries in range(1, TICK_TRIES):
            try:
                return self.factory.tick(*events, idle=idle)
            except (Unavailable, GitFailed, Refusal) as error:
                if isinstance(error, Refusal) and not has_result:
                    raise
                log.warning("%s Trying again.", error)
                pause = (
                    error.wait if isinstance(error, RateLimited) else timedelta(seconds=3**tries)
                )
                self.factory.clock.sleep(min(pause, self.until - self.factory.clock.now()))
        return self.factory.tick(*events, idle=idle)

    def _is_blocking_ci(self) -> bool:
        """If so, the next job gets a run of its own, which queues behind that CI."""
        queue = RunnerQueue(self.factory.client, self.runner.run_id)
        try:
            return self.is_self_hosted and queue.is_blocking_ci()
        except FactoryError as error:  # it must not cost this run its result
            log.warning("Cannot list queued CI. %s", error)
            return False


def _run(spec: Spec, context: JobContext) -> Result:  # noqa: C901 (one case a kind)
    match spec:
        case ProveSpec():
            return prove(spec, context)
        case PlanSpec():
            return plan(spec, context)
        case DevelopSpec():
            return develop(spec, context)
        case ConsultSpec():
            return consult(spec, context)
        case AuditSpec():
            return audit(spec, context)
        case ConfirmSpec():
            return confirm(spec, context)
        case SyncSpec():
            return sync(spec, context)
        case SummarySpec():
            return summarise(spec, context)
        case AcceptSpec():
            return accept(spec, context)
        case ListenSpec():
            return listen(spec, context)
        case LearnSpec():
            return learn(spec, context)
        case ReplaySpec():
            return carry_over(spec, context)
        case ReviewSpec():
            return review(spec, context)
        case _:
            assert_never(spec)
