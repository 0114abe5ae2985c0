"""Shells and browsers, with real Docker and real Chromium, against servers that the tests start."""

import socket
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import docker
import pytest

from bot.config import Config
from bot.core.model.browser_steps import BrowserStep
from bot.core.model.environment import Environment
from bot.errors import NotSetUp
from bot.workspace.browser import steps
from bot.workspace.clean_room import box, chromium
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import rooms_for
from tests.support import web_app
from tests.support.origin import Origin, fresh_worktree
from tests.support.shell_promises import ShellPromises, eventually


@contextmanager
def opened_room(folder, image=None, **settings):
    origin = Origin(folder)
    origin.commit("main", {"web_app.py": Path(web_app.__file__).read_text()})
    config = Config(**{"network": "none", **settings})
    with (
        Gateway({}, config) as gateway,
        fresh_worktree(origin.clone, origin.clone.fetch("main"), "task") as worktree,
        rooms_for(config, gateway)(worktree, Environment(image=image)) as room,
    ):
        yield room


class Site:
    """The web app, served from a shell, and that shell's browser."""

    def __init__(self, shell):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.browser = f"http://localhost:{port}", shell.browser()
        shell.start(f"(sleep 1; python3 web_app.py {port}) &").wait(20)

    def do(self, *rows):
        fields = ("action", "target", "value")
        wanted = [BrowserStep(**dict(zip(fields, row, strict=False))) for row in rows]
        return self.browser.perform(wanted)

    def open(self, path, *rows):
        return self.do(("open", self.url + path), *rows)


@pytest.fixture
def api(docker_host):
    with closing(docker.APIClient(docker_host)) as api:
        yield api
        assert api.containers(all=True) == []


@pytest.fixture
def open_room(tmp_path, api):
    with ExitStack() as stack:
        yield lambda *image, **settings: stack.enter_context(
            opened_room(tmp_path, *image, **settings)
        )


@contextmanager
def runners_server(address):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_error(418)

    with ThreadingHTTPServer((address, 0), Handler) as server:
        server.asked, server.host = [], f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class TestCleanShell(ShellPromises):
    @pytest.fixture
    def room(self, open_room, image):
        return open_room(image)

    def test_a_server_outlives_its_call_and_no_browser_is_installed(self, room, api):
        images, containers = api.images(quiet=True), api.containers(all=True, quiet=True)
        with room.open_shell(60) as shell:
            assert shell.start("python3 web_app.py 8000 &").wait(20).status == 0
            fetch = "curl -s --retry 9 --retry-connrefused 127.0.0.1:8000"
            assert "Notes" in shell.start(fetch).wait(30).output
            assert sorted(api.images(quiet=True)) == sorted(images)  # those of one second may swap
            assert sorted(map(str, api.containers(all=True, quiet=True))) == sorted(
                map(str, containers)
            )

    def test_the_box_stops_by_itself(self, room, monkeypatch):
        with monkeypatch.context() as patch, ExitStack() as stack:
            patch.setattr(box, "GRACE_SECONDS", 1)
            shell = stack.enter_context(room.open_shell(1))
            patch.undo()
            assert shell.start("sleep 60").wait(20).status not in (None, 0)

    def test_run_is_refused_while_the_shell_is_open(self, room):
        with room.open_shell(60), pytest.raises(RuntimeError, match="still open"):
            room.run(["true"], seconds=20)


@pytest.mark.parametrize("sandbox", ["docker", "host"], scope="class")
class TestBrowser:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, sandbox, request, tmp_path_factory, tool):
        tool("chromium")
        image = request.getfixturevalue("browser_image") if sandbox == "docker" else None
        with (
            opened_room(tmp_path_factory.mktemp("site"), image, sandbox=sandbox) as room,
            room.open_shell(900) as shell,
        ):
            assert shell.browser() is shell.browser()
            yield Site(shell)

    def test_a_form_that_answers_500_is_shown(self, site):
        first = site.open("/", ("fill", "role=textbox", "Milk"), ("select", "select", "Chore"))
        assert first.status == 0
        assert first.output.startswith(f"Page: {site.url}/ (HTTP 200)\n\n")

        ran = site.do(("expect", "input", "milk"), ("press", "input", "Enter"))
        assert ran.status == 0
        assert ran.output.startswith(f"Page: {site.url}/save (HTTP 500)\nHTTP 500: POST ")
        assert 'heading "Cannot save title=Milk kind=2"' in ran.output
        assert site.browser.screenshot().startswith(b"\xff\xd8")

    def test_an_error_with_no_body_is_no_failed_step(self, site):
        ran = site.open("/missing")
        assert ran.status == 0
        assert ran.output.startswith(f"Page: {site.url}/missing (HTTP 404)")

    def test_what_goes_wrong_unseen_is_told_once(self, site):
        told = site.open("/noisy", ("click", "button"), ("expect", "button", "true")).output
        assert "Console error: it is bad" in told
        assert "Uncaught TypeError: " in told
        assert f"HTTP 404: GET {site.url}/missing" in told
        assert "Request failed (net::ERR_UNSAFE_PORT)" in told
        assert "Accepted a dialog (confirm): Sure?" in told
        assert site.do().output.startswith(f"Page: {site.url}/noisy (HTTP 200)\n\n")

    @pytest.mark.parametrize(
        ("step", "why"),
        [
            (("click", "button"), "2 elements match."),
            (("click", "role=["), "selector"),
            (("click", "text=Undo"), "It is disabled."),
            (("expect", "", "Saved"), "Its text is “Notes"),
            (("press", "", "Nokey"), "Unknown key"),
            (("resize", "", "9999x9999"), "Give a size"),
            (("open", "file:///dev/null"), "Only http(s)"),
            (("open", "http://127.0.0.2\\@localhost/"), "Only http(s)"),
        ],
    )
    def test_a_bad_step_is_explained_and_ends_the_call(self, site, step, why):
        ran = site.open("/", step, ("click", "text=Save"))
        failed, reason, page, *_ = ran.output.splitlines()
        assert ran.status == 1
        assert failed.startswith(f"Step 2 failed: {step[0]}")
        assert why in reason
        assert page == f"Page: {site.url}/ (HTTP 200)"

    def test_a_new_tab_is_followed_and_can_be_resized(self, site):
        site.open("/", ("click", "text=More"))
        assert site.do(("resize", "", "390x844"), ("expect", "", "390")).status == 0

    def test_output_and_screenshots_are_bounded(self, site):
        assert len(site.open("/long").output) < 6_200
        site.open("/noise", ("resize", "", "1600x1000"))
        assert len(site.browser.screenshot()) <= 500_000

    @pytest.mark.parametrize("path", ["/secret", "/secret-field", "/secret-frame"])
    def test_a_secret_is_not_shown(self, site, path):
        assert web_app.TOKEN not in site.open(path).output
        assert site.browser.screenshot() is None

    def test_a_page_that_hangs_is_given_up(self, site):
        assert "does not respond" in site.open("/hang", ("click", "button")).output
        assert site.open("/", ("expect", "h1", "Notes")).status == 0


def test_a_rooms_browser_reaches_only_what_the_room_may(open_room, browser_image, api, monkeypatch):
    with (
        runners_server("127.0.0.1") as private,
        runners_server("127.0.0.2") as listed,
        runners_server("127.0.0.2") as unlisted,
    ):
        room = open_room(browser_image, network=[listed.host])
        with room.open_shell(300) as shell:
            site = Site(shell)
            for server, status in ((listed, 418), (unlisted, 403)):
                ran = site.open(f"/link?http://{server.host}/", ("click", "a"))
                assert f"(HTTP {status})" in ran.output
            site.open("/", ("fill", "input", "Milk"), ("click", "text=Save >> nth=0"))
            monkeypatch.setattr(steps, "OPEN_SECONDS", 2)
            assert "Nothing listened" in site.do(("open", f"http://{private.host}/")).output
            assert private.asked == unlisted.asked == []
            assert room.chromium.gateway.hosts == tuple(
                sorted([listed.host, f"{unlisted.host} (refused)"])
            )


def test_a_rooms_browser_is_confined_and_ends_with_the_shell(open_room, browser_image, api):
    room = open_room(browser_image)
    before = api.containers(all=True, quiet=True)
    with room.open_shell(300) as shell:
        listening = "awk '$4 == \"0A\" { print $2 }' /proc/net/tcp*"
        ports = shell.start(listening).wait(20)
        browser = shell.browser()
        assert shell.start(listening).wait(20) == ports
        (own,) = (it["Id"] for it in api.containers(quiet=True) if it not in before)
        facts = api.inspect_container(own)
        assert [mount["Destination"] for mount in facts["Mounts"]] == ["/room/control"]
        assert facts["HostConfig"]["CapDrop"] == ["ALL"]
        assert not facts["HostConfig"]["CapAdd"]
        assert "root" not in {process[0] for process in api.top(own)["Processes"]}
    assert api.containers(all=True, quiet=True) == before
    assert browser.perform([]).status == 1
    assert browser.screenshot() is None


def test_a_browser_that_cannot_be_installed_names_the_remedy(open_room, image, monkeypatch):
    asked = []

    def furnish(docker, name, packages, *rest):
        if packages:
            asked.append((name, packages))
            raise NotSetUp("apt failed.")
        return furnished_image(docker, name, packages, *rest)

    furnished_image = chromium.furnished_image
    monkeypatch.setattr(chromium, "furnished_image", furnish)
    with open_room(image).open_shell(60) as shell:
        with pytest.raises(NotSetUp, match="an `image` that has `chromium`"):
            shell.browser()
        assert asked == [(image, chromium.PACKAGES)]
        assert shell.start("true").wait(20).status == 0


def test_the_hosts_browser_gets_no_key_and_ends_when_the_time_is_up(tmp_path, tool, monkeypatch):
    (spy := tmp_path / "bin/chromium").parent.mkdir()
    spy.write_text(
        f'#!/bin/sh\nenv > {tmp_path}/env; echo $$ > {tmp_path}/pid\nexec {tool("chromium")} "$@"'
    )
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(spy.parent), prepend=":")
    monkeypatch.setenv("SOME_KEY", "planted-dummy-secret")
    with (
        opened_room(tmp_path, sandbox="host", pass_env=["SOME_KEY"]) as room,
        room.open_shell(8) as shell,
    ):
        browser = shell.browser()
        assert "planted" not in (tmp_path / "env").read_text()
        waiting = [BrowserStep(action="expect", target="h1")]
        eventually(lambda: "closed" in browser.perform(waiting).output, 40)
        eventually(lambda: not Path("/proc", (tmp_path / "pid").read_text().strip()).exists())
