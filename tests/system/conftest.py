import shutil

import pytest

from tests.support.chromium import chromium
from tests.support.docker import browser_image, docker_host, image

__all__ = ["browser_image", "docker_host", "image"]


@pytest.fixture(scope="session")
def tool():
    """Finds a program, or skips the test. `.ci/run` installs them all, and fails on a skip."""

    def tool(name):
        return shutil.which(name) or pytest.skip(f"{name} is missing; .ci/install-tools gets it")

    return tool


@pytest.fixture(scope="module")
def browser(tool, tmp_path_factory):
    with chromium(tool, tmp_path_factory.mktemp("profile")) as browser:
        yield browser
