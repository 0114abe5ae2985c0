"""A registry on loopback that speaks TLS and demands a token."""

import base64
import hashlib
import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from bot.workspace.gateway.authority import throwaway_authority
from tests.support.packages import WHEEL_NAME, greet_wheel, tarball_of

ADDRESS = "127.0.0.2"  # 127.0.0.1 is a room's own, and bypasses every proxy
NAME = "registry.test"
TOKEN = "dummy-registry-token"
BEARER = f"Bearer {TOKEN}"


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


@dataclass(frozen=True)
class Asked:
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def login(self):
        return self.headers["authorization"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        asked = Asked(self.command, self.path, self.headers, body)
        self.server.asked.append(asked)
        status, headers, content = self.server.answer(asked)
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def log_message(self, *arguments):
        pass


class Registry(ThreadingHTTPServer):
    """Only what is below /team needs the token. With that, anyone could also publish."""

    def __init__(self, folder, name):
        super().__init__((ADDRESS, 0), _Handler)
        self.host = f"{name}:{self.server_port}"
        self.url = f"https://{self.host}/team"
        self.accepts, self.status_for_strangers = BEARER, 401
        self.asked, self.pages, self.repositories = [], {}, {}
        self._authority = throwaway_authority([name])
        self.certificate = folder / f"registry-{self.server_port}.pem"
        self.certificate.write_bytes(self._authority.certificate)
        self.environ = {"TEAM_TOKEN": f"{TOKEN}\n", "SSL_CERT_FILE": str(self.certificate)}
        self.entry = {"url": self.url, "secret": "TEAM_TOKEN"}

    def finish_request(self, request, address):
        with suppress(OSError), self._authority.server.wrap_socket(request, True) as secured:
            super().finish_request(secured, address)

    def answer(self, asked):
        path = unquote(asked.target.partition("?")[0])
        if path.startswith("/team/") and asked.login != self.accepts:
            return self.status_for_strangers, {"WWW-Authenticate": 'Basic realm="team"'}, b""
        for prefix, repository in self.repositories.items():
            if path.startswith(prefix):
                return _upload_pack(repository, asked)
        if asked.method not in ("GET", "HEAD"):
            return 201, {}, b""
        return self.pages.get(path, (404, {}, b""))

    def publish(self, path, content, kind="application/octet-stream"):
        self.pages[f"/team/{path}"] = 200, {"Content-Type": kind}, content

    def publish_wheel(self):
        """The package `greet`, with a command of that name. The index is at /team/simple."""
        wheel, path = greet_wheel(), f"files/{WHEEL_NAME}"
        digest = hashlib.sha256(wheel).hexdigest()
        link = f'<!DOCTYPE html><a href="../../{path}#sha256={digest}">{WHEEL_NAME}</a>'
        self.publish(path, wheel)
        self.publish("simple/greet/", link.encode(), "text/html")

    def publish_node_package(self):
        """The package `@team/greeter`, whose slash clients encode."""
        manifest = {"name": "@team/greeter", "version": "1.0.0"}
        path = "@team/greeter/-/greeter-1.0.0.tgz"
        tarball = tarball_of(manifest)
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        dist = {"tarball": f"{self.url}/{path}", "integrity": f"sha512-{digest}"}
        listing = {
            "name": manifest["name"],
            "dist-tags": {"latest": "1.0.0"},
            "time": {"1.0.0": "2020-01-01T00:00:00Z"},  # Yarn holds back what may be new
            "versions": {"1.0.0": manifest | {"dist": dist}},
        }
        self.publish(path, tarball)
        self.publish(manifest["name"], json.dumps(listing).encode(), "application/json")


def _upload_pack(repository, asked):
    """Version 2 of git's protocol, as git itself speaks it."""
    is_first = asked.method == "GET"
    argv = ["git", "upload-pack", "--stateless-rpc", *(["--advertise-refs"] if is_first else [])]
    env = {"GIT_PROTOCOL": asked.headers["git-protocol"]}
    said = subprocess.check_output([*argv, repository], input=asked.body, env=env)
    kind = "advertisement" if is_first else "result"
    return 200, {"Content-Type": f"application/x-git-upload-pack-{kind}"}, said


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def resolve_only_the_registry(monkeypatch):
    """In this process, `NAME` is the registry's, and no other name is looked up."""
    look_up = socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name != NAME and not name.startswith("127."):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up(ADDRESS if name == NAME else name, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
