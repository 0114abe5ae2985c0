"""The learn job: a cheap model draws lessons from what writers have said on a goal."""

from bot.agents import triage
from bot.core.model.jobs.learn import LearnSpec, Learnt, NewLesson
from bot.jobs.context import JobContext
from bot.jobs.lessons import matches

MAX_NEW = 5
MAX_PATHS = 5


def learn(spec: LearnSpec, context: JobContext) -> Learnt:
    tree, said = context.tree_of(spec.base_branch), dict(enumerate(spec.teachings, 1))
    reply = triage.draw_lessons(context.model, context.config.model_for("triage"), spec, tree)
    new = tuple(
        NewLesson(
            text=it.rule,
            source=said[it.said_in].source,
            paths=tuple(
                path for path in it.paths if matches([path], [*tree.paths, *said[it.said_in].paths])
            )[:MAX_PATHS],
        )
        for it in reply.new
        if it.said_in in said and it.rule.strip()
    )
    by_writers = (
        it for it in reply.contradicted if it.said_in in said and said[it.said_in].is_a_writers
    )
    return Learnt(new=new[:MAX_NEW], contradicted=tuple(it.lesson for it in by_writers))
