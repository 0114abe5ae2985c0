"""Find what writers have said to the factory outside the places that its active goals read."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from pydantic import BaseModel

from bot.core.model.brief import Brief
from bot.core.model.commands import command_in, own_words
from bot.core.model.errand import Past, Talk
from bot.core.model.goal import Goal
from bot.core.model.ledger import HEARS_FOR, Ledger
from bot.core.model.progress import Progress
from bot.core.model.snapshot import Comment
from bot.github import queries
from bot.github.client import Client
from bot.github.markers import is_own, text_of
from bot.github.nodes import Actor, Page, RestUser, ReviewedPull, ReviewNode
from bot.github.reading import Reader, comment_of, watched_pull_requests
from bot.github.reviews import key_of, may_say_something

MAX_LOOKED_AT = 100  # the newest; each comment for the factory wakes it, so it is among them
MAX_NEW_A_PASS = 10


class _Listed(BaseModel):
    id: int
    body: str = ""
    user: RestUser | None
    created_at: datetime
    issue_url: str
    html_url: str


@dataclass(frozen=True, kw_only=True)
class _Said:
    """A comment, or a review of a merged pull request."""

    key: str
    place: int
    is_on_a_pull_request: bool
    at: datetime
    by: Actor | None
    body: str
    original: _Listed | ReviewNode


@dataclass(frozen=True)
class Elsewhere:
    on_merged_work: dict[int, list[Comment]]  # by active goal, which no longer reads those places
    errands: dict[int, Goal]  # new records, whose own reading then finds the comments


def listen_elsewhere(
    reader: Reader,
    late_reviews: Any,
    summary_of: Callable[[int], Progress],
    spoken_for: Collection[int],
) -> Elsewhere:
    """`late_reviews` answers the query of that name.

    `spoken_for` are issues that are about to become goals or tasks.
    """
    ledger, now = reader.ledger, reader.client.clock.now()
    found, summary_of = Elsewhere({}, {}), cache(summary_of)
    since = now - HEARS_FOR

    def find_finished_goal(number: int) -> int | None:
        return ledger.finished_goal_at(number) or _goal_of_release_1(ledger, number, summary_of)

    every = list(_comments(reader.client, since))
    for pull in _list_merged_pulls(reader.client, late_reviews, since):
        is_known = _merged_work_at(ledger, pull.number)[0] is not None
        if pull.reviews.nodes and (is_known or find_finished_goal(pull.number)):
            every += _read_reviews(reader.client, pull)
    for said in _unheard(every, ledger, since):
        place = said.place
        goal, task = _merged_work_at(ledger, place)
        finished = find_finished_goal(place)
        if not goal and (place in spoken_for or not _is_for_us(said, ledger, finished)):
            continue
        if not (writer := reader.trust.writer(said.by)):
            continue
        if goal:
            comments = _read(reader, said, task, writer)
            found.on_merged_work.setdefault(goal.number, []).extend(comments)
        elif place not in found.errands and len(found.errands) < MAX_NEW_A_PASS:
            summary = summary_of(finished) if finished else None
            found.errands[place] = _talk_about(said, writer, summary, now)
    return found


def _comments(client: Client, since: datetime) -> Iterator[_Said]:
    order = {"sort": "created", "direction": "desc", "since": f"{since:%Y-%m-%dT%H:%M:%SZ}"}
    listed = islice(client.list("/issues/comments", **order), MAX_LOOKED_AT)
    for comment in reversed(list(map(_Listed.model_validate, listed))):
        yield _Said(
            key=f"comment/{comment.id}",
            place=int(comment.issue_url.rpartition("/")[2]),
            is_on_a_pull_request="/pull/" in comment.html_url.rpartition(client.repository)[2],
            at=comment.created_at,
            by=comment.user.actor if comment.user else None,
            body=comment.body,
            original=comment,
        )


def _list_merged_pulls(client: Client, response: Any, since: datetime) -> list[ReviewedPull]:
    """The merged pull requests updated at or after `since`. `response` is their first page."""
    if not isinstance(response, dict):
        return []
    page = Page[ReviewedPull].model_validate(response)
    pulls = queries.whole(
        client, queries.MERGED_PULLS, page, until=lambda pull: pull.updated_at < since
    )
    return [pull for pull in pulls if pull.updated_at >= since]


def _read_reviews(client: Client, pull: ReviewedPull) -> Iterator[_Said]:
    field = queries.select_pull_request(pull.number)
    for review in queries.whole(client, queries.REVIEWS, pull.reviews, field):
        if review.submitted_at and may_say_something(review):
            yield _Said(
                key=key_of(review),
                place=pull.number,
                is_on_a_pull_request=True,
                at=review.submitted_at,
                by=review.author,
                body=review.body,
                original=review,
            )


def _unheard(every: list[_Said], ledger: Ledger, since: datetime) -> Iterator[_Said]:
    """Oldest first."""
    read = set(_places_read(ledger))
    heard = {*ledger.heard, *(key for goal in ledger.goals.values() for key in goal.heard)}
    for said in sorted(every, key=lambda it: it.at):
        if said.at >= since and not (said.key in heard or said.place in read or is_own(said.body)):
            yield said


def _read(reader: Reader, said: _Said, about: int, writer: str) -> Iterable[Comment]:
    if isinstance(said.original, ReviewNode):
        return reader.reviews.as_talk([said.original], said.place, about)
    return [comment_of(said.original.id, said.body, said.place, about, said.at, writer)]


def _talk_about(said: _Said, writer: str, finished: Progress | None, now: datetime) -> Goal:
    past = Past.of(finished) if finished else None
    return Goal(
        number=said.place,
        errand=Talk(is_on_a_pull_request=said.is_on_a_pull_request, past=past),
        brief=Brief(title=""),
        brief_is_stale=True,
        owner=writer,
        started_at=now,
        listens_from=said.at,
        # A command vouches for the text. Thanks on a finished goal do not, for edits since.
        vouched_at=finished.status.started_at if finished else said.at,
    )


def _goal_of_release_1(
    ledger: Ledger, place: int, summary_of: Callable[[int], Progress]
) -> int | None:
    """Only its summary names its tasks and pull requests."""
    older = (number for number in ledger.finished if number not in ledger.ended)
    return next((it for it in older if Past.of(summary_of(it)).task_at(place)), None)


def _places_read(ledger: Ledger) -> Iterator[int]:
    for goal in ledger.goals.values():
        yield from (goal.number, *goal.tasks, *watched_pull_requests(goal))


def _merged_work_at(ledger: Ledger, place: int) -> tuple[Goal | None, int]:
    for goal in ledger.goals.values():
        for task, pull_request in goal.pull_requests.items():
            if pull_request == place:
                return goal, task
    return None, place


def _is_for_us(said: _Said, ledger: Ledger, finished: int | None) -> bool:
    if not finished:
        return command_in(own_words(text_of(said.body))) is not None
    ended = ledger.ended.get(finished)
    return said.at >= (ended.since if ended else ledger.finished[finished])
