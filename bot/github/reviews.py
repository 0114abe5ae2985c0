"""People's reviews of pull requests. Strangers' text is dropped here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from bot.core.model.brief import ChangeRequest
from bot.core.model.goal import Goal
from bot.core.model.snapshot import Comment, PeerReview
from bot.github import queries
from bot.github.client import Client
from bot.github.images import attachments_in
from bot.github.line_comments import LineComments
from bot.github.markers import is_own, text_of
from bot.github.nodes import PullRequestNode, ReviewNode
from bot.github.trust import Trust


@dataclass(frozen=True)
class Reviews:
    client: Client
    trust: Trust

    def unheard(self, goal: Goal, pull: PullRequestNode, about: int) -> Iterator[Comment]:
        return self._read(_new_among(self._of(pull), goal), pull.number, about)

    def unheard_after_the_merge(self, goal: Goal, pull: PullRequestNode) -> Iterator[Comment]:
        new = [it for it in _new_among(self._of(pull), goal) if may_say_something(it)]
        late = [it for it in new if it.submitted_at and it.submitted_at >= goal.listens_from]
        return self.as_talk(late, pull.number, pull.number)

    def as_talk(self, reviews: list[ReviewNode], pull: int, about: int) -> Iterator[Comment]:
        """After the merge a verdict changes nothing, so a review counts as a plain comment."""
        for comment in self._read(reviews, pull, about):
            on_lines = comment.review.line_comments if comment.review else ()
            parts = [comment.text, *map(_in_words, on_lines)]
            yield replace(comment, review=None, text="\n\n".join(parts).strip())

    def open_requests(self, pull: PullRequestNode) -> tuple[ChangeRequest, ...]:
        verdicts = {
            writer: it
            for it in self._of(pull)
            if it.state != "COMMENTED" and (writer := self.trust.writer(it.author))
        }
        overall = tuple(
            ChangeRequest(by=writer, text=text_of(it.body))
            for writer, it in verdicts.items()
            if it.state == "CHANGES_REQUESTED" and it.body
        )
        return overall + LineComments.of(self.client, pull.number, self.trust).open_requests()

    def _of(self, pull: PullRequestNode) -> list[ReviewNode]:
        field = queries.select_pull_request(pull.number)
        return queries.whole(self.client, queries.REVIEWS, pull.reviews, field)

    def _read(self, reviews: list[ReviewNode], pull: int, about: int) -> Iterator[Comment]:
        """Their comments on lines cost a request, so those are read only for a writer's."""
        lines = cache(partial(LineComments.of, self.client, pull, self.trust))
        for node in reviews:
            assert node.submitted_at
            id_, writer = node.full_database_id, self.trust.writer(node.author)
            comment = Comment(
                key=key_of(node), place=pull, about=about, at=node.submitted_at, writer=None
            )
            if not writer or lines().is_a_reply_of_ours(id_):
                yield comment
            elif lines().in_review(id_) or node.body or node.state != "COMMENTED":  # else they lag
                text, source = text_of(node.body), f"/pulls/{pull}/reviews/{id_}"
                commit = node.commit.oid if node.commit else None
                yield replace(
                    comment,
                    writer=writer,
                    text=text,
                    review=PeerReview(node.state, commit, lines().requests_in(id_, writer)),
                    attachments=attachments_in(text, source, about)
                    + lines().attachments_in(id_, about),
                    reaction_target=next((it.rest_path for it in lines().in_review(id_)), None),
                )


def key_of(review: ReviewNode) -> str:
    return f"review/{review.full_database_id}/{review.state}"  # a dismissal is heard anew


def may_say_something(review: ReviewNode) -> bool:
    """A bare approval does not, nor a dismissal, which only repeats what was heard."""
    return review.state != "DISMISSED" and bool(review.body or review.state != "APPROVED")


def _new_among(reviews: list[ReviewNode], goal: Goal) -> list[ReviewNode]:
    new = []
    for place, review in enumerate(reviews, 1):
        outdated = any(later.author == review.author for later in reviews[place:])
        is_known = is_own(review.body) or key_of(review) in goal.heard
        if review.submitted_at and not is_known and not (outdated and review.state == "DISMISSED"):
            new.append(review)
    return new


def _in_words(request: ChangeRequest) -> str:
    line = f", line {request.line}" if request.line else ""
    return f"{request.text}\n\n(On `{request.path}`{line}.)"
