"""The plan job: the PM agent writes the PRD, and the Task agent cuts it into stories."""

import re
from contextlib import suppress

from bot.agents import pm, task
from bot.agents.model import InvalidReply, Model, WithImages
from bot.agents.planner import Planner
from bot.config import MAX_STORIES, Config
from bot.core.model.brief import Document, Question
from bot.core.model.jobs.plan import PlanFailed, Planned, PlanSpec
from bot.core.model.results import Asked, Cause, Failed
from bot.errors import BadInput, FactoryError
from bot.jobs.context import JobContext
from bot.jobs.failures import failure_of
from bot.jobs.lessons import applying, lapsed
from bot.plans.files import read_plan
from bot.plans.request import request_in
from bot.workspace.rooms import require_what_the_config_names
from bot.workspace.tree import Tree

MAX_WORDS = 200
MAX_CONTEXT = 400_000


def plan(spec: PlanSpec, context: JobContext) -> Planned | Asked | Failed:
    brief, tree = spec.brief, context.tree_of(spec.base_branch)
    try:
        request = request_in(brief.text)
        if request.plan_file and not spec.revision:
            return _from_file(request.plan_file, tree)
        documents = tuple(it for name in request.context for it in _context(name, tree, context))
        for word in request.words[:MAX_WORDS]:
            with suppress(BadInput):
                documents += tuple(
                    it for it in _context(word, tree, context) if it not in documents
                )
        if sum(len(document.text) for document in documents) > MAX_CONTEXT:
            raise BadInput(f"The context is over {MAX_CONTEXT:,} characters. Name less of it.")
    except BadInput as error:
        return Failed(cause=Cause.BAD_REQUEST, detail=str(error))
    if not spec.revision and (context.config.image or context.config.registries):
        require_what_the_config_names(context.config, context.gateway)
    wishes = {
        "context": brief.context + documents,
        "max_stories": brief.max_stories or request.max_stories,
    }
    gone, lessons = lapsed(spec.lessons, tree.paths), applying(spec.lessons, tree.paths)
    spec = spec.model_copy(update={"brief": brief.model_copy(update=wishes), "lessons": lessons})
    model = WithImages(context.model, context.images(spec.attachments))
    result = make_plan(spec, context.config, model, tree)
    return (
        result.model_copy(update={"lapsed_lessons": gone})
        if isinstance(result, Planned)
        else result
    )


def _from_file(path: str, tree: Tree) -> Planned:
    notes: list[str] = []
    own_plan = read_plan(tree.content(path), path, tell=notes.append)
    return Planned(plan=own_plan, notes=tuple(notes))


def _context(name: str, tree: Tree, context: JobContext) -> list[Document]:
    if re.fullmatch(r"#\d{1,9}", name):
        return [context.issue(int(name[1:]))]
    return [Document(name=path, text=text) for path, text in tree.show(name)]


def make_plan(
    spec: PlanSpec, config: Config, model: Model, tree: Tree | None, *, may_ask: bool = True
) -> Planned | Asked | Failed:
    """`tree` is None where there is no repository, or no commit yet."""
    max_stories = min(spec.brief.max_stories or config.max_stories, MAX_STORIES)
    planner, prd = Planner(spec, config, tree), spec.written_prd
    try:
        written = prd or pm.write_prd(model, planner, max_stories, may_ask)
        if isinstance(written, Question):
            return Asked(question=written)
        prd = written
        return Planned(prd=prd, plan=task.cut_into_stories(model, prd, planner, max_stories))
    except InvalidReply as invalid:
        return PlanFailed(cause=Cause.INVALID_PLAN, detail=str(invalid), prd=prd)
    except FactoryError as error:
        return PlanFailed(**dict(failure_of(error)), prd=prd)
