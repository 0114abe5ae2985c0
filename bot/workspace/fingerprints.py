"""Tell whether a file has changed by its bytes, which git cannot: it converts them first."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PLAIN, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
MAX_HASHED_BYTES = 8 << 20  # a larger file counts as changed once it has been written to


@dataclass(frozen=True)
class Fingerprint:
    """Equal until the file is written to, even if with the same bytes."""

    mode: str
    content: tuple[int, str]  # its size, and the id of its bytes as a blob or else its time
    written_at: int


def is_same(one: Fingerprint | None, other: Fingerprint | None) -> bool:
    """Whether they are alike in bytes and mode. None is no file."""
    if one is None or other is None:
        return one is other
    return (one.mode, one.content) == (other.mode, other.content)


class Files:
    """The files under `root` at one moment. No symlink is followed, at any level."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._is_folder = {"": True}

    def is_folder(self, path: str) -> bool:
        if path not in self._is_folder:
            found = self._stat(path)
            self._is_folder[path] = found is not None and stat.S_ISDIR(found.st_mode)
        return self._is_folder[path]

    def file(self, path: str) -> os.stat_result | None:
        """None unless it is a plain file or a symlink."""
        found = self._stat(path)
        if found and stat.S_IFMT(found.st_mode) in (stat.S_IFREG, stat.S_IFLNK):
            return found
        return None

    def read(self, path: str, max_bytes: int = MAX_HASHED_BYTES) -> bytes | None:
        """None unless it is a plain file within `max_bytes`."""
        try:
            found = self._stat(path)
            if found and stat.S_ISREG(found.st_mode) and found.st_size <= max_bytes:
                return (self._root / path).read_bytes()
        except PermissionError:
            pass
        return None

    def fingerprint(self, path: str) -> Fingerprint | None:
        found = self.file(path)
        if found is None:
            return None
        if stat.S_ISLNK(found.st_mode):
            mode, content = SYMLINK, str((self._root / path).readlink())
        else:
            mode = EXECUTABLE if found.st_mode & stat.S_IXUSR else PLAIN
            data = self.read(path)
            content = str(found.st_mtime_ns) if data is None else _blob_id(data)
        return Fingerprint(mode, (found.st_size, content), found.st_mtime_ns)

    def fingerprints(self, paths: Iterable[str]) -> dict[str, Fingerprint]:
        return {path: found for path in paths if (found := self.fingerprint(path))}

    def _stat(self, path: str) -> os.stat_result | None:
        if not self.is_folder(path.rpartition("/")[0]):
            return None
        try:
            return os.lstat(f"{self._root}/{path}")
        except OSError:  # not there, or a name that no file can have
            return None


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
