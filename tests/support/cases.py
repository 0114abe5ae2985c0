"""Good cases for the core, as plain values. A test changes one fact and calls `decide`.

Goal 1 is `owner`'s. Its task 2 has pull request 12, and any further task N has N + 10.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import chain

from bot.config import Config
from bot.core.decide import TickPlan, decide
from bot.core.derive.alarms import alarms_of_goal
from bot.core.derive.goal import progress_of
from bot.core.derive.views import World, basis_of
from bot.core.model.brief import Brief, Question
from bot.core.model.checks import CheckResult, CheckRun, MergeCheck
from bot.core.model.events import JobFinished, RunnerArrived
from bot.core.model.goal import Goal, GoalBranch, Proposed, Published, Unplanned
from bot.core.model.jobs.review import Reviewed
from bot.core.model.ledger import Ledger, Place, Runner, check_key
from bot.core.model.messages import Message
from bot.core.model.outbox import Done, Key
from bot.core.model.snapshot import (
    GO_LABEL,
    Base,
    Blocker,
    Comment,
    GoalIssue,
    Labelling,
    PeerReview,
    PullRequest,
    Rules,
    Settings,
    Snapshot,
    SubIssue,
)
from bot.core.model.task import LastReview, Merged, QaApproval, Submitted, Task, TaskBranch, Tip
from bot.core.model.verdict import Finding, Judgement
from bot.core.model.writes import Merge, PostComment
from bot.core.writes.wanted import writes_for
from bot.plans.model import Plan, Prd, Story

SECOND, MINUTE, HOUR = timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1)
NOW = datetime(2026, 1, 2, 12, tzinfo=UTC)
LABELLED_AT = NOW - 2 * HOUR
OFFERED_AT = NOW - 10 * MINUTE  # when each pull request got its head

GOAL, TASK, OTHER, PULL_REQUEST = 1, 2, 3, 12
HEAD = "head-2"
MAIN = Base("main", "base", "base-tree")
PASSED = CheckRun(command="make test", passed=True)
FAILED = CheckRun(command="make test", passed=False, log="1 failed")
YES = Judgement(summary="Good.", criteria=())
NO = Judgement(summary="Not yet.", criteria=(), findings=(Finding(problem="No test."),))
QUESTION = Question(text="UTC or local?")
PLAN = Plan(title="Shop", stories=(Story(id="cart", title="Cart"),))
PRD = Prd(
    title="Shop",
    problem="Nothing can be bought.",
    scope=(),
    non_goals=(),
    assumptions=(),
    requirements=("It sells.",),
    architecture="One module.",
)


@dataclass(frozen=True)
class Outcome:
    """What one pass has decided."""

    plan: TickPlan

    def writes(self, kind):
        return [it.write for it in self.plan.writes if isinstance(it.write, kind)]

    @property
    def merged(self):
        return [merge.issue for merge in self.writes(Merge)]

    @property
    def messages(self):
        return [it.message for it in self.writes(PostComment) if isinstance(it.message, Message)]

    @property
    def said(self):
        return [message.kind for message in self.messages]

    @property
    def jobs(self):
        """All that the ledger holds afterwards, each as its kind and its issue."""
        return [(job.spec.kind, job.issue) for job in self.plan.world.ledger.jobs.values()]

    @property
    def goal(self):
        return self.plan.active[0]

    def task(self, number=TASK):
        return next(it for goal in self.plan.active for it in goal.tasks if it.number == number)

    @property
    def wait(self):
        return self.task().wait

    @property
    def reason(self):
        return self.wait.reason if self.wait else None


class Case:
    """A ledger, what GitHub shows, and the time. GitHub changes only when the test says so."""

    def __init__(self, **config):
        self.now = NOW
        self.ledger = Ledger()
        self.snapshot = Snapshot(
            base=MAIN,
            config=Config(**{"checks": ("make test",)} | config),
            settings=Settings(rules={"main": Rules()}),
        )

    def decide(self, *events, idle=None):
        """Make one pass, and keep the ledger that it gives."""
        plan = decide(self.ledger, self.snapshot, events, self.now, "tick", idle)
        assert plan.world.broken == self.snapshot.unreadable, f"A rule raised: {plan.world.broken}"
        assert_deriving_changes_nothing(plan.world)
        self.ledger = plan.world.ledger
        return Outcome(plan)

    # The ledger

    @property
    def goal(self):
        return self.ledger.goals[GOAL]

    @property
    def task(self):
        return self.goal.tasks[TASK]

    def add_goal(self, number=GOAL):
        """One with a person's own plan, and an environment that is proven on the base."""
        goal = self.ledger.goals[number] = Goal(
            number=number,
            brief=Brief(title="Shop", text="Sell things."),
            owner="owner",
            started_at=LABELLED_AT,
            labelled_at=LABELLED_AT,
            listens_from=LABELLED_AT,
            vouched_at=LABELLED_AT,
            stage=Published(plan=Plan(title="Shop", stories=()), prd=None),
        )
        goal.outbox.writes[Key.STATUS] = Done(receipt=100)
        goal.proof.tree = MAIN.tree
        self.show_goal(number)
        self.set_checks(MAIN.tree, PASSED)

    def add_task(self, number, goal=GOAL):
        """One that has not started."""
        branch = TaskBranch.for_task(number)
        task = Task(number=number, id=f"s{number}", priority=1, branch=branch)
        self.ledger.goals[goal].tasks[number] = task
        self.show_sub_issue(number, goal)
        return task

    def add_submitted_task(self, number, goal=GOAL):
        task, head = self.add_task(number, goal), f"head-{number}"
        task.stage, task.started_at, task.attempts = Submitted(head=head), LABELLED_AT, 1
        task.branch.pushed, task.branch.tip = [head], Tip(commit=head, offered_at=OFFERED_AT)
        task.pull_request_number = number + 10
        base = self._world().goal(goal).base
        pull_request = PullRequest(state="OPEN", base_branch=base.branch, head=head)
        self.set(pull_requests={**self.snapshot.pull_requests, number + 10: pull_request})
        self.push(head, number)
        return task

    def add_approved_task(self, number, goal=GOAL):
        task = self.add_submitted_task(number, goal)
        view, report = self._world().goal(goal), self.report(number)
        basis = basis_of(view.task(number).text, view.environment)
        key = Key.review(number, report.merge_check.head, approved=True)
        task.last_review = LastReview(report=report, basis=basis, key=key)
        task.qa.approval = QaApproval(patch=report.patch, basis=basis)
        view.record.outbox.writes |= {key: Done(), Key.verdict(key): Done()}
        self.set_checks(report.merge_check.tree, PASSED)
        return task

    def add_merged_task(self, number):
        task = self.add_task(number)
        task.stage = Merged(commit=f"landed-{number}")
        return task

    def report(self, number=TASK, judgement=YES, **changes):
        """A review job's, which approves unless `judgement` or the merge check is changed."""
        passing = MergeCheck(
            base_tree=MAIN.tree, head=f"head-{number}", tree=f"tree-{number}", runs=(PASSED,)
        )
        return Reviewed(
            merge_check=passing.model_copy(update=changes),
            environment_id=self._world().goal(GOAL).environment_id,
            patch=f"patch-{number}",
            judgement=judgement,
            paths=("shop.py",),
        )

    def set_review(self, **changes):
        self.task.last_review = self.task.last_review.model_copy(update=changes)

    def set_report(self, **changes):
        self.set_review(report=self.task.last_review.report.model_copy(update=changes))

    def set_merge_check(self, **changes):
        self.set_report(
            merge_check=self.task.last_review.report.merge_check.model_copy(update=changes)
        )

    def set_checks(self, tree, *runs):
        environment = self._world().goal(GOAL).environment_id
        result = CheckResult(tree=tree, environment_id=environment, runs=runs)
        self.ledger.checks[check_key(tree, environment)] = result
        return result

    def set_prd(self, **changes):
        self.goal.stage = self.goal.stage.model_copy(update={"prd": PRD.model_copy(update=changes)})

    def _world(self):
        return World(self.ledger, self.snapshot, self.now)

    # GitHub

    def set(self, **changes):
        self.snapshot = replace(self.snapshot, **changes)

    def configure(self, **changes):
        self.set(config=self.snapshot.config.model_copy(update=changes))

    def show_goal(self, number=GOAL):
        issue = GoalIssue(
            id=1000 + number,
            number=number,
            title="Shop",
            body="Sell things.",
            labels=frozenset({GO_LABEL}),
            labelling=Labelling(LABELLED_AT, "owner"),
        )
        self.set(goals={**self.snapshot.goals, number: issue})

    def show_sub_issue(self, number, goal=GOAL, **changes):
        issue = SubIssue(id=1000 + number, number=number, title=f"Task {number}", **changes)
        self.set_goal_issue(
            goal, sub_issues={**self.snapshot.goals[goal].sub_issues, number: issue}
        )

    def set_goal_issue(self, number=GOAL, **changes):
        self.set(goals=_with_changed(self.snapshot.goals, number, changes))

    def set_issue(self, number=TASK, **changes):
        sub_issues = self.snapshot.goals[GOAL].sub_issues
        self.set_goal_issue(sub_issues=_with_changed(sub_issues, number, changes))

    def set_pull_request(self, number=PULL_REQUEST, **changes):
        self.set(pull_requests=_with_changed(self.snapshot.pull_requests, number, changes))

    def set_train(self, *tasks):
        self.ledger.train = [Place(task=number) for number in tasks]

    def set_rules(self, **changes):
        rules = _with_changed(self.snapshot.settings.rules, "main", changes)
        self.set(settings=replace(self.snapshot.settings, rules=rules))

    def set_base(self, **changes):
        self.set(base=replace(self.snapshot.base, **changes))

    def move_base(self):
        self.set_base(commit="new-base", tree="new-base-tree")

    def block(self, number, *, by):
        blocker = self.snapshot.goals[GOAL].sub_issues[by]
        self.set_issue(number, blockers=(Blocker(blocker.id, by, blocker.state),))

    def push(self, commit, number=TASK):
        name = TaskBranch.for_task(number).name
        self.set(branches={**self.snapshot.branches, name: Base(name, commit, f"{commit}-tree")})
        if number + 10 in self.snapshot.pull_requests:
            self.set_pull_request(number + 10, head=commit)

    def comment(self, text, *, on=TASK, by="writer", at=None, review=None):
        """`on` is an issue or a pull request. With no `by`, it is a stranger's."""
        earlier = self.snapshot.goals[GOAL].comments
        comment = Comment(
            key=f"comment/{len(earlier)}",
            place=on,
            about=on % 10,
            at=at or self.now,
            writer=by,
            text=text,
            review=review,
        )
        self.set_goal_issue(comments=(*earlier, comment))

    def review(self, state, text="", *, on=PULL_REQUEST, by="writer", commit=HEAD, lines=()):
        self.comment(text, on=on, by=by, review=PeerReview(state, commit, lines))

    # Runners

    def start(self, kind, issue=TASK):
        """A runner takes the job that is due, which has to be of this kind."""
        assert (kind, issue) in self.decide().jobs
        job = self.ledger.job_for(issue, beside=kind == "listen")
        self.decide(RunnerArrived(job.id, Runner(run_id=500 + issue, attempt=1)))
        return self.ledger.jobs[job.id]

    def finish(self, job, result, **details):
        return self.decide(JobFinished(job.id, job.runner, result, **details))


def assert_deriving_changes_nothing(world):
    """`derive` and `writes` are handed the same records as `update`, and may only read them."""
    before = world.ledger.model_dump_json()
    for goal in world.goals:
        status = progress_of(goal).status
        list(chain(writes_for(goal, status), alarms_of_goal(goal, status)))
    assert world.ledger.model_dump_json() == before


def _with_changed(values, key, changes):
    return {**values, key: replace(values[key], **changes)}


def labelled(**config):
    """A writer has labelled an issue that the ledger does not know."""
    case = Case(**config)
    case.show_goal()
    return case


def unplanned(**config):
    case = Case(**config)
    case.add_goal()
    case.goal.stage = Unplanned()
    return case


def proposed(**config):
    """The plan awaits a person's approval."""
    case = unplanned(**{"approve_plan": True} | config)
    case.goal.stage = Proposed(plan=PLAN, prd=PRD, at=OFFERED_AT)
    return case


def ready(**config):
    """The one task is about to be given to the dev agent."""
    case = Case(**config)
    case.add_goal()
    case.add_task(TASK)
    return case


def submitted(**config):
    """The one task is about to be reviewed."""
    case = Case(**config)
    case.add_goal()
    case.add_submitted_task(TASK)
    return case


def about_to_merge(**config):
    """The one task is approved, and tested on today's base."""
    case = Case(**config)
    case.add_goal()
    case.add_approved_task(TASK)
    return case


def about_to_merge_into_a_goal_branch(**config):
    case, name = Case(land="goal-branch", **config), "factory/goal-1"
    case.add_goal()
    case.goal.branch = GoalBranch(name=name, synced=MAIN.commit)
    case.set(
        branches={name: replace(MAIN, branch=name)},
        settings=Settings(rules={"main": Rules(), name: Rules()}),
    )
    case.add_approved_task(TASK)
    return case


def built(**config):
    """The one task has landed, and the result is about to be held against the PRD."""
    case = Case(**config)
    case.add_goal()
    case.set_prd()
    case.add_merged_task(TASK)
    return case
