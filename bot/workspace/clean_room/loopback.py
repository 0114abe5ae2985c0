"""A room's whole network: a loopback with the gateway's ports and the services on it.

A sidecar with no network holds it. It has its own image, so the room's needs no Python.
"""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.config import CONFIG_PATH, Service
from bot.errors import FactoryError, NotSetUp
from bot.workspace.clean_room.docker import Docker, lent
from bot.workspace.clean_room.sidecar_image import FORWARDER_COMMAND, ensure_sidecar_image

SERVICE_SECONDS = 120  # for the ports of all services to open
SETTLE_SECONDS = 20  # until a port that is open on localhost alone counts
_LIFETIME_SECONDS = 6 * 60 * 60  # longer than any job
_POLL_SECONDS = 0.05
_LOCALHOST = ("127.0.0.1", "::1")
_NOT_LOCALHOST = "127.0.0.2"  # only a server that listens on every address answers there
# What a database's start script needs to own its data folder, drop root and open a low port.
_SERVICE_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID", "NET_BIND_SERVICE")


@dataclass
class Loopback:
    docker: Docker
    sidecar: str
    services: dict[str, Service] = field(default_factory=dict)  # by container

    @property
    def network(self) -> str:
        return f"container:{self.sidecar}"

    def start_services(self, services: Sequence[Service]) -> None:
        for service in services:
            container = self.docker.create(
                self.docker.obtain_image(service.image)["Id"],
                network=self.network,
                capabilities=_SERVICE_CAPABILITIES,
                environment=dict(service.env),
                command=list(service.command) or None,
            )
            self.docker.api.start(container)
            self.services[container] = service
        deadline = time.monotonic() + SERVICE_SECONDS
        for container, service in self.services.items():
            self._wait_for(container, service, deadline)

    def _wait_for(self, container: str, service: Service, deadline: float) -> None:
        """Images such as MongoDB's set themselves up with a first server, and then stop it.

        That one listens on localhost alone, which elsewhere keeps it from other containers.
        """
        last_seen_closed = time.monotonic()
        while not self._is_open(service.port, _NOT_LOCALHOST):
            if deaths := self.deaths():
                raise NotSetUp(f"Check `services` in {CONFIG_PATH}. {deaths}")
            if not self._is_open(service.port, *_LOCALHOST):
                last_seen_closed = time.monotonic()
            elif time.monotonic() - last_seen_closed > SETTLE_SECONDS:
                return
            if last_seen_closed > deadline:
                raise NotSetUp(
                    f"Check `services` in {CONFIG_PATH}. The service `{service.image}` did not "
                    f"open port {service.port} in {SERVICE_SECONDS} seconds. Its log:\n"
                    f"{self.docker.log_of(container)}"
                )
            time.sleep(_POLL_SECONDS)

    def deaths(self) -> str:
        """Which services have stopped, with their last words."""
        return "\n".join(
            f"The service `{service.image}` has stopped. Its log:\n{self.docker.log_of(container)}"
            for container, service in self.services.items()
            if not self.docker.is_running(container)
        )

    def _is_open(self, port: int, *addresses: str) -> bool:
        api = self.docker.api
        argv = [*FORWARDER_COMMAND, "probe", str(port), *addresses]
        probe = api.exec_create(self.sidecar, argv, stderr=False)
        return api.exec_start(probe["Id"]).strip() == b"up"


def start_loopback(docker: Docker, sockets: Mapping[int, Path]) -> Loopback:
    sidecar = docker.create(
        ensure_sidecar_image(docker),
        network="none",
        hostname="room",
        mounts=[lent(socket, f"/sockets/{port}") for port, socket in sockets.items()],
        entrypoint=[*FORWARDER_COMMAND, "serve", str(_LIFETIME_SECONDS), "/sockets"],
        user=f"{os.getuid()}:{os.getgid()}",
    )
    docker.api.start(sidecar)
    while not docker.log_of(sidecar).startswith("ready"):
        if not docker.is_running(sidecar):
            raise FactoryError(f"The clean room's network did not start: {docker.log_of(sidecar)}")
        time.sleep(_POLL_SECONDS)
    return Loopback(docker, sidecar)
