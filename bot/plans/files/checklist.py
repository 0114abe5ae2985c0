"""Every Markdown plan: spec-kit's, OpenSpec's and Kiro's `tasks.md`, and a plain checklist.

Where headings group small steps, a section is a story. Otherwise each task of the top level is.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from bot.plans.files.marks import (
    rank_marked_in,
    rank_of_heading,
    status_in,
    status_marked_in,
    status_of_heading,
    unwanted_status_in,
)
from bot.plans.files.outline import Block, Section, outline_of
from bot.plans.files.reading import Entry, Reading, chained, reading_of, title_after
from bot.plans.files.words import PRIORITIES, Progress, progress_of
from bot.plans.files.written import as_list, paragraphs, title_from
from bot.plans.model import MAX_SUB_ISSUES, Story

_TEST = re.compile(
    r"""^(?:[^\w\n]|_)*
        (?: independent[^\S\n]+tests?(?:[^\S\n]+criteri(?:a|on))? | prueba[ ]independiente
          | teste?[ ]ind[eé]pend[ae]nte? | [独獨]立(?:测试|測試|テスト) | 독립[ ]테스트 )
        (?:[*_]|[^\S\n])* (?:[:\uff1a\u2013\u2014-]|$) (?:[*_]+(?!\w)|\*|[^\S\n])* (.*)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def read(text: str) -> Reading | None:
    """None if `text` has no tasks."""
    lines = text.split("\n")
    root = outline_of(lines)
    series = _numbered_series(root)
    sections = _story_sections(root, series)
    built = set(sections)
    if sections:
        numbered = _with_ids([it for it in series if it in built])
        ranks = _ranks_of(sections)
        entries = [_from_section(it, it in numbered, ranks.get(it) or 1, lines) for it in sections]
        used = [span for section in sections for span in section.spans]
    elif root.tasks:
        entries = list(_from_tasks(root, lines))
        used = [task.lines for task in _top_tasks(root)]
    else:
        return None

    level = max((section.level for section in sections), default=2)
    top = next((it for it in root.walk() if 0 < it.level < level), root)
    title = top.heading.removeprefix("Tasks:").strip() or title_after(entries)
    taken = {line for span in (*used, top.lines) for line in span}
    notes = [
        f"{it.heading!r} (line {it.lines.start + 1}) has no tasks, so it is not built."
        for it in series
        if it not in built and it.label
    ]
    for section in root.walk():
        stray = [it for it in section.blocks if it.is_task and it.lines.start not in taken]
        if not all(task.is_ticked for task in stray):
            notes.append(
                f"The checkboxes from line {stray[0].lines.start + 1} on are in no numbered"
                " section, so the agents read them but do not build them."
            )
    rest = "\n".join(line for number, line in enumerate(lines) if number not in taken)
    overview = re.sub(r"\n{3,}", "\n\n", rest).strip()
    return reading_of(title, overview, chained(entries), notes)


def _numbered_series(root: Section) -> list[Section]:
    """The headings of one level and one label, such as "Phase", that divide the work."""
    found: dict[tuple[int, str, bool], list[Section]] = {}
    for section in root.walk():
        if section.numbered:
            key = (section.level, section.label, section.numbered["number"][0].isdecimal())
            found.setdefault(key, []).append(section)
    found = dict(sorted(found.items()))
    for (_, label, has_digits), series in found.items():
        # spec-kit's phases are its stories, whatever else the file numbers.
        if label == "phase" and has_digits and any(section.tasks for section in series):
            return series
    candidates = [it for it in found.values() if len(it) > 1 or _stands_alone(it[0])]
    if not root.tasks:
        return next((series for series in candidates if series[0].label), [])
    count = len(_top_tasks(root))
    candidates = [it for it in candidates if 2 * sum(len(part.tasks) for part in it) >= count]
    several = (series for series in candidates if sum(bool(it.tasks) for it in series) > 1)
    return next(several, candidates[-1] if candidates else [])


def _with_ids(series: list[Section]) -> set[Section]:
    """All of them, or none if a number comes twice, as in dates or a count that starts again.

    spec-kit's text refers to its phases by number, so there a repeat stays, and is an error.
    """
    numbers = {section.numbered["number"] for section in series if section.numbered}
    return set(series) if len(numbers) == len(series) or series[0].label == "phase" else set()


def _stands_alone(section: Section) -> bool:
    """`## Sprint 1: Login` is a part even if it is the only one. `## Python 3 support` is not."""
    assert section.numbered
    return section.level > 1 and bool(section.numbered["gap"].strip())


def _story_sections(root: Section, series: list[Section]) -> list[Section]:
    """Empty if the tasks are the stories."""
    if not root.tasks:
        return series
    if series:
        members, level = set(series), series[0].level
        return [
            section
            for section in _cut_at(root, level)
            # A section such as "Final Phase" has no number, but its steps have.
            if (section in members and section.tasks) or any(map(_is_step, section.tasks))
        ]
    tasks = _top_tasks(root)
    cuts = [[section for section in _cut_at(root, level) if section.tasks] for level in range(1, 7)]
    cuts = [sections for sections in cuts if 1 < len(sections) <= MAX_SUB_ISSUES]
    if cuts and any(map(_is_step, tasks)) and not any(it.task_id.isdecimal() for it in tasks):
        return cuts[0]
    is_too_long = sum(not task.is_ticked for task in tasks) > MAX_SUB_ISSUES
    return cuts[-1] if cuts and is_too_long else []


def _cut_at(section: Section, level: int) -> Iterator[Section]:
    """The sections of `level`, and what those above it hold before their first such section."""
    if section.level == level:
        yield section
        return
    deeper = [child for child in section.children if child.level > level]
    heading = section.heading or "Before the first phase"
    yield Section(heading, section.level, section.lines, section.blocks, deeper, section.parent)
    for child in section.children:
        if child.level <= level:
            yield from _cut_at(child, level)


def _is_step(task: Block) -> bool:
    return bool(task.task_id) and not task.task_id.isdecimal()


def _top_tasks(root: Section) -> list[Block]:
    return [block for block in root.all_blocks if block.is_task or block.holds_tasks]


def _ranks_of(sections: list[Section]) -> dict[Section, int | None]:
    """Empty unless all are numbered by priority, as `P0` and `Priority 1` are."""
    if any(section.label not in ("p", "priority") for section in sections):
        return {}
    return {section: rank_of_heading(section.heading) for section in sections}


def _from_section(section: Section, is_numbered: bool, rank: int, lines: list[str]) -> Entry:
    line = section.lines.start + 1
    id_, title = f"line-{line}", section.heading
    if is_numbered and (numbered := section.numbered):
        id_ = numbered["number"]
        title = numbered["title"].strip("* ") or f"{numbered['label'] or ''} {id_}".strip()
    # The title lacks the label, which may say more than "Phase" does.
    heading = f"It stands under: {section.heading}" if is_numbered and section.label else ""
    tasks = set(section.tasks)
    if tasks:
        prose = [block for block in section.all_blocks if block not in tasks]
        passes, status = _are_done(section.tasks), _unwanted_status_of(section)
        steps, extra = _steps(section.tasks, passes), _subheadings(section)
    else:  # its subheadings are its steps
        prose, status = section.blocks, _status_of(section.blocks)
        parts = [(_text_of(it, lines), _is_done(it)) for it in section.children]
        passes = _is_done(section) or (bool(parts) and all(done for _, done in parts))
        steps, extra = tuple(_marked(text, done and not passes) for text, done in parts), ""
    story = Story(
        id=id_,
        title=title or id_,
        priority=rank,
        description=paragraphs(*(block.source for block in prose if block.kind != "hr")),
        acceptance_criteria=tuple(test for part in section.walk() for test in _tests_in(part)),
        passes=passes,
        subtasks=steps,
        extra=paragraphs(heading, extra),
    )
    marked = status_marked_in(section.heading) or _status_over(section)
    return Entry(story, f"line {line}", marked or status)


def _from_tasks(root: Section, lines: list[str]) -> Iterator[Entry]:
    groups: list[tuple[Section, Block, list[Block]]] = []
    for section in root.walk():
        for task in (block for block in section.blocks if block.is_task or block.holds_tasks):
            if not task.text:
                continue
            # Kiro often leaves 2.1 unindented below 2.
            if groups and task.task_id.startswith(f"{groups[-1][1].task_id}."):
                groups[-1][2].append(task)
            else:
                groups.append((section, task, []))
    ids = [task.task_id for _, task, _ in groups]
    has_ids = all(ids) and len(set(ids)) == len(ids)
    has_headings = len({section for section, _, _ in groups}) > 1
    ranks = {} if has_ids else {task: _rank_of(task, section) for section, task, _ in groups}
    usual_rank = PRIORITIES["medium"] if any(ranks.values()) else 1
    for number, (section, task, followers) in enumerate(groups, 1):
        nested = [part for part in task.parts if part.is_task or part.holds_tasks]
        in_steps = {line for part in nested for line in part.lines}
        below = textwrap.dedent("\n".join(lines[n] for n in task.lines[1:] if n not in in_steps))
        first = task.text.partition("\n")[0]
        if has_ids:
            first = re.sub(rf"^{re.escape(task.task_id)}[.):]?\s+", "", first)
        # The title may be only the start of a sentence that is long or wrapped.
        is_cut = title_from(first) != first or below[:1].isalnum()
        passes = task.is_ticked and _are_done([task, *followers])
        story = Story(
            id=task.task_id if has_ids else str(number),
            title=title_from(first or below) or f"Task {number}",
            description=f"{first if is_cut else ''}\n{below}".strip(),
            priority=ranks.get(task) or usual_rank,
            passes=passes,
            subtasks=_steps(nested + followers, passes),
            extra=f"It stands under: {section.heading}" if has_headings and section.heading else "",
        )
        place = f"line {task.lines.start + 1}"
        status = status_marked_in(first) or unwanted_status_in(below) or _status_over(section)
        yield Entry(story, place, f"skipped (optional, {place})" if task.is_optional else status)


def _rank_of(task: Block, section: Section) -> int | None:
    ranks = (rank_of_heading(it.heading) for it in section.groups)
    return rank_marked_in(task.text) or next(filter(None, ranks), None)


def _status_over(section: Section) -> str:
    """What a heading such as "Won't do" says of all that stands under it."""
    titles = (it.numbered["title"] if it.numbered else it.heading for it in section.groups)
    return next(filter(None, map(status_of_heading, titles)), "")


def _are_done(tasks: Sequence[Block]) -> bool:
    """Optional tasks hold nothing back, unless there are no others."""
    required = [task for task in tasks if not task.is_optional]
    return all(task.is_ticked for task in required or tasks)


def _steps(tasks: Sequence[Block], story_passes: bool) -> tuple[str, ...]:
    return tuple(
        _marked(
            f"(optional) {task.text}" if task.is_optional else task.text,
            task.is_ticked and not story_passes,
        )
        for task in tasks
        if task.text
    )


def _marked(text: str, is_done: bool) -> str:
    title, newline, details = text.partition("\n")
    return f"{title} (already done){newline}{details}" if is_done else text


def _subheadings(section: Section) -> str:
    """The subtasks are one flat list, so this says which of them each subheading is about."""
    numbers = {task: number for number, task in enumerate(section.tasks, 1)}
    items = []
    for part in list(section.walk())[1:]:
        own = [numbers[block] for block in part.blocks if block in numbers]
        span = f"subtasks {own[0]} to {own[-1]}" if own[1:] else own and f"subtask {own[0]}"
        items.append(f"{part.heading} ({span})" if span else part.heading)
    return f"Its parts:\n{as_list(tuple(items), '- ')}".strip() if items else ""


def _tests_in(section: Section) -> Iterator[str]:
    """What follows each label "Independent Test": the rest of its line, or else a list."""
    if _TEST.match(section.heading):
        yield from _listed_at(section.blocks, 0)
    for index, block in enumerate(section.blocks):
        for label in [] if block.is_task else _TEST.finditer(block.source):
            below = block.source[label.end() :].strip()
            if test := label[1].strip():
                yield test
            elif block.parts:
                yield from _listed_at(block.parts, 0)
            elif below:
                yield below.partition("\n")[0].strip()
            else:
                yield from _listed_at(section.blocks, index + 1)


def _listed_at(blocks: list[Block], start: int) -> list[str]:
    """The paragraph at `start`, or the plain items from there up to the next label."""
    following = list(takewhile(_may_be_a_test, islice(blocks, start, None)))
    if following and following[0].kind == "paragraph":
        return [following[0].source]
    return [it.text for it in takewhile(lambda it: it.kind == "list_item", following) if it.text]


def _may_be_a_test(block: Block) -> bool:
    return not (block.is_task or _TEST.search(block.source))


def _status_of(blocks: list[Block]) -> str:
    return status_in("\n".join(block.source for block in blocks))


def _unwanted_status_of(section: Section) -> str:
    prose = (it for it in section.blocks if it.kind in ("paragraph", "list_item"))
    return unwanted_status_in("\n".join(it.source for it in prose if not it.is_task))


def _is_done(section: Section) -> bool:
    is_ticked = re.search(r"\[[xX]\]|[✅✓✔]", section.heading) is not None
    return is_ticked or progress_of(_status_of(section.blocks)) is Progress.DONE


def _text_of(section: Section, lines: list[str]) -> str:
    end = max(span.stop for span in section.spans)
    return "\n".join([section.heading, *lines[section.lines.stop : end]]).strip()
