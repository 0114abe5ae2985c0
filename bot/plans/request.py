"""What a goal's text asks of the planner, in the sections of the issue form or typed by hand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.config import MAX_STORIES
from bot.errors import BadInput
from bot.plans.markdown import bullets, sections

CONTEXT = "Context"
STORY_CAP = "Max stories"
PLAN_FILE = "Plan file"

_LEFT_EMPTY = "_No response_"  # what GitHub writes for an empty field of a form
# A Context section is often prose, so a line names a file only if it is nothing but paths.
# `Node.js` and `iOS/Android` are none.
_PATH = re.compile(
    r"""  \#\d{1,9} | \./[^`]+ | [\w./-]*[\w-]/ | [\w.-]+/[\w./-]*\.[a-z]\w* | \.[\w-]+/[\w./-]+
        | (?:Docker|Make|Gem|Rake|Just|Proc)file
        | [\w.-]+\.(?:md|mdx|rst|txt|adoc|json|ya?ml|toml|ini|cfg|sql|py|tsx?|go|rs|rb|java|sh)""",
    re.VERBOSE,
)
_NAMES = f"{CONTEXT}|{STORY_CAP}|{PLAN_FILE}"
# "Context: a.md" and "**Max stories**", as people type them in place of a heading.
_LABEL = re.compile(rf"^ {{0,3}}\**({_NAMES})(?:\**:\**|\**$) *", re.IGNORECASE | re.MULTILINE)
_BULLET = re.compile(r"^\s*[-*+]\s+")


@dataclass(frozen=True)
class Request:
    context: tuple[str, ...] = ()
    max_stories: int | None = None
    plan_file: str | None = None
    # Any other word of the section. It counts if there is such a file, folder or issue.
    words: tuple[str, ...] = field(default=(), compare=False)

    def as_sections(self) -> str:
        values = {
            CONTEXT: bullets(tuple(f"`{_unmistakable(path)}`" for path in self.context)),
            STORY_CAP: self.max_stories,
            PLAN_FILE: f"`{self.plan_file}`" if self.plan_file else None,
        }
        return "\n\n".join(f"### {name}\n\n{value}" for name, value in values.items() if value)


def request_in(text: str) -> Request:
    """Context adds up over its sections; of the others, the last counts."""
    context: list[str] = []
    words: list[str] = []
    values: dict[str, str] = {}
    for heading, content in sections(_LABEL.sub(r"\n### \1\n", text)):
        if heading == CONTEXT.casefold():
            context += _paths_in(content)
            words += re.findall(r"`([^`\n]+)`", content)
            words += re.findall(r"#\d{1,9}\b|\.?\w(?:[\w./-]*\w)?", content)
        elif content and content != _LEFT_EMPTY:
            values[heading] = _BULLET.sub("", content.splitlines()[0]).strip("` ")
    return Request(
        context=tuple(dict.fromkeys(context)),
        max_stories=story_cap(values.get(STORY_CAP.casefold(), "")),
        words=tuple(it for it in dict.fromkeys(words) if it not in context),
        plan_file=values.get(PLAN_FILE.casefold()),
    )


def story_cap(text: str) -> int | None:
    if not (text := text.strip()):
        return None
    if not (text.isdecimal() and 1 <= int(text[:9]) <= MAX_STORIES):
        raise BadInput(f"{STORY_CAP} must be a number from 1 to {MAX_STORIES}, not {text!r}.")
    return int(text)


def _paths_in(content: str) -> Iterator[str]:
    for line in content.splitlines():
        items = re.split(r" *, *| +(?=#\d)", _BULLET.sub("", line).strip())
        paths = [item.strip("`") for item in items]
        if all(map(_PATH.fullmatch, paths)):
            yield from (path.removeprefix("./") for path in paths)


def _unmistakable(path: str) -> str:
    return path if _PATH.fullmatch(path) else f"./{path}"
