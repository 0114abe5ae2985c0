"""The ledger as JSON commits on a ref of its own. Its history is the audit log."""

import json
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from pydantic import ValidationError

from bot.core.model.ledger import VERSION, Ledger
from bot.core.model.migrate import migrated
from bot.core.model.progress import Progress
from bot.errors import FactoryError
from bot.frozen import Frozen, problems_in
from bot.git import EMAIL, NAME, GitDir, GitFailed, Remote

REF = "refs/factory/ledger"
ALL_HISTORY = 2**31 - 1  # git's own word for it
LEDGER_FILE = "ledger.json"
_NONCE = "\n\nNonce: "
_EVENT = re.compile(r"(?:#(\d+) )?(.+)")
_NEWER = f"The ledger at {REF} was written by a newer App Factory. Upgrade this one."
_DAMAGED = f"The ledger at {REF} is damaged ({{}}). Move the ref back to a sound commit."
# A field, a kind or a value that this code does not know. Damage does not invent those.
_SIGNS_OF_NEWER_CODE = ("extra_forbidden", "union_tag_invalid", "enum", "literal_error")


class UnreadableLedger(FactoryError):
    pass


@dataclass(frozen=True)
class Stored:
    ledger: Ledger
    revision: str | None  # None: there is no ledger yet


class LogEntry(Frozen):
    """A line of a commit's message."""

    at: datetime
    goal: int | None
    event: str


class LedgerStore(Protocol):
    def turn(self) -> AbstractContextManager[object]:
        """Held around a tick. Where ticks can take turns, none of them loses a race."""

    def load(self) -> Stored: ...

    def save(
        self, ledger: Ledger, finished: Sequence[Progress], over: Stored, note: str
    ) -> Stored | None:
        """Replace `over`. None if someone else has replaced it first."""

    def summary(self, stored: Stored, goal: int) -> Progress: ...

    def events(self, stored: Stored) -> list[LogEntry]:
        """All that led to `stored`, oldest first."""


class GitLedgerStore:
    def __init__(self, git_dir: GitDir, remote: Remote) -> None:
        self._git = git_dir
        self._remote = remote
        self._has_fetched = False

    def turn(self) -> AbstractContextManager[object]:
        return nullcontext()

    def load(self) -> Stored:
        # The history only grows, and a tick has no use for it.
        try:
            self._fetch(*() if self._has_fetched else ("--depth=1",))
        except GitFailed:  # with a depth, git also fails when the pattern matches nothing
            self._fetch()
        # Resolve REF only once: in a local run, another process can move it at any time.
        if (revision := self._git.tip(REF)) is None:
            return Stored(Ledger(), None)
        self._has_fetched = True
        name = f"{revision}:{LEDGER_FILE}\n".encode()
        _, _, content = self._git.run("cat-file", "--batch", stdin=name).stdout.partition(b"\n")
        return Stored(_parse(content), revision)

    def save(
        self, ledger: Ledger, finished: Sequence[Progress], over: Stored, note: str
    ) -> Stored | None:
        files = {LEDGER_FILE: ledger.model_dump_json(indent=1)}
        files |= {_summary_file(it.status.number): it.model_dump_json(indent=1) for it in finished}
        # Without the nonce, two ticks that decide alike make one commit, and both pushes succeed.
        message = f"{note}{_NONCE}{secrets.token_hex(8)}\n"
        gone = map(_summary_file, over.ledger.finished.keys() - ledger.finished.keys())
        commit = self._commit(files, gone, message, over.revision)
        return Stored(ledger, commit) if self._publish(commit, over.revision) else None

    def summary(self, stored: Stored, goal: int) -> Progress:
        name = f"{stored.revision}:{_summary_file(goal)}"
        content = self._git.run("cat-file", "blob", name).stdout
        return Progress.model_validate_json(content, extra="ignore")  # newer code may say more

    def events(self, stored: Stored) -> list[LogEntry]:
        if stored.revision is None:
            return []
        self._fetch(f"--depth={ALL_HISTORY}")
        log = self._git.run("log", "-z", "--reverse", "--format=%ct %B", stored.revision).text
        commits = (commit.split(" ", 1) for commit in log.split("\0") if commit)
        return [
            LogEntry(
                at=datetime.fromtimestamp(int(at), UTC),
                goal=int(goal) if goal else None,
                event=line,
            )
            for at, message in commits
            for goal, line in _EVENT.findall(message.partition(_NONCE)[0])
        ]

    def _publish(self, commit: str, over: str | None) -> bool:
        return self._git.push(self._remote, commit, REF, expected=over)

    def _fetch(self, *depth: str) -> None:
        # A pattern, because git treats a missing ref as an error only when it is named exactly.
        options = "--quiet", "--prune", "--no-tags", "--no-auto-gc", *depth
        self._git.run("fetch", *options, self._remote.url, f"+{REF}*:{REF}*", remote=self._remote)

    def _commit(
        self, files: dict[str, str], gone: Iterable[str], message: str, parent: str | None
    ) -> str:
        """One `fast-import` does the work of five plumbing commands. It leaves no ref behind."""

        def data(text: str) -> str:
            return f"data {len(text.encode())}\n{text}\n"

        script = f"commit refs/draft\nmark :1\ncommitter {NAME} <{EMAIL}> now\n{data(message)}"
        script += f"from {parent}\n" if parent else ""
        script += "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())
        script += "".join(f"D {path}\n" for path in gone)
        options = "--quiet", "--force", "--date-format=now"
        return self._git.run(
            "fast-import", *options, stdin=f"{script}\nget-mark :1\nreset refs/draft\n".encode()
        ).text


def _summary_file(goal: int) -> str:
    return f"finished/{goal}.json"


def _parse(content: bytes) -> Ledger:
    try:
        return Ledger.model_validate_json(content)
    except ValidationError:
        pass  # it is of another version, or it is damaged
    try:
        stored = json.loads(content)
        if stored.get("version", VERSION) > VERSION:
            raise UnreadableLedger(_NEWER)
        return Ledger.model_validate_json(json.dumps(migrated({"version": VERSION} | stored)))
    except ValidationError as error:
        if all(problem["type"] in _SIGNS_OF_NEWER_CODE for problem in error.errors()):
            raise UnreadableLedger(_NEWER) from error
        raise UnreadableLedger(_DAMAGED.format(problems_in(error)[0])) from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableLedger(_DAMAGED.format(repr(error))) from error
