"""The other end of `bot.local.fork_server`. It answers each line of JSON with one."""

import gc
import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from bot.agents.prompts import template
from bot.cli import main
from bot.github.client import certificates
from bot.parent_watch import PIPE_VARIABLE

_NEEDED_BY_EVERY_RUN = (
    "bot.cli.dispatch",
    "bot.cli.workflow_run",
    "bot.jobs.contexts",
    "bot.jobs.worker",
    "httpcore",
)


def serve() -> None:
    """It ends with its input, and so with the runner. The runs then end too."""
    _warm_up()
    watched_end, held_end = os.pipe()
    for line in sys.stdin:
        question = json.loads(line)
        if "poll" in question:
            pid, status = os.waitpid(question["poll"], os.WNOHANG)
            print(json.dumps(os.waitstatus_to_exitcode(status) if pid else None), flush=True)
        elif pid := os.fork():
            print(pid, flush=True)
        else:
            os.close(held_end)
            _become_a_run(question, watched_end)


def _warm_up() -> None:
    gc.disable()
    for name in _NEEDED_BY_EVERY_RUN:
        import_module(name)
    certificates()
    template("dev")
    gc.freeze()  # or each fork would copy all that was imported, just to look for garbage
    gc.enable()


def _become_a_run(run: dict[str, Any], watched_end: int) -> NoReturn:
    os.setsid()
    with Path(os.devnull).open() as nothing, Path(run["log"]).open("a") as log:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    os.environ.clear()
    os.environ.update(run["env"], **{PIPE_VARIABLE: str(watched_end)})
    sys.argv[1:] = run["arguments"]
    status = 1
    try:
        main()
    except SystemExit as end:
        status = int(end.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:  # to take the interpreter apart would copy all its memory first
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    serve()
