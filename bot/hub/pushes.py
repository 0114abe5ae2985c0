"""What follows when a ref moves, whether by a push, a merge or a deletion."""

import re

from bot.hub import actions, issues, push_rules, rules, webhooks, workflows
from bot.hub.access import Visit
from bot.hub.bare import HEADS, NO_COMMIT, Move
from bot.hub.refusals import Refusal, refuse_violations

_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"(?:([\w.-]+/[\w.-]+)?#|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d{1,9})\b",
    re.IGNORECASE,
)


def delete_ref(visit: Visit, ref: str) -> None:
    visit.need_write("contents", hidden=True)
    tip = visit.bare.tip(ref)
    if ref == HEADS + visit.repo.default_branch or ref.startswith("refs/pull/"):
        raise Refusal(422, "Cannot delete this protected ref")
    if tip is None:
        raise Refusal(422, "Reference does not exist")
    move = Move(ref, tip, NO_COMMIT)
    refuse_violations(push_rules.against_deletion(visit, move), 422)
    if not visit.bare.move(ref, tip, NO_COMMIT):
        raise Refusal(422, "Reference does not exist")
    moved(visit, move)


def update_ref(visit: Visit, ref: str, commit: str, *, force: bool) -> None:
    visit.need_write("contents", hidden=True)
    if (tip := visit.bare.tip(ref)) is None:
        raise Refusal(422, "Reference does not exist")
    if visit.bare.commit(commit) is None:
        raise Refusal(422, "Object does not exist")
    if not force and visit.bare.commits_between(commit, tip):
        raise Refusal(422, "Update is not a fast forward")
    move = Move(ref, tip, commit)
    refuse_violations(push_rules.against_push(visit, move, visit.bare), 422)
    if not visit.bare.move(ref, tip, commit):
        raise Refusal(422, "Reference cannot be updated")
    moved(visit, move)


def moved(visit: Visit, move: Move) -> None:
    if not move.is_public:
        return
    visit.store.let_branches_lag(visit.repo, visit.bare)
    _update_pulls(visit, move)
    if move.after == NO_COMMIT:
        return
    visit.repo.pushers[move.after] = visit.actor.login
    if move.ref == HEADS + visit.repo.default_branch and move.before != NO_COMMIT:
        for commit in visit.bare.commits_between(move.before, move.after):
            close_mentioned(visit, commit.message)
    details = {
        "ref": move.ref,
        "before": move.before,
        "after": move.after,
        "created": move.before == NO_COMMIT,
        "deleted": False,
        "pusher": {"name": visit.actor.login},
    }
    if _skips_ci(visit, move):
        webhooks.send(visit, "push", None, lambda: details)
    else:
        place = actions.Place.at(move.ref, move.after)
        actions.announce(visit, "push", None, lambda: details, place)


def _skips_ci(visit: Visit, move: Move) -> bool:
    if visit.actor.run or not workflows.listening(visit, "push", None, move.ref):
        return False  # nothing would start, so git need not be asked
    commits = [visit.bare.commit(move.after), *push_rules.new_commits(visit, move, visit.bare)]
    return any(map(workflows.skips_ci, commits))


def _update_pulls(visit: Visit, move: Move) -> None:
    for issue, pull in visit.repo.open_pulls():
        if move.ref not in (HEADS + pull.head, HEADS + pull.base):
            continue
        pull.moved_at = visit.store.now()
        if move.after == NO_COMMIT:
            issues.set_state(visit, issue, "closed")
        elif move.ref == HEADS + pull.base:
            pull.base_commit = move.after
        else:
            issues.leave_queue(visit, issue, pull)
            rules.follow_head(visit.repo, pull, move.after)
            issue.updated_at = visit.store.now()
            visit.bare.set_pull_head(issue.number, move.after)
            issues.announce(visit, issue, "synchronize", before=move.before, after=move.after)


def close_mentioned(visit: Visit, text: str) -> None:
    """Act on closing keywords. With a token that cannot write issues, they do nothing."""
    for short, linked, number in _CLOSES.findall(text):
        here = (short or linked).lower() in ("", visit.repo.full_name.lower())
        issue = visit.repo.issues.get(int(number))
        if here and issue and issue.state == "open" and visit.can_write("issues"):
            issues.set_state(visit, issue, "closed")
