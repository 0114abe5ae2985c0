"""Why something waits, and what would end the wait."""

import base64
from typing import assert_never

import yaml

from bot.config import CONFIG_PATH
from bot.core.model.results import Cause
from bot.core.model.snapshot import GO_LABEL
from bot.core.model.waits import CheckNote, Reason, Wait
from bot.github.wording.environment import logs_of, where_to_change
from bot.github.wording.markdown import bullets, code, fenced, folded, paragraphs, prose, quoted
from bot.scan.outgoing import outgoing

MAX_UNFOLDED_LINES = 12

RETRY = "comment `/factory retry`"
APPROVE = "Approve it in a review or with `/factory approve`, or ask for changes."
NUDGE = f"If nothing moves once it has passed, {RETRY}."  # CI may end with no event
TAKE_OVER = "push a fix to the task's branch, which is then reviewed, or comment `/factory skip`"

_CAUSES = {
    Cause.BOUNCE: "The work was sent back too many times",
    Cause.CONFLICT: "The work kept colliding with what landed before it",
    Cause.RED_BASE: "The checks fail on the base branch, and differently with this task",
    Cause.UNSETTLED: "GitHub does not say that the pull request may be merged",
    Cause.DEQUEUED: "GitHub's merge queue keeps dropping the pull request",
    Cause.WORKFLOW_FILE: "The task changes a workflow file, which the factory may not push",
    Cause.QUESTION: "The agent keeps asking",
    Cause.MOVING_BASE: "The default branch keeps moving faster than the checks run",
    Cause.REMOVED: "A force-push has taken this task's work off the branch that it had landed on",
    Cause.UNSEEN: "GitHub does not show something that the factory made",
    Cause.CRASH: "The job kept failing",
    Cause.OUTAGE: "A service that the job needs is unavailable",
    Cause.OUT_OF_BUDGET: "The budget is used up",
    Cause.REFUSED: "GitHub refused a write",
    Cause.PUSH_REFUSED: "GitHub refused the push of the work",
    Cause.MAY_NOT_OPEN_PULL_REQUESTS: (
        "GitHub does not let the factory open pull requests. Switch on “Allow GitHub Actions to"
        " create and approve pull requests” under Settings → Actions → General, or use an App"
    ),
    Cause.BAD_REQUEST: "The goal asks for something that cannot be used",
    Cause.NOT_SET_UP: "Something is not set up",
    Cause.INVALID_PLAN: "The planner gave an invalid plan twice, and nothing was built",
}
_REMEDIES = {
    Cause.BOUNCE: f"For fresh attempts, reply with guidance or {RETRY}. Or {TAKE_OVER}",
    Cause.CONFLICT: f"For fresh attempts, {RETRY}. Or {TAKE_OVER}",
    Cause.PUSH_REFUSED: f"Once that is put right, {RETRY}. What was saved is then pushed as it is",
    Cause.MOVING_BASE: (
        f"Merge the pull request yourself, or {RETRY} at a quieter time. To spare later tasks this,"
        " give the branch a merge queue, or set one of these in"
        f" `{CONFIG_PATH}`: `busy_base: merge-and-test` merges a task whose files the new commits"
        " leave alone and tests the result at once, and `land: goal-branch` gives each new goal a"
        " branch of its own"
    ),
    Cause.REMOVED: (
        f"To build it again, {RETRY}. To go on without it, comment `/factory skip`. If the work is"
        " there after all, close this issue as completed"
    ),
    Cause.WORKFLOW_FILE: (
        "Read the patch, apply it to the task's branch with `git apply`, and push. The rest of the"
        " work is there already"
    ),
    Cause.INVALID_PLAN: f"Make the goal smaller or clearer, then {RETRY}",
}


def explain(wait: Wait) -> str:
    """Why it waits, in one sentence."""
    explanation, _ = _explanation_and_remedy(wait)
    return explanation


def remedy(wait: Wait) -> str:
    """What a person can do to end the wait, or when it ends by itself."""
    _, advice = _explanation_and_remedy(wait)
    return advice


def notice(wait: Wait) -> str:
    """The comment that calls a person."""
    parts: list[str | None] = []
    if question := wait.question:
        options = (f"{number}. {it}" for number, it in enumerate(question.options, 1))
        parts += [quoted(question.text), question.context, "\n".join(options)]
        if question.recommendation:
            parts.append(f"**I recommend:** {question.recommendation}")
    if wait.advice:
        parts += [
            f"**Tried:** {wait.advice.tried}",
            f"**Keeps failing:** {wait.advice.keeps_failing}",
            f"**I suggest:** {wait.advice.suggestion}",
        ]
    if wait.reason is Reason.GAPS:
        parts.append(bullets(tuple(wait.detail.splitlines())))
    elif wait.cause is Cause.WORKFLOW_FILE:
        parts += _patch(wait.detail)
    elif wait.cause and wait.detail:
        log = fenced(wait.detail)
        if wait.advice or log.count("\n") > MAX_UNFOLDED_LINES:
            log = folded("What went wrong last", log)
        parts.append(log)
    parts += _check(wait.check) if wait.check else []
    parts += [logs_of(wait.failures), where_to_change(wait.config_lines)]
    return paragraphs(explain(wait), *parts, remedy(wait))


def _check(check: CheckNote) -> list[str]:
    parts = [f"It says:\n\n{fenced(check.message)}"] if check.message else []
    if check.agent_said:
        parts.append(f"The dev agent found nothing to change:\n\n{quoted(prose(check.agent_said))}")
    if check.is_required:
        return [*parts, "The branch's rules require this check."]
    line = yaml.safe_dump(
        {"ignore_checks": [check.name]}, default_flow_style=None, allow_unicode=True, width=1_000
    )
    return [*parts, f"If it should never hold a merge, add {code(line)} to `{CONFIG_PATH}`."]


def _patch(patch: str) -> list[str]:
    """The patch to read, and an exact copy too if it cannot be posted as it is."""
    shown = fenced(patch, "diff")
    if outgoing(shown) == shown:
        return [shown]
    exact = f"base64 -d <<END | git apply\n{base64.encodebytes(patch.encode()).decode()}END"
    return [shown, folded("Copy it from here: the text above is defused", fenced(exact))]


def _explanation_and_remedy(wait: Wait) -> tuple[str, str]:  # noqa: C901 (one case a reason)
    match wait.reason:
        case Reason.GAVE_UP:
            assert wait.cause
            fix = _REMEDIES.get(wait.cause, f"Once that is put right, {RETRY}")
            return f"{_CAUSES[wait.cause]}.", f"{fix}."
        case Reason.BACKING_OFF:
            assert wait.cause
            return f"{_CAUSES[wait.cause]}.", f"The next try is at {wait.until:%H:%M} UTC."
        case Reason.PAUSED:
            return (
                "The goal is paused.",
                f"`/factory resume`, or `{GO_LABEL}` put on anew, ends that.",
            )
        case Reason.QUESTION:
            return "I have a question.", "Reply here, and the work goes on."
        case Reason.EDITED:
            return (
                "Someone without write access edited this issue after it was handed to me.",
                "If a writer has read it and it is fine, they can comment `/factory approve`.",
            )
        case Reason.PLAN_APPROVAL:
            return (
                "The plan waits for approval.",
                "Comment `/factory approve`, or `/factory replan <guidance>`.",
            )
        case Reason.CHANGES_REQUESTED:
            return f"{wait.detail} is ready for another look by {wait.who}.", APPROVE
        case Reason.BOT_OBJECTS:
            return f"The reviewer {wait.detail} keeps asking for changes.", APPROVE
        case Reason.ON_HOLD:
            return f"The label {wait.detail} holds the merge.", "Take it off, and the task lands."
        case Reason.REVIEW_OBJECTS:
            return (
                f"GitHub will not merge while changes are requested by {wait.detail}.",
                "If the request is met or mistaken, dismiss that review.",
            )
        case Reason.MERGE_BLOCKED:
            return (
                f"All is green, but GitHub does not allow the merge: {wait.detail}",
                "Most often it lacks an approving review. Meet the rule, and it is merged. If"
                f" nothing moves then, {RETRY}.",
            )
        case Reason.UNSETTLED:
            return (
                f"GitHub does not yet say that {wait.detail} can be merged.",
                "It lands once GitHub does.",
            )
        case Reason.STILL_UNKNOWN:
            return (
                f"After an hour, GitHub has not worked out whether {wait.detail} can be merged.",
                f"I keep looking. Opening its page may help; then {RETRY}. Or merge it yourself.",
            )
        case Reason.BRANCH_IN_THE_WAY:
            return (
                "The repository has a branch called `factory`, so git cannot make mine, which are"
                " called `factory/…`.",
                f"Rename or delete it, then {RETRY}.",
            )
        case Reason.CI_STALLED:
            is_optional = wait.check is not None and not wait.check.is_required
            without = " To merge without it, comment `/factory approve`." if is_optional else ""
            return (
                f"The check {wait.detail} has no result, and may be waiting for a person.",
                f"The task lands once it passes.{without}",
            )
        case Reason.STRANGERS_GOAL:
            return (
                f"{wait.detail} needs approval, as its issue's author has no write access.",
                APPROVE,
            )
        case Reason.MERGE_APPROVAL:
            return f"{wait.detail} has passed, and waits for approval.", APPROVE
        case Reason.BAD_CONFIG:
            return wait.detail, f"Put that right on the default branch, then {RETRY}."
        case Reason.NO_CHECKS:
            return (
                f"There are no checks, so nothing shows that {wait.detail} is safe to merge.",
                f"{APPROVE} Or add `checks` to `{CONFIG_PATH}`.",
            )
        case Reason.PROTECTED:
            return f"{wait.detail}, which needs a person's approval.", APPROVE
        case Reason.REVIEW_REQUIRED:
            return (
                f"The branch's rules require an approving review of {wait.detail}.",
                "All else is green. Once GitHub has that review, it is merged.",
            )
        case Reason.UNRESOLVED_THREADS:
            return (
                f"The branch's rules require every thread on {wait.detail} to be resolved.",
                f"Resolve them, then {RETRY}.",
            )
        case Reason.CHECK_MISSING:
            return (
                f"The branch's rules require the check {code(wait.detail)}, which never came.",
                f"Have it run on the pull request, or change the rule. Then {RETRY}.",
            )
        case Reason.NO_MERGE_METHOD:
            return (
                f"The settings and the rules of {code(wait.detail)} leave no merge method.",
                f"Allow one in both, then {RETRY}.",
            )
        case Reason.IN_MERGE_QUEUE:
            return "It is in GitHub's merge queue.", "It lands when its turn there comes."
        case Reason.DRAFT:
            return f"{wait.detail} has been made a draft.", "Mark it as ready for review."
        case Reason.RED_BASE:
            return (
                f"The base branch is red already: {code(wait.detail)} fails without this task too.",
                f"That is not counted against the task. Once it is mended, {RETRY}.",
            )
        case Reason.BASE_FAILS:
            change = "comment `/factory replan`" if wait.config_lines else "reply"
            return (
                f"No task is started, because {code(wait.detail)} fails on the untouched base.",
                f"Push a fix and {RETRY}, or {change} with what to change, and I will plan again."
                " To build on it as it is, comment `/factory approve`.",
            )
        case Reason.TURN:
            return (
                f"It changes the same files as {wait.detail}.",
                "It goes on when that has landed.",
            )
        case Reason.TURNED_RED:
            return (
                f"Work that I landed has made {code(wait.detail)} fail on the default branch.",
                f"Nothing else lands there until it passes. If you mend it yourself, then {RETRY}."
                " `/factory approve` lets tasks land anyway.",
            )
        case Reason.BASE_CI:
            return f"Your CI is running on what {wait.detail} landed.", "The goal ends once it has."
        case Reason.UNREAD:
            return f"I am reading a comment by {wait.detail}.", "Nothing merges until I have."
        case Reason.CLASH:
            return (
                f"It passes alone, but not on top of {wait.detail}.",
                "It is tested again when those have landed or been sent back.",
            )
        case Reason.BRANCH_GONE:
            return (
                f"The branch {code(wait.detail)} is gone, with the work that had landed on it.",
                f"Restore it and {RETRY}, or comment `/factory cancel`.",
            )
        case Reason.FEATURE_FAILS:
            return (
                f"The check {wait.detail} did not pass.",
                "To have it fixed, comment `/factory retry <guidance>` on the pull request.",
            )
        case Reason.GAPS:
            return (
                "Every task has ended, but the result falls short of the PRD.",
                "Comment `/factory replan <guidance>`, or `/factory approve` to take it as it is.",
            )
        case Reason.FINAL_REVIEW:
            return f"The whole feature is in {wait.detail}.", "Merge it, or request changes there."
        case Reason.CI_HELD:
            return (
                f"GitHub holds the workflow {wait.detail} until someone approves it.",
                f"Press “Approve workflows to run” there, which an App would spare you. {NUDGE}",
            )
        case Reason.CI_RUNNING:
            return f"The check {wait.detail} is running.", "The task lands once that passes."
        case Reason.CI_EXPECTED:
            return "The repository's CI has not started yet.", "It gets a moment to do so."
        case Reason.CI_FAILED:
            return (
                f"The check {wait.detail} did not pass.",
                f"The task lands once it passes on this commit. Or {TAKE_OVER}. {NUDGE}",
            )
        case Reason.PULL_REQUEST_CLOSED:
            return f"{wait.detail} was closed without a merge.", "Reopen it, or close this issue."
        case Reason.PULL_REQUEST_RETARGETED:
            return (
                f"{wait.detail} no longer goes into the branch that it was made for.",
                f"Merge it yourself, or change its base back and {RETRY}.",
            )
        case Reason.BLOCKER_DROPPED:
            return (
                f"It depends on {wait.detail}, which was closed as not planned.",
                "To go on without it, comment `/factory skip` there. Or reopen it.",
            )
        case Reason.BLOCKER_OUTSIDE:
            return (
                f"It depends on {wait.detail}, which is no task of this goal.",
                f"Close that or remove the link, then {RETRY}.",
            )
        case Reason.OUT_OF_BUDGET:
            return (
                f"The budget of ${wait.detail} is used up. The work so far is saved.",
                "To go on, comment `/factory budget <usd>` with a higher total.",
            )
        case Reason.DAILY_BUDGET:
            return (
                f"The day's budget of ${wait.detail} is used up. The work so far is saved.",
                "It goes on after midnight UTC. To go on now, raise `daily_budget_usd` in"
                f" `{CONFIG_PATH}` and {RETRY}.",
            )
        case Reason.IN_LINE:
            return (
                "It waits its turn behind older goals.",
                "It starts when they leave room for it, and any daily budget allows it.",
            )
        case Reason.UNKNOWN_ENGINE:
            return (
                f"A label asks for the engine {code(wait.detail)}, which is not configured.",
                f"Remove the label or add it to `engine` in `{CONFIG_PATH}`, then {RETRY}.",
            )
        case Reason.CYCLE:
            return "Its blocked-by links form a cycle.", f"Remove one of them, then {RETRY}."
        case _:
            assert_never(wait.reason)
