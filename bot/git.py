"""The one way that the factory runs git.

Every command names its own `--git-dir` and reads neither the user's nor the system's git config, so
no hook, filter or credential helper from elsewhere runs. A token is passed in the environment of
one command and is never written to disk.
"""

import base64
import io
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, wraps
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, Self, cast, runtime_checkable

import git

from bot.errors import FactoryError


class Author(NamedTuple):
    name: str
    email: str

    @property
    def variables(self) -> dict[str, str]:
        """They make it both the author and the committer of a commit."""
        return {
            "GIT_AUTHOR_NAME": self.name,
            "GIT_AUTHOR_EMAIL": self.email,
            "GIT_COMMITTER_NAME": self.name,
            "GIT_COMMITTER_EMAIL": self.email,
        }


# For commits that are on no branch, such as the ledger's. Release 1 made all of them so.
NAME = "App Factory"
EMAIL = "app-factory@users.noreply.github.com"
NO_ACCOUNT = Author(NAME, EMAIL)
NETWORK_TIMEOUT_SECONDS = 600
WORKFLOW_CHECK_RETRY_SECONDS = (0, 1, 2, 5)  # the delay before each retry
# The empty tree. Some versions of git would read a bare repository's attributes from its HEAD.
NO_ATTRIBUTES = {"GIT_ATTR_SOURCE": "4b825dc642cb6eb9a060e54bf8d69288fbee4904"}

# Git reads the user's attributes and ignore files even when it reads no config.
_OPTIONS = (
    *("-c", "gc.auto=0"),
    *("-c", f"core.attributesFile={os.devnull}"),
    *("-c", f"core.excludesFile={os.devnull}"),
)
_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_DEFAULT_REF_FORMAT": "files",  # which `GitDir.refs` reads
    **NO_ACCOUNT.variables,
}

# Git exits with the same status whatever went wrong, so only its words tell an outage.
_NETWORK_COMMAND = re.compile(r"git (?:fetch|push|ls-remote) failed: ")
_OUTAGE = re.compile(
    r"""
      (?:returned\ error:|HTTP|HTTP\ code\ =)\ (?:5\d\d|408|429)\b
    | CONNECT\ tunnel\ failed,\ response\ 5\d\d
    | Internal\ Server\ Error | Bad\ Gateway | Service\ Unavailable | Gateway\ Time-?out
    | Could(?:\ not|n't)\ (?:resolve\ (?:host|proxy)|connect) | Failed\ to\ connect
    | failure\ in\ name\ resolution | Network\ is\ unreachable | No\ route\ to\ host
    | Connection\ (?:refused|reset|closed|timeout) | timed\ out | Operation\ too\ slow
    | Timeout:\ the\ command  # from GitPython, which has ended it
    | Empty\ reply\ from\ server | (?:Recv|Send)\ failure | transfer\ closed | RPC\ failed
    | early\ EOF | unexpected\ disconnect | remote\ end\ hung\ up | not\ closed\ cleanly
    | HTTP2\ framing | GnuTLS\ recv\ error | non-properly\ terminated | SSL_ERROR_SYSCALL
    | unexpected\ eof\ while\ reading
    """,
    re.VERBOSE | re.IGNORECASE,
)
# These end a connection too, and git then adds words of an outage. Waiting mends none of them.
_LASTING = re.compile(
    r"""
      (?:returned\ error:|HTTP|HTTP\ code\ =)\ (?!408|429)4\d\d\b
    | Authentication\ failed | Permission\ denied | hook\ declined | \bGH0\d\d\b | refusing\ to
    | exceeds\ maximum | No\ space\ left | \bcorrupt | bad\ object | not\ our\ ref
    """,
    re.VERBOSE | re.IGNORECASE,
)
# GitHub rejects a push to any ref if its check for changed workflow files times out.
_WORKFLOW_CHECK_TIMEOUT = "Unable to determine if workflow can be created or updated"
# Git's messages for 401, 403 and 404.
_UNKNOWN_TOKEN = re.compile(
    r"""
      (?:returned\ error:|HTTP)\ 40[134]\b | Authentication\ failed | could\ not\ read\ Username
    | repository\ (?:'.*'\ )?not\ found
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_object_id(text: str) -> bool:
    return len(text) == 40 and not text.strip("0123456789abcdef")


def remembered[Question: Callable[..., object]](question: Question) -> Question:
    """Keep the latest answers of `question(repository, *revisions)`, as objects never change.

    A question with a name among its revisions is always asked anew.
    """
    cached = lru_cache(maxsize=8)(question)  # few, because one answer may list a whole tree

    @wraps(question)
    def ask(repository: object, *revisions: str) -> object:
        return (cached if all(map(is_object_id, revisions)) else question)(repository, *revisions)

    return cast(Question, ask)


class GitFailed(FactoryError):
    @property
    def is_outage(self) -> bool:
        """Whether the network or the server is down, so that trying again later may help."""
        said = str(self)
        if not _NETWORK_COMMAND.match(said) or _LASTING.search(said):
            return False
        return _OUTAGE.search(said) is not None


@runtime_checkable
class ReplicatingTokenSource(Protocol):
    """A source of tokens that some of GitHub's servers reject shortly after their creation."""

    def wait_for_replication(self) -> bool:
        """Sleep and return True if the current token is new enough to explain a rejection."""


def wait_for_token_replication(token: Callable[[], str] | None) -> bool:
    """After a 401, 403 or 404: whether to retry with `token`. Sleeps before it returns True."""
    return isinstance(token, ReplicatingTokenSource) and token.wait_for_replication()


@dataclass(frozen=True)
class Remote:
    url: str
    token: Callable[[], str] | None = None  # asked anew for each command, as App tokens expire

    def credentials(self) -> dict[str, str]:
        if self.token is None:
            return {}
        pair = base64.b64encode(f"x-access-token:{self.token()}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {pair}",
        }


@dataclass(frozen=True)
class Ended:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace").removesuffix("\n")


@dataclass(frozen=True)
class GitDir:
    path: Path

    @classmethod
    def create(cls, path: Path) -> Self:
        """A bare repository at `path`, made if it is not there yet."""
        git_dir = cls(path.resolve())
        if not (path / "HEAD").exists():
            path.mkdir(parents=True, exist_ok=True)
            git_dir.run("init", "--quiet", "--bare", "--template=")
        return git_dir

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        remote: Remote | None = None,
        cwd: Path | None = None,
        check: bool = True,
        seconds: float | None = None,
    ) -> Ended:
        """Run `git args`. Name the `remote` that the command talks to, for its credentials.

        The command is retried if `remote` rejects a new token or its workflow check times out.
        """
        retry_delays = iter(WORKFLOW_CHECK_RETRY_SECONDS)
        while True:
            result = self._execute(args, stdin, env, remote, cwd, seconds)
            if result.status == 0:
                return result
            if not (remote and _wait_for_retry(remote, result.stderr, retry_delays)):
                break
        if check:
            raise GitFailed(f"git {args[0]} failed: {result.stderr}")
        return result

    def _execute(
        self,
        args: tuple[str, ...],
        stdin: bytes,
        env: Mapping[str, str] | None,
        remote: Remote | None,
        cwd: Path | None,
        seconds: float | None,
    ) -> Ended:
        # A caller inside a git hook has GIT_INDEX_FILE and the like set; they are not meant for us.
        inherited = {
            name: None
            for name in os.environ
            if name.startswith("GIT_") and not name.startswith(("GIT_SSL_", "GIT_EXEC_PATH"))
        }
        credentials = remote.credentials() if remote else {}
        with _file_with(stdin) as source:
            status, stdout, stderr = _git_in(cwd or self.path).execute(
                ["git", f"--git-dir={self.path}", *_OPTIONS, *args],
                executable=_program(os.environ.get("PATH")),
                istream=source,
                env={**inherited, **_SETTINGS, **credentials, **(env or {})},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                kill_after_timeout=NETWORK_TIMEOUT_SECONDS if remote else seconds,
                # GitPython rejects options such as `init --template=`; no option is user input.
                allow_unsafe_options=True,
            )
        return Ended(status, stdout, stderr)

    def refs(self, prefix: str) -> dict[str, str]:
        """Object ids by full name, in order. Only for a repository that `create` made.

        They are read from the files, which takes a small part of the time that starting git does.
        """
        top, found = f"{self.path}/", {}
        start = prefix.rpartition("/")[0] if _is_below_refs(prefix) else "refs"
        # Unlike Path.rglob, os.walk survives a folder that git removes meanwhile.
        for folder, _, files in os.walk(top + start):
            for name in (f"{folder.removeprefix(top)}/{file}" for file in files):
                if name.startswith(prefix) and (tip := self._loose_ref(name)):
                    found[name] = tip
        # Last, so that a ref which git packs meanwhile is seen in one place or the other.
        packed = {name: tip for name, tip in self._packed_refs().items() if name.startswith(prefix)}
        return dict(sorted((packed | found).items()))

    def tip(self, ref: str) -> str | None:
        """One of the `refs`."""
        return self._loose_ref(ref) or self._packed_refs().get(ref)

    def _loose_ref(self, ref: str) -> str:
        is_ref = _is_below_refs(ref) and not ref.endswith((".lock", "/"))
        return self._read(ref) if is_ref else ""

    def _packed_refs(self) -> dict[str, str]:
        lines = self._read("packed-refs").split("\n")
        entries = (line.split(" ") for line in lines if line and line[0] not in "#^")
        return {name: tip for tip, name in entries}

    def _read(self, name: str) -> str:
        try:
            with io.FileIO(f"{self.path}/{name}") as file:
                return os.fsdecode(file.read().strip())
        except OSError, ValueError:  # no such ref, or a name that no file can have
            return ""

    def push(self, remote: Remote, commit: str, ref: str, expected: str | None) -> bool:
        """Move `ref` from `expected` (None: it must not exist) to `commit`. False if it moved."""
        lease = f"--force-with-lease={ref}:{expected or ''}"
        pushed = self.run("push", lease, remote.url, f"{commit}:{ref}", remote=remote, check=False)
        if pushed.status == 0:
            return True
        # A lost race, a refusal and a lost answer all look alike; only the ref tells them apart.
        now = self.remote_tip(remote, ref)
        if now == expected:
            raise GitFailed(f"git push failed: {pushed.stderr}")
        return now == commit

    def remote_tip(self, remote: Remote, ref: str) -> str | None:
        listing = self.run("ls-remote", remote.url, ref, remote=remote).text
        tips = (line.split("\t") for line in listing.splitlines())
        return next((commit for commit, name in tips if name == ref), None)


def _wait_for_retry(remote: Remote, stderr: str, retry_delays: Iterator[int]) -> bool:
    """Sleep and return True if `stderr` shows a transient rejection by `remote`."""
    if _WORKFLOW_CHECK_TIMEOUT in stderr and (delay := next(retry_delays, None)) is not None:
        time.sleep(delay)
        return True
    return bool(_UNKNOWN_TOKEN.search(stderr)) and wait_for_token_replication(remote.token)


# Resolving the folder and searching the PATH would take a third of the time that Python spends
# on a command.
_git_in = lru_cache(maxsize=16)(git.Git)


@lru_cache
def _program(search_path: str | None) -> str | None:
    found = shutil.which("git", path=search_path)
    return found and str(Path(found).absolute())


@contextmanager
def _file_with(content: bytes) -> Iterator[BinaryIO | None]:
    if not content:
        yield None
        return
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file


def _is_below_refs(name: str) -> bool:
    return name.startswith("refs/") and ".." not in name and "\0" not in name
