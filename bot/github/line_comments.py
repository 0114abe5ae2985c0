"""Comments on the lines of a pull request, each with all that it refers to."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from bot.core.model.brief import Attachment, ChangeRequest, Document
from bot.core.model.commands import without_signature
from bot.github.client import Client
from bot.github.markers import is_own, text_of
from bot.github.nodes import RestUser
from bot.github.trust import Trust
from bot.scan.images import images_in
from bot.scan.logs import excerpt

MAX_HUNK_LINES = 40
MAX_EARLIER = 6
MAX_OPEN = 30


class _LineComment(BaseModel):
    id: int
    pull_request_review_id: int | None
    in_reply_to_id: int | None = None
    user: RestUser | None
    body: str
    path: str
    side: str | None = None
    # Null once the lines have changed. The hunk is the one that the original numbers are of.
    line: int | None = None
    original_line: int | None = None
    original_start_line: int | None = None
    diff_hunk: str = ""
    created_at: datetime
    updated_at: datetime

    @property
    def thread(self) -> int:
        return self.in_reply_to_id or self.id

    @property
    def rest_path(self) -> str:
        return f"/pulls/comments/{self.id}"


@dataclass(frozen=True)
class LineComments:
    comments: list[_LineComment]
    trust: Trust

    @staticmethod
    def of(client: Client, pull_request: int, trust: Trust) -> LineComments:
        listed = client.list(f"/pulls/{pull_request}/comments")
        return LineComments(
            sorted(map(_LineComment.model_validate, listed), key=lambda it: it.id), trust
        )

    def in_review(self, review: int) -> list[_LineComment]:
        return [it for it in self.comments if it.pull_request_review_id == review]

    def is_a_reply_of_ours(self, review: int) -> bool:
        return any(is_own(it.body) for it in self.in_review(review))

    def requests_in(self, review: int, writer: str) -> tuple[ChangeRequest, ...]:
        return tuple(self._request(it, writer) for it in self.in_review(review))

    def attachments_in(self, review: int, about: int) -> tuple[Attachment, ...]:
        return tuple(
            Attachment(url=url, source=it.rest_path, about=about)
            for it in self.in_review(review)
            for url in images_in(text_of(it.body))
        )

    def open_requests(self) -> tuple[ChangeRequest, ...]:
        """The last word of a writer in each thread whose lines have not changed since."""
        last = {it.thread: (it, writer) for it in self.comments if (writer := self._writer(it))}
        current = [self._request(it, writer) for it, writer in last.values() if it.line]
        return tuple(current[-MAX_OPEN:])

    def _writer(self, comment: _LineComment) -> str | None:
        return self.trust.writer(comment.user.actor if comment.user else None)

    def _request(self, comment: _LineComment, writer: str) -> ChangeRequest:
        header, *lines = comment.diff_hunk.split("\n")
        earlier = [it for it in self.comments if it.thread == comment.thread and it.id < comment.id]
        return ChangeRequest(
            by=writer,
            text=without_signature(text_of(comment.body)),
            path=comment.path,
            line=comment.original_line,
            start_line=comment.original_start_line,
            is_on_old_code=comment.side == "LEFT",
            hunk=excerpt("\n".join([header, *lines[-MAX_HUNK_LINES:]])),
            thread=comment.thread,
            earlier=tuple(
                Document(name=it.user.login, text=excerpt(text_of(it.body)))
                for it in earlier
                if it.user and self._may_be_read(it, comment)
            )[-MAX_EARLIER:],
        )

    def _may_be_read(self, comment: _LineComment, reply: _LineComment) -> bool:
        """A writer's, or an installed App's as it stood when the writer replied to it."""
        is_an_apps = comment.user is not None and comment.user.type == "Bot"
        return bool(self._writer(comment)) or (
            is_an_apps and comment.updated_at <= reply.created_at
        )
