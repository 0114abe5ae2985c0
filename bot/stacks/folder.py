"""A repository's files, read so that no content can raise: what cannot be understood is empty."""

import codecs
import configparser
import json
import posixpath
import re
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from typing import Self

import yaml

MAX_FILE_BYTES = 2_000_000


@dataclass(frozen=True)
class Data:
    """A part of a parsed file. What is absent or of another type reads as empty."""

    value: object = None

    def __getitem__(self, key: str) -> Data:
        return Data(self.value.get(key) if isinstance(self.value, dict) else None)

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def table(self) -> dict[str, Data]:
        pairs = self.value.items() if isinstance(self.value, dict) else ()
        return {key: Data(value) for key, value in pairs}

    @property
    def items(self) -> list[Data]:
        return [Data(item) for item in self.value] if isinstance(self.value, list) else []

    @property
    def texts(self) -> list[str]:
        """The texts of a list, or one text on its own."""
        return [item.text for item in (self, *self.items) if item.text]


@dataclass(frozen=True)
class Folder:
    """Names are relative to it, and its `path` is relative to the repository's root."""

    path: str
    _paths: tuple[str, ...]  # sorted
    _read: Callable[[str], str]

    @classmethod
    def of_repository(cls, paths: Iterable[str], read: Callable[[str], bytes]) -> Self:
        """`read` is asked only for one of `paths`, and only once."""
        return cls("", tuple(sorted(set(paths))), cache(lambda path: _decoded(read(path))))

    @property
    def root(self) -> Folder:
        return Folder("", self._paths, self._read) if self.path else self

    def below(self, name: str) -> Folder:
        return Folder(posixpath.join(self.path, name), self._paths, self._read) if name else self

    @cached_property
    def files(self) -> list[str]:
        """At any depth."""
        prefix = posixpath.join(self.path, "")
        below = takewhile(lambda path: path.startswith(prefix), self._paths_from(prefix))
        return [path.removeprefix(prefix) for path in below]

    def has(self, *names: str) -> bool:
        """Whether any of these is a file."""
        paths = (posixpath.join(self.path, name) for name in names)
        return any(next(self._paths_from(path), None) == path for path in paths)

    def has_folder(self, name: str) -> bool:
        prefix = f"{posixpath.normpath(name)}/"
        return any(file.startswith(prefix) for file in self.files)

    def glob(self, *patterns: str) -> list[str]:
        """A `*` does not cross a slash."""
        return [
            file
            for pattern in patterns
            for file in self.files
            if file.count("/") == pattern.count("/") and fnmatchcase(file, pattern)
        ]

    def text(self, *names: str) -> str:
        """The text of the named files that exist, one after another."""
        found = (posixpath.join(self.path, name) for name in names if self.has(name))
        return "\n".join(map(self._read, found))

    def toml(self, name: str) -> Data:
        return _parsed(tomllib.loads, self.text(name))

    def json(self, name: str) -> Data:
        return _parsed(json.loads, self.text(name))

    def yaml(self, name: str) -> Data:
        return yaml_in(self.text(name))

    def ini(self, name: str) -> Data:
        return _parsed(_sections, self.text(name))

    def is_broken(self, name: str) -> bool:
        """Whether it is a JSON, TOML or YAML file that holds something, and cannot be parsed."""
        readers = {"json": self.json, "toml": self.toml, "yaml": self.yaml, "yml": self.yaml}
        read = readers.get("toml" if name == "Pipfile" else name.rpartition(".")[2])
        has_content = re.search(r"^[ \t]*[^#\s]", self.text(name), re.MULTILINE)
        return bool(read and has_content and not read(name))

    def _paths_from(self, first: str) -> Iterator[str]:
        places = range(bisect_left(self._paths, first), len(self._paths))
        return (self._paths[place] for place in places)


def yaml_in(text: str) -> Data:
    """Every scalar is text, so that 3.10 is not 3.1 and the key `on` is not True."""
    return _parsed(_yaml, text)


def _decoded(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n")


@lru_cache(maxsize=32)  # several stacks ask for the same file, and YAML is slow to parse
def _parsed(parse: Callable[[str], object], text: str) -> Data:
    try:
        return Data(parse(text))
    except ValueError, OverflowError, RecursionError, yaml.YAMLError, configparser.Error:
        return Data()


def _yaml(text: str) -> object:
    return yaml.load(text, yaml.BaseLoader)


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}
