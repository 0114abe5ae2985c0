"""Whether a goal's environment is proven on its base, and who can change it."""

from dataclasses import dataclass

from bot.config import KeyLines
from bot.core.derive.views import GoalView
from bot.core.model.brief import PM_AGENT, Decision
from bot.core.model.checks import CheckResult, CheckRun
from bot.core.model.environment import PROPOSABLE_KEYS
from bot.core.model.snapshot import Base
from bot.core.model.waits import Reason, Wait


@dataclass(frozen=True)
class ProofView:
    goal: GoalView

    @property
    def base(self) -> Base:
        """The default branch stands in for a goal's branch that is still to be made."""
        return self.goal.base if self.goal.base.commit else self.goal.world.snapshot.base

    @property
    def result(self) -> CheckResult | None:
        """The goal's latest, unless the environment has changed since. The base may have moved."""
        goal = self.goal
        return goal.world.ledger.check_result(goal.record.proof.tree, goal.environment_id)

    @property
    def of_todays_base(self) -> CheckResult | None:
        """Another goal's counts only if it is green: the cause of a failure may have passed."""
        proof = self.goal.record.proof
        known = self.goal.world.ledger.check_result(self.base.tree, self.goal.environment_id)
        if proof.is_due_again or (known and known.failures and known.tree != proof.tree):
            return None
        return known

    @property
    def green_trees(self) -> tuple[str, ...]:
        """Those on which every check of today's environment has passed."""
        environment, checks = self.goal.environment_id, len(self.goal.environment.checks)
        return tuple(
            result.tree
            for result in self.goal.world.ledger.checks.values()
            if result.environment_id == environment
            and not result.failures
            and len(result.runs) == checks  # a new project's base has none
        )

    @property
    def failures(self) -> tuple[CheckRun, ...]:
        result = self.result
        return result.failures if result else ()

    @property
    def is_wanted(self) -> bool:
        has_moved = self.goal.record.proof.tree != self.base.tree
        return self._is_missing or (has_moved and self.holds_the_goal)

    @property
    def _is_missing(self) -> bool:
        goal, environment = self.goal, self.goal.environment
        if goal.is_built or goal.record.pushes_to:
            return False
        if goal.wants_a_plan and goal.world.config.checks is None:
            return False  # the PM agent is about to propose them
        if self.new_decisions:
            return True
        if not (environment.setup or environment.checks):
            return False
        return self.result is None or goal.record.proof.is_due_again

    @property
    def holds_the_goal(self) -> bool:
        """A planned goal starts no task on a base that fails. A plan of one's own does."""
        goal, record = self.goal, self.goal.record
        if not (record.prd and self.failures) or record.proof.failure_accepted:
            return False
        all_started = goal.is_published and all(task.has_started for task in goal.tasks)
        return not (self.is_to_be_mended or goal.wants_a_plan or all_started)

    @property
    def lets_work_go_on(self) -> bool:
        return not self._is_missing

    @property
    def lets_work_start(self) -> bool:
        return self.lets_work_go_on and not self.holds_the_goal

    @property
    def is_to_be_mended(self) -> bool:
        """The goal is to make the checks pass, so their failure is its first task's to answer."""
        prd = self.goal.record.prd
        if self.goal.record.pushes_to:  # only commits that pass are pushed to a person's branch
            return True
        return bool(prd and prd.mends_checks and self.failures and not self.goal.has_landed)

    @property
    def excused_commands(self) -> tuple[str, ...]:
        """Those that fail on today's base, and that the goal is not meant to mend."""
        result = self.of_todays_base
        if not result or self.is_to_be_mended:
            return ()
        return tuple(run.command for run in result.failures)

    @property
    def is_proposed(self) -> bool:
        """Some of the environment comes from the PM agent, not from the config."""
        environment = self.goal.environment
        return any(getattr(environment, key) for key in self._unconfigured)

    @property
    def is_the_pms(self) -> bool:
        """It was proposed, and there is a PRD in which the PM agent can propose another."""
        return self.goal.record.prd is not None and self.is_proposed and not self.goal.wants_a_plan

    @property
    def wants_the_pm(self) -> bool:
        """It mends a proposal that fails its first proof, and follows what has been decided."""
        if not (self.is_the_pms and self.is_wanted):
            return False
        return bool(self.new_decisions) or not self.goal.record.proof.proposal_tried

    @property
    def new_decisions(self) -> tuple[Decision, ...]:
        """Those that may ask for another environment, and that the PM agent has not weighed."""
        record = self.goal.record
        new = record.decisions[record.proof.decisions_weighed :]
        if not new or not self.is_the_pms:
            return ()
        by_the_pm = bool(self.changeable_by_agents)
        return tuple(it for it in new if it.is_a_persons or (by_the_pm and it.by == PM_AGENT))

    @property
    def changeable(self) -> tuple[str, ...]:
        by_a_person = any(it.is_a_persons for it in self.new_decisions)
        if self.goal.record.proof.proposal_tried and not by_a_person:
            return self.changeable_by_agents
        return self._unconfigured

    @property
    def changeable_by_agents(self) -> tuple[str, ...]:
        """Once work is under way: not the checks that it must pass, nor what a person approved."""
        if not self.is_the_pms or self.goal.world.config.approve_plan:
            return ()
        return tuple(key for key in self._unconfigured if key != "checks")

    @property
    def wait(self) -> Wait:
        return self.wait_for(Reason.BASE_FAILS, self.failures)

    def wait_for(self, reason: Reason, failures: tuple[CheckRun, ...]) -> Wait:
        return Wait(
            reason=reason,
            who=self.goal.record.owner,
            detail=", ".join(run.command for run in failures),
            failures=failures,
            config_lines=self.config_lines_of(failures),
        )

    def config_lines_of(self, failures: tuple[CheckRun, ...]) -> tuple[KeyLines, ...]:
        checks = self.goal.environment.checks
        keys = {"checks" if run.command in checks else "setup" for run in failures}
        return tuple(it for it in self.goal.world.snapshot.config_lines if it.key in keys)

    @property
    def _unconfigured(self) -> tuple[str, ...]:
        config = self.goal.world.config
        return tuple(key for key in PROPOSABLE_KEYS if getattr(config, key) is None)
