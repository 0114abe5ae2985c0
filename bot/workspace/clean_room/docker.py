"""The Docker engine: reaching it, getting images, and containers that are sure to be removed."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path, PurePath
from typing import Any

from docker import APIClient
from docker.auth import resolve_repository_name
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig, Mount, Ulimit
from docker.utils import parse_repository_tag

from bot.config import CONFIG_PATH
from bot.errors import FactoryError, NotSetUp, Unavailable
from bot.scan.logs import excerpt
from bot.workspace import process_names
from bot.workspace.folders import get_scratch_root
from bot.workspace.image_logins import ImageLogins

log = logging.getLogger(__name__)

OWNER_LABEL = "app-factory.owner"
MEMORY_SHARE = 0.75  # of the machine's, for each container
MAX_PROCESSES = 4096  # threads count too
_ROOM_LABEL = "app-factory.room"
_DEFAULT_HOST = "unix:///var/run/docker.sock"
# The daemon may report each of these with status 500.
_NO_SUCH_IMAGE = "manifest unknown"
_ACCESS_DENIED = ("unauthorized", "denied", "forbidden", "no basic auth", "authorization failed")
_MISSING_BIND_SOURCE = "bind source path does not exist: "
_PULL_LIMIT = "toomanyrequests"
_ANSWER_SECONDS = 10
_REQUEST_SECONDS = 10 * 60  # saving a large layer is one request


class UnsharedPathError(NotSetUp):
    """The source of a bind mount does not exist in the daemon's file system."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"The Docker daemon does not share the runner's file system at {path}, so it cannot "
            f"mount it. Mount {get_scratch_root()} at the same path in the daemon's container, or "
            "set RUNNER_TEMP to a directory that both share."
        )


def docker_host() -> str:
    return os.environ.get("DOCKER_HOST") or _DEFAULT_HOST


def connect() -> APIClient:
    host = docker_host()
    if sys.platform != "linux":
        raise _unusable("this is not Linux")
    if not host.startswith("unix://"):
        raise _unusable("DOCKER_HOST is not a unix:// socket, so it cannot mount the worktree")
    try:
        api = APIClient(host, timeout=_ANSWER_SECONDS)
        options = " ".join(api.info().get("SecurityOptions") or ())
    except (DockerException, OSError) as error:
        denied = "Permission denied" in str(error)
        why = f"this user may not use {host}" if denied else f"none answers at {host}"
        raise _unusable(why) from error
    if "rootless" in options or "userns" in options:
        api.close()
        raise _unusable("this one maps user ids, so a room could not write to the worktree")
    api.timeout = _REQUEST_SECONDS
    return api


def _unusable(why: str) -> NotSetUp:
    return NotSetUp(
        f"Clean rooms need a Docker engine on Linux, but {why}. "
        f"`sandbox: host` in {CONFIG_PATH} runs agents without isolation."
    )


def lent(source: Path, target: str | PurePath, *, writable: bool = False) -> Mount:
    return Mount(str(target), str(source.resolve()), type="bind", read_only=not writable)


def variables_of(image: Mapping[str, Any]) -> dict[str, str]:
    """Docker 29 leaves out the keys that an image does not set."""
    variables = (image.get("Config") or {}).get("Env") or ()
    return dict(variable.partition("=")[::2] for variable in variables)


def _translate_pull_error(name: str, error: APIError, login_advice: str) -> FactoryError:
    problem = f"Cannot get the image `{name}`: {error.explanation}."
    explanation = str(error.explanation).lower()
    if error.status_code == HTTPStatus.TOO_MANY_REQUESTS or _PULL_LIMIT in explanation:
        return Unavailable(problem)
    if any(phrase in explanation for phrase in _ACCESS_DENIED):
        return NotSetUp(f"{problem} Check `image` in {CONFIG_PATH}. {login_advice}")
    if error.is_client_error() or _NO_SUCH_IMAGE in explanation:
        return NotSetUp(f"{problem} Check `image` in {CONFIG_PATH}.")
    return Unavailable(problem)


class Docker:
    """Docker, as one room uses it."""

    def __init__(self, api: APIClient, logins: ImageLogins | None = None) -> None:
        self.api = api
        self._logins = logins or ImageLogins()
        self.labels = {OWNER_LABEL: process_names.this_process(), _ROOM_LABEL: secrets.token_hex(8)}
        self._memory = int(api.info()["MemTotal"] * MEMORY_SHARE)

    def find_image(self, name: str) -> dict[str, Any] | None:
        try:
            return self._inspect(name)
        except NotFound:
            return None

    def obtain_image(self, name: str) -> dict[str, Any]:
        try:
            return self.find_image(name) or self._pull(name)
        except APIError as error:  # `name` is not a valid reference
            raise _translate_pull_error(name, error, login_advice="") from error

    def _pull(self, name: str) -> dict[str, Any]:
        """Try the credential of `registries` first, then the runner's own Docker login."""
        log.info("Pulling %s", name)
        repository = "/".join(resolve_repository_name(parse_repository_tag(name)[0]))
        if auth_config := self._logins.find_auth_config(repository):
            with suppress(NotSetUp):
                return self._pull_with(name, repository, auth_config)
        return self._pull_with(name, repository, None)

    def _pull_with(
        self, name: str, repository: str, auth_config: dict[str, str] | None
    ) -> dict[str, Any]:
        try:
            for event in self.api.pull(name, stream=True, decode=True, auth_config=auth_config):
                if detail := event.get("errorDetail"):
                    raise Unavailable(f"Cannot get the image `{name}`: {detail.get('message')}.")
        except APIError as error:
            login_advice = self._logins.explain_denial(repository)
            raise _translate_pull_error(name, error, login_advice) from error
        return self._inspect(name)

    def _inspect(self, image: str) -> dict[str, Any]:
        return dict(self.api.inspect_image(image))  # type: ignore[no-untyped-call]

    def create(
        self,
        image: str,
        *,
        network: str,
        mounts: Sequence[Mount] = (),
        capabilities: Sequence[str] = (),
        **options: Any,
    ) -> str:
        """A container with no more than the `capabilities`, on which all limits are set."""
        host_config = self.api.create_host_config(
            network_mode=network,
            extra_hosts={options["hostname"]: "127.0.0.1"} if "hostname" in options else None,
            mounts=list(mounts),
            cap_drop=["ALL"],
            cap_add=list(capabilities),
            security_opt=["no-new-privileges"],
            mem_limit=self._memory,
            memswap_limit=self._memory,
            pids_limit=MAX_PROCESSES,
            shm_size="1g",  # browsers and databases crash on the default
            ulimits=[Ulimit(name="core", soft=0, hard=0)],
            log_config=LogConfig(type="json-file", config={"max-size": "1m"}),
        )
        try:
            created = self.api.create_container(
                image,
                host_config=host_config,
                labels=self.labels,
                healthcheck={"test": ["NONE"]},
                use_config_proxy=False,  # the user's proxy settings may hold a password
                **options,
            )
        except APIError as error:
            if path := str(error.explanation).partition(_MISSING_BIND_SOURCE)[2]:
                raise UnsharedPathError(path) from error
            raise
        return str(created["Id"])

    def is_running(self, container: str) -> bool:
        return bool(self.api.inspect_container(container)["State"]["Running"])

    def log_of(self, container: str) -> str:
        return excerpt(self.api.logs(container, tail=50).decode(errors="replace"))

    def remove_own(self) -> None:
        # By label, as the runner may have been stopped before it heard a new container's id.
        for container in self._labelled(f"{_ROOM_LABEL}={self.labels[_ROOM_LABEL]}"):
            self.remove(container["Id"])

    def remove_abandoned(self) -> None:
        for container in self._labelled(OWNER_LABEL):
            if process_names.is_dead(container["Labels"][OWNER_LABEL]):
                self.remove(container["Id"])

    def _labelled(self, label: str) -> list[dict[str, Any]]:
        return list(self.api.containers(all=True, filters={"label": label}))

    def remove(self, container: str) -> None:
        with suppress(APIError):  # another runner is at it, or will be at its next start
            self.api.remove_container(container, v=True, force=True)


@contextmanager
def open_docker(logins: ImageLogins | None = None) -> Iterator[Docker]:
    with closing(connect()) as api:
        try:
            docker = Docker(api, logins)
            try:
                yield docker
            finally:
                docker.remove_own()
        except DockerException as error:
            cause = error.explanation if isinstance(error, APIError) else error
            raise FactoryError(f"Docker failed: {cause}") from error
