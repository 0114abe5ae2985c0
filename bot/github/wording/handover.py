"""How the closing report hands the result over."""

from bot.core.model.jobs.accept import RequirementVerdict
from bot.core.model.progress import Handover, Progress
from bot.core.model.scenario import Recheck, Replay
from bot.github.wording.evidence import folded_evidence, image, screenshots, with_cites
from bot.github.wording.markdown import bullets, code, fenced, paragraphs, plural, section, table
from bot.plans.model import HowToRun

_LEGEND = (
    "Proven: I replayed a script for it on a fresh checkout, and it passed."
    " Only read: a model found it met, and no replay shows that."
)


def how_to_run(how: HowToRun) -> str:
    commands = "\n".join(filter(None, [*how.install, how.start]))
    return paragraphs(
        fenced(commands, "sh") if commands else None,
        f"Then open {code(how.url)}." if how.url else None,
    )


def handover(progress: Progress) -> str:
    evidence, link = progress.handover.evidence, screenshot_of(progress)
    others = [it for it in evidence if it.screenshot != link]
    return paragraphs(
        section("How to run it", how_to_run(progress.handover.how_to_run)),
        image("Screenshot of the result", link) if link else None,
        section("Requirements", _requirements(progress)),
        *(section(heading, bullets(lines)) for heading, lines in notes(progress).items()),
        folded_evidence(evidence, screenshots(others)),
    )


def screenshot_of(progress: Progress) -> str | None:
    """The last of a page that worked. That is the front page, if the PRD names one."""
    sound = (it for it in reversed(progress.handover.evidence) if it.status == 0)
    return next((it.screenshot for it in sound if it.screenshot), None)


def caveat(verdict: RequirementVerdict) -> str:
    if verdict.held_before:
        return "It held before this goal, too."
    if verdict.replay is Replay.FLAKY:
        return "Its script is flaky: it failed, and passed when run again."
    return "Its script could not be replayed." if verdict.replay is Replay.SKIPPED else ""


def notes(progress: Progress) -> dict[str, tuple[str, ...]]:
    """Lines of plain text, by their heading."""
    prd = progress.prd
    return {
        "Requirements of earlier goals": _earlier(progress.handover),
        "Assumptions": prd.assumptions if prd else (),
        "Asked for and left out": progress.handover.left_out,
        "Not in scope": prd.non_goals if prd else (),
        "Next goals": prd.next_goals if prd else (),
    }


def _requirements(progress: Progress) -> str:
    pulls = {it.number: it.pull_request for it in progress.status.tasks if it.pull_request}
    rows = (
        [
            it.requirement,
            "**missing**" if it.outcome == "missing" else it.standing,
            f"{with_cites(it.evidence, it.cites)} {caveat(it)}",
            ", ".join(f"#{pulls[task]}" for task in it.tasks if task in pulls),
        ]
        for it in progress.verdicts
    )
    shown = table(["Requirement", "Result", "Evidence", "Pull requests"], rows)
    return shown and paragraphs(shown, _LEGEND)


def _earlier(handover: Handover) -> tuple[str, ...]:
    lines = []
    if handover.earlier_held:
        lines.append(f"{plural(handover.earlier_held, 'scenario')} passed again.")
    if skipped := handover.earlier_skipped:
        lines.append(
            f"{plural(skipped, 'scenario')} could not be replayed, for lack of time or a browser."
        )
    return (*lines, *map(_failure, handover.earlier_failed))


def _failure(recheck: Recheck) -> str:
    if recheck.replay is Replay.FLAKY:
        label = "Flaky, which blocks nothing"
    elif recheck.is_deferred:
        label = "Fails because of other work, and is left to a later goal's acceptance"
    else:
        label = "Retired" if recheck.is_retired else "Broken"
    requirement = recheck.requirement
    line = f"{label}, from {requirement.origin}: {requirement.text} {recheck.reason}".strip()
    return with_cites(line, [recheck.cite] if recheck.cite else [])
