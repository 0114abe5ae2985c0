"""The shape of what GraphQL answers."""

from datetime import datetime
from typing import Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel


class Node(BaseModel):
    """Tolerant on purpose: GitHub adds fields and values without notice."""

    model_config = ConfigDict(alias_generator=to_camel)


class PageInfo(Node):
    has_next_page: bool = False
    end_cursor: str | None = None


class Page[NodeT: Node](Node):
    nodes: list[NodeT] = Field(default_factory=list)
    page_info: PageInfo = Field(default_factory=PageInfo)  # a default would be copied, deeply

    @field_validator("nodes", mode="before")
    @classmethod
    def _without_the_hidden(cls, nodes: list[object] | None) -> list[object]:
        return [node for node in nodes or () if node]


class Named(Node):
    name: str


class Identified(Node):
    full_database_id: int


class Actor(Node):
    kind: str = Field(alias="__typename")
    login: str


class RestUser(BaseModel):
    login: str
    type: str

    @property
    def actor(self) -> Actor:
        return Actor.model_validate(
            {"__typename": self.type, "login": self.login.removesuffix("[bot]")}
        )


class Event(Node):
    created_at: datetime
    actor: Actor | None  # None: the account is gone


class LabeledEvent(Event):
    label: Named


class SubIssueAddedEvent(Event):
    sub_issue: Identified | None


class Edit(Node):
    edited_at: datetime
    editor: Actor | None


class CommentNode(Identified):
    body: str
    created_at: datetime
    last_edited_at: datetime | None
    author: Actor | None


class Closable(Identified):
    number: int
    state: str
    state_reason: str | None


class Stamped(Node):
    updated_at: datetime


class PullStamp(Stamped):
    review_decision: str | None  # as a change of the rules is no update


class Dependencies(Node):
    total_blocked_by: int


class TaskStamp(Stamped):
    issue_dependencies_summary: Dependencies  # as a link is not known to count as an update


class GoalStamp(Stamped):
    sub_issues: Page[TaskStamp]


class History(Node):
    user_content_edits: Page[Edit] | None = None
    renamings: Page[Event] = Field(default_factory=Page[Event])


class IssueNode(Closable, Stamped):
    title: str
    body: str | None
    created_at: datetime
    last_edited_at: datetime | None
    author: Actor | None
    editor: Actor | None
    labels: Page[Named]
    comments: Page[CommentNode]


class Home(Node):
    name_with_owner: str


class SubIssueNode(IssueNode, TaskStamp):
    repository: Home
    blocked_by: Page[Closable]


class Labelled(Node):
    number: int
    labellings: Page[LabeledEvent]


class GoalNode(IssueNode, Labelled, History):
    viewer_did_author: bool
    sub_issues: Page[SubIssueNode]
    additions: Page[SubIssueAddedEvent]


class GitObject(Node):
    oid: str


class ReviewNode(Identified):
    state: str
    body: str
    submitted_at: datetime | None  # None: still a draft
    author: Actor | None
    commit: GitObject | None


class ReviewedPull(Stamped):
    number: int
    reviews: Page[ReviewNode]


class Check(Node):
    """A check run, or a commit status under the same names."""

    name: str = Field(validation_alias=AliasChoices("name", "context"))
    status: str = "COMPLETED"
    conclusion: str | None = Field(validation_alias=AliasChoices("conclusion", "state"))
    title: str | None = None
    summary: str | None = Field(validation_alias=AliasChoices("summary", "description"))
    started_at: datetime | None = Field(validation_alias=AliasChoices("startedAt", "createdAt"))
    details_url: str | None = None


class Rollup(Node):
    contexts: Page[Check]


class Checked(GitObject):
    status_check_rollup: Rollup | None = None


class Commit(Checked):
    tree: GitObject
    parents: Page[Checked] = Field(default_factory=Page[Checked])


class EjectionNode(Node):
    created_at: datetime
    reason: str | None
    before_commit: Commit | None  # the one that the merge queue had tested


class Thread(Node):
    is_resolved: bool


class PullRequestNode(PullStamp):
    id: str
    labels: Page[Named]
    number: int
    state: Literal["OPEN", "CLOSED", "MERGED"]
    base_ref_name: str
    head_ref_oid: str
    title: str
    body: str
    author: Actor | None
    editor: Actor | None
    is_draft: bool
    merge_state_status: str
    is_in_merge_queue: bool
    is_merge_queue_enabled: bool
    merge_commit: Commit | None
    review_threads: Page[Thread]
    status_check_rollup: Rollup | None
    comments: Page[CommentNode]
    reviews: Page[ReviewNode]


class Branch(Named):
    prefix: str
    target: Commit


class NamedBranch(Named):
    target: Commit


class PeoplesPullNode(PullRequestNode):
    is_cross_repository: bool
    head_ref: NamedBranch | None


class Blob(GitObject):
    text: str | None = None  # None: not text


class RepositoryNode(Home):
    squash_merge_allowed: bool
    merge_commit_allowed: bool
    rebase_merge_allowed: bool
    default_branch_ref: NamedBranch | None
    config: Blob | None
    in_the_way: Named | None
    issues: Page[Labelled]
    refs: Page[Branch]
