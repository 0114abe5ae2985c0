"""What to build (the PRD) and in which pieces (the plan)."""

from bot.config import Image, Package
from bot.frozen import Frozen

MAX_SUB_ISSUES = 100  # GitHub's limit for one parent
MAX_BLOCKERS = 50  # GitHub's limit for one issue, in each direction


class HowToRun(Frozen):
    install: tuple[str, ...] = ()  # as a user would, from a fresh checkout
    start: str = ""  # a first use, or what starts its server
    url: str = ""  # of its front page, if it has pages


class Prd(Frozen):
    FIRST_FIELDS = (
        "title problem scope non_goals assumptions requirements architecture"
        " next_goals setup checks image packages"
    )

    title: str
    problem: str
    scope: tuple[str, ...]
    non_goals: tuple[str, ...]
    assumptions: tuple[str, ...]
    requirements: tuple[str, ...]
    architecture: str
    next_goals: tuple[str, ...] = ()  # what did not fit
    how_to_run: HowToRun = HowToRun()
    # Proposals, used only where the config names none.
    setup: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    image: Image | None = None
    packages: tuple[Package, ...] = ()
    # The checks fail on the base, and making them pass is part of the goal.
    mends_checks: bool = False


class Story(Frozen):
    FIRST_FIELDS = (
        "id title description acceptance_criteria depends_on priority passes subtasks files engine"
    )

    id: str
    title: str
    description: str = ""
    acceptance_criteria: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    priority: int = 1  # 1 goes first
    passes: bool = False  # built already
    subtasks: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that it expects to touch
    engine: str | None = None  # heeded if the config lists it
    extra: str = ""  # what else its plan file says about it


class Plan(Frozen):
    FIRST_FIELDS = "title stories"

    title: str
    stories: tuple[Story, ...]
    overview: str = ""  # the text of its plan file that belongs to no story
