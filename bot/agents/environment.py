"""The PM agent tries the environment that it proposed, and mends it."""

from collections.abc import Callable

from bot.agents.model import Model, Query, Tool, ask_with_one_correction
from bot.agents.prompts import render
from bot.agents.survey import survey
from bot.agents.tools import tools_for
from bot.config import Config, Image, Package
from bot.core.model.jobs.prove import ProveSpec
from bot.frozen import Frozen
from bot.workspace.checks import CHECKS_SECONDS, SETUP_SECONDS
from bot.workspace.tree import Tree

MAX_TRIES = 5


class TryEnvironment(Frozen):
    """Run `setup` and then the checks on the untouched repository, in a fresh room of this image
    with these packages. Gives the output of each command."""

    image: Image | None
    packages: tuple[Package, ...]
    setup: tuple[str, ...]
    checks: tuple[str, ...]


class MendedEnvironment(TryEnvironment):
    """The environment in which the goal is to be built."""

    grounds: str


def mend_environment(
    model: Model,
    config: Config,
    spec: ProveSpec,
    tree: Tree,
    *,
    failure: str,
    is_new_project: bool,
    try_it: Callable[[TryEnvironment], str],
    problems_of: Callable[[MendedEnvironment], list[str]],
) -> MendedEnvironment:
    """`failure` is what went wrong with the spec's commands, if anything did."""
    assert spec.prd
    prompt = render(
        "environment.user",
        spec=spec,
        config=config,
        survey=survey(tree, with_ci=True) if failure else None,  # most decisions change nothing
        prd=spec.prd.model_dump_json(indent=2, include={"title", "requirements", "architecture"}),
        earlier_decisions=[it for it in spec.decisions if it not in spec.new_decisions],
        failure=failure,
        is_new_project=is_new_project,
        tries=MAX_TRIES,
    )
    trial = Tool("try_environment", TryEnvironment, try_it, SETUP_SECONDS + CHECKS_SECONDS)
    tools = (*tools_for(tree), trial)
    query = Query(
        MendedEnvironment, config.model_for("pm"), render("environment.system"), prompt, tools
    )
    return ask_with_one_correction(model, query, problems_of)
