"""Issues, and what pull requests share with them: text, state, labels and comments."""

from collections.abc import Sequence

from bot.hub import actions, links, payloads, rules
from bot.hub.access import Visit, scope_of
from bot.hub.refusals import MAX_BODY, MAX_TITLE, Json, Refusal, check_text, invalid, not_found
from bot.hub.state import (
    Comment,
    Issue,
    Label,
    Labelling,
    OpenOrClosed,
    Pull,
    Renaming,
    StateReason,
)

MAX_LABEL = 50


def announce(visit: Visit, issue: Issue, activity: str, **details: object) -> None:
    pull = issue.pull
    if pull is None:
        actions.announce(
            visit, "issues", activity, lambda: {"issue": payloads.issue(visit, issue), **details}
        )
        return

    def payload() -> Json:
        return {
            "number": issue.number,
            "pull_request": payloads.pull(visit, issue, pull),
            **details,
        }

    actions.announce_on_pull(visit, "pull_request", activity, payload, issue, pull)


def create(
    visit: Visit, title: str, body: str | None, labels: Sequence[str], parent_id: int | None
) -> Issue:
    visit.need_write("issues", "read")
    _check_labels(labels)
    if parent_id is not None and visit.faults and visit.faults.strikes("dropped_parent"):
        parent_id = None
    parent = None if parent_id is None else links.issue_with_id(visit, parent_id)
    if parent:
        links.check_room_under(visit, parent)
    issue = add(visit, title, body)
    if parent:
        links.add_sub_issue(visit, parent, issue)
    # Without push access, labels are dropped and nothing says so.
    added = _attach(visit, issue, labels) if visit.can_write("issues") else []
    announce(visit, issue, "opened")
    _announce_labels(visit, issue, "labeled", added)
    return issue


def add(visit: Visit, title: str, body: str | None, pull: Pull | None = None) -> Issue:
    _check_title_and_body(title, body)
    issue = Issue(
        id=visit.store.new_listed_id(),
        number=len(visit.repo.issues) + len(visit.repo.deleted_issues) + 1,
        title=title.strip(),
        body=body or None,
        created=visit.stamp(),
        updated_at=visit.store.now(),
        pull=pull,
    )
    visit.repo.issues[issue.number] = issue
    return issue


def update(
    visit: Visit,
    issue: Issue,
    title: str,
    body: str | None,
    state: OpenOrClosed,
    reason: StateReason | None = None,
    base: str | None = None,
) -> None:
    title, body = title.strip(), body or None
    texts = {"title": (issue.title, title), "body": (issue.body, body)}
    changes: Json = {field: {"from": old} for field, (old, new) in texts.items() if old != new}
    base = base if issue.pull and base != issue.pull.base else None
    role = "write" if changes or base else "triage"
    visit.need_write(scope_of(issue), "read" if issue.created.by == visit.actor.login else role)
    _check_title_and_body(title, body)
    if issue.pull and base:
        changes["base"] = _retarget(visit, issue, issue.pull, base)
    if issue.pull and (issue.state, state) == ("closed", "open"):
        _revive(visit, issue, issue.pull)
    if changes:
        issue.title, issue.body, issue.updated_at = title, body, visit.store.now()
        if "body" in changes:
            issue.edits.append(visit.stamp())
        if "title" in changes:
            issue.timeline.append(Renaming(made=visit.stamp()))
        announce(visit, issue, "edited", changes=changes)
    if state != issue.state:
        set_state(visit, issue, state, reason)


def set_state(
    visit: Visit, issue: Issue, state: OpenOrClosed, reason: StateReason | None = None
) -> None:
    issue.updated_at = visit.store.now()
    issue.closed_at = issue.updated_at if state == "closed" else None
    if issue.pull is None:
        issue.state_reason = (reason or "completed") if state == "closed" else "reopened"
    else:
        leave_queue(visit, issue, issue.pull)
    announce(visit, issue, "closed" if state == "closed" else "reopened")


def delete(visit: Visit, issue: Issue) -> None:
    links.remove_all(visit, issue)
    announce(visit, issue, "deleted")
    del visit.repo.issues[issue.number]
    visit.repo.deleted_issues.add(issue.number)


def leave_queue(visit: Visit, issue: Issue, pull: Pull) -> None:
    if pull.queue_ticket:
        pull.queue_ticket = None
        announce(visit, issue, "dequeued", reason="MANUAL")


def _retarget(visit: Visit, issue: Issue, pull: Pull, base: str) -> Json:
    """Give the pull request another base, and return what it had."""
    if issue.state == "closed":
        message = "Cannot change the base branch of a closed pull request."
        raise invalid("PullRequest", "base", message)
    tip = visit.bare.branch(base)
    if tip is None:
        raise invalid("PullRequest", "base", f"Proposed base branch '{base}' was not found")
    check_no_open_pull(visit, pull.head, base)
    check_has_news(visit, pull.head, pull.head_commit, base, tip)
    leave_queue(visit, issue, pull)
    before = {"ref": {"from": pull.base}, "sha": {"from": pull.base_commit}}
    pull.base, pull.base_commit, pull.moved_at = base, tip, visit.store.now()
    return before


def check_has_news(visit: Visit, head: str, head_commit: str, base: str, base_commit: str) -> None:
    if not visit.bare.commits_between(base_commit, head_commit):
        raise invalid("PullRequest", "head", f"No commits between {base} and {head}")
    if not visit.bare.related(base_commit, head_commit):
        raise invalid("PullRequest", "head", f"{head} has no history in common with {base}")


def _revive(visit: Visit, issue: Issue, pull: Pull) -> None:
    head, base = visit.bare.branch(pull.head), visit.bare.branch(pull.base)
    if pull.merge or head is None or base is None:
        why = "It is merged." if pull.merge else "Its branch has been deleted."
        raise invalid("PullRequest", "state", f"state cannot be changed. {why}")
    check_no_open_pull(visit, pull.head, pull.base)
    pull.base_commit, pull.moved_at = base, visit.store.now()
    rules.follow_head(visit.repo, pull, head)
    visit.bare.set_pull_head(issue.number, head)


def check_no_open_pull(visit: Visit, head: str, base: str) -> None:
    if any((pull.head, pull.base) == (head, base) for _, pull in visit.repo.open_pulls()):
        message = f"A pull request already exists for {visit.repo.owner}:{head}."
        raise invalid("PullRequest", "head", message)


def _check_title_and_body(title: str, body: str | None) -> None:
    check_text("Issue", "title", title, MAX_TITLE, needed=True)
    check_text("Issue", "body", body, MAX_BODY, needed=False)


def add_labels(visit: Visit, issue: Issue, names: Sequence[str]) -> None:
    visit.need_write(scope_of(issue), "triage")
    _check_labels(names)
    _announce_labels(visit, issue, "labeled", _attach(visit, issue, names))


def remove_label(visit: Visit, issue: Issue, name: str) -> None:
    visit.need_write(scope_of(issue), "triage")
    label = visit.repo.labels.get(name.lower())
    if label is None or label.name not in issue.labels:
        raise Refusal(404, "Label does not exist")
    issue.labels.remove(label.name)
    issue.updated_at = visit.store.now()
    _announce_labels(visit, issue, "unlabeled", [label.name])


def _check_labels(names: Sequence[str]) -> None:
    for name in names:
        check_text("Label", "name", name, MAX_LABEL, needed=True)


def _attach(visit: Visit, issue: Issue, names: Sequence[str]) -> list[str]:
    """Put the labels on the issue, creating unknown ones, and return those that it lacked."""
    added = []
    for name in names:
        if name.lower() not in visit.repo.labels:
            visit.repo.labels[name.lower()] = Label(id=visit.store.new_id(), name=name)
        label = visit.repo.labels[name.lower()]
        if label.name not in issue.labels:
            issue.labels.append(label.name)
            issue.timeline.append(Labelling(label=label.name, made=visit.stamp()))
            issue.updated_at = visit.store.now()
            added.append(label.name)
    return added


def _announce_labels(visit: Visit, issue: Issue, activity: str, names: Sequence[str]) -> None:
    for name in names:
        announce(visit, issue, activity, label=payloads.label(visit, name))


def add_comment(visit: Visit, issue: Issue, body: str) -> Comment:
    visit.need_write(scope_of(issue), "read")
    check_text("IssueComment", "body", body, MAX_BODY, needed=True)
    comment = Comment(id=visit.store.new_listed_id(), body=body, created=visit.stamp())
    issue.comments.append(comment)
    _comment_changed(visit, issue, comment, "created")
    return comment


def edit_comment(visit: Visit, comment_id: int, body: str) -> tuple[Issue, Comment]:
    issue, comment = _changeable_comment(visit, comment_id)
    check_text("IssueComment", "body", body, MAX_BODY, needed=True)
    if body != comment.body:
        changes = {"body": {"from": comment.body}}
        comment.body, comment.edited = body, visit.stamp()
        _comment_changed(visit, issue, comment, "edited", changes=changes)
    return issue, comment


def delete_comment(visit: Visit, comment_id: int) -> None:
    issue, comment = _changeable_comment(visit, comment_id)
    issue.comments.remove(comment)
    _comment_changed(visit, issue, comment, "deleted")


def find_comment(visit: Visit, comment_id: int) -> tuple[Issue, Comment]:
    for issue in visit.repo.issues.values():
        for comment in issue.comments:
            if comment.id == comment_id:
                return issue, comment
    raise not_found()


def _changeable_comment(visit: Visit, comment_id: int) -> tuple[Issue, Comment]:
    issue, comment = find_comment(visit, comment_id)
    is_own = comment.created.by == visit.actor.login
    visit.need_write(scope_of(issue), "read" if is_own else "write")
    return issue, comment


def _comment_changed(
    visit: Visit, issue: Issue, comment: Comment, activity: str, **details: object
) -> None:
    def payload() -> Json:
        shown = payloads.comment(visit, issue, comment)
        return {"issue": payloads.issue(visit, issue), "comment": shown, **details}

    issue.updated_at = visit.store.now()
    actions.announce(visit, "issue_comment", activity, payload)
