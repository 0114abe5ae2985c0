"""The follow-up for scenarios that fail. It says what failed, and never how that was found out."""

from bot.agents.prompts import render
from bot.core.model.jobs.accept import Accepted
from bot.core.model.scenario import Replay
from bot.plans.model import Story


def repairs_for(result: Accepted) -> tuple[Story, ...]:
    """One story for all of them, since they often have one cause."""
    own = [it for it in result.verdicts if it.replay is Replay.FAILED]
    earlier = [it for it in result.rechecks if it.is_broken]
    # The PM agent's own follow-ups are for these, if it has seen them.
    commands = [run for run in result.runs if not (run.passed or result.follow_ups)]
    if not (own or earlier or commands):
        return ()
    outputs = {piece.id: piece.output for piece in result.evidence}
    story = Story(
        id="repair",
        title="Mend the requirements that fail when the program is run",
        description=render("repair", own=own, earlier=earlier, commands=commands, outputs=outputs),
        acceptance_criteria=(
            *(it.requirement for it in own),
            *(it.requirement.text for it in earlier),
            *(f"`{run.command}` works on a fresh checkout." for run in commands),
        ),
    )
    return (story,)
