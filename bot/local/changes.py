"""What changed between two commits, cut to a size that a page can show."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from bot.git import GitDir
from bot.plain_text import count_of, shortened

MAX_FILES_SHOWN = 200
MAX_LINES_OF_A_FILE = 600  # changed ones
MAX_LINE_LENGTH = 300

# Git calls a larger file binary, and so never reads it into the output.
_DIFF = ("-c", "core.bigFileThreshold=512k", "-c", "core.quotePath=false", "diff", "--no-ext-diff")
# A renamed file has two paths after the counts, and any other has one.
_COUNTS = re.compile(r"(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0")
_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


@dataclass(frozen=True)
class ChangedFile:
    path: str
    added: int
    removed: int
    is_text: bool
    old_path: str = ""


@dataclass(frozen=True)
class Change:
    git_dir: GitDir
    base: str
    head: str
    files: tuple[ChangedFile, ...]

    @staticmethod
    def between(git_dir: GitDir, base: str, head: str) -> Change:
        counts = _COUNTS.findall(git_dir.run(*_DIFF, "--numstat", "-z", base, head).text)
        files = (
            ChangedFile(path, int(added), int(removed), True, old)
            if added != "-"
            else ChangedFile(path, 0, 0, False, old)
            for added, removed, old, path in counts
        )
        return Change(git_dir, base, head, tuple(files))

    @property
    def size(self) -> str:
        added, removed = sum(it.added for it in self.files), sum(it.removed for it in self.files)
        lines = f"{count_of(added, 'line')} added, {removed} removed"
        return f"{count_of(len(self.files), 'file')}, {lines}"

    @property
    def command(self) -> str:
        return shlex.join(["git", f"--git-dir={self.git_dir.path}", "diff", self.base, self.head])

    def fitting(self, lines: int) -> list[ChangedFile]:
        """The files to show in about that many lines. Small ones come first, so most fit."""
        shown = []
        texts = (it for it in self.files if it.is_text)
        for file in sorted(texts, key=lambda it: it.added + it.removed)[:MAX_FILES_SHOWN]:
            lines -= (size := file.added + file.removed)
            if lines >= 0 and size <= MAX_LINES_OF_A_FILE:
                shown.append(file)
        return shown

    def lines(self, files: list[ChangedFile]) -> Iterator[tuple[str, str]]:
        """The patch of those files, each line with its kind."""
        paths = [f":(literal){path}" for it in files for path in (it.old_path, it.path) if path]
        patch = self.git_dir.run(*_DIFF, self.base, self.head, "--", *paths).text if paths else ""
        for part in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]:
            header, mark, hunks = part.partition("\n@@")
            yield "file", _name_in(header)
            for line in filter(None, (mark.lstrip() + hunks).split("\n")):
                cut = shortened(line, MAX_LINE_LENGTH)
                yield _KINDS.get(line[:1], "same"), cut


def _name_in(header: str) -> str:
    names = re.findall(r'^(?:--- "?a/|\+\+\+ "?b/|rename to "?)(.*?)"?\t?$', header, re.MULTILINE)
    return str(names[-1]) if names else header.partition("\n")[0].rpartition(" b/")[2]
