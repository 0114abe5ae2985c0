"""How a branch has moved on from a commit, or whether a force push has taken that off it."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from bot.core.model.snapshot import Drift
from bot.errors import Unavailable
from bot.github.client import Client, RateLimited, Refusal

MAX_FILES = 300  # that GitHub lists


class _ComparisonFailed(Unavailable):
    """GitHub answered 422 or 5xx, as it does when the diff is too large to generate."""


def lost_among(client: Client, doubts: Iterable[tuple[str, str]]) -> frozenset[tuple[str, str]]:
    """Each is a branch and a commit."""
    return frozenset(pair for pair in sorted(set(doubts)) if not _contains_commit(client, *pair))


def drift_of(client: Client, tip: str, commit: str) -> Drift | None:
    """None if `tip`, which is a branch or a commit, does not contain `commit`."""
    try:
        comparison = _compare_commits(client, commit, tip)
    except _ComparisonFailed:
        return Drift(None) if _contains_commit(client, tip, commit) else None
    if comparison is None or comparison["status"] not in ("ahead", "identical"):
        return None
    files = comparison.get("files")
    if files is None or len(files) >= MAX_FILES:
        return Drift(None)
    names = (it.get(key) for it in files for key in ("filename", "previous_filename"))
    return Drift(frozenset(filter(None, names)))


def _contains_commit(client: Client, tip: str, commit: str) -> bool:
    """Compare with `commit` as the head: that diff is empty if `tip` contains `commit`."""
    try:
        comparison = _compare_commits(client, tip, commit)
    except _ComparisonFailed:
        _compare_commits(client, tip, tip)  # raises in an outage, when an empty diff fails too
        try:
            comparison = _compare_commits(client, tip, commit)  # an outage may just have ended
        except _ComparisonFailed:
            return False
    return comparison is not None and comparison["status"] in ("behind", "identical")


def _compare_commits(client: Client, base: str, head: str) -> Any:
    """Return GitHub's comparison, or None if a commit is purged or they share no history."""
    try:
        return client.get(f"/compare/{quote(base)}...{quote(head)}", per_page=1)
    except RateLimited:
        raise
    except Unavailable as error:
        raise _ComparisonFailed(str(error)) from error
    except Refusal as refusal:
        if refusal.status == HTTPStatus.NOT_FOUND:
            return None
        if refusal.status == HTTPStatus.UNPROCESSABLE_CONTENT:
            raise _ComparisonFailed(str(refusal)) from refusal
        raise
