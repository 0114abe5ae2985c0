import sys

from tests.support.cli import finish, start

INTERRUPTED_IN_A_FINALISER = """
import signal, time
from bot import cli

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

@cli.app.command()
def wait():
    Garbage()
    time.sleep(60)

cli.main()
"""


def test_a_ctrl_c_that_lands_in_a_finaliser_still_stops_the_command():
    process = start("-c", INTERRUPTED_IN_A_FINALISER, "wait", program=sys.executable)

    ended = finish(process, seconds=20)

    assert (ended.returncode, ended.stderr) == (130, "")
