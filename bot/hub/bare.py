"""A hosted bare repository. Refs are read afresh each time; objects never change, so are cached."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from bot.git import NO_ATTRIBUTES, GitDir, is_object_id

HEADS = "refs/heads/"
TAGS = "refs/tags/"
NO_COMMIT = "0" * 40


@dataclass(frozen=True)
class Signature:
    name: str
    email: str
    at: datetime

    @classmethod
    def of_github(cls, at: datetime) -> Signature:
        return cls("GitHub", "noreply@github.com", at)

    def header(self, role: str) -> str:
        return f"{role} {self.name} <{self.email}> {int(self.at.timestamp())} {self.at:%z}"

    def environment(self, role: str) -> dict[str, str]:
        return {
            f"GIT_{role}_NAME": self.name,
            f"GIT_{role}_EMAIL": self.email,
            f"GIT_{role}_DATE": self.at.isoformat(timespec="seconds"),
        }


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str


@dataclass(frozen=True)
class Move:
    ref: str
    before: str
    after: str

    @property
    def is_public(self) -> bool:
        """Branches and tags. Other refs are only storage: nothing follows from moving them."""
        return self.ref.startswith((HEADS, TAGS))


@dataclass(frozen=True)
class GitObject:
    sha: str
    kind: str
    content: bytes


@dataclass(frozen=True)
class TreeEntry:
    name: str
    mode: str
    kind: str
    sha: str
    size: int


@dataclass(frozen=True)
class DiffSize:
    files: int
    additions: int
    deletions: int


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.lock")  # a name that git skips among refs
    draft.write_bytes(content)
    draft.replace(path)


class BareRepository:
    def __init__(self, path: Path) -> None:
        self.git = GitDir(path)
        self._commits: dict[str, Commit] = {}
        # These take full object ids only, so their answers hold for ever.
        self.lookup = cache(self._lookup)
        self.entries = cache(self._entries)
        self.commits_between = cache(self._commits_between)
        self.merge_base = cache(self._merge_base)
        self.merged_tree = cache(self._merged_tree)
        self.diff_size = cache(self._diff_size)

    def refs(self, prefix: str) -> dict[str, str]:
        return self.git.refs(prefix)

    def tip(self, ref: str) -> str | None:
        return self.git.tip(ref)

    def branch(self, name: str) -> str | None:
        return self.tip(HEADS + name)

    def branches_with(self, commit: str) -> dict[str, str]:
        """The tips of the branches that contain `commit`, by name."""
        layout = "--format=%(refname:strip=2) %(objectname)"
        listing = self.git.run("for-each-ref", layout, "--contains", commit, HEADS).text
        return dict(line.split(" ") for line in listing.split("\n") if line)

    def move(self, ref: str, old: str, new: str) -> bool:
        """False if `ref` is no longer at `old`. Moving to NO_COMMIT deletes it."""
        return self.git.run("update-ref", ref, new, old, check=False).status == 0

    def set_pull_head(self, number: int, commit: str) -> None:
        write_atomically(self.git.path / f"refs/pull/{number}/head", f"{commit}\n".encode())

    def set_pull_merge(self, number: int, commit: str) -> None:
        write_atomically(self.git.path / f"refs/pull/{number}/merge", f"{commit}\n".encode())

    def commit(self, sha: str) -> Commit | None:
        if sha not in self._commits and is_object_id(sha):
            self._log("--max-count=1", "--ignore-missing", sha)
        return self._commits.get(sha)

    def resolve(self, name: str) -> Commit | None:
        """The commit with this id, or at the tip of this branch or tag."""
        tips = (self.tip(prefix + name) for prefix in ("", "refs/", HEADS, TAGS))
        return self.commit(name if is_object_id(name) else next(filter(None, tips), ""))

    def _commits_between(self, base: str, head: str) -> tuple[Commit, ...]:
        """What `head` has and `base` lacks, oldest first."""
        return self._log("--reverse", "--topo-order", f"{base}..{head}")

    def commits_beyond(self, head: str, known: Iterable[str]) -> tuple[Commit, ...]:
        """What `head` has and all of `known` lack."""
        return self._log(head, *(f"^{commit}" for commit in known))

    def _log(self, *args: str) -> tuple[Commit, ...]:
        layout = "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%B"
        records = self.git.run("log", "-z", layout, *args, "--").text.split("\0")
        commits = tuple(_parse_commit(record) for record in records if record)
        self._commits.update({commit.sha: commit for commit in commits})
        return commits

    def _lookup(self, commit: str, path: str) -> GitObject | None:
        if "\n" in path:
            return None
        answer = self.git.run("cat-file", "--batch", stdin=f"{commit}:{path}\n".encode()).stdout
        header, _, content = answer.partition(b"\n")
        if header.endswith(b" missing"):
            return None
        sha, kind, size = header.decode().split()
        return GitObject(sha, kind, content[: int(size)])

    def _entries(self, tree: str) -> tuple[TreeEntry, ...]:
        found = []
        for line in filter(None, self.git.run("ls-tree", "-z", "--long", tree).text.split("\0")):
            about, _, name = line.partition("\t")
            mode, kind, sha, size = about.split()
            found.append(TreeEntry(name, mode, kind, sha, int(size) if size.isdigit() else 0))
        return tuple(found)

    def related(self, base: str, head: str) -> bool:
        """Whether `head`, which is ahead of `base`, shares any history with it."""
        ahead = self.commits_between(base, head)
        return bool({parent for c in ahead for parent in c.parents} - {c.sha for c in ahead})

    def _merge_base(self, one: str, other: str) -> str | None:
        return self.git.run("merge-base", one, other, check=False).text or None

    def _merged_tree(self, base: str, head: str) -> str | None:
        """None if they conflict. GitHub honours no merge attribute, not even `union`."""
        merged = self.git.run(
            "merge-tree", "--write-tree", base, head, env=NO_ATTRIBUTES, check=False
        )
        return merged.text if merged.status == 0 else None

    def _diff_size(self, base: str, head: str) -> DiffSize:
        listing = self.git.run("diff", "--numstat", f"{base}...{head}", check=False).text
        rows = [line.replace("-", "0").split("\t") for line in listing.splitlines()]
        return DiffSize(len(rows), sum(int(r[0]) for r in rows), sum(int(r[1]) for r in rows))

    def write_commit(
        self, tree: str, parents: list[str], message: str, author: Signature, committer: Signature
    ) -> str:
        options = [option for parent in parents for option in ("-p", parent)]
        env = author.environment("AUTHOR") | committer.environment("COMMITTER")
        text = message.strip() + "\n"
        return self.git.run("commit-tree", tree, *options, stdin=text.encode(), env=env).text

    def write_exactly(
        self,
        tree: str,
        parents: Iterable[str],
        message: str,
        people: tuple[Signature, Signature],
        signature: str | None,
    ) -> str:
        """Write a commit whose message is not tidied. `people` are its author and committer."""
        headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        headers += [people[0].header("author"), people[1].header("committer")]
        if signature:
            headers.append("gpgsig " + signature.rstrip("\n").replace("\n", "\n "))
        content = "\n".join([*headers, "", message]).encode()
        return self.git.run("hash-object", "-t", "commit", "-w", "--stdin", stdin=content).text

    def has_tree(self, sha: str) -> bool:
        return is_object_id(sha) and self.git.run("cat-file", "-t", sha, check=False).text == "tree"

    @contextmanager
    def quarantine(self, pack: bytes) -> Iterator[BareRepository]:
        """This repository's objects and those of `pack`, which a refused push must not leave."""
        with tempfile.TemporaryDirectory() as folder:
            git = GitDir.create(Path(folder))
            (git.path / "objects/info/alternates").write_text(f"{self.git.path}/objects\n")
            git.run("index-pack", "--stdin", "--fix-thin", stdin=pack, check=False)
            yield BareRepository(git.path)

    def rebase(self, base: str, head: str, committer: Signature) -> str | None:
        """Replay `head` on `base` and return the last new commit, or None on a conflict."""
        tip, tree = base, f"{base}^{{tree}}"
        for commit in self.commits_between(base, head):
            if len(commit.parents) != 1:
                continue
            # Before git 2.40, merge-tree takes no merge base. A commit with today's tree and the
            # replayed commit's parent makes it choose the right one.
            stand_in = self.write_commit(tree, [*commit.parents], "-", committer, committer)
            picked = self.merged_tree(stand_in, commit.sha)
            if picked is None:
                return None
            tip = self.write_commit(picked, [tip], commit.message, commit.author, committer)
            tree = picked
        return tip


def _parse_commit(record: str) -> Commit:
    sha, tree, parents, *people, message = record.split("\n", 9)
    author, committer = (
        Signature(name, email, datetime.fromisoformat(at))
        for name, email, at in (people[:3], people[3:])
    )
    return Commit(sha, tree, tuple(parents.split()), author, committer, message.rstrip("\n"))
