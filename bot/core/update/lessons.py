"""The repository's lessons. They are kept beside the goals, so that none loses another's."""

from collections.abc import Collection

from bot.core.derive.budget import may_consult
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.ledger import Ledger
from bot.core.model.lesson import MAX_LESSON, Lesson, Teaching
from bot.core.model.messages import Acknowledgement, MessageKind
from bot.core.model.snapshot import Comment, is_bot
from bot.core.model.verdict import Judgement
from bot.scan.logs import excerpt

MAX_LESSONS = 60  # every tick fetches them; the oldest goes first
MAX_TEACHINGS = 30
MAX_TEACHING = 2_000  # characters


def note_teaching(
    goal: GoalView,
    comment: Comment,
    text: str,
    question: str | None = None,
    path: str | None = None,
) -> None:
    if text and comment.writer and not is_bot(comment.writer):
        said = (
            f"Asked: {excerpt(question, MAX_TEACHING // 2)}\nAnswered: {text}" if question else text
        )
        source, paths = f"{comment.writer} on #{comment.place}", (path,) if path else ()
        _note(goal, Teaching(source=source, text=excerpt(said, MAX_TEACHING), paths=paths))


def note_rejections(task: TaskView, earlier: Judgement, latest: Judgement) -> None:
    """Not of a stranger's task, whose text QA's words may repeat."""
    findings = (*earlier.findings, *latest.findings)
    if findings and not task.is_a_strangers:
        text = excerpt("\n".join(it.problem for it in findings), MAX_TEACHING)
        paths = tuple(dict.fromkeys(it.path for it in findings if it.path))
        source = f"repeated rejections of #{task.number}"
        _note(task.goal, Teaching(source=source, text=text, paths=paths, is_a_writers=False))


def _note(goal: GoalView, teaching: Teaching) -> None:
    if may_consult(goal):
        goal.record.teachings = [*goal.record.teachings, teaching][-MAX_TEACHINGS:]


def add_lesson(goal: GoalView, text: str, source: str, paths: tuple[str, ...] = ()) -> Lesson:
    ledger, text = goal.world.ledger, " ".join(text.split())[:MAX_LESSON]
    memory = ledger.memory
    if same := next((it for it in memory.lessons if it.text.casefold() == text.casefold()), None):
        return same
    number = memory.lessons_made + 1
    lesson = Lesson(number=number, text=text, source=source, paths=paths, goal=goal.number)
    lessons = (*memory.lessons, lesson)[-MAX_LESSONS:]
    ledger.memory = memory.model_copy(update={"lessons": lessons, "lessons_made": number})
    return lesson


def drop_lessons(ledger: Ledger, numbers: Collection[int]) -> None:
    lessons = tuple(it for it in ledger.memory.lessons if it.number not in numbers)
    ledger.memory = ledger.memory.model_copy(update={"lessons": lessons})


def remember(goal: GoalView, comment: Comment, rule: str) -> Acknowledgement:
    if not 0 < len(" ".join(rule.split())) <= MAX_LESSON:
        return Acknowledgement(MessageKind.NO_RULE, str(MAX_LESSON))
    lesson = add_lesson(goal, rule, f"{comment.writer} on #{comment.place}")
    return Acknowledgement(MessageKind.REMEMBERED, str(lesson.number))


def forget(goal: GoalView, number: str) -> Acknowledgement:
    ledger = goal.world.ledger
    for lesson in ledger.memory.lessons:
        if str(lesson.number) == number.strip("#`*. "):
            drop_lessons(ledger, [lesson.number])
            return Acknowledgement(MessageKind.FORGOTTEN, lesson.text)
    listed = "\n".join(f"- Lesson {it.number}: {it.text}" for it in ledger.memory.lessons)
    return Acknowledgement(MessageKind.NO_SUCH_LESSON, listed or "There are none.")
