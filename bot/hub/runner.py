"""Runs the hub's queued workflow runs as local processes."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from bot.hub.actions import NotQueued
from bot.hub.hub import Hub
from bot.hub.state import Run
from bot.parent_watch import GRACE_SECONDS, PIPE_VARIABLE

POLL_SECONDS = 0.02


class Process(Protocol):
    """The leader of a process group."""

    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None: ...


@dataclass
class _Job:
    run: Run
    process: Process
    kill_at: float | None = None

    def stop(self) -> None:
        """Ask once; called again after the grace period, insist."""
        if self.kill_at is None:
            self.kill_at = time.monotonic() + GRACE_SECONDS
            self.send(signal.SIGTERM)
        elif time.monotonic() >= self.kill_at:
            self.send(signal.SIGKILL)

    def send(self, number: signal.Signals) -> None:
        # macOS says "not permitted" of a group in which only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)


class ProcessRunner:
    """Use it inside `hub.serve()`. A process gets `env` and its run's variables, nothing else."""

    def __init__(
        self, hub: Hub, command: Callable[[Run], list[str]], env: Mapping[str, str], log_dir: Path
    ) -> None:
        self._hub, self._command, self._env, self._log_dir = hub, command, env, log_dir
        self._jobs: dict[int, _Job] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._log_dir.mkdir(parents=True, exist_ok=True)
        for run in self._hub.runs():
            if run.status == "in_progress":  # its runner died; this also revokes its token
                self._hub.finish_run(run.id, "failure")
        self._watched_end, self._held_end = os.pipe()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        os.close(self._watched_end)
        os.close(self._held_end)

    @property
    def idle(self) -> bool:
        runs = self._hub.runs()
        finished = all(run.status == "completed" for run in runs)
        # A run may have queued another and ended while the list above was being read.
        return finished and not self._jobs and len(self._hub.runs()) == len(runs)

    def _work(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            self._tend()
            for run in self._hub.runs():
                if run.status == "queued":
                    with suppress(NotQueued):  # cancelled just now
                        self._start(run)
        while self._jobs:
            self._tend()
            time.sleep(POLL_SECONDS)

    def _start(self, run: Run) -> None:
        env, log = {**self._env, **self._hub.start_run(run.id)}, self._log_dir / f"{run.id}.log"
        try:
            self._jobs[run.id] = _Job(run, self._launch(self._command(run), env, log))
        except Exception as error:  # one run that cannot start must not stop the others
            with log.open("a") as file:
                print(f"The run could not start: {error}", file=file)
            self._hub.finish_run(run.id, "failure")

    def _launch(self, command: list[str], env: dict[str, str], log: Path) -> Process:
        with log.open("a") as file:
            return subprocess.Popen(
                command,
                env={**env, PIPE_VARIABLE: str(self._watched_end)},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                pass_fds=(self._watched_end,),
                start_new_session=True,
            )

    def _tend(self) -> None:
        for job in list(self._jobs.values()):
            code = job.process.poll()
            if code is not None:
                job.send(signal.SIGKILL)  # whatever it left running
                outcome = "success" if code == 0 else "failure"
                self._hub.finish_run(job.run.id, "cancelled" if job.kill_at else outcome)
                del self._jobs[job.run.id]
            elif job.run.status == "completed" or self._stopping.is_set():
                job.stop()
