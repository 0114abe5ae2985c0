"""Scripted replies that use the real tools, and go by what those return."""

import json
import re
from dataclasses import replace
from typing import NamedTuple

from bot.agents.acceptance import Acceptance, Holding
from bot.agents.qa import Review, Verdict


class Seen(NamedTuple):
    id: str
    passed: bool
    text: str


def use(query, tool, **arguments):
    return next(it for it in query.tools if it.name == tool).call(json.dumps(arguments))


def run(query, command, tool="run_command", **more):
    text = use(query, tool, command=command, **more)
    return Seen(re.match(r"Evidence (E\d+)", text)[1], "(exit 0)" in text.partition("\n")[0], text)


def review_of(met=True, cites=()):
    verdict = Verdict(number=1, evidence="As seen.", cites=cites, met=met)
    return Review(verdicts=(verdict,), findings=(), summary="Tried.")


def qa_runs(command):
    """The one criterion is met if `command` passes."""

    def reply(query):
        seen = run(query, command)
        return review_of(seen.passed, (seen.id,))

    return reply


def acceptance_of(*, cites=(), script="", outcome="met", **more):
    held = Holding(
        number=1, evidence="As seen.", cites=cites, tasks=(), outcome=outcome, script=script
    )
    return Acceptance(**{"requirements": (held,), "follow_ups": ()} | more)


def pm_runs(command, script=None, **more):
    """It finds the one requirement met, and leaves `script`, or else the command."""

    def reply(query):
        cites = (run(query, command).id,)
        return acceptance_of(cites=cites, script=command if script is None else script, **more)

    return reply


def as_read(query):
    """With all that the model has been told as its prompt, so that a test overlooks no part."""
    told = filter(None, (query.shared, query.prompt, query.correction))
    return replace(query, prompt="\n\n".join(told))


class Replies:
    """A model. Its last reply is repeated."""

    def __init__(self, *replies):
        self.replies, self.queries = list(replies), []

    def ask(self, query):
        self.queries.append(query := as_read(query))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return reply(query) if callable(reply) else reply
