"""What a repository's GitHub workflows run, and what they run it with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bot.stacks.folder import Data, Folder
from bot.stacks.shell import Command, commands_in

MAX_STEPS = 200  # of one job

_OTHER_SOURCE = re.compile(r"add-apt-repository|apt-add-repository|sources\.list")
_AGENT_SETUP = "copilot-setup-steps"
_EVENTS = {"push", "pull_request", "merge_group", "workflow_call"}
_NOT_CHECKING = re.compile(r"release|publish|deploy|docs|pages|bench|codeql|nightly|^factory")
_TESTING = re.compile(r"\b(\w*tests?|tox|nox|rspec|rake|phpunit|verify|cov\w*|gradlew?)\b")
# In these, `tests` is a folder or a group of dependencies.
_NOT_TESTING = re.compile(r"\b(install|sync|ruff|black|flake8|mypy|pyright|\w*lint|pre-commit)\b")


@dataclass(frozen=True)
class Job:
    name: str
    data: Data
    folder: str

    @property
    def steps(self) -> list[Data]:
        return self.data["steps"].items[:MAX_STEPS]

    @cached_property
    def commands(self) -> list[Command]:
        return [command for step in self.steps for command in self.commands_of(step)]

    def commands_of(self, step: Data) -> Iterator[Command]:
        return commands_in(step["run"].text, step["working-directory"].text or self.folder)

    def runs_tests(self, programs: str = "") -> bool:
        lines = (it.line for it in self.commands if not _NOT_TESTING.search(it.line))
        return any(_TESTING.search(line) and re.search(programs, line) for line in lines)

    @property
    def has_services(self) -> bool:
        composes = (re.search(r"docker[ -]compose .*\bup\b", it.line) for it in self.commands)
        return bool(self.data["services"]) or any(composes)

    def inputs(self, action: str, name: str) -> list[str]:
        """What it gives to an action, with each value of the matrix."""
        given = (step["with"][name].text for step in self.steps if action in step["uses"].text)
        return [value for text in given if text for value in self._expanded(text)]

    def _expanded(self, text: str) -> list[str]:
        use = re.search(r"\$\{\{ *matrix\.([\w-]+) *\}\}", text)
        if not use:
            return [text]
        matrix = self.data["strategy"]["matrix"]
        rows = (matrix, *matrix["include"].items)
        return [text.replace(use[0], value) for row in rows for value in row[use[1]].texts]


@dataclass(frozen=True)
class Ci:
    """The jobs that check a change on Linux, and the one that prepares a coding agent's machine."""

    jobs: tuple[Job, ...]

    @classmethod
    def of(cls, root: Folder) -> Self:
        jobs = [job for file in workflow_files(root) for job in _jobs(file, root.yaml(file))]
        return cls(tuple(sorted(jobs, key=lambda job: job.name != _AGENT_SETUP)))

    def commands(self, folder: Folder) -> list[Command]:
        return [it for job in self.jobs for it in job.commands if it.folder == folder.path]

    def mentions(self, pattern: str) -> bool:
        """Whether `pattern` occurs in a command, or in the name of an action."""
        lines = [it.line for job in self.jobs for it in job.commands]
        actions = [step["uses"].text for job in self.jobs for step in job.steps]
        return any(re.search(pattern, text) for text in (*lines, *actions))

    def inputs(self, action: str, name: str) -> list[str]:
        """An action's input. A coding agent's set-up job wins, as a room is such a machine."""
        given = [(job.name, value) for job in self.jobs for value in job.inputs(action, name)]
        for_agents = [value for job, value in given if job == _AGENT_SETUP]
        return for_agents or [value for _, value in given]

    def tests_need_services(self, programs: str) -> bool:
        """Whether every job that tests with these programs starts a database or the like."""
        testing = [job for job in self.jobs if job.runs_tests(programs)]
        return bool(testing) and all(job.has_services for job in testing)

    def system_packages(self) -> Iterator[str]:
        """What apt installs for the tests, in steps that run on Linux whatever the matrix says."""
        for job in self.jobs:
            is_for_rooms = job.name == _AGENT_SETUP or (job.runs_tests() and not job.has_services)
            if is_for_rooms and not any(_OTHER_SOURCE.search(it.line) for it in job.commands):
                for step in filter(_always_runs, job.steps):
                    for command in job.commands_of(step):
                        yield from _installed_by_apt(command)


def workflow_files(root: Folder) -> list[str]:
    return root.glob(".github/workflows/*.yml", ".github/workflows/*.yaml")


def _jobs(file: str, workflow: Data) -> Iterator[Job]:
    events = {*workflow["on"].texts, *workflow["on"].table}
    is_ci = bool(events & _EVENTS) and not _NOT_CHECKING.search(file.rpartition("/")[2])
    for name, job in workflow["jobs"].table.items():
        is_elsewhere = re.match("windows|macos", job["runs-on"].text, re.IGNORECASE)
        if name == _AGENT_SETUP or (is_ci and not is_elsewhere and not _NOT_CHECKING.search(name)):
            own, common = (it["defaults"]["run"]["working-directory"] for it in (job, workflow))
            yield Job(name, job, own.text or common.text)


def _always_runs(step: Data) -> bool:
    """Whether the step's conditions, and those in its script, ask for nothing but Linux."""
    branches = re.findall(r"^[ \t]*(?:if|case) .*", step["run"].text, re.MULTILINE)
    conditions = filter(None, map(str.lower, (step["if"].text, *branches)))
    return all(re.search("linux|ubuntu", it) and "&&" not in it for it in conditions)


def _installed_by_apt(command: Command) -> list[str]:
    if not ({"apt", "apt-get"} & set(command.words) and "install" in command.words):
        return []
    names = command.words[command.words.index("install") + 1 :]
    # A name that ends in a version, such as clang-15, is often Ubuntu's alone.
    return [name for name in names if re.fullmatch(r"[a-z][a-z0-9+.-]*[a-z+]3?", name)]
