"""What the bot writes on a pull request."""

from bot.core.model.checks import Blame, CheckRun, MergeCheck
from bot.core.model.fail_first import WithoutTheChange
from bot.core.model.jobs.review import Reviewed
from bot.core.model.verdict import Finding, Judgement
from bot.core.model.writes import Description
from bot.github.wording.evidence import folded_evidence, screenshots, with_cites
from bot.github.wording.markdown import (
    bullets,
    code,
    fenced,
    folded,
    paragraphs,
    prose,
    section,
    table,
)
from bot.scan.pull_template import with_true_ticks, without_ticks

SENT_BACK = "## QA: sent back"  # how a rejection begins

_BLAMES = {
    Blame.PATCH: "",
    Blame.TOGETHER: ". The branch passes alone. It fails together with what landed before it.",
    Blame.BASE: ". The base branch fails in the same way, so this is not counted against the task.",
    Blame.BASE_TOO: ". The base branch fails too, so this is not counted against the task.",
}
_WITHOUT_THE_CHANGE = {
    WithoutTheChange.FAIL: "With this patch's tests and without the rest of it, the checks fail.",
    WithoutTheChange.PASS_ANYWAY: (
        "**Its tests pass without the change**, so they do not show that it works."
    ),
    WithoutTheChange.NO_TESTS: "It changes code, and adds or changes no test.",
    WithoutTheChange.INSEPARABLE: (
        "Its tests share a file with its code, so they could not be run without the change."
    ),
}


def pull_request_body(description: Description, number: int, goal: int) -> str:
    task, judgement = description.task, description.judgement
    summary, template = without_ticks(description.summary), without_ticks(description.template)
    return paragraphs(
        f"For #{goal}: {task.title}"
        if number == goal
        else f"Task #{number} of goal #{goal}: {task.title}",
        folded("The task", prose(task.body)) if task.body else None,
        prose(_ticked(template, description.review)),
        None if summary in template else section("What changed", prose(summary)),
        section(
            "Acceptance criteria", _evidence(judgement) if judgement else bullets(task.criteria)
        ),
        _cost(description.cost_usd),
    )


def review_body(review: Reviewed, cost: float) -> str:
    judgement = review.judgement
    parts: list[str | None] = ["## QA: approved" if review.approved else SENT_BACK]
    if judgement:
        parts += [
            prose(judgement.summary),
            section("What must change", bullets(tuple(map(_finding, judgement.findings)))),
            _evidence(judgement),
            screenshots(review.evidence),
            section("Suggestions, which hold nothing up", bullets(judgement.suggestions)),
        ]
    parts.append(section("Worth a look", bullets(review.shortcuts)))
    return paragraphs(
        *parts,
        _checks(review.merge_check),
        _fail_first(review),
        folded_evidence(review.evidence),
        _cost(cost),
    )


def verdict(approved: bool) -> tuple[str, str]:
    """The state and description of the commit status."""
    return ("success", "QA approved it.") if approved else ("failure", "QA sent it back.")


def _ticked(template: str, review: Reviewed | None) -> str:
    if not (review and review.merge_check.passed):
        return template
    passed = [run.command for run in review.merge_check.runs]
    outcome = review.fail_first.outcome if review.fail_first else None
    return with_true_ticks(template, passed, has_new_tests=outcome is WithoutTheChange.FAIL)


def _evidence(judgement: Judgement) -> str:
    rows = (
        [
            "met" if it.met else "**not met**",
            "run" if it.was_run else "only read",
            it.criterion,
            with_cites(it.evidence, it.cites),
        ]
        for it in judgement.criteria
    )
    return table(["Verdict", "How", "Criterion", "Evidence"], rows)


def _fail_first(review: Reviewed) -> str | None:
    if not (found := review.fail_first):
        return None
    said = _WITHOUT_THE_CHANGE[found.outcome]
    if review.lacks_tests:
        said += " `fail_first: require` asks for a test that fails without it."
    failed = (run for run in found.runs if not run.passed)
    return paragraphs(
        said, *(folded(f"{it.command} without the change", fenced(it.log)) for it in failed)
    )


def _cost(dollars: float) -> str:
    return f"Model cost of this task so far: ${dollars:.2f}."


def _finding(finding: Finding) -> str:
    problem = with_cites(finding.problem, finding.cites)
    if not finding.path:
        return problem
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{code(place)}: {problem}"


def _ending(run: CheckRun) -> str:
    if run.flaky:
        return "is **flaky**: it failed, and passed when run again"
    return "passed" if run.passed else f"**failed**{_BLAMES[run.blame]}"


def _checks(merge_check: MergeCheck) -> str:
    if merge_check.tree is None:
        files = bullets(tuple(map(code, merge_check.conflicts)))
        return paragraphs("It conflicts with the base branch in:", files)
    if not merge_check.runs:
        return "The factory ran no checks of its own."
    lines = tuple(f"{code(run.command)} {_ending(run)}" for run in merge_check.runs)
    return paragraphs(
        f"Checks on {merge_check.head[:7]} merged with the base branch:",
        bullets(lines),
        *(folded(f"Log of {run.command}", fenced(run.log)) for run in merge_check.runs if run.log),
    )
