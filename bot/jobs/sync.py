"""The sync job: keep a goal's branch current with the default branch."""

from dataclasses import dataclass

from bot.core.model.checks import Blame, Candidate, CheckResult, MergeCheck
from bot.core.model.jobs.sync import Synced, SyncSpec
from bot.core.model.results import Failed
from bot.errors import FactoryError, NotSetUp
from bot.jobs import candidates
from bot.jobs.context import JobContext
from bot.jobs.conventions import Conventions
from bot.jobs.pushing import Draft, NotPushed, OwnBranch
from bot.workspace.force_pushes import Ancestry, replay


def sync(spec: SyncSpec, context: JobContext) -> Synced | Failed:
    clone = context.clone
    tip, default = clone.fetch_with_base(spec.branch, spec.base_branch)
    # A sync that could not merge counts as the last one too, so the branch may lack that commit.
    known = spec.absorbed or spec.last_synced or default
    if not clone.obtain(known):
        known = default
    elif tip and not spec.absorbed:
        known = clone.merge_base(tip, known) or default
    ancestry = Ancestry(clone, spec.base_branch, f"Branch {spec.branch}", known)
    try:
        return _Sync(spec, context, OwnBranch(context, spec.branch, ancestry), tip, default).run()
    except NotPushed as refusal:
        return refusal.failure


@dataclass(frozen=True)
class _Sync:
    spec: SyncSpec
    context: JobContext
    branch: OwnBranch
    tip: str | None  # None: the branch is not there yet
    default: str

    def run(self) -> Synced:
        clone, default, absorbed = self.context.clone, self.default, self.spec.absorbed
        head, absorbing = self.tip or default, None
        if absorbed and not clone.contains(head, absorbed):
            absorbing = self._draft(clone.tree_of(head), (head, absorbed), absorbed)
            head = self.branch.commit(absorbing)
        if purged := self.branch.ancestry.purged(head, default):
            return self._replay(head, purged)
        fork = self.branch.ancestry.fork(head, default)
        if fork == head:
            if self.tip != default:
                self._push(default)
            return Synced(commit=default)
        result = Synced(commit=default)
        if fork != default:
            tree, result = self._merge(head)
            if tree:  # the default branch holds what was absorbed
                self._push(self._draft(tree, (self.tip or default, default), default))
                return result
        if absorbing:
            self._push(absorbing)
        return result

    def _merge(self, head: str) -> tuple[str | None, Synced]:
        """The merged tree if the branch is to have it, and what to report."""
        clone, default = self.context.clone, self.default
        merge = clone.merge(default, head)  # as the candidate is: with a union, the order matters
        trouble = MergeCheck(
            base_tree=clone.tree_of(default),
            base_commit=default,
            head=head,
            tree=None,
            conflicts=merge.conflicts,
        )
        if not merge.clean:
            return None, Synced(commit=default, trouble=trouble)
        checks, runs = self._check(head)
        if not checks.failures:
            return merge.tree, Synced(commit=default, checks=checks)
        if candidates.overall_blame(runs) is Blame.BASE:  # it is taken in once it has moved on
            return None, Synced(commit=default, checks=checks)
        trouble = trouble.model_copy(update={"tree": merge.tree, "runs": runs})
        return None, Synced(commit=default, trouble=trouble, checks=checks)

    def _replay(self, head: str, purged: tuple[str, ...]) -> Synced:
        """No task could mend a misfit here: it would land on the history that has to go."""
        clone, default = self.context.clone, self.default
        merge = replay(clone, head, default, purged)
        if not merge.clean:
            raise self._misfit(purged[0], f"it conflicts in {', '.join(merge.conflicts)}")
        if merge.tree == clone.tree_of(default):
            return Synced(commit=default, replayed=self._push(default))
        draft = self._draft(merge.tree, (default,), default)
        checks, runs = self._check(self.branch.commit(draft))
        if checks.failures and candidates.overall_blame(runs) is not Blame.BASE:
            raise self._misfit(purged[0], f"`{checks.failures[0].command}` fails")
        return Synced(commit=default, checks=checks, replayed=self._push(draft))

    def _check(self, head: str) -> tuple[CheckResult, candidates.Runs]:
        """The result for `head` merged with the default branch, and its runs with their blame."""
        spec, context, default = self.spec, self.context, self.default
        candidate = Candidate(base=default, heads=(head,))
        checks = candidates.check(candidate, spec.environment, context, spec.green_trees)
        if not checks.failures:
            return checks, checks.runs
        alone = candidates.run_once(Candidate(base=default), spec.environment, context)
        return checks, candidates.blamed_on_the_base(checks.runs, alone)

    def _draft(self, tree: str, parents: tuple[str, ...], based_on: str) -> Draft:
        name = self.spec.base_branch
        subject = f"Merge {name}" if len(parents) > 1 else f"Replay the goal's work on {name}"
        if Conventions(self.context.config, self.context.clone, based_on).has_conventional_titles:
            subject = f"chore: {subject[0].lower()}{subject[1:]}"
        return Draft(tree, parents, based_on, subject)

    def _push(self, what: Draft | str) -> str:
        """Push a new commit, or one that GitHub has."""
        branch, tip = self.branch, self.tip
        head = branch.patiently(
            lambda: branch.push(what, tip) if isinstance(what, Draft) else branch.move(what, tip)
        )
        if not head:
            raise FactoryError(f"`{branch.name}` moved while it was being brought up to date.")
        return head

    def _misfit(self, purged: str, why: str) -> NotSetUp:
        base, branch = self.spec.base_branch, self.spec.branch
        return NotSetUp(
            f"A force push took commit {purged[:12]} off `{base}`, and `{branch}` would bring it"
            f" back. The goal's own work does not fit the new `{base}`: {why}. On that branch, run"
            f" `git rebase --onto origin/{base} {purged[:12]}`, mend it, and force-push."
        )
