"""The dev agent: one task, one worktree, and nothing else to go on."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bot.agents.engines import Assignment, Engine, Outcome, Report
from bot.agents.prompts import render
from bot.agents.refusals import (
    blaming_the_budget,
    raise_if_out_of_budget,
)
from bot.core.model.checks import Blame, CheckRun
from bot.core.model.jobs.develop import DevelopSpec
from bot.core.model.verdict import Feedback
from bot.errors import NotSetUp, Unavailable
from bot.scan.logs import excerpt
from bot.scan.titles import TYPES
from bot.workspace.gateway import Gateway
from bot.workspace.room import Room

AGENT_SECONDS = 60 * 60
MAX_FOLDERS_NAMED = 20
_NOTE_BYTES = 100_000
_OF_THE_BASE = (Blame.BASE, Blame.BASE_TOO)
_REPLY = re.compile(r"^(\d{1,4})[:.] *(.+)", re.MULTILINE)


def dev_prompt(
    spec: DevelopSpec,
    *,
    resumed: bool,
    conflicts: tuple[str, ...],
    landed: str,
    failed_setup: CheckRun | None,
    output_folders: tuple[str, ...] = (),
    is_replayed: bool = False,
    has_new_blockers: bool = False,
    images: Mapping[str, str] | None = None,
    wants_a_title: bool = False,
    template: str = "",
) -> str:
    feedback = spec.feedback or Feedback()
    runs = feedback.merge_check.runs if feedback.merge_check else ()
    judgement = feedback.judgement
    failures = [run for run in runs if not run.passed]
    if feedback.merge_check and feedback.merge_check.blame in _OF_THE_BASE:
        own, shared = [], failures
    else:
        own = [run for run in failures if run.blame not in _OF_THE_BASE]
        shared = [run for run in failures if run.blame in _OF_THE_BASE]
    if failed_setup:  # it has a section of its own, with a fresher log
        own, shared = (
            [run for run in some if run.command != failed_setup.command] for some in (own, shared)
        )
    return render(
        "dev",
        task=spec.task,
        number=spec.number,
        wants_a_title=wants_a_title,
        title_types=TYPES,
        template=template,
        is_replayed=is_replayed,
        has_new_blockers=has_new_blockers,
        unmerged=spec.unmerged,
        images=images,
        reverts=spec.revert is not None,
        lessons=spec.lessons,
        by_ci=feedback.by_ci,
        architecture=spec.architecture,
        overview=spec.overview,
        recent=spec.recent,
        beside=spec.beside,
        decisions=spec.decisions,
        requests=spec.requests,
        checks=spec.environment.checks,
        base_branch=spec.base_branch,
        minutes=AGENT_SECONDS // 60,
        resumed=resumed,
        conflicts=conflicts,
        landed=landed,
        output_folders=output_folders[:MAX_FOLDERS_NAMED],
        red_on_base=spec.red_on_base,
        failed_setup=failed_setup,
        own_failures=own,
        shared_failures=shared,
        rejection=judgement if judgement and not judgement.approved else None,
        evidence=feedback.evidence,
        fail_first=feedback.fail_first,
        how_to_run=spec.how_to_run,
        note=feedback.note,
    )


def implement(
    spec: DevelopSpec, prompt: str, engine: Engine, room: Room, gateway: Gateway
) -> Report:
    question_file = room.shared_folder / "question.md"
    assignment = Assignment(
        prompt, spec.task.id, spec.attempt, question_file, AGENT_SECONDS, spec.number
    )
    with blaming_the_budget(gateway):
        report = engine.run(assignment, room, gateway)
    if question := _read_plain(question_file):
        return Report(Outcome.ASKED, question)
    raise_if_out_of_budget(gateway)  # even after exit 0: the program was denied a call
    error, has_failed = gateway.last_error, report.outcome is Outcome.FAILED
    if isinstance(error, NotSetUp) or (has_failed and isinstance(error, Unavailable)):
        raise error
    lines = _REPLY.findall(_read_plain(assignment.replies_file))
    return replace(
        report,
        replies={int(number): text for number, text in lines},
        title=_read_plain(assignment.title_file).partition("\n")[0],
        description=_read_plain(assignment.description_file),
    )


def _read_plain(path: Path) -> str:
    # Only a plain file: through a symlink the agent could have one of the runner's files posted.
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return excerpt(file.read(_NOTE_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n"))
