"""One class a GraphQL type, named like it. A field is the attribute or method of its name."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from bot.hub import checks, gates, payloads, pulls, reviews, state
from bot.hub.access import NOT_ACCESSIBLE, Actor, Visit
from bot.hub.bare import HEADS
from bot.hub.graph.checks import StatusCheckRollup, rollup
from bot.hub.graph.paging import Connection, Problem, connection
from bot.hub.refusals import Refusal
from bot.hub.store import Store

MAX_BLOB_BYTES = 512_000
_ITEM_TYPES = {
    state.Labelling: "LABELED_EVENT",
    state.Renaming: "RENAMED_TITLE_EVENT",
    state.Adoption: "SUB_ISSUE_ADDED_EVENT",
}


@dataclass(frozen=True)
class User:
    login: str


class Bot(User):
    pass


def _actor(stamp: state.Stamp) -> User:
    name = stamp.by.removesuffix("[bot]")
    return User(name) if name == stamp.by else Bot(name)


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Tree:
    oid: str


@dataclass(frozen=True)
class Tag:
    oid: str


class Blob:
    def __init__(self, oid: str, content: bytes) -> None:
        self.oid = oid
        self.is_binary = b"\0" in content[:8000]
        self.is_truncated = len(content) > MAX_BLOB_BYTES
        self.text = None if self.is_binary else content[:MAX_BLOB_BYTES].decode(errors="replace")


@dataclass(frozen=True)
class Commit:
    visit: Visit
    oid: str

    def tree(self) -> Tree | None:
        commit = self.visit.bare.commit(self.oid)
        return Tree(commit.tree) if commit else None

    def parents(self, **page: Any) -> Connection:
        commit = self.visit.bare.commit(self.oid)
        parents = commit.parents if commit else ()
        return connection([Commit(self.visit, parent) for parent in parents], **page)

    def status_check_rollup(self) -> StatusCheckRollup | None:
        return rollup(self.visit, checks.on_commit(self.visit, self.oid))


class Ref:
    def __init__(self, visit: Visit, prefix: str, ref: str, tip: str) -> None:
        self.prefix = prefix
        self.name = ref.removeprefix(prefix)
        is_commit = ref.startswith(HEADS) or visit.bare.commit(tip)
        self.target = Commit(visit, tip) if is_commit else Tag(tip)


class _Event:
    def __init__(self, made: state.Stamp) -> None:
        self.created_at = payloads.timestamp(made.at)
        self.actor = _actor(made)


class LabeledEvent(_Event):
    def __init__(self, made: state.Stamp, label: Label) -> None:
        super().__init__(made)
        self.label = label


class RenamedTitleEvent(_Event):
    pass


class SubIssueAddedEvent(_Event):
    def __init__(self, made: state.Stamp, sub_issue: Issue | Problem | None) -> None:
        super().__init__(made)
        self.sub_issue = sub_issue


class RemovedFromMergeQueueEvent(_Event):
    def __init__(self, visit: Visit, left: state.QueueExit) -> None:
        super().__init__(left.made)
        self.before_commit = Commit(visit, left.commit) if left.commit else None
        self.reason = left.reason


class UserContentEdit:
    def __init__(self, made: state.Stamp) -> None:
        self.edited_at = payloads.timestamp(made.at)
        self.editor = _actor(made)


class _Written:
    def __init__(self, visit: Visit, text: state.Issue | state.Comment) -> None:
        self.full_database_id = str(text.id)
        self.body = text.body or ""
        self.created_at = payloads.timestamp(text.created.at)
        self.author = _actor(text.created)
        self.viewer_did_author = text.created.by == visit.actor.login
        self.last_edited_at = payloads.timestamp(text.edited.at) if text.edited else None
        self.editor = _actor(text.edited) if text.edited else None


class IssueComment(_Written):
    pass


class _Thread(_Written):
    def __init__(self, visit: Visit, issue: state.Issue) -> None:
        super().__init__(visit, issue)
        self._visit, self._issue = visit, issue
        self.number = issue.number
        self.title = issue.title
        self.state = issue.state.upper()
        self.url = payloads.issue_web_url(visit, issue)
        self.updated_at = payloads.timestamp(issue.updated_at)

    def labels(self, **page: Any) -> Connection:
        return connection([Label(name) for name in self._issue.labels], **page)

    def comments(self, **page: Any) -> Connection:
        found = self._visit.listed(self._issue.comments)
        return connection([IssueComment(self._visit, comment) for comment in found], **page)


@dataclass(frozen=True)
class IssueDependenciesSummary:
    total_blocked_by: int


class Issue(_Thread):
    def repository(self) -> Repository:
        return Repository(self._visit)

    def user_content_edits(self, **page: Any) -> Connection:
        issue = self._issue
        versions = [issue.created, *issue.edits] if issue.edits else []
        return connection([UserContentEdit(made) for made in reversed(versions)], **page)

    def state_reason(self) -> str | None:
        return self._issue.state_reason.upper() if self._issue.state_reason else None

    def parent(self) -> Issue | Problem | None:
        return self._other(self._issue.parent)

    def sub_issues(self, **page: Any) -> Connection:
        return connection(self._linked(self._issue.sub_issues), **page)

    def blocked_by(self, **page: Any) -> Connection:
        return connection(self._linked(self._issue.blocked_by), **page)

    def issue_dependencies_summary(self) -> IssueDependenciesSummary:
        return IssueDependenciesSummary(len(self._issue.blocked_by))

    def timeline_items(self, item_types: list[str] | None = None, **page: Any) -> Connection:
        if not item_types:
            raise Problem("NOT_FOUND", "The hub implements timelineItems only with itemTypes.")
        wanted = (it for it in self._issue.timeline if _ITEM_TYPES[type(it)] in item_types)
        return connection(list(map(self._event, wanted)), **page)

    def _event(self, event: state.Labelling | state.Renaming | state.Adoption) -> _Event:
        match event:
            case state.Labelling():
                return LabeledEvent(event.made, Label(event.label))
            case state.Renaming():
                return RenamedTitleEvent(event.made)
            case state.Adoption():
                return SubIssueAddedEvent(event.made, self._other(event.sub_issue))

    def _other(self, number: int | None) -> Issue | Problem | None:
        other = self._visit.repo.issues.get(number or 0)
        return self._follow(other) if other else None

    def _linked(self, numbers: list[int]) -> list[Issue | Problem]:
        return list(map(self._follow, self._visit.linked(self._issue, numbers)))

    def _follow(self, other: state.Issue) -> Issue | Problem:
        """One that the token may not read becomes a null and an error."""
        if self._visit.may_follow_link_to(other):
            return Issue(self._visit, other)
        return Problem("FORBIDDEN", NOT_ACCESSIBLE)


class PullRequestReviewComment:
    def __init__(self, visit: Visit, pull: state.Pull, comment: state.ReviewComment) -> None:
        self._visit, self._pull, self._comment = visit, pull, comment
        self.full_database_id = str(comment.id)
        self.body = comment.body
        self.path = comment.on.path
        self.original_line = comment.on.line

    def line(self) -> int | None:
        return reviews.current_line(self._visit, self._pull, self._comment.on)

    def reply_to(self) -> PullRequestReviewComment | None:
        for _, comment in reviews.published_comments(self._pull):
            if comment.id == self._comment.reply_to:
                return PullRequestReviewComment(self._visit, self._pull, comment)
        return None


class PullRequestReview:
    def __init__(self, visit: Visit, pull: state.Pull, review: state.Review) -> None:
        self._comments = [PullRequestReviewComment(visit, pull, c) for c in review.comments]
        self.full_database_id = str(review.id)
        self.state = review.state
        self.body = review.body
        self.created_at = payloads.timestamp(review.created.at)
        self.submitted_at = None if review.state == "PENDING" else self.created_at
        self.author = _actor(review.created)
        self.commit = Commit(visit, review.commit)

    def comments(self, **page: Any) -> Connection:
        return connection(self._comments, **page)


@dataclass(frozen=True)
class PullRequestReviewThread:
    is_resolved: bool


class PullRequest(_Thread):
    def __init__(self, visit: Visit, issue: state.Issue, pull: state.Pull) -> None:
        super().__init__(visit, issue)
        self._pull = pull
        self.id = payloads.node_id(pull.id)
        self.head_ref_name = pull.head
        self.head_ref_oid = visit.shown_head(issue, pull)
        self.base_ref_name = pull.base
        self.is_draft = pull.draft
        self.is_cross_repository = pull.is_from_a_fork
        self.is_in_merge_queue = pull.queue_ticket is not None
        self.is_merge_queue_enabled = gates.has_queue(visit, pull)
        self.merged = pull.merge is not None
        self.merged_at = payloads.timestamp(pull.merge.made.at) if pull.merge else None
        self.merge_commit = Commit(visit, pull.merge.commit) if pull.merge else None
        if pull.merge:
            self.state = "MERGED"

    @cached_property
    def _unknown(self) -> bool:
        return self._visit.merge_state_is_unknown(self._pull)

    def head_ref(self) -> Ref | None:
        return Repository(self._visit).ref(HEADS + self._pull.head)

    def mergeable(self) -> str:
        names = {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}
        return names[
            None if self._unknown else pulls.mergeable(self._visit, self._issue, self._pull)
        ]

    def merge_state_status(self) -> str:
        return (
            "UNKNOWN" if self._unknown else gates.merge_state(self._visit, self._issue, self._pull)
        )

    def review_decision(self) -> str | None:
        return gates.review_decision(self._visit, self._pull)

    def status_check_rollup(self) -> StatusCheckRollup | None:
        return rollup(self._visit, checks.counted(self._visit, self.head_ref_oid))

    def timeline_items(self, item_types: list[str] | None = None, **page: Any) -> Connection:
        if not item_types:
            raise Problem("NOT_FOUND", "The hub implements timelineItems only with itemTypes.")
        exits = [RemovedFromMergeQueueEvent(self._visit, it) for it in self._pull.queue_exits]
        return connection(exits, **page)

    def review_threads(self, **page: Any) -> Connection:
        return connection(list(map(PullRequestReviewThread, self._pull.threads().values())), **page)

    def reviews(self, **page: Any) -> Connection:
        found = self._visit.listed(reviews.visible(self._visit, self._pull))
        return connection([PullRequestReview(self._visit, self._pull, r) for r in found], **page)


class Repository:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.name_with_owner = visit.repo.full_name
        self.url = payloads.web_url(visit)
        self.merge_commit_allowed = "merge" in visit.repo.merge_methods
        self.rebase_merge_allowed = "rebase" in visit.repo.merge_methods
        self.squash_merge_allowed = "squash" in visit.repo.merge_methods

    def _reading(self, scope: str) -> Visit:
        if not self._visit.can_read(scope):
            raise Problem("FORBIDDEN", NOT_ACCESSIBLE)
        return self._visit

    def default_branch_ref(self) -> Ref | None:
        return self.ref(HEADS + self._visit.repo.default_branch)

    def ref(self, qualified_name: str) -> Ref | None:
        visit = self._reading("contents")
        for ref in (qualified_name, HEADS + qualified_name, f"refs/tags/{qualified_name}"):
            if tip := visit.shown_tip(ref):
                return Ref(visit, f"refs/{ref.split('/')[1]}/", ref, tip)
        return None

    def refs(self, ref_prefix: str, **page: Any) -> Connection:
        visit = self._reading("contents")
        if not ref_prefix.endswith("/"):
            raise Problem("INVALID_ARGUMENTS", "`refPrefix` must end with a `/`.")
        found = visit.shown_refs(ref_prefix).items()
        return connection([Ref(visit, ref_prefix, ref, tip) for ref, tip in found], **page)

    def object(self, expression: str | None = None) -> Commit | Tree | Blob | None:
        visit = self._reading("contents")
        revision, colon, path = (expression or "").partition(":")
        ref = self.default_branch_ref() if revision == "HEAD" else self.ref(revision)
        if ref is None and visit.bare.commit(revision) is None:
            return None
        commit = ref.target.oid if ref else revision
        if not colon:
            return Commit(visit, commit)
        found = visit.bare.lookup(commit, path)
        if found is None:
            return None
        return Blob(found.sha, found.content) if found.kind == "blob" else Tree(found.sha)

    def issue(self, number: int) -> Issue:
        issue = self._reading("issues").repo.issues.get(number)
        if issue is None or issue.pull:
            raise _unresolved(f"an Issue with the number of {number}")
        return Issue(self._visit, issue)

    def issues(
        self,
        labels: list[str] | None = None,
        states: list[str] | None = None,
        order_by: dict[str, str] | None = None,
        **page: Any,
    ) -> Connection:
        wanted = {name.lower() for name in labels or ()}  # any of them, where REST wants all
        found = [
            Issue(self._visit, issue)
            for issue in self._visit.listed(self._reading("issues").repo.issues.values())
            if issue.pull is None
            and (labels is None or wanted & self._get_indexed_labels(issue))
            and (not states or issue.state.upper() in states)
        ]
        return connection(_in_order(found, order_by), **page)

    def _get_indexed_labels(self, issue: state.Issue) -> set[str]:
        lag = timedelta(seconds=self._visit.repo.label_lag_seconds)
        events = (it for it in issue.timeline if lag and isinstance(it, state.Labelling))
        lagging = {it.label for it in events if self._visit.store.now() < it.made.at + lag}
        return {name.lower() for name in issue.labels if name not in lagging}

    def pull_request(self, number: int) -> PullRequest:
        issue = self._reading("pull-requests").repo.issues.get(number)
        if issue is None or issue.pull is None:
            raise _unresolved(f"a PullRequest with the number of {number}")
        return PullRequest(self._visit, issue, issue.pull)

    def pull_requests(
        self,
        base_ref_name: str | None = None,
        head_ref_name: str | None = None,
        states: list[str] | None = None,
        order_by: dict[str, str] | None = None,
        **page: Any,
    ) -> Connection:
        found = [
            PullRequest(self._visit, issue, issue.pull)
            for issue in self._visit.listed(self._reading("pull-requests").repo.issues.values())
            if issue.pull and head_ref_name in (None, issue.pull.head)
            if base_ref_name in (None, issue.pull.base)
        ]
        found = [pull for pull in found if not states or pull.state in states]
        return connection(_in_order(found, order_by), **page)


def _in_order(found: Sequence[Issue | PullRequest], order_by: dict[str, str] | None) -> list[Any]:
    ordered = list(found)
    if order_by and order_by["field"] == "UPDATED_AT":
        ordered.sort(key=lambda it: it.updated_at or "")
    if order_by and order_by["direction"] == "DESC":
        ordered.reverse()
    return ordered


class Query:
    def __init__(self, store: Store, actor: Actor) -> None:
        self._store, self._actor = store, actor
        self.viewer = User(actor.login)  # unlike an author, a bot keeps its "[bot]" here

    def repository(self, owner: str, name: str) -> Repository:
        try:
            return Repository(Visit.begin(self._store, self._actor, f"{owner}/{name}"))
        except Refusal as error:
            raise _unresolved(f"a Repository with the name '{owner}/{name}'") from error


def _unresolved(what: str) -> Problem:
    return Problem("NOT_FOUND", f"Could not resolve to {what}.")
