"""Titles in the form of Conventional Commits, such as `feat(api): add paging`."""

import re
import textwrap
from collections.abc import Collection, Sequence

from bot.scan.test_files import Role, role_of

TYPES = tuple("feat fix docs test refactor perf style build ci chore revert".split())  # noqa: SIM905
MAX_LENGTH = 90  # commitlint allows 100, and a merge adds the pull request's number

_CONVENTIONAL = re.compile(
    rf"(?P<type>{'|'.join(TYPES)})(?P<scope>\([^()]+\))?(?P<breaks>!?): *(?P<subject>\S.*)",
    re.IGNORECASE,
)
_TYPE_BY_VERB = {
    "fix": "fix fixes fixed bug bugfix hotfix repair correct resolve mend prevent avoid",
    "docs": "document",
    "test": "test",
    "refactor": "refactor rename move extract simplify restructure reorganise reorganize clean",
    "perf": "speed optimise optimize",
    "build": "bump upgrade pin",
    "chore": "bring",  # the task that takes the default branch into a goal's
    "revert": "revert",
}
_FIRST_COMMIT = re.compile(r"(?:initial|first) commit|init", re.IGNORECASE)


def is_conventional(title: str) -> bool:
    return _CONVENTIONAL.fullmatch(title.strip()) is not None


def are_conventional(subjects: Sequence[str]) -> bool:
    """Whether that form is the habit of those who wrote `subjects`."""
    telling = [it for it in subjects if not _FIRST_COMMIT.fullmatch(it)]
    count = sum(map(is_conventional, telling))
    return count > 1 and 2 * count >= len(telling)


def conventional(title: str, offered: str, paths: Collection[str]) -> str:
    """`title` if it has that form, else the one that an agent has `offered`, else one made for it.

    A `!` starts a major release, so only the task's own title may have one.
    """
    title = " ".join(title.split())
    if own := _CONVENTIONAL.fullmatch(title):
        return f"{own['type'].lower()}{own['scope'] or ''}{own['breaks']}: {own['subject']}"
    if agents := _CONVENTIONAL.fullmatch(" ".join(offered.split())):
        return _joined(agents["type"].lower() + (agents["scope"] or ""), agents["subject"])
    return _joined(_type_of(title, paths), title)


def _type_of(title: str, paths: Collection[str]) -> str:
    roles = set(map(role_of, paths))
    if roles == {Role.DOCS}:
        return "docs"
    if Role.TEST in roles and all(it.goes_with_tests for it in roles):
        return "test"
    verb = next(iter(re.findall(r"\w+", title.lower())), "")
    return next((type_ for type_, verbs in _TYPE_BY_VERB.items() if verb in verbs.split()), "feat")


def _joined(prefix: str, subject: str) -> str:
    """As commitlint wants it: no capital at the start, unless of a name, and no full stop."""
    first_word = re.split(r"[ -]", subject)[0].rstrip(":,")
    if first_word.isalpha() and first_word == first_word.capitalize():
        subject = subject[0].lower() + subject[1:]
    room = max(MAX_LENGTH - len(prefix) - 2, MAX_LENGTH // 2)
    fitting = textwrap.wrap(subject.rstrip(". "), room, break_on_hyphens=False) or ["change"]
    return f"{prefix}: {fitting[0]}"
