"""Real package managers, given a room's variables, against a registry that only the proxy finds."""

import json
import ssl
import subprocess
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from bot.config import Config
from bot.workspace.gateway import Gateway, proxy
from bot.workspace.host_room import open_host_room
from tests.support.packages import POM, tarball_of

NAME = "registry.test"


@dataclass(frozen=True)
class Registry:
    host: str
    files: Path
    certificate: Path

    @property
    def url(self):
        return f"https://{self.host}"

    def publish(self, path, content):
        (self.files / path).parent.mkdir(parents=True, exist_ok=True)
        (self.files / path).write_bytes(content)


@pytest.fixture
def registry(tmp_path, tool, monkeypatch):
    async def addresses_of(host):
        return ["127.0.0.1"]

    monkeypatch.setattr(proxy, "addresses_of", addresses_of)
    files, certificate, key = tmp_path / "files", tmp_path / "cert.pem", tmp_path / "key.pem"
    request = (
        f"req -x509 -newkey rsa:2048 -nodes -subj /CN={NAME} -addext subjectAltName=DNS:{NAME}"
    )
    subprocess.run(
        [tool("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    handler = partial(SimpleHTTPRequestHandler, directory=files)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Registry(f"{NAME}:{server.server_port}", files, certificate)
        server.shutdown()


@pytest.fixture
def java_env(registry, tmp_path, tool):
    """The user's own options, without which the registry's certificate is not trusted."""
    store = tmp_path / "trusted.p12"
    options = ["-importcert", "-noprompt", "-storepass", "secret", "-keystore", store]
    subprocess.run([tool("keytool"), *options, "-file", registry.certificate], check=True)
    trust = f"-Djavax.net.ssl.trustStore={store} -Djavax.net.ssl.trustStorePassword=secret"
    return {
        "JAVA_TOOL_OPTIONS": f"{trust} -Duser.home={tmp_path}",
        "MAVEN_OPTS": "-Xmx256m",
        "GRADLE_OPTS": "-Xmx256m",
    }


@pytest.fixture
def run(registry, tmp_path):
    def run(argv, files, env):
        project = tmp_path / "project"
        project.mkdir(exist_ok=True)
        for name, text in files.items():
            (project / name).write_text(text)
        with (
            Gateway({}, Config(network=[registry.host])) as gateway,
            open_host_room(project, gateway.egress().variables_with({}, env)) as room,
        ):
            ran = room.run(argv, seconds=300)
        assert ran.status == 0, ran.output
        assert gateway.hosts == (registry.host,)
        return ran.output

    return run


def test_modern_yarn_installs(registry, run, tool):
    manifest = {"name": "greeter", "version": "1.0.0"}
    path = "tarballs/greeter.tgz"
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{registry.url}/{path}"}}}
    registry.publish("greeter", json.dumps({"name": "greeter", "versions": versions}).encode())
    registry.publish(path, tarball_of(manifest))
    files = {
        "package.json": json.dumps({"dependencies": {"greeter": "1.0.0"}}),
        ".yarnrc.yml": f"npmRegistryServer: {registry.url}\n"
        "enableTelemetry: false\nnpmMinimalAgeGate: 0\n",
    }

    # Yarn 1 has no such mode.
    argv = [tool("yarn"), "install", "--mode=skip-build"]
    output = run(argv, files, {"NODE_EXTRA_CA_CERTS": str(registry.certificate)})

    assert "greeter@npm:1.0.0" in output


def test_maven_resolves(registry, run, java_env, tool, tmp_path):
    registry.publish("demo/parent/1/parent-1.pom", POM.format(name="parent", more="").encode())
    more = f"""
      <parent><groupId>demo</groupId><artifactId>parent</artifactId><version>1</version></parent>
      <repositories><repository><id>central</id><url>{registry.url}</url></repository></repositories>
    """
    files = {"pom.xml": POM.format(name="app", more=more), "none.xml": "<settings/>"}

    run([tool("mvn"), "--batch-mode", "--global-settings", "none.xml", "validate"], files, java_env)

    assert (tmp_path / ".m2/repository/demo/parent/1/parent-1.pom").exists()


def test_gradle_resolves(registry, run, java_env, tool):
    registry.publish("demo/notes/1/notes-1.pom", POM.format(name="notes", more="").encode())
    registry.publish("demo/notes/1/notes-1.txt", b"Fetched.")
    build = f"""
        repositories {{ maven {{ url = "{registry.url}" }} }}
        configurations {{ notes }}
        dependencies {{ notes "demo:notes:1@txt" }}
        println configurations.notes.singleFile.text
    """
    files = {"settings.gradle": "", "build.gradle": build}

    assert "Fetched." in run([tool("gradle"), "--no-daemon", "--quiet", "help"], files, java_env)
