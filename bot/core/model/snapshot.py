"""What GitHub showed at one moment. People may change any of it at any time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Literal

from bot.config import Config, KeyLines
from bot.core.model.brief import Attachment, ChangeRequest, Document
from bot.core.model.goal import Goal

GO_LABEL = "factory:go"
TASK_LABEL = "factory:task"
ENGINE_LABEL = "factory:engine:"  # and the engine's name
NEEDS_HUMAN_LABEL = "factory:needs-human"
QA_STATUS = "factory/qa"
LANDED_MARK = " of goal #"  # in the message of each commit that a task lands as
SETTINGS_LAST = timedelta(minutes=30)

MergeMethod = Literal["squash", "merge", "rebase"]


def is_bot(login: str) -> bool:
    return login.endswith("[bot]")


def is_ignored(check: str, config: Config) -> bool:
    """A name counts as it is too, since those of a matrix have brackets."""
    name, globs = check.casefold(), [it.strip().casefold() for it in config.ignore_checks]
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


class IssueState(Enum):
    OPEN = auto()
    COMPLETED = auto()
    NOT_PLANNED = auto()  # a duplicate too


@dataclass(frozen=True, kw_only=True)
class Issue:
    id: int
    number: int
    title: str
    body: str = ""
    state: IssueState = IssueState.OPEN
    labels: frozenset[str] = frozenset()
    # The last edit by someone who may not steer, if no writer has vouched for the text since.
    # The title and body are then blanks.
    tampered_at: datetime | None = None
    by_stranger: bool = False  # known only until it is taken up


@dataclass(frozen=True)
class Blocker:
    id: int  # numbers repeat across repositories, and a blocker may be in another
    number: int
    state: IssueState


@dataclass(frozen=True, kw_only=True)
class SubIssue(Issue):
    is_reopened: bool = False
    blockers: tuple[Blocker, ...] = ()
    added_at: datetime | None = None  # set if a writer added it and it is no task yet


@dataclass(frozen=True)
class Labelling:
    """The last time that the go label was put on."""

    at: datetime
    writer: str | None  # who did it, if that is news and they have write access


@dataclass(frozen=True)
class PeerReview:
    state: str  # APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED
    commit: str | None
    line_comments: tuple[ChangeRequest, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Comment:
    """A comment or a review that the factory has not heard yet."""

    key: str
    place: int  # the issue or pull request that it is on
    about: int  # the goal or task
    at: datetime
    writer: str | None  # None: by someone who may not steer, and then it has no content
    text: str = ""
    review: PeerReview | None = None
    id: int | None = None  # None: it is a review
    reaction_target: str | None = None  # a REST path; a review's own text has none
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PeoplesPullRequest:
    """One that the factory did not open."""

    branch: Base | None  # None: it is in a fork, or gone
    target: str
    requests: tuple[ChangeRequest, ...] = ()  # of writers' reviews; read only for `/factory fix`


@dataclass(frozen=True, kw_only=True)
class GoalIssue(Issue):
    orphaned: bool = False  # it has a status from after its label, and no record
    edited: bool = False  # by anyone, since a writer last vouched for it
    thread: tuple[Document, ...] = ()  # known only while the label is news
    comments: tuple[Comment, ...] = ()  # on its tasks and their pull requests too, oldest first
    labelling: Labelling | None = None
    sub_issues: Mapping[int, SubIssue] = field(default_factory=dict)
    fingerprint: str | None = None  # None: it has only just changed, and could again unnoticed
    attachments: tuple[Attachment, ...] = ()  # of writers' comments in `thread`
    pull_request: PeoplesPullRequest | None = None  # if it is one, and no issue
    status_shown: str | None = None  # the digest of what the status comment displays


class CiState(Enum):
    """In the order in which they matter."""

    HELD = auto()  # a workflow run, until a person approves it
    RUNNING = auto()
    FAILED = auto()
    GATED = auto()  # it wants something of a person, such as a signature or leave to deploy
    BROKEN = auto()  # cancelled or never started, which says nothing of the code
    PASSED = auto()
    SKIPPED = auto()


@dataclass(frozen=True)
class CiRun:
    """A commit status, a check run, or one of the repository's own workflow runs."""

    name: str
    state: CiState
    changed_at: datetime | None  # None: it has not begun
    summary: str = ""
    run_id: int | None = None  # these two for Actions only
    job_id: int | None = None
    attempt: int | None = None  # set on a workflow run, which is no check itself


@dataclass(frozen=True)
class Base:
    """A branch on which tasks land."""

    branch: str
    commit: str
    tree: str
    ci: tuple[CiRun, ...] = ()
    parent: str | None = None  # the first one of `commit`, where that was asked for


@dataclass(frozen=True)
class LandedCi:
    """The repository's CI on the commit that a task landed as, and on the one before."""

    own: tuple[CiRun, ...]
    before: tuple[CiRun, ...]


@dataclass(frozen=True)
class Drift:
    """How a base has moved on from a commit that it still contains."""

    paths: frozenset[str] | None  # None: too many have changed for GitHub to list them


@dataclass(frozen=True)
class Ejection:
    """The last time that a pull request left GitHub's merge queue."""

    at: datetime
    ci: tuple[CiRun, ...]  # on the commit that the queue had made of it
    reason: str | None = None  # as GitHub gives it


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    state: Literal["OPEN", "CLOSED", "MERGED"]
    base_branch: str
    head: str
    id: str = ""  # GraphQL's
    title: str = ""
    labels: frozenset[str] = frozenset()
    body_is_ours: bool = False  # no person has written or edited it
    draft: bool = False
    merge_state: str = "CLEAN"  # GitHub's word, which also covers rules that it does not list
    lacks_review: bool = False
    objectors: tuple[str, ...] = ()  # whose requests for changes GitHub holds against it
    open_threads: int = 0
    needs_queue: bool = False
    in_queue: bool = False
    ejection: Ejection | None = None  # read only while the ledger has it in the queue
    ci: tuple[CiRun, ...] = ()
    landed: Base | None = None  # the commit that its merge made


@dataclass(frozen=True)
class Rules:
    """What a branch's rulesets and the repository's settings demand of a merge."""

    names: tuple[str, ...] = ()
    methods: tuple[MergeMethod, ...] = ("squash", "merge", "rebase")  # the preferred first
    required_checks: tuple[str, ...] = ()
    up_to_date: bool = False
    approvals: int = 0
    code_owners: bool = False
    resolved_threads: bool = False


@dataclass(frozen=True)
class Settings:
    """They seldom change and cost requests, so runners share them through the ledger."""

    rules: Mapping[str, Rules] = field(default_factory=dict)  # by base branch
    has_ci: bool = False
    read_at: datetime | None = None

    def is_fresh(self, now: datetime) -> bool:
        return self.read_at is not None and now - self.read_at < SETTINGS_LAST


@dataclass(frozen=True)
class BrokenConfig:
    """Why nothing can be built: a mistake in the file, or no commit to read it from."""

    problem: str


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    base: Base  # the default branch
    config: Config | BrokenConfig
    config_lines: tuple[KeyLines, ...] = ()
    goals: Mapping[int, GoalIssue] = field(default_factory=dict)
    # Records for the places outside the active goals where a writer has just spoken to the factory.
    errands: Mapping[int, Goal] = field(default_factory=dict)
    pull_requests: Mapping[int, PullRequest] = field(default_factory=dict)
    branches: Mapping[str, Base] = field(default_factory=dict)  # the factory's
    settings: Settings = field(default_factory=Settings)  # read once a pull request is reviewed
    unstacked: frozenset[str] = frozenset()  # some of those, on which no pull request is based
    has_branch_in_the_way: bool = False  # one named as the prefix of the factory's
    # Commits that a branch once had and no longer has, so it has been force-pushed.
    lost_commits: frozenset[tuple[str, str]] = frozenset()
    # By branch and the commit that a task was tested on, where it may land without a retest.
    drifts: Mapping[tuple[str, str], Drift] = field(default_factory=dict)
    landed_ci: Mapping[int, LandedCi] = field(default_factory=dict)  # by task
    resting: frozenset[int] = frozenset()  # goals that were not read, as they only wait
    unreadable: Mapping[int, str] = field(default_factory=dict)  # goals, each with its error
    orphans: tuple[int, ...] = ()  # goals that the factory has worked on, but the ledger lacks
    ended_runs: frozenset[int] = frozenset()  # among the runs that jobs rely on
    held_runs: frozenset[int] = frozenset()  # likewise; they start if a person approves them
