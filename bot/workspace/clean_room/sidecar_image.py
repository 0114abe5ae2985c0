"""The sidecar's image: `forwarder.py` and the parts of the runner's Python that it loads.

The files are uploaded through the Docker API, so the image needs no registry, and the daemon need
not share the runner's file system or distribution.
"""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from bot.errors import FactoryError
from bot.workspace.clean_room.docker import Docker

_REPOSITORY = "app-factory/sidecar"
_SCRIPT = Path(__file__).with_name("forwarder.py")
_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
_PYTHON_COMMAND = (str(_PYTHON), "-I", "-S", "-B", "-X", "utf8")
FORWARDER_COMMAND = (*_PYTHON_COMMAND, f"/{_SCRIPT.name}")


def ensure_sidecar_image(docker: Docker) -> str:
    """Return the image's name. The first call for a daemon and an interpreter imports it."""
    inputs = (FORWARDER_COMMAND, sys.version, _SCRIPT.read_bytes(), Path(__file__).read_bytes())
    tag = hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]
    name = f"{_REPOSITORY}:{tag}"
    if not docker.find_image(name):
        python_files, libraries = _list_required_files()
        sources = {Path(os.path.normpath(path)): path for path in (*python_files, *libraries)}
        library_path = ":".join(dict.fromkeys(os.path.normpath(path.parent) for path in libraries))
        with tempfile.TemporaryFile() as archive:
            _write_archive(archive, sources | {Path("/", _SCRIPT.name): _SCRIPT})
            archive.seek(0)
            # The image has no ld.so.cache.
            changes = [f"ENV LD_LIBRARY_PATH={json.dumps(library_path)}"]
            docker.api.import_image_from_data(archive, _REPOSITORY, tag, changes)
    return name


def get_loader_variables() -> dict[str, str]:
    """The Python of `actions/setup-python` does not start without LD_LIBRARY_PATH."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def _list_required_files() -> tuple[list[Path], list[Path]]:
    """Return the interpreter's own files, and the shared libraries as the loader names them."""
    command = [*_PYTHON_COMMAND, str(_SCRIPT), "list-files"]
    result = subprocess.run(command, env=get_loader_variables(), capture_output=True, text=True)
    if result.returncode != 0:
        raise FactoryError(f"Cannot list the files of {_PYTHON} for the sidecar: {result.stderr}")
    listing = json.loads(result.stdout)
    python_files, libraries = (
        [Path(path) for path in listing[key] if path.startswith("/") and Path(path).exists()]
        for key in ("python", "libraries")
    )
    return [path for path in python_files if path != _SCRIPT], libraries


def _write_archive(file: IO[bytes], sources: Mapping[Path, Path]) -> None:
    """`sources` maps paths in the image to the runner's. Directories are added without content."""
    # Explicit entries, because some storage drivers create missing parents with mode 0600.
    directories = {parent: Path("/") for path in sources for parent in path.parents[:-1]}
    with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
        for target, source in sorted({**directories, **sources}.items()):
            archive.add(source, target, recursive=False, filter=_make_world_readable)


def _make_world_readable(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(mode=0o755, uid=0, gid=0, uname="", gname="", deep=False)
