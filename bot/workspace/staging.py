"""What was staged in a room's `.git`, which is read as bytes and never given to git.

Only names, modes and the fact of a change are taken from it. Content always comes from the files.
"""

import os
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.git import GitDir, remembered
from bot.workspace.fingerprints import Files
from bot.workspace.history import has_commit
from bot.workspace.tree import Tree

MAX_INDEX_BYTES = 256 << 20
MAX_NAME_BYTES = 4096
_HEADER = struct.Struct(">4sII")  # signature, version, number of entries
_ENTRY = struct.Struct(">24xI12x20sH")  # mode, object id, flags
_EXTENSION = struct.Struct(">4sI")  # signature, size
_HAS_MORE_FLAGS = 0x4000
_CHECKSUM_BYTES = 20


class Entry(NamedTuple):
    mode: str
    id: str


Entries = Mapping[str, Entry]


@dataclass(frozen=True)
class Staging:
    staged: Entries = field(default_factory=dict)  # added or changed
    removed: frozenset[str] = frozenset()


def staging_since(before: Entries, files: Files, checked_out: Tree) -> Staging:
    """How the room's index differs from `before`, whether or not that was committed."""
    now = read_index(files)
    if now is None:
        return Staging()
    # `git reset` to an older commit changes the index too, and means nothing by it.
    git_dir, head, at_head = checked_out.git_dir, _head(files), before
    if head and (head == checked_out.treeish or has_commit(git_dir, head)):
        at_head = entries_of(git_dir, head)
    staged = {
        path: entry
        for path, entry in now.items()
        if entry not in (before.get(path), at_head.get(path))
    }
    return Staging(staged, frozenset((before.keys() & at_head.keys()) - now.keys()))


@remembered
def entries_of(git_dir: GitDir, treeish: str) -> Entries:
    listing = os.fsdecode(git_dir.run("ls-tree", "-rz", treeish).stdout)
    rows = re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", listing)
    return {path: Entry(mode, id_) for mode, id_, path in rows}


def read_index(files: Files) -> Entries | None:
    """None if it cannot be read, or if the `.git` is no longer the one that the room was given."""
    data = files.read(".git/index", MAX_INDEX_BYTES)
    if data is None or not files.file(".git/objects/info/alternates"):
        return None
    try:
        return _parse_index(data)
    except ValueError, IndexError, struct.error:
        return None


def _parse_index(data: bytes) -> Entries:
    """Parse git's index, as `gitformat-index` describes it."""
    signature, version, count = _HEADER.unpack_from(data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("Not an index.")
    entries, name, at = {}, b"", _HEADER.size
    for _ in range(count):
        start = at
        mode, id_, flags = _ENTRY.unpack_from(data, at)
        at += _ENTRY.size + (2 if flags & _HAS_MORE_FLAGS else 0)
        shared = b""
        if version == 4:
            dropped, at = _varint(data, at)
            shared = name[: len(name) - dropped]
        end = data.index(b"\0", at)
        name = shared + data[at:end]
        if len(name) > MAX_NAME_BYTES:
            raise ValueError("Not a path.")
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        if not {b"", b".", b"..", b".git"} & set(name.lower().split(b"/")):
            entries[os.fsdecode(name)] = Entry(f"{mode:o}", id_.hex())
    while at < len(data) - _CHECKSUM_BYTES:
        signature, size = _EXTENSION.unpack_from(data, at)
        if not signature[:1].isupper():
            raise ValueError("A split or sparse index does not list every file.")
        at += _EXTENSION.size + size
    return entries


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A number that fits two bytes, as the length of any path does, and where it ends."""
    if data[at] < 0x80:
        return data[at], at + 1
    return ((data[at] & 0x7F) + 1) << 7 | data[at + 1], at + 2


def _head(files: Files) -> str | None:
    head = (files.read(".git/HEAD") or b"").strip()
    if branch := re.fullmatch(rb"ref: (refs/heads(?:/[\w-][\w.-]*)+)", head):
        packed = files.read(".git/packed-refs") or b""
        line = re.search(rb"^(\w+) %b$" % re.escape(branch[1]), packed, re.MULTILINE)
        head = (files.read(f".git/{branch[1].decode()}") or (line[1] if line else b"")).strip()
    return head.decode() if re.fullmatch(rb"[0-9a-f]{40}", head) else None
