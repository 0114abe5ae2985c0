"""A commit's merge attributes, for a git that reads attributes only from a work tree."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.git import GitDir

# The search for markers that an agent left expects their usual size.
_USUAL_MARKERS = b"\n* !conflict-marker-size\n"


@contextmanager
def attributes_of(git_dir: GitDir, commit: str) -> Iterator[Path | None]:
    """A folder with only the `.gitattributes` files that bear on merging, or None if none does."""
    search = ("-lzE", "merge|binary", commit, "--", ":(glob)**/.gitattributes")
    found = os.fsdecode(git_dir.run("grep", *search, check=False).stdout).split("\0")[:-1]
    if not found:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="factory-attributes-") as scratch:
        folder = Path(scratch).resolve()
        for blob in found:
            file = (folder / blob.removeprefix(f"{commit}:")).resolve()
            if file.is_relative_to(folder):  # a tree can hold a folder called `..`
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(git_dir.run("cat-file", "blob", blob).stdout + _USUAL_MARKERS)
        yield folder
