"""The one way that a job commits to its branch, and gets that commit past GitHub."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

from bot.core.model.jobs.base import TaskSpec
from bot.core.model.results import Cause, Failed
from bot.errors import FactoryError, NotSetUp, Unavailable
from bot.git import GitFailed
from bot.github.client import Refusal
from bot.github.push_rules import NO_FORCE_PUSHES, SIGNATURES, PlannedPush, obstacles
from bot.github.signing import can_sign
from bot.jobs.context import JobContext
from bot.scan.logs import excerpt
from bot.scan.outgoing import TITLE_LIMIT, outgoing_commit
from bot.workspace.clone import FilesTooLarge
from bot.workspace.evidence_store import BRANCH as EVIDENCE_BRANCH
from bot.workspace.force_pushes import Ancestry, footer

log = logging.getLogger(__name__)

PAUSES = tuple(timedelta(seconds=it) for it in (2, 8, 20, 30, 60, 120))

_FORCE_PUSH = re.compile(r"cannot force.push|non-fast-forward", re.IGNORECASE)
_UNSIGNED = re.compile(r"(?:verified|valid) signatures", re.IGNORECASE)
_WORKFLOW_FILE = "refusing to allow"
_FOR_GOOD = re.compile(rf"\bGH0\d\d\b|{_WORKFLOW_FILE}|error: 40[134]\b|Authentication failed")


class NotPushed(FactoryError):
    def __init__(self, cause: Cause, why: str) -> None:
        super().__init__(why)
        self.failure = Failed(cause=cause, detail=excerpt(why))

    @property
    def is_about_a_workflow_file(self) -> bool:
        return _WORKFLOW_FILE in str(self)


@dataclass(frozen=True)
class Draft:
    """A commit that is still to be made. GitHub has its parents, so it alone needs a signature."""

    tree: str
    parents: tuple[str, ...]
    based_on: str  # the newest commit of the base in its history
    subject: str = ""
    body: str = ""
    co_authors: tuple[str, ...] = ()  # people whose commits it takes the place of


class OwnBranch:
    """The branch of a task or a goal, for the length of one job."""

    def __init__(
        self,
        context: JobContext,
        name: str,
        ancestry: Ancestry,
        base_rules: tuple[str, ...] | None = None,
    ) -> None:
        self.name, self.ancestry, self.clone = name, ancestry, context.clone
        self.base_name = ancestry.base_branch
        self.based_on: str | None = None  # of what this job has pushed
        self._context = context
        self.aside = f"refs/factory/unpushed/{name}"
        self._was_told_to_sign = False
        self._base_rules = base_rules
        self._rules_of = cache(context.push_rules)

    @classmethod
    def of_task(cls, context: JobContext, name: str, spec: TaskSpec) -> OwnBranch:
        owner = f"Task #{spec.number}" if spec.number else f"Task {spec.task.id}"
        known = spec.started_from, spec.borrowed
        return cls(
            context, name, Ancestry(context.clone, spec.base_branch, owner, *known), spec.base_rules
        )

    def message(self, draft: Draft) -> str:
        """It ends in the factory's own words, so no line of an agent's can be a trailer."""
        subject = " ".join(draft.subject.split())[:TITLE_LIMIT]
        paragraphs = [
            outgoing_commit(f"{subject}\n\n{draft.body}".strip()),
            footer(self.ancestry.owner, draft.based_on),
        ]
        trailers = [f"Co-authored-by: {author}" for author in draft.co_authors]
        if self._context.config.sign_off:
            trailers.append(self._context.identity.sign_off)
        return "\n\n".join(filter(None, [*paragraphs, "\n".join(trailers)]))

    def commit(self, draft: Draft) -> str:
        return self.clone.commit(draft.tree, draft.parents, self.message(draft))

    def check_rules(self, drafts: list[Draft], *, is_new: bool) -> None:
        """Raise NotSetUp if a rule is sure to refuse a commit like any of `drafts`."""
        self._was_told_to_sign |= any(it.type == SIGNATURES for it in self._rules_of(self.name))
        push = PlannedPush(
            self.name,
            self._context.identity,
            is_new=is_new,
            is_signed=self._must_sign,
            messages=[self.message(it) for it in drafts],
        )
        found = obstacles(self._rules_of(self.name), push)
        binding = [it for it in found if not self._context.may_bypass(it)]
        if binding:
            names = ", ".join(dict.fromkeys(map(str, binding)))
            raise NotSetUp(
                f"No push of mine to `{self.name}` can pass these rules: {names}. Under Settings →"
                f" Rules → Rulesets, exclude `factory/**/*` and `{EVIDENCE_BRANCH}`, or let the"
                " factory's App bypass them."
            )

    @property
    def may_be_rewritten(self) -> bool:
        barring = (it for it in self._rules_of(self.name) if it.type == NO_FORCE_PUSHES)
        return all(map(self._context.may_bypass, barring))

    def check_force_pushes(self, purged: str) -> None:
        """Raise NotSetUp if a rule keeps that commit from being taken off the branch."""
        if not self.may_be_rewritten:
            raise NotSetUp(self._cannot_lose(purged))

    def patiently[T](self, attempt: Callable[[], T]) -> T:
        """Repeat `attempt` through an outage or a refusal that may pass. Raises NotPushed."""
        pauses = iter(PAUSES)
        while True:
            try:
                return attempt()
            except FilesTooLarge:
                raise
            except (GitFailed, Unavailable, Refusal) as error:
                is_lasting = isinstance(error, Refusal) or _FOR_GOOD.search(str(error))
                if is_lasting or not (pause := next(pauses, None)):
                    raise NotPushed(_cause_of(error), str(error)) from error
                log.warning("%s\nTrying again.", error)
                self._context.clock.sleep(pause)

    def push(self, draft: Draft, tip: str | None) -> str | None:
        """Move the branch from `tip` to a commit with the draft's tree. None if it has moved."""
        try:
            head = self.move(self._signed(draft) if self._must_sign else self.commit(draft), tip)
        except GitFailed as refusal:
            if _UNSIGNED.search(str(refusal)) and not self._must_sign and self._can_sign:
                self._was_told_to_sign = True  # by a rule that was not read, or that no list shows
                return self.push(draft, tip)
            if tip and tip not in draft.parents and _FORCE_PUSH.search(str(refusal)):
                return self._push_as_a_merge(draft, tip)
            raise
        if head:
            self.based_on = draft.based_on
        return head

    def move(self, commit: str, tip: str | None) -> str | None:
        """Move the branch from `tip` to `commit`. None if it has moved."""
        if not self._context.still_claimed():
            raise NotPushed(Cause.CRASH, "The job lost its claim, so nothing was pushed.")
        return commit if self.clone.push(commit, self.name, expected=tip) else None

    def set_aside(self, commit: str) -> None:
        """Put it on a ref that is no branch, where no rule applies and no workflow starts."""
        self.clone.force_push(commit, self.aside)

    def clear_aside(self) -> None:
        try:
            self.clone.force_push("", self.aside)
        except GitFailed as error:
            log.warning("%s stays: %s", self.aside, error)

    def _push_as_a_merge(self, draft: Draft, tip: str) -> str | None:
        if purged := self.ancestry.purged(tip, draft.based_on):
            raise NotPushed(Cause.NOT_SET_UP, self._cannot_lose(purged[0]))
        others = tuple(it for it in draft.parents if not self.clone.contains(tip, it))
        if not others and draft.tree == self.clone.tree_of(tip):
            return tip
        return self.push(replace(draft, parents=(tip, *others)), tip)

    def _signed(self, draft: Draft) -> str:
        self.set_aside(self.commit(draft))  # GitHub can sign only a tree that it has
        signed = self._context.sign(draft.tree, draft.parents, self.message(draft))
        if not signed:
            why = "A rule asks for signed commits, and GitHub did not sign the factory's."
            raise NotPushed(Cause.PUSH_REFUSED, why)
        if not self.clone.obtain(signed):
            raise Unavailable("GitHub does not serve the commit that it has signed.")
        self.clear_aside()
        return signed

    def _cannot_lose(self, purged: str) -> str:
        if purged in self.ancestry.borrowed:
            return (
                f"`{self.name}` was started on a blocker's commit {purged[:12]}. Only a force push"
                f" can take that off it, and a rule bars that. Allow force pushes to `{self.name}`,"
                " and set `start_early: false` if you cannot allow them for later tasks."
            )
        return (
            f"A force push took commit {purged[:12]} off `{self.base_name}`, and `{self.name}`"
            " would bring it back. Only a force push can take it off that branch too, and a rule"
            f" bars that. Allow force pushes to `{self.name}`."
        )

    @property
    def _can_sign(self) -> bool:
        return can_sign(self._context.identity)

    @property
    def _must_sign(self) -> bool:
        """For the base's rule too: an unsigned commit blocks even a squash merge."""
        if self._base_rules is None:
            self._base_rules = tuple(it.type for it in self._rules_of(self.base_name))
        return (self._was_told_to_sign or SIGNATURES in self._base_rules) and self._can_sign


def _cause_of(error: FactoryError) -> Cause:
    match error:
        case Unavailable() | GitFailed(is_outage=True):
            return Cause.OUTAGE
        case _:
            return Cause.PUSH_REFUSED
