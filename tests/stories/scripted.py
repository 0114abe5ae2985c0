"""Scripted agents for story tests: what the dev agent writes, and what the models reply."""

import re
from collections import defaultdict

from bot.agents.acceptance import Acceptance
from bot.agents.consult import PmAnswer, TaskAnswer
from bot.agents.engines import Outcome, Report
from bot.agents.environment import MendedEnvironment
from bot.agents.model import InvalidReply
from bot.agents.planning_replies import Breakdown, Draft, PrdOrQuestion
from bot.agents.qa import Review, Verdict
from bot.agents.task import Summary
from bot.agents.triage import Lessons, Triage
from bot.core.model.brief import Advice
from bot.core.model.verdict import Finding
from tests.support.acceptance import all_met
from tests.support.tool_use import as_read

PRD = PrdOrQuestion(
    title="A small feature",
    problem="Something is missing.",
    scope=("Add it",),
    non_goals=("Anything else",),
    assumptions=("Text files will do",),
    requirements=("It is there",),
    architecture="One text file a story.",
)
SMALL_TALK = Triage(
    grounds="A comment.", answer=None, wants_a_change=False, task=None, holds_the_merge=False
)
USUAL = {
    Triage: SMALL_TALK,
    Lessons: Lessons(new=(), contradicted=()),
    PrdOrQuestion: PRD,
    Summary: Summary(architecture=PRD.architecture),
    TaskAnswer: TaskAnswer(grounds="The plan is silent.", answer=None),
    PmAnswer: PmAnswer(grounds="The PRD is silent.", answer=None, ask_a_person=None),
    Advice: Advice(tried="Some ways.", keeps_failing="One check.", suggestion="Mend the check."),
}


def stories(*specs):
    """`stories("a", "b", "c: a b")` is a plan in which c depends on a and b."""
    drafts = []
    for priority, spec in enumerate(specs, 1):
        id_, _, blockers = spec.partition(":")
        drafts.append(
            Draft(
                id=id_,
                title=f"Story {id_}",
                description=f"Write {id_}.txt.",
                subtasks=(f"Think of {id_}",),
                acceptance_criteria=(f"{id_}.txt exists",),
                depends_on=tuple(blockers.split()),
                priority=priority,
            )
        )
    return Breakdown(stories=tuple(drafts))


def reads(**reading):
    """What the cheap model makes of a comment."""
    return SMALL_TALK.model_copy(update=reading)


def writes(files):
    def act(assignment, room):
        for name, text in files.items():
            (room.worktree / name).parent.mkdir(parents=True, exist_ok=True)
            (room.worktree / name).write_text(text)
        return Report(Outcome.FINISHED, f"Wrote {', '.join(files)}.")

    return act


def runs(script):
    def act(assignment, room):
        ran = room.run(["sh", "-ec", script], seconds=30)
        assert ran.status == 0, ran.output
        return Report(Outcome.FINISHED, "Ran a script.")

    return act


def asks(question):
    def act(assignment, room):
        assignment.question_file.write_text(question)
        return Report(Outcome.FINISHED)

    return act


def raises(error):
    def act(*_):
        raise error

    return act


def approves(criteria=1):
    evidence = "The file is in the diff."
    verdicts = [Verdict(number=n + 1, evidence=evidence, met=True) for n in range(criteria)]
    return Review(verdicts=verdicts, findings=(), summary="It does what the task asks.")


def rejects(problem, **place):
    return approves().model_copy(update={"findings": (Finding(problem=problem, **place),)})


class Script:
    """Both the model and the dev engine. A list is used up in order; then all goes well."""

    programs = ()

    def __init__(self):
        self.engines, self.replies = [], defaultdict(list)
        self.plans, self.dev, self.qa = [], defaultdict(list), defaultdict(list)
        self.queries, self.dev_prompts = [], defaultdict(list)

    def will_say(self, *replies):
        for reply in replies:
            self.replies[type(reply)].append(reply)

    def ask(self, query):
        self.queries.append(query := as_read(query))
        if self.replies[query.reply_type]:
            reply = self.replies[query.reply_type].pop(0)
            return reply(query) if callable(reply) else reply
        if query.reply_type in USUAL:
            return USUAL[query.reply_type]
        if query.reply_type is MendedEnvironment:  # it leaves all as it is
            raise InvalidReply(["There is no scripted reply."])
        if query.reply_type is Acceptance:
            return all_met(query.prompt)
        if query.reply_type is Breakdown:
            return self.plans.pop(0)
        verdicts = self.qa[re.search(r'<task name="(.+)">', query.prompt)[1]]
        verdict = verdicts.pop(0) if verdicts else approves(query.prompt.count("<criterion "))
        return verdict(query) if callable(verdict) else verdict

    def engine(self, name):
        self.engines.append(name)
        return self

    def run(self, assignment, room, gateway):
        id_ = assignment.task_id
        self.gateway = gateway
        self.dev_prompts[id_].append(assignment.prompt)
        usual = writes({f"{id_}.txt": f"attempt {assignment.attempt}\n"})
        return (self.dev[id_].pop(0) if self.dev[id_] else usual)(assignment, room)

    def asked_for(self, reply_type):
        return [query for query in self.queries if issubclass(query.reply_type, reply_type)]
