"""`factory work`"""

import os
from contextlib import closing
from datetime import timedelta
from typing import Annotated

import typer

lazy from bot.cli.workflow_run import connected, is_local, summarise, variable
lazy from bot.core.model.ledger import Runner
lazy from bot.github import wording
lazy from bot.jobs.contexts import JobContexts
lazy from bot.jobs.worker import Worker
lazy from bot.local.variables import evidence_folder_in, local_run_in


def command(
    job: Annotated[str, typer.Option(help="The job that this run was dispatched for.")],
    minutes: Annotated[int, typer.Option(min=1, help="How long this run may last.")] = 350,
) -> None:
    """Do a job, then others for as long as there are any. For a workflow run."""
    with connected() as (factory, scratch):
        runner = Runner(
            run_id=int(variable("GITHUB_RUN_ID")), attempt=int(variable("GITHUB_RUN_ATTEMPT"))
        )
        until = factory.clock.now() + timedelta(minutes=minutes)
        contexts = JobContexts(
            factory.remote,
            scratch,
            os.environ,
            local_run_in(os.environ),
            evidence_folder_in(os.environ),
        )
        with closing(contexts):
            is_self_hosted = os.environ.get("RUNNER_ENVIRONMENT") == "self-hosted"
            worker = Worker(
                factory,
                runner,
                until,
                contexts,
                keeps_watch=not is_local(),
                is_self_hosted=is_self_hosted,
            )
            done, outcome = worker.work(job)
        summarise(wording.jobs_summary(done))
        summarise(wording.goals_summary(outcome.goals))
