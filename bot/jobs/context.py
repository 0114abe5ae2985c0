"""Everything that a job works with. The runner builds it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bot.agents.engines import Engine
from bot.agents.model import Model
from bot.clock import Clock, SystemClock
from bot.config import Config, EngineName
from bot.core.model.brief import Attachment, Document
from bot.core.model.checks import CheckRun
from bot.github.identity import ACTIONS, Identity
from bot.github.push_rules import PushRule
from bot.images import Image
from bot.workspace.checks import Watch, log_run
from bot.workspace.clone import Clone
from bot.workspace.evidence_store import EvidenceStore
from bot.workspace.gateway import Gateway
from bot.workspace.room import OpenRoom
from bot.workspace.tree import Tree
from bot.workspace.warm_start import WarmStart

PASSING_OUTPUT = 1_500  # characters


@dataclass(frozen=True, kw_only=True)
class CheckContext:
    """The part that runs `setup` and the checks. It needs no model key and no GitHub."""

    config: Config
    clone: Clone
    gateway: Gateway
    open_room: OpenRoom
    warm_start: WarmStart
    watch: Watch = log_run

    def keeping_outputs(self) -> tuple[Self, Mapping[str, CheckRun]]:
        """A context that notes each command's last run, with the end of its output if it passed.

        That is for agents. It would swell the ledger, so results do not have it.
        """
        runs: dict[str, CheckRun] = {}

        def watch(run: CheckRun) -> None:
            self.watch(run)
            end = run.model_copy(update={"log": run.log[-PASSING_OUTPUT:]})
            runs[run.command] = end if run.passed else run

        return replace(self, watch=watch), runs


@dataclass(frozen=True, kw_only=True)
class JobContext(CheckContext):
    model: Model
    engine: Callable[[EngineName | None], Engine]  # called only by a job that needs the dev program
    still_claimed: Callable[[], bool]
    ci_log: Callable[[int], str]  # takes the id of an Actions job
    issue: Callable[[int], Document]
    evidence: EvidenceStore
    clock: Clock = field(default_factory=SystemClock)
    identity: Identity = ACTIONS
    # The defaults are those of a plain git remote, which has no CI or rules, and signs nothing.
    has_ci: bool = False
    images: Callable[[Sequence[Attachment]], tuple[Image, ...]] = lambda attachments: ()
    unseen_images: Mapping[str, str] = field(default_factory=dict)  # that `images` could not fetch
    push_rules: Callable[[str], tuple[PushRule, ...]] = lambda branch: ()
    may_bypass: Callable[[PushRule], bool] = lambda rule: False
    sign: Callable[[str, Sequence[str], str], str | None] = lambda tree, parents, message: None

    def tree_of(self, branch: str) -> Tree:
        return Tree(self.clone.git_dir, self.clone.fetch_with_base(branch, branch)[1])
