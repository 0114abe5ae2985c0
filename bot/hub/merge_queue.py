"""Asynchronous merges, and the merge queue that they can lead to."""

import uuid
from datetime import timedelta
from typing import Literal, cast

from bot.errors import FactoryError
from bot.frozen import Frozen
from bot.hub import checks, commits, gates, issues, pulls, rules
from bot.hub.access import Actor, Visit
from bot.hub.refusals import Json, Refusal, not_found, refuse_violations
from bot.hub.state import Grant, Issue, MergeMethod, MergeResult, Pull, QueueExit
from bot.hub.store import Store

QUEUE_BOT = "github-merge-queue[bot]"
RESULT_LIFE = timedelta(hours=24)


class Request(Frozen):
    sha: str | None = None
    merge_action: Literal["default", "direct_merge", "merge_queue"] = "default"
    merge_method: MergeMethod | None = None
    commit_title: str | None = None
    commit_message: str | None = None
    bypass_rules: bool = False


def request(visit: Visit, number: int, how: Request) -> tuple[Json, int]:
    """The answer and its status. The work is done at once, but only `result` tells how it went."""
    issue, pull = visit.pull(number)
    visit.need_write("contents", hidden=True)
    if pull.merge:
        return _shown("merged", "Pull request is already merged.", sha=pull.merge.commit), 200
    if issue.state == "closed" or pull.draft:
        why = "closed" if issue.state == "closed" else "still a draft"
        return _shown("failed", f"Pull request is {why}."), 400
    if pull.queue_ticket:
        return _shown("enqueued", "Pull request is already in the merge queue."), 200
    key = str(uuid.uuid4())
    pending = _shown(
        "pending",
        "Merge request enqueued.",
        uuid=key,
        merge_method=how.merge_method or "default",
        merge_action=how.merge_action,
        expected_head_sha=how.sha or pull.head_commit,
    )
    try:
        outcome = _carry_out(visit.bypassing() if how.bypass_rules else visit, issue, pull, how)
    except Refusal as refusal:
        outcome = _shown("failed", str(refusal))
    pull.merge_results[key] = MergeResult(shown=outcome, at=visit.store.now())
    return pending, 202


def result(visit: Visit, number: int, key: str) -> Json:
    visit.need_read("contents")
    found = visit.pull(number)[1].merge_results.get(key)
    if found is None or visit.store.now() > found.at + RESULT_LIFE:
        raise not_found()
    return found.shown


def _shown(status: str, message: str, **details: str) -> Json:
    return {"status": status, "details": {"message": message, **details}}


def _carry_out(visit: Visit, issue: Issue, pull: Pull, how: Request) -> Json:
    has_queue = gates.has_queue(visit, pull)
    if how.merge_action == "direct_merge" or (how.merge_action == "default" and not has_queue):
        method, text = how.merge_method or "merge", (how.commit_title, how.commit_message)
        commit = pulls.merge(visit, issue.number, method, how.sha, *text)
        return _shown("merged", "Pull request was merged.", sha=commit)
    if has_queue and visit.actor.grant:  # github/gh-stack#497; the same token may use GraphQL
        return _shown("failed", "Enqueuer is not authorized to merge")
    enqueue(visit, issue, pull, how.sha)
    return _shown("enqueued", "Pull request is in the merge queue.")


def enqueue(visit: Visit, issue: Issue, pull: Pull, expected_head: str | None) -> None:
    """Add `pull` to the merge queue, or raise a `Refusal` with the reason."""
    if issue.state == "closed" or pull.draft:
        raise Refusal(422, f"Pull request is {'in draft' if pull.draft else 'closed'}")
    if not gates.has_queue(visit, pull):
        raise Refusal(422, "The base branch has no merge queue.")
    if pull.queue_ticket:
        raise Refusal(422, "Pull request is already in the queue")
    if not pulls.mergeable(visit, issue, pull):
        raise Refusal(422, "Merge conflict: the pull request could not be merged.")
    pulls.check_head(pull, expected_head)
    refuse_violations(gates.against_pull(visit, pull))
    pull.queue_ticket = visit.store.new_id()
    issues.announce(visit, issue, "enqueued")


def advance(store: Store, full_name: str, passed: bool) -> None:
    """Merge the first entry, or eject it if it did not pass or can no longer be merged."""
    permissions = {"contents": "write", "issues": "write", "statuses": "write"}
    grant = Grant(login=QUEUE_BOT, repositories=[full_name], permissions=permissions)
    visit = Visit.begin(store, Actor(store.ensure_user(QUEUE_BOT).login, grant=grant), full_name)
    entries = {p.queue_ticket: (i, p) for i, p in visit.repo.open_pulls() if p.queue_ticket}
    queues = rules.of(visit.rules_on(visit.repo.default_branch), rules.MergeQueue)
    if not entries or not queues:
        raise FactoryError(f"Nothing is in a merge queue of {full_name}.")
    issue, pull = entries[min(entries)]
    pull.queue_ticket, reason, commit = None, "CI_FAILURE", None
    if not passed:
        commit = _fail_on_a_merge_group(visit, pull)
    else:
        method = cast("MergeMethod", queues[0].merge_method.lower())
        try:
            commit = pulls.land(visit, issue, pull, method)
            reason = "MERGE"
        except Refusal:
            reason = (
                "BRANCH_PROTECTIONS" if pulls.mergeable(visit, issue, pull) else "MERGE_CONFLICT"
            )
    pull.queue_exits.append(QueueExit(made=visit.stamp(), commit=commit, reason=reason))
    issues.announce(visit, issue, "dequeued", reason=reason)


def _fail_on_a_merge_group(visit: Visit, pull: Pull) -> str | None:
    """The queue's checks run on a commit of its own, so the pull request's head stays green."""
    parents = (pull.base_commit, pull.head_commit)
    if not (tree := visit.bare.merged_tree(*parents)):
        return None
    commit = commits.write_signed(visit, tree, parents, "Merge group\n", QUEUE_BOT)
    checks.add_status(visit, commit, "failure", "merge-group", "A test failed.", None)
    return commit
