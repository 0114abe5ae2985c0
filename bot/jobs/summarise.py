"""The summarise job: the cheap model brings the architecture summary up to date."""

from bot.agents import task
from bot.core.model.jobs.summarise import Summarised, SummarySpec
from bot.jobs.context import JobContext


def summarise(spec: SummarySpec, context: JobContext) -> Summarised:
    tree = context.tree_of(spec.base_branch)
    architecture = task.summarise(context.model, context.config.model_for("triage"), spec, tree)
    return Summarised(architecture=architecture, tasks=tuple(it.number for it in spec.recent))
