"""Which webhook events are worth a tick. An event only wakes the factory; state decides."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from bot.core.model.commands import command_in
from bot.core.model.snapshot import GO_LABEL, LANDED_MARK, QA_STATUS, TASK_LABEL
from bot.core.model.task import BRANCH_PREFIX
from bot.github import workflows
from bot.github.markers import marked

# The models hold only what is read, so that no change elsewhere in a payload can break them.


class _Label(BaseModel):
    name: str

    @property
    def ours(self) -> bool:
        return self.name.casefold() in (GO_LABEL, TASK_LABEL)


class _Issue(BaseModel):
    """A pull request's comments come as those of an issue, with its body but not its branch."""

    labels: list[_Label] = []
    body: str | None = None

    @property
    def ours(self) -> bool:
        return any(label.ours for label in self.labels) or marked(self.body, "id") is not None


class _Head(BaseModel):
    ref: str


class _PullRequest(BaseModel):
    head: _Head

    @property
    def ours(self) -> bool:
        return self.head.ref.startswith(BRANCH_PREFIX)


class _Message(BaseModel):
    message: str = ""


def _is_a_landing(commit: _Message | None) -> bool:
    return commit is not None and LANDED_MARK in commit.message


class _Run(BaseModel):
    path: str = ""
    head_commit: _Message | None = None
    head_branch: str | None = None

    @property
    def ours(self) -> bool:
        """A job's run, or the repository's CI on a task's branch or on what it landed as."""
        is_job = self.path.partition("@")[0] == f"{workflows.FOLDER}/{workflows.WORK}"
        is_on_a_task = (self.head_branch or "").startswith(BRANCH_PREFIX)
        is_the_factorys = self.path.partition("@")[0].rpartition("/")[2] in workflows.ALL
        return is_job or is_on_a_task or (_is_a_landing(self.head_commit) and not is_the_factorys)


class _Repository(BaseModel):
    full_name: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]
    default_branch: str = ""


class _Sender(BaseModel):
    login: str = ""


class _Event(BaseModel):
    repository: _Repository | None = None
    sender: _Sender | None = None

    def wakes(self, own_login: str) -> bool:
        # Whoever wrote as the App was in a tick, which has seen its own writes.
        return self.concerns_us() and not (self.sender and self.sender.login == own_login)

    def concerns_us(self) -> bool:
        raise NotImplementedError

    def adds_go_label(self) -> bool:
        return False


class _Comment(BaseModel):
    body: str = ""


class _IssueEvent(_Event):
    action: str = ""
    comment: _Comment | None = None
    label: _Label | None = None  # one that was just taken off is no longer on the issue
    issue: _Issue | None = None
    parent_issue: _Issue | None = None
    sub_issue: _Issue | None = None
    blocked_issue: _Issue | None = None

    def concerns_us(self) -> bool:
        parts = self.label, self.issue, self.parent_issue, self.sub_issue, self.blocked_issue
        is_a_command = self.comment is not None and command_in(self.comment.body) is not None
        return is_a_command or any(part.ours for part in parts if part)

    def adds_go_label(self) -> bool:
        name = self.label.name.casefold() if self.label else None
        return self.action == "labeled" and name == GO_LABEL


class _PullRequestEvent(_Event):
    pull_request: _PullRequest

    def concerns_us(self) -> bool:
        return self.pull_request.ours


class _Push(_Event):
    ref: str

    def concerns_us(self) -> bool:
        """The default branch holds the config, and is the base of every task."""
        if self.repository and self.ref == f"refs/heads/{self.repository.default_branch}":
            return True
        return self.ref.startswith(f"refs/heads/{BRANCH_PREFIX}")


class _RunEvent(_Event):
    action: str
    workflow_run: _Run

    def concerns_us(self) -> bool:
        return self.action == "completed" and self.workflow_run.ours

    def wakes(self, own_login: str) -> bool:
        """The App started these runs, but how they end is news: a job may have died."""
        return self.concerns_us()


class _Commit(BaseModel):
    sha: str


class _Branch(BaseModel):
    name: str
    commit: _Commit


class _Status(_Event):
    sha: str
    state: str
    context: str
    branches: list[_Branch] = []  # all that hold the commit, also below their tips

    def concerns_us(self) -> bool:
        if self.state == "pending" or self.context.casefold() == QA_STATUS:
            return False
        tips = (branch.name for branch in self.branches if branch.commit.sha == self.sha)
        return any(name.startswith(BRANCH_PREFIX) for name in tips)


class _Suite(BaseModel):
    head_branch: str | None = None


class _SuiteEvent(_Event):
    action: str
    check_suite: _Suite

    def concerns_us(self) -> bool:
        branch = self.check_suite.head_branch or ""
        return self.action == "completed" and branch.startswith(BRANCH_PREFIX)

    def wakes(self, own_login: str) -> bool:
        """Its sender may be whoever pushed the commit, which is the App."""
        return self.concerns_us()


EVENTS: dict[str, type[_Event]] = {
    "issues": _IssueEvent,
    "issue_comment": _IssueEvent,
    "issue_dependencies": _IssueEvent,
    "sub_issues": _IssueEvent,
    "pull_request": _PullRequestEvent,
    "pull_request_review": _PullRequestEvent,
    "push": _Push,
    "status": _Status,
    "check_suite": _SuiteEvent,
    "workflow_run": _RunEvent,
}


class WakeRequest(NamedTuple):
    repository: str
    recheck: bool  # a new goal is found through a list, which may not show it yet


def parse_wake_request(name: str, payload: bytes, own_login: str) -> WakeRequest | None:
    """Raises pydantic's ValidationError if `payload` is not an event of that `name`."""
    if name not in EVENTS:
        return None
    event = EVENTS[name].model_validate_json(payload)
    if not (event.repository and event.wakes(own_login)):
        return None
    return WakeRequest(event.repository.full_name, recheck=event.adds_go_label())
