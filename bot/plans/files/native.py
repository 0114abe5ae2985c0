"""The factory's own `prd.json`, as people write it and as the factory writes it."""

import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field

from bot.plans.files.reading import UNTITLED, Entry, Reading, chained, reading_of
from bot.plans.files.words import plain
from bot.plans.files.written import (
    DEPENDENCY_KEYS,
    Ids,
    Priority,
    Texts,
    Work,
    Written,
    as_list,
    from_list,
    has_key,
    numbered,
    paragraphs,
)
from bot.plans.model import Plan, Story

LIST_KEYS = ("stories", "userstories", "features", "items")

_CHECKBOX = "- [ ] "


class WrittenStory(Work):
    id: str
    notes: Texts = ()
    acceptance: Texts = Field((), validation_alias=AliasChoices("acceptancecriteria", "acceptance"))
    depends_on: Ids = Field((), validation_alias=AliasChoices(*DEPENDENCY_KEYS))
    priority: Priority = 1
    subtasks: Texts = ()
    files: Texts = ()
    engine: str | None = None

    def story(self) -> Story:
        prose, _, ending = self.description.rpartition("\n\n")
        checklist = from_list(ending, _CHECKBOX)
        return Story(
            id=self.id,
            title=self.title,
            description=paragraphs(prose if checklist else self.description, *self.notes),
            acceptance_criteria=self.acceptance,
            depends_on=tuple(dict.fromkeys(self.depends_on)),
            priority=self.priority,
            passes=self.is_done,
            subtasks=checklist + self.subtasks,
            files=self.files,
            engine=self.engine,
            extra=self.other_text,
        )


class _File(Written):
    title: str = Field(UNTITLED, validation_alias=AliasChoices("title", "name", "project"))
    stories: Annotated[list[WrittenStory], BeforeValidator(numbered)] = Field(
        [], validation_alias=AliasChoices(*LIST_KEYS)
    )


def read(document: dict[str, object]) -> Reading:
    """ralph's `prd.json` is the same, with its stories under `userStories`."""
    file = _File.model_validate(document)
    key = next(key for key in LIST_KEYS if has_key(document, key))
    notes = [
        f"{name} is not used, because the factory names its own branches."
        for name in document
        if plain(name) == "branchname"
    ]
    return reading_of(file.title, file.other_text, entries_of(file.stories, f"{key}."), notes)


def entries_of(stories: Sequence[WrittenStory], path: str) -> list[Entry]:
    entries = [Entry(it.story(), f"{path}{index}", it.standing) for index, it in enumerate(stories)]
    is_a_graph = any("depends_on" in it.model_fields_set for it in stories)
    return entries if is_a_graph else chained(entries)


def write_plan(plan: Plan) -> str:
    """`plan` as `prd.json`. The format has no key for subtasks, so they join the description."""
    overview = {"overview": plan.overview} if plan.overview else {}
    document = {"title": plan.title, **overview, "stories": list(map(_written, plan.stories))}
    return json.dumps(document, indent=2, ensure_ascii=False)


def _written(story: Story) -> dict[str, object]:
    empty = {key for key in ("files", "engine", "extra") if not getattr(story, key)}
    description = paragraphs(story.description, as_list(story.subtasks, _CHECKBOX))
    return story.model_dump(exclude={"subtasks", *empty}) | {"description": description}
