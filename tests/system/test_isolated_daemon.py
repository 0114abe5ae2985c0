"""Sandboxes on a Docker daemon that shares only the work directory, as on Kubernetes runners."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import docker
import pytest
import yaml
from docker.errors import APIError
from docker.types import Mount

from bot.agents.engines import engine_for
from bot.config import CONFIG_PATH, Config
from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import Developed
from bot.demo.scripted_model import Text
from bot.jobs.develop import develop
from bot.workspace.rooms import rooms_for
from tests.support.cli import factory, report_of
from tests.support.docker import IMAGE_FILE, import_image, run_daemon
from tests.support.engines import SPEC, bash, codex_shell, scripted_gateway, steps
from tests.support.origin import Origin
from tests.support.user_repository import UserRepository
from tests.system.test_shell_and_browser import Site, opened_room


@pytest.fixture(scope="module")
def daemon(tool):
    tool("dockerd")
    with run_daemon("isolated") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def image(daemon):
    """It has Chromium, so that one import serves all tests."""
    return import_image(daemon.host, IMAGE_FILE.with_name("browser-image.tar"), "factory-browser")


@pytest.fixture
def runner_temp(daemon, monkeypatch):
    """Its path is longer than the address of a unix socket may be."""
    directory = Path(mkdtemp(prefix="_temp" * 20, dir=daemon.work_directory))
    monkeypatch.setenv("DOCKER_HOST", daemon.host)
    monkeypatch.setenv("RUNNER_TEMP", str(directory))
    yield directory
    assert list(directory.glob("factory-*")) == []


def run_check(directory, daemon, config, **env):
    project = UserRepository.create(directory / "app", {CONFIG_PATH: yaml.safe_dump(config)})
    return factory("check", "-p", project.path, "--json", env={"DOCKER_HOST": daemon.host, **env})


def test_daemon_sees_none_of_the_runners_files(daemon, image, tmp_path):
    paths = (Path(sys.executable).resolve(), sys.prefix, __file__, "/usr/bin/env", tmp_path)
    with closing(docker.APIClient(daemon.host)) as api:
        for path in paths:
            host_config = api.create_host_config(mounts=[Mount("/mnt", str(path), type="bind")])
            with pytest.raises(APIError, match="bind source path does not exist"):
                api.create_container(image, "true", host_config=host_config)


def test_check_has_git_history_services_and_the_gateway(daemon, image, runner_temp, tmp_path):
    config = {
        "image": image,
        "network": "none",
        "services": [{"image": image, "port": 6379, "command": ["redis-server", "--save", ""]}],
        "checks": [
            f"git cat-file -e HEAD:{CONFIG_PATH}",
            "redis-cli ping | grep PONG",
            "curl -s http://denied.invalid | grep 'may not reach denied.invalid'",
        ],
    }

    result = run_check(tmp_path, daemon, config, RUNNER_TEMP=str(runner_temp))

    assert report_of(result)["ok"]


@pytest.mark.parametrize(("engine", "shell"), [("claude-code", bash), ("codex", codex_shell)])
def test_agent_installed_outside_the_work_directory_completes_a_task(
    image, runner_temp, engine, shell
):
    origin = Origin(runner_temp)
    origin.commit("main", {"README.md": "A project.\n"})
    spec = SPEC.model_copy(update={"environment": Environment(image=image)})

    with scripted_gateway(steps(shell("git show HEAD:README.md > copy"), Text("Done."))) as gateway:
        context = origin.context(
            gateway=gateway,
            open_room=rooms_for(Config(network="none"), gateway),
            engine=partial(engine_for, Config(engine=engine)),
        )
        result = develop(spec, context)

    assert isinstance(result, Developed), result
    assert origin.read("task", "copy") == "A project.\n"


def test_browser_opens_a_page_of_the_sandbox(image, runner_temp):
    with opened_room(runner_temp, image) as room, room.open_shell(120) as shell:
        result = Site(shell).open("/")

    assert result.status == 0
    assert 'heading "Notes"' in result.output


def test_unshared_scratch_directory_is_reported_in_one_line(daemon, image, tmp_path):
    config = {"image": image, "checks": ["true"]}

    result = run_check(tmp_path, daemon, config, RUNNER_TEMP=str(tmp_path))

    assert result.returncode != 0
    (line,) = result.stderr.strip().splitlines()
    assert "The Docker daemon does not share the runner's file system" in line
    assert f"Mount {tmp_path} at the same path" in line
