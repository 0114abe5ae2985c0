"""From the tasks that a reader found to the plan that is built, with notes on the difference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from bot.plans.files.words import Progress, progress_of
from bot.plans.model import MAX_SUB_ISSUES, Plan, Story

UNTITLED = "Untitled plan"
MAX_STORY = 60_000  # characters; about what the body of an issue holds
MAX_OVERVIEW = 40_000  # characters; it is part of every prompt


@dataclass(frozen=True)
class Entry:
    """A task as its file has it."""

    story: Story
    place: str
    status: str = ""

    @property
    def is_wanted(self) -> bool:
        return self.story.passes or progress_of(self.status) is not Progress.UNWANTED


@dataclass(frozen=True)
class Reading:
    plan: Plan
    places: list[str]  # where each story stands in the file
    notes: list[str]  # what was left out, or may be read otherwise than it was meant


def reading_of(
    title: str, overview: str, entries: Sequence[Entry], notes: Sequence[str] = ()
) -> Reading:
    notes = [*notes, *filter(None, map(_note_on_status, entries))]
    kept = [entry for entry in entries if entry.is_wanted]
    unwanted = {entry.story.id for entry in entries if not entry.is_wanted}
    if (excess := len(kept) - MAX_SUB_ISSUES) > 0:
        finished = [entry.place for entry in kept if entry.story.passes]
        require_room_for(len(kept) - len(finished))
        oldest = set(finished[:excess])
        kept = [entry for entry in kept if entry.place not in oldest]
        notes.append(
            f"A plan holds {MAX_SUB_ISSUES} stories, so the first {excess} of the finished ones"
            " are left out."
        )
    # If an id is used twice, a dependency on it is on the task that is kept.
    ids = {entry.story.id for entry in kept}
    left_out = {it.story.id: it.story for it in entries if it.story.id not in ids}
    stories = []
    for entry in kept:
        blockers, passed_over = _blockers(entry.story, left_out)
        stories.append(entry.story.model_copy(update={"depends_on": blockers}))
        skipped = [id_ for id_ in passed_over if id_ in unwanted]
        if skipped and not entry.story.passes:
            notes.append(
                f"Task {entry.story.id} is built without waiting for {', '.join(skipped)}."
            )
    notes += (
        f"Task {story.id} is too long for an issue, so its end is cut off. Split it."
        for story in stories
        if not story.passes and _length_of(story) > MAX_STORY
    )
    if len(overview) > MAX_OVERVIEW:
        notes.append(
            f"The agents get only the first {MAX_OVERVIEW:,} characters of the text outside the"
            f" tasks. They do not get it from {overview[MAX_OVERVIEW:][:60]!r} on."
        )
    plan = Plan(title=title, stories=tuple(stories), overview=overview[:MAX_OVERVIEW].strip())
    return Reading(plan, [entry.place for entry in kept], notes)


def title_after(entries: Sequence[Entry]) -> str:
    """For a file that has none. It stays the same while tasks are ticked off."""
    titles = [entry.story.title for entry in entries] or [UNTITLED]
    return f"{titles[0][:100]}, and {len(titles) - 1} more" if titles[1:] else titles[0]


def require_room_for(unfinished: int) -> None:
    if unfinished > MAX_SUB_ISSUES:
        raise ValueError(
            f"The plan has {unfinished} stories; the limit is {MAX_SUB_ISSUES}. Split the file."
        )


def chained(entries: Sequence[Entry]) -> list[Entry]:
    """A file with no dependency field was written for a serial loop, so its order matters."""
    stories = sorted((it.story for it in entries if it.is_wanted), key=lambda it: it.priority)
    ids = dict.fromkeys(story.id for story in stories)
    before = {later: (earlier,) for earlier, later in pairwise(ids)}
    return [
        replace(it, story=it.story.model_copy(update={"depends_on": before.get(it.story.id, ())}))
        for it in entries
    ]


def _length_of(story: Story) -> int:
    texts = (story.description, story.extra, *story.subtasks, *story.acceptance_criteria)
    return sum(map(len, texts))


def _note_on_status(entry: Entry) -> str | None:
    if not entry.is_wanted:
        return f"Task {entry.story.id} is {entry.status.lower()}, so it is not built."
    task, status, progress = f"Task {entry.story.id}", entry.status, progress_of(entry.status)
    if entry.story.passes:
        if status and progress is Progress.OPEN:
            return f"{task} has the status {status!r}, but is marked as done, so it is not built."
    elif progress is Progress.DONE:
        return f"{task} has the status {status!r}, but does not pass, so it is built."
    elif progress is Progress.UNKNOWN:
        return f"{task} has the unknown status {status!r}, so it is built."
    return None


def _blockers(story: Story, left_out: Mapping[str, Story]) -> tuple[tuple[str, ...], list[str]]:
    """The stories that `story` waits for, through any that are left out, and those."""
    blockers: dict[str, None] = {}
    passed_over: dict[str, None] = {}
    dependants = [story]
    for dependant in dependants:
        for id_ in dependant.depends_on:
            if id_ not in left_out:
                blockers[id_] = None
            elif id_ not in passed_over:
                passed_over[id_] = None
                dependants.append(left_out[id_])
    return tuple(blockers), list(passed_over)
