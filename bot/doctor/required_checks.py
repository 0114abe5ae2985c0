"""Required checks that would never pass on the factory's pull requests, or in the merge queue."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from bot.config import CONFIG_PATH, Config
from bot.doctor.credentials import APP_UNKNOWN, USE_AN_APP
from bot.doctor.inspected_repo import InspectedRepo
from bot.doctor.report import Note, failed, unchecked
from bot.doctor.rules import RequiredCheck
from bot.doctor.workflow_file import WorkflowFile
from bot.github.workflows import ACTIONS_APP_ID


def never_met(inspected: InspectedRepo, check: RequiredCheck, place: str) -> Iterator[Note]:
    name, sources = check.context, _sources(inspected, check)
    if is_ignored(name, inspected.config):
        yield failed(
            f"The check {name} is in `ignore_checks`, but GitHub merges nothing without it.",
            f"Take it out of `ignore_checks` in {CONFIG_PATH}, or require it no more: {place}",
        )
    if not sources or any(it.runs_on_pulls_to(inspected.branch) for it in sources.values()):
        return
    on_push = any(it.runs_on_task_pushes for it in sources.values())
    if on_push and inspected.has_app is None:
        yield unchecked(f"The required check {name} runs only on a push. {APP_UNKNOWN}")
    elif not (on_push and inspected.has_app):
        yield failed(
            f"The required check {name} comes from {', '.join(sources)}, which never runs for the "
            "factory's pull requests.",
            f"Run it `on: pull_request` to {inspected.branch}"
            + (f", or run {USE_AN_APP}." if on_push else "."),
        )


def merge_queue(inspected: InspectedRepo, checks: list[RequiredCheck]) -> Iterator[Note]:
    if inspected.has_app is None:
        yield unchecked(f"{inspected.branch} has a merge queue. {APP_UNKNOWN}")
    elif not inspected.has_app:
        yield failed(
            f"{inspected.branch} has a merge queue, which runs no CI for what GITHUB_TOKEN adds.",
            f"Run {USE_AN_APP}.",
        )
    if checks:
        yield from outside_the_queue(inspected, checks)
    else:
        files = inspected.their_workflows.items()
        yield from _not_queued({name: file for name, file in files if file.runs_for_tasks})


def outside_the_queue(inspected: InspectedRepo, checks: list[RequiredCheck]) -> Iterator[Note]:
    for check in checks:
        yield from _not_queued(_sources(inspected, check))


def _not_queued(files: dict[str, WorkflowFile]) -> Iterator[Note]:
    if files and not any("merge_group" in file.on for file in files.values()):
        yield failed(
            f"The merge queue does not start {', '.join(files)}.", "Add `merge_group` to its `on`."
        )


def _sources(inspected: InspectedRepo, check: RequiredCheck) -> dict[str, WorkflowFile]:
    """The workflows with a job of that name. Without one, another service reports the check."""
    if check.integration_id not in (None, ACTIONS_APP_ID):
        return {}
    files = inspected.their_workflows.items()
    return {name: file for name, file in files if file.reports(check.context)}


def is_ignored(check: str, config: Config) -> bool:
    name, globs = check.casefold(), [it.strip().casefold() for it in config.ignore_checks]
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)
