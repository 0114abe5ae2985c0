"""The ledger of a local run, read and written right in the hub's repository.

To fetch and push it took more than half of the time of such a run.
"""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bot.core.model.ledger import Ledger
from bot.core.model.progress import Progress
from bot.git import GitDir, GitFailed, Remote
from bot.github.store import REF, GitLedgerStore, Stored


class LocalLedgerStore(GitLedgerStore):
    def __init__(self, hosted: GitDir) -> None:
        super().__init__(hosted, Remote(str(hosted.path)))
        self._last: Stored | None = None

    @contextmanager
    def turn(self) -> Iterator[None]:
        with (self._git.path / "ledger-turn").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def load(self) -> Stored:
        if self._last is None or self._last.revision != self._git.tip(REF):
            self._last = super().load()
        return self._last

    def save(
        self, ledger: Ledger, finished: Sequence[Progress], over: Stored, note: str
    ) -> Stored | None:
        self._last = super().save(ledger, finished, over, note)
        return self._last

    def _fetch(self, *depth: str) -> None:
        """It is here already."""

    def _publish(self, commit: str, over: str | None) -> bool:
        moved = self._git.run("update-ref", REF, commit, over or "", check=False)
        if moved.status != 0 and self._git.tip(REF) == over:
            raise GitFailed(f"git update-ref failed: {moved.stderr}")
        return moved.status == 0
