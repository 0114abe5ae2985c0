"""What a room is made of, and what is run in it."""

import json

from pydantic import ConfigDict, Field

from bot.config import Config, Package
from bot.core.model.lesson import Lesson
from bot.core.model.scenario import Scenario
from bot.frozen import Frozen, digest
from bot.plans.model import Prd


class Environment(Frozen):
    """How a room is furnished, and what is run in it."""

    FIRST_FIELDS = "setup checks by_ci image packages"

    setup: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    by_ci: bool = False  # the repository's own CI stands in for the checks
    image: str | None = None  # None: by the detected stack
    packages: tuple[Package, ...] = ()


PROPOSABLE_KEYS = ("image", "packages", "setup", "checks")  # what a PRD may propose


def environment_for(config: Config, prd: Prd | None, remembered: Environment) -> Environment:
    """Each from the config, else from the PRD, else as the last goal had it."""
    chosen = {}
    for key in PROPOSABLE_KEYS:
        configured = getattr(config, key)
        proposed = getattr(prd, key, None) or getattr(remembered, key)
        chosen[key] = proposed if configured is None else configured
    by_ci = config.checks == "ci"
    return Environment(**chosen | ({"checks": ()} if by_ci else {}), by_ci=by_ci)


def environment_id(environment: Environment, config: Config) -> str:
    """Names all that decides how `setup` and the checks go, apart from the files."""
    keys = {"sandbox", "services", "env", "pass_env", "network", "registries"}
    return digest(
        environment,
        json.dumps(config.model_dump(include=keys, exclude_defaults=True), sort_keys=True),
    )


class Memory(Frozen):
    """What one goal leaves to the next."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    architecture: str = ""
    environment: Environment = Field(default=Environment(), alias="commands")  # as it is stored
    scenarios: tuple[Scenario, ...] = ()  # oldest first
    lessons: tuple[Lesson, ...] = ()  # likewise
    lessons_made: int = 0  # so that no number is used twice
