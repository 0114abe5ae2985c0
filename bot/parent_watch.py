"""How a local workflow run learns that its runner has died, even of SIGKILL.

The run inherits the read end of a pipe. Only the runner holds the other end, and never writes.
"""

import os
import signal
import threading
import time

PIPE_VARIABLE = "FACTORY_LIFELINE"  # the read end's file descriptor
GRACE_SECONDS = 3.0  # between SIGTERM and SIGKILL


def end_with_the_runner() -> None:
    if descriptor := os.environ.pop(PIPE_VARIABLE, None):
        threading.Thread(target=_watch, args=(int(descriptor),), daemon=True).start()


def _watch(descriptor: int) -> None:
    os.read(descriptor, 1)
    # As the runner would have done. It made this process the leader of a group.
    os.killpg(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)
