"""Output for people: styled on a terminal, plain lines anywhere else."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bot.plain_text import count_of, printable
from bot.plans.graph import waves
from bot.plans.model import Plan, Prd, Story

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def literal(text: str, style: str = "") -> Text:
    """`text` with no Rich markup or terminal escape obeyed, because a model may have written it."""
    return Text(printable(text), style)


class Terminal:
    def __init__(self, console: Console) -> None:
        self.console = console

    @classmethod
    def beside_json(cls, as_json: bool) -> Terminal:
        return cls(Console(stderr=as_json))

    @property
    def is_live(self) -> bool:
        return self.console.is_interactive

    def say(self, text: str = "", style: str = "") -> None:
        # Lines are left for the terminal to wrap, so that a long path can be copied whole.
        self.console.print(literal(text, style), soft_wrap=True)

    def heading(self, text: str) -> None:
        self.say()
        self.say(text, "bold cyan")

    def failure(self, headline: str, log: str) -> None:
        self.say(headline, "bold red")
        self.say(textwrap.indent(_COLOURS.sub("", log), "    "))

    def fields(self, rows: Iterable[tuple[str, str]]) -> None:
        """Labelled values that must stay on one line each, such as paths and commands."""
        rows = list(rows)
        width = max((len(label) for label, _ in rows), default=0)
        for label, value in rows:
            line = Text.assemble(literal(f"  {label:{width}}  ", "dim"), literal(value))
            self.console.print(line, soft_wrap=True)

    def sections(self, sections: Iterable[tuple[str, Sequence[str]]]) -> None:
        """Labelled prose, which on a terminal wraps beside its label."""
        rows = [
            ("" if place else label, line)
            for label, items in sections
            for place, line in enumerate("\n".join(items).splitlines())
        ]
        if not self.is_live:
            self.fields(rows)
            return
        grid = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        grid.add_column(no_wrap=True, max_width=24)
        grid.add_column(overflow="fold")
        for label, item in rows:
            grid.add_row(literal(label, "dim"), literal(item))
        self.console.print(grid)

    def prd(self, prd: Prd) -> None:
        self.heading(f"PRD: {prd.title}")
        self.sections(
            [
                ("Problem", [prd.problem]),
                ("Scope", _bullets(prd.scope)),
                ("Non-goals", _bullets(prd.non_goals)),
                ("Assumptions", _bullets(prd.assumptions)),
                ("Requirements", _bullets(prd.requirements)),
                ("Architecture", [prd.architecture]),
                ("Next goals", _bullets(prd.next_goals)),
                ("Image", [prd.image] if prd.image else []),
                ("Packages", prd.packages),
                ("Set-up", prd.setup),
                ("Checks", prd.checks),
            ]
        )

    def graph(self, plan: Plan) -> None:
        """The stories in waves: those of one wave can be built side by side."""
        groups = waves(plan)
        stories = count_of(len(plan.stories), "story", "stories")
        self.heading(f"Plan: {plan.title} ({stories} in {count_of(len(groups), 'wave')})")
        self.sections(
            (f"Wave {number}", [_summary(story) for story in group])
            for number, group in enumerate(groups, start=1)
        )

    def stories(self, plan: Plan) -> None:
        if plan.overview:
            self.heading("For every story")
            self.say(textwrap.indent(plan.overview, "  "))
        for story in plan.stories:
            self.heading(f"{story.id}: {story.title}")
            self.sections(
                [
                    ("Description", story.description.splitlines()),
                    ("Subtasks", _bullets(story.subtasks)),
                    ("Criteria", _bullets(story.acceptance_criteria)),
                    ("Also", story.extra.splitlines()),
                    ("Priority", [str(story.priority)]),
                ]
            )


def _summary(story: Story) -> str:
    after = f" (after {', '.join(story.depends_on)})" if story.depends_on else ""
    return f"{story.id}: {story.title}{after}{' - built already' if story.passes else ''}"


def _bullets(items: Sequence[str]) -> list[str]:
    return [f"- {item}" for item in items]
