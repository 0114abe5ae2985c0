"""Read a goal with its tasks and all that is said on them. Strangers' text is dropped here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from bot.core.model.brief import Document
from bot.core.model.commands import Verb, command_in, own_words
from bot.core.model.errand import Talk
from bot.core.model.goal import Goal
from bot.core.model.ledger import Ledger
from bot.core.model.outbox import Key
from bot.core.model.snapshot import (
    GO_LABEL,
    Base,
    Blocker,
    Comment,
    GoalIssue,
    IssueState,
    Labelling,
    PeoplesPullRequest,
    SubIssue,
)
from bot.core.model.task import Auditing, Merged
from bot.github import nodes, queries
from bot.github.batches import answered, ask
from bot.github.ci import read_commit_checks
from bot.github.client import Client
from bot.github.fingerprints import Fingerprints
from bot.github.images import attachments_in
from bot.github.markers import is_own, marked, text_of
from bot.github.reviews import Reviews
from bot.github.trust import Trust
from bot.scan.logs import excerpt
from bot.scan.outgoing import incoming

MAX_THREAD = 30  # comments, from its end
_UNEDITED = nodes.History()


@dataclass(frozen=True)
class Reader:
    client: Client
    trust: Trust
    ledger: Ledger
    repository: str
    fingerprints: Fingerprints

    @property
    def reviews(self) -> Reviews:
        return Reviews(self.client, self.trust)

    def labelling(self, node: nodes.Labelled) -> Labelling | None:
        field = queries.select_issue(node.number)
        labellings = queries.whole(self.client, queries.LABELLINGS, node.labellings, field)
        events = [it for it in labellings if it.label.name.casefold() == GO_LABEL]
        if not events:
            return None
        at, actor = events[-1].created_at, events[-1].actor
        return Labelling(
            at, self.trust.writer(actor) if self.ledger.is_new_label(node.number, at) else None
        )

    def goal(
        self, node: nodes.GoalNode, pulls: Mapping[int, nodes.PullRequestNode], record: Goal | None
    ) -> GoalIssue:
        labelling = self.labelling(node)
        labelled_at = labelling.at if labelling and labelling.writer else None
        known_at = record.vouched_at if record else None
        vouched_at = max(filter(None, [known_at, labelled_at]), default=None)
        field = queries.select_issue(node.number)
        self._load_history(node.number, node)
        comments = queries.whole(self.client, queries.COMMENTS, node.comments, field)
        listed = queries.whole(self.client, queries.SUB_ISSUES, node.sub_issues, field)
        subs = [it for it in listed if it.repository.name_with_owner == self.repository]
        histories = self._histories(subs, record)
        issue = GoalIssue(
            **self._issue(node, node, vouched_at),
            edited=any(_edits(node, node, known_at)),
            labelling=labelling,
            sub_issues={
                it.number: self._sub_issue(it, histories[it.number], node, record) for it in subs
            },
            status_shown=_status_shown(record, comments),
        )
        if record:
            unheard = self._unheard(record, comments, subs, pulls)
            return replace(
                issue,
                by_stranger=record.is_only_talk and not self.trust.writer(node.author),
                comments=tuple(sorted(unheard, key=lambda it: it.at)),
                fingerprint=self.fingerprints.of(record, node, listed, pulls.values()),
            )
        thread = _thread(comments, labelled_at) if labelled_at else []
        return replace(
            issue,
            by_stranger=not (node.viewer_did_author or self.trust.writer(node.author)),
            orphaned=any(
                it.created_at >= labelled_at and it.author and it.author.kind == "Bot"
                for it in comments
                if labelled_at and marked(it.body, "shows")
            ),
            thread=tuple(
                Document(name=_login(it), text=excerpt(text_of(it.body))) for it in thread
            ),
            attachments=tuple(
                attachment
                for it in thread
                for attachment in attachments_in(
                    text_of(it.body), f"/issues/comments/{it.full_database_id}", node.number
                )
                if self.trust.writer(it.author)
            ),
        )

    def _histories(
        self, subs: list[nodes.SubIssueNode], goal: Goal | None
    ) -> defaultdict[int, nodes.History]:
        """Who has edited them. One that reads as the factory wrote it needs no asking."""
        stories = goal.plan.stories if goal and goal.plan else ()
        written = {
            (goal.outbox.receipt(Key.sub_issue(story.id)), story.title) for story in stories if goal
        }
        changed = [
            it.number
            for it in subs
            if it.last_edited_at or (it.number, incoming(it.title)) not in written
        ]
        answers = ask(self.client, [queries.history(number) for number in changed])
        found = {
            n: nodes.History.model_validate(answered(answers[f"history{n}"]) or {}) for n in changed
        }
        for number, history in found.items():
            self._load_history(number, history)
        return defaultdict(lambda: _UNEDITED, found)

    def _load_history(self, number: int, history: nodes.History) -> None:
        """Add the remaining pages to `history`: a non-writer's edit may be on any of them."""
        field = queries.select_issue(number)
        queries.whole(self.client, queries.RENAMINGS, history.renamings, field)
        if history.user_content_edits:
            queries.whole(self.client, queries.EDITS, history.user_content_edits, field)

    def _read_labels(self, page: nodes.Page[nodes.Named], field: str) -> frozenset[str]:
        labels = queries.whole(self.client, queries.LABELS, page, field)
        return frozenset(label.name.casefold() for label in labels)

    def _issue(
        self, node: nodes.IssueNode, history: nodes.History, vouched_at: datetime | None
    ) -> dict[str, Any]:
        edits = _edits(node, history, vouched_at)
        tampered_at = max((at for at, by in edits if not self.trust.writer(by)), default=None)
        return {
            "id": node.full_database_id,
            "number": node.number,
            "title": _blank(node) if tampered_at else incoming(node.title),
            "body": "" if tampered_at else text_of(node.body),
            "state": _state(node),
            "labels": self._read_labels(node.labels, queries.select_issue(node.number)),
            "tampered_at": tampered_at,
        }

    def _sub_issue(
        self,
        node: nodes.SubIssueNode,
        history: nodes.History,
        parent: nodes.GoalNode,
        goal: Goal | None,
    ) -> SubIssue:
        task = goal.tasks.get(node.number) if goal else None
        known = task or marked(node.body, "id")  # the bot's own is a task once it is linked
        added_at = None if known else self._added_at(node, parent)
        vouched_at = ((task and task.vouched_at) or node.created_at) if known else added_at
        fields = self._issue(node, history, vouched_at)
        if not vouched_at:  # no writer added it
            fields |= {"title": _blank(node), "body": ""}
        field = queries.select_issue(node.number)
        blocked_by = queries.whole(self.client, queries.BLOCKERS, node.blocked_by, field)
        blockers = (Blocker(it.full_database_id, it.number, _state(it)) for it in blocked_by)
        by_stranger = bool(added_at) and not self.trust.writer(node.author)
        return SubIssue(
            **fields,
            is_reopened=node.state == "OPEN" and node.state_reason == "REOPENED",
            blockers=tuple(blockers),
            added_at=added_at,
            by_stranger=by_stranger,
        )

    def _added_at(self, node: nodes.SubIssueNode, parent: nodes.GoalNode) -> datetime | None:
        if node.state != "OPEN":
            return None
        field = queries.select_issue(parent.number)
        additions = queries.whole(self.client, queries.ADDITIONS, parent.additions, field)
        for event in reversed(additions):
            if event.sub_issue and event.sub_issue.full_database_id == node.full_database_id:
                return event.created_at if self.trust.writer(event.actor) else None
        return None

    def _unheard(
        self,
        goal: Goal,
        comments: list[nodes.CommentNode],
        subs: list[nodes.SubIssueNode],
        pulls: Mapping[int, nodes.PullRequestNode],
    ) -> Iterator[Comment]:
        yield from self._comments(goal, goal.number, goal.number, comments, goal.listens_from)
        for sub in subs:
            if task := goal.tasks.get(sub.number):
                field = queries.select_issue(sub.number)
                comments = queries.whole(self.client, queries.COMMENTS, sub.comments, field)
                since = task.vouched_at or goal.listens_from
                yield from self._comments(goal, sub.number, sub.number, comments, since)
        for number, pull_request in goal.pull_requests.items():
            if pull := pulls.get(pull_request):
                field = queries.select_pull_request(pull.number)
                comments = queries.whole(self.client, queries.COMMENTS, pull.comments, field)
                yield from self._comments(goal, pull.number, number, comments, goal.listens_from)
                yield from self.reviews.unheard(goal, pull, number)

    def _comments(
        self, goal: Goal, place: int, about: int, found: list[nodes.CommentNode], since: datetime
    ) -> Iterator[Comment]:
        for comment in found:
            key, at = f"comment/{comment.full_database_id}", comment.created_at
            if at >= since and key not in goal.heard and not is_own(comment.body):
                writer = self.trust.writer(comment.author)
                yield comment_of(comment.full_database_id, comment.body, place, about, at, writer)

    def peoples_pull_request(self, node: nodes.PeoplesPullNode, record: Goal) -> GoalIssue:
        """The place of an errand."""
        field = queries.select_pull_request(node.number)
        comments = queries.whole(self.client, queries.COMMENTS, node.comments, field)
        unheard = tuple(
            self._comments(record, node.number, node.number, comments, record.listens_from)
        )
        if isinstance(record.errand, Talk) and record.errand.past:
            unheard += tuple(self.reviews.unheard_after_the_merge(record, node))
        commands = (command_in(own_words(it.text)) for it in unheard)
        wants_a_fix = any(it and it.verb is Verb.FIX for it in commands)
        ref = None if node.is_cross_repository else node.head_ref
        branch = None
        if ref:
            tip = ref.target
            branch = Base(ref.name, tip.oid, tip.tree.oid, read_commit_checks(self.client, tip))
        requests = self.reviews.open_requests(node) if wants_a_fix else ()
        states = {"OPEN": IssueState.OPEN, "MERGED": IssueState.COMPLETED}
        return GoalIssue(
            id=0,
            number=node.number,
            title=incoming(node.title),
            body=text_of(node.body),
            state=states.get(node.state, IssueState.NOT_PLANNED),
            labels=self._read_labels(node.labels, field),
            comments=unheard,
            status_shown=_status_shown(record, comments),
            pull_request=PeoplesPullRequest(
                branch=branch, target=node.base_ref_name, requests=requests
            ),
        )


def _status_shown(goal: Goal | None, comments: list[nodes.CommentNode]) -> str | None:
    status_id = goal.outbox.receipt(Key.STATUS) if goal else None
    return marked(
        next((it.body for it in comments if it.full_database_id == status_id), None), "shows"
    )


def watched_pull_requests(goal: Goal) -> list[int]:
    """Those of its pull requests that anything could still follow from."""
    settled = {n for n, task in goal.tasks.items() if isinstance(task.stage, Auditing | Merged)}
    return [number for issue, number in goal.pull_requests.items() if issue not in settled]


def comment_of(
    id_: int, body: str, place: int, about: int, at: datetime, writer: str | None
) -> Comment:
    text = text_of(body) if writer else ""
    path = f"/issues/comments/{id_}"
    return Comment(
        key=f"comment/{id_}",
        id=id_,
        place=place,
        about=about,
        at=at,
        writer=writer,
        text=text,
        attachments=attachments_in(text, path, about),
        reaction_target=path,
    )


def _blank(node: nodes.IssueNode) -> str:
    return f"Issue {node.number}"


def _edits(
    node: nodes.IssueNode, history: nodes.History, since: datetime | None
) -> Iterator[tuple[datetime, nodes.Actor | None]]:
    """GitHub counts seconds, so an edit in the very second of `since` may have come after it."""
    versions = history.user_content_edits.nodes if history.user_content_edits else []
    edits = [(it.edited_at, it.editor) for it in versions if it.edited_at > node.created_at]
    edits += [(node.last_edited_at, node.editor)] if node.last_edited_at else []
    edits += [(it.created_at, it.actor) for it in history.renamings.nodes]
    return (edit for edit in edits if since and edit[0] >= since.replace(microsecond=0))


def _thread(comments: list[nodes.CommentNode], labelled_at: datetime) -> list[nodes.CommentNode]:
    """As it stood when the label was put on. What has been edited since is left out."""
    earlier = (it for it in comments if (it.last_edited_at or it.created_at) < labelled_at)
    return [it for it in earlier if not is_own(it.body)][-MAX_THREAD:]


def _login(comment: nodes.CommentNode) -> str:
    return comment.author.login if comment.author else ""


def _state(node: nodes.Closable) -> IssueState:
    if node.state == "OPEN":
        return IssueState.OPEN
    return IssueState.COMPLETED if node.state_reason == "COMPLETED" else IssueState.NOT_PLANNED
