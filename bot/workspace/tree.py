"""A repository's files as a model may see them.

Everything is read from git objects and never from a disk, so no path or symlink leads outside.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from bot.errors import BadInput
from bot.git import GitDir, remembered
from bot.plain_text import shortened

MAX_CHARACTERS = 30_000  # in one answer
MAX_LINE_LENGTH = 2_000
MAX_FILE_BYTES = 2_000_000
MAX_MATCHES_A_FILE = 20
FOLDER_BYTES = 100_000
MAX_FILES_SHOWN = 100

_SECRET_FILE = re.compile(
    r"""(?:^|/)(?:
        \.env(?:rc|\.(?!(?:example|sample|template)$)[^/]*)?
      | \.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)
      | \.(?:ssh|aws|gnupg)/.*
      | id_(?:rsa|dsa|ecdsa|ed25519)
      | (?:secrets?|credentials)\.(?:json|ya?ml|toml|ini)
      | [^/]*\.(?:env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class _Blob:
    id: str
    size: int


@dataclass(frozen=True)
class Tree:
    """A wrong path or pattern raises BadInput."""

    git_dir: GitDir
    treeish: str

    @property
    def paths(self) -> tuple[str, ...]:
        """Every regular file, except those that by their name hold secrets."""
        return tuple(self._blobs)

    def list(self, folder: str = "", limit: int = MAX_CHARACTERS) -> str:
        """The files under `folder`. If they are too many, deep folders show only a count."""
        paths = self._under(folder)
        top = len(_normal(folder).split("/")) if _normal(folder) else 0
        lines: Sequence[str] = paths
        for depth in (3, 2, 1):
            if sum(len(line) + 1 for line in lines) > limit:
                lines = _folded(paths, top + depth)
        return _bounded(lines, limit, "List a folder to see more.")

    def search(self, pattern: str, folder: str = "") -> str:
        """`path:line:text` for the lines that match an extended regular expression."""
        if not pattern or "\0" in pattern or len(pattern) > MAX_LINE_LENGTH:
            raise BadInput("The pattern must be a short piece of text.")
        visible = set(self._under(folder))
        options = ("-I", "-E", "-n", "-z", f"--max-count={MAX_MATCHES_A_FILE}")
        place = f":(literal){_normal(folder)}"
        found = self.git_dir.run(
            "grep", *options, "-e", pattern, self.treeish, "--", place, check=False
        )
        if found.status > 1:
            raise BadInput(f"The search failed: {found.stderr}")
        matches = re.findall(rf"{re.escape(self.treeish)}:([^\0]+)\0(\d+)\0(.*)", found.text)
        lines = [f"{path}:{line}:{text}" for path, line, text in matches if path in visible]
        return _bounded(lines, MAX_CHARACTERS, "Narrow the search.") or "No matches."

    def read(self, path: str, first_line: int = 1, limit: int = MAX_CHARACTERS) -> str:
        """The numbered lines of a text file."""
        text = self.content(path).decode(errors="replace").removesuffix("\n")
        if "\0" in text:
            raise BadInput(f"{path!r} is a binary file.")
        lines = [f"{number}\t{line}" for number, line in enumerate(text.split("\n"), 1)]
        if not 1 <= first_line <= len(lines):
            raise BadInput(f"{path!r} has lines 1 to {len(lines)}.")
        return _bounded(lines[first_line - 1 :], limit, "Read on from the next line.")

    def content(self, path: str) -> bytes:
        blob = self._blobs.get(_normal(path))
        if blob is None:
            raise BadInput(f"There is no file {path!r}. Symlinks and secret files are hidden.")
        if blob.size > MAX_FILE_BYTES:
            raise BadInput(f"{path!r} is too large to read ({blob.size:,} bytes). Search it.")
        return _content_of(self.git_dir, blob.id)

    def show(self, path: str) -> Iterator[tuple[str, str]]:
        """A file's lines. Or a folder's listing, and as many of its text files as fit."""
        if _normal(path) in self._blobs:
            yield path, self.read(path)
            return
        try:
            yield path, self.list(path)
        except BadInput as error:
            raise BadInput(f"There is no file or folder {path!r}.") from error
        bytes_left = FOLDER_BYTES
        for name in self._under(path)[:MAX_FILES_SHOWN]:
            if self._blobs[name].size <= bytes_left:
                with suppress(BadInput):  # binary
                    yield name, self.read(name)
                    bytes_left -= self._blobs[name].size

    def _under(self, folder: str) -> Sequence[str]:
        prefix = f"{_normal(folder)}/".lstrip("/")
        paths = [path for path in self._blobs if f"{path}/".startswith(prefix)]
        if prefix and not paths:
            raise BadInput(f"There is no folder {folder!r}.")
        return paths

    @cached_property
    def _blobs(self) -> Mapping[str, _Blob]:
        return _blobs_in(self.git_dir, self.treeish)


@remembered
def _blobs_in(git_dir: GitDir, treeish: str) -> Mapping[str, _Blob]:
    listing = git_dir.run("ls-tree", "-r", "-l", "-z", "--full-tree", treeish).text
    entries = re.findall(r"(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0", listing)
    return {
        path: _Blob(id_, int(size))
        for mode, id_, size, path in entries
        if mode.startswith("100") and not is_secret(path)
    }


@remembered
def _content_of(git_dir: GitDir, blob: str) -> bytes:
    return git_dir.run("cat-file", "blob", blob).stdout


def is_secret(path: str) -> bool:
    return bool(_SECRET_FILE.search(path))


def _normal(path: str) -> str:
    """`./src/` and `/src` are both `src`. The root is the empty string."""
    return posixpath.normpath(f"/{path}").lstrip("/")


def _folded(paths: Sequence[str], depth: int) -> Sequence[str]:
    heads = Counter(re.sub(rf"^((?:[^/]+/){{{depth}}}).+", r"\1", path) for path in paths)
    return [
        f"{head} ({count:,} {'files' if count > 1 else 'file'})" if head.endswith("/") else head
        for head, count in heads.items()
    ]


def _bounded(lines: Sequence[str], limit: int, advice: str) -> str:
    kept: list[str] = []
    for line in lines:
        short = shortened(line, MAX_LINE_LENGTH)
        limit -= len(short) + 1
        if limit < 0:
            return "\n".join([*kept, f"[… {len(lines) - len(kept):,} more lines. {advice}]"])
        kept.append(short)
    return "\n".join(kept)
