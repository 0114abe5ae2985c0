"""Plan files, one module a format. The content tells the format, whatever the file's name."""

import re
from collections.abc import Callable

from pydantic import ValidationError

from bot.errors import BadInput
from bot.frozen import problems_in
from bot.plain_text import shortened
from bot.plans.files import beads, checklist, native, ralph, taskmaster
from bot.plans.files.decoding import MAX_PLAN_BYTES, json_lines_of, json_of, text_of
from bot.plans.files.native import write_plan
from bot.plans.files.reading import Reading
from bot.plans.files.release_1 import as_release_1_read
from bot.plans.files.taskmaster import write_tasks
from bot.plans.files.written import has_key
from bot.plans.graph import problems_of
from bot.plans.model import Plan

__all__ = ["MAX_PLAN_BYTES", "as_release_1_read", "read_plan", "write_plan", "write_tasks"]

MAX_PROBLEMS_SHOWN = 5
MAX_NOTES_SHOWN = 50
MAX_NOTE_LENGTH = 1_000

_LIST_KEYS = ("stories", "userstories", "tasks", "features", "items")  # the first one found counts


def read_plan(
    content: bytes,
    name: str,
    tag: str | None = None,
    tell: Callable[[str], None] = lambda note: None,
) -> Plan:
    """The sound plan in `content`. `name` is for messages, and `tell` hears what is left out."""
    try:
        reading = _reading(text_of(content), name, tag)
    except ValidationError as error:
        problems = [f"{problem}." for problem in problems_in(error)]
    except ValueError as error:
        problems = [str(error)]
    else:
        for note in _at_most(MAX_NOTES_SHOWN, reading.notes):
            tell(f"{name}: {shortened(note, MAX_NOTE_LENGTH)}")
        problems = problems_of(reading.plan, places=reading.places)
        if not problems:
            return reading.plan
    raise BadInput(f"{name}: {' '.join(_at_most(MAX_PROBLEMS_SHOWN, problems))}")


def _at_most(limit: int, sentences: list[str]) -> list[str]:
    more = len(sentences) - limit
    return [*sentences[:limit], f"And {more} more."] if more > 0 else sentences


def _reading(text: str, name: str, tag: str | None) -> Reading:
    # Markdown may open with a link or a checkbox, and broken JSON with anything.
    is_json = re.match(r"\s*(\{|\[\s*([\[{]|\]\s*$))", text)
    reading = None if is_json else checklist.read(text)
    if reading is None and (is_json or name.lower().endswith((".json", ".jsonl"))):
        if records := json_lines_of(text):
            reading = beads.read(records)
        else:
            document = json_of(text)
            has_a_list = any(has_key(document, key) for key in ("stories", "userstories", "tasks"))
            if not has_a_list and (tags := taskmaster.tags_in(document)):
                return taskmaster.read_tag(tags, tag)
            reading = _json_reading(document)
    if reading is None:
        raise ValueError(
            'Not a plan file that the factory recognises. It reads JSON with "stories", '
            '"userStories" or "tasks", a JSON array of tasks, Beads\' issues.jsonl, and Markdown '
            'with tasks such as "- [ ] Add the store" or headings such as "## Phase 1: Setup".'
        )
    if tag is not None:
        raise ValueError(f"The file has no tags, so none is called {tag!r}. Leave out --tag.")
    return reading


def _json_reading(document: object) -> Reading | None:
    if isinstance(document, list):
        if any(has_key(item, "issuetype") for item in document):  # from `bd list --json`
            return beads.read({f"array.{index}": item for index, item in enumerate(document)})
        return ralph.read(document)
    if not isinstance(document, dict):
        return None
    key = next((key for key in _LIST_KEYS if has_key(document, key)), None)
    if key == "tasks":
        return taskmaster.read(document)
    if key:
        return native.read(document)
    return beads.read({"line 1": document}) if has_key(document, "issuetype") else None
