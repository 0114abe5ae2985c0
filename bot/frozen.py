"""The base of every value that is stored, sent or read from a file."""

import hashlib
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # For a model whose digests are stored: the fields that it had when they first were. Never
    # change such a list. Any other field counts in a digest only where it is not at its default.
    FIRST_FIELDS: ClassVar[str] = ""


def digest(*values: Frozen | str) -> str:
    """A short name for `values`. It is the same in every process, and in every later release."""
    parts = (
        value if isinstance(value, str) else value.model_dump_json(exclude=_left_out(value))
        for value in values
    )
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _left_out(value: object) -> dict[Any, Any]:
    """The later fields that are at their defaults, in the nested form of pydantic's `exclude`."""
    found: dict[Any, Any] = {}
    if isinstance(value, tuple):
        found = {index: _left_out(item) for index, item in enumerate(value)}
    elif isinstance(value, Frozen):
        first = value.FIRST_FIELDS.split()
        for name, field in type(value).model_fields.items():
            item = getattr(value, name)
            found[name] = (name not in first and item == field.default) or _left_out(item)
    return {key: part for key, part in found.items() if part}


def problems_in(error: ValidationError) -> list[str]:
    """One line a mistake, each with its place: `stories.2.title: Field required`."""
    lines = []
    for problem in error.errors():
        place = ".".join(str(part) for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "Unknown key"
        lines.append(f"{place}: {cause}" if place else cause)
    return lines
