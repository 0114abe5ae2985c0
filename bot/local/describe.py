"""A goal's and a task's state in one line, for the terminal and for `progress.txt`."""

from datetime import timedelta

from bot.core.model.progress import GoalStatus, TaskStatus
from bot.core.model.waits import Wait
from bot.github import wording


def clock_time(duration: timedelta) -> str:
    minutes, seconds = divmod(max(round(duration.total_seconds()), 0), 60)
    return f"{minutes}:{seconds:02}"


def describe(task: TaskStatus) -> str:
    """Where a task stands, on one line."""
    parts: list[str] = [task.state]
    if task.built_on:
        parts.append(f"on top of {' and '.join(f'#{number}' for number in task.built_on)}")
    if task.attempts:
        parts.append(f"attempt {task.attempts}")
    if task.pull_request:
        parts.append(f"PR #{task.pull_request}")
    if task.started_at and task.ended_at:
        parts += [f"took {clock_time(task.ended_at - task.started_at)}", f"${task.cost_usd:.2f}"]
    return ", ".join([*parts, *why_waiting(task.wait)])


def activity(status: GoalStatus) -> str:
    return f"{status.phase}, trying the checks on the base" if status.proving else status.phase


def why_waiting(wait: Wait | None) -> list[str]:
    if wait is None:
        return []
    next_try = f" The next try is at {wait.until.astimezone():%H:%M:%S}." if wait.until else ""
    return [" ".join(wording.explain(wait).split()) + next_try]
