"""`.github/factory.yml`, always read from the default branch."""

from bot.config.model import (
    MAX_STORIES,
    Config,
    EngineName,
    Image,
    Network,
    Package,
    Price,
    Service,
)
from bot.config.providers import Dialect, Provider
from bot.config.reader import CONFIG_PATH, KeyLines, key_lines, parse_config
from bot.config.roles import ModelChoice, Models, Role

__all__ = [
    "CONFIG_PATH",
    "MAX_STORIES",
    "Config",
    "Dialect",
    "EngineName",
    "Image",
    "KeyLines",
    "ModelChoice",
    "Models",
    "Network",
    "Package",
    "Price",
    "Provider",
    "Role",
    "Service",
    "key_lines",
    "parse_config",
]
