"""Which changes in a worktree are the agent's, by its files and by what it did in git's index."""

from dataclasses import dataclass, field
from enum import StrEnum

from bot.workspace.baseline import GITIGNORE_RULES, Baseline, folders_above, unignored
from bot.workspace.fingerprints import EXECUTABLE, PLAIN, SYMLINK, Files, is_same
from bot.workspace.staging import Staging
from bot.workspace.submodules import GITLINK, declared_in

GITMODULES = ".gitmodules"


class Why(StrEnum):
    """Why a change is left out, in the words that the agent and people read."""

    BY_PRODUCT = "`setup` or the checks make this, so it is committed only after `git add -f`"
    REWRITTEN_BY_SETUP = "`setup` changes this file, so it is committed only if the agent writes it"
    REWRITTEN_BY_CHECKS = "the checks make this very change on the untouched base"
    TOOL_FOLDER = (
        "a `pyvenv.cfg` or `CACHEDIR.TAG` marks its folder as a tool's. To commit it, name the"
        " folder in `.git/info/exclude` and use `git add -f`"
    )
    FILTER = "`.gitattributes` names Git LFS or another filter for this, which cannot be run here"
    IN_SUBMODULE = "a change inside a submodule belongs to another repository"
    SUBMODULE = "the factory cannot add or move a submodule, or point it at another commit or URL"
    TOO_LARGE = "GitHub refuses a file over 100 MB"
    TOO_MUCH = "GitHub refuses a push over 2 GB, and these were its largest files"


# The agent did not mean these, so people are told and no attempt is lost.
INCIDENTAL = (Why.BY_PRODUCT, Why.REWRITTEN_BY_SETUP, Why.REWRITTEN_BY_CHECKS)


@dataclass
class Changes:
    written: set[str] = field(default_factory=set)  # files whose content is new
    removed: set[str] = field(default_factory=set)
    modes: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, Why] = field(default_factory=dict)

    def leave_out(self, path: str, why: Why, named: str | None = None) -> None:
        self.written.discard(path)
        self.removed.discard(path)
        self.modes.pop(path, None)
        self.left_out.setdefault(named or path, why)


class ChangeFinder:
    """Use it while the worktree is `without_traps`. `exclude` is the room's own exclude file."""

    def __init__(self, baseline: Baseline, staging: Staging, exclude: bytes) -> None:
        self._baseline, self._staging, self._exclude = baseline, staging, exclude
        self._worktree = baseline.worktree
        self._files = Files(self._worktree.path)
        self._unignored = unignored(self._worktree)
        self._changes = Changes()
        entries = self._worktree.entries
        self._submodules = {path for path, entry in entries.items() if entry.mode == GITLINK}

    def find(self) -> Changes:
        tracked = self._worktree.entries.keys()
        for path in tracked - self._submodules:
            self._look_at_tracked(path)
        forced = self._forced()
        for path in (self._unignored | forced) - (tracked - self._submodules):
            self._look_at_untracked(path, forced=path in forced)
        self._name_staged_tool_folders(forced)
        self._leave_out_rewrites()
        self._take_staged_modes()
        self._look_at_submodules()
        return self._changes

    def _look_at_tracked(self, path: str) -> None:
        now, checked_out = self._files.fingerprint(path), self._worktree.files.get(path)
        touched = now != self._baseline.files.get(path)
        # A file that is written anew after `git rm` is meant to be there.
        if path in self._staging.removed and not (touched and path in self._unignored):
            self._changes.removed.add(path)
        elif is_same(now, checked_out):
            return
        elif not touched:  # `git add -A` and `git commit -a` stage it too, so that is no choice
            if path in self._staging.staged:
                self._changes.leave_out(path, Why.REWRITTEN_BY_SETUP)
        elif now is None:
            self._changes.removed.add(path)
        elif checked_out and now.content == checked_out.content:
            self._changes.modes[path] = now.mode
        else:
            self._changes.written.add(path)

    def _look_at_untracked(self, path: str, forced: bool) -> None:
        before = self._baseline.files.get(path)
        by_product = self._baseline.by_products.intersection((path, *folders_above(path)))
        if forced or _around(path, self._submodules & self._staging.removed):
            self._changes.written.add(path)
        elif path in self._worktree.files:
            return  # a submodule tracks it
        elif before and is_same(now := self._files.fingerprint(path), before):
            if now != before:
                self._changes.leave_out(path, Why.BY_PRODUCT)
        elif by_product:
            self._changes.leave_out(path, Why.BY_PRODUCT, named=min(by_product))
        else:
            self._changes.written.add(path)

    def _forced(self) -> set[str]:
        """The new files that were staged although git in the room ignores them."""
        added = self._staging.staged.keys() - self._worktree.entries.keys()
        if not added:
            return set()
        rules = self._worktree.path.with_name("exclude")
        rules.write_bytes(self._exclude)
        options = ("-z", "--others", GITIGNORE_RULES, f"--exclude-from={rules}")
        offered = self._worktree.git("ls-files", *options, index=None)
        return {path for path in added.difference(offered) if self._files.file(path)}

    def _name_staged_tool_folders(self, forced: set[str]) -> None:
        staged = self._staging.staged.keys() - self._worktree.entries.keys() - forced
        for path in staged - self._unignored:
            if self._files.file(path):
                self._changes.leave_out(path, Why.TOOL_FOLDER)

    def _leave_out_rewrites(self) -> None:
        """Files that are just as the checks leave them. If that is all, it is what was asked."""
        changes, rewrites = self._changes, self._baseline.rewrites
        same = {
            path
            for path in changes.written & rewrites.keys()
            if (now := self._files.fingerprint(path)) and now.content[1] == rewrites[path]
        }
        if changes.written - same or changes.removed:
            for path in same:
                changes.leave_out(path, Why.REWRITTEN_BY_CHECKS)

    def _take_staged_modes(self) -> None:
        """`git update-index --chmod` leaves the file as it is."""
        for path, entry in self._staging.staged.items():
            before = self._baseline.index.get(path)
            if {entry.mode, before.mode if before else PLAIN} != {PLAIN, EXECUTABLE}:
                continue
            stays = path in self._changes.written or path in self._worktree.entries
            if stays and (now := self._files.fingerprint(path)) and now.mode != SYMLINK:
                self._changes.modes[path] = entry.mode

    def _look_at_submodules(self) -> None:
        changes = self._changes
        links = {path for path, entry in self._staging.staged.items() if entry.mode == GITLINK}
        # Any other new link is a nested repository, whose files count as plain ones.
        added = (links & self._declared().keys()) - self._submodules if links else set()
        gone = {
            path
            for path in self._submodules
            if path in self._staging.removed or not self._files.is_folder(path)
        }
        refused = added | (links & self._submodules)
        if added:  # it may be one that was moved, and half of that must not land
            refused |= gone | {GITMODULES}
        if GITMODULES in changes.written and self._names_a_new_url():
            refused.add(GITMODULES)  # the runner would fetch from there, whatever `network` allows
        changes.removed |= gone
        for path in refused:
            changes.leave_out(path, Why.SUBMODULE)

        their_files = self._worktree.files.keys() - self._worktree.entries.keys()
        for path in changes.written | set(filter(self._was_edited, their_files)):
            if submodule := _around(path, refused):
                changes.leave_out(path, Why.SUBMODULE, named=submodule)
            elif _around(path, self._submodules - gone):
                changes.leave_out(path, Why.IN_SUBMODULE)

    def _was_edited(self, path: str) -> bool:
        now = self._files.fingerprint(path)
        earlier = (self._baseline.files.get(path), self._worktree.files[path])
        return not any(is_same(now, it) for it in earlier)

    def _names_a_new_url(self) -> bool:
        commit = self._worktree.checked_out
        before = declared_in(commit.git_dir, f"{commit.treeish}:{GITMODULES}")
        return any(
            settings.get("url") != before.get(path, {}).get("url")
            for path, settings in self._declared().items()
        )

    def _declared(self) -> dict[str, dict[str, str]]:
        """What `.gitmodules` says now, by path."""
        git_dir, text = self._worktree.checked_out.git_dir, self._files.read(GITMODULES) or b""
        blob = git_dir.run("hash-object", "-w", "--stdin", stdin=text).text
        return declared_in(git_dir, blob)


def _around(path: str, folders: set[str]) -> str | None:
    """The one of `folders` that `path` lies in."""
    return next((it[:-1] for it in folders_above(path) if it[:-1] in folders), None)
