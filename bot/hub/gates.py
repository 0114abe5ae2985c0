"""What a branch's rules hold against merging a pull request, in GitHub's words."""

from collections.abc import Iterator

from bot.hub import checks, code_owners, rules
from bot.hub.access import Visit
from bot.hub.state import ACTIONS_BOT, Issue, MergeMethod, Pull, Review

ACTIONS_APP_ID = 15368
THROUGH_THE_QUEUE = "Changes must be made through the merge queue"
NO_MERGE_COMMITS = "This branch must not contain merge commits."
NO_UPDATES = "Cannot update this protected ref."
UNSIGNED = "Commits must have verified signatures."


def has_queue(visit: Visit, pull: Pull) -> bool:
    return "merge_queue" in rules.kinds(visit.rules_on(pull.base))


def against_pull(visit: Visit, pull: Pull) -> list[str]:
    kinds = rules.kinds(visit.rules_on(pull.base))
    found = [NO_UPDATES] if "update" in kinds else []
    if "required_signatures" in kinds:
        commits = visit.bare.commits_between(pull.base_commit, pull.head_commit)
        if any(commit.sha not in visit.repo.signed_commits for commit in commits):
            found.append(UNSIGNED)
    for required in rules.of(visit.rules_on(pull.base), rules.StatusChecks):
        found += unmet_checks(visit, required, pull.head_commit)
    if _is_behind(visit, pull):
        found.append("The head branch is not up to date with the base branch.")
    for rule in rules.of(visit.rules_on(pull.base), rules.PullRequest):
        found += _missing_approvals(visit, pull, rule)
        if _verdicts(pull, "CHANGES_REQUESTED"):
            found.append("Changes were requested by a reviewer with write access.")
        if rule.required_review_thread_resolution and not all(pull.threads().values()):
            found.append("A conversation must be resolved before this pull request can be merged.")
    return found


def against_method(visit: Visit, pull: Pull, method: MergeMethod) -> Iterator[str]:
    kinds = rules.kinds(visit.rules_on(pull.base))
    if method == "merge" and "required_linear_history" in kinds:
        yield NO_MERGE_COMMITS
    if method == "rebase" and "required_signatures" in kinds:
        yield "Base branch requires signed commits. Rebase merges cannot be automatically signed."
    for rule in rules.of(visit.rules_on(pull.base), rules.PullRequest):
        if method not in rule.allowed_merge_methods:
            yield f"The selected merge method ({method}) is not allowed."


def merge_state(visit: Visit, issue: Issue, pull: Pull) -> str:
    if issue.state == "closed":
        return "UNKNOWN"
    if visit.bare.merged_tree(pull.base_commit, pull.head_commit) is None:
        return "DIRTY"
    if pull.draft:
        return "DRAFT"
    if against_pull(visit, pull):
        return "BEHIND" if _is_behind(visit, pull) else "BLOCKED"
    outcomes = set(map(checks.outcome, checks.counted(visit, pull.head_commit)))
    return "UNSTABLE" if outcomes - {"passing"} else "CLEAN"


def review_decision(visit: Visit, pull: Pull) -> str | None:
    found = rules.of(visit.rules_on(pull.base), rules.PullRequest)
    if not found:
        return None
    if _verdicts(pull, "CHANGES_REQUESTED"):
        return "CHANGES_REQUESTED"
    if unmet := [rule for rule in found if any(_missing_approvals(visit, pull, rule))]:
        # Users report no decision when only a code owner or a last push lacks an approval.
        counted = any(rule.required_approving_review_count for rule in unmet)
        return "REVIEW_REQUIRED" if counted else None
    return "APPROVED" if _verdicts(pull, "APPROVED") else None


def _is_behind(visit: Visit, pull: Pull) -> bool:
    """A merge queue tests on the newest base itself."""
    found = rules.of(visit.rules_on(pull.base), rules.StatusChecks)
    # GitHub: "This setting will not take effect unless at least one status check is enabled."
    strict = any(r.strict_required_status_checks_policy and r.required_status_checks for r in found)
    if not strict or has_queue(visit, pull):
        return False
    return bool(visit.bare.commits_between(pull.head_commit, pull.base_commit))


def unmet_checks(visit: Visit, rule: rules.StatusChecks, commit: str) -> Iterator[str]:
    reported = checks.counted(visit, commit)
    for needed in rule.required_status_checks:
        outcomes = {
            checks.outcome(check)
            for check in reported
            if checks.is_named(check, needed.context)
            and needed.integration_id in (None, _app_behind(visit, check.created.by))
        }
        if unmet := (outcomes or {"expected"}) - {"passing"}:
            yield f'Required status check "{needed.context}" is {min(unmet)}.'


def _app_behind(visit: Visit, login: str) -> int | None:
    apps = {app.login: app.id for app in visit.store.state.apps.values()}
    return (apps | {ACTIONS_BOT: ACTIONS_APP_ID}).get(login)


def _verdicts(pull: Pull, state: str) -> dict[str, Review]:
    """The reviews in `state`, by reviewer. A writer's last verdict outlasts their comments."""
    latest = {
        review.created.by: review
        for review in pull.reviews
        if review.by_writer and review.state not in ("COMMENTED", "PENDING")
    }
    return {login: review for login, review in latest.items() if review.state == state}


def _missing_approvals(visit: Visit, pull: Pull, rule: rules.PullRequest) -> Iterator[str]:
    approvals, count = _verdicts(pull, "APPROVED"), rule.required_approving_review_count
    if len(approvals) < count:
        reviews = "review is" if count == 1 else "reviews are"
        yield f"At least {count} approving {reviews} required by reviewers with write access."
    of_the_head = {who for who, review in approvals.items() if review.commit == pull.head_commit}
    pusher = visit.repo.pushers.get(pull.head_commit)
    if rule.require_last_push_approval and not of_the_head - {pusher}:
        yield "New changes require approval from someone other than the last pusher."
    for owners in code_owners.of(visit, pull) if rule.require_code_owner_review else ():
        if owners.isdisjoint(approvals):
            yield f"Waiting on code owner review from {' or '.join(sorted(owners))}."
