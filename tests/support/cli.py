"""The `factory` command as a process."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

FACTORY = str(Path(sys.executable).with_name("factory"))


def start(*args, env=None, cwd=None, program=FACTORY, stdin=subprocess.DEVNULL, **how):
    return subprocess.Popen(
        [program, *map(str, args)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell makes its background jobs deaf to Ctrl-C, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **how,
    )


def finish(process, seconds=400):
    try:
        stdout, stderr = process.communicate(timeout=seconds)
    finally:
        process.terminate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def factory(*args, **how):
    return finish(start(*args, **how))


def report_of(ended, exit_code=0):
    assert ended.returncode == exit_code, ended.stderr
    return json.loads(ended.stdout)


def run_demo(directory, **how):
    # The user's own key and endpoint must go unused. Neither of these would work.
    env = {"TMPDIR": str(directory), "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": "unusable"}
    ended = factory("demo", env=env, cwd=directory, **how)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "Done: 4 of 4 tasks merged" in ended.stdout
    return ended.stdout
