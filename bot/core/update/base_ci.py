"""After the merge: the repository's CI is watched on what has landed, and a red base is mended."""

from bot.core.derive.base_ci import awaited_until, names
from bot.core.derive.ci import as_check_runs, may_be_about_the_code
from bot.core.derive.views import GoalView, TaskView, World
from bot.core.model.ledger import RedBase
from bot.core.model.messages import Message, MessageKind
from bot.core.model.results import NEEDS_GUIDANCE
from bot.core.model.snapshot import CiRun, CiState, LandedCi
from bot.core.model.task import BaseWatch, Dropped, JustMerged, Merged, Origin
from bot.core.model.work import GaveUp
from bot.core.update.outbox import say
from bot.core.update.plans import add_stories
from bot.core.update.retries import start_afresh
from bot.core.update.reverts import add_revert
from bot.plans.model import Story


def follow_the_red_base(world: World) -> None:
    """It ends when those checks pass on the tip, whoever has mended them."""
    if not (red := world.ledger.red_base):
        return
    goal = world.ledger.goals.get(red.goal)
    if not goal or goal.ended_at:
        red.story = None  # it is up to a person now
    if names(world.snapshot.base.ci, CiState.PASSED).issuperset(red.checks):
        accept_the_base(world)


def accept_the_base(world: World) -> None:
    red, world.ledger.red_base = world.ledger.red_base, None
    if red and red.story and (goal := world.ledger.goals.get(red.goal)):
        for task in goal.tasks.values():
            if task.id == red.story and task.origin is Origin.REPAIR and not task.ended_at:
                task.stage = Dropped(why="needless")
                start_afresh(task)


def follow_base_ci(goal: GoalView) -> None:
    world = goal.world
    for task in goal.tasks:
        watch, ci = task.record.base_watch, world.snapshot.landed_ci.get(task.number)
        if (
            watch
            and not awaited_until(ci, watch, world.now)
            and not (ci and _reruns(ci, watch, world))
        ):
            task.record.base_watch = None
            if ci:
                _judge(task, ci, watch)
    _follow_the_repair(goal)


def _reruns(ci: LandedCi, watch: BaseWatch, world: World) -> bool:
    """A failure is run once more before anything is made of it."""
    if watch.rerun_at:
        return False
    failed = (run for run in ci.own if run.state is CiState.FAILED and may_be_about_the_code(run))
    known = names(ci.before, CiState.FAILED)
    watch.reruns = sorted({run.run_id for run in failed if run.run_id and run.name not in known})
    watch.rerun_at = world.now if watch.reruns else None
    return bool(watch.reruns)


def _judge(task: TaskView, ci: LandedCi, watch: BaseWatch) -> None:
    goal, world, record = task.goal, task.goal.world, task.record
    failures = [run for run in ci.own if run.state is CiState.FAILED]
    passed_before, suspects = _since_the_last_result(task, ci)
    has_no_result = passed_before - names(ci.own, CiState.PASSED) - names(failures, CiState.FAILED)
    record.passed_before = sorted(has_no_result)
    if red := world.ledger.red_base:
        if red.story == record.id and red.goal == goal.number and failures:
            _after_a_failed_remedy(task, red)
        return
    mended = names(world.snapshot.base.ci, CiState.PASSED)
    own = [it for it in failures if it.name in passed_before - mended and may_be_about_the_code(it)]
    if own and not record.origin.mends_the_base:
        _turn_red(goal, suspects, own)
    elif failures:
        detail = ", ".join(sorted(names(failures, CiState.FAILED)))
        _say(
            goal,
            f"red-anyway/{detail}",
            MessageKind.RED_ANYWAY,
            f"{detail} fails after #{task.number}",
        )
    elif watch.rerun_at:
        _say(goal, f"flaky-base/{task.number}", MessageKind.FLAKY_BASE, f"#{task.number}")


def _since_the_last_result(task: TaskView, ci: LandedCi) -> tuple[set[str], list[int]]:
    """The checks that passed before it, and the tasks that have landed since they did.

    A repository often cancels the run on one commit when the next one comes.
    """
    passed, suspects, last = names(ci.before, CiState.PASSED), [task.number], task.record
    landed = {
        it.stage.commit: it
        for it in task.goal.record.tasks.values()
        if isinstance(it.stage, Merged)
    }
    while isinstance(last.stage, Merged) and last.stage.parent in landed:
        last = landed.pop(last.stage.parent)
        if not last.passed_before:
            break
        passed.update(last.passed_before if len(suspects) == 1 else ())
        suspects.append(last.number)
    return passed, suspects


def _turn_red(goal: GoalView, suspects: list[int], failures: list[CiRun]) -> None:
    checks, mode = tuple(run.name for run in failures), goal.world.config.on_red
    red = goal.world.ledger.red_base = RedBase(goal=goal.number, suspects=suspects, checks=checks)
    landed = " or ".join(f"#{number}" for number in suspects)
    what = f"{', '.join(checks)} passed before {landed} landed, and fails since."
    if mode == "repair":
        story = Story(
            id="repair",
            title=f"Make {checks[0]} pass again",
            description=f"In the repository's CI, {what} Find the cause and mend it."
            " Keep what that work was for, and weaken no test or check.",
            acceptance_criteria=(
                "The cause of the failure is mended, and no test or check is weakened.",
            ),
            priority=0,
        )
        (red.story,) = add_stories(goal, [story])
        goal.record.repairs[red.story] = as_check_runs(failures)
    elif mode == "revert":
        red.story = add_revert(goal, suspects, None, what)
    remedies = {
        "repair": "I am opening a task to repair it.",
        "revert": "I am reverting that work.",
        "report": "",
    }
    _say(
        goal,
        f"turned-red/{suspects[0]}",
        MessageKind.TURNED_RED,
        f"{what} {remedies[mode]}".strip(),
    )


def _follow_the_repair(goal: GoalView) -> None:
    red = goal.world.ledger.red_base
    if not (red and red.goal == goal.number):
        return
    for task in (it for it in goal.tasks if it.record.id == red.story):
        stop, is_a_repair = task.record.stop, task.record.origin is Origin.REPAIR
        has_given_up = isinstance(stop, GaveUp) and stop.cause in NEEDS_GUIDANCE
        if is_a_repair and (has_given_up or task.record.stage == Dropped(why="needless")):
            _after_a_failed_remedy(task, red)
        elif task.ending and not (
            task.record.base_watch or isinstance(task.record.stage, JustMerged)
        ):
            red.story = None  # it is up to a person now, unless the base turns green


def _after_a_failed_remedy(task: TaskView, red: RedBase) -> None:
    """A repair that fails becomes a revert. After a revert, the cause lies elsewhere."""
    goal, checks = task.goal, ", ".join(red.checks)
    if task.record.origin is Origin.REPAIR:
        reason = f"{checks} fails since, and #{task.number} did not repair that."
        red.story = add_revert(goal, [*red.suspects, task.number], None, reason)
        _say(goal, f"repair-failed/{task.number}", MessageKind.REPAIR_FAILED, f"#{task.number}")
    else:
        goal.world.ledger.red_base = None
        _say(
            goal,
            f"red-anyway/{checks}",
            MessageKind.RED_ANYWAY,
            f"{checks} fails after #{task.number}",
        )


def _say(goal: GoalView, key: str, kind: MessageKind, detail: str) -> None:
    who = None if kind is MessageKind.FLAKY_BASE else goal.record.owner
    say(goal.record, key, Message(place=goal.number, kind=kind, detail=detail, who=who))
