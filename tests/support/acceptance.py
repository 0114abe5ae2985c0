"""The scripted reply for the end of a goal that went well, from a PM agent that only reads."""

from bot.agents.acceptance import Acceptance, Holding


def all_met(prompt: str) -> Acceptance:
    numbers = range(1, prompt.count("<requirement name=") + 1)
    held = (
        Holding(number=n, evidence="A test covers it.", tasks=(), outcome="met") for n in numbers
    )
    return Acceptance(requirements=tuple(held), follow_ups=())
