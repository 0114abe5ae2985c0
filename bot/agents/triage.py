"""The cheap model that reads writers' comments, and draws lessons from them."""

from bot.agents.model import Model, Query, ask_with_one_correction
from bot.agents.prompts import render
from bot.agents.tools import tools_for
from bot.config import ModelChoice
from bot.core.model.jobs.learn import LearnSpec
from bot.core.model.jobs.listen import ListenSpec
from bot.core.model.lesson import MAX_LESSON
from bot.core.model.talk import Remark
from bot.frozen import Frozen
from bot.workspace.tree import Tree

MAX_ROUNDS = 8


class Triage(Frozen):
    grounds: str
    answer: str | None
    wants_a_change: bool
    task: int | None
    holds_the_merge: bool


class DraftLesson(Frozen):
    said_in: int
    rule: str
    paths: tuple[str, ...]


class Contradiction(Frozen):
    said_in: int
    lesson: int


class Lessons(Frozen):
    new: tuple[DraftLesson, ...]
    contradicted: tuple[Contradiction, ...]


def read(
    model: Model, choice: ModelChoice, spec: ListenSpec, remark: Remark, tree: Tree, diff: str
) -> Triage:
    def problems(reply: Triage) -> list[str]:
        return (
            ["It was asked outright, so answer it."]
            if remark.is_a_question and not reply.answer
            else []
        )

    prompt = render("triage.user", **dict(spec), remark=remark, diff=diff)
    query = Query(Triage, choice, render("triage.system"), prompt, tools_for(tree), MAX_ROUNDS)
    return ask_with_one_correction(model, query, problems)


def draw_lessons(model: Model, choice: ModelChoice, spec: LearnSpec, tree: Tree) -> Lessons:
    system, prompt = render("learn.system", longest=MAX_LESSON), render("learn.user", **dict(spec))
    return ask_with_one_correction(
        model, Query(Lessons, choice, system, prompt, tools_for(tree), MAX_ROUNDS)
    )
