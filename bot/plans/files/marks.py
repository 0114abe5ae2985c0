"""The statuses and priorities that people mark on a Markdown task, or on a heading over it.

A mark counts only if it says that the work is not wanted. Checkboxes say what is finished.
"""

import re
from contextlib import suppress

from bot.plans.files.words import Progress, first_phrase, progress_of, rank_of

_STATUS = re.compile(r"^(?:[^\w\n]|_)*status[*_ ]*[:\uff1a](.+)", re.IGNORECASE | re.MULTILINE)

_STRUCK = re.compile(
    r"(?:[^\W\d]+ \d+|[T\d.]+)?[\s*:.)]*~~[^~]+~~[\s*]*(?:\([^()]*\)|[-:\u2013\u2014] .*)?"
)
_FIRST_MARK = re.compile(r"^[\s*_]*[(\[]([^()\[\]]{2,60})[)\]]")
_LAST_MARK = re.compile(r"(?:[(\[]| [-\u2013\u2014] )([^()\[\]\u2013\u2014]{2,60})[)\]]?[\s*]*$")
_ALSO_SUBJECTS = ("deleted", "removed", "duplicate", "rejected")  # as in "List orders (rejected)"
_FIELD = re.compile(r"^[^\S\n]*[-*+][^\S\n]+status.*", re.IGNORECASE | re.MULTILINE)
_GROUP_NOUN = re.compile(r" (?:tasks|items|work|stories|features|ideas)\b", re.IGNORECASE)
_PRIORITY_MARK = re.compile(
    r"\bpriority[*_ ]*[:=][*_ ]*(?P<labelled>[\w-]+)"
    r"|[(\[](?P<bracketed>P\d|critical|urgent|high|medium|low)(?: priority)?[)\]]"
    r"|^[\W_]*(?P<leading>P\d)(?![^\W_])",
    re.IGNORECASE,
)


def status_marked_in(title: str) -> str:
    """It is struck through, or starts or ends with a mark such as `[deferred]`."""
    if _STRUCK.fullmatch(title[:1_000]):
        return "cancelled"
    marks = filter(None, (_FIRST_MARK.match(title[:200]), _LAST_MARK.search(title[-200:])))
    return next(filter(_is_unwanted, (mark[1].strip("*_ ") for mark in marks)), "")


def status_of_heading(heading: str) -> str:
    """As for a title, but the whole of it may be the status: `Won't do`, `Deferred tasks`."""
    whole = _as_a_mark(heading)
    is_one_phrase = not re.search(r"[\d:]", whole.partition("(")[0])  # not `Skip 2 steps`
    return whole if is_one_phrase and _is_unwanted(whole) else status_marked_in(heading)


def status_in(text: str) -> str:
    """What follows its first label `Status:`."""
    label = _STATUS.search(text)
    return label[1].strip("*_ ") if label else ""


def unwanted_status_in(text: str) -> str:
    """In code or a plain bullet, `status: cancelled` may be a field of what is to be built."""
    status = status_in(_FIELD.sub("", text.partition("```")[0]))
    return status if progress_of(status) is Progress.UNWANTED else ""


def _is_unwanted(mark: str) -> bool:
    return progress_of(mark) is Progress.UNWANTED and first_phrase(mark) not in _ALSO_SUBJECTS


def rank_marked_in(text: str) -> int | None:
    for mark in _PRIORITY_MARK.finditer(text[:2_000]):
        with suppress(ValueError):
            return rank_of(mark["labelled"] or mark["bracketed"] or mark["leading"])
    return None


def rank_of_heading(heading: str) -> int | None:
    """As for a task, but the whole of it may be the priority: `High priority`, `Nice to have`."""
    whole = _as_a_mark(heading)
    if not re.match(r"[\W_]*(?:\d|P\d\w)", whole):  # `2027` and `P2P sync` are none
        with suppress(ValueError):
            return rank_of(whole)
    return rank_marked_in(heading)


def _as_a_mark(heading: str) -> str:
    """Empty if its first word only starts a list of subjects, as in `Skip & resume`."""
    text = _GROUP_NOUN.sub("", heading[:200]).strip("*_: ")
    return "" if re.match(r"\W*[^\W\d]+ ?[+&,]", text) else text
