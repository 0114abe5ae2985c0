"""claude-task-master's `tasks.json`, with tags or without."""

import json
import re
from typing import Annotated

from pydantic import BeforeValidator, TypeAdapter

from bot.plans.files.reading import UNTITLED, Entry, Reading, reading_of
from bot.plans.files.words import PRIORITIES, plain
from bot.plans.files.written import (
    Ids,
    Priority,
    Text,
    Texts,
    Work,
    Written,
    as_list,
    from_list,
    has_key,
    listed,
    numbered,
    paragraphs,
)
from bot.plans.model import Plan, Story

DEFAULT_TAG = "master"

_BULLET = "- "


class _Work(Work):
    details: Text = ""
    teststrategy: Text = ""


class _Subtask(_Work):
    # The subtasks are done in their order, so these two are not used.
    id: Text = ""
    dependencies: Texts = ()


def _subtasks(value: object) -> list[object]:
    """A subtask may be only its title."""
    return [{"title": it} if isinstance(it, str) else it for it in listed(value)]


class _Kept(Written):
    """What a story has and a task has no key for."""

    id: str | None = None
    priority: int | None = None
    files: Texts = ()
    engine: str | None = None
    extra: str = ""


class _Metadata(Written):
    projectname: str = UNTITLED
    factory: _Kept = _Kept.model_construct()


class _Task(_Work):
    id: str
    priority: Priority = PRIORITIES["medium"]
    dependencies: Ids = ()
    subtasks: Annotated[list[_Subtask], BeforeValidator(_subtasks)] = []
    metadata: _Metadata = _Metadata.model_construct()

    @property
    def story_id(self) -> str:
        return self.metadata.factory.id or self.id

    def story(self, depends_on: tuple[str, ...]) -> Story:
        kept, passes = self.metadata.factory, self.is_done
        priority = self.priority
        # The exact number holds until somebody changes the priority in claude-task-master.
        if kept.priority is not None and PRIORITIES[_priority_name(kept.priority)] == priority:
            priority = kept.priority
        tests = self.teststrategy
        steps = [subtask for subtask in self.subtasks if subtask.is_wanted]
        more = (f"On {it.title!r}:\n{it.other_text}" for it in steps if it.other_text)
        return Story(
            id=self.story_id,
            title=self.title,
            description=paragraphs(self.description, self.details),
            acceptance_criteria=from_list(tests, _BULLET) or ((tests,) if tests else ()),
            depends_on=depends_on,
            priority=priority,
            passes=passes,
            subtasks=tuple(_step(subtask, passes) for subtask in steps),
            files=kept.files,
            engine=kept.engine,
            extra=paragraphs(kept.extra, self.other_text, self.metadata.other_text, *more),
        )


class _File(Written):
    tasks: Annotated[list[_Task], BeforeValidator(numbered)] = []
    metadata: _Metadata = _Metadata.model_construct()


def tags_in(document: object) -> dict[str, object]:
    parts = document if isinstance(document, dict) else {}
    return {tag: part for tag, part in parts.items() if has_key(part, "tasks")}


def read(document: object) -> Reading:
    return _reading(_File.model_validate(document), "tasks", [])


def read_tag(tags: dict[str, object], wanted: str | None) -> Reading:
    if wanted is None:
        wanted = next(iter(tags)) if len(tags) == 1 else DEFAULT_TAG
    tag = wanted if wanted in tags else next((t for t in tags if plain(t) == plain(wanted)), None)
    others = ", ".join(repr(other) for other in tags if other != tag)
    if tag is None:
        raise ValueError(f"No tag is called {wanted!r}. Choose one with --tag: {others}.")
    # Validated under its tag, so that the place of a mistake starts with the tag.
    file = TypeAdapter(dict[str, _File]).validate_python({tag: tags[tag]})[tag]
    notes = [f"Read the tag {tag!r}. Others, for --tag: {others}."] if others else []
    return _reading(file, f"{tag}.tasks", notes)


def _reading(file: _File, key: str, notes: list[str]) -> Reading:
    tasks = {task.id: task for task in file.tasks}
    entries = [
        Entry(task.story(_blockers(task, tasks)), f"{key}.{index}", task.standing)
        for index, task in enumerate(file.tasks)
    ]
    notes += [
        f"Task {task.id} is built without its {subtask.standing} subtask {subtask.title!r}."
        for task in file.tasks
        for subtask in task.subtasks
        if not (task.is_done or subtask.is_wanted)
    ]
    overview = paragraphs(file.metadata.other_text, file.other_text)
    return reading_of(file.metadata.projectname, overview, entries, notes)


def _blockers(task: _Task, tasks: dict[str, _Task]) -> tuple[str, ...]:
    blockers = []
    for written in task.dependencies:
        blocker = tasks.get(written) or tasks.get(written.partition(".")[0])
        if blocker is None:
            blockers.append(written)  # to be named as missing
        elif blocker.id != task.id or written == task.id:  # its own subtask is no blocker
            blockers.append(blocker.story_id)
    return tuple(blockers)


def _step(subtask: _Work, task_passes: bool) -> str:
    done = " (already done)" if subtask.is_done and not task_passes else ""
    test = f"Test: {subtask.teststrategy}" if subtask.teststrategy else ""
    return "\n".join(
        filter(None, (subtask.title + done, subtask.description, subtask.details, test))
    )


def _priority_name(priority: int) -> str:
    return next((name for name, rank in PRIORITIES.items() if priority <= rank), "low")


def write_tasks(plan: Plan) -> str:
    """`plan` as `tasks.json`, whose ids must be whole numbers."""
    has_numbers = all(re.fullmatch(r"[1-9][0-9]{0,8}", story.id) for story in plan.stories)
    numbers = {
        story.id: int(story.id) if has_numbers else place
        for place, story in enumerate(plan.stories, 1)
    }
    tasks = [_task(story, numbers) for story in plan.stories]
    overview = {"description": plan.overview} if plan.overview else {}
    document = {DEFAULT_TAG: {"tasks": tasks, "metadata": {"projectName": plan.title, **overview}}}
    return json.dumps(document, indent=2, ensure_ascii=False)


def _task(story: Story, numbers: dict[str, int]) -> dict[str, object]:
    status = "done" if story.passes else "pending"
    kept = {"id", "priority", "files", "engine", *(["extra"] if story.extra else [])}
    steps = (subtask.partition("\n") for subtask in story.subtasks)
    return {
        "id": numbers[story.id],
        "title": story.title,
        "description": story.description,
        "details": "",
        "testStrategy": as_list(story.acceptance_criteria, _BULLET),
        "status": status,
        "priority": _priority_name(story.priority),
        "dependencies": [numbers[blocker] for blocker in story.depends_on],
        "subtasks": [
            {
                "id": number,
                "title": title,
                "description": rest,
                "status": status,
                "dependencies": [],
            }
            for number, (title, _, rest) in enumerate(steps, 1)
        ],
        "metadata": {"factory": story.model_dump(include=kept, exclude_none=True)},
    }
