"""The runner's own bare repository. No code from the repository ever runs in it."""

import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bot.errors import FactoryError
from bot.git import NO_ACCOUNT, NO_ATTRIBUTES, GitDir, GitFailed, Remote, is_object_id, remembered
from bot.workspace.attributes import attributes_of
from bot.workspace.history import copy_history, has_commit
from bot.workspace.submodule_urls import over_http
from bot.workspace.submodules import Source, Submodules

# What a patch owes to its base alone: line numbers, and the blob ids of text files. A binary file
# has no `---` line and keeps its ids, which are all that the patch says of its content.
_OWED_TO_THE_BASE = re.compile(rb"^@@ .*|^index .*(?=\n--- )", re.MULTILINE)
_CONFLICT_MARKER = "^(<{7,}|>{7,}) "


class FilesTooLarge(GitFailed):
    """The server refused a push because of them. Its owner can set a limit below GitHub's usual."""

    def __init__(self, message: str, paths: Collection[str]) -> None:
        super().__init__(message)
        self.paths = paths


@dataclass(frozen=True)
class Merge:
    tree: str  # with conflict markers in it, unless clean
    clean: bool
    conflicts: tuple[str, ...]
    needs_attributes: bool = False  # GitHub reads none, and would not get this tree


@dataclass(frozen=True)
class LocalRun:
    """What a runner may read on the user's own machine."""

    repository: GitDir  # the one behind the remote
    commit: str  # to start from
    source: Source  # the user's clone


class Clone:
    def __init__(self, path: Path, remote: Remote, local: LocalRun | None = None) -> None:
        self.git_dir = GitDir.create(path)
        self.remote = remote
        # On one machine, a fetch from the folder is quicker than one over HTTP.
        self._fetched = Remote(str(local.repository.path)) if local else remote
        self.author = NO_ACCOUNT
        # Addresses that are the factory's or GitHub's, and so show no person's hand in a commit.
        self.own_emails = {NO_ACCOUNT.email}
        self.pushed: dict[str, str] = {}  # the last commit that it pushed, by branch
        self._trees: dict[str, str] = {}  # by commit
        source = local.source if local else Source(remote.url)
        self.submodules = Submodules(self.git_dir, remote, source)
        # For a room's `origin`. It has no credential, and is None for a path on this machine.
        public = over_http(source.url, remote)
        self.public_url = public.url if public else None
        if local:
            # Git cannot serve the history of a partial clone, only what is added to it later.
            copy_history(self.git_dir, local.repository, local.commit)
            self.git_dir.run("update-ref", "refs/copied", local.commit)

    def fetch(self, branch: str) -> str | None:
        """Bring `branch` up to date and give its tip, or None if there is no such branch."""
        return self._fetch(branch).get(branch)

    def fetch_all(self, *branches: str) -> dict[str, str]:
        """The tips of those that exist."""
        return self._fetch(*branches)

    def fetch_with_base(self, branch: str, base_branch: str) -> tuple[str | None, str]:
        """The tips of both, in one trip. The base has to exist."""
        tips = self._fetch(branch, base_branch)
        if base_branch not in tips:
            raise FactoryError(f"The repository has no branch `{base_branch}` to build on.")
        return tips.get(branch), tips[base_branch]

    def _fetch(self, *branches: str) -> dict[str, str]:
        # A pattern may match nothing, where a missing name would fail just as an outage does.
        patterns = [f"+refs/heads/{branch}*:refs/heads/{branch}*" for branch in branches]
        patterns.append("+refs/tags/*:refs/tags/*")
        options = ("--quiet", "--prune", "--no-tags", "--no-auto-gc", "--no-write-fetch-head")
        shallow = "--update-shallow"  # a local run may start from a shallow clone
        self.git_dir.run(
            "fetch", *options, shallow, self._fetched.url, *patterns, remote=self._fetched
        )
        return {it: tip for it in branches if (tip := self.git_dir.tip(f"refs/heads/{it}"))}

    def obtain(self, commit: str) -> bool:
        """Whether `commit` is here, after asking the remote for it if need be."""
        if commit in self.git_dir.refs("refs/heads/").values() or has_commit(self.git_dir, commit):
            return True
        try:
            self.git_dir.run("fetch", self._fetched.url, commit, remote=self._fetched)
        except GitFailed as error:
            if error.is_outage:  # it does not show that the commit is gone
                raise
        return has_commit(self.git_dir, commit)

    def tree_of(self, commit: str) -> str:
        if commit in self._trees:
            return self._trees[commit]
        tree = self.git_dir.run("rev-parse", "--verify", f"{commit}^{{tree}}").text
        if is_object_id(commit):
            self._trees[commit] = tree
        return tree

    def contains(self, commit: str, ancestor: str) -> bool:
        return not self.git_dir.run("rev-list", "-1", ancestor, f"^{commit}").text

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git_dir.run("merge-base", one, other, check=False).text or None

    def parents_of(self, commit: str) -> tuple[str, ...]:
        return tuple(self.git_dir.run("rev-parse", f"{commit}^@").text.split())

    def superseding(self, commit: str, older: tuple[str, ...]) -> str:
        """A stand-in for `commit` in a merge, which then takes nothing from the `older` commits."""
        return self.commit(self.tree_of(commit), (commit, *older), "Stand-in for a merge")

    @remembered
    def merge(self, ours: str, theirs: str) -> Merge:
        """Merge with the `merge` attributes of `ours`. Only git's built-in drivers are ever run."""
        plain = self.merge_as_github_does(ours, theirs)
        with attributes_of(self.git_dir, ours) as folder:
            merge = self._merge(ours, theirs, folder) if folder else plain
        return replace(merge, needs_attributes=merge.clean and merge != plain)

    def merge_as_github_does(self, ours: str, theirs: str) -> Merge:
        return self._merge(ours, theirs)

    def has_the_change_of(self, base: str, head: str) -> bool:
        """Whether it is there already, though perhaps squashed."""
        is_related = self.merge_base(base, head) is not None  # not if the root was rewritten
        return is_related and self.merge(base, head).tree == self.tree_of(base)

    def _merge(self, ours: str, theirs: str, attributes: Path | None = None) -> Merge:
        env = {"GIT_WORK_TREE": str(attributes)} if attributes else NO_ATTRIBUTES
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        merged = self.git_dir.run(
            "merge-tree", *options, ours, theirs, env=env, cwd=attributes, check=False
        )
        # Status 1 means a conflict, but also a commit that is not there.
        if merged.status > 1 or not merged.stdout:
            raise GitFailed(f"git merge-tree failed: {merged.stderr}")
        tree, *conflicts = merged.text.rstrip("\0").split("\0")
        return Merge(tree, clean=merged.status == 0, conflicts=tuple(conflicts))

    def leftover_markers(self, tree: str, parents: tuple[str, ...]) -> tuple[str, ...]:
        """Files with more conflict markers than they came with: a manual may well show some."""
        inherited = sum((self._markers(parent) for parent in parents), Counter[str]())
        return tuple(self._markers(tree) - inherited)

    def _markers(self, treeish: str) -> Counter[str]:
        found = self.git_dir.run("grep", "-cIzE", _CONFLICT_MARKER, treeish, check=False)
        if found.status > 1:
            raise GitFailed(f"git grep failed: {found.stderr}")
        counts = re.findall(r"\w+:([^\0]+)\0(\d+)", found.text)
        return Counter({path: int(count) for path, count in counts})

    def diff(self, old: str, new: str) -> str:
        return self.git_dir.run("-c", "core.quotePath=false", "diff", old, new, "--").text

    def lines_in_diff(self, base: str, head: str, path: str) -> set[int]:
        """The lines of the new file that a pull request shows."""
        diff = self.git_dir.run("diff", f"{base}...{head}", "--", f":(literal){path}", check=False)
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff.text, re.MULTILINE)
        return {int(start) + n for start, count in hunks for n in range(int(count or 1))}

    def changed_paths(self, *revisions: str) -> tuple[str, ...]:
        """Both names of a file that was moved."""
        # By tree where that is known, as a job and the next ask of other commits with equal trees.
        return self._changed_paths(*(self._trees.get(it, it) for it in revisions))

    @remembered
    def _changed_paths(self, *revisions: str) -> tuple[str, ...]:
        listing = self.git_dir.run("diff", "--name-only", "--no-renames", "-z", *revisions, "--")
        return tuple(listing.text.split("\0")[:-1])

    def removed_paths(self, old: str, new: str) -> list[str]:
        options = ("--name-only", "--no-renames", "--diff-filter=D", "-z")
        return self.git_dir.run("diff", *options, old, new, "--").text.split("\0")[:-1]

    def added_text(self, old: str, new: str) -> str:
        """The lines that `new` adds, whatever attributes or bytes make a file look binary."""
        diff = self.git_dir.run("diff", "--text", "--unified=0", old, new, "--").text
        return "\n".join(line[1:] for line in diff.split("\n") if line.startswith("+"))

    def files_with(self, treeish: str, text: str) -> tuple[str, ...]:
        found = self.git_dir.run(
            "grep", "-lzF", "-f", "-", treeish, stdin=text.encode(), check=False
        )
        return tuple(name.partition(":")[2] for name in found.text.split("\0")[:-1])

    def restored(self, tree: str, paths: Collection[str], source: str) -> str:
        """`tree`, with `paths` as they are in `source`."""
        listing = self.git_dir.run("ls-tree", "-rz", source).stdout.split(b"\0")
        names = {path.encode() for path in paths}
        entries = [b"0 " + b"0" * len(tree) + b"\t" + name for name in names]
        entries += [entry for entry in listing if entry.partition(b"\t")[2] in names]
        with tempfile.TemporaryDirectory() as folder:
            run = partial(self.git_dir.run, env={"GIT_INDEX_FILE": f"{folder}/index"})
            run("read-tree", tree)
            run("update-index", "-z", "--index-info", stdin=b"".join(it + b"\0" for it in entries))
            return run("write-tree").text

    def which_are_ours(self, head: str, base: str) -> list[bool]:
        """For each commit of a branch, whether no person had a hand in it."""
        people = self.git_dir.run("log", "--format=%ae %ce", f"{base}..{head}", "--").text
        return [self.own_emails.issuperset(line.split(" ")) for line in people.splitlines()]

    def other_authors(self, head: str, *bases: str) -> tuple[str, ...]:
        """The people among the authors of a branch, as `Name <address>`."""
        log = self.git_dir.run("log", "--format=%ae %an", head, "--not", *bases, "--").text
        authors = (line.partition(" ")[::2] for line in log.splitlines())
        return tuple(
            dict.fromkeys(
                f"{name} <{email}>" for email, name in authors if email not in self.own_emails
            )
        )

    def landed_since(self, head: str, base: str, paths: Sequence[str]) -> str:
        """The messages of the commits that `base` has gained, or of those that touch `paths`."""
        places = (f":(literal){path}" for path in paths[:100])
        return self.git_dir.run("log", "-10", "--format=%B", f"{head}..{base}", "--", *places).text

    def patch_id(self, base: str, head: str) -> str:
        """Names the change that `head` makes, however far `base` has moved on.

        Unlike with `git patch-id`, whitespace counts: in Python or YAML it is meaning.
        """
        patch = self.git_dir.run("diff", "--full-index", f"{base}...{head}", "--").stdout
        return hashlib.sha256(_OWED_TO_THE_BASE.sub(b"", patch)).hexdigest()

    def commit(self, tree: str, parents: tuple[str, ...], message: str) -> str:
        options = (word for parent in parents for word in ("-p", parent))
        commit = self.git_dir.run(
            "commit-tree", *options, tree, stdin=f"{message}\n".encode(), env=self.author.variables
        ).text
        if is_object_id(tree):
            self._trees[commit] = tree
        return commit

    def push(self, commit: str, branch: str, expected: str | None) -> bool:
        """Move `branch` from `expected` (None: it must not exist) to `commit`, unless it moved."""
        with _naming_large_files():
            moved = self.git_dir.push(self.remote, commit, f"refs/heads/{branch}", expected)
        if moved:
            self.pushed[branch] = commit
        return moved

    def force_push(self, commit: str, ref: str) -> None:
        """An empty `commit` deletes the ref."""
        with _naming_large_files():
            self.git_dir.run("push", "-f", self.remote.url, f"{commit}:{ref}", remote=self.remote)


@contextmanager
def _naming_large_files() -> Iterator[None]:
    try:
        yield
    except GitFailed as error:
        if "GH001" not in str(error):
            raise
        paths = re.findall(r"error: .*?File (.+) is (?:[\d.]+ \w+;|too large)", str(error))
        raise FilesTooLarge(str(error), paths) from error
