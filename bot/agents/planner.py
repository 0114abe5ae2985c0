"""What the PM agent and the Task agent share while they plan one goal, so that it is read once."""

from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from bot.agents.model import Query, Tool, WithImage
from bot.agents.planning_replies import Planning
from bot.agents.prompts import render
from bot.agents.survey import survey
from bot.agents.tools import tools_for
from bot.config import Config, Role
from bot.core.model.brief import Document
from bot.core.model.jobs.plan import PlanSpec
from bot.workspace.tree import Tree

MAX_PASSED_ON = 60_000  # characters
WORTH_ONE_SCHEMA = 8_000  # characters of survey and goal; below that the cache saves a cent or two


class Planner:
    def __init__(self, spec: PlanSpec, config: Config, tree: Tree | None) -> None:
        self.spec, self.config = spec, config
        self.survey = survey(tree, with_ci=config.setup is None or config.checks is None)
        self._shared = render("goal", **dict(spec), survey=self.survey)
        self._tools = tuple(replace(it, run=partial(self._use, it)) for it in tools_for(tree))
        self._read: dict[str, str] = {}

    def query[Reply: BaseModel](
        self, reply_type: type[Reply], role: Role, prompt: str
    ) -> Query[Reply]:
        model, system = self.config.model_for(role), render("planner.system")
        envelope = Planning if self._shares_a_cache else None
        return Query(
            reply_type, model, system, prompt, self._tools, shared=self._shared, envelope=envelope
        )

    @property
    def _shares_a_cache(self) -> bool:
        """Providers keep a cache for each model, effort and reply schema.

        So both agents get a schema that allows either's reply, although their own is stricter.
        """
        pm, task = self.config.model_for("pm"), self.config.model_for("task")
        is_one_model = (pm.provider, pm.name, pm.effort) == (task.provider, task.name, task.effort)
        return is_one_model and len(self._shared) >= WORTH_ONE_SCHEMA

    @property
    def read(self) -> list[Document]:
        """What the tools have returned, as far as it fits. The latest is nearest to the point."""
        kept: list[Document] = []
        for name, text in reversed(self._read.items()):
            if len(text) + sum(len(it.text) for it in kept) <= MAX_PASSED_ON:
                kept.insert(0, Document(name=name, text=text))
        return kept

    def _use(self, tool: Tool, arguments: BaseModel) -> str | WithImage:
        output = tool.run(arguments)
        if isinstance(output, str):
            given = arguments.model_dump(exclude_defaults=True).values()
            self._read[f"{tool.name}({', '.join(map(str, given))})"] = output
        return output
