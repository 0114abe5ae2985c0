"""The parts of a workflow file and of an `action.yml` that the checks look at."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from bot.core.model.task import BRANCH_PREFIX
from bot.frozen import problems_in

TASK_BRANCH = f"{BRANCH_PREFIX}task-1"  # stands for any of them


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_triggers(on: Any) -> Any:
    """`on` is a name, a list or a mapping, whose values are filters, nothing or a schedule."""
    if isinstance(on, dict):
        return {event: it if isinstance(it, dict) else {} for event, it in on.items()}
    return {str(event): {} for event in _as_list(on)}


Names = Annotated[list[str], BeforeValidator(_as_list)]
Permissions = dict[str, str] | str | None


def matches(name: str, patterns: list[str]) -> bool:
    """The last pattern that fits decides, and one that begins with `!` says no."""
    fitting = [it for it in patterns if _fits(name, it.removeprefix("!"))]
    return bool(fitting) and not fitting[-1].startswith("!")


def _fits(name: str, pattern: str) -> bool:
    """Only `**` crosses a slash, so `*` takes no branch of the factory."""
    as_deep = "**" in pattern or name.count("/") == pattern.count("/")
    return as_deep and fnmatchcase(name, _as_glob(pattern))


def _as_glob(pattern: str) -> str:
    """Turn GitHub's pattern into Python's, which escapes with brackets and not a backslash."""
    return re.sub(r"\\(.)", lambda escaped: glob.escape(escaped[1]), pattern)


class Trigger(BaseModel):
    types: Names = []
    workflows: Names = []
    branches: Names = []
    branches_ignore: Names = Field(default=[], alias="branches-ignore")
    tags: Names = []
    tags_ignore: Names = Field(default=[], alias="tags-ignore")

    def takes(self, branch: str) -> bool:
        if self.branches_ignore:
            return not matches(branch, self.branches_ignore)
        filtered = self.branches or self.tags or self.tags_ignore
        return matches(branch, self.branches) if filtered else True


class Step(BaseModel):
    uses: str | None = None


class Steps(BaseModel):
    steps: list[Step] = []

    @property
    def actions(self) -> list[str]:
        return [step.uses for step in self.steps if step.uses]


class Job(Steps):
    name: str | None = None
    needs: Names = []
    runs_on: object = Field(default=None, alias="runs-on")  # a label, a list or a mapping
    permissions: Permissions = None

    def uses(self, *actions: str) -> bool:
        """Whether a step runs one of these actions of the factory."""
        paths = (action.partition("@")[0].rstrip("/") for action in self.actions)
        return any(path.endswith(f"/actions/{it}") for path in paths for it in actions)


class WorkflowFile(BaseModel):
    name: str | None = None
    on: Annotated[dict[str, Trigger], BeforeValidator(_as_triggers)]
    permissions: Permissions = None
    jobs: dict[str, Job]

    @property
    def runs_on_task_pushes(self) -> bool:
        return "push" in self.on and self.on["push"].takes(TASK_BRANCH)

    @property
    def runs_for_tasks(self) -> bool:
        """Whether it runs the code of a task."""
        return "pull_request" in self.on or self.runs_on_task_pushes

    def runs_on_pulls_to(self, base: str) -> bool:
        triggers = (self.on[it] for it in ("pull_request", "pull_request_target") if it in self.on)
        return any(
            it.takes(base) and (not it.types or {"opened", "synchronize"} & set(it.types))
            for it in triggers
        )

    def reports(self, check: str) -> bool:
        """Whether a job of it shows on commits under that name, as those of a matrix do too."""
        if not self.on.keys() & {"push", "pull_request", "pull_request_target", "merge_group"}:
            return False
        for key, job in self.jobs.items():
            texts = re.split(r"\$\{\{.*?\}\}", job.name or key)
            name = ".*".join(map(re.escape, texts))
            if any(texts) and re.fullmatch(rf"{name}( \(.*\))?( / .*)?", check, re.IGNORECASE):
                return True
        return False

    def grants(self, job: Job, scope: str, level: str) -> bool:
        """A job's own permissions replace the workflow's; they do not add to them."""
        declared = self.permissions if job.permissions is None else job.permissions
        held = declared.get(scope) if isinstance(declared, dict) else declared
        return held in (level, f"{level}-all", "write", "write-all")


class ActionFile(BaseModel):
    runs: Steps


@dataclass(frozen=True)
class InvalidFile:
    why: str


def parse[File: BaseModel](kind: type[File], text: str) -> File | InvalidFile:
    try:
        # This loader makes only text, lists and mappings. The others read the key `on` as True.
        return kind.model_validate(yaml.load(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        return InvalidFile(" ".join(str(error).replace('in "<unicode string>",', "at").split()))
    except ValidationError as error:
        return InvalidFile(problems_in(error)[0])
