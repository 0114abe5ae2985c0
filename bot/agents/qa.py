"""The QA agent: holds a patch against its task, in a context that the dev agent did not share."""

import re
from dataclasses import dataclass

from bot.agents.model import Model, Query, ask_with_one_correction
from bot.agents.prompts import render
from bot.agents.room_tools import Limits
from bot.agents.tools import tools_for
from bot.config import Config
from bot.core.model.brief import Document
from bot.core.model.checks import CheckRun
from bot.core.model.evidence import shows_a_run
from bot.core.model.fail_first import FailFirst
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.verdict import CriterionVerdict, Finding, Judgement
from bot.frozen import Frozen
from bot.scan.weakened_checks import shortcuts_in
from bot.workspace.evidence import Recorder
from bot.workspace.tree import Tree

MAX_DIFF_LENGTH = 200_000
SMALLEST_SHARE = 1_000  # of a diff that is cut, for one file

SMALL_PATCH = 40  # lines added and removed
SHORT_LOOK = Limits(calls=12, minutes=5, usd=1)
FULL_LOOK = Limits(calls=30, minutes=20, usd=3)

WHOLE_TASK = "The change does what the task's title and text ask for."
NO_VERDICT = "QA gave no verdict on this criterion."


# Criteria go by number, so that the model cannot reword one. Evidence is written before `met`.
class Verdict(Frozen):
    number: int
    evidence: str
    cites: tuple[str, ...] = ()
    met: bool


class Review(Frozen):
    verdicts: tuple[Verdict, ...]
    findings: tuple[Finding, ...]
    suggestions: tuple[str, ...] = ()
    summary: str


@dataclass(frozen=True, kw_only=True)
class Patch:
    """What the factory has found out about a patch."""

    diff: str
    tree: Tree  # as it will be after the merge
    runs: tuple[CheckRun, ...]  # with the end of their output
    fail_first: FailFirst | None = None
    instructions: tuple[Document, ...] = ()


def limits_for(diff: str) -> Limits:
    changed = len(re.findall(r"^[+-](?![+-]{2} )", diff, re.MULTILINE))
    return SHORT_LOOK if changed <= SMALL_PATCH else FULL_LOOK


def judge(
    model: Model, config: Config, spec: ReviewSpec, patch: Patch, recorder: Recorder
) -> Judgement:
    """`recorder` has what `model` runs. Raises InvalidReply if a second reply is no use."""
    criteria = dict(enumerate(spec.task.criteria or (WHOLE_TASK,), 1))
    too_long = len(patch.diff) > MAX_DIFF_LENGTH
    prompt = render(
        "qa.user",
        **dict(spec),
        criteria=criteria,
        # Not redacted: code could be hidden from QA by dressing it up as a secret.
        diff=_cut(patch.diff) if too_long else patch.diff,
        diff_is_cut=too_long,
        patch=patch,
        shortcuts=shortcuts_in(patch.diff),
    )
    system = render("qa.system", has_room=config.review == "model")
    query = Query(Review, config.model_for("qa"), system, prompt, tools_for(patch.tree))

    def unknown_cites(reply: Review) -> list[str]:
        return recorder.unknown([id_ for verdict in reply.verdicts for id_ in verdict.cites])

    review = ask_with_one_correction(
        model, query, lambda it: _problems(it, len(criteria)), lapses_of=unknown_cites
    )
    return Judgement(
        summary=review.summary,
        criteria=tuple(_verdict_on(n, text, review, recorder) for n, text in criteria.items()),
        findings=review.findings,
        suggestions=review.suggestions,
    )


def _cut(diff: str) -> str:
    """Small files stay whole and large ones share the rest, so a lock file cannot hide the code."""
    files = re.split(r"\n(?=diff --git )", diff)
    share = MAX_DIFF_LENGTH
    while share > SMALLEST_SHARE and sum(min(len(file), share) for file in files) > MAX_DIFF_LENGTH:
        share = share * 3 // 4
    return _start_of("\n".join(_start_of(file, share) for file in files), MAX_DIFF_LENGTH)


def _start_of(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[… {len(text) - limit:,} characters left out …]"


def _problems(review: Review, count: int) -> list[str]:
    given = sorted(verdict.number for verdict in review.verdicts)
    if given == list(range(1, count + 1)):
        return []
    return [f"Each criterion from 1 to {count} needs exactly one verdict; you gave {given}."]


def _verdict_on(
    number: int, criterion: str, review: Review, recorder: Recorder
) -> CriterionVerdict:
    worst = min(
        (verdict for verdict in review.verdicts if verdict.number == number),
        key=lambda verdict: verdict.met,
        default=Verdict(number=number, evidence=NO_VERDICT, met=False),
    )
    return CriterionVerdict(
        criterion=criterion,
        met=worst.met,
        evidence=worst.evidence,
        cites=tuple(id_ for id_ in worst.cites if id_ in recorder.pieces),
        was_run=shows_a_run(worst.cites, recorder.pieces.values()),
    )
