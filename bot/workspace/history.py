"""Copy history between two repositories on this machine, however incomplete the source is.

`git fetch` cannot do that: it gives up on a partial clone, which lacks the files of old commits.
The source is only read, so nothing is downloaded into it and none of its hooks run.
"""

import json
from collections.abc import Iterable, Mapping

from bot.errors import BadInput
from bot.git import GitDir

# A partial clone would download what it lacks, and a submodule would want its folder to exist.
_ONLY_LOOK = {"GIT_ALLOW_PROTOCOL": "none", "GIT_WORK_TREE": "."}


def copy_history(target: GitDir, source: GitDir, commit: str) -> None:
    """Copy `commit`, all that `source` has of its history, and the tags. Write no branch."""
    tags = tags_of(source)
    borrowing = {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": _objects_of(source),
        "GIT_SHALLOW_FILE": str(source.path / "shallow"),
    }
    options = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing")
    tips = _lines([commit, *tags.values()])
    listing = target.run("rev-list", *options, "--stdin", stdin=tips, env=borrowing)
    known = target.run("cat-file", "--batch-check=%(objectname)", stdin=listing.stdout)
    new = [line.split()[0] for line in known.text.splitlines() if line.endswith(" missing")]
    if new:
        pack = str(target.path / "objects/pack/pack")
        target.run("pack-objects", "--quiet", "--window=0", pack, stdin=_lines(new), env=borrowing)

    copied = set(listing.text.split())
    roots = (_shallow_roots(target) - copied) | (_shallow_roots(source) & copied)
    if roots:
        (target.path / "shallow").write_bytes(_lines(sorted(roots)))
    else:
        (target.path / "shallow").unlink(missing_ok=True)
    _set_tags(target, {name: tip for name, tip in tags.items() if tip in copied})

    files = ("--objects", "--no-walk", "--quiet", commit)
    if target.run("rev-list", *files, check=False).status != 0:
        raise BadInput(
            f"{source.path} lacks files of commit {commit[:12]}, as a partial clone does until "
            "they are checked out. Run `git sparse-checkout disable` or `git checkout` there."
        )


def has_commit(git_dir: GitDir, commit: str) -> bool:
    found = git_dir.run("cat-file", "-e", f"{commit}^{{commit}}", env=_ONLY_LOOK, check=False)
    return found.status == 0


def tags_of(git_dir: GitDir) -> dict[str, str]:
    """Object ids, by the full name of the ref."""
    columns = "--format=%(refname) %(objectname)"
    listing = git_dir.run("for-each-ref", columns, "refs/tags", env=_ONLY_LOOK)
    lines = listing.stdout.decode(errors="surrogateescape").split("\n")[:-1]
    return dict(line.split(" ") for line in lines)


def _set_tags(git_dir: GitDir, tags: Mapping[str, str]) -> None:
    old = tags_of(git_dir)
    if old == tags:
        return
    # In two steps, because one transaction cannot replace `v1` with `v1/final`.
    deletions = (f"delete {name}" for name in old.keys() - tags.keys())
    updates = (f"update {name} {tip}" for name, tip in tags.items() - old.items())
    for commands in (deletions, updates):
        git_dir.run("update-ref", "--stdin", stdin=_lines(commands))
    git_dir.run("pack-refs")


def _shallow_roots(git_dir: GitDir) -> set[str]:
    path = git_dir.path / "shallow"
    return set(path.read_text().split()) if path.exists() else set()


def _objects_of(git_dir: GitDir) -> str:
    """Quoted, or git would split the path at a colon."""
    return json.dumps(str(git_dir.path / "objects"), ensure_ascii=False)


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
