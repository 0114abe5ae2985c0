"""Keeps what one local run learned for the next, as each run has a ledger of its own."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bot.core.model.environment import Memory
from bot.core.model.scenario import Scenario
from bot.frozen import Frozen
from bot.local.project import Project
from bot.versioning import refuse_if_newer

VERSION = 3  # of `_Kept`: raise it when older code could not read what is saved
MAX_PATHS = 20


class _Kept(Frozen):
    version: int = VERSION
    memory: Memory
    paths: tuple[str, ...]  # some that the run changed
    blobs_before: dict[str, str] = {}  # of those that were there already

    def is_merged_into(self, blobs: dict[str, str]) -> bool:
        changed = [
            it for it in self.paths if it in blobs and blobs[it] != self.blobs_before.get(it)
        ]
        return 2 * len(changed) > len(self.paths)


def keep(project: Project, memory: Memory, scenarios: Iterable[Scenario], branch: str) -> None:
    lessons = tuple(it.model_copy(update={"goal": None}) for it in memory.lessons)
    kept_scenarios = tuple(map(_without_its_number, scenarios))
    memory = memory.model_copy(update={"scenarios": kept_scenarios, "lessons": lessons})
    since = (f"^{project.head}",) if project.head else ()
    options = ("--format=", "--name-only", "-z", "--diff-filter=AM")
    changed = project.git_dir.run("log", *options, f"refs/heads/{branch}", *since, "--").text
    before, after = _blobs_in(project, project.head), _blobs_in(project, f"refs/heads/{branch}")
    if paths := tuple(sorted(after.keys() & changed.split("\0"))[:MAX_PATHS]):
        _folder(project).mkdir(parents=True, exist_ok=True)
        blobs_before = {path: before[path] for path in paths if path in before}
        kept = _Kept(memory=memory, paths=paths, blobs_before=blobs_before)
        (_folder(project) / f"{branch}.json").write_text(kept.model_dump_json(indent=1), "utf-8")


def recall(project: Project) -> Memory | None:
    """The memory of the newest run whose changes are in the project, however they were merged."""
    files = sorted(_folder(project).glob("*.json"), key=lambda file: -file.stat().st_mtime)
    blobs = _blobs_in(project, project.head) if files else {}
    for file in files:
        content = file.read_bytes()
        refuse_if_newer(file, content, VERSION)
        with suppress(ValueError):
            kept = _Kept.model_validate_json(content)
            if kept.is_merged_into(blobs):
                return kept.memory
    return None


def _without_its_number(scenario: Scenario) -> Scenario:
    """The goal of every local run is #1, so only its title tells it apart."""
    requirement = scenario.requirement.model_copy(update={"goal": None})
    return scenario.model_copy(update={"requirement": requirement})


def _blobs_in(project: Project, commit: str | None) -> dict[str, str]:
    """Each file's mode and blob, by its path."""
    entries = project.git_dir.run("ls-tree", "-rz", commit).text.split("\0")[:-1] if commit else []
    return {path: blob for blob, _, path in (entry.partition("\t") for entry in entries)}


def _folder(project: Project) -> Path:
    return project.git_dir.path / "factory" / "memory"
