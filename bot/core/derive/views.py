"""Goals and tasks as the ledger and GitHub show them together: the facts that rules rest on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from traceback import walk_tb

from bot.config import Config, EngineName
from bot.core.model.brief import TaskText
from bot.core.model.environment import Environment, environment_for, environment_id
from bot.core.model.errand import Fix
from bot.core.model.goal import Goal, Published, Publishing
from bot.core.model.jobs.accept import Accepted
from bot.core.model.jobs.review import Reviewed
from bot.core.model.ledger import Job, Ledger
from bot.core.model.progress import TaskState
from bot.core.model.snapshot import (
    ENGINE_LABEL,
    GO_LABEL,
    Base,
    Blocker,
    BrokenConfig,
    CiRun,
    GoalIssue,
    IssueState,
    PullRequest,
    Rules,
    Snapshot,
    SubIssue,
)
from bot.core.model.talk import Remark
from bot.core.model.task import (
    Auditing,
    Dropped,
    Enqueued,
    JustMerged,
    Merged,
    Origin,
    Removed,
    Submitted,
    Task,
)
from bot.frozen import digest
from bot.plans.markdown import criteria_in
from bot.plans.model import HowToRun

_MERGEABLE = ("CLEAN", "HAS_HOOKS", "UNSTABLE")  # the last: a check that no rule requires is red

# For a repository whose config has never been seen sound. Its goals are halted, so this only
# fills in their status; were anything to rest on it, that would wait for a person.
_NO_CONFIG_YET = Config(approve_plan=True, merge="after-approval")


@lru_cache(maxsize=1024)
def basis_of(task: TaskText, environment: Environment) -> str:
    """A review holds only as long as the task and the checks stay what they were."""
    return digest(task.title, task.body, environment)


@dataclass(frozen=True)
class World:
    ledger: Ledger
    snapshot: Snapshot
    now: datetime
    # Goals that are set aside, each with the exception of its rule or the reason it is unreadable.
    broken: dict[int, Exception | str] = field(default_factory=dict)
    _views: dict[int, GoalView] = field(default_factory=dict, repr=False, compare=False)

    @property
    def config(self) -> Config:
        """While the file is broken, every goal is halted and this is the last sound one."""
        if isinstance(self.snapshot.config, BrokenConfig):
            return self.ledger.last_config or _NO_CONFIG_YET
        return self.snapshot.config

    @property
    def knows_the_config(self) -> bool:
        return self.config is not _NO_CONFIG_YET

    def goal(self, number: int) -> GoalView:
        record = self.ledger.goals[number]
        if number not in self._views or self._views[number].record is not record:
            self._views[number] = GoalView(self, record)
        return self._views[number]

    @property
    def goals(self) -> list[GoalView]:
        return [self.goal(number) for number in self.ledger.goals if self._is_in_view(number)]

    def _is_in_view(self, number: int) -> bool:
        is_set_aside = number in self.broken or number in self.snapshot.resting
        return number in self.ledger.goals and not is_set_aside

    def with_goal[T](self, number: int, rule: Callable[[GoalView], Iterable[T] | None]) -> list[T]:
        """What `rule` gives for one goal. If it raises, that goal is set aside and no other."""
        if not self._is_in_view(number):
            return []
        try:
            return list(rule(self.goal(number)) or ())
        except Exception as error:
            self.broken[number] = error
            return []

    def describe_failure(self, number: int) -> str:
        """Return why the goal `number` is in `broken`. For an exception, that names its origin."""
        error = self.broken[number]
        if isinstance(error, str):
            return error
        *_, (frame, line) = walk_tb(error.__traceback__)
        return f"{error!r} at {frame.f_globals['__name__']}:{line}"

    def with_each_goal[T](self, rule: Callable[[GoalView], Iterable[T] | None]) -> list[T]:
        return [it for number in list(self.ledger.goals) for it in self.with_goal(number, rule)]


@dataclass(frozen=True)
class GoalView:
    world: World
    record: Goal
    _views: dict[int, TaskView] = field(default_factory=dict, repr=False, compare=False)

    @property
    def number(self) -> int:
        return self.record.number

    @cached_property
    def issue(self) -> GoalIssue:
        """A goal that was deleted reads as one closed as not planned."""
        gone = GoalIssue(
            id=0, number=self.number, title=self.record.brief.title, state=IssueState.NOT_PLANNED
        )
        return self.world.snapshot.goals.get(self.number, gone)

    @property
    def base(self) -> Base:
        """The branch on which its tasks land. It has no commit until it is made."""
        snapshot, own = self.world.snapshot, self.record.branch
        if theirs := self.record.pushes_to:
            pull_request = self.issue.pull_request
            return (pull_request and pull_request.branch) or Base(theirs, "", "")
        return snapshot.branches.get(own.name, Base(own.name, "", "")) if own else snapshot.base

    @property
    def rules(self) -> Rules:
        return self.world.snapshot.settings.rules.get(self.base.branch, Rules())

    @property
    def rule_names(self) -> tuple[str, ...] | None:
        """Those of its base, as last read. None if that was long ago."""
        settings = self.world.ledger.settings
        rules = settings.rules.get(self.base.branch)
        return rules.names if rules and settings.is_fresh(self.world.now) else None

    @property
    def pull_request_number(self) -> int | None:
        return self.record.branch.pull_request_number if self.record.branch else None

    @property
    def pull_request(self) -> PullRequest | None:
        return self.world.snapshot.pull_requests.get(self.pull_request_number or 0)

    def task(self, number: int) -> TaskView:
        if number not in self._views:
            self._views[number] = TaskView(self, self.record.tasks[number])
        return self._views[number]

    @property
    def tasks(self) -> list[TaskView]:
        return [self.task(number) for number in self.record.tasks]

    @property
    def environment(self) -> Environment:
        world = self.world
        return environment_for(world.config, self.record.prd, world.ledger.memory.environment)

    @property
    def environment_id(self) -> str:
        return environment_id(self.environment, self.world.config)

    @property
    def architecture(self) -> str:
        planned = self.record.prd.architecture if self.record.prd else ""
        return self.record.architecture.updated or planned or self.world.ledger.memory.architecture

    @property
    def how_to_run(self) -> HowToRun:
        return self.record.prd.how_to_run if self.record.prd else HowToRun()

    @property
    def budget_usd(self) -> float:
        return self.record.budget_usd or self.world.config.budget_usd

    @cached_property
    def may_have_a_cycle(self) -> bool:
        """One pass over all links, so that few tasks have to follow theirs."""
        links = {
            n: [it.number for it in issue.blockers] for n, issue in self.issue.sub_issues.items()
        }
        try:
            TopologicalSorter(links).prepare()
        except CycleError:
            return True
        return False

    @property
    def is_published(self) -> bool:
        return isinstance(self.record.stage, Published)

    @property
    def wants_a_plan(self) -> bool:
        record = self.record
        # A plan that is half published is finished first, so that none of its issues is orphaned.
        if isinstance(record.stage, Publishing) and record.has_sub_issues:
            return False
        return record.plan is None or record.guidance is not None

    @property
    def has_landed(self) -> bool:
        return any(task.is_merged for task in self.record.tasks.values())

    @property
    def sharing_its_base(self) -> list[Goal]:
        """The goals whose tasks land on the same branch, this one among them."""
        if not self.record.lands_on_the_default_branch:
            return [self.record]
        return [it for it in self.world.ledger.goals.values() if it.lands_on_the_default_branch]

    def landed_since(self, commit: str | None) -> tuple[int, ...] | None:
        """The tasks that took the base from `commit` to its tip. None if anything else did."""
        tip, landed = self.base.commit, list[int]()
        if commit == tip:
            return ()
        landings = {
            task.stage.commit: (task.number, task.stage.parent)
            for goal in self.sharing_its_base
            for task in goal.tasks.values()
            if isinstance(task.stage, Merged) and task.stage.parent
        }
        while tip != commit and tip in landings:
            number, tip = landings.pop(tip)
            landed.insert(0, number)
        return tuple(landed) if tip == commit else None

    @property
    def is_built(self) -> bool:
        if not self.is_published or self.wants_a_plan or self.record.rewritten_from:
            return False
        if self.has_turned_the_base_red:
            return False
        return all(
            task.ending
            and not (isinstance(task.record.stage, JustMerged | Auditing) or task.record.base_watch)
            for task in self.tasks
        )

    @property
    def has_turned_the_base_red(self) -> bool:
        red = self.world.ledger.red_base
        return red is not None and red.goal == self.number

    @property
    def is_taken_back(self) -> bool:
        """A person has had all its work reverted, so there is no result to judge."""
        own = [it for it in self.record.tasks.values() if it.origin is not Origin.REVERT]
        is_gone = all(task.reverted_by or not task.is_merged for task in own)
        return is_gone and any(revert.by for revert in self.record.reverts.values())

    @property
    def has_loose_ends(self) -> bool:
        record = self.record
        return bool(record.unread or record.teachings or record.openings)

    @property
    def acceptance(self) -> Accepted | None:
        verdict = self.record.verdict
        return verdict.result if verdict and verdict.task_count == len(self.record.tasks) else None

    @property
    def wants_acceptance(self) -> bool:
        is_judged = self.record.prd is not None and self.world.config.has_qa_agent
        return is_judged and self.is_built and not (self.acceptance or self.is_taken_back)

    @property
    def gaps(self) -> list[str]:
        waived = self.record.verdict and self.record.verdict.waived
        return self.acceptance.gaps if self.acceptance and self.is_built and not waived else []

    @property
    def is_accepted(self) -> bool:
        return self.is_built and not self.wants_acceptance and not self.gaps

    @property
    def is_complete(self) -> bool:
        if self.record.cancelled or self.has_loose_ends:
            return False
        if self.record.is_only_talk:
            return True
        if self.record.branch and self.has_landed:
            return self.pull_request is not None and self.pull_request.state == "MERGED"
        return self.is_accepted

    @property
    def is_over(self) -> bool:
        is_closed = self.issue.state is not IssueState.OPEN and not self.record.is_only_talk
        return self.is_complete or self.record.cancelled or is_closed

    @property
    def is_tampered(self) -> bool:
        return self.record.is_unvouched(self.issue.tampered_at)

    @property
    def is_unlabelled(self) -> bool:
        """The label is off, or someone who may not steer has put it back."""
        accepted, latest = self.record.labelled_at, self.issue.labelling
        if not accepted:
            return False
        return GO_LABEL not in self.issue.labels or (latest is not None and latest.at > accepted)


def _issue_of_a_fix(goal: GoalView, fix: Fix) -> SubIssue:
    """A pull request's own text is left out: it says what has been done, not what is to be."""
    issue, brief = goal.issue, goal.record.brief
    about = "" if fix.branch else brief.text
    body = f"{goal.record.owner} asks: {fix.request}\n\n{about}".strip() if fix.request else about
    return SubIssue(
        id=issue.id,
        number=issue.number,
        title=brief.title,
        body=body,
        state=IssueState.OPEN if fix.branch else issue.state,  # their merge does not build it
        labels=issue.labels,
    )


@dataclass(frozen=True)
class TaskView:
    goal: GoalView
    record: Task

    @property
    def number(self) -> int:
        return self.record.number

    @cached_property
    def issue(self) -> SubIssue:
        """A task that was deleted or taken off its goal reads as one closed as not planned."""
        if isinstance(self.goal.record.errand, Fix) and self.record.origin is Origin.FIX:
            return _issue_of_a_fix(self.goal, self.goal.record.errand)
        return self.goal.issue.sub_issues.get(self.number) or SubIssue(
            number=self.number, id=0, title=self.record.id, state=IssueState.NOT_PLANNED
        )

    @cached_property
    def text(self) -> TaskText:
        issue = self.issue
        criteria = criteria_in(issue.body)
        return TaskText(id=self.record.id, title=issue.title, body=issue.body, criteria=criteria)

    @property
    def job(self) -> Job | None:
        return self.goal.world.ledger.job_for(self.number)

    @property
    def engine(self) -> EngineName:
        """A label outranks the plan. Neither can name an engine that the config does not."""
        engines = self.goal.world.config.engine
        wishes = (*self.engine_labels, self.record.engine)
        return next((name for wish in wishes for name in engines if name == wish), engines[0])

    @property
    def engine_labels(self) -> list[str]:
        labels = (*sorted(self.issue.labels), *sorted(self.goal.issue.labels))
        return [it.removeprefix(ENGINE_LABEL) for it in labels if it.startswith(ENGINE_LABEL)]

    @cached_property
    def head(self) -> str | None:
        branch = self.goal.world.snapshot.branches.get(self.record.branch.name)
        return branch.commit if branch else None

    @property
    def pull_request(self) -> PullRequest | None:
        return self.goal.world.snapshot.pull_requests.get(self.record.pull_request_number or 0)

    @property
    def ci(self) -> tuple[CiRun, ...]:
        pull_request = self.pull_request
        return pull_request.ci if pull_request and pull_request.head == self.head else ()

    @property
    def ending(self) -> TaskState | None:
        """Merged means done, whatever the issue says."""
        if self.record.is_merged or (self.pull_request and self.pull_request.state == "MERGED"):
            return TaskState.MERGED
        if isinstance(self.record.stage, Removed):
            return None
        if isinstance(self.record.stage, Dropped) or self.issue.state is IssueState.NOT_PLANNED:
            return TaskState.DROPPED
        return TaskState.CLOSED if self.issue.state is IssueState.COMPLETED else None

    @property
    def has_started(self) -> bool:
        return bool(self.record.started_at or self.head or self.ending)

    @property
    def is_submitted(self) -> bool:
        """The branch's tip is finished work, and no person's request is open."""
        stage = self.record.stage
        is_finished = isinstance(stage, Submitted | Enqueued) and stage.head == self.head
        return is_finished and not self.record.people.open_requests

    @property
    def review(self) -> Reviewed | None:
        """The last review, if it is still about this head, this task text and these checks."""
        review = self.record.last_review
        if not review or review.withdrawn or review.report.merge_check.head != self.head:
            return None
        return review.report if review.basis == basis_of(self.text, self.goal.environment) else None

    @property
    def is_approved(self) -> bool:
        """The review said yes, and the latest checks on its tree have passed."""
        review = self.review
        if not (review and review.approved):
            return False
        ledger = self.goal.world.ledger
        checked = ledger.check_result(review.merge_check.tree, review.environment_id)
        return checked is not None and not checked.failures

    @property
    def github_agrees(self) -> bool:
        """To a merge. Its refusal is not relied on, as the factory may be able to bypass rules."""
        pull_request = self.pull_request
        if pull_request is None or pull_request.head != self.head:
            return False
        return pull_request.merge_state in _MERGEABLE or pull_request.needs_queue

    @property
    def is_tested_on_todays_base(self) -> bool:
        review = self.review
        if review is None or review.merge_check.base_tree != self.goal.base.tree:
            return False
        # The same tree may have a new history, and a merge would bring the old one back.
        tested_on = review.merge_check.base_commit
        return tested_on is None or self.goal.landed_since(tested_on) is not None

    @property
    def paths(self) -> tuple[str, ...] | None:
        """Those that its finished work changes. None if that is not known yet."""
        stage = self.record.stage
        if self.review:
            return self.review.paths
        return stage.paths if isinstance(stage, Submitted) else None

    @property
    def unread(self) -> list[Remark]:
        """Those that may yet turn out to hold its merge."""
        remarks = self.goal.record.unread
        return [
            it
            for it in remarks
            if it.about in (self.number, self.goal.number) and not it.is_a_question
        ]

    @property
    def is_new_to_its_agent(self) -> bool:
        """Its work was started early, and now lies on code that its agent did not see."""
        stage = self.record.stage
        return isinstance(stage, Submitted) and bool(
            stage.carried_over and stage.carried_over.has_new_tree
        )

    @property
    def is_a_strangers(self) -> bool:
        return self.goal.record.by_stranger or self.record.by_stranger

    @property
    def needs_queue(self) -> bool:
        """It can land only through GitHub's merge queue."""
        return self.pull_request is not None and self.pull_request.needs_queue

    def unfinished_blockers(self) -> Iterator[tuple[Blocker, TaskView | None]]:
        """Each with its task, if it is one of this goal."""
        for blocker in self.issue.blockers:
            sibling = None
            if blocker.number in self.goal.record.tasks:
                namesake = self.goal.task(blocker.number)
                sibling = namesake if namesake.issue.id == blocker.id else None
            if not (sibling.clears_the_way if sibling else blocker.state is IssueState.COMPLETED):
                yield blocker, sibling

    @property
    def clears_the_way(self) -> bool:
        """For the tasks that it blocks."""
        if self.ending is TaskState.MERGED:
            return not self.goal.record.rewritten_from
        return self.ending is TaskState.CLOSED or isinstance(self.record.stage, Dropped)
