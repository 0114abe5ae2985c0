"""Observe, decide, apply: the only writer of GitHub and the ledger."""

import logging
import random
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Self

from bot import tracing
from bot.clock import Clock
from bot.config import Config
from bot.core.decide import TickPlan, caught_up, decide, overview
from bot.core.model.brief import Brief
from bot.core.model.environment import Memory
from bot.core.model.events import Event, GoalSubmitted, IdleRunner, about, describe
from bot.core.model.ledger import Ledger, Runner
from bot.core.model.progress import GoalStatus, Progress
from bot.core.model.writes import Write
from bot.core.update import budget
from bot.errors import Unavailable
from bot.git import GitDir, Remote
from bot.github.apply import apply, open_goal
from bot.github.client import WRITE_PAUSE, Client, QuotaUsedUp
from bot.github.context_issues import read_goal
from bot.github.observe import Resting, observe
from bot.github.quota import show_used_up_quota
from bot.github.store import REF, GitLedgerStore, LedgerStore, Stored, UnreadableLedger
from bot.github.watchdog import switch_watchdog

log = logging.getLogger(__name__)


MAX_PASSES = 60
LAG = timedelta(seconds=2)


@dataclass(frozen=True)
class TickResult:
    ledger: Ledger
    config: Config
    wake_at: datetime | None
    goals: Sequence[GoalStatus] = ()  # the active ones, without those that were not read
    due_at: datetime | None = None  # as `wake_at`, if no other tick dies


@dataclass(frozen=True)
class Factory:
    """The factory of one repository."""

    client: Client
    store: LedgerStore
    remote: Remote
    clock: Clock

    @classmethod
    def connect(
        cls,
        *,
        api_url: str,
        server_url: str,
        repository: str,
        token: Callable[[], str],
        folder: Path,
        clock: Clock,
        write_pause: timedelta = WRITE_PAUSE,
        store: LedgerStore | None = None,
    ) -> Self:
        remote = Remote(f"{server_url.rstrip('/')}/{repository}.git", token)
        store = store or GitLedgerStore(GitDir.create(folder / "ledger.git"), remote)
        return cls(Client(api_url, repository, token, clock, write_pause), store, remote, clock)

    def tick(
        self, *reported: Event, idle: IdleRunner | None = None, ended_run: int | None = None
    ) -> TickResult:
        """Repeat passes until one has nothing to do. Such a pass writes nothing.

        `ended_run` does no job any more, whatever GitHub says of it.
        """
        with self.client.session(), self.store.turn():
            try:
                return self._passes(reported, idle, ended_run)
            except QuotaUsedUp as limit:
                until = self.clock.now() + limit.wait
                show_used_up_quota(self.client, self.store.load().ledger, until)
                raise

    def _passes(
        self, reported: Sequence[Event], idle: IdleRunner | None, ended_run: int | None
    ) -> TickResult:
        tick_id, events, number = secrets.token_hex(4), list(reported), 0
        last_writes: list[Write] = []
        listens = not reported  # each comment that may be for the factory wakes such a tick
        resting = Resting.SKIP if reported else Resting.PROBE
        last_stored: Stored | None = None
        while (number := number + 1) <= MAX_PASSES:
            began = datetime.now(UTC)
            # A pass that has receipts to store finds out by its push if another tick has written.
            reused = last_stored if events else None
            stored = reused or self.store.load()
            # Runs cost a request each, so only a tick that came with no events looks at them.
            check_runs = not reported and not last_writes
            snapshot = observe(
                self.client,
                stored.ledger,
                events,
                resting=resting,
                check_runs=check_runs,
                summary_of=partial(self.store.summary, stored) if listens else None,
            )
            if ended_run:
                snapshot = replace(snapshot, ended_runs=snapshot.ended_runs | {ended_run})
            if stored.revision is None:
                self._complain_of(snapshot.orphans, stored.ledger)
            plan = decide(stored.ledger, snapshot, events, self.clock.now(), tick_id, idle)
            ledger, writes = plan.world.ledger, [claimed.write for claimed in plan.writes]
            _log_rule_errors(plan)
            if reused and ledger == reused.ledger:  # there is no push after all
                last_stored = None
                continue
            last_stored = self._store(plan, stored, _note(stored.ledger, events, writes))
            if not last_stored:
                self._back_off(number)
                continue
            listens = plan.leaves_something or bool(snapshot.errands)
            has_new_goals = not ledger.goals.keys() <= stored.ledger.goals.keys()
            if has_new_goals:
                number = 0  # however many are labelled, taking them up is progress
            if writes and writes == last_writes:
                self.clock.sleep(LAG)  # GitHub does not show the last pass's writes yet
            events, last_writes = list(apply(self.client, plan.writes)), writes or last_writes
            self._trace_pass(plan, began)
            if not (events or has_new_goals or listens or self._needs_another_pass(plan)):
                if not reported and not idle:
                    self._complain_of(snapshot.orphans, ledger)
                return TickResult(ledger, plan.world.config, plan.wake_at, plan.active, plan.due_at)
        self.record(*events)
        raise Unavailable(f"GitHub had not settled after {MAX_PASSES} passes.")

    def _needs_another_pass(self, plan: TickPlan) -> bool:
        if plan.has_woken_a_goal or not plan.writes:
            return plan.has_woken_a_goal
        if plan.leads_to_nothing:
            return self.store.load().ledger != plan.world.ledger
        return True

    def record(self, *reported: Event) -> None:
        """Enter `reported` in the ledger, and leave what follows from them to the next tick."""
        for number in range(MAX_PASSES):
            stored = self.store.load()
            snapshot = observe(self.client, stored.ledger, reported, resting=Resting.SKIP)
            if stored.revision is None:
                self._complain_of(snapshot.orphans, stored.ledger)
            ledger = caught_up(stored.ledger, snapshot, reported, self.clock.now())
            note = _note(stored.ledger, reported, [])
            if ledger == stored.ledger or self.store.save(ledger, [], stored, note):
                return
            self._back_off(number)
        raise Unavailable("The ledger is too busy to write to.")

    def reserve(self, runner: Runner, config: Config, spent: float) -> float:
        """What the runner's job may spend in all. This needs the ledger alone."""

        def change(ledger: Ledger) -> tuple[float, str]:
            allowance = budget.reserve(ledger, runner, spent, config, self.clock.now())
            note = f"run {runner.run_id} may spend ${allowance:.2f}"
            return allowance, about(ledger.job_of(runner), note)

        return self.change_ledger(change)

    def change_ledger[T](self, change: Callable[[Ledger], tuple[T, str]]) -> T:
        """`change` alters a copy, and gives a result and a line for the log."""
        for number in range(MAX_PASSES):
            with self.store.turn():
                stored = self.store.load()
                ledger = stored.ledger.copied()
                result, note = change(ledger)
                if ledger == stored.ledger or self.store.save(ledger, [], stored, note):
                    return result
            self._back_off(number)
        raise Unavailable("The ledger is too busy to write to.")

    def rest(self) -> None:
        """Switch the watchdog off, unless another tick needs it."""
        switch_watchdog(self.client, on=False)
        # Another tick may have switched it on just before that. If it has stored its claims, they
        # show here. If it has not, this write makes it lose the race and start over.
        for _ in range(MAX_PASSES):
            stored = self.store.load()
            if stored.ledger.watchdog_on:
                break
            if self.store.save(stored.ledger, [], stored, "Switch the watchdog off"):
                return
        switch_watchdog(self.client, on=True)

    def submit(
        self, brief: Brief, key: str, owner: str | None = None, memory: Memory | None = None
    ) -> int:
        """Take up a goal that has no issue yet. The same `key` gives the same goal."""
        number, author = open_goal(self.client, brief, key)
        self.record(GoalSubmitted(number, brief, owner or author, memory))
        return number

    def adopt(self, number: int, addition: str, owner: str) -> None:
        """Take up an issue on the word of `owner`, with an `addition` to its text."""
        brief = read_goal(self.client, number)
        text = f"{brief.text}\n\n{addition}".strip()
        self.record(GoalSubmitted(number, Brief(title=brief.title, text=text), owner))

    def overview(self) -> list[Progress]:
        """Every active goal."""
        return self._active(self.store.load().ledger)

    def progress(self, goal: int) -> Progress | None:
        stored = self.store.load()
        if goal in stored.ledger.goals and not stored.ledger.goals[goal].is_only_talk:
            return next(it for it in self._active(stored.ledger) if it.status.number == goal)
        return self.store.summary(stored, goal) if goal in stored.ledger.finished else None

    def _active(self, ledger: Ledger) -> list[Progress]:
        return overview(ledger, observe(self.client, ledger), self.clock.now())

    def _store(self, plan: TickPlan, over: Stored, note: str) -> Stored | None:
        """None if another tick was first."""
        old, new = over.ledger, plan.world.ledger
        if new == old:
            return over
        if new.watchdog_on and not old.watchdog_on:
            switch_watchdog(self.client, on=True)  # first, or a crash would leave claims unwatched
        if not (stored := self.store.save(new, plan.finished, over, note)):
            return None
        for progress in plan.finished:
            self._trace_end(progress.status)
        if old.watchdog_on and not new.watchdog_on:
            self.rest()
        return stored

    def _trace_pass(self, plan: TickPlan, began: datetime) -> None:
        for goal in plan.world.ledger.goals.values() if tracing.is_on() else ():
            if keys := [it.write.key for it in plan.writes if it.write.goal == goal.number]:
                about = tracing.about_goal(self.client.repository, goal.number, goal.started_at)
                tracing.Span.root("tick", about | {"factory.steps": keys}, began).end()

    def _trace_end(self, goal: GoalStatus) -> None:
        """As a moment, since a collector may refuse a span that began days ago."""
        about = tracing.about_goal(self.client.repository, goal.number, goal.started_at)
        about |= {"factory.phase": goal.phase.value, "factory.cost_usd": goal.cost_usd}
        tracing.Span.root(f"goal {self.client.repository}#{goal.number}", about).end()

    def _complain_of(self, orphans: Sequence[int], ledger: Ledger) -> None:
        """Unless another tick has only just taken them up."""
        if orphans and self.store.load().ledger == ledger:
            raise UnreadableLedger(
                f"The factory has worked on #{orphans[0]}, but the ledger at {REF} is missing or"
                " does not know of it. Restore the ref. Or, to plan that goal afresh, close its"
                " tasks and put its label on anew."
            )

    def _back_off(self, passes: int) -> None:
        log.info("another tick wrote the ledger first; deciding again")
        self.clock.sleep(timedelta(seconds=random.uniform(0, min(0.1 * (passes + 1), 2))))


def _log_rule_errors(plan: TickPlan) -> None:
    for number, error in plan.world.broken.items():
        if isinstance(error, Exception):
            log.error("goal #%s: a rule raised an exception", number, exc_info=error)


def _note(ledger: Ledger, events: Sequence[Event], writes: Sequence[Write]) -> str:
    """The ledger commit's message: what was learnt, and what was claimed."""
    lines = [describe(item, ledger) for item in events]
    lines += (f"#{write.goal} claim {write.key}" for write in writes if write.once)
    return "\n".join(lines) or "Follow GitHub"
