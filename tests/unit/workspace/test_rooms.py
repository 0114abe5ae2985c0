import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.config import Config
from bot.core.model.environment import Environment
from bot.errors import NotSetUp
from bot.workspace import checks
from bot.workspace.gateway import Gateway
from bot.workspace.host_room import open_host_room
from bot.workspace.room import KEPT_BYTES, Ran
from bot.workspace.rooms import require_room, rooms_for
from tests.support.processes import ends_soon


@pytest.fixture
def room(tmp_path):
    with open_host_room(tmp_path) as room:
        yield room


def sh(room, script, seconds=20, **options):
    return room.run(["sh", "-c", script], seconds=seconds, **options)


def opened(tmp_path, environment=None, **settings):
    open_room = rooms_for(Config(**settings), Gateway({}))
    return open_room(SimpleNamespace(path=tmp_path), environment or Environment())


@pytest.mark.parametrize("host", ["unix://{}/none.sock", "ssh://elsewhere.invalid"])
def test_docker_never_falls_back_to_the_host(tmp_path, monkeypatch, host):
    monkeypatch.setenv("DOCKER_HOST", host.format(tmp_path))
    advice = r"`sandbox: host` in \.github/factory\.yml"
    with pytest.raises(NotSetUp, match=advice):
        require_room(Config())
    with pytest.raises(NotSetUp, match=advice), opened(tmp_path):
        pass


def test_clean_rooms_need_linux(monkeypatch):
    monkeypatch.setattr("bot.workspace.clean_room.docker.sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(NotSetUp, match=r"not Linux\. `sandbox: host`"):
        require_room(Config())


def test_a_job_that_opens_no_room_does_not_load_docker():
    script = """if True:
        import sys
        from bot.workspace.rooms import Config, rooms_for
        rooms_for(Config(), None)
        print("docker" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"


def test_the_host_room_gets_the_variables_that_the_config_sets_or_names(tmp_path, monkeypatch):
    monkeypatch.setenv("NAMED", "named")
    monkeypatch.setenv("OTHER", "other")
    passed = ("NAMED", "HOME", "NOT_SET")
    with opened(tmp_path, sandbox="host", env={"SET": "set"}, pass_env=passed) as room:
        assert sh(room, "echo $SET $NAMED $OTHER $HOME").output == f"set named {Path.home()}\n"


def test_the_host_room_refuses_the_configs_packages_but_not_a_plans(tmp_path):
    with pytest.raises(NotSetUp, match="`packages` need `sandbox: docker`"):
        opened(tmp_path, sandbox="host", packages=("ffmpeg",))
    with opened(tmp_path, Environment(packages=("ffmpeg",)), sandbox="host") as room:
        assert sh(room, "true").status == 0


@pytest.mark.parametrize(
    "trap",
    ["ln -s $OUTSIDE/file file", "mkfifo file", "cd ..; rmdir $OLDPWD; ln -s $OUTSIDE $OLDPWD"],
)
def test_the_exchange_folder_never_leads_outside(room, tmp_path, trap):
    (tmp_path / "file").write_text("outside")
    assert (
        sh(room, f"cd {room.shared_folder} && {trap}", env={"OUTSIDE": str(tmp_path)}).status == 0
    )
    assert list(room.shared_folder.iterdir()) == []
    assert (tmp_path / "file").exists()


def test_a_room_has_its_own_home_and_none_of_the_runners_secrets(tmp_path, monkeypatch):
    for name in ("GITHUB_TOKEN", "ANTHROPIC_API_KEY", "ANYTHING_ELSE"):
        monkeypatch.setenv(name, "dummy-secret")
    monkeypatch.setenv("TZ", "UTC")
    with open_host_room(tmp_path) as room:
        output = room.run(["env"], seconds=20).output
        seen = dict(line.split("=", 1) for line in output.splitlines())
        assert list(Path(seen["HOME"]).iterdir()) == []
    assert "dummy-secret" not in output
    assert seen["TZ"] == "UTC"
    assert not Path(seen["HOME"]).exists()
    assert not Path(seen["TMPDIR"]).exists()


def test_input_output_errors_and_status_get_through(room):
    assert sh(room, r"cat; printf '\377' >&2; exit 3", stdin="é") == Ran(3, "é\ufffd")


def test_a_program_need_not_read_its_input(room):
    assert sh(room, "true", stdin="x" * 1_000_000).status == 0


def test_children_that_hold_the_pipe_are_ended_not_awaited(room):
    ran = sh(room, "trap '' TERM; sleep 600 & echo $!", seconds=600)
    assert ran.status == 0
    assert ends_soon(int(ran.output))


@pytest.mark.parametrize(
    "script", ["sleep 600 & echo $!; wait", "echo $$; exec sleep 600 >&- 2>&-"]
)
def test_the_time_limit_ends_the_program(room, script):
    ran = sh(room, script, seconds=0.3)
    assert ran.status is None
    assert ends_soon(int(ran.output))


def test_stopping_the_runner_ends_the_program(room):
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            sh(room, f"sleep 600 & echo $! > pid; sleep 0.2; kill -USR1 {os.getpid()}; wait")
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert ends_soon(int((room.worktree / "pid").read_text()))


def test_long_output_keeps_its_start_and_its_end(room):
    output = sh(room, "echo start; yes | head -c 5000000; echo end").output
    assert output.startswith("start\n")
    assert output.endswith("end\n")
    assert len(output) < 2 * KEPT_BYTES + 100


def test_checks_share_one_time_limit(room, monkeypatch):
    monkeypatch.setattr(checks, "CHECKS_SECONDS", 0.2)
    (run,) = checks.run_checks(room, ("sleep 600", "true"))
    assert not run.passed
    assert "stopped after" in run.log
