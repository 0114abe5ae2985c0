"""The files that a local run keeps up to date for people to read."""

from pathlib import Path

from bot.core.model.progress import Progress, TaskState
from bot.github import wording
from bot.local.describe import describe
from bot.plain_text import printable
from bot.plans.files import write_plan


class Records:
    def __init__(self, folder: Path) -> None:
        self.report = folder / "report.html"
        self.prd = folder / "PRD.md"
        self.plan = folder / "prd.json"
        self.progress = folder / "progress.txt"
        self.evidence = folder / "evidence"
        self.done = folder / "done"  # exists once nothing is left to do, so no key is needed

    def save(self, progress: Progress, page: str) -> None:
        _replace(self.report, page)
        status = progress.status
        if progress.prd:
            _replace(self.prd, wording.prd_markdown(progress.prd))
        if progress.plan:
            merged = {task.id for task in status.tasks if task.state is TaskState.MERGED}
            stories = tuple(
                story.model_copy(update={"passes": story.passes or story.id in merged})
                for story in progress.plan.stories
            )
            _replace(self.plan, write_plan(progress.plan.model_copy(update={"stories": stories})))
        lines = [
            f"{status.title}: {status.phase}, ${status.cost_usd:.2f}",
            *([wording.explain(status.wait)] if status.wait else []),
            *(f"{task.id} ({task.title}): {describe(task)}" for task in status.tasks),
        ]
        for failures in progress.failures.values():
            lines += (f"\n$ {run.command}\n{run.log}" for run in failures)
        _replace(self.progress, printable("\n".join(lines)))


def _replace(path: Path, text: str) -> None:
    """Write `path` atomically, so that a reader finds the old text or the new one."""
    draft = path.with_suffix(".new")
    draft.write_text(text + "\n")
    draft.replace(path)
