"""Run the checks of `factory doctor`, and show each finding as it comes."""

import os
from collections.abc import Iterable
from pathlib import Path

from bot.cli.output.doctor import show_finding
from bot.cli.terminal import Terminal
from bot.config import Config, parse_config
from bot.doctor import examine
from bot.doctor.inspected_repo import InspectedRepo
from bot.doctor.models import try_models
from bot.doctor.report import DoctorReport, Finding, unchecked
from bot.errors import BadInput
from bot.local.project import Project
from bot.remote import Target


def examined(
    folder: Path, repository: str | None, terminal: Terminal, *, with_models: bool
) -> DoctorReport:
    findings: list[Finding] = []
    config: Config | None

    def show(found: Iterable[Finding]) -> None:
        for finding in found:
            show_finding(terminal, finding)
            findings.append(finding)

    try:
        target = Target.find(folder, repository)
    except BadInput as error:
        if repository or not with_models:
            raise
        # Whoever only runs goals locally has models to try too.
        name, config = "", parse_config(Project.at(folder).working_config())
        show([Finding(check="access", **dict(unchecked(str(error))))])
    else:
        with target.connected() as factory:
            terminal.say(f"{target.server_url}/{target.repository}\n", "bold cyan")
            inspected = InspectedRepo(target, factory, os.environ)
            show(examine(inspected))
            name, config = target.repository, inspected.config if with_models else None
    if config:
        show(try_models(config, os.environ))
    return DoctorReport(repository=name, findings=tuple(findings))
