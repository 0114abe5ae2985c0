"""Tells a saved file that newer code wrote from one that this code may read."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from bot.errors import BadInput


class _Versioned(BaseModel):
    version: int = 1  # the first files had no such key


def refuse_if_newer(path: Path, content: bytes, supported: int) -> None:
    """Raise BadInput if the JSON in `content` has a `version` above `supported`.

    Call it before parsing: a newer file may well parse, and then lose fields when it is saved.
    """
    try:
        version = _Versioned.model_validate_json(content).version
    except ValidationError:
        return  # damaged, which the caller finds when it parses
    if version > supported:
        raise BadInput(f"{path} was written by a newer App Factory. Upgrade this one.")
