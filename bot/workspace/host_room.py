"""A room on the runner itself. It keeps secrets out of the environment, but isolates nothing."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.workspace import leftovers
from bot.workspace.folders import keep_only_plain_files, remove, throwaway_folder
from bot.workspace.gateway import Egress
from bot.workspace.host_process import HostProcess
from bot.workspace.host_shell import HostShell
from bot.workspace.room import LineTest, Ran, Room, Shell

INHERITED = (
    "PATH",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "TZ",
    "TERM",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
)


@dataclass(frozen=True)
class HostRoom:
    worktree: Path
    shared_folder: Path
    home: Path
    environment: Mapping[str, str]
    is_isolated = False

    def inside(self, path: Path) -> str:
        return str(path)

    def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        is_last_line: LineTest | None = None,
    ) -> Ran:
        variables = {**self.environment, **(env or {})}
        process = HostProcess(argv, self.worktree, variables, stdin, is_last_line)
        try:
            ran = process.wait(seconds)
        finally:
            process.stop()
        keep_only_plain_files(self.shared_folder)
        return ran

    @contextmanager
    def open_shell(self, seconds: float) -> Iterator[Shell]:
        with closing(HostShell(self.worktree, self.environment, seconds)) as shell:
            yield shell
        keep_only_plain_files(self.shared_folder)

    def save(self, folder: Path) -> None:
        leftovers.copy([self.home.name], self.home.parent, folder)


@contextmanager
def open_host_room(
    worktree: Path,
    env: Mapping[str, str] | None = None,
    pass_env: Sequence[str] = (),
    saved: Path | None = None,
    egress: Egress | None = None,
) -> Iterator[Room]:
    """Without `egress`, its programs go to the network directly."""
    # Beside the worktree, so that a saved home comes back to the path that its programs know.
    home = worktree.with_name(f"{worktree.name}-home")
    # Not in RUNNER_TEMP, where TMPDIR would be too long for the paths of unix sockets.
    with throwaway_folder("room", tempfile.gettempdir()) as folder, ExitStack() as cleanup:
        cleanup.callback(remove, home)
        if saved:
            leftovers.copy([home.name], saved, home.parent)
        tmp, shared_folder, trust = folder / "tmp", folder / "exchange", folder / "trust"
        for path in (home, tmp, shared_folder, trust):
            path.mkdir(exist_ok=True)
        passed = {name: os.environ[name] for name in (*INHERITED, *pass_env) if name in os.environ}
        own = {"HOME": str(home), "TMPDIR": str(tmp)}
        given = egress.trusted(trust).variables_with(passed, env or {}) if egress else env or {}
        yield HostRoom(worktree, shared_folder, home, {**own, **passed, **given})
