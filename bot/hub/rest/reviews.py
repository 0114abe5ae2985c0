"""Reviews, their comments on lines, and requests for them."""

from functools import partial
from typing import Literal

from bot.frozen import Frozen
from bot.hub import diffs, payloads, reviews
from bot.hub.api import Answer
from bot.hub.refusals import Json, not_found
from bot.hub.rest.issues import CommentText
from bot.hub.rest.routing import Call, Routes
from bot.hub.state import Remark, Review, ReviewComment

routes = Routes("/repos/{owner}/{repo}/pulls/{number:int}")


class NewReview(Frozen):
    event: Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"] | None = None
    body: str = ""
    commit_id: str | None = None
    comments: tuple[Remark, ...] = ()


class NewComment(Remark):
    commit_id: str


class Dismissal(Frozen):
    message: str
    event: Literal["DISMISS"] = "DISMISS"


class Reviewers(Frozen):
    reviewers: tuple[str, ...]


@routes("POST", "/reviews")
def create_review(call: Call) -> Answer:
    new = call.body(NewReview)
    review = reviews.add(
        call.visit, call.number(), new.event, new.body, new.commit_id, new.comments
    )
    return Answer(payloads.review(call.visit, call.issue, review))


@routes("GET", "/reviews")
def list_reviews(call: Call) -> Answer:
    call.visit.need_read("pull-requests")
    issue, pull = call.visit.pull(call.number())
    found = call.visit.listed(reviews.visible(call.visit, pull))
    return call.page(found, partial(payloads.review, call.visit, issue))


@routes("GET", "/reviews/{id:int}")
def get_review(call: Call) -> Answer:
    call.visit.need_read("pull-requests")
    issue, pull = call.visit.pull(call.number())
    for review in reviews.visible(call.visit, pull):
        if review.id == call.number("id"):
            return call.with_html(payloads.review(call.visit, issue, review))
    raise not_found()


@routes("GET", "/reviews/{id:int}/comments")
def list_comments_of_review(call: Call) -> Answer:
    """GitHub's description promises a `position` here, but no `line` or `side`."""
    visit = call.visit
    visit.need_read("pull-requests")
    issue, pull = visit.pull(call.number())
    review = next((it for it in reviews.visible(visit, pull) if it.id == call.number("id")), None)
    if review is None:
        raise not_found()

    def view(comment: ReviewComment) -> Json:
        shown = payloads.review_comment(visit, issue, review, comment)
        del (
            shown["original_start_line"],
            shown["original_line"],
            shown["side"],
            shown["subject_type"],
        )
        now = reviews.current_anchor(visit, pull, comment.on)
        return shown | {
            "original_position": diffs.position(visit.bare.git, comment.on),
            "position": diffs.position(visit.bare.git, now) if now else None,
        }

    return call.page(review.comments, view)


@routes("PUT", "/reviews/{id:int}/dismissals")
def dismiss_review(call: Call) -> Answer:
    message = call.body(Dismissal).message
    review = reviews.dismiss(call.visit, call.number(), call.number("id"), message)
    return Answer(payloads.review(call.visit, call.issue, review))


@routes("POST", "/comments")
def create_comment(call: Call) -> Answer:
    new = call.body(NewComment)
    review = reviews.add_comment(call.visit, call.number(), new.commit_id, new)
    return Answer(_show_comment(call, review, review.comments[0]), 201)


@routes("POST", "/comments/{id:int}/replies")
def create_reply(call: Call) -> Answer:
    body = call.body(CommentText).body
    review = reviews.add_reply(call.visit, call.number(), call.number("id"), body)
    return Answer(_show_comment(call, review, review.comments[0]), 201)


@routes("GET", "/comments")
def list_comments(call: Call) -> Answer:
    call.visit.need_read("pull-requests")
    _, pull = call.visit.pull(call.number())
    shown = {review.id for review in call.visit.listed(pull.reviews)}
    found = [pair for pair in reviews.published_comments(pull) if pair[0].id in shown]
    return call.page(found, lambda pair: _show_comment(call, *pair))


@routes("POST", "/requested_reviewers")
def request_reviewers(call: Call) -> Answer:
    reviews.request(call.visit, call.number(), call.body(Reviewers).reviewers)
    return Answer(payloads.pull_summary(call.visit, *call.visit.pull(call.number())), 201)


@routes("GET", "/requested_reviewers")
def list_requested_reviewers(call: Call) -> Answer:
    call.visit.need_read("pull-requests")
    _, pull = call.visit.pull(call.number())
    users = [payloads.user(call.visit, login) for login in pull.requested_reviewers]
    return Answer({"users": users, "teams": []})


def _show_comment(call: Call, review: Review, comment: ReviewComment) -> Json:
    issue, pull = call.visit.pull(call.number())
    shown = payloads.review_comment(call.visit, issue, review, comment)
    line = reviews.current_line(call.visit, pull, comment.on)
    # For an outdated comment GitHub sends `line: null`, which its own description forbids.
    return shown | ({"line": line, "commit_id": pull.head_commit} if line else {})
