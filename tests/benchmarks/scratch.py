import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.conftest import FOREIGN, NO_METADATA


@contextmanager
def scratch():
    """A folder to work in, and none of the keys, endpoints or home of whoever runs this."""
    hidden = (*FOREIGN, "DOCKER_", "XDG_")
    kept = {name: os.environ[name] for name in os.environ if not name.startswith(hidden)}
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, kept | NO_METADATA | {"HOME": folder}, clear=True),
    ):
        yield Path(folder)
