"""The image of a room: the project's, plus a cached layer with its packages and the room's user."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from docker.errors import APIError

from bot import stacks
from bot.config import CONFIG_PATH
from bot.errors import BadInput, NotSetUp
from bot.scan.logs import excerpt
from bot.workspace.clean_room.authorities import trusted_in
from bot.workspace.clean_room.box import Box
from bot.workspace.clean_room.docker import Docker, open_docker, variables_of
from bot.workspace.clean_room.fitness import PROBE, fitness_label
from bot.workspace.clean_room.loopback import start_loopback
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Egress, Gateway
from bot.workspace.tree import Tree

log = logging.getLogger(__name__)

HOME = "/home/factory"
# The worktree is another file system, so pnpm would put its store there, among the project's files.
PNPM_STORE = f"{HOME}/.pnpm-store"
BUILD_SECONDS = 15 * 60
_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETFCAP", "SETGID", "SETUID")
_BUILD = f"""
uid=${{1%:*}} gid=${{1#*:}}; shift
has() {{ command -v "$1" > /dev/null; }}
if [ $# = 0 ]; then :
elif has apt-get; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get -q update
    apt-get -qy install --no-install-recommends "$@"
    apt-get clean
elif has apk; then apk add --no-cache "$@"
elif has dnf; then dnf -y install "$@"
elif has microdnf; then microdnf -y install "$@"
elif has yum; then yum -y install "$@"
else echo 'The image has none of apt-get, apk, dnf and yum.'; exit 1
fi

grep -q "^[^:]*:[^:]*:$gid:" /etc/group || echo "factory:x:$gid:" >> /etc/group
grep -q "^[^:]*:[^:]*:$uid:" /etc/passwd ||
    echo "factory:x:$uid:$gid::{HOME}:/bin/sh" >> /etc/passwd
mkdir -p {HOME}/.config/pnpm /usr/local/bin /opt
echo 'store-dir={PNPM_STORE}' > {HOME}/.config/pnpm/rc
chmod 755 {HOME}
# Where global installs go. Folders are enough to replace a file, and cost the layer no space.
if has find; then find {HOME} /usr/local /opt -xdev -type d -exec chown "$uid:$gid" {{}} +
else chown -hR "$uid:$gid" {HOME} /usr/local /opt
fi
"""


def default_image(tree: Tree) -> tuple[str, tuple[str, ...]]:
    """The image for a repository whose config names none, and the packages that it lacks."""

    def read(path: str) -> bytes:
        with suppress(BadInput):  # too large
            return tree.content(path)
        return b""

    found = stacks.detect(stacks.Folder.of_repository(tree.paths, read))
    return found.image, found.packages


def furnished_image(
    docker: Docker, name: str, packages: Sequence[str], user: str, gateway: Gateway
) -> dict[str, Any]:
    base = docker.obtain_image(name)
    arguments = (user, *sorted(set(packages)))
    key = hashlib.sha256(repr((base["Id"], _BUILD, PROBE, arguments)).encode()).hexdigest()
    tag = f"app-factory/room:{key[:24]}"
    if cached := docker.find_image(tag):
        return cached
    log.info("Preparing %s%s", name, f" with {', '.join(packages)}" if packages else "")
    # `network` confines repository code, and none runs here.
    egress = gateway.egress(network="public") if packages else Egress({}, {})
    return docker.obtain_image(_build(name, base, arguments, egress, tag))


def _build(
    name: str, base: Mapping[str, Any], arguments: Sequence[str], egress: Egress, tag: str
) -> str:
    """Build the image in a container, because `docker build` cannot join another's network."""
    with throwaway_folder("image") as folder, open_docker() as docker:
        network = start_loopback(docker, egress.sockets).network if egress.sockets else "none"
        control = folder / "control"
        box = Box.create(docker, base["Id"], control, network, capabilities=_CAPABILITIES)
        try:
            # The variables are the command's, not the container's, so the image does not get them.
            ran = box.run(
                ["/bin/sh", "-ec", _BUILD, "sh", *arguments],
                user="0:0",
                folder="/",
                seconds=BUILD_SECONDS,
                env=trusted_in(box, egress, variables_of(base)).variables,
            )
        except APIError as error:
            raise NotSetUp(
                f"The image `{name}` does not start; a room needs /bin/sh and sleep. "
                f"Check `image` in {CONFIG_PATH}. {error.explanation}"
            ) from error
        if ran.status != 0:
            ending = "out of time" if ran.status is None else f"exit {ran.status}"
            raise NotSetUp(
                f"Cannot prepare the image `{name}` ({ending}). "
                f"Check `image` and `packages` in {CONFIG_PATH}.\n{excerpt(ran.output)}"
            )
        repository, _, version = tag.partition(":")
        settings = {"Labels": fitness_label(box)}
        return str(docker.api.commit(box.container, repository, version, conf=settings)["Id"])
