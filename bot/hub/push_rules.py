"""What a branch's rules hold against moving it, in GitHub's words."""

from collections.abc import Iterator, Sequence

from bot.hub import gates, rules
from bot.hub.access import Visit
from bot.hub.bare import HEADS, NO_COMMIT, BareRepository, Commit, Move
from bot.hub.refusals import Json

_ONLY_BY_PULL_REQUEST = {
    "pull_request": "Changes must be made through a pull request.",
    "merge_queue": gates.THROUGH_THE_QUEUE,
}
_DEMANDS = {
    "starts_with": "start with a matching pattern",
    "ends_with": "end with a matching pattern",
    "contains": "contain a matching pattern",
    "regex": "match a given regex pattern",
}


def rules_for(visit: Visit, move: Move) -> list[Json]:
    """Those that bind this actor. Tags and custom refs have none."""
    is_branch = move.ref.startswith(HEADS)
    return visit.bypassing().rules_on(move.ref.removeprefix(HEADS)) if is_branch else []


def new_commits(visit: Visit, move: Move, objects: BareRepository) -> tuple[Commit, ...]:
    """What a push brings to a branch, apart from what it takes from the default branch.

    To a new branch, it brings only what no other branch has.
    """
    others = {ref: tip for ref, tip in visit.bare.refs(HEADS).items() if ref != move.ref}
    if move.before == NO_COMMIT:
        return objects.commits_beyond(move.after, others.values())
    default = others.get(HEADS + visit.repo.default_branch, move.before)
    return objects.commits_beyond(move.after, (move.before, default))


def against_deletion(visit: Visit, move: Move) -> list[str]:
    barred = "deletion" in rules.kinds(rules_for(visit, move))
    return ["Cannot delete this branch"] if barred else []


def against_push(visit: Visit, move: Move, objects: BareRepository) -> Iterator[str]:
    """`objects` has the pushed commits, which the repository itself does not have yet."""
    if move.after == NO_COMMIT:
        yield from against_deletion(visit, move)
        return
    given, commits = rules_for(visit, move), new_commits(visit, move, objects)
    kinds, creates = rules.kinds(given), move.before == NO_COMMIT
    yield from _against_creation(given, move) if creates else _against_update(kinds, move, objects)
    if commits or not creates:
        yield from (words for kind, words in _ONLY_BY_PULL_REQUEST.items() if kind in kinds)
    for required in rules.of(given, rules.StatusChecks):
        if not (creates and required.do_not_enforce_on_create):
            yield from gates.unmet_checks(visit, required, move.after)
    for rule in rules.of(given, rules.Workflows):  # they run only for pull requests and the queue
        if not (creates and rule.do_not_enforce_on_create):
            yield from (f"Required workflow '{it.path}' is not satisfied" for it in rule.workflows)
    if "required_linear_history" in kinds and any(len(it.parents) > 1 for it in commits):
        yield gates.NO_MERGE_COMMITS
    if "required_signatures" in kinds and {it.sha for it in commits} - visit.repo.signed_commits:
        yield gates.UNSIGNED
    yield from against_metadata(given, commits)


def _against_creation(given: Sequence[Json], move: Move) -> Iterator[str]:
    if "creation" in rules.kinds(given):
        yield "Cannot create ref due to creations being restricted."
    yield from _mismatches(given, rules.BranchName, "Branch name", [move.ref.removeprefix(HEADS)])


def _against_update(kinds: set[str], move: Move, objects: BareRepository) -> Iterator[str]:
    if "update" in kinds:
        yield gates.NO_UPDATES
    if "non_fast_forward" in kinds and objects.commits_beyond(move.before, [move.after]):
        yield "Cannot force-push to this branch"


def against_metadata(given: Sequence[Json], commits: Sequence[Commit]) -> Iterator[str]:
    messages = [commit.message for commit in commits]
    authors = [commit.author.email for commit in commits]
    committers = [commit.committer.email for commit in commits]
    yield from _mismatches(given, rules.CommitMessage, "Commit message", messages)
    yield from _mismatches(given, rules.AuthorEmail, "Commit author email", authors)
    yield from _mismatches(given, rules.CommitterEmail, "Committer email", committers)


def _mismatches(
    given: Sequence[Json], shape: type[rules.Pattern], subject: str, texts: Sequence[str]
) -> Iterator[str]:
    for rule in rules.of(given, shape):
        if not all(map(rule.admits, texts)):
            must = "must not" if rule.negate else "must"
            yield f"{subject} {must} {_DEMANDS[rule.operator]}: {rule.pattern}"
