"""The structure of a Markdown plan: its headings, its tasks and the prose between them."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

MAX_LINES = 10_000

_PARSER = MarkdownIt().disable("inline")
_BULLET = r"[^\S\n]*(?:[-*+]|\d{1,9}[.)])\s+"
_BARE_BOX = r"(?=\[[ xX]\] )"  # typed without its bullet
# Kiro marks a task in progress with `-` or `~`, and an optional one with a star after the box.
_CHECKBOX = re.compile(
    rf"^(?:{_BULLET}|{_BARE_BOX})\[(\s?|[-~/>!?xX✓✔✅])\](\\?\*(?=\s))?(?![(\[:])\s*", re.M
)
_TICKS = set("xX✓✔✅")
_LINE_START = re.compile(r"\s*(?:#+|[-*+]|\d{1,9}[.)])?\s*")
_FRONT_MATTER = re.compile(r"---\n[\w-]+:.*?\n---(?=\n)", re.S)
# "Phase 2: Login", "2. Login", "Étape B - Login", "第二阶段"
_NUMBERED = re.compile(
    r"""[\W_]* (?:x\]\W*)?
        (?P<label> (?:[^\W\d_]{1,20}\s)?? [^\W\d_]{1,20}? )?? [\s\#-]{0,3}
        (?P<number> \d+(?:\.\d+)*[a-zA-Z]?(?![a-zA-Z\d]) | (?<=\s)(?:[IVX]+|[A-Z])(?=[:.]|\s[^\w\s])
                  | (?<=[第段])[一二三四五六七八九十]+ )
        (?:阶段|階段|段階|단계)?
        (?P<gap> [\s*:.)、\uff1a\u2013\u2014-]* ) (?P<title> .* )""",
    re.VERBOSE,
)
_TASK_ID = re.compile(r"[\W_]*(T\d+[a-z]?|\d+(?:\.\d+)+|\d+(?=[.)]\s))[.):]?")


@dataclass(eq=False)
class Block:
    """A list item with all that is nested in it, or any other block of the top level."""

    kind: str
    lines: range
    source: str
    parts: list[Block] = field(default_factory=list)  # the items nested in an item

    @cached_property
    def _box(self) -> re.Match[str] | None:
        return _CHECKBOX.match(self.source) if self.kind == "list_item" else None

    @property
    def is_task(self) -> bool:
        return self._box is not None

    @property
    def holds_tasks(self) -> bool:
        return any(part.is_task or part.holds_tasks for part in self.parts)

    @property
    def is_optional(self) -> bool:
        return bool(self._box and self._box[2])

    @property
    def is_ticked(self) -> bool:
        """Its own box is, and so is each in it that is not optional."""
        boxes = _CHECKBOX.findall(self.source)
        is_own_open = self._box and self._box[1] not in _TICKS
        return not is_own_open and all(mark in _TICKS or star for mark, star in boxes)

    @cached_property
    def text(self) -> str:
        """An item without its bullet and its box."""
        start = self._box or re.match(_BULLET, self.source)
        first, _, rest = self.source[start.end() if start else 0 :].partition("\n")
        return f"{first.strip()}\n{textwrap.dedent(rest)}".strip()

    @property
    def task_id(self) -> str:
        """`T012`, `2` or `2.1`, if its text starts with one."""
        found = _TASK_ID.match(self.text)
        return found[1] if found else ""


@dataclass(eq=False)
class Section:
    heading: str
    level: int
    lines: range  # of the heading
    blocks: list[Block] = field(default_factory=list)  # up to the next heading of any level
    children: list[Section] = field(default_factory=list)
    parent: Section | None = field(default=None, repr=False)

    @cached_property
    def numbered(self) -> re.Match[str] | None:
        """The heading's `label`, `number`, `gap` and `title`."""
        return _NUMBERED.match(self.heading)

    @property
    def label(self) -> str:
        return (self.numbered["label"] or "").casefold() if self.numbered else ""

    def walk(self) -> Iterator[Section]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def groups(self) -> list[Section]:
        """Itself and the sections around it, nearest first, but none that is the whole file."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return [it for it in line if len(it.all_blocks) < len(line[-1].all_blocks)]

    @property
    def spans(self) -> list[range]:
        """The lines of its headings and its blocks, at any depth."""
        return [part.lines for part in self.walk()] + [block.lines for block in self.all_blocks]

    @cached_property
    def all_blocks(self) -> list[Block]:
        return [block for section in self.walk() for block in section.blocks]

    @cached_property
    def tasks(self) -> list[Block]:
        """Its checkboxes, or else the plain items that have checkboxes under them."""
        boxes = [block for block in self.all_blocks if block.is_task]
        return boxes or [block for block in self.all_blocks if block.holds_tasks]


def outline_of(lines: list[str]) -> Section:
    """The whole document, as a section without a heading."""
    if len(lines) > MAX_LINES:
        raise ValueError(f"The file is over the limit of {MAX_LINES:,} lines.")
    text = "\n".join(map(_as_strict_markdown, lines))
    if front := _FRONT_MATTER.match(text):  # its closing line would make it a heading
        text = "\n" * front[0].count("\n") + text[front.end() :]
    path = [Section("", 0, range(0))]
    for node in SyntaxTreeNode(_PARSER.parse(text)).children:
        if node.type == "heading":
            section = Section(node.children[0].content, int(node.tag[1]), _lines_of(node))
            path = [above for above in path if above.level < section.level]
            section.parent = path[-1]
            path[-1].children.append(section)
            path.append(section)
        else:
            nodes = node.children if node.type.endswith("_list") else [node]
            path[-1].blocks += (_block(it, lines) for it in nodes)
    return path[0]


def _as_strict_markdown(line: str) -> str:
    """Markdown takes only an ASCII space after `##` or `-`. Editors put in others, or none."""
    line = _LINE_START.sub(lambda start: re.sub(r"[^\S\t]", " ", start[0]), line, count=1)
    line = re.sub(f"^{_BARE_BOX}", "- ", line)
    return re.sub(r"^(#{2,6})(?=[^\s#])", r"\1 ", line)


def _lines_of(node: SyntaxTreeNode) -> range:
    return range(*node.map or (0, 0))


def _block(node: SyntaxTreeNode, lines: list[str]) -> Block:
    span = _lines_of(node)
    lists = (child for child in node.children if child.type.endswith("_list"))
    parts = [_block(item, lines) for nested in lists for item in nested.children]
    return Block(node.type, span, "\n".join(lines[span.start : span.stop]).strip(), parts)
