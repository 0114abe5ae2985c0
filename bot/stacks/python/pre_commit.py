"""The hooks of pre-commit. It clones each from GitHub, so their tools are run without it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.stacks.ci import Ci
from bot.stacks.folder import Data, Folder
from bot.stacks.shell import Command, commands_in

_FILE = ".pre-commit-config.yaml"
_ENTRIES = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
}
_DEFAULT_ARGUMENTS = {"mypy": ["--ignore-missing-imports", "--scripts-are-modules"]}


@dataclass(frozen=True)
class Hook:
    words: tuple[str, ...]
    version: str | None
    dependencies: tuple[str, ...]
    paths: tuple[str, ...] | None  # that hold just the Python files that it gets; None if all do


def hooks(folder: Folder) -> Iterator[Hook]:
    """The hooks of the project's own config, or else of the repository's."""
    home = folder if folder.has(_FILE) else folder.root
    config = home.yaml(_FILE)
    prefix = "" if home is folder else f"{folder.path}/"
    sources = [it for it in folder.files if it.endswith((".py", ".pyi")) and it[0] != "."]
    for repository in config["repos"].items:
        version = _version(repository["rev"].text, home.text(_FILE))
        for hook in repository["hooks"].items:
            name = hook["id"].text
            entry = next(commands_in(hook["entry"].text or _ENTRIES.get(name, name)), None)
            given = [
                it for it in sources if _gets(config, prefix + it) and _gets(hook, prefix + it)
            ]
            arguments = hook["args"].texts if hook["args"] else _DEFAULT_ARGUMENTS.get(name, [])
            words = (*entry.words, *arguments) if entry else ()
            # Paths in the repository's config would be wrong in the project's folder.
            has_other_paths = bool(prefix) and any("/" in word for word in words)
            is_skipped = hook["stages"].texts == ["manual"] or (bool(sources) and not given)
            if words and not is_skipped and not has_other_paths:
                paths = None if given == sources else _covering(given, sources)
                if hook["pass_filenames"].text.lower() == "false":
                    paths = ()
                yield Hook(words, version, tuple(hook["additional_dependencies"].texts), paths)


def are_run(folder: Folder, ci: Ci, commands: Sequence[Command]) -> bool:
    """Whether CI, a script or pre-commit.ci (whose settings are under `ci`) runs the hooks."""
    by_script = any(re.search(r"\b(pre.commit|prek) run\b", it.line) for it in commands)
    return by_script or ci.mentions(r"pre-commit|\bprek\b") or bool(folder.root.yaml(_FILE)["ci"])


def _version(revision: str, config: str) -> str | None:
    """`pre-commit autoupdate --freeze` puts a commit in `rev`, and its tag in a comment."""
    if frozen := re.search(
        rf"rev: *\W?{re.escape(revision)}\W? +# *(?:frozen: *)?(v?\d\S+)", config
    ):
        revision = frozen[1]
    version = re.fullmatch(r"v?([0-9]+(\.[0-9]+)+)", revision)
    return version[1] if version else None


def _gets(scope: Data, file: str) -> bool:
    try:
        is_excluded = re.search(scope["exclude"].text or "^$", file)
        return bool(re.search(scope["files"].text, file)) and not is_excluded
    except re.error, OverflowError, RecursionError:
        return False


def _covering(given: list[str], sources: list[str]) -> tuple[str, ...]:
    """The highest folders and files that hold all of `given` and no other source."""
    barred = {path for file in set(sources) - set(given) for path in _steps_to(file)}
    return tuple(dict.fromkeys(next(it for it in _steps_to(f) if it not in barred) for f in given))


def _steps_to(file: str) -> list[str]:
    parts = file.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
