"""The work of `factory check`: run `setup` and the checks, with no hub and no model."""

import os
from contextlib import ExitStack
from itertools import takewhile

from bot.cli.terminal import Terminal
from bot.config import CONFIG_PATH, Config, key_lines, parse_config
from bot.core.model.checks import Candidate, CheckRun
from bot.core.model.environment import Environment, environment_for
from bot.errors import BadInput
from bot.jobs import candidates
from bot.jobs.context import CheckContext
from bot.local import memory
from bot.local.project import Project
from bot.plain_text import count_of
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import require_room, rooms_for
from bot.workspace.warm_start import WarmStart


def check_project(project: Project, terminal: Terminal) -> list[CheckRun]:
    """The setup commands that ran, and then the checks.

    The config is the one on disk, so that a change to it can be tried before it is committed.
    """
    if project.head is None:
        raise BadInput(f"{project.root} has no commit yet, so there is nothing to check.")
    content = project.working_config() or project.committed_config()
    config, remembered = parse_config(content), memory.recall(project)
    environment = environment_for(
        config, None, remembered.environment if remembered else Environment()
    )
    if not (environment.setup or environment.checks):
        raise BadInput(_why_nothing_runs(environment))
    require_room(config)

    terminal.say(
        f"Checking {project.root} at {project.head[:7]}, with `sandbox: {config.sandbox}`."
    )
    if content and content.splitlines() != project.committed_config().splitlines():
        terminal.say(f"This tries {CONFIG_PATH} as it is on disk. Commit it for runs.", "yellow")
    runs = _prove(project, project.head, config, environment, terminal)

    terminal.say()
    if failures := [run for run in runs if not run.passed]:
        key = "checks" if failures[0].command in environment.checks else "setup"
        lines = {it.key: f", from line {it.first}" for it in key_lines(content)}
        place = f"`{key}` in {CONFIG_PATH}{lines.get(key, '')}"
        terminal.say(f"Failed: {count_of(len(failures), 'command')}.", "bold red")
        terminal.say(f"Commit a fix to the code, or change {place}.")
    elif environment.checks:
        terminal.say(f"Passed: {count_of(len(environment.checks), 'check')}.", "bold green")
    else:
        terminal.say("Setup passed, but there are no checks to run here.", "bold yellow")
    return runs


def _why_nothing_runs(environment: Environment) -> str:
    if environment.by_ci:
        return f"{CONFIG_PATH} has `checks: ci` and no `setup`, so there is nothing to run here."
    return f"{CONFIG_PATH} has no `setup` and no `checks`. Add them, or run `factory init`."


def _prove(
    project: Project, commit: str, config: Config, environment: Environment, terminal: Terminal
) -> list[CheckRun]:
    latest: dict[str, CheckRun] = {}

    def show(run: CheckRun) -> None:
        earlier = latest.get(run.command)
        latest[run.command] = run
        if earlier and earlier.passed == run.passed:
            return  # a failure has everything run once more, and this is no news
        if run.passed:
            terminal.say(f"{'flaky ' if earlier else 'passed'}  {run.command}", "green")
        else:
            terminal.failure(f"FAILED  {run.command}", run.log)

    with ExitStack() as stack:
        folder = stack.enter_context(throwaway_folder("work"))
        gateway = stack.enter_context(Gateway(os.environ, config))
        context = CheckContext(
            config=config,
            clone=project.clone_into(folder),
            gateway=gateway,
            open_room=rooms_for(config, gateway),
            warm_start=WarmStart(folder / "rooms"),
            watch=show,
        )
        stack.callback(context.warm_start.discard)
        stack.enter_context(terminal.console.status("Running setup and the checks"))
        proof = candidates.run_twice_if_red(Candidate(base=commit), environment, context)
    setup = takewhile(lambda run: run.passed, (latest[command] for command in environment.setup))
    return [*setup, *(latest[run.command] if run.passed else run for run in proof.runs)]
