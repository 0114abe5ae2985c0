"""The factory as users install it, run outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from bot import __version__
from bot.scaffold.vendoring import copy_of_the_factory, files_in
from tests.support.cli import factory, run_demo
from tests.support.installation import CACHE_VARIABLES, CHECKOUT, UV, copy_checkout, run_uv
from tests.support.user_repository import UserRepository


@pytest.fixture
def source(tmp_path):
    return copy_checkout(tmp_path / "source")


def install_unlocked(requirement, venv):
    """Install the latest releases that pyproject.toml allows, and return the `factory` program."""
    run_uv("venv", "--python", sys.executable, venv)
    run_uv("pip", "install", "--python", venv, "--compile-bytecode", "--upgrade", requirement)
    return venv / "bin/factory"


def read_locked_versions():
    text = "".join(path.read_text() for path in (CHECKOUT / "requirements").glob("*.txt"))
    return set(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))


def test_unlocked_wheel_runs_demo_and_vendors_same_files(source, tmp_path):
    run_uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path / "dist", source)
    shutil.rmtree(source)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    program = install_unlocked(wheel, tmp_path / "venv")

    assert factory("--version", program=program).stdout == f"factory {__version__}\n"
    run_demo(tmp_path, program=program)

    project = UserRepository.create(tmp_path / "project", {"a.txt": ""})
    unpublished = factory("init", cwd=project.path, program=program)
    assert unpublished.returncode == 2
    assert "--vendor" in unpublished.stderr
    vendored = factory("init", "--vendor", cwd=project.path, program=program)
    assert vendored.returncode == 0, vendored.stderr
    assert copy_of_the_factory().items() <= files_in(project.path / ".github/factory").items()


def test_unlocked_git_url_runs_demo(source, tmp_path):
    program = install_unlocked(f"git+{source.as_uri()}", tmp_path / "venv")
    shutil.rmtree(source)
    assert "scripted" in run_demo(tmp_path, program=program)


def test_readme_command_installs_locked_versions(source, tmp_path):
    [command] = re.findall(r"^uv tool install .*", (source / "README.md").read_text(), re.MULTILINE)
    env = (
        os.environ
        | CACHE_VARIABLES
        | {
            "PATH": f"{UV.parent}:{sys.base_prefix}/bin:{os.environ['PATH']}",
            "UV_TOOL_DIR": str(tmp_path / "tools"),
            "UV_TOOL_BIN_DIR": str(tmp_path / "bin"),
            "UV_PYTHON_DOWNLOADS": "never",
        }
    )
    subprocess.run(["sh", "-c", command], cwd=source, env=env, check=True)

    listing = subprocess.check_output(
        [UV, "pip", "list", "--format=json", "--python", tmp_path / "tools/app-factory"]
    )
    installed = {(package["name"], package["version"]) for package in json.loads(listing)}
    assert installed - read_locked_versions() == {("app-factory", __version__)}
    assert {"claude-agent-sdk", "playwright"} <= dict(installed).keys()
    assert factory("--version", program=tmp_path / "bin/factory").returncode == 0


def test_lower_bounds_are_the_locked_versions():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [entry for extra in project["optional-dependencies"].values() for entry in extra]
    pattern = r"([\w.-]+)(?:\[.*\])?>=([^,]+)"
    bounds = {re.match(pattern, entry).groups() for entry in [*project["dependencies"], *extras]}
    assert bounds <= read_locked_versions()
