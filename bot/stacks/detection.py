"""Find a repository's projects, and make one environment of them."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bot.stacks import cmake, dotnet, go, jvm, node, php, python, ruby, rust
from bot.stacks.ci import Ci, workflow_files
from bot.stacks.folder import Folder
from bot.stacks.other_checkers import other_checkers
from bot.stacks.runner_programs import programs_of_the_runner
from bot.stacks.shell import inside
from bot.stacks.stack import Stack

GENERAL_IMAGE = "python:3.15"  # it has git and a C compiler too
MAX_DEPTH = 3
MAX_PROJECTS = 6
MIN_SHARE = 0.1  # of the source files, for a language to be a part of the repository


@dataclass(frozen=True)
class Ecosystem:
    language: str
    manifests: str  # a pattern for the names of the files that make a folder a project
    sources: str  # its files' endings
    programs: str  # a pattern for the commands with which CI tests it
    find: Callable[[Folder, Ci], Stack]


# Among equals, the earlier one gives the image.
_ECOSYSTEMS = (
    Ecosystem("Java", jvm.MANIFESTS, "java kt groovy", "mvn|gradle", jvm.find),
    Ecosystem(".NET", dotnet.MANIFESTS, "cs fs vb", "dotnet", dotnet.find),
    Ecosystem("PHP", r"composer\.json", "php", "php|composer|pest", php.find),
    Ecosystem("Ruby", "Gemfile", "rb", "bundle|rake|rails|rspec", ruby.find),
    Ecosystem("Python", python.MANIFESTS, "py", r"py|[tn]ox|\buv|poetry|pdm", python.find),
    Ecosystem("Rust", r"Cargo\.toml", "rs", "cargo", rust.find),
    Ecosystem("Go", r"go\.mod", "go", r"\bgo(testsum)?\b", go.find),
    Ecosystem(
        "Node", r"package\.json", "js jsx ts tsx vue svelte", "np[mx]|yarn|bun\\b", node.find
    ),
    Ecosystem("C or C++", r"CMakeLists\.txt", "c cc cpp cxx", "ctest", cmake.find),
)
_LANGUAGES = {ending: it.language for it in _ECOSYSTEMS for ending in it.sources.split()} | {
    "clj": "Clojure",
    "dart": "Dart",
    "erl": "Erlang",
    "ex": "Elixir",
    "hs": "Haskell",
    "lua": "Lua",
    "scala": "Scala",
    "swift": "Swift",
    "tf": "Terraform",
    "zig": "Zig",
}
# Folders whose projects are not the product.
_ASIDE = re.compile(
    r"""(^|/)(
        [._][^/]* | node_modules | vendor(ed)? | third[_-]?party | external | deps | contrib
      | docs?(_src)? | documentation | website
      | ([^/]*[_-])?(examples?|samples?|demos?|tests?|fixtures?)
      | testing | testdata | spec | e2e | bench(es|marks?)? | fuzz | templates? | playgrounds?
      | scripts? | tools | hack | ci | requirements
    )/""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Project:
    ecosystem: Ecosystem
    folder: str
    stack: Stack

    @property
    def name(self) -> str:
        name = f"{self.ecosystem.language} ({self.stack.manager})"
        return f"{name} in {self.folder}/" if self.folder else name

    @property
    def is_checked(self) -> bool:
        return bool(self.stack.checks or self.stack.tests)

    def covers(self, ecosystem: Ecosystem, folder: str) -> bool:
        globs = (posixpath.join(self.folder, member) for member in self.stack.members)
        return ecosystem is self.ecosystem and any(fnmatchcase(folder, glob) for glob in globs)


@dataclass(frozen=True)
class Detection:
    projects: tuple[str, ...]  # their names
    image: str
    packages: tuple[str, ...]
    ci_packages: tuple[str, ...]  # more that CI installs, under names that Debian may not have
    setup: tuple[str, ...]  # empty if there are no checks, as a plan then proposes both
    checks: tuple[str, ...]
    gaps: tuple[str, ...]  # what no check covers


def detect(root: Folder) -> Detection:
    ci = Ci.of(root)
    projects = sorted(_projects(root, ci), key=_rank)
    image = projects[0].stack.image if projects else GENERAL_IMAGE
    packages: list[str] = []
    setup: list[str] = []
    checked: list[Project] = []
    gaps: list[str] = []
    for number, project in enumerate(projects):
        stack = project.stack
        gaps += [f"{project.name}: {gap}" for gap in stack.gaps]
        if not stack.tests and not stack.gaps:
            gaps.append(f"{project.name}: no tests were found.")
        if not project.is_checked:
            continue
        if reason := _why_left_out(project, number, projects[0]):
            gaps.append(f"{project.name}: {reason}")
            continue
        if project.ecosystem is not projects[0].ecosystem and stack.toolchain:
            packages += stack.toolchain.packages
            setup += stack.toolchain.setup
        elif stack.image != image:
            gaps.append(f"{project.name}: it asks for {stack.image}, and is checked on {image}.")
        gaps += [f"{project.name}: {caveat}" for caveat in stack.caveats]
        packages += stack.packages
        setup += [*stack.tools, *(inside(project.folder, command) for command in stack.setup)]
        checked.append(project)
    if checked:
        packages += programs_of_the_runner(root, ci)
    gaps += _left_to_ci(root, ci)
    gaps += _languages_without_project(root, projects)
    return Detection(
        projects=_once(project.name for project in projects),
        image=image,
        packages=_once(packages),
        ci_packages=_once(name for name in ci.system_packages() if name not in packages),
        setup=_once(setup),
        checks=_once(_checks(checked)),
        gaps=_once(gaps),
    )


def _checks(projects: Sequence[Project]) -> Iterator[str]:
    """Node's come first, because a server often embeds what its front end builds."""
    for project in sorted(projects, key=lambda it: it.ecosystem.language != "Node"):
        for command in (*project.stack.checks, *project.stack.tests):
            yield inside(project.folder, command)


def _projects(root: Folder, ci: Ci) -> list[Project]:
    manifests = [file for file in _own_files(root) if file.count("/") <= MAX_DEPTH]
    found: list[Project] = []
    for ecosystem in _ECOSYSTEMS:
        parts = map(posixpath.split, manifests)
        folders = {folder for folder, name in parts if re.fullmatch(ecosystem.manifests, name)}
        for folder in sorted(folders):  # a workspace comes before its members
            if folder and root.below(folder).has("__init__.py"):
                continue  # a module with its own setup.py
            if not any(project.covers(ecosystem, folder) for project in found):
                found.append(Project(ecosystem, folder, _stack(ecosystem, root.below(folder), ci)))
    return found


def _stack(ecosystem: Ecosystem, folder: Folder, ci: Ci) -> Stack:
    stack = ecosystem.find(folder, ci)
    for name in folder.glob("*"):
        if re.fullmatch(ecosystem.manifests, name) and folder.is_broken(name):
            gap = f"{name} cannot be parsed, so its checks are not known."
            return Stack(stack.manager, stack.image, gaps=(gap,))
    if not _is_legible(stack):
        return Stack(stack.manager, stack.image, gaps=("its files hold broken text.",))
    if stack.tests and ci.tests_need_services(ecosystem.programs):
        return _without_tests(stack)
    return stack


def _own_files(root: Folder) -> list[str]:
    return [file for file in root.files if file.isprintable() and not _ASIDE.search(file)]


def _is_legible(stack: Stack) -> bool:
    commands = (*stack.tools, *stack.setup, *stack.checks, *stack.tests)
    text = "".join((*commands, *stack.gaps, *stack.caveats))
    return text.isprintable() and "\N{REPLACEMENT CHARACTER}" not in text


def _without_tests(stack: Stack) -> Stack:
    gap = (
        "its tests are left out, because CI starts services for them. "
        f"Set `services` and `env`, then add the check `{stack.tests[0]}`."
    )
    return replace(stack, tests=(), gaps=(*stack.gaps, gap))


def _rank(project: Project) -> tuple[bool, bool, bool]:
    """The first gives the image: one that has checks, and that no other image can host."""
    return not project.is_checked, project.stack.toolchain is not None, bool(project.folder)


def _why_left_out(project: Project, number: int, first: Project) -> str | None:
    if number >= MAX_PROJECTS:
        return f"only the first {MAX_PROJECTS} projects get checks."
    if project.ecosystem is not first.ecosystem and not project.stack.toolchain:
        return f"it is not checked, because {first.stack.image} lacks its tools."
    return None


def _left_to_ci(root: Folder, ci: Ci) -> Iterator[str]:
    if others := other_checkers(root, ci):
        yield f"CI also runs {', '.join(others)}."
    for file in workflow_files(root):
        if file.isprintable() and root.is_broken(file):
            yield f"{file} cannot be parsed, so what it checks is not known."


def _languages_without_project(root: Folder, projects: Sequence[Project]) -> Iterator[str]:
    """Source files count as covered when they lie in a project of their language."""
    sources = [
        (language, file)
        for file in _own_files(root)
        if (language := _LANGUAGES.get(file.rpartition(".")[2]))
    ]
    homes: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for project in projects:
        homes[project.ecosystem.language] += (posixpath.join(project.folder, ""),)
    loose = Counter(language for language, file in sources if not file.startswith(homes[language]))
    for language, count in loose.items():
        if count > 1 and count >= MIN_SHARE * len(sources):
            yield f"{language}: {count} files belong to no project that the factory recognises."


def _once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
