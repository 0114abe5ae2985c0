"""A story as the body of its sub-issue, and back. People edit that body, and it is the truth."""

import textwrap
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.plans.model import Story

CRITERIA_HEADING = "Acceptance criteria"

_PARSER = MarkdownIt()


def story_body(story: Story) -> str:
    description = f"{story.description.strip()}\n\n{story.extra}".strip()
    if not criteria_in(f"{description}\n\n### {CRITERIA_HEADING}\n\n- probe"):
        # It leaves a code fence or a comment open, which would swallow the lists below.
        description = textwrap.indent(description, "> ", lambda line: True)
    parts = [description]
    for heading, items in (
        ("Subtasks", story.subtasks),
        ("Files it expects to touch", tuple(map(_code, story.files))),
        (CRITERIA_HEADING, story.acceptance_criteria),
    ):
        if items:
            parts.append(f"### {heading}\n\n{bullets(items)}")
    return "\n\n".join(part for part in parts if part)


def bullets(items: tuple[str, ...]) -> str:
    return "\n".join("- " + textwrap.indent(item.strip(), "  ").lstrip() for item in items)


def sections(text: str) -> Iterator[tuple[str, str]]:
    """Each heading, in lower case and without its decoration, and the text up to the next."""
    lines = text.split("\n")
    headings = [block for block in _blocks(text) if block.type == "heading"]
    spans = [heading.map for heading in headings if heading.map]
    ends = [*(start for start, _ in spans[1:]), len(lines)]
    for heading, (_, start), end in zip(headings, spans, ends, strict=False):
        yield _words_of(heading).strip("*: ").casefold(), "\n".join(lines[start:end]).strip()


@lru_cache(maxsize=1024)  # asked for each task many times a pass
def criteria_in(body: str) -> tuple[str, ...]:
    """The items of every list under an "Acceptance criteria" heading."""
    criteria = (
        _without_checkbox(_words_of(item))
        for heading, content in sections(body)
        if heading == CRITERIA_HEADING.casefold()
        for block in _blocks(content)
        if block.type.endswith("_list")
        for item in block.children
    )
    return tuple(filter(None, criteria))


def _code(path: str) -> str:
    """Format a path as code, or `__init__.py` would be shown in bold."""
    return f"`{' '.join(path.replace('`', '').split())}`"


def _blocks(text: str) -> list[SyntaxTreeNode]:
    return SyntaxTreeNode(_PARSER.parse(text)).children


def _words_of(node: SyntaxTreeNode) -> str:
    leaves = (leaf for leaf in node.walk() if leaf.type in ("inline", "fence", "code_block"))
    return "\n".join(leaf.content.strip() for leaf in leaves)


def _without_checkbox(item: str) -> str:
    return item[4:] if item[:4] in ("[ ] ", "[x] ", "[X] ") else item
