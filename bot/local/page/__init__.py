"""`report.html`: one file with all that a local run did, which needs no network and no script."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from bot.core.model.brief import Brief
from bot.core.model.progress import Progress
from bot.github import wording
from bot.github.wording import goals, handover
from bot.local.describe import clock_time, why_waiting
from bot.local.hub import LocalHub
from bot.local.matters import matters
from bot.local.next_steps import Delivery, advice
from bot.local.page import graph
from bot.local.page.markdown import Renderer, with_code
from bot.local.page.tasks import TaskPages, posts_on
from bot.local.report import RunOutcome, headline
from bot.plain_text import printable

WORKING, STOPPED = "Working", "Stopped"


@dataclass(frozen=True)
class Timeline:
    start: datetime
    end: datetime

    def percent(self, moment: datetime | None) -> float:
        """With no moment, it is the end."""
        whole = max((self.end - self.start).total_seconds(), 1)
        share = ((moment or self.end) - self.start).total_seconds() / whole
        return round(100 * min(max(share, 0), 1), 2)


class Page:
    def __init__(self, brief: Brief, local: LocalHub, evidence: Path, note: str = "") -> None:
        self._brief, self._local, self._note = brief, local, note
        self._markdown, self._tasks = Renderer(evidence), TaskPages(local.git_dir)

    def html(
        self,
        progress: Progress,
        state: RunOutcome | str = WORKING,
        delivery: Delivery | None = None,
        trouble: str | None = None,
    ) -> str:
        status, now = progress.status, datetime.now(UTC)
        issues = self._local.hub.issues(self._local.repository)
        page = _template().render(
            brief=self._brief,
            note=self._note,
            progress=progress,
            status=status,
            state=state.lower(),
            headline=headline(state, progress),
            delivery=delivery,
            trouble=trouble,
            matters=[] if state == WORKING else list(matters(status)),
            graph=graph.lay_out(status.tasks),
            timeline=Timeline(status.started_at, status.ended_at or now),
            tasks=[self._tasks.of(task, issues, len(status.tasks)) for task in status.tasks],
            posts=list(posts_on(issues[status.number])),
            markdown=self._markdown,
            now=now,
        )
        return printable(page)


@cache
def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        clock_time=clock_time,
        with_code=with_code,
        dollars="${:.2f}".format,
        local_time=lambda moment: f"{moment.astimezone():%Y-%m-%d %H:%M:%S}",
    )
    templates.globals.update(
        advice=advice,
        as_config=wording.as_config,
        box=(graph.WIDTH, graph.HEIGHT),
        cost_by_role=goals.cost_by_role,
        handover=handover,
        why_waiting=why_waiting,
    )
    return templates.get_template("report.html.j2")
