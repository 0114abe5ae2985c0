"""Chromium in a box of its own, which shares the room's network and nothing else."""

import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.config import CONFIG_PATH
from bot.errors import NotSetUp, Unavailable
from bot.workspace.browser.chromium import Chromium
from bot.workspace.clean_room.box import Box
from bot.workspace.clean_room.docker import Docker, docker_host
from bot.workspace.clean_room.image import furnished_image
from bot.workspace.clean_room.sidecar_image import get_loader_variables
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Gateway

FALLBACK_IMAGE = "debian:stable-slim"
PACKAGES = ("chromium", "fonts-liberation", "fonts-noto-color-emoji")
# As for the room's programs, in place of Chromium's own wider idea of what is local.
_NOT_BY_PROXY = "<-loopback>;localhost;*.localhost;127.0.0.1;[::1]"
_PROBE_SECONDS = 30
# Only Debian itself: Ubuntu's package is a snap, which does not run in a container.
_PROBE = """
if command -v chromium > /dev/null; then echo chromium
elif grep -qsx ID=debian /etc/os-release; then echo debian
fi
"""


@dataclass(frozen=True)
class BoxedChromium:
    docker: Docker
    gateway: Gateway
    network: str
    user: str
    # What the room was made from. A saved room will not do: `setup` could have put anything there.
    image: str
    packages: Sequence[str]

    @contextmanager
    def open(self, deadline: float) -> Iterator[Chromium]:
        """Install it if need be. Its box stops soon after `deadline`, on the monotonic clock."""
        with throwaway_folder("browser") as folder:
            box = Box.create(self.docker, self._image(folder), folder / "control", self.network)
            proxy = self.gateway.egress().variables["http_proxy"]
            with box.running(deadline - time.monotonic()):
                python_path = os.pathsep.join(filter(None, sys.path))
                yield Chromium(
                    self._write_relay(box, folder / "chromium"),
                    {"PYTHONPATH": python_path, **get_loader_variables()},
                    (f"--proxy-server={proxy}", f"--proxy-bypass-list={_NOT_BY_PROXY}"),
                )
            self.docker.remove(box.container)

    def _image(self, folder: Path) -> str:
        own = self._furnished(self.image, self.packages)
        probe = Box.create(self.docker, own, folder / "probe", "none")
        found = probe.run(
            ["/bin/sh", "-c", _PROBE], user=self.user, folder="/", seconds=_PROBE_SECONDS, env={}
        ).output.strip()
        self.docker.remove(probe.container)
        if found == "chromium":
            return own
        try:
            return self._furnished(self.image if found == "debian" else FALLBACK_IMAGE, PACKAGES)
        except (NotSetUp, Unavailable) as error:
            raise NotSetUp(
                f"Cannot install the browser. In {CONFIG_PATH}, give an `image` that has "
                f"`chromium`, or list the package mirror under `network`. {error}"
            ) from error

    def _furnished(self, name: str, packages: Sequence[str]) -> str:
        return str(furnished_image(self.docker, name, packages, self.user, self.gateway)["Id"])

    def _write_relay(self, box: Box, path: Path) -> Path:
        script = str(Path(__file__).with_name("chromium_relay.py"))
        # With -P, its `docker` is the SDK and not the file beside it.
        argv = [sys.executable, "-P", script, docker_host(), box.container, self.user]
        path.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        path.chmod(0o700)
        return path
