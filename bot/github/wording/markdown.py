"""Markdown that keeps its shape whatever text is put in it."""

import html
import re
import textwrap
from collections.abc import Iterable, Sequence

from bot.plans import markdown as plan_markdown
from bot.scan.code_spans import in_code


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part.strip() for part in parts if part and part.strip())


def section(heading: str, content: str) -> str | None:
    return f"### {heading}\n\n{content}" if content.strip() else None


def prose(text: str) -> str:
    """Someone else's Markdown, which cannot hide or swallow what follows it."""
    tags = {match.end() for match in re.finditer("<(?=[A-Za-z/!?])", text)}
    for end in sorted(tags - in_code(text, tags), reverse=True):
        text = f"{text[: end - 1]}&lt;{text[end:]}"
    leaves_a_fence_open = re.search("```|~~~", text) and in_code(f"{text}\n\nx", [len(text) + 2])
    return quoted(text) if leaves_a_fence_open else text


def bullets(items: Iterable[str]) -> str:
    return plan_markdown.bullets(tuple(map(prose, items)))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
    top = ["| " + " | ".join(header) + " |", "|" + " --- |" * len(header)]
    return "\n".join(top + lines) if lines else ""


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max(3, _most_backticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def code(text: str) -> str:
    text = " ".join(text.split())
    fence = "`" * (_most_backticks(text) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def folded(summary: str, content: str) -> str:
    return f"<details><summary>{html.escape(summary)}</summary>\n\n{content}\n\n</details>"


def quoted(text: str) -> str:
    return textwrap.indent(text.strip(), "> ", lambda line: True)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _cell(text: str) -> str:
    return prose(" ".join(text.split())).replace("|", r"\|")


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
