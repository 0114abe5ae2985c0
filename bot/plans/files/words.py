"""Statuses and priorities, however people write them."""

import re
import unicodedata
from enum import Enum, auto

PRIORITIES = {"critical": 1, "high": 2, "medium": 3, "low": 4}

_RANKS = {
    word: rank
    for rank, words in {
        1: "critical urgent blocker highest immediate",
        2: "high must musthave important major",
        3: "medium med mid normal moderate should shouldhave",
        4: "low minor could couldhave nicetohave optional",
        5: "lowest trivial backlog",
    }.items()
    for word in words.split()
}


class Progress(Enum):
    OPEN = auto()
    DONE = auto()
    UNWANTED = auto()
    UNKNOWN = auto()


_PROGRESS = {
    word: progress
    for progress, words in {
        Progress.OPEN: (
            "open todo pending new ready planned backlog draft queued notstarted started active"
            " inprogress doing wip review inreview testing blocked hooked failed failing"
            " incomplete notdone false no"
        ),
        Progress.DONE: (
            "done complete completed closed finished implemented merged shipped resolved fixed"
            " verified pass passed passes passing true yes x"
        ),
        Progress.UNWANTED: (
            "cancelled canceled deferred postponed skip skipped dropped abandoned rejected"
            " obsolete superseded duplicate wontdo wontfix outofscope deleted removed tombstone"
        ),
    }.items()
    for word in words.split()
}

_IN_PART = re.compile(r"\b(?:partial|partly|in part|mostly|almost|except|\d\d?\s?%)", re.IGNORECASE)


def plain(key: str) -> str:
    """`depends_on`, `dependsOn` and `Depends on` are one key."""
    return re.sub(r"[\s_-]", "", key).lower()


def progress_of(status: str) -> Progress:
    if word := first_phrase(status):
        progress = _PROGRESS.get(word, Progress.UNKNOWN)
        is_in_doubt = progress is Progress.DONE and _IN_PART.search(status)
        return Progress.UNKNOWN if is_in_doubt else progress
    if status == "1" or re.search("[✅✓✔☑]", status):
        return Progress.DONE
    return Progress.UNKNOWN if status.strip("0") else Progress.OPEN


def rank_of(priority: object) -> int:
    """A number counts as it is. P0 is as urgent as `critical`, P1 as `high`, and so on."""
    text = unicodedata.normalize("NFKC", str(int(priority) if priority is True else priority))
    if number := re.match(r"[^\w-]*(?:(p)[ -]?|prio\w*\W*)?(-?\d{1,18})", text, re.IGNORECASE):
        return int(number[2]) + 1 if number[1] else int(number[2])
    phrase = first_phrase(text).removeprefix("very").replace("priority", "")
    if phrase not in _RANKS:
        raise ValueError(
            f"{text[:40]!r} is no priority. Write an integer, P0 to P4, {', '.join(PRIORITIES)}"
        )
    return _RANKS[phrase]


def first_phrase(text: str) -> str:
    """`✅ Done (in May)` is `done`, and `Won't fix` is `wontfix`."""
    text = re.sub("['\u2019]", "", unicodedata.normalize("NFKC", text[:200]))
    phrase = re.search(r"[^\W\d]+(?:[ -][^\W\d]+)*", text)
    return plain(phrase[0]) if phrase else ""
