"""The job summary of a workflow run."""

from collections.abc import Sequence

from bot.core.model.events import JobFinished
from bot.core.model.progress import GoalStatus
from bot.github.wording.goals import PHASES, tally
from bot.github.wording.markdown import bullets, code, paragraphs, section, table


def goals_summary(goals: Sequence[GoalStatus]) -> str:
    rows = ([f"#{goal.number} {goal.title}", PHASES[goal.phase], tally(goal)] for goal in goals)
    return paragraphs("## Goals", table(["Goal", "State", "Tasks"], rows) or "None is active.")


def jobs_summary(jobs: Sequence[JobFinished]) -> str:
    rows = ([code(job.job_id), job.result.headline, f"${job.cost_usd:.2f}"] for job in jobs)
    nothing = "The job had been taken by another run, or was no longer wanted."
    hosts = sorted({host for job in jobs for host in job.hosts})
    return paragraphs(
        "## Jobs",
        table(["Job", "Result", "Model cost"], rows) or nothing,
        section("Hosts contacted", bullets(tuple(map(code, hosts)))),
    )
