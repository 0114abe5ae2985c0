"""The certificate authorities of a box: its image's own, and those that the gateway adds."""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from docker.errors import APIError

from bot.workspace.clean_room.box import CONTROL, Box
from bot.workspace.gateway import Egress
from bot.workspace.gateway.trust import BUNDLE_VARIABLES

# Debian's and Alpine's, and Red Hat's.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
)


def trusted_in(box: Box, egress: Egress, preset: Mapping[str, str]) -> Egress:
    """`egress`, with variables that make the box trust it. `preset` are the image's variables."""
    if not egress.authorities:
        return egress
    paths = {*_SYSTEM_BUNDLES, *(preset[name] for name in BUNDLE_VARIABLES if preset.get(name))}
    own = b"\n".join(_content(box, path) for path in sorted(paths))
    folder = Path(box.control, "trust")
    folder.mkdir()
    return egress.trusted(folder, PurePosixPath(CONTROL, folder.name), own)


def _content(box: Box, path: str) -> bytes:
    """Empty unless the box has a plain file there."""
    try:
        chunks, _ = box.docker.api.get_archive(box.container, path)
    except APIError:
        return b""
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
        entry = archive.next()
        file = archive.extractfile(entry) if entry and entry.isfile() else None
        return file.read() if file else b""
