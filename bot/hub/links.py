"""Sub-issues and blocked-by links. Changing them sends webhooks, but starts no workflow."""

from bot.hub import payloads, webhooks
from bot.hub.access import Visit
from bot.hub.refusals import Json, Refusal, invalid, not_found
from bot.hub.state import Adoption, Issue

MAX_SUB_ISSUES = 100
MAX_LEVELS = 8
MAX_DEPENDENCIES = 50
# A change to a link is told once for each of its ends.
_SIDES = {
    "sub_issues": ("sub_issue", "parent_issue"),
    "issue_dependencies": ("blocked_by", "blocking"),
}


def issue_with_id(visit: Visit, issue_id: int) -> Issue:
    for issue in visit.repo.issues.values():
        if issue.id == issue_id and issue.pull is None:
            return issue
    raise not_found()


def check_room_under(visit: Visit, parent: Issue, levels: int = 1) -> None:
    _check_linkable(visit, parent)
    if len(parent.sub_issues) >= MAX_SUB_ISSUES:
        raise _bad_child(f"Parent cannot have more than {MAX_SUB_ISSUES} sub-issues")
    if len(_lineage(visit, parent)) + levels > MAX_LEVELS:
        raise _bad_child(f"Sub-issues cannot be nested more than {MAX_LEVELS} levels deep")


def add_sub_issue(visit: Visit, parent: Issue, child: Issue, replace_parent: bool = False) -> None:
    check_room_under(visit, parent, _height(visit, child))
    if child.number in _lineage(visit, parent):
        raise _bad_child("Sub issue may not create a circular relationship")
    if child.parent == parent.number:
        raise _bad_child("Issue may not contain duplicate sub-issues")
    if child.parent and not replace_parent:
        raise _bad_child("Sub issue may only have one parent")
    if child.parent:
        remove_sub_issue(visit, visit.issue(child.parent), child)
    child.parent = parent.number
    parent.sub_issues.append(child.number)
    visit.store.may_lag((parent.id, child.id))
    parent.timeline.append(Adoption(sub_issue=child.number, made=visit.stamp()))
    _announce(visit, "sub_issues", "added", parent_issue=parent, sub_issue=child)


def remove_sub_issue(visit: Visit, parent: Issue, child: Issue) -> None:
    _check_linkable(visit, parent)
    if child.parent != parent.number:
        raise not_found()
    child.parent = None
    parent.sub_issues.remove(child.number)
    _announce(visit, "sub_issues", "removed", parent_issue=parent, sub_issue=child)


def add_blocker(visit: Visit, issue: Issue, blocker: Issue) -> None:
    _check_linkable(visit, issue)
    if blocker.number in issue.blocked_by:
        raise invalid("Issue", "issue_id", "Target issue has already been taken")
    # Longer cycles get through: GitHub does not promise to find them.
    if blocker is issue or issue.number in blocker.blocked_by:
        raise invalid("Issue", "issue_id", "This dependency would create a cycle")
    blocking = sum(blocker.number in other.blocked_by for other in visit.repo.issues.values())
    if max(len(issue.blocked_by), blocking) >= MAX_DEPENDENCIES:
        raise invalid("Issue", "issue_id", f"An issue can have {MAX_DEPENDENCIES} links each way")
    issue.blocked_by.append(blocker.number)
    visit.store.may_lag((issue.id, blocker.id))
    _announce(visit, "issue_dependencies", "added", blocked_issue=issue, blocking_issue=blocker)


def remove_blocker(visit: Visit, issue: Issue, blocker: Issue) -> None:
    _check_linkable(visit, issue)
    if blocker.number not in issue.blocked_by:
        raise not_found()
    issue.blocked_by.remove(blocker.number)
    _announce(visit, "issue_dependencies", "removed", blocked_issue=issue, blocking_issue=blocker)


def remove_all(visit: Visit, issue: Issue) -> None:
    for other in visit.repo.issues.values():
        if other.number == issue.parent:
            remove_sub_issue(visit, other, issue)
        if other.parent == issue.number:
            remove_sub_issue(visit, issue, other)
        if issue.number in other.blocked_by:
            remove_blocker(visit, other, issue)


def _announce(visit: Visit, event: str, change: str, **ends: Issue) -> None:
    def details() -> Json:
        ids = {f"{end}_id": issue.id for end, issue in ends.items()}
        return ids | {end: payloads.issue(visit, issue) for end, issue in ends.items()}

    for side in _SIDES[event]:
        webhooks.send(visit, event, f"{side}_{change}", details)


def _check_linkable(visit: Visit, issue: Issue) -> None:
    visit.need_write("issues", "triage")
    if issue.pull:
        raise not_found()


def _bad_child(message: str) -> Refusal:
    return invalid("Issue", "sub_issue_id", message)


def _lineage(visit: Visit, issue: Issue) -> list[int]:
    above = _lineage(visit, visit.issue(issue.parent)) if issue.parent else []
    return [issue.number, *above]


def _height(visit: Visit, issue: Issue) -> int:
    return 1 + max((_height(visit, visit.issue(child)) for child in issue.sub_issues), default=0)
