"""The Task agent: from a PRD to a graph of stories, and the keeper of the architecture summary."""

from collections.abc import Sequence

from bot.agents.model import InvalidReply, Model, Query, ask_with_one_correction
from bot.agents.planner import Planner
from bot.agents.planning_replies import Breakdown, Draft
from bot.agents.prompts import render
from bot.agents.tools import tools_for
from bot.config import ModelChoice
from bot.core.model.jobs.summarise import SummarySpec
from bot.frozen import Frozen
from bot.plans.graph import problems_of
from bot.plans.model import Plan, Prd, Story
from bot.workspace.tree import Tree

MAX_SUMMARY_LENGTH = 6_000


class Summary(Frozen):
    architecture: str


def cut_into_stories(model: Model, prd: Prd, planner: Planner, max_stories: int) -> Plan:
    """Raises InvalidReply if the second plan is invalid too. There is no fallback plan."""
    spec, config = planner.spec, planner.config
    prompt = render(
        "task.user",
        **dict(spec),
        read=planner.read,
        prd=prd.model_dump_json(indent=2, exclude={"setup", "checks"}),
        setup=(prd.setup or spec.memory.environment.setup)
        if config.setup is None
        else config.setup,
        checks=(prd.checks or spec.memory.environment.checks)
        if config.checks is None
        else config.checks_in_words,
        mends_checks=prd.mends_checks,
        max_stories=max_stories,
        engines=config.engine,
    )
    query = planner.query(Breakdown, "task", prompt)
    kept = spec.revision.kept if spec.revision else ()
    breakdown = ask_with_one_correction(
        model, query, lambda reply: problems_with(reply.stories, kept, max_stories)
    )
    if problems := problems_with(breakdown.stories, kept, max_stories):
        raise InvalidReply(problems)
    stories = stories_of(breakdown.stories)
    if prd.mends_checks and stories:
        stories = _after_the_first(stories)
    return Plan(title=prd.title, stories=stories)


def _after_the_first(stories: tuple[Story, ...]) -> tuple[Story, ...]:
    """The first story mends the checks, and any beside it would be blamed for their failure."""
    ids = {story.id for story in stories}
    first, *others = (story.id for story in stories if ids.isdisjoint(story.depends_on))
    return tuple(
        it.model_copy(update={"depends_on": (*it.depends_on, first)}) if it.id in others else it
        for it in stories
    )


def summarise(model: Model, choice: ModelChoice, spec: SummarySpec, tree: Tree) -> str:
    def problems(reply: Summary) -> list[str]:
        fits = 0 < len(reply.architecture) <= MAX_SUMMARY_LENGTH
        return [] if fits else [f"The summary must have 1 to {MAX_SUMMARY_LENGTH} characters."]

    prompt = render("summary.user", **dict(spec))
    query = Query(Summary, choice, render("summary.system"), prompt, tools_for(tree))
    reply = ask_with_one_correction(model, query, problems)
    return reply.architecture[:MAX_SUMMARY_LENGTH] or spec.architecture


def stories_of(drafts: Sequence[Draft]) -> tuple[Story, ...]:
    return tuple(Story(**draft.model_dump()) for draft in drafts)


def problems_with(drafts: Sequence[Draft], kept: tuple[Story, ...], max_stories: int) -> list[str]:
    whole = Plan(title="", stories=kept + stories_of(drafts))
    return problems_of(whole, len(kept) + max_stories) + [
        f"Story {draft.id!r} has no acceptance criteria."
        for draft in drafts
        if not any(criterion.strip() for criterion in draft.acceptance_criteria)
    ]
