"""What the bot says of an environment: its commands, their failures, and where they are set."""

from collections.abc import Sequence

import yaml

from bot.config import CONFIG_PATH, KeyLines
from bot.core.model.checks import CheckRun
from bot.core.model.environment import PROPOSABLE_KEYS, Environment
from bot.github.wording.markdown import fenced, folded, paragraphs
from bot.scan.logs import excerpt

MAX_LOG_CHARACTERS = 40_000  # of all logs together, so that what follows them fits the comment


def as_config(environment: Environment) -> str:
    values = environment.model_dump(
        mode="json", include=set(PROPOSABLE_KEYS), exclude_defaults=True
    )
    return yaml.safe_dump(values, allow_unicode=True, width=1_000).strip()


def logs_of(failures: Sequence[CheckRun]) -> str:
    limit = MAX_LOG_CHARACTERS // max(len(failures), 1)
    return paragraphs(
        *(folded(f"Log of {run.command}", fenced(excerpt(run.log, limit))) for run in failures)
    )


def where_to_change(config_lines: Sequence[KeyLines]) -> str:
    """Say which lines of the config set the commands, or nothing if none does."""
    if not config_lines:
        return ""
    places = " and ".join(f"`{it.key}` on {_lines(it)}" for it in config_lines)
    return f"No reply can change a command that `{CONFIG_PATH}` sets: edit {places}."


def _lines(place: KeyLines) -> str:
    if place.first == place.last:
        return f"line {place.first}"
    return f"lines {place.first} to {place.last}"
