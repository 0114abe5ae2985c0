"""Rooms behind the runner's own proxy, and the certificate authorities that they get from it."""

import socket
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from bot.config import Config
from bot.core.model.environment import Environment
from bot.errors import NotSetUp
from bot.workspace.gateway import Gateway, proxy
from bot.workspace.gateway.authority import throwaway_authority
from bot.workspace.rooms import rooms_for
from tests.support.registry import basic, running

PASSWORD = "dummy@password"
LOGIN = basic(f"runner:{PASSWORD}")
PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.3"


class Parrot(BaseHTTPRequestHandler):
    """A proxy that goes nowhere, repeats each request, and never hangs up by itself."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.asked.append((self.requestline, self.headers["proxy-authorization"]))
        body = str(self.headers).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        self.close_connection = False

    def do_CONNECT(self):
        self.server.asked.append((self.requestline, self.headers["proxy-authorization"]))
        self.wfile.write(b"HTTP/1.1 %d Said\r\n\r\nfrom the host" % self.server.status)
        self.close_connection = True


@pytest.fixture
def parrot(stack, monkeypatch):
    async def addresses_of(host):
        return {"public.test": [PUBLIC], "private.test": [PRIVATE]}.get(host, [])

    monkeypatch.setattr(proxy, "addresses_of", addresses_of)
    monkeypatch.setattr(proxy, "is_public", lambda address: address == PUBLIC)
    server = stack.enter_context(running(ThreadingHTTPServer(("127.0.0.1", 0), Parrot)))
    server.asked, server.status = [], 200
    url = f"http://runner:dummy%40password@127.0.0.1:{server.server_port}"
    server.environ = {"HTTP_PROXY": url, "HTTPS_PROXY": url}
    return server


def exchange(environ, network, *lines):
    """All that the gateway answers to these requests, which are sent at once."""
    with Gateway(environ, Config(network=network)) as gateway:
        port = httpx.URL(gateway.egress().variables["http_proxy"]).port
        with socket.create_connection(("127.0.0.1", port), 10) as room:
            room.sendall("".join(f"{line} HTTP/1.1\r\nHost: a\r\n\r\n" for line in lines).encode())
            return b"".join(iter(lambda: room.recv(1_000), b"")).decode()


@pytest.mark.parametrize(
    ("network", "host"), [("public", "public.test"), (["*.test"], "unknown.test")]
)
def test_a_tunnel_goes_through_the_runners_proxy_with_its_login(parrot, network, host):
    answer = exchange(parrot.environ, network, f"CONNECT {host}:443")

    assert answer == "HTTP/1.1 200 Connection established\r\n\r\nfrom the host"
    assert parrot.asked == [(f"CONNECT {host}:443 HTTP/1.1", LOGIN)]


@pytest.mark.parametrize("line", ["CONNECT {}:443", "GET http://{}/"])
def test_public_holds_for_a_name_that_only_the_runners_proxy_could_look_up(parrot, line):
    private = exchange(parrot.environ, "public", line.format("private.test"))
    unknown = exchange(parrot.environ, "public", line.format("unknown.test"))

    assert private.startswith("HTTP/1.1 403")
    assert unknown.startswith("HTTP/1.1 403")
    assert "cannot look it up" in unknown
    assert parrot.asked == []


def test_plain_http_shows_the_room_no_login_and_carries_no_second_request(parrot):
    lines = ("GET http://public.test/a", "GET http://private.test/b")

    answer = exchange(parrot.environ, "public", *lines)

    assert parrot.asked == [("GET http://public.test/a HTTP/1.1", LOGIN)]
    assert "Proxy-Authorization: Basic ****" in answer
    assert LOGIN not in answer


def test_no_proxy_is_honoured(parrot):
    environ = parrot.environ | {"NO_PROXY": ".test"}

    answer = exchange(environ, ["unknown.test"], "CONNECT unknown.test:443")

    assert answer.startswith("HTTP/1.1 502 The gateway cannot reach unknown.test.")
    assert parrot.asked == []


def test_a_refusal_by_the_runners_proxy_is_told_apart(parrot):
    parrot.status = 407
    answer = exchange(parrot.environ, "public", "CONNECT public.test:443")
    assert answer.startswith("HTTP/1.1 502 The runner's proxy answers 407")


@pytest.mark.parametrize("setting", ["socks5://me:hunter2@127.0.0.1:1", "http://me:hunter2@:x"])
def test_a_proxy_setting_that_cannot_be_used_is_not_bypassed_or_shown(parrot, setting):
    answer = exchange({"ALL_PROXY": setting}, "public", "CONNECT public.test:443")

    assert answer.startswith("HTTP/1.1 502 The runner's proxy setting is not")
    assert "hunter2" not in answer


def test_a_room_on_the_host_goes_anywhere_through_it_without_its_login(
    parrot, tmp_path, monkeypatch
):
    monkeypatch.setenv("HTTP_PROXY", parrot.environ["HTTP_PROXY"])
    config = Config(sandbox="host", network="none")
    script = "env; git ls-remote http://private.test:8080/lib.git"

    with (
        Gateway(parrot.environ, config) as gateway,
        rooms_for(config, gateway)(SimpleNamespace(path=tmp_path), Environment()) as room,
    ):
        output = room.run(["sh", "-c", script], seconds=30).output

    assert parrot.asked[0][0].startswith("GET http://private.test:8080/lib.git/")
    assert "runner:dummy" not in output


def test_a_room_gets_the_runners_authorities_and_nothing_else_in_their_files(stack, tmp_path):
    named, hashed = (throwaway_authority(["a.test"]).certificate for _ in range(2))
    (tmp_path / "extra.pem").write_bytes(b"a private note\n" + named)
    (tmp_path / "0a1b2c3d.0").write_bytes(hashed)
    environ = {"NODE_EXTRA_CA_CERTS": str(tmp_path / "extra.pem"), "SSL_CERT_DIR": str(tmp_path)}

    variables = stack.enter_context(Gateway(environ)).egress().trusted(tmp_path).variables

    bundle = Path(variables["SSL_CERT_FILE"])
    assert named in bundle.read_bytes()
    assert hashed in bundle.read_bytes()
    assert b"private note" not in bundle.read_bytes()
    assert len(ssl.create_default_context(cafile=bundle).get_ca_certs()) > 100  # the public ones


def test_a_runner_with_nothing_special_leaves_a_room_its_own_authorities(stack, tmp_path):
    variables = stack.enter_context(Gateway({})).egress().trusted(tmp_path).variables
    assert "SSL_CERT_FILE" not in variables


def test_a_file_without_authorities_is_named(stack, tmp_path):
    (tmp_path / "empty.pem").write_text("nothing")
    gateway = stack.enter_context(Gateway({"SSL_CERT_FILE": str(tmp_path / "empty.pem")}))
    with pytest.raises(NotSetUp, match=r"empty\.pem holds no certificates"):
        gateway.egress()
