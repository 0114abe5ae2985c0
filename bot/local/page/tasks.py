"""All that the page shows of a task: what was posted about it on the hub, and its change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from bot.core.model.progress import TaskStatus
from bot.git import GitDir
from bot.github.wording.pulls import SENT_BACK
from bot.hub.state import ACTIONS_BOT, Issue, Pull
from bot.local.changes import Change, ChangedFile

MAX_DIFF_LINES = 3_000  # changed ones, of a task
MAX_DIFF_LINES_IN_ALL = 30_000


@dataclass(frozen=True)
class Post:
    at: datetime
    by: str
    place: str
    markdown: str

    @property
    def is_a_rejection(self) -> bool:
        return self.markdown.startswith(SENT_BACK)


@dataclass(frozen=True)
class Diff:
    change: Change
    lines: list[tuple[str, str]]
    left_out: list[ChangedFile]


@dataclass(frozen=True)
class TaskPage:
    status: TaskStatus
    text: str  # of its issue
    description: str  # of its pull request
    posts: list[Post]
    diff: Diff | None


class TaskPages:
    def __init__(self, git_dir: GitDir) -> None:
        self._git_dir = git_dir
        self._diffs: dict[str, Diff] = {}  # by the commit that is shown

    def of(self, task: TaskStatus, issues: Mapping[int, Issue], among: int) -> TaskPage:
        issue, pull = issues[task.number], issues.get(task.pull_request or 0)
        posts = sorted(
            (post for it in (issue, pull) if it for post in posts_on(it)), key=lambda it: it.at
        )
        room = min(MAX_DIFF_LINES, MAX_DIFF_LINES_IN_ALL // among)
        diff = self._diff(pull.pull, room) if pull and pull.pull else None
        return TaskPage(task, issue.body or "", (pull and pull.body) or "", posts, diff)

    def _diff(self, pull: Pull, room: int) -> Diff:
        """What landed, or else what the pull request shows."""
        head = pull.merge.commit if pull.merge else pull.head_commit
        if head not in self._diffs:
            before = (
                ("rev-parse", f"{head}^") if pull.merge else ("merge-base", pull.base_commit, head)
            )
            base = self._git_dir.run(*before, check=False).text or pull.base_commit
            change = Change.between(self._git_dir, base, head)
            shown = change.fitting(room)
            left_out = [it for it in change.files if it not in shown]
            self._diffs[head] = Diff(change, list(change.lines(shown)), left_out)
        return self._diffs[head]


def posts_on(issue: Issue) -> Iterator[Post]:
    place = f"{'pull request' if issue.pull else 'issue'} #{issue.number}"
    for comment in issue.comments:
        yield Post(comment.created.at, _name(comment.created.by), place, comment.body)
    for review in issue.pull.reviews if issue.pull else ():
        yield Post(review.created.at, _name(review.created.by), place, review.body)


def _name(login: str) -> str:
    return "The factory" if login == ACTIONS_BOT else "You"
