"""The vendors' real host names, served on loopback behind a runner's proxy that ends TLS."""

import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import trustme

AUTHORITY = trustme.CA()


class Refusal(Exception):
    """Ends a request with this answer."""

    def __init__(self, status, **content):
        self.response = httpx.Response(status, **content)


class Internet:
    def __init__(self):
        self.hosts = {}  # each with the function that answers its requests
        self.outages = {}  # by host: the status that it answers with, or None if it hangs up
        self.requests = []
        self.unknown_hosts = []

    def requests_to(self, host):
        return [request for request in self.requests if request.url.host == host]

    def answer(self, request):
        self.requests.append(request)
        if (host := request.url.host) in self.outages:
            status = self.outages[host]
            return status and httpx.Response(status, text="Try again later.")
        try:
            return self.hosts[host](request)
        except Refusal as refusal:
            return refusal.response

    @contextmanager
    def proxy(self):
        """Gives its URL."""
        with ThreadingHTTPServer(("127.0.0.1", 0), _Tunnel) as server:
            server.internet = self
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()


class _Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        host, _, port = self.path.partition(":")
        if host not in self.server.internet.hosts or port != "443":
            self.server.internet.unknown_hosts.append(self.path)
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with (
            suppress(OSError),  # a client that does not trust the authority hangs up
            _tls_for(host).wrap_socket(self.connection, server_side=True) as inside,
        ):
            _Host(inside, self.client_address, self.server)

    def log_message(self, *arguments):
        """Requests are kept in `Internet.requests`."""


class _Host(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True
    log_message = _Tunnel.log_message

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        url = f"https://{self.headers['host']}{self.path}"
        request = httpx.Request(self.command, url, headers=self.headers.items(), content=body)
        if answer := self.server.internet.answer(request):
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.send_header("connection", "close")
            self.end_headers()
            self.wfile.write(answer.content)

    def do_GET(self):
        self.do_POST()


@cache
def _tls_for(host):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert(host).configure_cert(context)
    return context


@contextmanager
def only_loopback():
    """Stops this process from looking up or reaching any other address, and fails if it tried.

    The failure comes at the end, because the vendors' libraries swallow errors.
    """
    strays = []

    def check(host):
        if host not in ("127.0.0.1", "::1", "localhost", b"127.0.0.1", b"localhost"):
            strays.append(host)
            raise OSError(f"{host} is not on loopback.")

    def looking_up(function):
        return lambda host, *rest, **more: check(host) or function(host, *rest, **more)

    def connecting(function):
        def connect(self, address):
            if self.family != socket.AF_UNIX:
                check(address[0])
            return function(self, address)

        return connect

    with pytest.MonkeyPatch.context() as patch:
        for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
            patch.setattr(socket, name, looking_up(getattr(socket, name)))
        for name in ("connect", "connect_ex"):
            patch.setattr(socket.socket, name, connecting(getattr(socket.socket, name)))
        yield
    assert strays == []
