"""Taking a goal up, following its issue, and retiring it."""

from datetime import datetime, timedelta

from bot.core.derive.goal import MAX_ARCHITECTURE
from bot.core.derive.views import GoalView, World
from bot.core.model.brief import Brief
from bot.core.model.environment import Memory
from bot.core.model.events import GoalSubmitted
from bot.core.model.goal import Architecture, Goal
from bot.core.model.ledger import HEARS_FOR, MAX_FINISHED, Ended, Ledger
from bot.core.model.messages import Message, MessageKind
from bot.core.model.progress import Phase, Progress
from bot.core.model.snapshot import GO_LABEL, BrokenConfig, GoalIssue, IssueState, Labelling
from bot.core.model.task import HumanReview, Origin, Task, TaskBranch
from bot.core.model.work import Asking, Consulting
from bot.core.update.outbox import report_unseen_images, say
from bot.core.update.plans import take_plan
from bot.core.update.retries import start_afresh
from bot.core.update.scenarios import scenarios_after
from bot.scan.images import images_in
from bot.scan.logs import excerpt

LISTS_LAG_BY = timedelta(minutes=1)


def follow_settings(world: World, *, is_written_anyway: bool) -> None:
    """That they are still the same is not worth a push of its own."""
    known, seen = world.ledger.settings, world.snapshot.settings
    has_changed = (seen.rules, seen.has_ci) != (known.rules, known.has_ci)
    if seen.read_at and (has_changed or is_written_anyway):
        world.ledger.settings = seen


def keep_config(world: World) -> None:
    """For the results that jobs hand in while the file is broken."""
    if not world.ledger.goals:
        world.ledger.last_config = None
    elif not isinstance(world.snapshot.config, BrokenConfig):
        world.ledger.last_config = world.snapshot.config


def follow_labels(world: World) -> None:
    """A writer's label takes a goal up. Put on again, it gives all that stopped a fresh start."""
    for issue in world.snapshot.goals.values():
        labelling = issue.labelling
        if not labelling or GO_LABEL not in issue.labels or issue.state is not IssueState.OPEN:
            continue
        goal = world.ledger.goals.get(issue.number)
        if goal and goal.errand:
            continue  # the label counts when that has ended
        if goal and not goal.labelled_at:
            goal.labelled_at = labelling.at  # a submitted goal, which the bot has now labelled
        elif not labelling.writer or not world.ledger.is_new_label(issue.number, labelling.at):
            continue
        elif goal:
            _relabel(goal, issue, labelling)
        else:
            world.ledger.goals[issue.number] = Goal(
                number=issue.number,
                brief=Brief(title=issue.title, thread=issue.thread),
                brief_is_stale=True,
                in_line=True,
                owner=labelling.writer,
                by_stranger=issue.by_stranger,
                started_at=world.now,
                labelled_at=labelling.at,
                listens_from=labelling.at,
                vouched_at=labelling.at,
                attachments=list(issue.attachments),
                architecture=Architecture(inherited=world.ledger.memory.architecture),
            )


def _relabel(goal: Goal, issue: GoalIssue, labelling: Labelling) -> None:
    goal.labelled_at = goal.vouched_at = labelling.at
    goal.paused = False
    goal.brief_is_stale |= issue.edited
    for work in goal.with_tasks:
        why = work.stop.about if isinstance(work.stop, Consulting) else work.stop
        if not isinstance(why, Asking):  # a question still needs its answer
            start_afresh(work)


def take_up(world: World, submitted: GoalSubmitted) -> None:
    ledger, number, plan = world.ledger, submitted.number, submitted.brief.plan
    issue = world.snapshot.goals.get(number)
    if number in ledger.goals or not issue or issue.state is not IssueState.OPEN:
        return
    ledger.memory = submitted.memory or ledger.memory
    ledger.goals[number] = Goal(
        number=number,
        brief=submitted.brief,
        owner=submitted.owner,
        by_stranger=issue.by_stranger,
        started_at=world.now,
        listens_from=world.now.replace(microsecond=0),  # GitHub counts seconds
        vouched_at=world.now,
        architecture=Architecture(inherited=ledger.memory.architecture),
    )
    if plan:
        world.with_goal(number, lambda goal: take_plan(goal, plan, None))


def follow_text(goal: GoalView) -> None:
    """The brief changes only on a writer's word, so what they read is what is built."""
    record, issue = goal.record, goal.issue
    if record.brief_is_stale and not issue.tampered_at:
        record.brief = record.brief.model_copy(update={"title": issue.title, "text": issue.body})
        record.brief_is_stale = False
        if record.by_stranger and not record.is_only_talk:
            why = "it comes from someone without write access"
            report_unseen_images(record, dict.fromkeys(images_in(issue.body)[:3], why))
    elif goal.is_tampered and not (record.brief_is_stale or record.is_only_talk):
        message = Message(place=goal.number, kind=MessageKind.EDIT_IGNORED)
        say(record, f"edit/{record.vouched_at}", message)


def follow_sub_issues(goal: GoalView) -> None:
    """One that a writer added becomes a task."""
    for issue in () if goal.record.errand else goal.issue.sub_issues.values():
        if issue.added_at and issue.number not in goal.record.tasks:
            goal.record.tasks[issue.number] = Task(
                number=issue.number,
                id=f"#{issue.number}",
                origin=Origin.ADDED,
                priority=1,
                branch=TaskBranch.for_task(issue.number),
                vouched_at=issue.added_at,
                by_stranger=issue.by_stranger,
                people=HumanReview(objectors=list(goal.record.held_by)),
            )


def retire(ledger: Ledger, progress: Progress, now: datetime) -> None:
    """The goal shrinks to its summary. If its work is on the default branch, it is remembered."""
    goal = ledger.goals.pop(progress.status.number)
    recent = {key: at for key, at in ledger.heard.items() if at > now - HEARS_FOR}
    unread = {remark.key: remark.at for remark in goal.unread}  # which an errand will hear
    ledger.heard = recent | {key: now for key in goal.heard if key not in unread}
    has_landed = any(task.is_merged for task in goal.tasks.values())
    if goal.errand and (goal.pushes_to or not has_landed):
        return
    places = {*goal.tasks, *goal.pull_requests.values()} - {goal.number}
    since = max(goal.listens_from, (goal.ended_at or now) - LISTS_LAG_BY)
    since = min([since, *unread.values()])
    ledger.ended[goal.number] = Ended(places=tuple(sorted(places)), since=since)
    if progress.status.phase is Phase.DONE or (has_landed and not goal.branch):
        ledger.memory = _merged(progress.memory, ledger.memory, goal.architecture.inherited)
    if progress.status.phase is Phase.DONE and goal.verdict:
        scenarios = scenarios_after(ledger.memory.scenarios, goal.verdict.result)
        ledger.memory = ledger.memory.model_copy(update={"scenarios": scenarios})
    note_finished(ledger, goal.number, now)


def note_finished(ledger: Ledger, goal: int, now: datetime) -> None:
    ledger.finished[goal] = now
    if len(ledger.finished) > MAX_FINISHED:
        oldest = min(ledger.finished, key=lambda number: ledger.finished[number])
        ledger.forgotten_until = ledger.finished.pop(oldest)
        ledger.ended.pop(oldest, None)


def _merged(own: Memory, current: Memory, inherited: str) -> Memory:
    """`own`, and the lines that goals which finished meanwhile have added to the summary."""
    known = {*inherited.splitlines(), *own.architecture.splitlines()}
    added = [line for line in current.architecture.splitlines() if line not in known]
    architecture = excerpt("\n".join([own.architecture, *added]), MAX_ARCHITECTURE)
    return current.model_copy(update={"architecture": architecture, "environment": own.environment})
