"""The GraphQL that `observe` sends.

GitHub charges a point for each hundred lists that a query could return, so a list inside a list is
asked for only where every pass needs it.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.config import CONFIG_PATH
from bot.core.model.snapshot import GO_LABEL
from bot.core.model.task import BRANCH_PREFIX
from bot.errors import Unavailable
from bot.github.batches import Part, about_repository
from bot.github.client import Client
from bot.github.nodes import Node, Page
from bot.plans.model import MAX_BLOCKERS

MAX_PAGE = 100
FEW_TASKS = 10


@dataclass(frozen=True)
class Connection:
    """A paged list. Every list in a query is one, and `whole` reads its remaining pages."""

    field: str
    size: int
    selection: str
    arguments: str = ""
    alias: str = ""

    def page(self, after: str | None = None) -> str:
        cursor = f"after: {json.dumps(after)}" if after else ""
        alias = f"{self.alias}: " if self.alias else ""
        return (
            f"{alias}{self.field}(first: {self.size} {self.arguments} {cursor})"
            f" {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {self.selection} }} }}"
        )


def _build_timeline(alias: str, item_type: str, selection: str) -> Connection:
    return Connection("timelineItems", MAX_PAGE, selection, f"itemTypes: [{item_type}]", alias)


_ACTOR = "{ __typename login }"
_CLOSABLE = "fullDatabaseId number state stateReason"
_EVENT = f"createdAt actor {_ACTOR}"
_COMMIT = "oid ... on Commit { tree { oid } }"
_PARENT = "parents(first: 1) { nodes { oid } }"
_TASK_STAMP = "updatedAt issueDependenciesSummary { totalBlockedBy }"
_NEWEST_FIRST = "orderBy: {field: UPDATED_AT, direction: DESC}"

CHECKS = Connection(
    "contexts",
    MAX_PAGE,
    """... on StatusContext { context state description createdAt }
    ... on CheckRun { name status conclusion title summary startedAt detailsUrl }""",
)
LABELS = Connection("labels", MAX_PAGE, "name")
BLOCKERS = Connection("blockedBy", MAX_BLOCKERS, _CLOSABLE)
THREADS = Connection("reviewThreads", MAX_PAGE, "isResolved")
EDITS = Connection("userContentEdits", MAX_PAGE, f"editedAt editor {_ACTOR}")
TASK_STAMPS = Connection("subIssues", MAX_PAGE, _TASK_STAMP)
LABELLINGS = _build_timeline(
    "labellings", "LABELED_EVENT", f"... on LabeledEvent {{ {_EVENT} label {{ name }} }}"
)
RENAMINGS = _build_timeline(
    "renamings", "RENAMED_TITLE_EVENT", f"... on RenamedTitleEvent {{ {_EVENT} }}"
)
ADDITIONS = _build_timeline(
    "additions",
    "SUB_ISSUE_ADDED_EVENT",
    f"... on SubIssueAddedEvent {{ {_EVENT} subIssue {{ fullDatabaseId }} }}",
)
_CHECKS = f"statusCheckRollup {{ {CHECKS.page()} }}"
_HISTORY = f"{EDITS.page()} {RENAMINGS.page()}"

LABELLED = Connection(
    "issues",
    MAX_PAGE,
    f"number {LABELLINGS.page()}",
    f'states: [OPEN] labels: ["{GO_LABEL}"] {_NEWEST_FIRST}',
)
BRANCHES = Connection(
    "refs",
    MAX_PAGE,
    f"prefix name target {{ {_COMMIT} }}",
    f'refPrefix: "refs/heads/{BRANCH_PREFIX}"',
)
COMMENTS = Connection(
    "comments", MAX_PAGE, f"fullDatabaseId body createdAt lastEditedAt author {_ACTOR}"
)
REVIEWS = Connection(
    "reviews", 30, f"fullDatabaseId state body submittedAt author {_ACTOR} commit {{ oid }}"
)
MERGED_PULLS = Connection(
    "pullRequests",
    MAX_PAGE,
    f"number updatedAt {replace(REVIEWS, size=10).page()}",
    f"states: [MERGED] {_NEWEST_FIRST}",
)
_ISSUE = f"""{_CLOSABLE} title body createdAt updatedAt lastEditedAt author {_ACTOR} editor {_ACTOR}
    {COMMENTS.page()} {LABELS.page()}"""
SUB_ISSUES = Connection(
    "subIssues",
    FEW_TASKS,
    f"{_ISSUE} {_TASK_STAMP} repository {{ nameWithOwner }} {BLOCKERS.page()}",
)
_TASK_FRAGMENT = f"fragment Task on Issue {{ {SUB_ISSUES.selection} }}"
_GOAL_FRAGMENT = f"""fragment Goal on Issue {{ {_ISSUE} {_HISTORY} viewerDidAuthor
    {LABELLINGS.page()} {ADDITIONS.page()} }}"""
_PULL_FRAGMENT = f"""fragment Pull on PullRequest {{ id number state baseRefName title body
    updatedAt author {_ACTOR} editor {_ACTOR} {LABELS.page()}
    headRefOid isDraft mergeStateStatus reviewDecision isInMergeQueue isMergeQueueEnabled
    mergeCommit {{ {_COMMIT} {_PARENT} }} {THREADS.page()}
    {_CHECKS} {COMMENTS.page()} {REVIEWS.page()} }}"""
DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


def ground(*, with_checks: bool) -> str:
    """What every pass needs to know of the repository."""
    checks = _CHECKS if with_checks else ""
    return f"""nameWithOwner squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
    defaultBranchRef {{ name target {{ {_COMMIT}
        ... on Commit {{ {_PARENT} {checks} }} }} }}
    config: object(expression: "HEAD:{CONFIG_PATH}") {{ oid ... on Blob {{ text }} }}
    inTheWay: ref(qualifiedName: "refs/heads/{BRANCH_PREFIX.rstrip("/")}") {{ name }}
    {replace(LABELLED, size=10).page()} {BRANCHES.page()}"""


def goal(number: int, tasks: int) -> Part:
    """Goals and pull requests are read by number, because lists lag behind writes."""
    size = min(tasks + 2, MAX_PAGE)
    page = replace(SUB_ISSUES, size=size, selection="...Task").page()
    return Part(
        alias=f"goal{number}",
        selection=f"issue(number: {number}) {{ ...Goal {page} }}",
        lists=7 + 3 * size,
        fragments=(_GOAL_FRAGMENT, _TASK_FRAGMENT),
        smaller=goal(number, 0) if size > FEW_TASKS else None,
    )


def pull_request(number: int) -> Part:
    selection = f"pullRequest(number: {number}) {{ ...Pull }}"
    return Part(alias=f"pull{number}", selection=selection, lists=10, fragments=(_PULL_FRAGMENT,))


def peoples_pull_request(number: int) -> Part:
    head = (
        f"isCrossRepository headRef {{ name target {{ {_COMMIT} ... on Commit {{ {_CHECKS} }} }} }}"
    )
    selection = f"pullRequest(number: {number}) {{ ...Pull {head} }}"
    return Part(alias=f"goal{number}", selection=selection, lists=11, fragments=(_PULL_FRAGMENT,))


def landed_ci(pull_request: int) -> Part:
    before = f"parents(first: 1) {{ nodes {{ oid {_CHECKS} }} }}"
    selection = (
        f"pullRequest(number: {pull_request}) {{ mergeCommit {{ {_COMMIT} {_CHECKS} {before} }} }}"
    )
    return Part(alias=f"landed{pull_request}", selection=selection)


def late_reviews() -> Part:
    """No list has a repository's newest reviews, but a review makes its pull request the newest."""
    return Part(alias="lateReviews", selection=replace(MERGED_PULLS, size=10).page(), lists=11)


def based_on(task: int, branch: str) -> Part:
    arguments = f"baseRefName: {json.dumps(branch)} states: [OPEN] first: 1"
    return Part(alias=f"basedOn{task}", selection=f"pullRequests({arguments}) {{ totalCount }}")


def history(number: int) -> Part:
    return Part(alias=f"history{number}", selection=f"issue(number: {number}) {{ {_HISTORY} }}")


def goal_stamp(number: int) -> Part:
    selection = f"issue(number: {number}) {{ updatedAt {TASK_STAMPS.page()} }}"
    return Part(alias=f"stamp{number}", selection=selection)


def pull_request_stamp(number: int) -> Part:
    selection = f"pullRequest(number: {number}) {{ updatedAt reviewDecision }}"
    return Part(alias=f"stamp{number}", selection=selection)


def one_issue(number: int) -> str:
    return about_repository(f"issue(number: {number}) {{ {_ISSUE} viewerDidAuthor }}")


def ejections(number: int) -> str:
    return about_repository(f"""pullRequest(number: {number}) {{
        timelineItems(itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT], last: 1) {{ nodes {{
            ... on RemovedFromMergeQueueEvent {{
                createdAt reason beforeCommit {{ {_COMMIT} {_CHECKS} }} }} }} }} }}""")


def select_issue(number: int) -> str:
    return f"issue(number: {number})"


def select_pull_request(number: int) -> str:
    return f"pullRequest(number: {number})"


def select_commit(oid: str) -> tuple[str, str]:
    return f"object(expression: {json.dumps(oid)})", "... on Commit"


def whole[NodeT: Node](
    client: Client,
    connection: Connection,
    page: Page[NodeT],
    *path: str,
    until: Callable[[NodeT], bool] | None = None,
) -> list[NodeT]:
    """Extend `page` in place with the pages after it, and return its nodes.

    `path` has the selections from the repository to the object that has the list. Paging stops
    early after a page whose last node satisfies `until`.
    """
    while page.page_info.has_next_page and not (until and page.nodes and until(page.nodes[-1])):
        selection = connection.page(after=page.page_info.end_cursor)
        for step in reversed(path):
            selection = f"{step} {{ {selection} }}"
        response = client.query(about_repository(selection))
        fields = [step.partition("(")[0] for step in path if not step.startswith("...")]
        for field in (*fields, connection.alias or connection.field):
            if (response := response[field]) is None:
                raise Unavailable(f"`{field}` became null while `{connection.field}` was paged.")
        next_page = type(page).model_validate(response)
        page.nodes += next_page.nodes
        page.page_info = next_page.page_info
    return page.nodes
