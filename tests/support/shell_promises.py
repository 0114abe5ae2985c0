"""What every shell must do. A test class inherits these and gives the fixture `room`."""

import time

import pytest

from bot.errors import FactoryError
from bot.workspace.room import Ran

# A child whose life shows in a file, also from outside a container.
BEATING = "(trap '' TERM; while :; do echo >> beats; sleep 0.02; done) {} &"


def eventually(holds, seconds=20):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_beating(folder):
    eventually((folder / "beats").exists)
    before = (folder / "beats").stat().st_size
    time.sleep(0.3)
    return (folder / "beats").stat().st_size > before


class ShellPromises:
    def test_a_command_runs_as_it_would_with_run(self, room):
        command = "id -u; pwd; echo $HOME $PATH; cat; printf 'no newline \\036' >&2; exit 3"
        expected = room.run(["sh", "-c", command], seconds=20)
        with room.open_shell(60) as shell:
            process = shell.start(command)
            assert process.wait(20) == process.wait(0) == expected
        assert room.run(["true"], seconds=20) == Ran(0, "")

    def test_waiting_stops_nothing(self, room):
        with room.open_shell(60) as shell:
            process = shell.start("echo one; until [ -e go ]; do sleep 0.02; done; echo two")
            eventually(lambda: process.wait(0.05) == Ran(None, "one\n"))
            shell.start("touch go")
            assert process.wait(20) == Ran(0, "one\ntwo\n")

    def test_a_child_lives_on_and_is_still_heard(self, room):
        with room.open_shell(60) as shell:
            process = shell.start("(until [ -e go ]; do sleep 0.02; done; echo late) & echo early")
            assert process.wait(20) == Ran(0, "early\n")
            if room.is_isolated:
                time.sleep(3)  # Docker cuts off a program's children after two seconds
            shell.start("touch go")
            eventually(lambda: process.wait(0) == Ran(0, "early\nlate\n"))

    def test_a_talkative_command_does_not_block_while_nobody_waits(self, room):
        with room.open_shell(60) as shell:
            process = shell.start("head -c 3000000 /dev/zero; echo end; touch done")
            assert shell.start("until [ -e done ]; do sleep 0.02; done").wait(20).status == 0
            output = process.wait(20).output
            assert "left out" in output
            assert output.endswith("end\n")

    @pytest.mark.parametrize("redirection", ["", "> /dev/null 2>&1"])
    def test_stop_ends_the_children_of_that_command_only(self, room, redirection):
        with room.open_shell(60) as shell:
            other, process = shell.start("sleep 60"), shell.start(BEATING.format(redirection))
            assert process.wait(20).status == 0
            assert is_beating(room.worktree)
            process.stop()
            process.stop()
            assert not is_beating(room.worktree)
            assert other.wait(0).status is None
            other.stop()
            assert other.wait(0).status not in (None, 0)

    def test_a_command_may_end_its_own_group(self, room):
        with room.open_shell(60) as shell:
            assert shell.start("trap '' TERM; kill 0; echo on").wait(20) == Ran(0, "on\n")
            assert shell.start("kill -KILL 0").wait(20).status not in (None, 0)

    def test_closing_ends_everything_and_makes_the_shared_folder_safe(self, room):
        with room.open_shell(60) as shell:
            shell.start(f"ln -s /etc {room.inside(room.shared_folder)}/link").wait(20)
            shell.start(BEATING.format(""))
            assert is_beating(room.worktree)
        assert not is_beating(room.worktree)
        assert list(room.shared_folder.iterdir()) == []
        with pytest.raises(FactoryError, match="closed"):
            shell.start("true")
