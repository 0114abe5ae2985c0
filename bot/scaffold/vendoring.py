"""A copy of the factory inside the user's repository, laid out like its own checkout."""

from pathlib import Path

from bot.scaffold.source import CHECKOUT, PACKAGE, InRepository

FOLDER = ".github/factory"
VENDORED = InRepository(actions=f"{FOLDER}/actions", paths=(FOLDER,))

_BESIDE_THE_PACKAGE = ("actions", "prompts", "requirements")  # a wheel holds them inside it
OWN_CHECKOUT = InRepository(actions="actions", paths=(PACKAGE.name, *_BESIDE_THE_PACKAGE))

_IGNORE_FILES = {
    ".gitignore": b"# The repository's own patterns must leave nothing out.\n!*\n__pycache__/\n",
    ".ignore": b"# Not the repository's own code: ruff and ripgrep pass it over.\n*\n",
    "ruff.toml": b'# For a hook, which gives ruff these files by name.\nexclude = ["*"]\n',
}


def copy_of_the_factory(yaml_header: str = "") -> dict[str, bytes]:
    """The content of each file of the copy, by its path below the copy's folder."""
    files = dict(_IGNORE_FILES)
    for name, content in files_in(PACKAGE).items():
        bundled = name.partition("/")[0] in _BESIDE_THE_PACKAGE
        files[name if bundled else f"{PACKAGE.name}/{name}"] = content
    for folder in _BESIDE_THE_PACKAGE:
        if not (PACKAGE / folder).is_dir():
            files |= {f"{folder}/{name}": it for name, it in files_in(CHECKOUT / folder).items()}
    del files["requirements/dev.txt"]
    return files | {
        name: yaml_header.encode() + content
        for name, content in files.items()
        if name.endswith((".yml", ".yaml"))
    }


def files_in(folder: Path) -> dict[str, bytes]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if "__pycache__" not in path.parts
    }
