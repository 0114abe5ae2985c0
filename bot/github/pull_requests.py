"""Read how pull requests stand: before the merge, in GitHub's queue, and once they have landed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bot.config import Config
from bot.core.model.ledger import Ledger
from bot.core.model.outbox import Key
from bot.core.model.snapshot import (
    Base,
    Ejection,
    LandedCi,
    PullRequest,
    Settings,
)
from bot.core.model.task import Enqueued
from bot.github import queries
from bot.github.batches import Part
from bot.github.ci import read_checks, read_commit_checks, with_runs, without_ignored
from bot.github.client import Client
from bot.github.markers import is_own
from bot.github.nodes import Commit, EjectionNode, Page, PullRequestNode, ReviewNode
from bot.scan.outgoing import incoming


def base_of(client: Client, branch: str, commit: Commit) -> Base:
    parent = next((it.oid for it in commit.parents.nodes), None)
    return Base(branch, commit.oid, commit.tree.oid, read_commit_checks(client, commit), parent)


def pull_request_of(client: Client, node: PullRequestNode) -> PullRequest:
    field = queries.select_pull_request(node.number)
    threads = queries.whole(client, queries.THREADS, node.review_threads, field)
    labels = queries.whole(client, queries.LABELS, node.labels, field)
    reviews = queries.whole(client, queries.REVIEWS, node.reviews, field)
    merge = node.merge_commit if node.state == "MERGED" else None
    return PullRequest(
        state=node.state,
        base_branch=node.base_ref_name,
        head=node.head_ref_oid,
        title=incoming(node.title),
        body_is_ours=is_own(node.body) and node.editor in (None, node.author),
        draft=node.is_draft,
        merge_state=node.merge_state_status,
        lacks_review=node.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"),
        open_threads=sum(not thread.is_resolved for thread in threads),
        needs_queue=node.is_merge_queue_enabled,
        in_queue=node.is_in_merge_queue,
        ci=read_checks(client, node.status_check_rollup, field),
        id=node.id,
        labels=frozenset(label.name for label in labels),
        objectors=_objectors(reviews) if node.review_decision == "CHANGES_REQUESTED" else (),
        landed=base_of(client, node.base_ref_name, merge) if merge else None,
    )


def _objectors(reviews: list[ReviewNode]) -> tuple[str, ...]:
    """A reviewer's last verdict outlasts their comments."""
    verdicts = {
        f"{it.author.login}[bot]" if it.author.kind == "Bot" else it.author.login: it.state
        for it in reviews
        if it.author and it.state not in ("COMMENTED", "PENDING")
    }
    return tuple(login for login, state in verdicts.items() if state == "CHANGES_REQUESTED")


def in_full(client: Client, number: int, pull: PullRequest, settings: Settings) -> PullRequest:
    """With what only REST tells, for one that could land."""
    if settings.has_ci:
        pull = replace(pull, ci=with_runs(client, pull.head, pull.ci))
    if pull.merge_state == "UNKNOWN":  # this request is what has GitHub work it out
        fresh = client.get(f"/pulls/{number}")
        if fresh["head"]["sha"] == pull.head:
            pull = replace(pull, merge_state=fresh["mergeable_state"].upper())
    return pull


def gone_from_the_queue(ledger: Ledger, pulls: Mapping[int, PullRequest]) -> Iterator[int]:
    for goal in ledger.goals.values():
        for task in goal.tasks.values():
            number = task.pull_request_number
            pull = pulls.get(number or 0) if isinstance(task.stage, Enqueued) else None
            if number and pull and pull.state == "OPEN" and not pull.in_queue:
                yield number


def ejection_of(client: Client, number: int, config: Config) -> Ejection | None:
    answer = client.query(queries.ejections(number))["pullRequest"]["timelineItems"]
    for event in Page[EjectionNode].model_validate(answer).nodes:
        checks = read_commit_checks(client, event.before_commit) if event.before_commit else ()
        return Ejection(event.created_at, without_ignored(checks, config), event.reason)
    return None


def landings(ledger: Ledger) -> dict[int, Part]:
    """By task: those on whose commit CI is watched, or is about to be."""
    return {
        task.number: queries.landed_ci(task.pull_request_number)
        for goal in ledger.goals.values()
        for task in goal.tasks.values()
        if task.pull_request_number
        if task.base_watch
        or isinstance(task.stage, Enqueued)
        or goal.outbox.claim_on(Key.merge(task.number))
    }


def landed_ci_of(client: Client, answer: Any, config: Config) -> LandedCi | None:
    if not (isinstance(answer, dict) and answer["mergeCommit"]):
        return None
    commit = Commit.model_validate(answer["mergeCommit"])
    before = tuple(run for it in commit.parents.nodes for run in read_commit_checks(client, it))
    own = read_commit_checks(client, commit)
    if {it.name for it in before if it.run_id} - {it.name for it in own}:
        own = with_runs(client, commit.oid, own)  # its workflows may be waiting for a runner
    return LandedCi(without_ignored(own, config), without_ignored(before, config))
