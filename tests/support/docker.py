"""A Docker engine of the tests' own, with no network, and images for it."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import docker
import pytest

IMAGE_FILE = Path(__file__).parents[2] / ".tools/image.tar"
START_DOCKERD = Path(__file__).with_name("start-dockerd")
AS_ROOT = ["sudo", "--non-interactive"] if os.geteuid() else []


@dataclass(frozen=True)
class Daemon:
    directory: Path

    @property
    def socket(self):
        return self.directory / "docker.sock"

    @property
    def host(self):
        return f"unix://{self.socket}"

    @property
    def work_directory(self):
        """Writable by the tests, and visible to an isolated daemon."""
        return self.directory / "work"


@contextmanager
def run_daemon(mode):
    """`mode` is that of `start-dockerd`. `.ci/test-unprivileged` starts its daemon beforehand."""
    if directory := os.environ.get(f"TEST_DOCKERD_{mode.upper()}"):
        yield Daemon(Path(directory))
        return
    daemon = Daemon(Path(tempfile.mkdtemp(prefix="dockerd-")))  # short, as a socket's path must be
    log_path, owner = daemon.directory / "log", f"{os.getuid()}:{os.getgid()}"
    command = [*AS_ROOT, START_DOCKERD, mode, daemon.directory, owner]
    with log_path.open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 60
        while not daemon.socket.exists():
            assert process.poll() is None, log_path.read_text()
            assert time.monotonic() < deadline, "dockerd did not start."
            time.sleep(0.1)
        yield daemon
    finally:
        process.terminate()
        process.wait()
        subprocess.run([*AS_ROOT, "rm", "-rf", "--one-file-system", daemon.directory], check=False)


@pytest.fixture(scope="session")
def docker_host(tool):
    """Its address, which is also set as DOCKER_HOST."""
    tool("dockerd")
    with run_daemon("host") as daemon, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", daemon.host)
        yield daemon.host


@pytest.fixture(scope="session")
def image(docker_host):
    """Debian with git, curl, Python, pip, pytest and redis-server."""
    return import_image(docker_host, IMAGE_FILE, "factory-test")


@pytest.fixture(scope="session")
def browser_image(docker_host):
    """The same with Chromium."""
    return import_image(docker_host, IMAGE_FILE.with_name("browser-image.tar"), "factory-browser")


def variant(api, image, script="true", **config):
    container = api.create_container(image, ["sh", "-ec", script], network_disabled=True)
    api.start(container)
    assert api.wait(container)["StatusCode"] == 0
    made = api.commit(container, conf=config)["Id"]
    api.remove_container(container)
    return made


def import_image(docker_host, file, name):
    if not file.exists():
        pytest.skip("The image is missing; .ci/install-tools makes it")
    client = docker.APIClient(docker_host, timeout=300)
    client.import_image_from_file(str(file), repository=name, tag="1")
    client.close()
    return f"{name}:1"
