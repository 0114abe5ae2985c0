"""The output of `git diff`, file by file."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

MAX_LINE_LENGTH = 300  # the rest is not read, which bounds the work of every pattern

_COMMENT = re.compile(r"\s*(?:#(?!!?\[)|//|/\*|\* )")
_STRING = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_RENAME = re.compile(r"^rename from (.*)\nrename to (.*)", re.MULTILINE)


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    created: bool
    deleted: bool
    only_renamed: bool
    all_lines: tuple[str, ...]  # with their signs; a line with "@" stands between two hunks

    @cached_property
    def lines(self) -> list[str]:
        """With their signs, and without comments."""
        return [line for line in self.all_lines if not _COMMENT.match(line, 1)]

    def signed(self, signs: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in signs]

    def gained(self, pattern: re.Pattern[str], *, with_comments: bool = False) -> list[str]:
        """Lines that match and are new, not merely moved or indented."""
        lines = self.all_lines if with_comments else self.lines
        found = [line for line in lines if line[0] in "+-" and pattern.search(line[1:])]
        removed = Counter(line[1:].strip() for line in found if line[0] == "-")
        added = Counter(line[1:].strip() for line in found if line[0] == "+")
        return list(added - removed)

    def gained_code(self, pattern: re.Pattern[str]) -> list[str]:
        """As `gained`, but not within a string, such as a script that a test writes."""
        return [line for line in self.gained(pattern) if pattern.search(_STRING.sub('""', line))]


def files_in(diff: str) -> Iterator[FileDiff]:
    for section in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]:
        header, _, hunks = section.partition("\n@@")
        old_path, path = _paths(header)
        lines = (line[:MAX_LINE_LENGTH].rstrip("\r") for line in hunks.split("\n")[1:])
        yield FileDiff(
            path=path,
            old_path=old_path,
            created="\nnew file mode" in header,
            deleted="\ndeleted file mode" in header,
            only_renamed="\nsimilarity index 100%" in header and "\nnew mode" not in header,
            all_lines=tuple(filter(None, lines)),
        )


def about(file: FileDiff, claim: str, evidence: Iterable[str]) -> str:
    """A sentence that quotes the first of the evidence. It is empty if there is none."""
    quotes = [f"`{text.strip()[:100]}`" for text in dict.fromkeys(evidence)]
    more = f" and {len(quotes) - 3} more" if len(quotes) > 3 else ""
    path = file.path[-MAX_LINE_LENGTH:]
    return f"{path} {claim}: {', '.join(quotes[:3])}{more}." if quotes else ""


def _paths(header: str) -> tuple[str, str]:
    """The old and the new. A name may hold spaces, so the first line is cut in the middle."""
    if rename := _RENAME.search(header):
        return _unquoted(rename[1]), _unquoted(rename[2])
    both = header.partition("\n")[0]
    path = _unquoted(both[: len(both) // 2]).removeprefix("a/")
    return path, path


def _unquoted(name: str) -> str:
    """Git writes a name with odd characters as a string of C."""
    if not name.startswith('"'):
        return name
    as_bytes = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1")
    return as_bytes.decode(errors="replace")
