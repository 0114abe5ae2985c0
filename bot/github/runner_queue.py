"""Whether the CI that the factory awaits is queued for a runner.

A runner takes one job at a time, so a run that polls for such CI may be what keeps it queued.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cached_property

from pydantic import BaseModel

from bot.core.model.task import BRANCH_PREFIX
from bot.github import workflows
from bot.github.ci import COMMIT_EVENTS, is_repository_workflow
from bot.github.client import Client

# GitHub starts queued jobs roughly in order, but does not promise to. A job that this many later
# runs have overtaken either needs another runner, or is starved by those runs.
MAX_OVERTAKES = 5
MAX_PICKUP_TIME = timedelta(seconds=30)  # an idle runner starts a queued job sooner


class RunnerAction(Enum):
    """What a run with nothing to do but poll does with its runner."""

    KEEP = auto()
    RELEASE = auto()
    REQUEUE = auto()  # release it, and dispatch a successor run, which queues behind the CI


class _Run(BaseModel):
    id: int
    path: str
    event: str
    status: str | None
    head_branch: str | None
    created_at: datetime
    updated_at: datetime


class _Job(BaseModel):
    status: str | None
    created_at: datetime
    labels: frozenset[str] = frozenset()  # its `runs-on`


@dataclass
class RunnerQueue:
    """The repository's queued jobs, as seen from the run `run_id`."""

    client: Client
    run_id: int

    def choose_action(self) -> RunnerAction:
        jobs = list(self._list_queued_jobs())
        if not jobs:
            return RunnerAction.KEEP
        successors = self._list_successors()
        queued_at = max(job.created_at for job in jobs)
        later_runs = [run for run in successors if run.created_at >= queued_at]
        if any(run.status == "queued" and run.id != self.run_id for run in later_runs):
            return RunnerAction.RELEASE
        if len(later_runs) < MAX_OVERTAKES:
            return RunnerAction.REQUEUE
        return RunnerAction.RELEASE if self._can_run_any(jobs) else RunnerAction.KEEP

    def is_blocking_ci(self) -> bool:
        """Whether awaited CI that this runner can run has been queued for `MAX_PICKUP_TIME`."""
        cutoff = self.client.clock.now() - MAX_PICKUP_TIME
        jobs = [job for job in self._list_queued_jobs() if job.created_at <= cutoff]
        return bool(jobs) and self._can_run_any(jobs)

    def _can_run_any(self, jobs: list[_Job]) -> bool:
        """Whether this run's `runs-on` has all the labels of one of `jobs`."""
        labels = {label.casefold() for job in self._list_jobs(self.run_id) for label in job.labels}
        return any(job.labels and set(map(str.casefold, job.labels)) <= labels for job in jobs)

    def _list_queued_jobs(self) -> Iterator[_Job]:
        # A run is `in_progress` while a job that `needs` an earlier one is queued.
        for status in ("queued", "in_progress"):
            pages = self.client.pages("/actions/runs", status=status)
            runs = (_Run.model_validate(run) for page in pages for run in page["workflow_runs"])
            for run in filter(self._is_awaited, runs):
                # A new run is listed before its jobs are.
                jobs = self._list_jobs(run.id) or [_Job(status=status, created_at=run.updated_at)]
                yield from (job for job in jobs if job.status == "queued")

    def _is_awaited(self, run: _Run) -> bool:
        """Whether `run` is CI for the merge queue, a factory branch or the default branch."""
        if run.event == "merge_group":
            return True
        if run.event not in COMMIT_EVENTS or not is_repository_workflow(run.path):
            return False
        branch = run.head_branch or ""
        return branch.startswith(BRANCH_PREFIX) or (
            run.event == "push" and branch == self._default_branch
        )

    @cached_property
    def _default_branch(self) -> str:
        return str(self.client.get("")["default_branch"])

    def _list_jobs(self, run_id: int) -> list[_Job]:
        pages = self.client.pages(f"/actions/runs/{run_id}/jobs")
        return [_Job.model_validate(job) for page in pages for job in page["jobs"]]

    def _list_successors(self) -> list[_Run]:
        """The newest dispatched ticks, as many as `choose_action` counts."""
        path = f"/actions/workflows/{workflows.WAKE}/runs"
        page = self.client.get(path, event="workflow_dispatch", per_page=MAX_OVERTAKES)
        return [_Run.model_validate(run) for run in page["workflow_runs"]]
