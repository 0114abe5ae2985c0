"""Taking up what writers ask for outside the active goals, and the goals that are opened for it."""

from bot.core.derive.ci import as_check_runs
from bot.core.derive.views import GoalView, World
from bot.core.model.errand import Fix, Opening
from bot.core.model.events import GoalSubmitted
from bot.core.model.goal import Published
from bot.core.model.messages import Acknowledgement, Message, MessageKind
from bot.core.model.outbox import GivenUp
from bot.core.model.snapshot import Base, BrokenConfig, CiState, Comment, IssueState
from bot.core.model.task import HumanReview, Origin, Task, TaskBranch, Todo
from bot.core.model.verdict import Feedback
from bot.core.update.goals import take_up
from bot.core.update.outbox import say
from bot.plans.model import Plan, Story


def take_up_errands(world: World) -> None:
    for number, errand in world.snapshot.errands.items():
        if number in world.snapshot.goals:
            world.ledger.goals.setdefault(number, errand.copied())


def start_fix(goal: GoalView, comment: Comment, request: str) -> Acknowledgement:
    """The talk at that place becomes one task."""
    record, issue, pull_request = goal.record, goal.issue, goal.issue.pull_request
    assert comment.writer
    if refusal := _refusal(goal, request):
        return Acknowledgement(refusal)
    task = Task(
        number=goal.number,
        id="fix",
        origin=Origin.FIX,
        priority=0,
        # A pull request of an earlier fix would be found again by that one's branch.
        branch=TaskBranch(name=f"{TaskBranch.for_task(goal.number).name}-{comment.id}"),
    )
    record.errand = Fix(request=request)
    if pull_request and (branch := pull_request.branch):
        record.errand = Fix(request=request, branch=branch.branch, target=pull_request.target)
        task.stage = Todo(feedback=_failures_on(branch))
        task.people = HumanReview(open_requests=list(pull_request.requests))
    record.owner, record.vouched_at, record.by_stranger = (
        comment.writer,
        comment.at,
        issue.by_stranger,
    )
    record.brief_is_stale, record.ended_at = True, None
    record.tasks[task.number] = task
    story = Story(id=task.id, title=issue.title)
    record.stage = Published(plan=Plan(title=issue.title, stories=(story,)), prd=None)
    where = "push tested commits to this branch" if pull_request else "open a pull request"
    return Acknowledgement(MessageKind.FIXING, f"{where}, and spend at most ${goal.budget_usd:.2f}")


def _refusal(goal: GoalView, request: str) -> MessageKind | None:
    issue, pull_request, environment = goal.issue, goal.issue.pull_request, goal.environment
    if issue.state is not IssueState.OPEN:
        return MessageKind.CLOSED
    if issue.tampered_at:
        return MessageKind.CHANGED_SINCE
    if not pull_request:
        return None if request or issue.body else MessageKind.NO_REQUEST
    if not pull_request.branch:
        return MessageKind.FORK
    if pull_request.branch.branch == goal.world.snapshot.base.branch:
        return MessageKind.SHARED_BRANCH
    if isinstance(goal.world.snapshot.config, BrokenConfig):
        return MessageKind.BROKEN_CONFIG
    if not (environment.checks or environment.by_ci):
        return MessageKind.NOTHING_TO_TEST_WITH
    return None if request else MessageKind.NO_REQUEST


def _failures_on(branch: Base) -> Feedback | None:
    failures = [run for run in branch.ci if run.state is CiState.FAILED]
    return (
        Feedback.of_ci_on(branch.commit, branch.tree, as_check_runs(failures)) if failures else None
    )


def follow_openings(goal: GoalView) -> None:
    record, world = goal.record, goal.world
    for key, opening in list(record.openings.items()):
        number = record.outbox.receipt(key)
        if number and number in world.snapshot.goals:
            _take_up(world, number, opening)
            message = Message(place=goal.number, kind=MessageKind.OPENED, detail=f"#{number}")
        elif number or isinstance(record.outbox.writes.get(key), GivenUp):
            message = Message(place=goal.number, kind=MessageKind.NOT_OPENED, who=opening.owner)
        else:
            continue
        say(record, f"said/{key}", message)
        del record.openings[key]


def _take_up(world: World, number: int, opening: Opening) -> None:
    take_up(world, GoalSubmitted(number, opening.brief, opening.owner))
    if new := world.ledger.goals.get(number):
        new.decisions = list(opening.decisions)
        new.proof.decisions_weighed = len(new.decisions)
        new.attachments = [it.model_copy(update={"about": number}) for it in opening.attachments]
        if opening.revert and new.plan:
            new.reverts[new.plan.stories[0].id] = opening.revert
