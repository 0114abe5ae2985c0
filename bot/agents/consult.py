"""The agents of the `consult` job, who are asked before a person is: Task, and then PM."""

from pydantic import BaseModel

from bot.agents.model import Model, Query, ask_with_one_correction
from bot.agents.prompts import render
from bot.agents.tools import tools_for
from bot.config import CONFIG_PATH, ModelChoice
from bot.core.model.brief import Advice, Question
from bot.core.model.jobs.consult import ConsultSpec
from bot.frozen import Frozen
from bot.workspace.tree import Tree


class TaskAnswer(Frozen):
    grounds: str
    answer: str | None


class PmAnswer(TaskAnswer):
    ask_a_person: Question | None
    task_is_needless: bool = False


def ask_task_agent(model: Model, choice: ModelChoice, spec: ConsultSpec) -> TaskAnswer:
    return _ask(model, choice, TaskAnswer, "answer.task", spec, None)


def ask_pm_agent(model: Model, choice: ModelChoice, spec: ConsultSpec, tree: Tree) -> PmAnswer:
    return _ask(model, choice, PmAnswer, "answer.pm", spec, tree)


def advise(model: Model, choice: ModelChoice, spec: ConsultSpec, tree: Tree) -> Advice:
    return _ask(model, choice, Advice, "advice", spec, tree)


def _ask[Reply: BaseModel](
    model: Model,
    choice: ModelChoice,
    reply: type[Reply],
    role: str,
    spec: ConsultSpec,
    tree: Tree | None,
) -> Reply:
    prompt = render("consult.user", spec=spec, with_prd=tree is not None, config_path=CONFIG_PATH)
    query = Query(reply, choice, render(f"{role}.system"), prompt, tools_for(tree))
    return ask_with_one_correction(model, query)
