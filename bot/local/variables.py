"""How a local run tells its workflow runs where on this machine the repositories are."""

from collections.abc import Mapping
from pathlib import Path

from bot.git import GitDir
from bot.local.ledger import LocalLedgerStore
from bot.local.project import Project
from bot.workspace.clone import LocalRun
from bot.workspace.evidence_store import EvidenceFolder

_PROJECT = "FACTORY_LOCAL_PROJECT"
_HOSTED = "FACTORY_LOCAL_REPOSITORY"
_EVIDENCE = "FACTORY_LOCAL_EVIDENCE"


def variables_for(project: Project, hosted: GitDir, evidence: Path) -> dict[str, str]:
    return {_PROJECT: str(project.root), _HOSTED: str(hosted.path), _EVIDENCE: str(evidence)}


def evidence_folder_in(environ: Mapping[str, str]) -> EvidenceFolder | None:
    return EvidenceFolder(Path(environ[_EVIDENCE])) if _EVIDENCE in environ else None


def ledger_store_in(environ: Mapping[str, str]) -> LocalLedgerStore | None:
    return LocalLedgerStore(GitDir(Path(environ[_HOSTED]))) if _HOSTED in environ else None


def local_run_in(environ: Mapping[str, str]) -> LocalRun | None:
    """The local run that this workflow run is part of, or None on GitHub."""
    if _PROJECT not in environ:
        return None
    hosted, project = GitDir(Path(environ[_HOSTED])), Project.at(Path(environ[_PROJECT]))
    return LocalRun(hosted, hosted.run("rev-parse", "HEAD").text, project.source())
