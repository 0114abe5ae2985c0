"""A served hub with one repository, on which the factory's workflows are installed."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.clock import Clock
from bot.git import GitDir
from bot.github import workflows
from bot.hub import Hub, Run, Workflow
from bot.hub.bare import BareRepository
from bot.hub.runner import Process, ProcessRunner
from bot.local.fork_server import fork

USER = "maintainer"
BRANCH = "main"

_WORKFLOWS = (
    Workflow(file=workflows.WAKE, name="Factory tick", on=workflows.WAKE_ON),
    Workflow(
        file=workflows.WORK, name="Factory work", on={"workflow_dispatch": ()}, inputs=("job",)
    ),
    Workflow(file=workflows.WATCHDOG, name="Factory tick", on={"schedule": ()}),
)


class _ForkingRunner(ProcessRunner):
    """Its commands are arguments of `factory`."""

    def _launch(self, command: list[str], env: dict[str, str], log: Path) -> Process:
        return fork(command, env, log)


@dataclass(frozen=True)
class LocalHub:
    hub: Hub
    url: str
    repository: str
    token: str  # USER's, who is an admin
    bare: BareRepository
    logs: Path

    @property
    def git_dir(self) -> GitDir:
        return self.bare.git

    def runner(self, environ: Mapping[str, str]) -> ProcessRunner:
        # Inside a real workflow these name the real GitHub, which a local run must never touch.
        own = {k: v for k, v in environ.items() if not k.startswith(("GITHUB_", "GH_"))}
        own["FACTORY_WRITE_PAUSE"] = "0"
        return _ForkingRunner(self.hub, _command, own | _no_proxy_for_loopback(), self.logs)

    def wake(self) -> Run:
        """What the schedule does on GitHub."""
        return self.hub.trigger(self.repository, workflows.WATCHDOG)

    def log_of(self, run: Run) -> Path:
        return self.logs / f"{run.id}.log"


@contextmanager
def open_local_hub(
    folder: Path, repository: str, clock: Clock, port: int = 0
) -> Iterator[LocalHub]:
    os.environ.update(_no_proxy_for_loopback())
    hub = Hub(folder / "hub", clock)
    token = hub.add_user(USER)
    # The project's own workflows are for GitHub: nothing here could run them.
    created = hub.add_repository(
        repository, default_branch=BRANCH, roles={USER: "admin"}, reads_workflow_files=False
    )
    for workflow in _WORKFLOWS:
        permitted = workflow.model_copy(update={"permissions": workflows.PERMISSIONS})
        hub.add_workflow(repository, permitted)
    with hub.serve(port) as url:
        for lock in created.git_dir.rglob("*.lock"):  # of a git that was killed with the last hub
            lock.unlink(missing_ok=True)
        yield LocalHub(hub, url, repository, token, created.bare, folder / "logs")


def _command(run: Run) -> list[str]:
    return ["work", "--job", run.inputs["job"]] if run.workflow.file == workflows.WORK else ["tick"]


def _no_proxy_for_loopback() -> dict[str, str]:
    """Variables that exempt loopback from a proxy, to which git and httpx would send it."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if hosts != "*" and "127.0.0.1" not in hosts.split(","):
        hosts = f"{hosts},127.0.0.1".lstrip(",")
    return {"no_proxy": hosts, "NO_PROXY": hosts}
