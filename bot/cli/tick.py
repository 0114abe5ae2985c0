"""`factory tick`"""

import os
from pathlib import Path

lazy from bot.cli.dispatch import start_goal
lazy from bot.cli.workflow_run import connected, is_local, summarise, variable
lazy from bot.github import wording
lazy from bot.lookout import WATCH_LASTS, Lookout, sleep_through


def command() -> None:
    """Look at the repository and do what is due. For a workflow run."""
    event = os.environ.get("GITHUB_EVENT_NAME")
    with connected() as (factory, _):
        if event == "workflow_dispatch":
            start_goal(factory, Path(variable("GITHUB_EVENT_PATH")), variable("GITHUB_RUN_ID"))
        run_id, until = int(os.environ.get("GITHUB_RUN_ID") or 0), factory.clock.now() + WATCH_LASTS
        lookout = Lookout(factory, run_id, until, is_needed=bool(run_id) and not is_local())
        outcome = sleep_through(lookout.tick_and_stay(scheduled=event == "schedule"), factory.clock)
        summarise(wording.goals_summary(outcome.goals))
