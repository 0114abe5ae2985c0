"""All that the hub remembers, apart from what is in git."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, StrictInt, field_validator

from bot.frozen import Frozen

VERSION = 3  # of `State`: raise it when older code would misread or drop what is saved
ACTIONS_BOT = "github-actions[bot]"
ACTIONS_BOT_ID = 41898282  # as on github.com, where it is part of the bot's address
ROLES = ("read", "triage", "write", "maintain", "admin")  # weakest first
LEVELS = ("none", "read", "write")
# `workflows` is not here: a workflow cannot give it to its token.
TOKEN_SCOPES = frozenset(
    {"actions", "attestations", "checks", "contents", "deployments", "discussions", "id-token"}
    | {"issues", "models", "packages", "pages", "pull-requests", "security-events", "statuses"}
)
WORKFLOW_FOLDER = ".github/workflows"
GREY = "ededed"
DEFAULT_BRANCH, ALL_BRANCHES = "~DEFAULT_BRANCH", "~ALL"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

CheckStatus = Literal["queued", "in_progress", "completed"]
RunStatus = Literal[CheckStatus, "waiting"]  # only Actions waits, for a deployment's approval
CreationPolicy = Literal["all", "collaborators_only"]
Enforcement = Literal["active", "evaluate", "disabled"]
Conclusion = Literal[
    "action_required", "cancelled", "failure", "neutral", "skipped", "success", "timed_out"
]
Level = Literal["none", "read", "write"]
MergeMethod = Literal["merge", "squash", "rebase"]
OpenOrClosed = Literal["open", "closed"]
Side = Literal["LEFT", "RIGHT"]  # of a diff: before and after
StateReason = Literal["completed", "not_planned", "duplicate", "reopened"]


class User(BaseModel):
    id: int
    login: str
    token: str | None = None

    @property
    def is_bot(self) -> bool:
        return self.login.endswith("[bot]")

    @property
    def email(self) -> str:
        name = f"{self.id}+{self.login}" if self.is_bot else self.login
        return f"{name}@users.noreply.github.com"


class Stamp(Frozen):
    by: str
    at: datetime


class Label(Frozen):
    id: int
    name: str
    color: str = GREY
    description: str | None = None


class Labelling(Frozen):
    label: str
    made: Stamp


class Renaming(Frozen):
    made: Stamp


class Adoption(Frozen):
    sub_issue: int
    made: Stamp


class Reaction(Frozen):
    id: int
    content: str
    made: Stamp


class Comment(BaseModel):
    id: int
    body: str
    created: Stamp
    edited: Stamp | None = None
    reactions: list[Reaction] = []


class Remark(Frozen):
    """A comment on a line, as a request gives it."""

    path: str
    line: StrictInt
    side: Side = "RIGHT"
    start_line: StrictInt | None = None
    start_side: Side | None = None
    body: str


class Anchor(Frozen):
    """A line of the diff from `fork_point` to `commit`."""

    path: str
    line: int
    side: Side
    start_line: int | None = None
    fork_point: str
    commit: str
    hunk: str


class ReviewComment(BaseModel):
    id: int
    body: str
    on: Anchor
    reply_to: int | None = None
    reactions: list[Reaction] = []


class Review(BaseModel):
    id: int
    state: str
    body: str
    commit: str
    created: Stamp
    comments: list[ReviewComment] = []
    by_writer: bool = False


class Status(Frozen):
    id: int
    commit: str
    state: str
    context: str
    description: str | None
    target_url: str | None
    created: Stamp


class CheckOutput(Frozen):
    title: str
    summary: str = Field(max_length=65_535)
    text: str | None = Field(default=None, max_length=65_535)


class CheckReport(Frozen):
    """A check run, as a request gives it."""

    name: str
    head_sha: str
    status: CheckStatus = "queued"
    conclusion: Conclusion | None = None
    details_url: str | None = None
    output: CheckOutput | None = None


class CheckRun(BaseModel):
    """An App's report or, with `run_id` set, the job of one attempt of that run."""

    id: int
    commit: str
    name: str
    created: Stamp
    counts: bool  # on a pull request and for rules
    run_id: int | None = None
    status: RunStatus = "queued"
    conclusion: str | None = None
    output: CheckOutput | None = None
    details_url: str | None = None


class MergeResult(Frozen):
    shown: dict[str, Any]
    at: datetime


class Merge(Frozen):
    commit: str
    made: Stamp
    run_id: int | None  # of the run whose token merged


class QueueExit(Frozen):
    made: Stamp
    commit: str | None  # that the queue had made, to run the checks on
    reason: str | None = None


class Pull(BaseModel):
    id: int
    head: str
    base: str
    head_commit: str  # both follow their branches while the pull request is open
    base_commit: str
    moved_at: datetime | None = None  # when either last changed
    draft: bool = False
    is_from_a_fork: bool = False
    reviews: list[Review] = []
    requested_reviewers: list[str] = []
    merging: Merge | None = None  # set only while the base branch is being moved
    merge: Merge | None = None
    merge_results: dict[str, MergeResult] = {}  # of asynchronous requests, by UUID
    queue_ticket: int | None = None  # set in the merge queue, where the lowest is first
    queue_exits: list[QueueExit] = []
    resolved_threads: set[int] = set()

    def threads(self) -> dict[int, bool]:
        """Whether each is resolved, by the id of its first comment."""
        comments = (c for r in self.reviews if r.state != "PENDING" for c in r.comments)
        return {c.id: c.id in self.resolved_threads for c in comments if not c.reply_to}


class Issue(BaseModel):
    """An issue or, with `pull` set, a pull request. Links name other issues by number."""

    id: int
    number: int
    title: str
    body: str | None
    created: Stamp
    updated_at: datetime
    edits: list[Stamp] = []  # of the body: GitHub does not count a new title as an edit
    closed_at: datetime | None = None
    state_reason: StateReason | None = None
    labels: list[str] = []
    timeline: list[Labelling | Renaming | Adoption] = []
    comments: list[Comment] = []
    parent: int | None = None
    sub_issues: list[int] = []
    blocked_by: list[int] = []
    pull: Pull | None = None

    @property
    def edited(self) -> Stamp | None:
        return self.edits[-1] if self.edits else None

    @property
    def state(self) -> OpenOrClosed:
        return "closed" if self.closed_at else "open"


class Workflow(Frozen):
    file: str
    name: str
    on: Mapping[str, Sequence[str]]  # event -> activity types; none means the event's default
    refs: Mapping[str, Sequence[str]] = {}  # event -> its branch and tag filters, on full refs
    follows: Sequence[str] = ()  # the names of the workflows that `workflow_run` waits for
    inputs: Sequence[str] = ()
    required_inputs: Sequence[str] = ()
    defaults: Mapping[str, str] = {}
    permissions: Mapping[str, str] = {}
    runs_on: Sequence[str] = ("ubuntu-latest",)  # the runner labels of its first job

    @field_validator("permissions")
    @classmethod
    def _only_what_a_workflow_can_grant(cls, permissions: Mapping[str, str]) -> Mapping[str, str]:
        for scope, level in permissions.items():
            if scope not in TOKEN_SCOPES or level not in LEVELS:
                raise ValueError(f"a workflow cannot grant `{scope}: {level}`")
        return permissions

    @property
    def path(self) -> str:
        return f"{WORKFLOW_FOLDER}/{self.file}"


class Run(BaseModel):
    id: int
    number: int
    attempt: int = 1
    repository: str
    workflow: Workflow
    event: str
    event_path: Path  # payloads are large and never change, so each has a file of its own
    inputs: dict[str, str] = {}
    branch: str
    commit: str
    ref: str = Field(default_factory=lambda run: f"refs/heads/{run.get('branch')}")
    merge_commit: str | None = None  # what a pull request's run checks out instead of `commit`
    depth: int = 0  # how many `workflow_run` events led to it
    created: Stamp
    rerun_by: str | None = None  # who asked for the latest attempt
    updated_at: datetime
    status: RunStatus = "queued"
    conclusion: str | None = None
    not_before: datetime | None = None  # set when a fault holds it in the queue

    def may_start(self, now: datetime) -> bool:
        return self.status == "queued" and (self.not_before or now) <= now

    @property
    def payload(self) -> dict[str, Any]:
        return dict(json.loads(self.event_path.read_bytes()))


class Ruleset(Frozen):
    id: int
    name: str = ""
    branches: str  # a pattern, or one of GitHub's two special names
    rules: Sequence[dict[str, Any]]  # as GitHub lists them
    bypass: Sequence[str] = ()  # logins

    def covers(self, branch: str, default_branch: str) -> bool:
        if self.branches == DEFAULT_BRANCH:
            return branch == default_branch
        parts = re.findall(r"\*\*/?|.", "**" if self.branches == ALL_BRANCHES else self.branches)
        regex = "".join(_WILDCARDS.get(part, re.escape(part)) for part in parts)
        return re.fullmatch(regex, branch) is not None


class ActionsPolicy(Frozen):
    """Who and what may start workflows. None allows all."""

    id: int
    actors: Sequence[str] | None
    events: Sequence[str] | None
    enforcement: Enforcement

    def objection(self, actor: str, event: str) -> str | None:
        if self.enforcement != "active":
            return None
        if self.actors is not None and actor not in self.actors:
            return f"Actor '{actor}' is not allowed to trigger Actions workflows."
        if self.events is not None and event not in self.events:
            return f"Event '{event}' is not allowed to trigger Actions workflows."
        return None


class RepositoryState(BaseModel):
    id: int
    full_name: str
    former_names: list[str] = []  # in lower case, oldest first
    default_branch: str = "main"
    created_at: datetime
    roles: dict[str, str] = {}
    merge_methods: list[MergeMethod] = []
    actions_may_open_pulls: bool = True
    has_pull_requests: bool = True
    pull_request_creation_policy: CreationPolicy = "all"
    runner_counts: dict[str, int] = {}  # by label; any other label has unlimited runners
    label_lag_seconds: float = 0  # until a new label shows in lists that filter by it
    mergeability_seconds: float = 0  # how long it is unknown after a move
    issues: dict[int, Issue] = {}
    hidden_issues: set[int] = set()  # a bot may not follow links to these
    deleted_issues: set[int] = set()
    labels: dict[str, Label] = {}  # by lower-case name
    statuses: list[Status] = []
    check_runs: list[CheckRun] = []
    pushers: dict[str, str] = {}  # who pushed a commit as the tip of a branch
    workflows: dict[str, Workflow] = {}  # by file name
    workflow_ids: dict[str, int] = {}
    disabled_workflows: set[str] = set()
    reads_workflow_files: bool = True
    actions_enabled: bool = True
    actions_policy: ActionsPolicy | None = None
    secrets: dict[str, str] = {}
    rules: list[dict[str, Any]] = []  # of the default branch, as GitHub lists them
    bypass: list[str] = []  # who may pass those
    patterned_rulesets: dict[str, Ruleset] = {}  # by pattern
    signed_commits: set[str] = set()  # those that the hub signed
    default_workflow_permissions: Literal["read", "write"] = "read"

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]

    @property
    def name(self) -> str:
        return self.full_name.partition("/")[2]

    def rulesets(self) -> list[Ruleset]:
        found = list(self.patterned_rulesets.values())
        if self.rules:
            own = Ruleset(id=self.id, branches=DEFAULT_BRANCH, rules=self.rules, bypass=self.bypass)
            found.insert(0, own)
        return found

    def rules_on(self, branch: str, bypasser: str | None = None) -> list[dict[str, Any]]:
        """Each with its `ruleset_id`, and without those that `bypasser` may pass."""
        return [
            {"ruleset_id": ruleset.id} | rule
            for ruleset in self.rulesets()
            if ruleset.covers(branch, self.default_branch) and bypasser not in ruleset.bypass
            for rule in ruleset.rules
        ]

    def pulls(self) -> list[tuple[Issue, Pull]]:
        return [(issue, issue.pull) for issue in self.issues.values() if issue.pull]

    def open_pulls(self) -> list[tuple[Issue, Pull]]:
        return [(issue, pull) for issue, pull in self.pulls() if issue.state == "open"]


class App(BaseModel):
    id: int
    slug: str
    name: str
    owner: str
    created_at: datetime
    permissions: dict[str, str]  # spelled as Apps do: `pull_requests`
    events: list[str]
    webhook_url: str | None = None
    webhook_secret: str | None = None
    pem: str
    public_key: str

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id}"


class Installation(BaseModel):
    id: int
    app: int
    account: str
    repositories: list[str] = []


class Grant(Frozen):
    """What a token that is not a person's may do."""

    login: str
    repositories: Sequence[str]
    permissions: Mapping[str, str]  # spelled as workflows do: `pull-requests`
    expires_at: datetime | None = None


class State(BaseModel):
    version: int = VERSION
    last_id: int = 5_000_000_000  # never mistaken for a number, and past 32 bits like GitHub's
    users: dict[str, User] = {}
    repositories: dict[str, RepositoryState] = {}  # by lower-case full name
    runs: dict[int, Run] = {}
    run_tokens: dict[str, int] = {}  # of runs in progress
    apps: dict[int, App] = {}
    manifest_codes: dict[str, int] = {}  # of Apps whose key has not been fetched
    installations: dict[int, Installation] = {}
    grants: dict[str, Grant] = {}  # by installation token
