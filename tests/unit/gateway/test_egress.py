import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from bot.config import Config
from bot.workspace.gateway import Gateway, proxy
from bot.workspace.gateway.policy import MAX_HOSTS, Contacts, Policy, is_public

MOCK = "127.0.0.2"


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = f"{self.path} at {self.headers['host']}".encode()
        self.server.seen.append(self.headers)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


@pytest.fixture
def index(stack):
    server = stack.enter_context(ThreadingHTTPServer((MOCK, 0), Echo))
    server.seen, server.host = [], f"{MOCK}:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    stack.callback(server.shutdown)
    return server


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """Stands in for the name server. Every name is the mock's, and one has a second address."""
    names = []

    async def addresses_of(host):
        names.append(host)
        return [MOCK, "127.0.0.3"] if host == "mixed.test" else [MOCK]

    monkeypatch.setattr(proxy, "addresses_of", addresses_of)
    return names


@pytest.fixture
def gateway_with(stack):
    return lambda network: stack.enter_context(Gateway({}, Config(network=network)))


def get(egress, url):
    with httpx.Client(proxy=egress.variables["http_proxy"], trust_env=False) as client:
        return client.get(url)


def ask(egress, line):
    """Through the unix socket, as a clean room does. Gives the connection and the answer."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(5)
    connection.connect(str(egress.sockets[httpx.URL(egress.variables["HTTPS_PROXY"]).port]))
    connection.sendall(f"{line}\r\n\r\n".encode())
    return connection, connection.recv(1_000).decode()


@pytest.mark.parametrize(
    "address",
    [
        "0.0.0.0",
        "10.0.0.1",
        "172.16.0.1",
        "192.168.0.1",
        "127.0.0.1",
        "169.254.169.254",
        "100.64.0.1",
        "224.0.0.1",
        "240.0.0.1",
        "255.255.255.255",
        "198.18.0.1",
        "192.0.0.192",
        "168.63.129.16",
        "::",
        "::1",
        "fe80::1%eth0",
        "fec0::1",
        "fd00:ec2::254",
        "ff0e::1",
        "2001:db8::1",
        "2001::1",
        "::10.0.0.1",
        "::ffff:127.0.0.1",
        "::ffff:100.64.0.1",
        "64:ff9b::169.254.169.254",
        "64:ff9b:1::1",
        "2002:a00:1::1",
    ],
)
def test_an_address_that_is_not_on_the_internet_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1", "64:ff9b::8.8.8.8"])
def test_an_address_on_the_internet_is_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("host", "port", "allowed"),
    [
        ("a.test", 443, True),
        ("a.test", 22, False),
        ("sub.a.test", 443, False),
        ("x.y.b.test", 80, True),
        ("b.test", 80, False),
        ("notb.test", 80, False),
        ("c.test", 8080, True),
        ("c.test", 443, False),
    ],
)
def test_a_list_allows_exactly_its_hosts(host, port, allowed):
    assert Policy(False, ("A.test", "*.b.test", "c.test:8080")).lists(host, port) == allowed


def test_plain_http_reaches_a_listed_host_though_it_is_private(gateway_with, index):
    gateway = gateway_with([index.host])

    answer = get(gateway.egress(), f"http://user:word@{index.host}/simple/?q=1")

    assert answer.text == f"/simple/?q=1 at {index.host}"
    assert answer.headers["connection"] == "close"
    assert "authorization" in index.seen[0]
    assert gateway.hosts == (index.host,)


def test_a_tunnel_carries_both_ways_and_dies_with_the_gateway(gateway_with, index):
    with gateway_with([index.host]) as gateway:
        egress = gateway.egress()
        tunnel, answer = ask(egress, f"CONNECT {index.host} HTTP/1.1")
        tunnel.sendall(b"GET /inside HTTP/1.1\r\nHost: mock\r\n\r\n")
        assert answer.startswith("HTTP/1.1 200")
        assert tunnel.recv(1_000).endswith(b"/inside at mock")

    with tunnel:
        assert tunnel.recv(1) == b""
    assert not any(path.exists() for path in egress.sockets.values())


@pytest.mark.parametrize("network", ["none", "public", ["other.test"]])
def test_a_refusal_names_the_setting_and_makes_no_look_up(gateway_with, index, looked_up, network):
    gateway = gateway_with(network)

    answer = get(gateway.egress(), f"http://{index.host}/")
    tunnel, refusal = ask(gateway.egress(), f"CONNECT {index.host} HTTP/1.1")
    tunnel.close()

    assert (answer.status_code, "`network`" in answer.text) == (403, True)
    assert refusal.startswith("HTTP/1.1 403")
    assert (index.seen, looked_up, gateway.hosts) == ([], [], (f"{index.host} (refused)",))


def test_public_checks_every_address_and_connects_to_one_that_it_checked(
    gateway_with, index, looked_up, monkeypatch
):
    port, egress = index.server_port, gateway_with("public").egress()
    monkeypatch.setattr(proxy, "WEB_PORTS", (port,))
    assert get(egress, f"http://index.test:{port}/").status_code == 403

    monkeypatch.setattr(proxy, "is_public", lambda address: address == MOCK)
    assert get(egress, f"http://mixed.test:{port}/").status_code == 403
    assert get(egress, f"http://index.test:{port}/").text == f"/ at index.test:{port}"
    assert looked_up == ["index.test", "mixed.test", "index.test"]


@pytest.mark.parametrize("word", ["public", "Public"])
def test_public_in_a_list_adds_the_internet_to_its_hosts(gateway_with, index, monkeypatch, word):
    port, egress = index.server_port, gateway_with([word, index.host]).egress()
    monkeypatch.setattr(proxy, "WEB_PORTS", (port,))
    assert get(egress, f"http://{index.host}/").status_code == 200
    assert get(egress, f"http://index.test:{port}/").status_code == 403

    monkeypatch.setattr(proxy, "is_public", lambda address: address == MOCK)
    assert get(egress, f"http://index.test:{port}/").status_code == 200


def test_none_in_a_list_is_not_a_host(gateway_with, looked_up):
    assert get(gateway_with(["None"]).egress(), "http://none/").status_code == 403
    assert looked_up == []


def test_a_users_or_an_images_list_is_added_to_the_proxys(gateway_with):
    egress = gateway_with("none").egress()
    image = {"JAVA_TOOL_OPTIONS": "-Xss2m", "NO_PROXY": "old", "LANG": "C"}

    assert egress.variables_with(image, {"NO_PROXY": "db", "no_proxy": "", "A": "1"}) == {
        **egress.variables,
        "JAVA_TOOL_OPTIONS": egress.variables["JAVA_TOOL_OPTIONS"] + " -Xss2m",
        "NO_PROXY": "127.0.0.1,localhost,::1,db",
        "A": "1",
    }


def test_another_policy_keeps_the_listed_hosts_and_has_a_folder_of_its_own(gateway_with, index):
    gateway = gateway_with([index.host])
    usual, public = gateway.egress(), gateway.egress("public")

    assert get(public, f"http://{index.host}/").status_code == 200
    assert get(gateway.egress("none"), f"http://{index.host}/").status_code == 403
    assert len({path.parent for way in (usual, public) for path in way.sockets.values()}) == 2


@pytest.mark.parametrize(
    "line", ["GET / HTTP/1.1", "CONNECT a.test:99999 HTTP/1.1", "CONNECT `a`:80 HTTP/1.1", "é"]
)
def test_a_request_that_is_not_for_a_proxy_is_a_bad_one(gateway_with, line):
    gateway = gateway_with("none")

    connection, answer = ask(gateway.egress(), line)
    connection.close()

    assert (answer[:12], gateway.hosts) == ("HTTP/1.1 400", ())


def test_the_model_port_has_a_socket_that_any_uid_may_use(open_gateway, upstream):
    gateway, client = open_gateway()
    path = gateway.egress().sockets[client.base_url.port]

    with httpx.Client(transport=httpx.HTTPTransport(uds=str(path)), trust_env=False) as room:
        answer = room.post(client.base_url.join("/v1/messages"), headers=client.headers, json={})

    assert answer.json() == upstream.message
    modes = [each.stat().st_mode & 0o777 for each in (path, *path.parents[:2])]
    assert modes == [0o666, 0o755, 0o700]


def test_a_flood_of_refusals_is_cut_short_and_hides_no_host_that_was_reached():
    contacts = Contacts()
    for number in range(1_000):
        contacts.note(f"{'x' * 200}.{number}.test", refused=True)
    contacts.note("a.test", refused=False)

    assert len(contacts.listed) == MAX_HOSTS + 2
    assert max(map(len, contacts.listed)) <= 110
    assert contacts.listed[-2:] == ("a.test", "~ and more (refused)")
