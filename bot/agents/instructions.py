"""What a repository tells agents, for QA to hold a patch against."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from bot.core.model.brief import Document
from bot.errors import BadInput
from bot.workspace.tree import Tree

MAX_LENGTH = 24_000  # characters, of all the files together
_NAMES = ("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md")


def instructions_for(paths: Iterable[str], base: Tree) -> tuple[Document, ...]:
    """Those at the root, and in the folders above `paths`.

    They come from the base, since a patch must not write the rules that it is judged by.
    """
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    nearest_last = sorted(folders, key=lambda folder: (len(folder.parts), folder))
    present, left, found = set(base.paths), MAX_LENGTH, []
    for path in (str(folder / name) for folder in nearest_last for name in _NAMES):
        if path in present and left > 0:
            with suppress(BadInput):  # binary, or huge
                found.append(Document(name=path, text=base.read(path, limit=left)))
                left -= len(found[-1].text)
    return tuple(found)
