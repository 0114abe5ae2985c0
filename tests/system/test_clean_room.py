"""Real containers, shell scripts as agents, and servers that the tests start."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import docker
import pytest

from bot.agents import dev
from bot.config import Config
from bot.core.model.brief import Brief, Question
from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import Developed, DevelopSpec
from bot.core.model.jobs.plan import PlanSpec
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.results import Asked
from bot.errors import NotSetUp
from bot.jobs.develop import develop
from bot.jobs.plan import plan
from bot.jobs.review import review
from bot.workspace.clean_room.docker import OWNER_LABEL
from bot.workspace.clone import Clone, LocalRun
from bot.workspace.gateway import Gateway
from bot.workspace.room import Ran
from bot.workspace.rooms import rooms_for
from bot.workspace.submodules import Source, WorkingCopy
from tests.support.docker import variant
from tests.support.origin import TASK, Origin, fresh_worktree
from tests.support.packages import WHEEL_NAME, deb_repository, greet_wheel
from tests.support.user_repository import UserRepository

SECRET = "planted-dummy-secret"
UID = os.getuid() or 1001


class Project:
    def __init__(self, folder, image, stack):
        self.origin, self.image, self.stack = Origin(folder), image, stack
        self.configure()

    def configure(self, environ=None, network="none", **settings):
        config = Config(network=network, **settings)
        self.gateway = self.stack.enter_context(Gateway(environ or {}, config))
        self.open_room = rooms_for(config, self.gateway)

    def spec(self, kind, commands, **fields):
        commands = Environment(**{"image": self.image, **commands})
        branches = {"base_branch": "main", "branch": "task"}
        return kind(task=TASK, architecture="", environment=commands, **branches, **fields)

    def context(self, agent="true"):
        return self.origin.context(agent, open_room=self.open_room, gateway=self.gateway)

    def develop(self, agent, **commands):
        return develop(self.spec(DevelopSpec, commands, attempt=1), self.context(agent))

    def failures(self, **commands):
        spec = self.spec(ReviewSpec, commands, head=self.origin.tip("task"))
        runs = review(spec, self.context()).merge_check.runs
        return {run.command: run.log for run in runs if not run.passed}

    def room(self, programs=(), **commands):
        clone = self.origin.clone
        worktree = self.stack.enter_context(fresh_worktree(clone, clone.fetch("main"), "task"))
        commands = Environment(**{"image": self.image, **commands})
        return self.stack.enter_context(self.open_room(worktree, commands, programs))


@pytest.fixture
def api(docker_host):
    with closing(docker.APIClient(docker_host)) as api:
        yield api


@pytest.fixture
def project(tmp_path, image, api, monkeypatch):
    """Every test also shows that no container, volume or folder is left."""
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    monkeypatch.setenv("TMPDIR", str(temp))
    monkeypatch.setenv("RUNNER_TEMP", str(temp))
    with ExitStack() as stack:
        project = Project(tmp_path, image, stack)
        project.origin.commit("main", {"README.md": "A project.\n", ".gitignore": "ignored\n"})
        yield project
    assert containers(api) == []
    assert not api.volumes()["Volumes"]
    assert list(temp.glob("factory-*")) == []


@pytest.fixture
def site(tmp_path):
    """Not on 127.0.0.1: in a room that address is the room's own, and bypasses the proxy."""

    class Handler(SimpleHTTPRequestHandler):
        error_message_format = '{"errors": [{"code": "MANIFEST_UNKNOWN"}]}'  # as a registry's
        error_content_type = "application/json"

        def send_head(self):
            server.asked.append(self.path)
            return super().send_head()

    (folder := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.2", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.asked, server.host = folder, [], f"127.0.0.2:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def containers(api, **filters):
    return api.containers(all=True, filters={"label": OWNER_LABEL, **filters})


def sh(room, script, seconds=30, **options):
    return room.run(["sh", "-ec", script], seconds=seconds, **options)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def publish(site, files):
    for name, content in files.items():
        (site.folder / name).parent.mkdir(exist_ok=True)
        (site.folder / name).write_bytes(content)


def test_setup_installs_a_tool_and_the_checks_use_it_and_a_service(project, site, api, image):
    publish(site, {f"greet/{WHEEL_NAME}": greet_wheel()})
    # As database images do: start as root, take over a volume, and drop root.
    start = "chown redis /data; exec setpriv --reuid redis --regid redis --clear-groups "
    start += "redis-server --dir /data --port $PORT"
    redis = variant(api, image, Cmd=["sh", "-ec", start], Volumes={"/data": {}})
    service = {"image": redis, "port": 6380, "env": {"PORT": "6380"}}
    project.configure(network=(site.host,), services=(service,), env={"CLI": "redis-cli -p 6380"})
    setup = ("! command -v greet", f"pip install --index-url http://{site.host} greet")

    result = project.develop("greet > said; $CLI set stale 1; touch ignored", setup=setup)
    assert isinstance(result, Developed), result
    assert project.origin.read("task", "said") == "hello\n"
    checks = (
        f"test $(id -u) = {UID}",
        "$CLI set word $(greet)",
        "test $($CLI get word) = $(cat said)",
        "test $($CLI exists stale) = 0",
        "test ! -e ignored",
        "$CLI shutdown; sleep 1; false",
    )
    failures = project.failures(setup=setup, checks=checks)
    assert list(failures) == [checks[-1]]
    assert "has stopped" in failures[checks[-1]]
    assert project.gateway.hosts == (site.host,)


def test_packages_are_installed_once(project, site, api, image, tmp_path, tool):
    publish(site, deb_repository(tmp_path / "deb", tool("dpkg-deb")))
    source = f"echo 'deb [trusted=yes] http://{site.host} ./' > /etc/apt/sources.list"
    project.image = variant(api, image, source)
    project.configure(network=(site.host,))
    assert isinstance(project.develop("greet > said", packages=("greet",)), Developed)
    assert "/greet.deb" in site.asked

    site.asked.clear()
    project.configure(network="none")
    assert project.failures(packages=("greet",), checks=("greet | cmp - said",)) == {}
    assert site.asked == []

    project.configure(network=(site.host,))
    with pytest.raises(NotSetUp, match=r"(?s)`packages`.*Unable to locate package missing"):
        project.develop("true", packages=("missing",))


@pytest.mark.parametrize(
    ("start", "problem"), [("exit 1", "has stopped"), ("sleep 600", "did not open port 5432")]
)
def test_a_service_that_does_not_start_shows_its_log(project, api, monkeypatch, start, problem):
    monkeypatch.setattr("bot.workspace.clean_room.loopback.SERVICE_SECONDS", 3)
    broken = variant(api, project.image, Cmd=["sh", "-c", f"echo no password; {start}"])
    project.configure(services=({"image": broken, "port": 5432},))
    with pytest.raises(NotSetUp, match=rf"(?s){problem}.*no password"):
        project.develop("true")


REDIS = ("redis-server", "--port", "6380", "--save", "")


def test_a_server_that_only_sets_a_service_up_is_not_taken_for_it(project):
    first = "timeout 3 redis-server --port 6380 --bind 127.0.0.1 --requirepass first"
    command = ("sh", "-c", f'{first}; exec "$@"', "sh", *REDIS)
    project.configure(services=({"image": project.image, "port": 6380, "command": command},))
    assert sh(project.room(), "redis-cli -p 6380 ping") == Ran(0, "PONG\n")


def test_a_service_may_listen_on_localhost_alone(project, monkeypatch):
    monkeypatch.setattr("bot.workspace.clean_room.loopback.SETTLE_SECONDS", 1)
    command = (*REDIS, "--bind", "127.0.0.1")
    project.configure(services=({"image": project.image, "port": 6380, "command": command},))
    assert sh(project.room(), "redis-cli -p 6380 ping") == Ran(0, "PONG\n")


# Alpine cannot be pulled here, so this is a Debian whose ldd answers as Alpine's does.
AS_ALPINE = "printf '#!/bin/sh\\necho /lib/ld-musl-x86_64.so.1' > /usr/bin/ldd"


@pytest.mark.parametrize(("change", "lacking"), [("rm /bin/bash", "bash"), (AS_ALPINE, "glibc")])
def test_an_image_in_which_claude_code_cannot_run_is_refused_before_any_model_is_asked(
    project, api, change, lacking
):
    image, problem = variant(api, project.image, change), f"Claude Code needs {lacking}.*`image`"
    context = replace(project.context(), config=Config(image=image), model=None)

    with pytest.raises(NotSetUp, match=problem):
        plan(PlanSpec(brief=Brief(title="A goal", text="Do it."), base_branch="main"), context)
    with pytest.raises(NotSetUp, match=problem):
        project.room(image=image)

    project.configure(engine="codex")
    assert sh(project.room(image=image), "echo fit") == Ran(0, "fit\n")


def test_an_image_that_is_missing_or_unfit_is_named(project, site, api):
    with pytest.raises(NotSetUp, match=r"Cannot get the image `127.*Check `image`"):
        project.develop("true", image=f"{site.host}/missing")
    assert "/v2/" in site.asked
    with pytest.raises(NotSetUp, match="a room needs /bin/sh"):
        project.develop("true", image=variant(api, project.image, "rm /bin/sh"))


def test_a_room_is_fit_to_work_in(project, api, tmp_path):
    settings = {"Env": ["PATH=/opt/bin:/usr/bin", "KEPT=1"], "Entrypoint": ["false"], "User": "33"}
    (program := tmp_path / "program").write_text("#!/bin/sh\ncat; echo $KEPT $1 >&2; exit 3")
    program.chmod(0o755)
    room = project.room([program], image=variant(api, project.image, **settings))

    assert room.run([room.inside(program), "a b"], seconds=30, stdin="é") == Ran(3, "é1 a b\n")
    install = "for d in /usr/local/bin /opt/bin ~/.local/bin; do mkdir -p $d; cp /bin/true $d/new;"
    assert sh(room, f"{install} done") == Ran(0, "")
    assert sh(room, "new; /opt/bin/new; whoami > b; git add b; git commit -qm b") == Ran(0, "")
    assert sh(room, "git rev-list --count HEAD; git fsck; git status -s") == Ran(0, "2\n")
    assert sh(room, "true", stdin="x" * 1_000_000).status == 0
    assert sh(room, "yes | head -c 5000000; echo end").output.endswith("end\n")
    with pytest.raises(NotSetUp, match="Cannot start `missing`"):
        room.run(["missing"], seconds=30)


def test_a_room_has_no_privileges_and_has_limits(project, api, tmp_path):
    (program := tmp_path / "program").touch()
    program.chmod(0o777)
    room = project.room([program])
    status = sh(room, "cat /proc/self/status").output
    assert "CapBnd:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    for path in (room.inside(program), "../objects/new", "../control/new"):
        assert "Read-only file system" in sh(room, f"touch {path}").output
    assert sh(room, "ls /sys/class/net; ls /run /room | grep sock").output == "lo\n"
    for container in containers(api):
        limits = api.inspect_container(container)["HostConfig"]
        assert 0 < limits["Memory"] < api.info()["MemTotal"]
        assert limits["PidsLimit"] > 0


def test_an_agent_finds_no_secret(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("GITHUB_TOKEN", "ANTHROPIC_API_KEY", "ANYTHING_ELSE"):
        monkeypatch.setenv(name, SECRET)
    for config in (tmp_path / ".gitconfig", project.origin.clone.git_dir.path / "config"):
        config.write_text(f"[core]\n\tbare = true\n[http]\n\textraHeader = {SECRET}\n")
    (tmp_path / ".docker").mkdir()
    proxies = f'{{"proxies": {{"default": {{"ftpProxy": "http://a:{SECRET}@proxy.invalid"}}}}}}'
    (tmp_path / ".docker/config.json").write_text(proxies)
    project.configure({"ANTHROPIC_API_KEY": SECRET, "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"})
    access = project.gateway.access()

    with subprocess.Popen(["sh", "-c", "read line", SECRET], stdin=subprocess.PIPE):
        project.develop(f"""{{
            set +e; env; git config --list; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
            cat ../objects/../config {tmp_path}/.gitconfig; grep -r . /room/control ~ /tmp
            curl -s -o /dev/null -w 'gateway: %{{http_code}}' -d x {access.url}/v1/messages
        }} 2>&1 | base64 > found""")
    found = project.origin.decoded("found")
    assert "FACTORY_TASK=a" in found
    assert "gateway: 401" in found
    assert SECRET not in found


def test_hooks_and_symlinks_get_an_agent_nothing(project, tmp_path):
    (tmp_path / "secret").write_text(SECRET)
    result = project.develop(f"""
        git init -q nested; touch nested/file README.md
        echo 'README.md filter=x' > .gitattributes
        for git in .git nested/.git; do
            mkdir -p $git/hooks
            for hook in pre-push post-index-change reference-transaction; do
                printf '#!/bin/sh\\ntouch {tmp_path}/ran' > $git/hooks/$hook
            done
            chmod +x $git/hooks/*
            git config -f $git/config core.fsmonitor 'touch {tmp_path}/ran'
            git config -f $git/config filter.x.clean 'touch {tmp_path}/ran'
        done
        ln -s {tmp_path}/secret link; ln -s {tmp_path}/secret $FACTORY_QUESTION
        ln -s {tmp_path} folder; mkfifo nested/.gitignore
        mkdir shut; touch shut/file; chmod 0 shut/file shut ../exchange .
    """)
    assert isinstance(result, Developed), result
    assert not (tmp_path / "ran").exists()
    assert project.origin.read("task", "link") == f"{tmp_path}/secret"
    assert {"folder", "nested/file", "shut/file"} < set(project.origin.paths("task"))
    assert project.failures(checks=("test -L link -a ! -e link",)) == {}


def test_a_question_gets_out(project):
    agent = "echo UTC? > $FACTORY_QUESTION; chmod 0 $FACTORY_QUESTION"
    assert project.develop(agent) == Asked(
        question=Question(text="UTC?"), started_from=project.origin.tip("main")
    )


@pytest.mark.parametrize("network", ["none", "public", ("allowed.invalid",)])
def test_a_host_that_is_not_allowed_is_not_reached(project, site, network):
    project.configure(network=network)
    room, curl = project.room(), f"curl -s -o /dev/null -w '%{{http_code}}' http://{site.host}"
    assert sh(room, curl).output == "403"
    assert sh(room, f"{curl} --noproxy '*'").output == "000"
    assert site.asked == []
    assert project.gateway.hosts == (f"{site.host} (refused)",)


def test_no_process_outlives_its_command(project, api):
    room = project.room()
    assert sh(room, "trap '' TERM; setsid sleep 600 & echo started") == Ran(0, "started\n")
    (sidecar,) = containers(api, status="running")
    assert "forwarder.py" in sidecar["Command"]


def test_an_agent_that_never_ends_is_stopped_and_its_work_kept(project, monkeypatch):
    monkeypatch.setattr(dev, "AGENT_SECONDS", 2)
    result = project.develop("touch half; trap '' TERM; exec >&- 2>&-; while :; do sleep 1; done")
    assert "ran out of time" in result.detail
    assert "half" in project.origin.paths("task")


RUNNER = """
import signal, sys
from tests.system.test_clean_room import *
from bot.workspace.clean_room import box
signal.signal(signal.SIGTERM, signal.default_int_handler)  # as the `factory` command does
box.GRACE_SECONDS, dev.AGENT_SECONDS = 1, 6
with ExitStack() as stack:
    Project(Path(sys.argv[1]), sys.argv[2], stack).develop("touch started; sleep 600")
"""


def stopped_runner(project, tmp_path, how):
    command = [sys.executable, "-c", RUNNER, tmp_path, project.image]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2]) as runner:
        try:
            wait_until(lambda: list(tmp_path.glob("*/work/repository/started")))
        finally:
            runner.send_signal(how)


def test_a_runner_that_is_told_to_stop_leaves_nothing(project, api, tmp_path):
    stopped_runner(project, tmp_path, signal.SIGTERM)
    assert containers(api) == []


def test_a_killed_runners_agent_stops_and_the_next_start_clears_up(project, api, tmp_path):
    living = project.room()
    own = {container["Id"] for container in containers(api)}
    stopped_runner(project, tmp_path, signal.SIGKILL)
    assert len(containers(api)) == 2 * len(own)
    wait_until(lambda: all("forwarder" in c["Command"] for c in containers(api, status="running")))

    assert project.develop("touch new").head
    assert {container["Id"] for container in containers(api)} == own
    assert sh(living, "cat README.md") == Ran(0, "A project.\n")


def test_a_later_room_starts_from_what_setup_installed_on_the_base(project, site, api):
    publish(site, {f"greet/{WHEEL_NAME}": greet_wheel()})
    project.configure(network=(site.host,))
    project.origin.commit("main", {"requirements.txt": "greet\n"})
    setup = (f"pip install --index-url http://{site.host} -r requirements.txt",)
    commands = {"setup": setup, "checks": ("greet", "test ! -e ~/planted")}
    context = project.context("touch ~/planted work")

    def failures():
        spec = project.spec(ReviewSpec, commands, head=project.origin.tip("task"))
        return [run.command for run in review(spec, context).merge_check.runs if not run.passed]

    develop(project.spec(DevelopSpec, commands, attempt=1), context)
    site.asked.clear()
    assert failures() == []
    assert site.asked == []

    project.origin.commit("task", {"requirements.txt": "# Nothing\n"})
    assert failures() == ["greet"]

    (saved,) = context.warm_start.saved_room.iterdir()
    name = saved.read_text()
    assert api.images(name)
    context.warm_start.discard()
    assert api.images(name) == []


def test_a_room_is_a_real_clone_and_what_is_staged_there_counts(project, tmp_path):
    lib = UserRepository.create(tmp_path / "lib", {"data": "1"})
    lib.git("tag", "v2")
    origin = project.origin
    files = {
        ".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {lib.path}\n',
        "lib": ("160000", lib.git("rev-parse", "HEAD")),
        "uv.lock": "stale\n",
    }
    head = origin.commit("main", files)
    origin.git("tag", "-a", "v1.6.0", "-m", "Release", head)
    local = LocalRun(origin.git_dir, head, Source("", WorkingCopy(tmp_path, ())))
    origin.clone = Clone(tmp_path / "local.git", origin.clone.remote, local)
    setup = ("git submodule update --init", "echo fresh > uv.lock; touch made")
    agent = """
        test "$(git describe --dirty) $(git -C lib describe --tags)" = "v1.6.0 v2"
        echo fresh > uv.lock; touch ignored; git add -A; git add -f ignored
    """

    assert isinstance(project.develop(agent, setup=setup), Developed)
    assert origin.git("diff", "--name-only", "main", "task").split() == ["ignored", "uv.lock"]
    checks = ("git describe | grep ^v1.6.0-", "test -f lib/data")
    assert project.failures(setup=setup, checks=checks) == {}
