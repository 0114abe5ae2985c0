"""Find what a force push took off a base, and carry a branch over to that base without it."""

import re
from dataclasses import dataclass, replace

from bot.errors import NotSetUp
from bot.git import NO_ACCOUNT
from bot.workspace.clone import Clone, Merge

_BASED_ON = ", based on "


def footer(owner: str, base: str) -> str:
    """Ends a commit's message. The ledger knows the base too, unless a job died after its push."""
    return f"{owner}{_BASED_ON}{base}."


@dataclass(frozen=True)
class _Commit:
    id: str
    parents: list[str]
    author: str
    message: str


@dataclass(frozen=True)
class Ancestry:
    """What tells a branch's own commits from those that it has from its base."""

    clone: Clone
    base_branch: str
    owner: str  # as the footers of its commits name it
    taken_in: str | None  # the last commit of the base that it is known to have
    borrowed: tuple[str, ...] = ()  # heads of other tasks that it has been built on

    def purged(self, head: str, base: str) -> tuple[str, ...]:
        """Commits that `head` took from its base or its blockers, and that `base` lacks."""
        commits = self._commits(head, base)
        named = {it for commit in commits.values() for it in self._bases_named_by(commit)}
        named.update(self.borrowed)
        if self.borrowed:  # a person's rebase gives them new ids
            named.update(it.id for it in commits.values() if self._is_another_tasks(it))
        if self.taken_in:
            named.add(self.taken_in)
        else:
            named.update(_start_under_release_1(head, commits))
        return tuple(it for it in commits if it in named)

    def fork(self, head: str, base: str) -> str:
        """The newest commit of `base` that `head` has."""
        if found := self.clone.merge_base(head, base):
            return found
        raise NotSetUp(
            f"`{self.base_branch}` has no history in common with commit {head[:12]}, and I cannot"
            f" tell which changes are the branch's own. Rebase it onto `{self.base_branch}`."
        )

    def _commits(self, head: str, base: str) -> dict[str, _Commit]:
        if head == base:
            return {}
        log = self.clone.git_dir.run("log", "-z", "--format=%H %P%n%ae%n%B", head, f"^{base}", "--")
        commits = {}
        for entry in log.text.split("\0")[:-1]:
            ids, author, message = entry.split("\n", 2)
            id_, *parents = ids.split()
            commits[id_] = _Commit(id_, parents, author, message)
        return commits

    def _is_another_tasks(self, commit: _Commit) -> bool:
        owners = re.findall(rf"^(Task #\d+){_BASED_ON}\w+\.$", commit.message, re.MULTILINE)
        return bool(owners) and owners[-1] != self.owner

    def _bases_named_by(self, commit: _Commit) -> list[str]:
        """By the factory's footer, or by the subject of "Update branch" and of git's merges."""
        name = re.escape(self.base_branch)
        spellings = rf"{name}|branch '{name}'|remote-tracking branch 'origin/{name}'"
        is_merge = re.match(rf"Merge (?:{spellings})(?: into |$)", commit.message, re.MULTILINE)
        named = commit.parents[1:2] if is_merge else []
        ours = rf"^{re.escape(self.owner)}{_BASED_ON}(\w+)\.$"
        return named + re.findall(ours, commit.message, re.MULTILINE)[-1:]


def replay(clone: Clone, head: str, base: str, purged: tuple[str, ...]) -> Merge:
    """Only what `head` changes itself, on `base`. In a conflict, `head` is the first side.

    A file that the force push removed stays away, even if `head` has changed it.
    """
    stand_in = clone.superseding(base, purged)
    merge = clone.merge(head, stand_in)
    if merge.needs_attributes and _brings_lines_back(clone, merge.tree, base, purged):
        merge = clone.merge_as_github_does(head, stand_in)
    if merge.clean:
        return merge
    removed = {path for commit in purged for path in clone.removed_paths(commit, base)}
    return replace(merge, tree=clone.restored(merge.tree, removed & {*merge.conflicts}, base))


def _brings_lines_back(clone: Clone, tree: str, base: str, purged: tuple[str, ...]) -> bool:
    """`merge=union` settles a conflict by keeping both sides, also the lines that were to go."""
    added = set(clone.added_text(base, tree).split("\n"))
    gone = {line for commit in purged for line in clone.added_text(base, commit).split("\n")}
    return any(line.strip() and not line.startswith("++ ") for line in added & gone)


def _start_under_release_1(head: str, commits: dict[str, _Commit]) -> list[str]:
    """It kept no base, but its first commit on a branch was made right on top of one."""
    start: list[str] = []
    while commit := commits.get(head):
        head = next(iter(commit.parents), "")
        is_old = commit.author == NO_ACCOUNT.email and _BASED_ON not in commit.message
        if is_old and len(commit.parents) == 1:
            start = [head]
    return start
