"""GitHub as plain values: what `observe` would read, and what `apply` would do to it."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from bot.core.model import writes
from bot.core.model.events import WriteDone, WriteRefused, WriteSkipped
from bot.core.model.outbox import Key
from bot.core.model.snapshot import (
    GO_LABEL,
    TASK_LABEL,
    Base,
    Blocker,
    CiRun,
    CiState,
    Comment,
    Drift,
    GoalIssue,
    IssueState,
    Labelling,
    PullRequest,
    Rules,
    Settings,
    Snapshot,
    SubIssue,
)
from bot.core.model.task import Auditing, Merged
from bot.frozen import digest

MAIN = "main"


def merged(*trees):
    """A tree is the names of the changes in it, such as "code@7:3", which task 3 made."""
    return " ".join(sorted({change for tree in trees for change in tree.split()}))


def changes(tree):
    return set(tree.split())


def paths_of(some_changes):
    return tuple(sorted({change.partition("@")[0] for change in some_changes}))


class PaperGitHub:
    def __init__(self, config):
        self.config = config
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.ids = count(1)
        self.issues, self.parents, self.blockers = {}, {}, {}
        self.pulls, self.pull_branches = {}, {}
        self.branches, self.ci = {}, {}  # the second by commit
        self.commits = {}  # all that there have been, as a `Base`
        self.comments = []
        self.made = {}  # the receipts of once-only writes, by marker
        self.queued_runs, self.ended_runs = {}, set()
        self.push(MAIN, "start")

    def push(self, branch, *trees):
        old = self.branches[branch].tree if branch in self.branches else ""
        return self.force_push(branch, old, *trees)

    def force_push(self, branch, *trees):
        parent = self.branches[branch].commit if branch in self.branches else None
        tip = Base(branch, f"c{next(self.ids)}", merged(*trees), parent=parent)
        self.branches[branch] = self.commits[tip.commit] = tip
        for number, pull in self.pulls.items():
            if pull.state == "OPEN" and self.pull_branches[number] == branch:
                self.edit_pull(number, head=self.branches[branch].commit)
        return self.branches[branch]

    def edit(self, number, **fields):
        self.issues[number] = replace(self.issues[number], **fields)

    def edit_pull(self, number, **fields):
        self.pulls[number] = replace(self.pulls[number], **fields)

    def open_goal(self, writer):
        number = next(self.ids)
        self.issues[number] = GoalIssue(id=number, number=number, title=f"Goal {number}")
        self.label(number, GO_LABEL, present=True, by=writer)

    def label(self, number, label, *, present, by=None):
        labels = self.issues[number].labels
        self.edit(number, labels=labels | {label} if present else labels - {label})
        if present and label == GO_LABEL and label not in labels:
            self.edit(number, labelling=Labelling(self.now, by))

    def say(self, place, writer, text, review=None):
        about = place
        if place in self.pulls:
            about = int(self.pull_branches[place].rpartition("-")[2])
        key = f"remark/{next(self.ids)}"
        said = {"writer": writer, "text": text, "review": review}
        self.comments.append(Comment(key=key, place=place, about=about, at=self.now, **said))

    def set_ci(self, commit, state):
        run_id = self.ci[commit].run_id if commit in self.ci else next(self.ids)
        attempt = self.ci[commit].attempt if commit in self.ci else 1
        self.ci[commit] = CiRun("CI", state, self.now, run_id=run_id, attempt=attempt)

    def merge(self, number):
        pull = self.pulls[number]
        landed = self.push(pull.base_branch, self.branches[self.pull_branches[number]].tree)
        self.edit_pull(number, state="MERGED", landed=landed)

    def snapshot(self, ledger, events=(), *, check_runs=False):
        goals = {n: self._goal(n, ledger) for n in self.issues if n not in self.parents}
        known = {
            number
            for goal in ledger.goals.values()
            for issue, number in goal.pull_requests.items()
            if issue == goal.number or not isinstance(goal.tasks[issue].stage, Auditing | Merged)
        }
        known |= {it.receipt for it in events if isinstance(it, WriteDone)}
        pulls = {n: it for n, it in self.pulls.items() if n in known}
        branches = {n: replace(it, ci=self._checks(it.commit)) for n, it in self.branches.items()}
        return Snapshot(
            base=branches.pop(MAIN),
            branches=branches,
            config=self.config,
            goals={n: it for n, it in goals.items() if n in ledger.goals or _is_new(it)},
            pull_requests={n: replace(it, ci=self._runs(it.head)) for n, it in pulls.items()},
            settings=Settings(
                {it.base_branch: Rules() for it in pulls.values() if it.state == "OPEN"},
                bool(self.ci),
            ),
            drifts={
                (it.branch, commit): self._drift(it)
                for commit, it in self.commits.items()
                if it.branch in self.branches
            },
            ended_runs=frozenset(self.ended_runs if check_runs else ()),
        )

    def _drift(self, old):
        return Drift(
            frozenset(paths_of(changes(self.branches[old.branch].tree) - changes(old.tree)))
        )

    def _checks(self, commit):
        return (replace(self.ci[commit], name="test", attempt=None),) if commit in self.ci else ()

    def _runs(self, commit):
        return (*self._checks(commit), self.ci[commit]) if commit in self.ci else ()

    def _goal(self, number, ledger):
        issue, record = self.issues[number], ledger.goals.get(number)
        labelling = issue.labelling
        if not ledger.is_new_label(number, labelling.at):
            labelling = replace(labelling, writer=None)
        subs = {n: self._sub_issue(n) for n, parent in self.parents.items() if parent == number}
        comments = [
            it
            for it in (self.comments if record else ())
            if it.about in (number, *record.tasks)
            and it.at >= record.listens_from
            and it.key not in record.heard
        ]
        return replace(issue, labelling=labelling, sub_issues=subs, comments=tuple(comments))

    def _sub_issue(self, number):
        blockers = (Blocker(n, n, self.issues[n].state) for n in self.blockers.get(number, ()))
        return replace(self.issues[number], blockers=tuple(blockers))

    def apply(self, claimed):
        """What the ledger is to learn of it, if anything."""
        write = claimed.write
        if isinstance(write, writes.Merge):
            return self._merge(write)
        if write.once and claimed.marker in self.made:
            assert claimed.look_first, f"{write.key} is written twice"
            if not isinstance(write, writes.Dispatch):  # its second run finds the job taken
                return WriteDone(write, self.made[claimed.marker])
        if write.once:
            self.made[claimed.marker] = self._create(write)
            return WriteDone(write, self.made[claimed.marker])
        return self._change(write)

    def _merge(self, write):
        pull = self.pulls[write.pull_request]
        assert pull.state == "OPEN", f"#{write.pull_request} is {pull.state}"
        if (pull.head, self.branches[pull.base_branch].commit) != (write.head, write.base.commit):
            return WriteSkipped(write)
        self.merge(write.pull_request)
        return WriteDone(write, write.pull_request)

    def _create(self, write):
        number = next(self.ids)
        match write:
            case writes.PostComment(key=Key.STATUS):
                self.edit(write.goal, status_shown=digest(write.message))
            case writes.OpenTask():
                labels, self.parents[number] = frozenset({TASK_LABEL}), write.goal
                title = write.story.title
                self.issues[number] = SubIssue(id=number, number=number, title=title, labels=labels)
            case writes.OpenPullRequest():
                assert write.branch not in self.pull_branches.values(), "a second pull request"
                head, self.pull_branches[number] = self.branches[write.branch].commit, write.branch
                self.pulls[number] = PullRequest(
                    state="OPEN", base_branch=write.base_branch, head=head, body_is_ours=True
                )
            case writes.Dispatch():
                self.queued_runs[number] = write.job_id
            case writes.Rerun():
                (commit,) = (commit for commit, it in self.ci.items() if it.run_id == write.run_id)
                self.ci[commit] = CiRun(
                    "CI", CiState.RUNNING, self.now, "", write.run_id, attempt=2
                )
        return number

    def _change(self, write):
        match write:
            case writes.EditStatus():
                self.edit(write.goal, status_shown=digest(write.status))
            case writes.SetLabel():
                self.label(write.issue, write.label, present=write.present)
            case writes.Link():
                self.blockers.setdefault(write.blocked, []).append(write.blocker_id)
            case writes.CloseIssue():
                state = IssueState.COMPLETED if write.completed else IssueState.NOT_PLANNED
                self.edit(write.issue, state=state)
            case writes.ClosePullRequest():
                self.edit_pull(write.pull_request, state="CLOSED")
            case writes.DeleteBranch():
                if not self.branches.pop(write.branch, None):
                    return WriteRefused(write, "Reference does not exist")
            case _:
                return WriteDone(write, 0)
        return None


def _is_new(goal):
    return goal.state is IssueState.OPEN and GO_LABEL in goal.labels and goal.labelling.writer
