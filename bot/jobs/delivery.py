"""Get an agent's work onto its branch, whatever happened to that and to the base meanwhile."""

import logging
from dataclasses import dataclass, replace

from bot.core.model.results import Cause, UnpushedWork
from bot.git import GitFailed
from bot.jobs.ground import Ground, NoGround
from bot.jobs.pushing import Draft, NotPushed, OwnBranch
from bot.jobs.screening import WORKFLOWS
from bot.workspace.force_pushes import replay

log = logging.getLogger(__name__)

MAX_RACES = 3  # a push to either branch may come between the fetch and ours


@dataclass
class Delivery:
    branch: OwnBranch
    draft: Draft
    tip: str | None  # the one that `draft` takes in; None: the branch is not there yet
    built_on: tuple[str, ...] = ()  # the heads of blockers that `draft` holds
    is_carried_over: bool = False  # they have landed, and it has been taken off them
    needs_the_agent: bool = False  # a conflict keeps the work from being pushed
    whereabouts: str = ""  # of work that was kept, for a person
    _conflicts_with_the_base: bool = False

    def push(self) -> str:
        """The branch's new tip. Raises NotPushed."""
        for races_left in reversed(range(MAX_RACES)):
            try:
                if head := self.branch.patiently(self._try):
                    return head
            except NotPushed as refusal:
                if not refusal.is_about_a_workflow_file:
                    raise
                if not races_left:
                    self.needs_the_agent = self._conflicts_with_the_base
                    raise
        raise self._moved()

    def keep(self) -> UnpushedWork:
        """If GitHub will not keep the work either, only this runner has it."""
        branch = self.branch
        commit = branch.commit(self.draft)
        try:
            branch.set_aside(commit)
            self.whereabouts = f"The work is kept. To see it: git fetch origin {branch.aside}"
        except GitFailed as error:
            log.warning("The work could not be set aside: %s", error)
        return UnpushedWork(commit=commit, tip=self.tip, based_on=self.draft.based_on)

    def _moved(self) -> NotPushed:
        why = f"`{self.branch.name}` moved while the agent worked, so nothing was pushed."
        return NotPushed(Cause.CRASH, why)

    def _try(self) -> str | None:
        branch, clone = self.branch, self.branch.clone
        tips = clone.fetch_all(branch.name, branch.base_name)
        tip = tips.get(branch.name)
        if tip and tip != self.tip:
            if clone.tree_of(tip) == self.draft.tree:  # an earlier push whose answer was lost
                clone.pushed[branch.name] = tip
                return tip
            self.draft = self._with_the_push(tip)
        self.tip = tip
        if base := tips.get(branch.base_name):  # it may have been renamed meanwhile
            self.draft = self._fit_for(base)
        return branch.push(self.draft, tip)

    def _with_the_push(self, theirs: str) -> Draft:
        """What a person has pushed meanwhile is merged, never overwritten."""
        clone, draft = self.branch.clone, self.draft
        ours = clone.superseding(self.branch.commit(draft), (self.tip,) if self.tip else ())
        merge = clone.merge(theirs, ours)
        if not merge.clean:
            self.needs_the_agent = True
            raise self._moved()
        others = (it for it in draft.parents if it != self.tip and not clone.contains(theirs, it))
        return replace(draft, tree=merge.tree, parents=(theirs, *others))

    def _fit_for(self, base: str) -> Draft:
        """The draft without what a force push took off `base`, and with its workflow files.

        GitHub refuses a push with older ones. A conflict is left for the review to find.
        """
        clone, draft = self.branch.clone, self.draft
        if draft.parents == (base,):
            return draft
        head = self.branch.commit(draft)
        changed = clone.changed_paths(draft.based_on, base)
        workflows = {path for path in changed if path.startswith(WORKFLOWS)}
        if self.built_on and not self.is_carried_over:
            return self._on_todays_ground(head, base, workflows) or self._with_workflows(
                workflows, base
            )
        parents: tuple[str, ...] = ()
        if purged := self.branch.ancestry.purged(head, base):
            merge = replay(clone, head, base, purged)
        elif workflows:
            merge = clone.merge(base, head)
            parents = () if all(clone.which_are_ours(head, base)) else draft.parents
        else:
            return draft
        self._conflicts_with_the_base = not merge.clean
        if merge.clean:
            return replace(draft, tree=merge.tree, parents=(*parents, base), based_on=base)
        if not all(clone.which_are_ours(head, draft.based_on)):  # a person's change to one stays
            workflows -= {*clone.changed_paths(draft.based_on, draft.tree)}
        return self._with_workflows(workflows, base)

    def _with_workflows(self, paths: set[str], base: str) -> Draft:
        if not paths:
            return self.draft
        return replace(self.draft, tree=self.branch.clone.restored(self.draft.tree, paths, base))

    def _on_todays_ground(self, head: str, base: str, workflows: set[str]) -> Draft | None:
        """Most blockers have landed when the agent ends, and then no replay job is needed."""
        clone = self.branch.clone
        have_landed = all(clone.has_the_change_of(base, it) for it in self.built_on)
        if not (have_landed or workflows):
            return None
        try:
            ground = Ground.of(clone, base, () if have_landed else self.built_on)
        except NoGround:
            return None
        merge = replay(clone, head, ground.commit, self.branch.ancestry.purged(head, ground.commit))
        if not merge.clean or merge.tree == clone.tree_of(ground.commit):
            return None
        self.is_carried_over = have_landed
        return replace(self.draft, tree=merge.tree, parents=ground.parents, based_on=base)
