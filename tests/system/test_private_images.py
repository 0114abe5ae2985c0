"""A real Docker daemon pulls from a loopback registry that demands a login."""

import json
from contextlib import ExitStack, closing
from mmap import ACCESS_READ, mmap

import docker
import pytest

from bot.config import Config
from bot.core.model.environment import Environment
from bot.errors import NotSetUp
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import rooms_for
from tests.support.docker import IMAGE_FILE
from tests.support.image_registry import ImageRegistry
from tests.support.origin import Origin, fresh_worktree
from tests.support.registry import TOKEN, basic, running


@pytest.fixture
def registry(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    with running(ImageRegistry(tmp_path)) as registry:
        yield registry


@pytest.fixture
def publish_image(registry, docker_host, image):
    """Publishes the file system of `image` under a name that the daemon does not have."""
    with closing(docker.APIClient(docker_host)) as api:
        architecture = api.version()["Arch"]
    with IMAGE_FILE.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as layer:
        yield lambda repository: registry.publish_image(repository, layer, architecture)


@pytest.fixture
def open_sandbox(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})
    with ExitStack() as stack:

        def open_sandbox(image, environ, **settings):
            config = Config(network="none", **settings)
            gateway = stack.enter_context(Gateway(environ, config))
            commit = origin.clone.fetch("main")
            worktree = stack.enter_context(fresh_worktree(origin.clone, commit, "task"))
            open_room = rooms_for(config, gateway)
            return stack.enter_context(open_room(worktree, Environment(image=image)))

        yield open_sandbox


def test_image_and_service_are_pulled_and_the_sandbox_cannot_use_the_credential(
    registry, publish_image, open_sandbox
):
    registry.accepts = basic(f"robot:{TOKEN}")
    service = {"image": publish_image("team/cache"), "port": 6379, "command": ["redis-server"]}
    # The entry covers the registry's API too, which the gateway must not open to the sandbox.
    entry = registry.entry | {"url": f"https://{registry.host}", "username": "robot"}

    room = open_sandbox(
        publish_image("team/app"), registry.environ, registries=[entry], services=[service]
    )
    registry.asked.clear()
    script = f"""
        redis-cli ping; curl -ksS https://{registry.host}/v2/
        env; cat /proc/[0-9]*/environ; grep -rsa . /room ~ /tmp /run
    """
    output = room.run(["sh", "-c", script], seconds=60).output

    assert output.startswith("PONG\n")
    assert "403" in output.splitlines()[1]
    assert registry.asked == []
    assert TOKEN not in output
    assert registry.accepts.removeprefix("Basic ") not in output


@pytest.mark.parametrize("secret", [None, "expired"])
def test_docker_login_of_the_runner_is_the_fallback(
    registry, publish_image, open_sandbox, tmp_path, secret
):
    registry.accepts = basic(f"runner:{TOKEN}")
    auths = {registry.host: {"auth": registry.accepts.removeprefix("Basic ")}}
    (tmp_path / "config.json").write_text(json.dumps({"auths": auths}))
    environ, entries = ({"TEAM_TOKEN": secret}, [registry.entry]) if secret else ({}, [])

    room = open_sandbox(publish_image("team/app"), environ, registries=entries)

    assert room.run(["echo", "started"], seconds=30).output == "started\n"


@pytest.mark.parametrize(
    ("repository", "secret", "expected_advice"),
    [
        ("team/app", "", "The secret TEAM_TOKEN is missing"),
        ("team/app", "expired", "The secret TEAM_TOKEN must grant read access"),
        ("team-other/app", TOKEN, "add an entry with `kind: images` to `registries`"),
    ],
)
def test_denied_pull_names_the_remedy(
    registry, publish_image, open_sandbox, repository, secret, expected_advice
):
    registry.accepts = basic(f"x-access-token:{TOKEN}")

    with pytest.raises(NotSetUp, match=expected_advice):
        open_sandbox(publish_image(repository), {"TEAM_TOKEN": secret}, registries=[registry.entry])

    assert registry.accepts not in {request.login for request in registry.asked}
