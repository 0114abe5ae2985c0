"""Inputs for tests that install the factory: its source, the package caches and an older Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.user_repository import UserRepository

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
# Read at collection, before HOME is replaced.
UV_CACHE = Path(subprocess.check_output([UV, "cache", "dir"], text=True).strip())
CACHE_VARIABLES = {"UV_CACHE_DIR": str(UV_CACHE), "PIP_CACHE_DIR": str(UV_CACHE.with_name("pip"))}


def copy_checkout(directory):
    """Copy the checkout's current files into a new git repository at `directory`."""
    copy = UserRepository(directory)
    for name in UserRepository(CHECKOUT).git("ls-files", "-co", "--exclude-standard").splitlines():
        if (CHECKOUT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, directory / name)
    copy.git("init")
    copy.commit({})
    return directory


def run_uv(*args):
    subprocess.run([UV, "--quiet", *map(str, args)], env=os.environ | CACHE_VARIABLES, check=True)


def get_runner_path():
    """Return a PATH like a runner's, on which `python3` is older than the factory requires."""
    path = "/usr/sbin:/usr/bin:/sbin:/bin"
    if shutil.which("python3.15", path=path):
        pytest.skip("The system's Python is 3.15")
    return path


def add_python_to_tool_cache(tool_cache, version="3.15.1"):
    """Link this Python into `tool_cache` in the layout of actions/python-versions."""
    directory = tool_cache / "Python" / version
    directory.mkdir(parents=True)
    (directory / "x64").symlink_to(sys.base_prefix)
    (directory / "x64.complete").touch()
