"""The kind of room that the config asks for. There is no falling back from one to the other."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from bot.config import CONFIG_PATH, Config
from bot.config.registry import select_package_registries
from bot.core.model.environment import Environment
from bot.errors import NotSetUp
from bot.workspace.folders import remove
from bot.workspace.gateway import Gateway
from bot.workspace.gateway.variables import has_proxy
from bot.workspace.host_room import open_host_room
from bot.workspace.room import OpenRoom, Room
from bot.workspace.worktree import Worktree
lazy from bot.workspace.clean_room import open_clean_room, require_image, require_usable_daemon
lazy from bot.workspace.clean_room.saved import remove_saved_image


def rooms_for(config: Config, gateway: Gateway) -> OpenRoom:
    def open_room(
        worktree: Worktree,
        environment: Environment,
        programs: Sequence[Path] = (),
        saved: Path | None = None,
    ) -> AbstractContextManager[Room]:
        if config.sandbox == "host":
            require_room(config)
            # The gateway keeps the credentials of both out of the room's variables.
            needs_gateway = select_package_registries(config.registries) or has_proxy(os.environ)
            egress = gateway.egress() if needs_gateway else None
            return open_host_room(worktree.path, config.env, config.pass_env, saved, egress)
        return open_clean_room(config, gateway, worktree, environment, programs, saved)

    return open_room


def discard_saved_room(folder: Path) -> None:
    if (folder / "image").exists():
        remove_saved_image(folder)
    remove(folder)


def require_room(config: Config) -> None:
    """Raises NotSetUp if this machine cannot give the room that the config asks for."""
    if config.sandbox == "docker":
        require_usable_daemon()
    elif config.packages:  # those that a plan proposes may well be on the machine already
        raise NotSetUp(
            "`packages` need `sandbox: docker`. Install them on this machine, "
            f"and take the key out of {CONFIG_PATH}."
        )


def require_what_the_config_names(config: Config, gateway: Gateway) -> None:
    """Raises NotSetUp for a missing secret of a registry or an unfit image.

    No agent can mend those, so they are looked for before one is paid.
    """
    if config.registries:
        gateway.egress()
    if config.sandbox == "docker" and config.image:
        require_image(config.image, config, gateway)
