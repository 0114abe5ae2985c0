import os
import shutil
from datetime import UTC, datetime

from bot.core.model.ledger import Ledger
from bot.git import GitDir
from bot.github.store import REF
from bot.local.ledger import LocalLedgerStore

# Moves REF before `git cat-file --batch` reads its last input line, as another process can.
GIT_WRAPPER = """#!/bin/sh
case "$*" in
  *"cat-file --batch")
    names=$(cat)
    echo "$names" | sed '$d' | {git} "$@"
    {git} --git-dir={git_dir} update-ref {ref} {revision}
    echo "$names" | tail -n 1 | {git} "$@" ;;
  *) exec {git} "$@" ;;
esac
"""


def test_load_returns_content_and_revision_of_same_commit(tmp_path, monkeypatch):
    hosted = GitDir.create(tmp_path / "hosted.git")
    writer = LocalLedgerStore(hosted)
    active = writer.save(Ledger(), [], writer.load(), "Goal 1 is active")
    finished = writer.save(Ledger(finished={1: datetime.now(UTC)}), [], active, "Goal 1 finished")
    hosted.run("update-ref", REF, active.revision)
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        GIT_WRAPPER.format(
            git=shutil.which("git"), git_dir=hosted.path, ref=REF, revision=finished.revision
        )
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")

    loaded = LocalLedgerStore(hosted).load()

    assert hosted.tip(REF) == finished.revision
    assert loaded == active
