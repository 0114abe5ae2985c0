"""Issues, labels, comments, sub-issues and dependencies."""

from functools import partial
from typing import Literal

from pydantic import AwareDatetime, StrictInt

from bot.frozen import Frozen
from bot.hub import issues, links, payloads
from bot.hub.access import scope_of
from bot.hub.api import Answer
from bot.hub.rest.routing import Call, IssueOrder, Paged, Routes
from bot.hub.state import OpenOrClosed, Reaction, StateReason

routes = Routes()


class NewIssue(Frozen):
    title: str
    body: str | None = None
    labels: tuple[str, ...] = ()
    parent_issue_id: StrictInt | None = None


class IssueChange(Frozen):
    title: str | None = None
    body: str | None = None
    state: OpenOrClosed | None = None
    state_reason: StateReason | None = None


class IssueFilter(IssueOrder):
    labels: str = ""
    creator: str | None = None


class Labels(Frozen):
    labels: list[str]


class CommentText(Frozen):
    body: str


class CommentFilter(Paged):
    since: AwareDatetime | None = None


class AllComments(CommentFilter):
    sort: Literal["created"] | None = None
    direction: Literal["asc", "desc"] = "desc"


class NewReaction(Frozen):
    content: Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]


class SubIssue(Frozen):
    sub_issue_id: StrictInt
    replace_parent: bool = False


class Blocker(Frozen):
    issue_id: StrictInt


@routes("POST", "/issues")
def create_issue(call: Call) -> Answer:
    new = call.body(NewIssue)
    issue = issues.create(call.visit, new.title, new.body, new.labels, new.parent_issue_id)
    return Answer(payloads.issue(call.visit, issue), 201)


@routes("GET", "/issues")
def list_issues(call: Call) -> Answer:
    call.visit.need_read("issues")
    wanted = call.query(IssueFilter)
    labels = {name.strip().lower() for name in wanted.labels.split(",") if name}
    found = [
        issue
        for issue in call.visit.listed(call.visit.repo.issues.values())
        if labels <= {name.lower() for name in issue.labels}
        and wanted.creator in (None, issue.created.by)
    ]
    return call.page(wanted.select(found), partial(payloads.issue, call.visit), wanted)


@routes("GET", "/issues/{number:int}")
def get_issue(call: Call) -> Answer:
    call.visit.need_read(scope_of(call.issue))
    return call.with_html(payloads.issue(call.visit, call.issue))


@routes("PATCH", "/issues/{number:int}")
def update_issue(call: Call) -> Answer:
    apply_change(call, call.body(IssueChange))
    return Answer(payloads.issue(call.visit, call.issue))


def apply_change(call: Call, change: IssueChange, base: str | None = None) -> None:
    issue = call.issue
    title = issue.title if change.title is None else change.title
    body = change.body if "body" in change.model_fields_set else issue.body
    state = change.state or issue.state
    issues.update(call.visit, issue, title, body, state, change.state_reason, base)


@routes("POST", "/issues/{number:int}/labels")
def add_labels(call: Call) -> Answer:
    issues.add_labels(call.visit, call.issue, call.body(Labels).labels)
    return Answer([payloads.label(call.visit, name) for name in call.issue.labels])


@routes("DELETE", "/issues/{number:int}/labels/{name:path}")
def remove_label(call: Call) -> Answer:
    issues.remove_label(call.visit, call.issue, call.text("name"))
    return Answer([payloads.label(call.visit, name) for name in call.issue.labels])


@routes("POST", "/issues/{number:int}/comments")
def create_comment(call: Call) -> Answer:
    comment = issues.add_comment(call.visit, call.issue, call.body(CommentText).body)
    return Answer(payloads.comment(call.visit, call.issue, comment), 201)


@routes("GET", "/issues/{number:int}/comments")
def list_comments(call: Call) -> Answer:
    call.visit.need_read(scope_of(call.issue))
    wanted = call.query(CommentFilter)
    found = [
        comment
        for comment in call.visit.listed(call.issue.comments)
        if wanted.since is None or (comment.edited or comment.created).at >= wanted.since
    ]
    return call.page(found, partial(payloads.comment, call.visit, call.issue), wanted)


@routes("GET", "/issues/comments/{id:int}")
def get_comment(call: Call) -> Answer:
    issue, comment = issues.find_comment(call.visit, call.number("id"))
    call.visit.need_read(scope_of(issue))
    return call.with_html(payloads.comment(call.visit, issue, comment))


@routes("GET", "/issues/comments")
def list_all_comments(call: Call) -> Answer:
    visit, wanted = call.visit, call.query(AllComments)
    visit.need_read("issues")
    found = [
        (issue, comment)
        for issue in visit.repo.issues.values()
        for comment in visit.listed(issue.comments)
        if wanted.since is None or (comment.edited or comment.created).at >= wanted.since
    ]
    found.sort(
        key=lambda pair: pair[1].id, reverse=bool(wanted.sort) and wanted.direction == "desc"
    )
    return call.page(found, lambda pair: payloads.comment(visit, *pair), wanted)


@routes("POST", "/issues/comments/{id:int}/reactions")
def react(call: Call) -> Answer:
    issue, comment = issues.find_comment(call.visit, call.number("id"))
    call.visit.need_write(scope_of(issue), "read")
    return add_reaction(call, comment.reactions)


def add_reaction(call: Call, reactions: list[Reaction]) -> Answer:
    visit, content = call.visit, call.body(NewReaction).content
    same = [it for it in reactions if (it.content, it.made.by) == (content, visit.actor.login)]
    if not same:
        reactions.append(Reaction(id=visit.store.new_id(), content=content, made=visit.stamp()))
    reaction = same[0] if same else reactions[-1]
    shown = {
        "id": reaction.id,
        "node_id": payloads.node_id(reaction.id),
        "user": payloads.user(visit, reaction.made.by),
        "content": content,
        "created_at": payloads.timestamp(reaction.made.at),
    }
    return Answer(shown, 200 if same else 201)


@routes("PATCH", "/issues/comments/{id:int}")
def update_comment(call: Call) -> Answer:
    issue, comment = issues.edit_comment(call.visit, call.number("id"), call.body(CommentText).body)
    return Answer(payloads.comment(call.visit, issue, comment))


@routes("DELETE", "/issues/comments/{id:int}")
def delete_comment(call: Call) -> Answer:
    issues.delete_comment(call.visit, call.number("id"))
    return Answer(status=204)


@routes("GET", "/issues/{number:int}/sub_issues")
def list_sub_issues(call: Call) -> Answer:
    return _page_of_issues(call, call.issue.sub_issues)


@routes("POST", "/issues/{number:int}/sub_issues")
def add_sub_issue(call: Call) -> Answer:
    link = call.body(SubIssue)
    child = links.issue_with_id(call.visit, link.sub_issue_id)
    links.add_sub_issue(call.visit, call.issue, child, link.replace_parent)
    return Answer(payloads.issue(call.visit, call.issue), 201)


@routes("DELETE", "/issues/{number:int}/sub_issue")
def remove_sub_issue(call: Call) -> Answer:
    child = links.issue_with_id(call.visit, call.body(SubIssue).sub_issue_id)
    links.remove_sub_issue(call.visit, call.issue, child)
    return Answer(payloads.issue(call.visit, call.issue))


@routes("GET", "/issues/{number:int}/dependencies/blocked_by")
def list_blockers(call: Call) -> Answer:
    return _page_of_issues(call, call.issue.blocked_by)


@routes("POST", "/issues/{number:int}/dependencies/blocked_by")
def add_blocker(call: Call) -> Answer:
    blocker = links.issue_with_id(call.visit, call.body(Blocker).issue_id)
    links.add_blocker(call.visit, call.issue, blocker)
    return Answer(payloads.issue(call.visit, call.issue), 201)


@routes("DELETE", "/issues/{number:int}/dependencies/blocked_by/{id:int}")
def remove_blocker(call: Call) -> Answer:
    links.remove_blocker(call.visit, call.issue, links.issue_with_id(call.visit, call.number("id")))
    return Answer(payloads.issue(call.visit, call.issue))


def _page_of_issues(call: Call, numbers: list[int]) -> Answer:
    call.visit.need_read("issues")
    found = list(filter(call.visit.may_follow_link_to, call.visit.linked(call.issue, numbers)))
    return call.page(found, partial(payloads.issue, call.visit))
