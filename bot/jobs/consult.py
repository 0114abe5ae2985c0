"""The consult job: answer a dev agent's question or pass it on, or advise on a stuck task."""

from bot.agents import consult as agents
from bot.core.model.brief import PM_AGENT, TASK_AGENT, Decision, Question
from bot.core.model.jobs.consult import Advised, Answered, ConsultSpec
from bot.core.model.results import Asked
from bot.jobs.context import JobContext


def consult(spec: ConsultSpec, context: JobContext) -> Answered | Asked | Advised:
    model, config = context.model, context.config
    pm, task = config.model_for("pm"), config.model_for("task")
    if spec.question is None:
        return Advised(advice=agents.advise(model, pm, spec, context.tree_of(spec.base_branch)))
    if answer := agents.ask_task_agent(model, task, spec).answer:
        return Answered(decision=Decision(question=spec.question, answer=answer, by=TASK_AGENT))
    reply = agents.ask_pm_agent(model, pm, spec, context.tree_of(spec.base_branch))
    if reply.answer and not reply.ask_a_person:
        decision = Decision(question=spec.question, answer=reply.answer, by=PM_AGENT)
        return Answered(decision=decision, needless=reply.task_is_needless)
    return Asked(question=reply.ask_a_person or Question(text=spec.question))
