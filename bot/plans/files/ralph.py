"""ralph's bare array, whose entries are a description and the steps that verify it."""

from pydantic import AliasChoices, Field, TypeAdapter

from bot.plans.files.native import WrittenStory, entries_of
from bot.plans.files.reading import UNTITLED, Reading, reading_of
from bot.plans.files.written import Texts, numbered


class _Feature(WrittenStory):
    acceptance: Texts = Field(
        (),
        validation_alias=AliasChoices("acceptancecriteria", "acceptance", "stepstoverify", "steps"),
    )


def read(document: list[object]) -> Reading:
    key = "array"  # so that the place of a mistake is more than a bare number
    parts = TypeAdapter(dict[str, list[_Feature]]).validate_python({key: numbered(document)})
    return reading_of(UNTITLED, "", entries_of(parts[key], f"{key}."))
