"""The local runs of a project, as `factory status` lists them."""

import fcntl
import re
from datetime import UTC, datetime
from pathlib import Path

from bot.core.model.progress import Phase
from bot.errors import BadInput
from bot.frozen import Frozen
from bot.local.project import Project
from bot.local.records import Records

_FIRST_LINE = re.compile(r"(?P<title>.*?): (?P<phase>[a-z-]+), \$(?P<cost>\d+\.\d\d)$", re.M | re.S)


class LocalRunStatus(Frozen):
    id: str
    title: str
    state: str  # running, stopped, or the phase in which it came to rest
    cost_usd: float
    updated_at: datetime
    result_branch: str | None  # None: it has been deleted
    report: str | None  # None: release 1 made the run, and it has not been resumed since


def folder_of_runs(project: Project) -> Path:
    return project.git_dir.path / "factory" / "runs"


def branches_of(project: Project, run_id: str) -> list[str]:
    """The oldest first. A run takes another when its user has made the first one theirs."""
    patterns = (f"refs/heads/factory*-{run_id[:6]}{ending}" for ending in ("", "-[0-9]*"))
    listing = ("for-each-ref", "--sort=version:refname", "--format=%(refname:lstrip=2)")
    return project.git_dir.run(*listing, *patterns).text.split()


def runs_in(directory: Path) -> tuple[LocalRunStatus, ...]:
    """The latest first. They are read from `progress.txt`, which every release has written."""
    try:
        project = Project.at(directory)
    except BadInput:  # GITHUB_REPOSITORY may name the repository instead
        return ()
    runs = []
    for folder in folder_of_runs(project).glob("*/"):
        records = Records(folder)
        text = records.progress.read_text(errors="replace") if records.progress.is_file() else ""
        if found := _FIRST_LINE.match(text):
            branches = branches_of(project, folder.name)
            run = LocalRunStatus(
                id=folder.name,
                title=found["title"],
                state=_state(folder, found["phase"]),
                cost_usd=float(found["cost"]),
                updated_at=datetime.fromtimestamp(records.progress.stat().st_mtime, UTC),
                result_branch=branches[-1] if branches else None,
                report=str(records.report) if records.report.exists() else None,
            )
            runs.append(run)
    return tuple(sorted(runs, key=lambda run: run.updated_at, reverse=True))


def _state(folder: Path, phase: str) -> str:
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return "running"
    return phase if phase in (Phase.DONE, Phase.CANCELLED, Phase.NEEDS_HUMAN) else "stopped"
