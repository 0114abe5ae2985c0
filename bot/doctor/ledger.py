"""The ledger, and the kind of ref that it lives on."""

import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.doctor.inspected_repo import InspectedRepo
from bot.doctor.report import Note, failed, passed, unchecked, warning
from bot.git import GitDir, GitFailed
from bot.github.store import LEDGER_FILE, REF, UnreadableLedger
from bot.plain_text import count_of

# The store fetches every ref that begins like the ledger's, so this one must not.
PROBE = "refs/factory/probe-"


def read(inspected: InspectedRepo) -> Iterator[Note]:
    try:
        stored = inspected.factory.store.load()
    except UnreadableLedger as error:
        yield failed(str(error), f"See its history: git fetch origin {REF} && git log FETCH_HEAD")
        return
    if stored.revision is None:
        yield passed("There is no ledger yet. The first goal starts it.")
    else:
        yield passed(
            f"The ledger is sound, with {count_of(len(stored.ledger.goals), 'active goal')}."
        )


def push(inspected: InspectedRepo) -> Iterator[Note]:
    remote, ref = inspected.factory.remote, PROBE + secrets.token_hex(4)
    with tempfile.TemporaryDirectory(prefix="factory-") as scratch:
        git = GitDir.create(Path(scratch))
        # With the ledger's file, since a rule on pushes may go by a file's name.
        blob = git.run("hash-object", "-w", "--stdin", stdin=b"{}\n").text
        tree = git.run("mktree", stdin=f"100644 blob {blob}\t{LEDGER_FILE}\n".encode()).text
        commit = git.run("commit-tree", tree, "-m", "factory doctor").text
        try:
            git.push(remote, commit, ref, expected=None)
        except GitFailed as error:
            note = _refused(" ".join(str(error).split()))
        else:
            deleted = git.run("push", remote.url, f":{ref}", remote=remote, check=False)
            note = passed("A ref under refs/factory/ could be pushed and deleted.")
            if deleted.status != 0:
                note = warning(f"{ref} was pushed, but is left over.", f"git push origin :{ref}")
    yield note


def _refused(complaint: str) -> Note:
    if "[remote rejected]" not in complaint:
        # That this token may not push says nothing of the workflows' token.
        return unchecked(f"It takes a token that may push. {complaint}")
    return failed(
        f"The server refuses {LEDGER_FILE} under refs/factory/, where it is kept. {complaint}",
        "Ask an admin to exempt that file or refs/factory/* from the hook or rule named there.",
    )
