"""Reviews of pull requests, their comments on lines, and requests for them."""

from collections.abc import Sequence

from bot.hub import actions, diffs, issues, payloads
from bot.hub.access import Visit
from bot.hub.pulls import NOT_FOR_ACTIONS
from bot.hub.refusals import MAX_BODY, Json, Refusal, check_text, invalid, not_found
from bot.hub.state import Anchor, Issue, Pull, Remark, Review, ReviewComment

_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
    None: "PENDING",
}
_COMMENT = "PullRequestReviewComment"
_ONE_PENDING = "User can only have one pending review per pull request"
_UNKNOWN_COMMIT = "The commitOID is not part of the pull request"


def visible(visit: Visit, pull: Pull) -> list[Review]:
    me = visit.actor.login
    return [r for r in pull.reviews if r.state != "PENDING" or r.created.by == me]


def published_comments(pull: Pull) -> list[tuple[Review, ReviewComment]]:
    return [(r, comment) for r in pull.reviews if r.state != "PENDING" for comment in r.comments]


def current_line(visit: Visit, pull: Pull, anchor: Anchor) -> int | None:
    """None once the comment is outdated."""
    git, then, now = visit.bare.git, anchor.commit, pull.head_commit
    if anchor.side == "LEFT":
        then, now = anchor.fork_point, diffs.fork_point(git, pull.base_commit, now)
    return anchor.line if then == now else diffs.follow(git, then, now, anchor.path, anchor.line)


def current_anchor(visit: Visit, pull: Pull, anchor: Anchor) -> Anchor | None:
    """The same line in the diff up to the head, if that still shows it."""
    line = current_line(visit, pull, anchor)
    if line is None:
        return None
    remark = Remark(path=anchor.path, line=line, side=anchor.side, body="")
    return _anchor(visit, pull, pull.head_commit, remark)


def add(
    visit: Visit,
    number: int,
    event: str | None,
    body: str,
    commit: str | None,
    remarks: Sequence[Remark],
) -> Review:
    issue, pull = visit.pull(number)
    visit.need_write("pull-requests", "read")
    commit = commit or pull.head_commit
    if problem := _problem(visit, issue, pull, event, body, commit):
        raise _unprocessable(problem)
    placed = []
    for remark in remarks:
        if not remark.body.strip() or len(remark.body) > MAX_BODY:
            raise _unprocessable("Pull request review comment body is blank or too long")
        if (anchor := _anchor(visit, pull, commit, remark)) is None:
            raise _unprocessable("Line could not be resolved")  # GitHub does not say which
        placed.append((remark.body, anchor))
    comments = [ReviewComment(id=visit.store.new_id(), body=text, on=on) for text, on in placed]
    return _record(visit, number, _STATES[event], body, commit, comments)


def add_comment(visit: Visit, number: int, commit: str, remark: Remark) -> Review:
    _, pull = visit.pull(number)
    _check_comment(visit, pull, remark.body)
    if visit.bare.commit(commit) is None:
        raise invalid(_COMMENT, "commit_id", _UNKNOWN_COMMIT)
    if (anchor := _anchor(visit, pull, commit, remark)) is None:
        raise invalid(_COMMENT, "pull_request_review_thread.line", "could not be resolved")
    comment = ReviewComment(id=visit.store.new_id(), body=remark.body, on=anchor)
    return _record(visit, number, "COMMENTED", "", commit, [comment])


def add_reply(visit: Visit, number: int, comment_id: int, body: str) -> Review:
    _, pull = visit.pull(number)
    _check_comment(visit, pull, body)
    first = next((c for _, c in published_comments(pull) if c.id == comment_id), None)
    if first is None or first.reply_to:
        raise Refusal(404, "Parent comment not found")
    reply = ReviewComment(id=visit.store.new_id(), body=body, on=first.on, reply_to=first.id)
    return _record(visit, number, "COMMENTED", "", pull.head_commit, [reply])


def dismiss(visit: Visit, number: int, review_id: int, message: str) -> Review:
    _, pull = visit.pull(number)
    visit.need_write("pull-requests", hidden=True)
    review = next((r for r in visible(visit, pull) if r.id == review_id), None)
    if review is None:
        raise not_found()
    if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
        raise _unprocessable(f"Can not dismiss a {review.state.lower()} pull request review")
    if not message.strip():
        raise _unprocessable("A message is required to dismiss a pull request review")
    review.state = "DISMISSED"
    _announce(visit, number, review, "dismissed")
    return review


def request(visit: Visit, number: int, logins: Sequence[str]) -> None:
    issue, pull = visit.pull(number)
    visit.need_write("pull-requests", "triage")
    if issue.created.by in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if set(logins) - {visit.repo.owner, *visit.repo.roles}:
        raise Refusal(
            422,
            "Reviews may only be requested from collaborators. One or more of the users or teams "
            f"you specified is not a collaborator of the {visit.repo.full_name} repository.",
        )
    for login in logins:
        if login not in pull.requested_reviewers:
            pull.requested_reviewers.append(login)
            issue.updated_at = visit.store.now()
            reviewer = payloads.user(visit, login)
            issues.announce(visit, issue, "review_requested", requested_reviewer=reviewer)


def _record(
    visit: Visit, number: int, state: str, body: str, commit: str, comments: list[ReviewComment]
) -> Review:
    _, pull = visit.pull(number)
    review = Review(
        id=visit.store.new_listed_id(),
        state=state,
        body=body,
        commit=commit,
        created=visit.stamp(),
        comments=comments,
        by_writer=visit.can_write("contents"),
    )
    pull.reviews.append(review)
    if state != "PENDING":
        if visit.actor.login in pull.requested_reviewers:
            pull.requested_reviewers.remove(visit.actor.login)
        _announce(visit, number, review, "submitted")
    return review


def _announce(visit: Visit, number: int, review: Review, activity: str) -> None:
    issue, pull = visit.pull(number)

    def payload() -> Json:
        shown = payloads.review(visit, issue, review) | {"state": review.state.lower()}
        return {"review": shown, "pull_request": payloads.pull_summary(visit, issue, pull)}

    issue.updated_at = visit.store.now()
    actions.announce_on_pull(visit, "pull_request_review", activity, payload, issue, pull)


def _anchor(visit: Visit, pull: Pull, commit: str, remark: Remark) -> Anchor | None:
    """None unless the diff up to `commit` shows the line."""
    fork_point = diffs.fork_point(visit.bare.git, pull.base_commit, commit)
    for hunk in diffs.hunks(visit.bare.git, fork_point, commit, remark.path):
        if all(hunk.shows(remark.side, it) for it in (remark.start_line, remark.line) if it):
            place = remark.model_dump(include={"path", "line", "side", "start_line"})
            return Anchor(**place, commit=commit, fork_point=fork_point, hunk=hunk.text)
    return None


def _problem(
    visit: Visit, issue: Issue, pull: Pull, event: str | None, body: str, commit: str
) -> str | None:
    if event in ("APPROVE", "REQUEST_CHANGES") and issue.created.by == visit.actor.login:
        verb = "approve" if event == "APPROVE" else "request changes on"
        return f"Review Can not {verb} your own pull request"
    if event == "APPROVE" and visit.actor.run and not visit.repo.actions_may_open_pulls:
        return NOT_FOR_ACTIONS
    if event in ("COMMENT", "REQUEST_CHANGES") and not body.strip():
        return "Review body can't be blank"
    if len(body) > MAX_BODY:
        return f"Review body is too long (maximum is {MAX_BODY} characters)"
    if visit.bare.commit(commit) is None:
        return _UNKNOWN_COMMIT
    return _ONE_PENDING if _has_pending(visit, pull) else None


def _check_comment(visit: Visit, pull: Pull, body: str) -> None:
    visit.need_write("pull-requests", "read")
    check_text(_COMMENT, "body", body, MAX_BODY, needed=True)
    if _has_pending(visit, pull):
        raise invalid("PullRequestReview", "user_id", _ONE_PENDING)


def _has_pending(visit: Visit, pull: Pull) -> bool:
    return any(review.state == "PENDING" for review in visible(visit, pull))


def _unprocessable(problem: str) -> Refusal:
    return Refusal(422, "Unprocessable Entity", [problem])
