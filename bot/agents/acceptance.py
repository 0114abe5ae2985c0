"""The PM agent at the end of a goal: does what was asked for work?"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Literal

from bot.agents.model import InvalidReply, Model, Query, ask_with_one_correction
from bot.agents.planning_replies import Draft
from bot.agents.prompts import render
from bot.agents.room_tools import Limits
from bot.agents.task import problems_with
from bot.agents.tools import tools_for
from bot.config import Config
from bot.core.model.browser_steps import BrowserStep
from bot.core.model.checks import CheckRun
from bot.core.model.evidence import Evidence
from bot.core.model.jobs.accept import AcceptSpec, RequirementVerdict
from bot.core.model.scenario import Recheck
from bot.frozen import Frozen
from bot.plans.model import HowToRun
from bot.workspace.tree import Tree

LIMITS = Limits(calls=50, minutes=30, usd=5)
MAX_SCRIPT_LENGTH = 2_000
MIN_TELLING_SCRIPT = 40  # characters; a shorter one is a plain command, which any story may name

_TRACING = re.compile(r"\bset\s+(?:[-+]\w+\s+)*(?:-\w*[xv]|xtrace|verbose)")


# Requirements go by number, so that the model cannot reword one.
class Holding(Frozen):
    number: int
    evidence: str
    cites: tuple[str, ...] = ()
    tasks: tuple[int, ...]
    outcome: Literal["met", "missing", "dropped"]
    script: str = ""
    browser_steps: tuple[BrowserStep, ...] = ()

    @property
    def flaw(self) -> str | None:
        """Why its script cannot be kept."""
        if len(self.script) + sum(len(str(it)) for it in self.browser_steps) > MAX_SCRIPT_LENGTH:
            return "its script is too long."
        if _TRACING.search(self.script):
            return "its script prints its own lines, which a dev agent must never see."
        return None


class Breakage(Frozen):
    number: int
    reason: str
    was_meant: bool
    by_another_goal: bool = False


class Acceptance(Frozen):
    requirements: tuple[Holding, ...]
    broken: tuple[Breakage, ...] = ()
    follow_ups: tuple[Draft, ...]
    left_out: tuple[str, ...] = ()
    how_to_run: HowToRun | None = None


def hold_against_prd(
    model: Model,
    config: Config,
    spec: AcceptSpec,
    runs: tuple[CheckRun, ...],
    tree: Tree,
    *,
    broken: Sequence[tuple[Recheck, Evidence]] = (),
    lapses_of: Callable[[Acceptance], list[str]] = lambda reply: [],
) -> Acceptance:
    """Raises InvalidReply if the second reply is no use either. A lapse earns only a correction."""
    requirements = dict(enumerate(spec.prd.requirements, 1))

    def problems(reply: Acceptance) -> list[str]:
        found = (
            problems_with(reply.follow_ups, (), config.max_stories)
            if reply.follow_ups and spec.may_follow_up
            else []
        )
        if sorted(it.number for it in reply.requirements) != list(requirements):
            found.append(f"Each requirement from 1 to {len(requirements)} needs exactly one entry.")
        return found

    prompt = render(
        "accept.user",
        **dict(spec),
        requirements=requirements,
        runs=runs,
        broken=broken,
        most=config.max_stories,
    )
    system = render("accept.system", has_room=config.review == "model", most=MAX_SCRIPT_LENGTH)
    query = Query(Acceptance, config.model_for("pm"), system, prompt, tools_for(tree))
    reply = ask_with_one_correction(
        model, query, problems, lapses_of=lambda it: _lapses(it, spec) + lapses_of(it)
    )
    if remaining := problems(reply):
        raise InvalidReply(remaining)
    in_order = tuple(sorted(reply.requirements, key=lambda it: it.number))
    return _without_scripts(reply.model_copy(update={"requirements": in_order}), spec)


def verdict_of(holding: Holding, spec: AcceptSpec) -> RequirementVerdict:
    """As the model has it, with nothing proven yet."""
    is_dropped_unasked = holding.outcome == "dropped" and not _may_drop(spec)
    return RequirementVerdict(
        requirement=spec.prd.requirements[holding.number - 1],
        outcome="missing" if is_dropped_unasked else holding.outcome,
        evidence=holding.evidence,
        tasks=holding.tasks,
    )


def _without_scripts(reply: Acceptance, spec: AcceptSpec) -> Acceptance:
    """Take scripts out of all that a dev agent will read, since it could build to fit them."""
    own = [it.script for it in reply.requirements]
    scripts = [it.strip() for it in (*own, *(it.script.commands for it in spec.scenarios))]
    text = reply.model_dump_json()
    for script in scripts:
        if len(script) >= MIN_TELLING_SCRIPT:
            text = text.replace(json.dumps(script, ensure_ascii=False)[1:-1], "[left out]")
    without = Acceptance.model_validate_json(text)
    return reply.model_copy(update={"follow_ups": without.follow_ups, "broken": without.broken})


def _may_drop(spec: AcceptSpec) -> bool:
    return bool(spec.decisions) or not all(task.paths for task in spec.tasks)


def _lapses(reply: Acceptance, spec: AcceptSpec) -> list[str]:
    unmet = ("missing",) if _may_drop(spec) else ("missing", "dropped")
    if (
        spec.may_follow_up
        and not reply.follow_ups
        and any(it.outcome in unmet for it in reply.requirements)
    ):
        return ["Nobody has dropped what is not met, so give follow-ups for it."]
    return []
