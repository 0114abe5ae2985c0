"""Beads' `issues.jsonl`: one issue a line, in a tree of epics."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field, TypeAdapter

from bot.plans.files.reading import (
    Entry,
    Reading,
    reading_of,
    require_room_for,
    title_after,
)
from bot.plans.files.words import Progress, plain, progress_of, rank_of
from bot.plans.files.written import Text, Work, Written, from_list, listed, paragraphs
from bot.plans.model import Story

MAX_ANCESTORS = 10

_BLOCKING = ("blocks", "waits-for")
_PARENT = "parent-child"
_NO_WORK = ("message", "mergerequest", "agent", "role", "rig", "convoy", "event", "gate")


def _rank(priority: object) -> int:
    """Beads' 0 is P0."""
    return rank_of(f"P{priority}" if str(priority).isdecimal() else priority)


def _links(value: object) -> list[object]:
    return [it if isinstance(it, dict) else {"id": it} for it in listed(value)]


class _Link(Written):
    target: str = Field(validation_alias=AliasChoices("dependsonid", "id"))
    kind: str = Field("blocks", validation_alias=AliasChoices("type", "dependencytype"))


class _Issue(Work):
    id: str
    issuetype: str = "task"
    priority: Annotated[int, BeforeValidator(_rank)] = _rank(2)
    acceptancecriteria: Text = ""
    dependencies: Annotated[list[_Link], BeforeValidator(_links)] = []

    @cached_property
    def links(self) -> dict[str, list[str]]:
        """By their kind."""
        found: dict[str, list[str]] = {}
        for link in self.dependencies:
            found.setdefault(re.sub(r"[\s_]", "-", link.kind.lower()), []).append(link.target)
        return found

    @property
    def blocked_by(self) -> list[str]:
        return list(dict.fromkeys(it for kind in _BLOCKING for it in self.links.get(kind, [])))

    @property
    def in_full(self) -> str:
        heading = f"It is part of {self.id}: {self.title}"
        return paragraphs(heading, self.description, self.acceptancecriteria, self.other_text)


class _Tree:
    def __init__(self, issues: Mapping[str, _Issue]) -> None:
        self._issues = issues
        self._children: dict[str, list[_Issue]] = {}
        for issue in issues.values():
            for parent in self.ancestors(issue):
                self._children.setdefault(parent.id, []).append(issue)

    def ancestors(self, issue: _Issue) -> list[_Issue]:
        line = {issue.id: issue}
        while len(line) <= MAX_ANCESTORS:
            parent = issue.links.get(_PARENT, [""])[0]
            if parent not in self._issues or parent in line:
                break
            issue = line[parent] = self._issues[parent]
        return list(line.values())[1:]

    def is_only_a_group(self, issue: _Issue) -> bool:
        return plain(issue.issuetype) == "epic" and issue.id in self._children

    def has_work(self, id_: str) -> bool:
        return id_ in self._issues and not self.is_only_a_group(self._issues[id_])

    def status(self, issue: _Issue) -> str:
        """To defer or cancel an epic is to do so to its parts. To delete it is not."""
        for parent in self.ancestors(issue):
            if not parent.is_wanted and parent.status != "tombstone":
                return parent.standing
        return "deleted" if issue.status == "tombstone" else issue.standing

    def is_to_be_built(self, issue: _Issue) -> bool:
        return not issue.is_done and progress_of(self.status(issue)) is not Progress.UNWANTED

    def blockers(self, issue: _Issue) -> list[str]:
        """Its open parts, and what blocks it or anything that it is part of."""
        line = {it.id: it for it in (issue, *self.ancestors(issue))}
        found = self._open_parts(issue.id)
        for part in line.values():
            # People also link an epic and its own parts, which must not block one another.
            related = {*line, *(it.id for it in self._children.get(part.id, []))}
            for id_ in (it for it in part.blocked_by if it not in related):
                found += [id_] if self.has_work(id_) else self._open_parts(id_)
        return list(dict.fromkeys(found))

    def _open_parts(self, id_: str) -> list[str]:
        parts = self._children.get(id_, [])
        return [it.id for it in parts if not (it.is_done or self.is_only_a_group(it))]


def read(records: Mapping[str, object]) -> Reading:
    """`records` are by their places."""
    kinds = {at: it.get("_type") for at, it in records.items() if isinstance(it, dict)}
    others = {at: kind for at, kind in kinds.items() if kind and kind != "issue"}
    notes = [f"The {kind} at {at} is no issue, so it is left out." for at, kind in others.items()]
    found = TypeAdapter(dict[str, _Issue]).validate_python(
        {at: record for at, record in records.items() if at not in others}
    )
    issues = {at: it for at, it in found.items() if plain(it.issuetype) not in _NO_WORK}
    if rest := [it.id for at, it in found.items() if at not in issues]:
        notes.append(f"These are Beads' own records, so they are not built: {', '.join(rest)}.")
    by_id = {issue.id: issue for issue in issues.values()}
    tree = _Tree(by_id)
    if epics := [it.id for it in issues.values() if tree.is_only_a_group(it) and it.is_wanted]:
        notes.append(f"These epics are built through their parts: {', '.join(epics)}.")
    for issue in issues.values():
        missing = [id_ for id_ in issue.blocked_by if id_ not in by_id]
        if missing and not issue.is_done:
            notes.append(
                f"Task {issue.id} does not wait for {', '.join(missing)}, which the file lacks."
            )
    work = {at: issue for at, issue in issues.items() if not tree.is_only_a_group(issue)}
    require_room_for(sum(map(tree.is_to_be_built, work.values())))
    entries = [Entry(_story(issue, tree), at, tree.status(issue)) for at, issue in work.items()]
    return reading_of(title_after(entries), "", entries, notes)


def _story(issue: _Issue, tree: _Tree) -> Story:
    criteria = issue.acceptancecriteria
    items = from_list(criteria, "- [ ] ") or from_list(criteria, "- ") or (criteria,)
    loose_links = (
        f"{kind}: {', '.join(ids)}"
        for kind, ids in issue.links.items()
        if kind not in (*_BLOCKING, _PARENT)
    )
    blockers, background = [], []
    if tree.is_to_be_built(issue):
        blockers, background = tree.blockers(issue), [it.in_full for it in tree.ancestors(issue)]
    elif not issue.is_done:  # its dependants take over what it waited for
        blockers = [id_ for id_ in issue.blocked_by if tree.has_work(id_)]
    return Story(
        id=issue.id,
        title=issue.title,
        description=issue.description,
        acceptance_criteria=tuple(filter(None, items)),
        depends_on=tuple(blockers),
        priority=issue.priority,
        passes=issue.is_done,
        extra=paragraphs(issue.other_text, *loose_links, *background),
    )
