"""What the JSON formats share: objects and values as people write them."""

import re
import textwrap
from collections.abc import Mapping
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bot.plans.files.words import Progress, plain, progress_of, rank_of

DEPENDENCY_KEYS = ("dependson", "dependencies", "blockedby")
MAX_TITLE = 200  # GitHub's limit is 256

# What other tools note about their own work. It says nothing of what to build.
_BOOKKEEPING = re.compile(
    r"(created|updated|closed|started|completed|deleted|compacted)(at|by)|created|updated|started"
    r"|lastmodified|\$schema"
    r"|(dependency|dependent|comment|task|completed)count|contenthash|sourcerepo|branchname"
    r"|compactionlevel|originalsize|owner|assignee|parentid|parenttaskid"
)
_TITLE_KEYS = ("title", "name", "summary", "task", "story")
_NEEDS_NO_LABEL = ("overview", "description", "extra", "title", "text")


def has_key(document: object, key: str) -> bool:
    return isinstance(document, dict) and key in map(plain, document)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def as_list(items: tuple[str, ...], marker: str) -> str:
    return "\n".join(marker + item.replace("\n", "\n  ") for item in items)


def from_list(text: str, marker: str) -> tuple[str, ...]:
    """The inverse of `as_list`. Empty if `text` is anything but such a list."""
    items = re.split(r"\n(?!  )", text)
    if not all(item.startswith(marker) for item in items):
        return ()
    return tuple(item.removeprefix(marker).replace("\n  ", "\n") for item in items)


def title_from(text: str) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= MAX_TITLE else f"{line[:MAX_TITLE]}…"


def as_text(value: object) -> str:
    """Any JSON value as Markdown."""
    if isinstance(value, dict):
        return paragraphs(*(_labelled(key, item) for key, item in value.items()))
    if isinstance(value, list):
        return as_list(tuple(filter(None, map(as_text, value))), "- ")
    return "" if value is None else str(value).strip()


def _labelled(key: str, value: object) -> str:
    text = as_text(value)
    if not text or plain(key) in _NEEDS_NO_LABEL:
        return text
    if isinstance(value, dict):
        return f"{key}:\n{textwrap.indent(text, '  ')}"
    return f"{key}:\n{text}" if isinstance(value, list) else f"{key}: {text}"


def listed(value: object) -> list[object]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if not _is_empty(item)]


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _texts(value: object) -> list[str]:
    return list(filter(None, map(as_text, listed(value))))


Text = Annotated[str, BeforeValidator(as_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Ids = Annotated[tuple[str, ...], BeforeValidator(listed)]
Priority = Annotated[int, BeforeValidator(rank_of)]


class Written(BaseModel):
    """An object as people write it. Keys that have no field are kept as text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    other_text: str = ""

    @model_validator(mode="before")
    @classmethod
    def _sort_keys(cls, written: object) -> dict[str, object]:
        if not isinstance(written, dict):
            raise ValueError("Must be an object, in { }")
        given = {
            key: value
            for key, value in cls.completed(written).items()
            # Empty means absent, except that an empty dependency field makes the file a graph.
            if not _is_empty(value) or plain(key) in DEPENDENCY_KEYS
        }
        spellings = {plain(key): key for key in given}
        fields = {}
        for name, field in cls.model_fields.items():
            alias = field.validation_alias
            names = map(str, alias.choices) if isinstance(alias, AliasChoices) else [name]
            if found := next((it for it in names if it in spellings), None):
                fields[found] = given.pop(spellings[found])
        others = {key: it for key, it in given.items() if not _BOOKKEEPING.fullmatch(plain(key))}
        return fields | {"other_text": as_text(others)}

    @classmethod
    def completed(cls, written: Mapping[str, object]) -> Mapping[str, object]:
        """`written`, with any keys that can be told from its others."""
        return written


class Work(Written):
    """A task or a subtask."""

    title: str = Field(validation_alias=AliasChoices(*_TITLE_KEYS))
    description: Text = ""
    status: Text = Field("", validation_alias=AliasChoices("status", "state"))
    passes: Text = Field(
        "",
        validation_alias=AliasChoices(
            "passes", "passed", "passing", "done", "complete", "completed"
        ),
    )

    @classmethod
    def completed(cls, written: Mapping[str, object]) -> Mapping[str, object]:
        given = {plain(key): value for key, value in written.items() if not _is_empty(value)}
        if given.keys() & _TITLE_KEYS:
            return written
        text = given.get("description") or given.get("feature") or given.get("text")
        return {**written, "title": title_from(as_text(text))}

    @property
    def is_done(self) -> bool:
        """`passes: false` outranks a status such as "implemented"."""
        if self.passes and progress_of(self.passes) is Progress.OPEN:
            return False
        return Progress.DONE in map(progress_of, (self.status, self.passes))

    @property
    def standing(self) -> str:
        """People also write a status, such as "skipped", where `passes` belongs."""
        return self.status or self.passes

    @property
    def is_wanted(self) -> bool:
        return self.is_done or progress_of(self.standing) is not Progress.UNWANTED


def numbered(tasks: object) -> object:
    """If no task has an id, they count from 1."""
    if not isinstance(tasks, list) or any(has_key(task, "id") for task in tasks):
        return tasks
    return [
        task | {"id": number} if task and isinstance(task, dict) else task
        for number, task in enumerate(tasks, 1)
    ]
