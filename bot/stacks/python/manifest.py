"""What a Python project declares: its manager, its bounds and its dependencies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from packaging.utils import canonicalize_name

from bot.stacks.folder import Data, Folder

DEV_NAMES = ("dev", "test", "tests", "testing", "lint")

_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_REQUIREMENTS = re.compile(
    r"requirements\.txt|(dev|test)[_-]requirements\.txt"
    r"|requirements[/_-](base|dev|development|local|tests?|testing|lint|typing)\.txt"
)


@dataclass(frozen=True)
class Manifest:
    folder: Folder

    @cached_property
    def pyproject(self) -> Data:
        return self.folder.toml("pyproject.toml")

    @property
    def tool(self) -> Data:
        return self.pyproject["tool"]

    @cached_property
    def manager(self) -> str:
        for lock, manager in _LOCKS.items():
            if self.folder.has(lock):
                return manager
        if self.tool["poetry"]:
            return "poetry"
        return "uv" if self.member_globs else "pip"

    @property
    def python_bounds(self) -> str:
        in_setup = re.search(
            r"""python_requires *= *["']?([^"'\n]+)""", self.folder.text("setup.cfg", "setup.py")
        )
        pipfile = self.folder.toml("Pipfile")["requires"]
        return (
            " ".join(it["project"]["requires-python"].text for it in self._pyprojects).strip()
            or self.tool["poetry"]["dependencies"]["python"].text
            or pipfile["python_version"].text
            or pipfile["python_full_version"].text
            or (in_setup[1] if in_setup else "")
        )

    @property
    def is_package(self) -> bool:
        """An application often has a [project] table, but nothing that can be built."""
        return self.folder.has("setup.py") or bool(self.pyproject["build-system"])

    @property
    def member_globs(self) -> list[str]:
        return [glob.rstrip("/") for glob in self.tool["uv"]["workspace"]["members"].texts]

    @cached_property
    def members(self) -> list[str]:
        files = (file for file in self.folder.files if file.endswith("/pyproject.toml"))
        places = (file.rpartition("/")[0] for file in files)
        return [it for it in places if any(fnmatchcase(it, glob) for glob in self.member_globs)]

    @cached_property
    def requirement_files(self) -> list[str]:
        return [file for file in self.folder.files if _REQUIREMENTS.fullmatch(file)]

    @cached_property
    def dependencies(self) -> set[str]:
        """The packages that are installed whichever groups and extras are chosen."""
        lines = [line for it in self._pyprojects for line in it["project"]["dependencies"].texts]
        if self.manager == "pip":
            lines += self.folder.text(*self.requirement_files).splitlines()
        pipfile, poetry = self.folder.toml("Pipfile"), self.tool["poetry"]
        for table in (pipfile["packages"], pipfile["dev-packages"]):
            lines += table.table
        for table in (poetry["dependencies"], poetry["dev-dependencies"]):
            lines += table.table
        return names_of(lines + self.tool["uv"]["dev-dependencies"].texts)

    @cached_property
    def groups(self) -> dict[str, set[str]]:
        """The packages of each dependency group, with those of the groups that it includes."""
        groups: dict[str, set[str]] = {}
        for pyproject in self._pyprojects:
            table = pyproject["dependency-groups"]
            for name in table.table:
                groups.setdefault(name, set()).update(_included(table, name))
        for name, group in self.tool["poetry"]["group"].table.items():
            groups.setdefault(name, set()).update(names_of(group["dependencies"].table))
        for name, group in self.tool["pdm"]["dev-dependencies"].table.items():
            groups.setdefault(name, set()).update(names_of(group.texts))
        return groups

    @cached_property
    def extras(self) -> dict[str, set[str]]:
        extras = {
            name: names_of(it.texts) for name, it in self.tool["poetry"]["extras"].table.items()
        }
        for name, lines in self.folder.ini("setup.cfg")["options.extras_require"].table.items():
            extras[name] = names_of(lines.text.splitlines())
        script = self.folder.text("setup.py").partition("extras_require")[2]
        for name in DEV_NAMES:
            if listed := re.search(rf"""["']{name}["'] *: *(\[[^\]]*)?""", script):
                extras[name] = names_of(re.findall(r"""["']([^"']+)["']""", listed[1] or ""))
        for pyproject in self._pyprojects:
            for name, lines in pyproject["project"]["optional-dependencies"].table.items():
                extras.setdefault(name, set()).update(names_of(lines.texts))
        return extras

    @cached_property
    def declared(self) -> set[str]:
        return self.dependencies.union(*self.groups.values(), *self.extras.values())

    def locked_version(self, package: str) -> str | None:
        lock = self.folder.text("uv.lock", "poetry.lock", "pdm.lock")
        entry = re.search(rf'^name = "{package}"\nversion = "([\w.]+)"', lock, re.MULTILINE)
        return entry[1] if entry else None

    @cached_property
    def _pyprojects(self) -> list[Data]:
        return [self.pyproject, *(self.folder.toml(f"{it}/pyproject.toml") for it in self.members)]


def names_of(requirements: Iterable[str]) -> set[str]:
    matches = (re.match(r"\s*([A-Za-z0-9][\w.-]*)", line) for line in requirements)
    return {canonicalize_name(match[1]) for match in matches if match}


def _included(groups: Data, name: str) -> set[str]:
    names = [name]
    for known in names:  # it grows meanwhile
        included = {item["include-group"].text for item in groups[known].items}
        names += included - {"", *names}
    return names_of(line for known in names for line in groups[known].texts)
