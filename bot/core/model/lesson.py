"""A rule that will matter again, as a writer's words or a repeated rejection have shown."""

from bot.frozen import Frozen

MAX_LESSON = 300  # characters


class Lesson(Frozen):
    number: int
    text: str
    source: str  # such as "ada on #12"
    paths: tuple[str, ...] = ()  # in gitignore syntax; with none, it is about all the code
    goal: int | None = None  # that it was learnt in


class Teaching(Frozen):
    """Words that may hold a lesson."""

    source: str
    text: str
    paths: tuple[str, ...] = ()  # that they were about
    is_a_writers: bool = True  # else they are QA's, and cannot undo a lesson
