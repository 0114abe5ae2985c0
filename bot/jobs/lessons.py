"""Which lessons an agent is given."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from pathspec import GitIgnoreSpec

from bot.core.model.lesson import Lesson

MAX_SIZE = 4_000  # characters, of all that one agent gets


def applying(
    lessons: Sequence[Lesson], files: Collection[str], touched: Collection[str] = ()
) -> tuple[Lesson, ...]:
    """Those about the `touched` paths, or about any of the `files` if those are not known.

    If they are too many, the newest stay, and those with paths before the general ones.
    """
    found = [it for it in reversed(lessons) if not it.paths or matches(it.paths, touched or files)]
    chosen, size = [], 0
    for lesson in sorted(found, key=lambda it: bool(touched) and not it.paths):
        size += len(lesson.text) + sum(map(len, lesson.paths))
        if size <= MAX_SIZE:
            chosen.append(lesson)
    return tuple(sorted(chosen, key=lambda it: it.number))


def lapsed(lessons: Sequence[Lesson], files: Collection[str]) -> tuple[int, ...]:
    return tuple(it.number for it in lessons if it.paths and not matches(it.paths, files))


def matches(patterns: Sequence[str], paths: Collection[str]) -> bool:
    with suppress(ValueError):  # a model wrote them
        return any(map(GitIgnoreSpec.from_lines(patterns).match_file, paths))
    return False
