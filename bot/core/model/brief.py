"""What is to be built, and what people and agents ask and decide about it."""

from bot.frozen import Frozen
from bot.plans.model import Plan


class Document(Frozen):
    name: str
    text: str


class Attachment(Frozen):
    """An image in a writer's text. A job fetches it, as its address is good for minutes only."""

    url: str  # as the text has it
    source: str  # the REST path of that text
    about: int  # the goal or task


class Brief(Frozen):
    """A goal as it stood when someone with write access handed it over."""

    FIRST_FIELDS = "title text context thread max_stories plan"

    title: str
    text: str = ""
    context: tuple[Document, ...] = ()
    thread: tuple[Document, ...] = ()  # the comments from before that, by their authors
    max_stories: int | None = None  # None: as configured
    plan: Plan | None = None  # the person's own; no model plans

    @property
    def in_full(self) -> str:
        """A goal from the command line has the start of its text as its title."""
        is_repeated = self.text.startswith(self.title.removesuffix("…"))
        return self.text if is_repeated else f"{self.title}\n\n{self.text}"


class TaskText(Frozen):
    """A task as its sub-issue reads now."""

    id: str
    title: str
    body: str
    criteria: tuple[str, ...]


class Question(Frozen):
    """One for a person, who has seen nothing of the work."""

    FIRST_FIELDS = "text context options recommendation"

    text: str
    context: str = ""
    options: tuple[str, ...] = ()
    recommendation: str = ""

    @property
    def in_full(self) -> str:
        """With all that a reply such as "the second" or "as you suggest" may refer to."""
        options = (f"{number}. {option}" for number, option in enumerate(self.options, 1))
        advice = self.recommendation and f"Recommended: {self.recommendation}"
        return "\n".join(filter(None, [self.text, *options, advice]))


TASK_AGENT, PM_AGENT = "Task agent", "PM agent"  # no login has a space


class Decision(Frozen):
    """An answer that every later agent is given."""

    question: str
    answer: str
    by: str  # a person's login, or an agent's name

    @property
    def is_a_persons(self) -> bool:
        return self.by not in (TASK_AGENT, PM_AGENT)


class Advice(Frozen):
    """What the PM agent tells a person about a task that keeps failing."""

    tried: str
    keeps_failing: str
    suggestion: str


class ChangeRequest(Frozen):
    """One thing that a person wants of a pull request."""

    by: str
    text: str
    path: str | None = None
    line: int | None = None
    thread: int | None = None  # the id of its first comment
    start_line: int | None = None  # of a range that ends at `line`
    is_on_old_code: bool = False  # the lines are those of the base, which the patch removes
    hunk: str = ""  # the diff as the writer saw it, up to that line
    earlier: tuple[Document, ...] = ()  # the thread's comments before it, by their authors

    @property
    def place(self) -> str:
        lines = "-".join(str(it) for it in (self.start_line, self.line) if it)
        place = f"`{self.path}:{lines}`" if lines else f"`{self.path}`"
        return f"{place}, as it was before the change" if self.is_on_old_code else place
