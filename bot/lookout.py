"""Do not depend on the schedule: while something is about to be due, one run stays to see to it."""

import logging
from collections.abc import Callable, Generator
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.clock import Clock
from bot.config import Config
from bot.core.derive.alarms import LOOK_EVERY
from bot.core.model.ledger import Ledger, Watch
from bot.errors import FactoryError, Unavailable
from bot.git import GitFailed
from bot.github import workflows
from bot.github.client import RateLimited
from bot.github.runner_queue import RunnerAction, RunnerQueue
from bot.github.watchdog import has_watchdog
from bot.tick import Factory, TickResult

log = logging.getLogger(__name__)

LINGER = timedelta(minutes=1)  # any run sits out such a wait, as that costs less than a new one
NEAR = timedelta(minutes=20)  # what is further off is left to events and the schedule
WATCH_LASTS = timedelta(minutes=12)  # a tick's job is given 15
RELIEF_ARRIVES_WITHIN = timedelta(minutes=5)
CLAIMS_SETTLE_WITHIN = timedelta(seconds=20)
MAX_UNCHECKED_SLEEP = timedelta(seconds=10)  # a successor run would take longer to start
RETRY_DELAYS = tuple(timedelta(seconds=seconds) for seconds in (5, 15, 45))


@dataclass(frozen=True)
class Pause:
    """The run has nothing to do until then. Its caller does the sleeping."""

    until: datetime


def sleep_through(steps: Generator[Pause, None, TickResult], clock: Clock) -> TickResult:
    while True:
        try:
            clock.sleep(next(steps).until - clock.now())
        except StopIteration as end:
            outcome: TickResult = end.value
            return outcome


@dataclass
class _PatientTicks:
    """Ticks for which the end of a rate limit is one more thing that is about to be due."""

    factory: Factory
    run_id: int
    limited_until: datetime | None = None

    def __call__(self) -> TickResult:
        now = self.factory.clock.now()
        if not self.limited_until or self.limited_until <= now:
            try:
                return self._tick_with_retries()
            except RateLimited as limit:
                log.warning("%s", limit)
                self.limited_until = now + limit.wait
        ledger, again = self.factory.store.load().ledger, min(self.limited_until, now + NEAR)
        return TickResult(ledger, ledger.last_config or Config(), again, due_at=again)

    def _tick_with_retries(self) -> TickResult:
        for delay in RETRY_DELAYS:
            try:
                return self.factory.tick(ended_run=self.run_id)
            except RateLimited:
                raise
            except (Unavailable, GitFailed) as error:
                if isinstance(error, GitFailed) and not error.is_outage:
                    raise
                log.warning("%s Retrying in %.0f seconds.", error, delay.total_seconds())
                self.factory.clock.sleep(delay)
        return self.factory.tick(ended_run=self.run_id)


@dataclass(frozen=True)
class Lookout:
    factory: Factory
    run_id: int
    until: datetime  # when the run has to end
    is_needed: bool = True  # a local run wakes the factory itself

    def tick_and_stay(self, *, scheduled: bool = False) -> Generator[Pause, None, TickResult]:
        """All that a run does which only ticks. It may follow one that has died with its claims."""
        tick = _PatientTicks(self.factory, self.run_id)
        outcome = tick()
        if outcome.wake_at != outcome.due_at:  # most claims are those of a tick that is at work
            self.factory.clock.sleep(CLAIMS_SETTLE_WITHIN)
            outcome = tick()
        outcome = yield from self._stay(outcome, tick, lambda it: it.wake_at)
        if scheduled and not outcome.wake_at:
            self.factory.rest()  # it may be on against the ledger's word: new, or after a crash
        return outcome

    def stay_for_a_job(
        self, outcome: TickResult, tick: Callable[[], TickResult]
    ) -> Generator[Pause, None, TickResult]:
        return self._stay(outcome, tick, lambda it: it.due_at)

    def _stay(
        self,
        outcome: TickResult,
        tick: Callable[[], TickResult],
        due: Callable[[TickResult], datetime | None],
    ) -> Generator[Pause, None, TickResult]:
        """Tick whenever it is `due`, until this run has a job or is not needed."""
        clock = self.factory.clock
        while True:
            at, now = due(outcome), clock.now()
            if at is None or at > now + NEAR:
                if not self._holds_the_watch(outcome.ledger):
                    return outcome
                self._change_watch(None)
                if self._has_a_job(outcome):
                    return outcome
                # Another run may have just left something to this one, so it looks once more.
            elif self._has_a_job(outcome) or min(at, now + LOOK_EVERY) > self.until:
                self._send_for_relief(outcome.ledger)
                return outcome
            elif self._release_runner_for_ci(outcome.ledger, at - now):
                return outcome
            elif at <= now + LINGER:
                clock.sleep(at - now)
            elif self._take_the_watch(outcome.ledger):
                yield Pause(min(at, now + LOOK_EVERY))
            else:
                return outcome
            outcome = tick()

    def _release_runner_for_ci(self, ledger: Ledger, wait: timedelta) -> bool:
        """Whether this run must end, and not sleep for `wait`, because awaited CI is queued.

        The end of CI that GITHUB_TOKEN started or re-ran raises no `workflow_run` event, so a
        successor run does the polling. The App's server gets a webhook and needs none.
        """
        ends_anyway = wait > LINGER and self._is_kept_by_another(ledger)
        if not self.is_needed or wait <= MAX_UNCHECKED_SLEEP or ends_anyway:
            return False
        try:
            action = RunnerQueue(self.factory.client, self.run_id).choose_action()
            if action is RunnerAction.KEEP:
                return False
            if self._holds_the_watch(ledger):
                self._change_watch(None)
            if action is RunnerAction.REQUEUE and self._may_watch():
                self._dispatch_successor_run()
        except FactoryError as error:  # without this run, only the schedule would poll
            log.warning("Cannot release the runner for queued CI. %s", error)
            return False
        log.info("Releasing the runner, because CI is queued.")
        return True

    def _dispatch_successor_run(self) -> None:
        client = self.factory.client
        path = f"/actions/workflows/{workflows.WAKE}/dispatches"
        client.insist("POST", path, ref=client.get("")["default_branch"])

    def _send_for_relief(self, ledger: Ledger) -> None:
        """A dispatch starts a run at once, and a schedule does not."""
        until = self.factory.clock.now() + RELIEF_ARRIVES_WITHIN
        if self._is_kept_by_another(ledger) or self._is_relief_coming(ledger):
            return
        try:
            with self.factory.client.spare_requests():
                if self._may_watch() and self._change_watch(Watch(run_id=None, until=until)):
                    self._dispatch_successor_run()
        except FactoryError as error:  # it must not cost this run its job
            log.warning("No run could be sent for, so the schedule has to do. %s", error)

    def _has_a_job(self, outcome: TickResult) -> bool:
        jobs = outcome.ledger.jobs.values()
        return any(job.runner and job.runner.run_id == self.run_id for job in jobs)

    def _may_watch(self) -> bool:
        with self.factory.client.spare_requests():
            return self.is_needed and has_watchdog(self.factory.client)

    def _holds_the_watch(self, ledger: Ledger) -> bool:
        return ledger.watch is not None and ledger.watch.run_id == self.run_id

    def _is_kept_by_another(self, ledger: Ledger) -> bool:
        watch = ledger.watch
        is_anothers = watch is not None and watch.run_id not in (None, self.run_id)
        return watch is not None and is_anothers and self.factory.clock.now() < watch.until

    def _is_relief_coming(self, ledger: Ledger) -> bool:
        watch = ledger.watch
        return watch is not None and not watch.run_id and self.factory.clock.now() < watch.until

    def _take_the_watch(self, ledger: Ledger) -> bool:
        now = self.factory.clock.now()
        if ledger.watch and self._holds_the_watch(ledger) and now + LOOK_EVERY < ledger.watch.until:
            return True
        if self._is_kept_by_another(ledger) or not self._may_watch():
            return False
        return self._change_watch(Watch(run_id=self.run_id, until=now + WATCH_LASTS + LOOK_EVERY))

    def _change_watch(self, watch: Watch | None) -> bool:
        """False if another run keeps it."""

        def change(ledger: Ledger) -> tuple[bool, str]:
            if self._is_kept_by_another(ledger):
                return False, ""
            ledger.watch = watch
            keeps = watch is not None and watch.run_id is not None
            return True, f"run {self.run_id} {'keeps' if keeps else 'leaves'} the watch"

        return self.factory.change_ledger(change)
