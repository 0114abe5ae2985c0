"""The prove job: run `setup` and the checks on the untouched base, before anything is built."""

import logging
import time
from dataclasses import dataclass, field, replace

from bot.agents.environment import MAX_TRIES, MendedEnvironment, TryEnvironment, mend_environment
from bot.core.model.checks import Candidate, CheckResult, CheckRun
from bot.core.model.environment import Environment, environment_id
from bot.core.model.jobs.prove import Proved, ProveSpec
from bot.errors import BadInput, FactoryError, NotSetUp, OutOfBudget, Unavailable
from bot.jobs import candidates
from bot.jobs.context import JobContext
from bot.scan.logs import excerpt
from bot.workspace.rooms import require_room, require_what_the_config_names
from bot.workspace.tree import Tree

log = logging.getLogger(__name__)

TRIES_START_WITHIN_SECONDS = 40 * 60
PASSING_LOG_CHARACTERS = 1_200


def prove(spec: ProveSpec, context: JobContext) -> Proved:
    base = _Base(spec, context, context.tree_of(spec.base_branch))
    environment, why_changed = spec.environment, ""
    if spec.changeable:
        # After these two, a room that does not open is the proposal's fault.
        require_room(context.config)
        require_what_the_config_names(context.config, context.gateway)
        failure = base.failure_of(environment)
        if (failure or spec.new_decisions) and (mended := _ask_the_pm(base, failure)):
            environment, why_changed = base.environment_from(mended), mended.grounds
    return Proved(
        on_the_base=base.result_of(environment), environment=environment, why_changed=why_changed
    )


@dataclass
class _Base:
    """The base commit, and how each environment has fared on it."""

    spec: ProveSpec
    context: JobContext
    tree: Tree
    results: dict[Environment, CheckResult] = field(default_factory=dict)
    tries: int = 0
    first_try_at: float | None = None

    def result_of(self, environment: Environment) -> CheckResult:
        if environment not in self.results:
            self.results[environment] = self._prove(environment)
        return self.results[environment]

    def _prove(self, environment: Environment) -> CheckResult:
        commit, known = self.tree.treeish, self.spec.known
        untested = CheckResult(
            tree=self.context.clone.tree_of(commit),
            environment_id=environment_id(environment, self.context.config),
        )
        if known and (known.tree, known.environment_id) == (untested.tree, untested.environment_id):
            return known
        if candidates.is_new_project(self.tree):
            return untested
        return candidates.run_twice_if_red(Candidate(base=commit), environment, self.context)

    def failure_of(self, environment: Environment) -> str:
        """What goes wrong with them, or nothing."""
        try:
            return _told(self.result_of(environment).failures)
        except NotSetUp as error:  # there is no such image, or no such package
            return str(error)

    def environment_from(self, proposal: TryEnvironment) -> Environment:
        """As the goal will have them, once the proposal is in its PRD."""
        spec = self.spec
        changes = {
            key: getattr(proposal, key) or getattr(spec.remembered, key) for key in spec.changeable
        }
        return spec.environment.model_copy(update=changes)

    def try_out(self, proposal: TryEnvironment) -> str:
        """The output of each command. Raises BadInput, with words meant for the model."""
        self.first_try_at = self.first_try_at or time.monotonic()
        late = time.monotonic() > self.first_try_at + TRIES_START_WITHIN_SECONDS
        if self.tries >= MAX_TRIES or late:
            raise BadInput("There is no try left. Give the best environment that you have found.")
        self.tries += 1
        environment = self.environment_from(proposal)
        seen: list[CheckRun] = []
        result = candidates.run_once(
            Candidate(base=self.tree.treeish), environment, replace(self.context, watch=seen.append)
        )
        if not candidates.is_new_project(self.tree):
            self.results[environment] = result
        kept = [
            key for key, value in proposal if value and value != getattr(environment, key, value)
        ]
        notice = f"You cannot change {' or '.join(kept)}, so that ran as it is.\n\n" if kept else ""
        return notice + _told(tuple(seen))

    def problems_of(self, proposal: MendedEnvironment) -> list[str]:
        """A failure that the model has seen is no problem: it may be the code's own."""
        environment = self.environment_from(proposal)
        if self.spec.environment.checks and not environment.checks:
            return ["It has no checks, so nothing would show that work is safe to merge."]
        if environment in self.results or not (failure := self.failure_of(environment)):
            return []
        return [f"You did not try it, and it fails:\n{failure}"]


def _ask_the_pm(base: _Base, failure: str) -> MendedEnvironment | None:
    """None if it gives nothing of use. A person then hears of the failure as it is."""
    try:
        return mend_environment(
            base.context.model,
            base.context.config,
            base.spec,
            base.tree,
            failure=failure,
            is_new_project=candidates.is_new_project(base.tree),
            try_it=base.try_out,
            problems_of=base.problems_of,
        )
    except NotSetUp, OutOfBudget, Unavailable:
        raise
    except FactoryError as error:
        log.warning("The PM agent could not mend the environment: %s", error)
        return None


def _told(runs: tuple[CheckRun, ...]) -> str:
    return "\n\n".join(
        f"$ {run.command}\n{excerpt(run.log, PASSING_LOG_CHARACTERS) if run.passed else run.log}"
        for run in runs
    )
