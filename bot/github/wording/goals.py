"""What the bot writes on a goal: the PRD, the status and the closing report."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bot.config import CONFIG_PATH
from bot.core.model.environment import Environment
from bot.core.model.lesson import Lesson
from bot.core.model.progress import GoalStatus, Phase, Progress, TaskState, TaskStatus
from bot.core.model.writes import Feature
from bot.github.wording.environment import as_config
from bot.github.wording.handover import handover, how_to_run
from bot.github.wording.markdown import (
    bullets,
    code,
    fenced,
    folded,
    paragraphs,
    plural,
    prose,
    section,
    table,
)
from bot.github.wording.waits import explain, remedy
from bot.plain_text import shortened
from bot.plans.markdown import story_body
from bot.plans.model import Plan, Prd, Story

MAX_EDGES = 400  # GitHub does not draw graphs much larger
MAX_BARS = 100  # leaves room in the comment, and keeps within Mermaid's limit on text
MAX_LABEL = 48  # characters

# These become entity codes. Mermaid takes any line with "direction TB" in it for a setting.
_SYNTAX = re.compile(r"[^\w ,.…-]|(?<=direction) ")


class _Look(NamedTuple):
    words: str
    colour: str  # in the graph


PHASES = {
    Phase.IN_LINE: "In line",
    Phase.PLANNING: "Planning",
    Phase.BUILDING: "Building",
    Phase.NEEDS_HUMAN: "Waiting for a person",
    Phase.DONE: "Done",
    Phase.CANCELLED: "Cancelled",
}
_STATES = {
    TaskState.BLOCKED: _Look("blocked", "#eaeef2"),
    TaskState.READY: _Look("ready", "#eaeef2"),
    TaskState.DEVELOPING: _Look("being built", "#b6e3ff"),
    TaskState.CONSULTING: _Look("asking the planners", "#fae17d"),
    TaskState.IN_REVIEW: _Look("in review", "#ecd8ff"),
    TaskState.LANDING: _Look("landing", "#ecd8ff"),
    TaskState.WAITING: _Look("waiting", "#fae17d"),
    TaskState.NEEDS_HUMAN: _Look("**needs a person**", "#ffcecb"),
    TaskState.MERGED: _Look("merged", "#aceebb"),
    TaskState.CLOSED: _Look("closed by hand", "#aceebb"),
    TaskState.DROPPED: _Look("dropped", "#d0d7de"),
}

_ROLES = {
    "pm": "PM",
    "task": "Task",
    "dev": "dev",
    "codex": "dev (Codex)",
    "qa": "QA",
    "triage": "comments and summaries",
}


def prd_markdown(prd: Prd) -> str:
    return paragraphs(
        f"## PRD: {prd.title}",
        section("Problem", prose(prd.problem)),
        section("Scope", bullets(prd.scope)),
        section("Non-goals", bullets(prd.non_goals)),
        section("Assumptions", bullets(prd.assumptions)),
        section("Requirements", bullets(prd.requirements)),
        section("How to run it", how_to_run(prd.how_to_run)),
        section("Architecture summary", prose(prd.architecture)),
        section("Next goals", bullets(prd.next_goals)),
    )


def prd_comment(prd: Prd, environment: Environment) -> str:
    return paragraphs(
        prd_markdown(prd),
        section("Image", code(environment.image) if environment.image else ""),
        section("System packages", ", ".join(map(code, environment.packages))),
        section("Set-up", bullets(tuple(map(code, environment.setup)))),
        section("Checks", bullets(tuple(map(code, environment.checks)))),
    )


def plan_comment(plan: Plan) -> str:
    def heading(story: Story) -> str:
        after = f" (after {', '.join(story.depends_on)})" if story.depends_on else ""
        return f"{story.id}: {story.title}{after}"

    return paragraphs(
        "## Plan",
        folded("For all tasks", prose(plan.overview)) if plan.overview else None,
        *(folded(heading(it), story_body(it)) for it in plan.stories),
    )


def status_comment(status: GoalStatus) -> str:
    waits = [f"{explain(status.wait)} {remedy(status.wait)}"] if status.wait else []
    if status.proving:
        waits.append("Setup and the checks are being tried on the base. Tasks start after that.")
    if until := status.no_early_starts_until:
        waits.append(
            f"Until {until:%H:%M} UTC, no task starts before its blockers have landed: too much of"
            " the work that was started early had to be done again."
        )
    waits += (
        f"#{it.number}: {explain(it.wait)} {remedy(it.wait)}" for it in status.tasks if it.wait
    )
    budget = f" of ${status.budget_usd:.2f}" if status.budget_usd else ""
    if status.pushes_to:
        cost = f"Model cost so far: ${status.cost_usd:.2f}{budget}."
        (task, *_) = status.tasks
        state = "pushed" if task.state is TaskState.MERGED else _state_of(task)
        return paragraphs(
            f"## Factory status: {PHASES[status.phase]}",
            f"The change for {code(status.pushes_to)}: {state}. {cost}",
            bullets(tuple(waits)),
        )
    return paragraphs(
        f"## Factory status: {PHASES[status.phase]}",
        f"{tally(status)} Model cost so far: ${status.cost_usd:.2f}{budget}.",
        bullets(tuple(waits)),
        _table(status.tasks),
        _graph(status.tasks),
    )


def with_used_up_quota(status: str, until: datetime) -> str:
    heading, _, rest = status.partition("\n")
    note = (
        "**This repository has reached GitHub's hourly rate limit.** I can neither read nor act"
        f" until {until:%H:%M} UTC, and then go on by myself, with whatever you have written"
        " meanwhile. An App has five times the limit of the workflows' own token."
    )
    return paragraphs(heading, note, rest)


def cost_by_role(progress: Progress) -> str | None:
    costs = {name: progress.cost_by_role.get(role, 0) for role, name in _ROLES.items()}
    costs["jobs that reported none"] = progress.status.cost_usd - sum(costs.values())
    parts = [f"{name} ${usd:.2f}" for name, usd in costs.items() if usd > 1e-9]
    return f"Cost by role: {', '.join(parts)}." if progress.cost_by_role and parts else None


def report(progress: Progress) -> str:
    status, environment = progress.status, progress.unconfigured
    assert status.ended_at
    took = (status.ended_at - status.started_at).total_seconds()
    not_merged = [f"#{task.number}" for task in status.tasks if task.state is not TaskState.MERGED]
    offer = f"Later goals will use these too. To make them yours, commit them in `{CONFIG_PATH}`:"
    return paragraphs(
        "## Done",
        f"{tally(status)} It took {plural(max(1, _minutes(took)), 'minute')}"
        f" and ${status.cost_usd:.2f} of model calls."
        f" Its jobs used {plural(_minutes(progress.runner_seconds), 'runner minute')},"
        " not counting the runners' set-up or GitHub's rounding up of each run.",
        cost_by_role(progress),
        f"Closed without being built here: {', '.join(not_merged)}." if not_merged else None,
        handover(progress),
        section("Lessons", _lessons(progress.memory.lessons)),
        section("Tasks", _table(status.tasks)),
        section("Timeline (UTC)", _timeline(status.tasks)),
        paragraphs(offer, fenced(as_config(environment), "yaml")) if environment else None,
        "For a change or a question, comment here."
        " To take this work out, comment `/factory revert`.",
    )


def _lessons(lessons: Sequence[Lesson]) -> str:
    lines = tuple(map(lesson_line, lessons))
    return paragraphs(bullets(lines), "`/factory forget <number>` drops one.") if lines else ""


def lesson_line(lesson: Lesson) -> str:
    paths = f", for {', '.join(map(code, lesson.paths))}" if lesson.paths else ""
    return f"Lesson {lesson.number}: {lesson.text} (from {lesson.source}{paths})"


def _minutes(seconds: float) -> int:
    """Round to whole minutes, but never down to none."""
    return max(1, round(seconds / 60)) if seconds else 0


def feature_body(feature: Feature) -> str:
    return paragraphs(
        f"All the work for goal #{feature.status.number}. Each task has passed QA.",
        "Merge this when you are content. Changes that you request become tasks.",
        _table(feature.status.tasks),
        folded("The PRD", prd_markdown(feature.prd)) if feature.prd else None,
        f"Model cost: ${feature.status.cost_usd:.2f}.",
    )


def tally(status: GoalStatus) -> str:
    if not status.tasks:
        return "Nothing was left to build." if status.phase is Phase.DONE else "No tasks yet."
    merged = sum(task.state is TaskState.MERGED for task in status.tasks)
    return f"{merged} of {plural(len(status.tasks), 'task')} merged."


def _table(tasks: Sequence[TaskStatus]) -> str:
    return table(
        ["Task", "State", "Blocked by", "Pull request", "Attempts", "Cost"],
        (
            [
                f"#{task.number} {task.title}",
                _state_of(task),
                ", ".join(f"#{number}" for number in task.blocked_by),
                f"#{task.pull_request}" if task.pull_request else "",
                str(task.attempts),
                f"${task.cost_usd:.2f}",
            ]
            for task in tasks
        ),
    )


def _state_of(task: TaskStatus) -> str:
    words = _STATES[task.state].words
    if task.awaits_a_free_runner:
        return "waits for a runner to finish another job"
    if task.lands_after:
        return f"ready, and lands after #{task.lands_after}"
    if not task.built_on:
        return words
    under = ", ".join(f"#{number}" for number in task.built_on)
    if task.state is TaskState.BLOCKED:
        return f"started on {under}, and waits for that to land"
    return f"{words}, on top of {under}"


def _graph(tasks: Sequence[TaskStatus]) -> str | None:
    numbers = {task.number for task in tasks}
    edges = [f"t{n} --> t{task.number}" for task in tasks for n in task.blocked_by if n in numbers]
    if not tasks or len(edges) > MAX_EDGES:
        return None
    nodes = [f't{task.number}["{_label(task)}"]' for task in tasks]
    colours = [f"style t{it.number} fill:{_STATES[it.state].colour},color:#1f2328" for it in tasks]
    return fenced("\n  ".join(["flowchart LR", *nodes, *edges, *colours]), "mermaid")


def _timeline(tasks: Sequence[TaskStatus]) -> str:
    def stamp(time: datetime) -> str:
        return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"

    spans = [(it.started_at, it.ended_at, it) for it in tasks if it.started_at and it.ended_at]
    if not spans or len(spans) > MAX_BARS:
        return ""
    spans.sort(key=lambda span: span[0])
    length = max(end for _, end, _ in spans) - min(start for start, _, _ in spans)
    axis = "%H:%M" if length < timedelta(days=1) else "%d %b %H:%M"
    settings = ["dateFormat YYYY-MM-DD HH:mm:ss", f"axisFormat {axis}", "todayMarker off"]
    bars = [f"{_label(it)} :t{it.number}, {stamp(start)}, {stamp(end)}" for start, end, it in spans]
    return fenced("\n  ".join(["gantt", *settings, *bars]), "mermaid")


def _label(task: TaskStatus) -> str:
    """A task's name in a diagram. The number comes first, so that no title is read as a keyword."""
    short = shortened(f"#{task.number} {task.title}", MAX_LABEL)
    return _SYNTAX.sub(lambda match: f"#{ord(match[0])};", " ".join(short.split()))
