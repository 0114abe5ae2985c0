"""Reads from a workflow file when it runs and what its token may do."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, field_validator

from bot.hub.bare import HEADS, TAGS
from bot.hub.state import LEVELS, TOKEN_SCOPES, WORKFLOW_FOLDER, Level, Workflow

_Permissions = dict[str, Level] | Literal["read-all", "write-all"]
_RESTRICTED: _Permissions = {"contents": "read", "packages": "read"}


class _Input(BaseModel):
    required: bool = False
    default: str | None = None


class _Trigger(BaseModel):
    types: list[str] = []
    branches: list[str] = []
    branches_ignore: list[str] = Field([], alias="branches-ignore")
    tags: list[str] = []
    tags_ignore: list[str] = Field([], alias="tags-ignore")
    workflows: list[str] = []
    inputs: dict[str, _Input] = {}

    @field_validator("*", mode="before")
    @classmethod
    def _one_is_a_list_of_one(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @property
    def refs(self) -> list[str]:
        return [
            *_patterns(HEADS, self.branches, self.branches_ignore),
            *_patterns(TAGS, self.tags, self.tags_ignore),
        ]


class _Job(BaseModel):
    permissions: _Permissions | None = None
    runs_on: Any = Field(default=(), alias="runs-on")

    @property
    def labels(self) -> list[str]:
        labels = self.runs_on.get("labels", ()) if isinstance(self.runs_on, dict) else self.runs_on
        return [labels] if isinstance(labels, str) else list(labels)


class _File(BaseModel):
    name: str = ""
    on: dict[str, _Trigger]
    permissions: _Permissions | None = None
    jobs: dict[str, _Job] = Field(min_length=1)

    @field_validator("on", mode="before")
    @classmethod
    def _spell_out(cls, on: Any) -> object:
        if not isinstance(on, dict):
            return {event: {} for event in map(str, on if isinstance(on, list) else [on])}
        return {event: {} if event == "schedule" else how or {} for event, how in on.items()}


@lru_cache(maxsize=256)
def parse(file: str, content: bytes, writes_by_default: bool) -> Workflow:
    """Read a workflow file. As on GitHub, an invalid one is a workflow that nothing starts."""
    path = f"{WORKFLOW_FOLDER}/{file}"
    try:
        # This loader leaves every scalar as text. Others read the key `on` as True.
        read = _File.model_validate(yaml.load(content, yaml.BaseLoader))
        default: _Permissions = "write-all" if writes_by_default else _RESTRICTED
        shared = default if read.permissions is None else read.permissions
        inputs = read.on.get("workflow_dispatch", _Trigger()).inputs
        return Workflow(
            file=file,
            name=read.name or path,
            runs_on=next(iter(read.jobs.values())).labels,
            on={event: trigger.types for event, trigger in read.on.items()},
            refs={event: trigger.refs for event, trigger in read.on.items() if trigger.refs},
            follows=read.on.get("workflow_run", _Trigger()).workflows,
            inputs=list(inputs),
            required_inputs=[name for name, one in inputs.items() if one.required],
            defaults={name: one.default for name, one in inputs.items() if one.default},
            permissions=_strongest(
                shared if job.permissions is None else job.permissions for job in read.jobs.values()
            ),
        )
    except yaml.YAMLError, ValueError:
        return Workflow(file=file, name=path, on={})


def _patterns(prefix: str, wanted: list[str], ignored: list[str]) -> list[str]:
    patterns = ["**", *(f"!{name}" for name in ignored)] if ignored else wanted
    return [f"!{prefix}{p[1:]}" if p.startswith("!") else prefix + p for p in patterns]


def _strongest(of_jobs: Iterable[_Permissions]) -> dict[str, str]:
    """A run has one token for all its jobs."""
    granted: dict[str, str] = {}
    for permissions in of_jobs:
        levels: Mapping[str, str] = (
            dict.fromkeys(TOKEN_SCOPES, permissions.removesuffix("-all"))
            if isinstance(permissions, str)
            else permissions
        )
        for scope, level in levels.items():
            granted[scope] = max(granted.get(scope, "none"), level, key=LEVELS.index)
    return granted
