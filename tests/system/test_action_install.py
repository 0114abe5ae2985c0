"""actions/install.sh on runners whose `python3` is older than the factory requires."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest

from bot import __version__
from tests.support.installation import (
    CACHE_VARIABLES,
    CHECKOUT,
    add_python_to_tool_cache,
    get_runner_path,
)


class Runner:
    def __init__(self, directory):
        self.temp, self.tool_cache, self.bin = (
            directory / name for name in ("temp", "cache", "bin")
        )
        self.temp.mkdir()
        self.bin.mkdir()
        self.github_path = directory / "github_path"
        self.python_downloads = directory / "downloads.json"  # replaces uv's built-in list
        self.python_downloads.write_text("{}")

    def install(self):
        env = (
            os.environ
            | CACHE_VARIABLES
            | {
                "PATH": f"{self.bin}:{get_runner_path()}",
                "RUNNER_TEMP": str(self.temp),
                "RUNNER_TOOL_CACHE": str(self.tool_cache),
                "RUNNER_ARCH": "X64",
                "GITHUB_PATH": str(self.github_path),
                "UV_PYTHON_DOWNLOADS_JSON_URL": str(self.python_downloads),
            }
        )
        env.pop("VIRTUAL_ENV", None)
        command = ["bash", CHECKOUT / "actions/install.sh", "base"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    def assert_installs(self):
        result = self.install()
        assert result.returncode == 0, result.stdout + result.stderr
        command = [self.temp / "factory/bin/python", "-I", "-m", "bot", "--version"]
        assert subprocess.check_output(command, text=True) == f"factory {__version__}\n"
        assert not self.github_path.exists()

    def disable_modules(self, *modules):
        """Make `python3 -m MODULE` fail for `modules`, as it does where they are not installed."""
        python = shutil.which("python3", path=get_runner_path())
        patterns = "|".join(f"'-m {module}'" for module in modules)
        script = f'#!/bin/sh\ncase "$1 $2" in {patterns}) exit 1;; esac\nexec {python} "$@"\n'
        (self.bin / "python3").write_text(script)
        (self.bin / "python3").chmod(0o755)


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def test_uses_python_from_path(runner):
    (runner.bin / "python3.15").symlink_to(Path(sys.executable).resolve())
    runner.assert_installs()


def test_uses_newest_complete_python_from_tool_cache(runner):
    add_python_to_tool_cache(runner.tool_cache, "3.15.10")
    (runner.tool_cache / "Python/3.15.9/x64/bin").mkdir(parents=True)
    (runner.tool_cache / "Python/3.15.9/x64.complete").touch()
    (runner.tool_cache / "Python/3.15.11/x64/bin").mkdir(parents=True)
    runner.assert_installs()


@pytest.mark.parametrize("modules", [("pip",), ("pip", "venv")], ids=" and ".join)
def test_installs_when_python3_lacks(runner, modules):
    runner.disable_modules(*modules)
    add_python_to_tool_cache(runner.tool_cache)
    runner.assert_installs()


def test_downloads_python_into_tool_cache(runner, tmp_path):
    archive = tmp_path / "python.tar.gz"
    excluded = {"site-packages", "test", "include", "share", "ssl"}
    with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
        tar.add(
            Path(sys.base_prefix).resolve(),
            "python",
            filter=lambda member: None if Path(member.name).name in excluded else member,
        )
    download = {
        "name": "cpython",
        "arch": {"family": platform.machine(), "variant": None},
        "os": "linux",
        "libc": "gnu",
        **dict(zip(("major", "minor", "patch"), sys.version_info, strict=False)),
        "url": archive.as_uri(),
        "sha256": sha256(archive.read_bytes()).hexdigest(),
    }
    runner.python_downloads.write_text(json.dumps({"local": download}))

    runner.assert_installs()

    assert (runner.temp / "factory/bin/python").resolve().is_relative_to(runner.tool_cache)


def test_unavailable_python_gives_error_annotation(runner):
    result = runner.install()
    assert result.returncode == 1
    assert "::error::Cannot find or download Python 3.15" in result.stdout
