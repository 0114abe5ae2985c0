"""A room in a throwaway container: no root, no capabilities, and no way out but the gateway."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from bot.config import Config
from bot.core.model.environment import Environment
from bot.workspace.clean_room.authorities import trusted_in
from bot.workspace.clean_room.box import Box
from bot.workspace.clean_room.chromium import BoxedChromium
from bot.workspace.clean_room.docker import (
    Docker,
    UnsharedPathError,
    lent,
    open_docker,
    variables_of,
)
from bot.workspace.clean_room.fitness import require_fit_for_claude_code
from bot.workspace.clean_room.image import HOME, PNPM_STORE, default_image, furnished_image
from bot.workspace.clean_room.loopback import Loopback, start_loopback
from bot.workspace.clean_room.saved import remove_abandoned_images, save_container, saved_image
from bot.workspace.clean_room.shell import CleanShell
from bot.workspace.clean_room.sidecar_image import ensure_sidecar_image
from bot.workspace.folders import (
    keep_only_plain_files,
    remove_abandoned_folders,
    throwaway_folder,
    walk,
)
from bot.workspace.gateway import Gateway
from bot.workspace.room import LineTest, Ran, Room, Shell
from bot.workspace.worktree import Worktree

IN_PLACE_OF_ROOT = 1001
_ROOM = PurePosixPath("/room")
_OWN_PROGRAMS = (".venv/bin", ".local/bin", ".cargo/bin", "go/bin", "bin")  # in the home folder
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class CleanRoom:
    worktree: Path
    shared_folder: Path
    places: Mapping[Path, PurePosixPath]
    variables: Mapping[str, str]
    box: Box
    loopback: Loopback
    chromium: BoxedChromium
    is_isolated = True

    def inside(self, path: Path) -> str:
        for outside, place in self.places.items():
            if path.is_relative_to(outside):
                return str(place / path.relative_to(outside))
        raise ValueError(f"{path} is not in the room.")

    def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        is_last_line: LineTest | None = None,
    ) -> Ran:
        self._lend_folders()
        ran = self.box.run(
            argv,
            user=_user(),
            folder=self.inside(self.worktree),
            seconds=seconds,
            stdin=stdin,
            env={**self.variables, **(env or {})},
            is_last_line=is_last_line,
        )
        self._take_back_folders()
        if ran.status != 0 and (deaths := self.loopback.deaths()):
            return Ran(ran.status, f"{ran.output}\n{deaths}")
        return ran

    @contextmanager
    def open_shell(self, seconds: float) -> Iterator[Shell]:
        self._lend_folders()
        folder, deadline = self.inside(self.worktree), time.monotonic() + seconds
        shell = CleanShell(self.box, _user(), folder, self.variables, self.chromium, deadline)
        with self.box.running(seconds), closing(shell):
            yield shell
        self._take_back_folders()

    def save(self, folder: Path) -> None:
        save_container(self.box, folder)

    def _lend_folders(self) -> None:
        if self.box.docker.is_running(self.box.container):
            raise RuntimeError("The room's shell is still open.")
        _hand_over(self.shared_folder)

    def _take_back_folders(self) -> None:
        keep_only_plain_files(self.shared_folder)
        self.worktree.chmod(0o755)  # or the next command might not get in


@contextmanager
def open_clean_room(
    config: Config,
    gateway: Gateway,
    worktree: Worktree,
    environment: Environment,
    programs: Sequence[Path] = (),
    saved: Path | None = None,
) -> Iterator[Room]:
    with throwaway_folder("room") as folder, open_docker(gateway.image_logins) as docker:
        docker.remove_abandoned()
        remove_abandoned_folders()
        remove_abandoned_images(docker)
        name, lacking = (
            (environment.image, ()) if environment.image else default_image(worktree.checked_out)
        )
        packages = (*lacking, *environment.packages)
        image = docker.find_image(saved_image(saved)) if saved else None
        if image is None:
            image = _fit_image(docker, name, packages, config, gateway)

        egress = gateway.egress()
        loopback = start_loopback(docker, egress.sockets)
        loopback.start_services(config.services)

        shared_folder = folder / "exchange"
        shared_folder.mkdir()
        _hand_over(worktree.path)
        writable = (worktree.path, shared_folder)
        places = {path: _ROOM / path.name for path in (*writable, worktree.objects)}
        places |= {path: _ROOM / f"programs/{n}" / path.name for n, path in enumerate(programs)}

        def create_box(copies: Mapping[Path, Path]) -> Box:
            mounts = [
                lent(copies.get(path, path), target, writable=path in writable)
                for path, target in places.items()
            ]
            return Box.create(docker, image["Id"], folder / "control", loopback.network, mounts)

        try:
            box = create_box({})
        except UnsharedPathError:  # only `programs` can be outside the scratch root
            box = create_box(_copy_programs(programs, folder))
        preset = variables_of(image)
        egress = trusted_in(box, egress, preset)
        variables = _basics(preset) | egress.variables_with(preset, config.env)
        chromium = BoxedChromium(docker, gateway, loopback.network, _user(), name, packages)
        yield CleanRoom(worktree.path, shared_folder, places, variables, box, loopback, chromium)


def _copy_programs(programs: Sequence[Path], directory: Path) -> dict[Path, Path]:
    """Copy each file or directory of `programs` into `directory`, and map it to its copy."""
    return {
        path: path.resolve().copy(
            directory / f"program-{index}", follow_symlinks=False, preserve_metadata=True
        )
        for index, path in enumerate(programs)
    }


def require_usable_daemon() -> None:
    """Raises NotSetUp unless a Docker daemon answers and can mount a scratch directory."""
    with open_docker() as docker, throwaway_folder("probe") as directory:
        image, mounts = ensure_sidecar_image(docker), [lent(directory, "/probe")]
        docker.create(image, network="none", mounts=mounts, entrypoint=["never-started"])


def require_image(name: str, config: Config, gateway: Gateway) -> None:
    """Raises NotSetUp if no room could be made of it. Later rooms find the layer that it builds."""
    with open_docker(gateway.image_logins) as docker:
        _fit_image(docker, name, config.packages or (), config, gateway)


def _fit_image(
    docker: Docker, name: str, packages: Sequence[str], config: Config, gateway: Gateway
) -> dict[str, Any]:
    image = furnished_image(docker, name, packages, _user(), gateway)
    if "claude-code" in config.engine:
        require_fit_for_claude_code(image, name)
    return image


def _basics(image: Mapping[str, str]) -> dict[str, str]:
    own = (f"{HOME}/{folder}" for folder in _OWN_PROGRAMS)
    return {
        "HOME": HOME,
        "PATH": ":".join([*own, image.get("PATH", _USUAL_PATH)]),
        "LANG": image.get("LANG", "C.UTF-8"),
        "PIP_BREAK_SYSTEM_PACKAGES": "1",  # this system is thrown away
        "UV_LINK_MODE": "copy",  # or uv warns that it cannot link into the worktree
        "pnpm_config_store_dir": PNPM_STORE,  # pnpm 11 no longer reads the image's file
    }


def _user() -> str:
    return f"{os.getuid() or IN_PLACE_OF_ROOT}:{os.getgid() or IN_PLACE_OF_ROOT}"


def _hand_over(folder: Path) -> None:
    """Give `folder` to the room's user. Only root must: any other runner is that user already."""
    if os.getuid() == 0:
        for path in (folder, *(path for path, _, _ in walk(folder))):
            os.lchown(path, IN_PLACE_OF_ROOT, os.getgid() or IN_PLACE_OF_ROOT)
