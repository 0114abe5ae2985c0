"""A repository's workflows, and which of them an event is for."""

import re

from bot.hub import workflow_files
from bot.hub.access import Visit
from bot.hub.bare import Commit
from bot.hub.refusals import Refusal, not_found
from bot.hub.state import WORKFLOW_FOLDER, Workflow

NEW_CODE = ("opened", "synchronize", "reopened")  # what a bare `on: pull_request` means
_WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "?", "+": "+"}
_SKIP_CI = re.compile(
    r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true\s*$",
    re.IGNORECASE | re.MULTILINE,
)


def current(visit: Visit) -> dict[str, Workflow]:
    """The workflows by file name. One that the host registered hides a file of the same name."""
    found = _on_default_branch(visit) | visit.repo.workflows
    if new := [file for file in found if file not in visit.repo.workflow_ids]:
        visit.repo.workflow_ids |= {file: visit.store.new_id() for file in new}
        visit.store.save()
    return found


def _on_default_branch(visit: Visit) -> dict[str, Workflow]:
    repo, bare = visit.repo, visit.bare
    tip = bare.branch(repo.default_branch) if repo.reads_workflow_files else None
    folder = bare.lookup(tip, WORKFLOW_FOLDER) if tip else None
    if folder is None or folder.kind != "tree":
        return {}
    writes = repo.default_workflow_permissions == "write"
    return {
        entry.name: workflow_files.parse(entry.name, file.content, writes)
        for entry in bare.entries(folder.sha)
        if entry.name.endswith((".yml", ".yaml")) and (file := bare.lookup(folder.sha, entry.name))
    }


def find(visit: Visit, file_or_id: str) -> Workflow:
    for file, workflow in current(visit).items():
        if file_or_id in (file, str(visit.repo.workflow_ids[file])):
            return workflow
    raise not_found()


def is_enabled(visit: Visit, workflow: Workflow) -> bool:
    return visit.repo.actions_enabled and workflow.file not in visit.repo.disabled_workflows


def enable(visit: Visit, workflow: Workflow) -> None:
    visit.need_write("actions")
    visit.repo.disabled_workflows.discard(workflow.file)


def disable(visit: Visit, workflow: Workflow) -> None:
    visit.need_write("actions")
    if workflow.file in visit.repo.disabled_workflows:
        raise Refusal(403, "Unable to disable a workflow that is not active.")
    visit.repo.disabled_workflows.add(workflow.file)


def skips_ci(commit: Commit | None) -> bool:
    """Whether its message keeps `push` and `pull_request` workflows from starting."""
    return commit is not None and _SKIP_CI.search(commit.message) is not None


def listening(visit: Visit, event: str, activity: str | None, ref: str) -> list[Workflow]:
    """`ref` is what branch filters are held against."""
    default = NEW_CODE if event in ("pull_request", "pull_request_target") else (activity,)
    return [
        workflow
        for workflow in current(visit).values()
        if event in workflow.on
        and activity in (workflow.on[event] or default)
        and is_enabled(visit, workflow)
        and _passes_filter(workflow, event, ref)
    ]


def _passes_filter(workflow: Workflow, event: str, ref: str) -> bool:
    """The last pattern that matches decides."""
    for pattern in reversed(workflow.refs.get(event, ["**"])):
        parts = re.findall(r"\*\*|\[[\w-]+\]|.", pattern.removeprefix("!"))
        regex = "".join(_WILDCARDS.get(p, p if len(p) > 1 else re.escape(p)) for p in parts)
        if re.fullmatch(regex, ref):
            return not pattern.startswith("!")
    return False
