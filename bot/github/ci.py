"""The repository's own CI."""

import re
from collections.abc import Iterator
from datetime import datetime

from pydantic import BaseModel

from bot.config import Config
from bot.core.model.snapshot import QA_STATUS, CiRun, CiState, is_ignored
from bot.errors import Unavailable
from bot.github import queries, workflows
from bot.github.client import Client, Refusal
from bot.github.nodes import Checked, Rollup
from bot.scan.logs import excerpt, useful_part
from bot.scan.outgoing import incoming

COMMIT_EVENTS = ("push", "pull_request", "pull_request_target")  # their runs test a commit
_JOB = re.compile(r"/actions/runs/(\d+)/job/(\d+)")
_ENDINGS = {
    "success": CiState.PASSED,
    "neutral": CiState.SKIPPED,
    "skipped": CiState.SKIPPED,
    "failure": CiState.FAILED,
    "error": CiState.FAILED,
    "timed_out": CiState.FAILED,
    "pending": CiState.RUNNING,
    "expected": CiState.RUNNING,
    "action_required": CiState.GATED,
    "waiting": CiState.GATED,  # for leave to deploy
}


class _Run(BaseModel):
    id: int
    name: str | None = None
    path: str
    event: str
    status: str | None
    conclusion: str | None
    run_attempt: int = 1
    updated_at: datetime

    @property
    def is_held(self) -> bool:
        return "action_required" in (self.status, self.conclusion)


def read_commit_checks(client: Client, commit: Checked) -> tuple[CiRun, ...]:
    return read_checks(client, commit.status_check_rollup, *queries.select_commit(commit.oid))


def read_checks(client: Client, rollup: Rollup | None, *path: str) -> tuple[CiRun, ...]:
    """All statuses and check runs but the factory's own. `path` selects the owner of `rollup`."""
    if rollup is None:
        return ()
    checks = []
    for check in queries.whole(client, queries.CHECKS, rollup.contexts, *path, "statusCheckRollup"):
        job = _JOB.search(check.details_url or "")
        summary = excerpt(incoming("\n".join(filter(None, [check.title, check.summary]))), 2_000)
        state = _state(check.status, check.conclusion)
        ids = (int(job[1]), int(job[2])) if job else (None, None)
        if check.name.casefold() != QA_STATUS and check.name not in workflows.JOB_NAMES:
            checks.append(CiRun(incoming(check.name), state, check.started_at, summary, *ids))
    return tuple(_without_the_superseded(checks))


def with_runs(client: Client, commit: str, checks: tuple[CiRun, ...]) -> tuple[CiRun, ...]:
    """A run that is held or has not begun has no check run yet, and a replaced one keeps its."""
    pages = client.pages("/actions/runs", head_sha=commit)
    listed = (run for page in pages for run in page["workflow_runs"])
    every = sorted(map(_Run.model_validate, listed), key=lambda run: run.id)
    latest = {(run.path, run.event): run for run in every}
    replaced = {run.id for run in every} - {run.id for run in latest.values()}
    runs = [
        CiRun(
            incoming(run.name or run.path),
            CiState.HELD if run.is_held else _state(run.status, run.conclusion),
            run.updated_at,
            run_id=run.id,
            attempt=run.run_attempt,
        )
        for run in latest.values()
        if run.event in COMMIT_EVENTS and is_repository_workflow(run.path)
    ]
    return (*(it for it in checks if it.run_id not in replaced), *_without_the_superseded(runs))


def without_ignored(runs: tuple[CiRun, ...], config: Config) -> tuple[CiRun, ...]:
    """A workflow takes its jobs with it. One that only shows how an ignored job stands goes too."""
    ignored = [run for run in runs if is_ignored(run.name, config)]
    whole = {run.run_id for run in ignored if run.attempt}
    echoes = {(job.run_id, job.state) for job in ignored if job.run_id}
    return tuple(
        run
        for run in runs
        if run not in ignored and run.run_id not in whole
        if not (
            run.attempt and run.state is not CiState.PASSED and (run.run_id, run.state) in echoes
        )
    )


def has_ci(client: Client) -> bool:
    listed = (it for page in client.pages("/actions/workflows") for it in page["workflows"])
    return any(it["state"] == "active" and is_repository_workflow(it["path"]) for it in listed)


def log_of(client: Client, job_id: int) -> str:
    try:
        return useful_part(client.text(f"/actions/jobs/{job_id}/logs"))
    except Refusal, Unavailable:
        return "(Its log could not be read.)"


def _state(status: str | None, conclusion: str | None) -> CiState:
    status = (status or "").casefold()
    if status != "completed":
        return _ENDINGS.get(status, CiState.RUNNING)
    return _ENDINGS.get((conclusion or "").casefold(), CiState.BROKEN)


def _without_the_superseded(runs: list[CiRun]) -> Iterator[CiRun]:
    """A concurrency group cancels a push's run in favour of the pull request's."""
    sound = {run.name for run in runs if run.state is not CiState.BROKEN}
    return (run for run in runs if run.state is not CiState.BROKEN or run.name not in sound)


def is_repository_workflow(path: str) -> bool:
    return path.rpartition("/")[2] not in workflows.ALL
