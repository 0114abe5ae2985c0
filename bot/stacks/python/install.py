"""The commands that install a Python project and the tools of its checks.

Each is nearly free when it has run before. Package managers live in ~/.venv, so that the machine's
own Python is left alone.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.stacks.python.checks import Check
from bot.stacks.python.manifest import DEV_NAMES, Manifest, names_of
from bot.stacks.shell import Command

_BIN = "~/.venv/bin"
_UV = f"{_BIN}/uv"
_INSTALLING = re.compile(r"\b(uv sync|(poetry|pdm) (install|sync)|pip3? install)\b")


@dataclass(frozen=True)
class Installation:
    tools: list[str]
    setup: list[str]
    run: str  # goes before the name of a program


@dataclass(frozen=True)
class _Selection:
    groups: list[str]  # beyond those that the manager installs by itself
    extras: list[str]
    lacking: list[str]  # requirements of the checks that the project does not install


def installation(
    manifest: Manifest, commands: Sequence[Command], checks: Sequence[Check], *, overrides_pin: bool
) -> Installation:
    installs = [command.line for command in commands if _INSTALLING.search(command.line)]
    selection = _select(manifest, "\n".join(installs), checks)
    python = ["--python", "python3"] if overrides_pin else []
    uv = _tool("uv", manifest.tool["uv"]["required-version"].text)
    manager = manifest.manager
    if manager == "pip":
        return _with_pip(manifest, selection, uv)
    if manager == "uv":
        tools, run = [uv], f"{_UV} run --no-sync "
        setup = [_offline_first(f"{_UV} sync", [*_uv_options(manifest, selection), *python])]
        add = f"{_UV} pip install"
    else:
        tools, run = [_tool(manager)], f"{_BIN}/{manager} run "
        setup = [f"{_BIN}/{manager} {shlex.join(_install_words(manifest, selection))}"]
        add = f"{run}{_UV} pip install"  # their environments may have no pip
        if selection.lacking:
            tools.append(uv)
    if selection.lacking:
        setup.append(f"{add} {shlex.join(selection.lacking)}")
    return Installation(tools, setup, run)


def _tool(name: str, bounds: str = "") -> str:
    requirement = shlex.quote(f"{name}=={bounds}" if bounds[:1].isdigit() else name + bounds)
    install = f"python3 -m venv ~/.venv && {_BIN}/pip install {requirement}"
    return f"test -x {_BIN}/{name} || ({install})"


def _offline_first(program: str, arguments: Sequence[str]) -> str:
    """uv builds the project anew in each checkout, and would ask the index about its backend."""
    command = f"{program} {shlex.join(arguments)}".strip()
    return f"{command} --offline 2>/dev/null || {command}"


def _select(manifest: Manifest, installs: str, checks: Sequence[Check]) -> _Selection:
    """What CI installs and what is named for development, then whatever else has a check's tool."""
    by_default = _default_groups(manifest)
    named = set(
        re.findall(r"[\w-]+", " ".join(re.findall(r"(?:--extra|-E) \S+|\[.*?\]", installs)))
    )
    has_conflicts = bool(manifest.tool["uv"]["conflicts"])
    # A lock file shows that the extras can be had together.
    takes_all = "--all-extras" in installs or (manifest.manager != "pip" and not installs)
    extras = [
        name
        for name in manifest.extras
        if name in DEV_NAMES or (not has_conflicts and (takes_all or name in named))
    ]
    groups = [name for name in manifest.groups if name in DEV_NAMES or name in by_default]
    lacking: list[str] = []

    def installed() -> set[str]:
        chosen = (
            *(manifest.groups[name] for name in groups),
            *(manifest.extras[name] for name in extras),
        )
        return manifest.dependencies.union(*chosen)

    for check in checks:
        if check.package is None:
            continue
        # Without a lock file, the pin of a hook is the only version that is known to pass.
        is_pinned = bool(check.version) and not manifest.locked_version(check.package)
        if is_pinned:
            lacking.append(f"{check.package}=={check.version}")
        elif check.package not in installed():
            if group := _smallest_with(check.package, manifest.groups.items()):
                groups.append(group)
            elif extra := _smallest_with(check.package, manifest.extras.items()):
                extras.append(extra)
            else:
                version = manifest.locked_version(check.package)
                lacking.append(f"{check.package}=={version}" if version else check.package)
        lacking += [it for it in check.companions if names_of([it]) - installed()]
    beyond = [name for name in groups if name not in by_default]
    return _Selection(beyond, extras, list(dict.fromkeys(lacking)))


def _smallest_with(package: str, choices: Iterable[tuple[str, set[str]]]) -> str | None:
    fitting = [(len(packages), name) for name, packages in choices if package in packages]
    return min(fitting)[1] if fitting else None


def _default_groups(manifest: Manifest) -> list[str]:
    if manifest.manager == "pip":
        return []
    if manifest.manager == "uv":
        listed = manifest.tool["uv"]["default-groups"]
        if listed.text != "all":
            return listed.texts if listed else ["dev"]
    poetry = manifest.tool["poetry"]["group"]
    return [name for name in manifest.groups if poetry[name]["optional"].value is not True]


def _uv_options(manifest: Manifest, selection: _Selection) -> list[str]:
    options = [_lock_option(manifest)] if manifest.folder.has("uv.lock") else []
    if manifest.members:
        options.append("--all-packages")
    if selection.lacking:
        options.append("--inexact")  # or it would remove them on each later run
    return [*options, *_extras(manifest, selection, "--extra"), *_each("--group", selection.groups)]


def _lock_option(manifest: Manifest) -> str:
    """`--locked` rejects a lock file that was made with a setting of its author's own machine."""
    head = manifest.folder.text("uv.lock").partition("[[package]]")[0]
    used = re.findall(r"^(exclude-newer|resolution|prerelease)(?:-mode)? =", head, re.MULTILINE)
    settings = manifest.folder.toml("uv.toml").table or manifest.tool["uv"].table
    return "--locked" if all(name in settings for name in used) else "--frozen"


def _install_words(manifest: Manifest, selection: _Selection) -> list[str]:
    if manifest.manager == "poetry":
        extras = _extras(manifest, selection, "--extras")
        return ["install", *extras, *_each("--with", selection.groups)]
    if manifest.manager == "pdm":
        return ["install", "--frozen-lockfile", *_each("--group", selection.extras)]
    if manifest.folder.has("Pipfile.lock"):
        return ["install", "--dev", "--deploy"]
    return ["install", "--dev", "--skip-lock"]


def _with_pip(manifest: Manifest, selection: _Selection, uv: str) -> Installation:
    """Through `uv pip`, because pip itself takes seconds even when all is installed."""
    wanted = _each("-r", manifest.requirement_files)
    if manifest.is_package:
        wanted += ["-e", f".[{','.join(selection.extras)}]" if selection.extras else "."]
    elif manifest.pyproject["project"]:
        wanted += ["-r", "pyproject.toml", *_each("--extra", selection.extras)]
    wanted += [*_each("--group", selection.groups), *selection.lacking]
    venv, setup = "~/.venv", []
    if manifest.folder.path:  # projects side by side may need different versions of a package
        venv, setup = ".venv", [f"test -d .venv || {_UV} venv --python {_BIN}/python"]
    if wanted:
        setup.append(_offline_first(f"{_UV} pip install --python {venv}", wanted))
    # Type checkers and tests look for Python and the project's programs on the PATH.
    place = "$PWD/.venv" if manifest.folder.path else venv
    return Installation([uv], setup, f"PATH={place}/bin:$PATH ")


def _extras(manifest: Manifest, selection: _Selection, option: str) -> list[str]:
    if len(selection.extras) == len(manifest.extras) > 1:
        return ["--all-extras"]
    return _each(option, selection.extras)


def _each(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (option, value)]
