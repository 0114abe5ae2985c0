"""Make the writes. These are the factory's only writes through the API."""

import logging
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from itertools import islice
from typing import Any, assert_never
from urllib.parse import quote

from bot.core.model import writes
from bot.core.model.brief import Brief
from bot.core.model.events import (
    CommentDeleted,
    Event,
    WriteDone,
    WriteRefused,
    WriteSkipped,
    WriteUnanswered,
)
from bot.core.model.messages import Message
from bot.core.model.outbox import Key
from bot.core.model.progress import GoalStatus, Progress
from bot.core.model.results import Cause
from bot.core.model.snapshot import LANDED_MARK, QA_STATUS, TASK_LABEL
from bot.core.model.waits import Wait
from bot.core.model.writes import ClaimedWrite
from bot.errors import Unavailable
from bot.frozen import digest
from bot.github import queries, wording, workflows
from bot.github.client import MAX_WAIT, Client, RateLimited, Refusal
from bot.github.identity import identity_of
from bot.github.markers import mark, marked
from bot.plans.markdown import story_body
from bot.scan.outgoing import (
    outgoing,
    outgoing_description,
    outgoing_plain,
    outgoing_title,
    outgoing_verbatim,
)

log = logging.getLogger(__name__)

# A write that starts later than this before its claim ends could outlast the claim.
MARGIN = timedelta(minutes=1)
GOAL_SEARCH_DEPTH = 300  # more than the largest goal's own issues and pull requests
TASK_SEARCH_DEPTH = 100
ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) {
        clientMutationId } }"""


def apply(client: Client, claimed_writes: Iterable[ClaimedWrite]) -> Iterator[Event]:
    """Make each write in turn, and report what the ledger must learn of it."""
    limited = False
    for claimed in claimed_writes:
        write = claimed.write
        if limited or client.clock.now() > claimed.deadline - MARGIN:
            yield WriteSkipped(write)
            continue
        log.info("goal #%s: %s", write.goal, write.key)
        try:
            if event := _take(client, claimed):
                yield event
        except Refusal as refusal:
            if refusal.status == HTTPStatus.UNAUTHORIZED:
                raise  # about our token, not about this write
            # Deleting a branch is not claimed, so another tick may have been first.
            is_gone = isinstance(write, writes.DeleteBranch) and "does not exist" in str(refusal)
            level = logging.INFO if is_gone else logging.WARNING
            log.log(level, "goal #%s: %s: %s", write.goal, write.key, refusal)
            yield WriteRefused(write, f"{write.key}: {refusal}", _cause(write, refusal))
        except RateLimited as limit:
            if limit.wait > MAX_WAIT:
                raise  # the claims lapse meanwhile, and their next claimant looks first
            client.clock.sleep(limit.wait)
            limited = True
            yield WriteSkipped(write)
        except Unavailable as error:
            # It may have taken effect. Its claim stands, and the next claimant looks first.
            log.warning("goal #%s: %s: %s", write.goal, write.key, error)
            yield WriteUnanswered(write, f"{write.key}: {error}")
        except (ValueError, LookupError, TypeError) as error:  # it must not stop the other goals
            log.exception("goal #%s: %s", write.goal, write.key)
            yield WriteRefused(write, f"{write.key}: {error!r}")


def open_goal(client: Client, brief: Brief, key: str) -> tuple[int, str]:
    """The number and author of the goal issue with `key`, opened now unless it is there."""
    issue = _open_issue(client, brief, digest(key))
    return issue["number"], issue["user"]["login"]


def _open_issue(client: Client, brief: Brief, marker: str) -> Any:
    newest = islice(client.list("/issues", state="all"), GOAL_SEARCH_DEPTH)
    return _find(newest, marker) or client.write(
        "POST",
        "/issues",
        title=outgoing_title(brief.title),
        body=outgoing_verbatim(brief.text) + mark("id", marker),
    )


def _cause(write: writes.Write, refusal: Refusal) -> Cause:
    """By GitHub's words, since a repository that takes no pull requests gives the same status."""
    if isinstance(write, writes.OpenPullRequest) and re.search(
        "Actions|not permitted", str(refusal)
    ):
        return Cause.MAY_NOT_OPEN_PULL_REQUESTS
    return Cause.REFUSED


def _take(client: Client, claimed: ClaimedWrite) -> Event | None:  # noqa: C901 (one case a write)
    match write := claimed.write:
        case writes.PostComment(message=Message(thread=int(thread))):
            comments = f"/pulls/{write.issue}/comments"
            made = _create(client, claimed, comments, _comment(write), f"/{thread}/replies")
            return WriteDone(write, made["id"])
        case writes.PostComment():
            comments = f"/issues/{write.issue}/comments"
            return WriteDone(write, _create(client, claimed, comments, _comment(write))["id"])
        case writes.OpenTask():
            return WriteDone(write, _open_task(client, claimed, write))
        case writes.OpenGoal():
            return WriteDone(write, _open_issue(client, write.brief, claimed.marker)["number"])
        case writes.React():
            client.write("POST", f"{write.comment}/reactions", content="eyes")
            return WriteDone(write, 0)
        case writes.FastForward():
            return _fast_forward(client, write)
        case writes.OpenPullRequest():
            return WriteDone(write, _open_pull_request(client, claimed, write))
        case writes.PostReview():
            return WriteDone(write, _post_review(client, claimed, write))
        case writes.Describe():
            client.write("PATCH", f"/pulls/{write.pull_request}", body=_description(claimed, write))
            return WriteDone(write, 0)
        case writes.SetVerdict():
            state, words = wording.verdict(write.approved)
            path = f"/statuses/{write.head}"
            client.write("POST", path, state=state, context=QA_STATUS, description=words)
            return WriteDone(write, 0)
        case writes.RequestReview():
            path = f"/pulls/{write.pull_request}/requested_reviewers"
            client.write("POST", path, reviewers=[write.reviewer])
            return WriteDone(write, 0)
        case writes.ClosePullRequest():
            client.write("PATCH", f"/pulls/{write.pull_request}", state="closed")
        case writes.Rerun():
            client.write("POST", f"/actions/runs/{write.run_id}/rerun-failed-jobs")
            return WriteDone(write, 0)
        case writes.StopRun():
            client.write("POST", f"/actions/runs/{write.run_id}/cancel")
            return WriteDone(write, 0)
        case writes.Dispatch():
            # No need to look first: a second run finds the job taken, and leaves.
            path = f"/actions/workflows/{workflows.WORK}/dispatches"
            run = client.write("POST", path, ref=write.branch, inputs={"job": write.job_id})
            return WriteDone(write, run["workflow_run_id"] if run else 0)
        case writes.Merge():
            return _merge(client, write)
        case writes.EditStatus():
            return _edit_status(client, write)
        case writes.Link():
            path = f"/issues/{write.blocked}/dependencies/blocked_by"
            _add_to(client, path, write.blocker_id, "issue_id")
        case writes.SetLabel(present=True):
            client.write("POST", f"/issues/{write.issue}/labels", labels=[write.label])
        case writes.SetLabel():
            client.write("DELETE", f"/issues/{write.issue}/labels/{quote(write.label, safe='')}")
        case writes.CloseIssue():
            reason = "completed" if write.completed else "not_planned"
            client.write("PATCH", f"/issues/{write.issue}", state="closed", state_reason=reason)
        case writes.DeleteBranch():
            _delete_branch(client, write)
        case writes.ReopenIssue():
            client.write("PATCH", f"/issues/{write.issue}", state="open")
        case writes.Dequeue():
            client.mutate(queries.DEQUEUE, id=write.pull_request_id)
            return WriteDone(write, 0)
        case _:
            assert_never(write)
    return None


def _create(
    client: Client, claimed: ClaimedWrite, path: str, body: str, via: str = "", **fields: object
) -> Any:
    """Add an item to the list at `path`, unless an earlier claimant did."""
    found = _find(client.list(path), claimed.marker) if claimed.look_first else None
    return found or client.write(
        "POST", path + via, body=body + mark("id", claimed.marker), **fields
    )


def _find(items: Iterable[Any], marker: str) -> Any:
    return next((item for item in items if marked(item.get("body"), "id") == marker), None)


def _comment(write: writes.PostComment) -> str:
    match message := write.message:
        case writes.PrdMessage():
            return outgoing(wording.prd_comment(message.prd, message.environment))
        case writes.PlanMessage():
            return outgoing(wording.plan_comment(message.plan))
        case Progress():
            return outgoing(wording.report(message))
        case GoalStatus():
            return _status(message)
        case Message():
            return outgoing(wording.reply(message), to=message.who)
        case Wait():
            return outgoing(wording.notice(message), to=message.who)
        case _:
            assert_never(message)


def _status(status: GoalStatus) -> str:
    return outgoing(wording.status_comment(status)) + mark("shows", digest(status))


def _edit_status(client: Client, write: writes.EditStatus) -> Event | None:
    try:
        client.write("PATCH", f"/issues/comments/{write.comment_id}", body=_status(write.status))
    except Refusal as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND:
            raise
        return CommentDeleted(write.goal, Key.STATUS, write.comment_id)
    return None


def _open_task(client: Client, claimed: ClaimedWrite, write: writes.OpenTask) -> int:
    path, issue = f"/issues/{write.goal}/sub_issues", None
    if claimed.look_first:
        if sibling := _find(client.list(path), claimed.marker):
            return int(sibling["number"])
        issue = _find(
            islice(client.list("/issues", state="all"), TASK_SEARCH_DEPTH), claimed.marker
        )
    issue = issue or client.write(
        "POST",
        "/issues",
        title=outgoing_title(write.story.title),
        body=outgoing(story_body(write.story)) + mark("id", claimed.marker),
        parent_issue_id=write.parent_id,
        labels=[TASK_LABEL],
    )
    if not issue.get("parent_issue_url"):  # GitHub drops some fields of a new issue in silence
        _add_to(client, path, issue["id"], "sub_issue_id")
    return int(issue["number"])


def _delete_branch(client: Client, write: writes.DeleteBranch) -> None:
    """GitHub would close the pull requests that are based on it, for good."""
    for stacked in () if write.is_unstacked else list(client.list("/pulls", base=write.branch)):
        client.write("PATCH", f"/pulls/{stacked['number']}", base=write.merged_into)
    client.write("DELETE", f"/git/refs/heads/{quote(write.branch)}")


def _add_to(client: Client, path: str, issue_id: int, field: str) -> None:
    """Link an issue to the list at `path`. GitHub refuses a link that it has already."""
    try:
        client.write("POST", path, **{field: issue_id})
    except Refusal:
        if all(linked["id"] != issue_id for linked in client.list(path)):
            raise


def _open_pull_request(client: Client, claimed: ClaimedWrite, write: writes.OpenPullRequest) -> int:
    def existing() -> Any:
        owner = client.repository.partition("/")[0]
        return next(client.list("/pulls", state="all", head=f"{owner}:{write.branch}"), None)

    if claimed.look_first and (pull_request := existing()):
        return int(pull_request["number"])
    try:
        pull_request = client.write(
            "POST",
            "/pulls",
            title=outgoing_title(write.description.title),
            body=_description(claimed, write),
            head=write.branch,
            base=write.base_branch,
        )
    except Refusal:
        if not (pull_request := existing()):  # a person may have opened one from the branch
            raise
    return int(pull_request["number"])


def _description(claimed: ClaimedWrite, write: writes.OpenPullRequest | writes.Describe) -> str:
    if isinstance(write.description, writes.Feature):
        body = wording.feature_body(write.description)
    else:
        body = wording.pull_request_body(write.description, write.issue, write.goal)
    return outgoing_description(body) + mark("id", claimed.marker)  # the workflows look for it


def _post_review(client: Client, claimed: ClaimedWrite, write: writes.PostReview) -> int:
    path, review = f"/pulls/{write.pull_request}/reviews", write.review
    body = outgoing(wording.review_body(review, write.cost_usd))
    # A comment: GitHub lets no author approve or reject its own pull request.
    post = partial(_create, client, claimed, path, body, event="COMMENT")
    lines = [
        {"path": it.path, "line": it.line, "side": "RIGHT", "body": outgoing(it.problem)}
        for it in review.on_the_diff
        if write.line_comments
    ]
    try:
        return int(post(commit_id=review.merge_check.head, comments=lines)["id"])
    except Refusal:  # one line that GitHub's diff lacks fails them all, but the body has them too
        return int(post()["id"])


def _fast_forward(client: Client, write: writes.FastForward) -> Event:
    """Without `force`, GitHub refuses a move that would lose a commit."""
    ref = f"heads/{quote(write.base.branch)}"
    if client.get(f"/git/ref/{ref}")["object"]["sha"] != write.base.commit:
        return WriteSkipped(write)
    client.write("PATCH", f"/git/refs/{ref}", sha=write.head, force=False)
    return WriteDone(write, 0)


def _merge(client: Client, write: writes.Merge) -> Event:
    title = write.title.removesuffix(f" (#{write.pull_request})")
    message = outgoing_plain(
        f"{write.summary}\n\nTask #{write.issue}{LANDED_MARK}{write.goal}.".strip()
    )
    if write.sign_off:
        message += f"\n\n{identity_of(client).sign_off}"
    # GitHub pins the head of a merge but not its base, so read that at the last moment.
    client.pace()
    if (
        client.get(f"/git/ref/heads/{quote(write.base.branch)}")["object"]["sha"]
        != write.base.commit
    ):
        return WriteSkipped(write)
    if write.enqueue:
        return _enqueue_pull_request(client, write)
    try:
        client.write(
            "PUT",
            f"/pulls/{write.pull_request}/merge",
            sha=write.head,
            merge_method=write.method,
            commit_title=outgoing_title(f"{title} (#{write.pull_request})"),
            commit_message=message,
        )
    except Refusal as refusal:
        if refusal.status != HTTPStatus.CONFLICT:
            raise
        return WriteSkipped(write)  # the head has moved
    return WriteDone(write, write.pull_request)


def _enqueue_pull_request(client: Client, write: writes.Merge) -> Event:
    """REST's `merge-async` answers an App with 202 and then fails (github/gh-stack#497)."""
    try:
        client.mutate(ENQUEUE, id=write.pull_request_id, head=write.head)
    except Refusal as refusal:
        # Every rejection has the type UNPROCESSABLE, so the pull request's state tells them apart.
        pull_request = client.get(f"/pulls/{write.pull_request}")
        if pull_request["head"]["sha"] != write.head:
            return WriteSkipped(write)
        if not (pull_request["merged"] or "already in the queue" in str(refusal)):
            raise
    return WriteDone(write, write.pull_request)
