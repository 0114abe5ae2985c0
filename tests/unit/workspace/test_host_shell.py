import shutil
import subprocess
import sys
import threading

import pytest

from bot.errors import FactoryError, NotSetUp
from bot.workspace.host_room import open_host_room
from tests.support.shell_promises import BEATING, ShellPromises, eventually, is_beating


@pytest.fixture
def room(tmp_path):
    (tmp_path / "repository").mkdir()
    with open_host_room(tmp_path / "repository") as room:
        yield room


class TestHostShell(ShellPromises):
    pass


def test_an_unused_shell_starts_nothing(room, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    monkeypatch.delattr(threading, "Timer")
    with room.open_shell(60):
        pass


def test_a_shell_ends_when_its_time_is_up(room):
    with room.open_shell(0.5) as shell:
        assert shell.start("sleep 60").wait(20).status not in (None, 0)
        with pytest.raises(FactoryError, match="time is up"):
            shell.start("true")


def test_a_shell_ends_with_a_killed_runner(tmp_path):
    script = f"""
import pathlib, time
from bot.workspace.host_shell import HostShell
shell = HostShell(pathlib.Path({str(tmp_path)!r}), {{}}, 60)
shell.start({BEATING.format("").replace("trap '' TERM; ", "")!r})
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as runner:
        try:
            assert is_beating(tmp_path)
        finally:
            runner.kill()
    eventually(lambda: not is_beating(tmp_path))


def test_a_machine_without_chromium_is_told_what_to_install(room, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with room.open_shell(60) as shell, pytest.raises(NotSetUp, match="Install Chromium"):
        shell.browser()


def test_a_missing_playwright_names_the_extra(room, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: "/bin/false")
    monkeypatch.setitem(sys.modules, "playwright", None)
    with room.open_shell(60) as shell, pytest.raises(NotSetUp, match="extra `browser`"):
        shell.browser()
