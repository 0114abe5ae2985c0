"""Real package managers and a real proxy, against a registry that demands a token over TLS."""

import base64
import gzip
import json
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import docker
import httpx
import pytest
import yaml

from bot.config import CONFIG_PATH, Config
from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import Developed, DevelopSpec
from bot.jobs.develop import develop
from bot.workspace.gateway import Gateway
from bot.workspace.gateway.authority import throwaway_authority
from bot.workspace.host_room import open_host_room
from bot.workspace.rooms import rooms_for
from tests.support.cli import factory, report_of
from tests.support.docker import variant
from tests.support.origin import TASK, Origin
from tests.support.packages import POM, deb_repository
from tests.support.registry import (
    ADDRESS,
    NAME,
    TOKEN,
    Registry,
    basic,
    resolve_only_the_registry,
    running,
)
from tests.support.user_repository import UserRepository

PROXY_PASSWORD = "dummy-proxy-password"
PIP = "-m pip install --disable-pip-version-check --no-input"
NPM_QUIETLY = "update-notifier=false\nfetch-retries=0\n"
NEEDS_GREETER = json.dumps({"name": "app", "dependencies": {"@team/greeter": "1.0.0"}})
both_ways = pytest.mark.parametrize("way", ["directly", "through tinyproxy"])


@dataclass(frozen=True)
class Tinyproxy:
    url: str
    log: Path


UV = Path(sys.executable).with_name("uv")  # the one that installed the tests


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def tinyproxy(tmp_path, tool, stack):
    """It wants a password, and goes nowhere but to the registry's address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, allowed, settings = (tmp_path / f"tinyproxy.{it}" for it in ("log", "hosts", "conf"))
    allowed.write_text(f"^{ADDRESS}$\n")
    settings.write_text(
        f"Listen 127.0.0.1\nPort {port}\nBasicAuth runner {PROXY_PASSWORD}\nLogLevel Info\n"
        f'Filter "{allowed}"\nFilterDefaultDeny Yes\nLogFile "{log}"\n'
    )
    process = stack.enter_context(subprocess.Popen([tool("tinyproxy"), "-d", "-c", settings]))
    stack.callback(process.kill)
    deadline = time.monotonic() + 30
    while not (log.exists() and "Accepting connections" in log.read_text()):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return Tinyproxy(f"http://runner:{PROXY_PASSWORD}@127.0.0.1:{port}", log)


@pytest.fixture
def way():
    return "directly"


@pytest.fixture
def registry(tmp_path, way, request, monkeypatch):
    """Other processes than this one can find it only by its address."""
    resolve_only_the_registry(monkeypatch)
    proxy = request.getfixturevalue("tinyproxy") if way == "through tinyproxy" else None
    with running(Registry(tmp_path, NAME if way == "directly" else ADDRESS)) as registry:
        if proxy:
            registry.environ |= {"HTTPS_PROXY": proxy.url, "http_proxy": proxy.url}
        yield registry
    if proxy:
        assert f"CONNECT {registry.host}" in proxy.log.read_text()


@pytest.fixture
def run(registry, tmp_path):
    """Runs a script with the variables of a room that may reach nothing else."""

    def run(script, files=None, env=None):
        (project := tmp_path / "project").mkdir(exist_ok=True)
        for name, text in (files or {}).items():
            (project / name).write_text(text)
        config = Config(network="none", registries=[registry.entry])
        with (
            Gateway(registry.environ, config) as gateway,
            open_host_room(project, env, egress=gateway.egress()) as room,
        ):
            ran = room.run(["sh", "-ec", script], seconds=300)
        assert ran.status == 0, ran.output
        return ran.output

    return run


def names_only_the_registry(lock_file, registry):
    text = lock_file.read_text()
    return registry.url in text and "127.0.0.1" not in text and TOKEN not in text


@both_ways
def test_pip_installs(registry, run):
    registry.accepts = basic(f"__token__:{TOKEN}")
    registry.publish_wheel()

    install = f"{sys.executable} {PIP} --target . --index-url {registry.url}/simple greet"

    assert run(f"{install}; PYTHONPATH=. bin/greet").endswith("hello\n")


@both_ways
def test_npm_installs_and_cannot_publish(registry, run, tool, tmp_path):
    registry.publish_node_package()
    # As a project has it for people, whose shells hold the token.
    settings = f"registry={registry.url}/\n//{registry.host}/team/:_authToken=${{NPM_TOKEN}}\n"
    files = {"package.json": NEEDS_GREETER, ".npmrc": settings + NPM_QUIETLY}

    output = run(
        f"{tool('npm')} install; cd node_modules/@team/greeter; cp ../../../.npmrc .\n"
        "sed -i s/1.0.0/2.0.0/ package.json; ! npm publish",
        files,
    )

    assert "403 A room may only read" in output
    assert {asked.method for asked in registry.asked} == {"GET"}
    assert names_only_the_registry(tmp_path / "project/package-lock.json", registry)


def test_uv_locks_and_installs(registry, run, tmp_path):
    registry.accepts = basic(f"__token__:{TOKEN}")
    registry.publish_wheel()
    project = f"""
        [project]
        name = "app"
        version = "1"
        dependencies = ["greet"]
        [[tool.uv.index]]
        url = "{registry.url}/simple"
        default = true
    """

    output = run(f"{UV} run --python {sys.executable} greet", {"pyproject.toml": project})

    assert output.endswith("hello\n")
    assert names_only_the_registry(tmp_path / "project/uv.lock", registry)


@pytest.mark.parametrize(
    ("program", "lock_file"), [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")]
)
def test_pnpm_and_yarn_install(registry, run, tool, tmp_path, program, lock_file):
    registry.publish_node_package()
    files = {
        "package.json": NEEDS_GREETER,
        ".npmrc": f"@team:registry={registry.url}/\n{NPM_QUIETLY}"
        f"//{registry.host}/team/:_authToken=${{TEAM_TOKEN}}\n",
        ".yarnrc.yml": f"npmScopes: {{team: {{npmRegistryServer: '{registry.url}', "
        "npmAuthToken: '${TEAM_TOKEN}'}}\n"
        "nodeLinker: node-modules\nenableTelemetry: false\n",
    }
    script = f"{tool(program)} install; test -f node_modules/@team/greeter/package.json"

    run(script, files, {"TEAM_TOKEN": "unused"})  # both want the variable that their file names

    locked = (tmp_path / "project" / lock_file).read_text()
    assert "@team/greeter" in locked
    assert "127.0.0.1" not in locked
    assert TOKEN not in locked


@pytest.mark.parametrize("route", ["registries", "network"])
def test_server_hello_is_delayed_past_the_stale_socket_check_of_node(registry, route, monkeypatch):
    delay_seconds = 0.5  # far longer than an undelayed handshake takes
    monkeypatch.setattr("bot.workspace.gateway.proxy.CLIENT_HELLO_DELAY_SECONDS", delay_seconds)
    config = Config(**{route: [registry.entry if route == "registries" else registry.host]})

    with Gateway(registry.environ, config) as gateway:
        egress = gateway.egress()
        context = ssl.create_default_context(cadata=egress.authorities.decode())
        proxy_port = httpx.URL(egress.variables["https_proxy"]).port
        with socket.create_connection(("127.0.0.1", proxy_port), timeout=30) as tunnel:
            tunnel.sendall(f"CONNECT {registry.host} HTTP/1.1\r\n\r\n".encode())
            assert tunnel.recv(1_000).startswith(b"HTTP/1.1 200")
            time.sleep(delay_seconds)  # the delay must start at the ClientHello, not at CONNECT
            start_time = time.monotonic()
            with context.wrap_socket(tunnel, server_hostname=NAME):
                assert time.monotonic() - start_time >= delay_seconds


def test_maven_resolves(registry, run, tool, tmp_path):
    registry.environ["TEAM_TOKEN"] = f"builder:{TOKEN}"
    registry.accepts = basic(f"builder:{TOKEN}")
    registry.publish("demo/parent/1/parent-1.pom", POM.format(name="parent", more="").encode())
    more = f"""
      <parent><groupId>demo</groupId><artifactId>parent</artifactId><version>1</version></parent>
      <repositories><repository><id>central</id><url>{registry.url}</url></repository></repositories>
    """
    files = {"pom.xml": POM.format(name="app", more=more), "none.xml": "<settings/>"}

    run(f"{tool('mvn')} -B -gs none.xml -s none.xml -Dmaven.repo.local=got validate", files)

    assert (tmp_path / "project/got/demo/parent/1/parent-1.pom").exists()


@pytest.mark.parametrize("way", ["by its address"])
def test_factory_check_installs_on_the_host_and_names_a_missing_secret(registry, tmp_path):
    registry.publish_wheel()
    config = {
        "sandbox": "host",
        "registries": [registry.entry],
        "setup": f"{sys.executable} {PIP} --target . --index-url {registry.url}/simple greet",
        "checks": ["test -f greet.py", "env"],
    }
    project = UserRepository.create(tmp_path / "app", {CONFIG_PATH: yaml.safe_dump(config)})

    checked = factory("check", "-p", project.path, "--json", env=registry.environ)
    without = factory("check", "-p", project.path)

    assert report_of(checked)["ok"]
    assert TOKEN not in checked.stdout + checked.stderr
    assert without.returncode != 0
    assert "The secret TEAM_TOKEN is missing" in without.stderr


@pytest.fixture
def develop_in_a_clean_room(tmp_path, registry, image, stack):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})

    def run(agent, settings, **environment):
        config = Config(**{"network": "none", **settings})
        gateway = stack.enter_context(Gateway(registry.environ, config))
        context = origin.context(agent, gateway=gateway, open_room=rooms_for(config, gateway))
        context = replace(
            context, config=context.config.model_copy(update={"registries": config.registries})
        )
        spec = DevelopSpec(
            task=TASK,
            architecture="",
            environment=Environment(**{"image": image, **environment}),
            base_branch="main",
            branch="task",
            attempt=1,
        )
        result = develop(spec, context)
        assert isinstance(result, Developed), result
        return origin

    run.origin = origin
    return run


@both_ways
def test_an_agent_reads_from_the_registry_but_finds_no_token_and_cannot_publish(
    registry, develop_in_a_clean_room, tmp_path, caplog
):
    caplog.set_level("DEBUG")
    registry.publish_wheel()
    registry.publish("whoami", f"You are {TOKEN}.".encode())
    lib = UserRepository.create(tmp_path / "lib", {"data": "private\n"})
    registry.repositories["/team/lib.git/"] = lib.path
    files = {
        ".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {registry.url}/lib.git\n',
        "lib": ("160000", lib.git("rev-parse", "HEAD")),
    }
    develop_in_a_clean_room.origin.commit("main", files)
    agent = f"""
        git clone -q {registry.url}/lib.git /tmp/lib
        {{ greet; cat lib/data /tmp/lib/data; }} > read
        ! git -C /tmp/lib push origin HEAD:new 2> tried
        curl -sS -T README.md {registry.url}/files/new.whl >> tried
        {{
            env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true
            curl -sSv {registry.url}/whoami
            find /room /tmp /run /etc ~ -type f -readable -exec cat {{}} +
        }} 2>&1 | gzip -1 | base64 > /tmp/found
        mv /tmp/found found
    """
    setup = (f"python3 {PIP} --index-url {registry.url}/simple greet",)

    origin = develop_in_a_clean_room(agent, {"registries": [registry.entry]}, setup=setup)

    assert origin.read("task", "read") == "hello\nprivate\nprivate\n"
    assert origin.read("task", "tried").count("A room may only read") == 2
    writes = [asked.target for asked in registry.asked if asked.method != "GET"]
    assert set(writes) == {"/team/lib.git/git-upload-pack"}
    found = gzip.decompress(base64.b64decode(origin.read("task", "found"))).decode(errors="replace")
    assert "You are ********" in found
    assert "BEGIN CERTIFICATE" in found
    logins = (basic(f"__token__:{TOKEN}"), basic(f"runner:{PROXY_PASSWORD}"))
    for secret in (TOKEN, PROXY_PASSWORD, "PRIVATE KEY-----", *logins):
        assert secret not in found
        assert secret not in caplog.text


def test_an_image_gets_packages_from_the_registry_and_keeps_its_own_authorities(
    registry, develop_in_a_clean_room, docker_host, image, stack, tmp_path, tool
):
    for name, content in deb_repository(tmp_path / "deb", tool("dpkg-deb")).items():
        registry.publish(f"./{name}", content)
        registry.publish(name, content)
    own = throwaway_authority(["other.test"]).certificate.decode()
    script = f"""
        echo 'deb [trusted=yes] {registry.url} ./' > /etc/apt/sources.list
        echo '{own}' >> /etc/ssl/certs/ca-certificates.crt
    """
    api = stack.enter_context(closing(docker.APIClient(docker_host)))

    origin = develop_in_a_clean_room(
        "greet > said; cp $SSL_CERT_FILE trusted",
        {"registries": [registry.entry]},
        image=variant(api, image, script),
        packages=("greet",),
    )

    assert origin.read("task", "said") == "hello\n"
    assert own in origin.read("task", "trusted")


@pytest.mark.parametrize("way", ["through tinyproxy"])
def test_a_room_without_registries_has_the_runners_proxy_and_authorities(
    registry, develop_in_a_clean_room, tinyproxy, stack, tmp_path
):
    registry.pages["/open"] = 200, {}, b"tunnelled\n"
    (tmp_path / "page").write_text("plain\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    site = stack.enter_context(running(ThreadingHTTPServer((ADDRESS, 0), handler)))
    plain = f"{ADDRESS}:{site.server_port}"
    agent = f"curl -fsS https://{registry.host}/open http://{plain}/page > got"

    origin = develop_in_a_clean_room(agent, {"network": [registry.host, plain]})

    assert origin.read("task", "got") == "tunnelled\nplain\n"
    assert f"GET http://{plain}/page" in tinyproxy.log.read_text()


@pytest.mark.parametrize("way", ["through tinyproxy"])
def test_a_model_call_has_the_runners_proxy_and_authorities(registry):
    """The registry plays the provider. Its fixture looks for the call in the log of the proxy."""
    answer = json.dumps({"usage": {"input_tokens": 1, "output_tokens": 1}}).encode()
    registry.answer = lambda asked: (200, {"Content-Type": "application/json"}, answer)
    provider = {"ANTHROPIC_BASE_URL": f"https://{registry.host}", "ANTHROPIC_API_KEY": "dummy"}
    call = {"model": "claude-sonnet-5-6", "max_tokens": 1, "messages": []}

    with Gateway(registry.environ | provider) as gateway:
        access = gateway.access()
        headers = {"x-api-key": access.token}
        reply = httpx.post(f"{access.url}/v1/messages", json=call, headers=headers, trust_env=False)

    assert (reply.status_code, reply.content) == (200, answer)
    assert [asked.headers["x-api-key"] for asked in registry.asked] == ["dummy"]
