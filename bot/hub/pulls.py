"""Pull requests: opening and merging."""

from bot.hub import commits, gates, issues, push_rules, pushes
from bot.hub.access import Visit
from bot.hub.bare import HEADS, Move, Signature
from bot.hub.refusals import Refusal, invalid, not_found, refuse_violations
from bot.hub.state import Issue, Merge, MergeMethod, Pull

NOT_FOR_ACTIONS = "GitHub Actions is not permitted to create or approve pull requests."


def create(
    visit: Visit, title: str, body: str | None, head: str, base: str, draft: bool
) -> tuple[Issue, Pull]:
    if not visit.repo.has_pull_requests:
        raise not_found()
    visit.need_write("pull-requests")
    if visit.actor.grant and visit.repo.pull_request_creation_policy == "collaborators_only":
        raise Refusal(403, "Only collaborators may create pull requests in this repository.")
    if visit.actor.run and not visit.repo.actions_may_open_pulls:
        raise Refusal(403, NOT_FOR_ACTIONS)
    head = head.removeprefix(f"{visit.repo.owner}:")
    head_commit, base_commit = visit.bare.branch(head), visit.bare.branch(base)
    if head_commit is None or base_commit is None:
        field = "base" if head_commit else "head"
        raise invalid("PullRequest", field, f"{field} is not a branch")
    issues.check_no_open_pull(visit, head, base)
    issues.check_has_news(visit, head, head_commit, base, base_commit)
    pull = Pull(
        id=visit.store.new_id(),
        head=head,
        base=base,
        head_commit=head_commit,
        base_commit=base_commit,
        moved_at=visit.store.now(),
        draft=draft,
    )
    issue = issues.add(visit, title, body, pull)
    visit.bare.set_pull_head(issue.number, head_commit)
    issues.announce(visit, issue, "opened")
    return issue, pull


def mergeable(visit: Visit, issue: Issue, pull: Pull) -> bool | None:
    if issue.state == "closed":
        return None
    return visit.bare.merged_tree(pull.base_commit, pull.head_commit) is not None


def merge(
    visit: Visit,
    number: int,
    method: MergeMethod,
    expected_head: str | None,
    title: str | None,
    message: str | None,
) -> str:
    issue, pull = visit.pull(number)
    visit.need_write("contents", hidden=True)
    if issue.state == "closed":
        raise Refusal(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    check_head(pull, expected_head)
    if gates.has_queue(visit, pull):
        refuse_violations([gates.THROUGH_THE_QUEUE])
    return land(visit, issue, pull, method, title, message)


def check_head(pull: Pull, expected: str | None) -> None:
    if expected not in (None, pull.head_commit):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")


def land(
    visit: Visit,
    issue: Issue,
    pull: Pull,
    method: MergeMethod,
    title: str | None = None,
    message: str | None = None,
) -> str:
    if method not in visit.repo.merge_methods:
        kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
        raise Refusal(405, f"{kind} are not allowed on this repository.")
    refuse_violations(
        [*gates.against_pull(visit, pull), *gates.against_method(visit, pull, method)]
    )
    commit = _write_merge(visit, issue, pull, method, title, message)
    if given := visit.rules_on(pull.base):
        landing = visit.bare.commits_between(pull.base_commit, commit)
        refuse_violations(push_rules.against_metadata(given, landing))
    # Git and the state cannot change in one step. The intent is saved first, so that after a
    # crash `conclude_merge` can tell from the branch whether it happened.
    run_id = visit.actor.run.id if visit.actor.run else None
    pull.merging = Merge(commit=commit, made=visit.stamp(), run_id=run_id)
    visit.store.save()
    visit.bare.move(HEADS + pull.base, pull.base_commit, commit)
    if not conclude_merge(visit, issue, pull):
        raise Refusal(405, "Base branch was modified. Review and try the merge again.")
    return commit


def conclude_merge(visit: Visit, issue: Issue, pull: Pull) -> bool:
    intent, pull.merging = pull.merging, None
    tip = visit.bare.branch(pull.base)
    if intent is None or tip is None:
        return False
    if tip != intent.commit and visit.bare.commits_between(tip, intent.commit):
        return False
    pull.merge = intent
    issues.set_state(visit, issue, "closed")
    if pull.base == visit.repo.default_branch:
        pushes.close_mentioned(visit, issue.body or "")
    pushes.moved(visit, Move(HEADS + pull.base, pull.base_commit, intent.commit))
    return True


def _write_merge(
    visit: Visit,
    issue: Issue,
    pull: Pull,
    method: MergeMethod,
    title: str | None,
    message: str | None,
) -> str:
    bare, base, head = visit.bare, pull.base_commit, pull.head_commit
    tree = bare.merged_tree(base, head)
    if tree is None:
        raise Refusal(405, "Pull Request has merge conflicts")
    if method == "rebase":
        rebased = bare.rebase(base, head, Signature.of_github(visit.store.now()))
        if rebased is None:
            raise Refusal(405, "This branch can't be rebased")
        return rebased
    if method == "squash":
        login, parents = issue.created.by, [base]
        usual_title = f"{issue.title} (#{issue.number})"
        usual_message = "\n\n".join(f"* {c.message}" for c in bare.commits_between(base, head))
    else:
        login, parents = visit.actor.login, [base, head]
        usual_title = f"Merge pull request #{issue.number} from {visit.repo.owner}/{pull.head}"
        usual_message = issue.title
    text = f"{title or usual_title}\n\n{usual_message if message is None else message}"
    return commits.write_signed(visit, tree, parents, f"{text.strip()}\n", login)
