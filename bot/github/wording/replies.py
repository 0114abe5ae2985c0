"""What the bot says when a person has spoken to it."""

from bot.core.model.brief import Decision
from bot.core.model.messages import Message, MessageKind
from bot.github.wording.environment import as_config, logs_of, where_to_change
from bot.github.wording.markdown import fenced, folded, paragraphs, prose, quoted, table

_COMMANDS = table(
    ["Command", "Does"],
    [
        ["`/factory approve`", "Approves the plan, edit or pull request that waits here."],
        ["`/factory replan <guidance>`", "Keeps what has started, and plans the rest again."],
        [
            "`/factory retry [guidance]`",
            "Gives fresh attempts. On a pull request, asks for changes.",
        ],
        ["`/factory skip`", "Drops this task, and lets those behind it start."],
        ["`/factory pause`, `/factory resume`", "Stops and restarts new work on the goal."],
        ["`/factory cancel`", "Ends the goal, and closes its open tasks and pull requests."],
        ["`/factory budget <usd>`", "Sets what the goal may cost in all."],
        ["`/factory ask <question>`", "Answers from the code, the plan and the history."],
        ["`/factory fix <request>`", "Builds one small change, on any issue or pull request."],
        ["`/factory revert [reason]`", "Takes this work out again, with what depends on it."],
        [
            "`/factory remember <rule>`, `/factory forget <number>`",
            "Adds or drops a lesson for later agents.",
        ],
        ["`/factory help`", "Shows this."],
    ],
)
_MOVED = (
    "{detail}, but the base moved during the merge or its checks, so that tree had not been tested."
)
_TEMPLATES = {
    MessageKind.HELP: f"Put a command on a comment's first line.\n\n{_COMMANDS}",
    MessageKind.UNKNOWN_COMMAND: f"That is not one of the commands.\n\n{_COMMANDS}",
    MessageKind.HINT: (
        "I act on commands and on answers to my questions, so this changed nothing. To change the"
        " plan, comment `/factory replan <guidance>`. To change one task's work, comment"
        " `/factory retry <guidance>` on it. To stop all merges, comment `/factory pause`."
        " I will not repeat this here."
    ),
    MessageKind.WHICH_TASK: (
        "I cannot tell which task you mean. Please say it on that task. {detail}"
    ),
    MessageKind.ONLY_QUOTES: "I see only quoted text there. Please reply outside the quote.",
    MessageKind.APPROVED: "{detail} is approved.",
    MessageKind.NOTHING_TO_APPROVE: "Nothing here waits for approval.",
    MessageKind.CHANGED_SINCE: (
        "That has changed since you wrote. Please look, and approve it again."
    ),
    MessageKind.EDIT_IGNORED: (
        "Someone without write access has edited this goal, so I go on with its earlier text."
        " A writer can take the new one with `/factory approve edit`, and then `/factory replan`."
    ),
    MessageKind.REPLANNING: "I am planning again. What has landed or is under way stays.",
    MessageKind.NO_GUIDANCE: (
        "Say what should change, such as `/factory replan leave out the export`."
    ),
    MessageKind.RETRYING: "I am trying again, with a fresh set of attempts.",
    MessageKind.NOTHING_TO_RETRY: (
        "No attempt has stopped here. I have looked again at what is awaited."
    ),
    MessageKind.SKIPPED: "This task is skipped, and those behind it can start.",
    MessageKind.ENDED: "This task has ended. For more work, comment `/factory replan <guidance>`.",
    MessageKind.HELD: (
        "I will not merge this until a writer approves it, in a review or with `/factory approve`."
        " To have it changed, comment `/factory retry <guidance>`."
    ),
    MessageKind.TOO_LATE: (
        "**GitHub had merged this before I could stop it.** To change it now, comment"
        " `/factory replan <guidance>` on the goal, or revert it."
    ),
    MessageKind.WAIVED: "I no longer wait for the check {detail}.",
    MessageKind.PAUSED: "The goal is paused. Jobs under way finish, but nothing starts or merges.",
    MessageKind.RESUMED: "The goal goes on.",
    MessageKind.CANCELLED: "The goal is cancelled. What has landed stays.",
    MessageKind.FLAKY_CI: (
        "The workflow {detail} is flaky: it failed here, and passed when run again."
    ),
    MessageKind.ABSENT_CI: (
        "**Some of your CI does not run on my pull requests:** {detail}. I merge without it. To"
        " have it run, give it the trigger `pull_request`. `factory doctor` says more."
    ),
    MessageKind.LANDED_GREEN: f"{_MOVED} I have tested the result, and the checks pass.",
    MessageKind.LANDED_RED: f"{_MOVED} **The checks fail on the result.** Please fix or revert it.",
    MessageKind.LANDED_UNTESTED: f"{_MOVED} I could not test the result. Please check it.",
    MessageKind.BASE_FAILS: (
        "**The base branch fails before I have changed anything.** No task is blamed for that,"
        " but nothing merges until these commands pass."
    ),
    MessageKind.PROVING_AGAIN: "I am running setup and the checks on the base again.",
    MessageKind.ENVIRONMENT_CHANGED: "The PM agent has changed this goal's environment. {detail}",
    MessageKind.REOPENED: (
        "This task was {detail}, so I am closing it again. For more work, comment"
        " `/factory replan <guidance>`, or add a new sub-issue to the goal."
    ),
    MessageKind.BROKEN: (
        "A fault in the factory itself has stopped this goal. Please report it with the log."
        " Other goals carry on, and this one does once the fault is gone."
    ),
    MessageKind.NEEDLESS: "There is nothing to build here, so I am closing this task. {detail}",
    MessageKind.THREAD_ANSWER: "{detail}",
    MessageKind.ANSWER: "{detail}",
    MessageKind.NO_QUESTION: "Say what you want to know, such as `/factory ask why a new table?`",
    MessageKind.NO_MODEL: "With `review: checks`, I call no model that could answer this.",
    MessageKind.UNREAD: (
        "I could not read this: the model failed, or the budget is used up. Commands still work,"
        " and `/factory help` lists them."
    ),
    MessageKind.CANNOT_READ: (
        "I could not read this. {detail} Commands still work, and `/factory help` lists them."
    ),
    MessageKind.GOING_ON_WITHOUT: "I am going on without {detail}",
    MessageKind.PASSED_ON: "I am passing this on to {detail}.",
    MessageKind.DECIDED: "To overrule it, reply here, or comment `/factory retry <guidance>`.",
    MessageKind.NOT_A_GOAL: (
        "I am not working on this. For one small change, comment `/factory fix <request>`. To have"
        " an issue planned and built, label it `factory:go`."
    ),
    MessageKind.GOAL_HAS_ENDED: (
        "This goal has ended. For more work, comment `/factory fix <request>`, and I open a"
        " follow-up. To take its work out, comment `/factory revert`."
    ),
    MessageKind.OPENED: "I have opened {detail} for this, and am starting on it.",
    MessageKind.NOT_OPENED: (
        "GitHub did not let me open an issue for this. Please open one, and label it `factory:go`."
    ),
    MessageKind.FIXING: "I am on it. I will {detail}.",
    MessageKind.NO_REQUEST: "Say what should change, such as `/factory fix make the tests pass`.",
    MessageKind.CLOSED: "This is closed. Reopen it, and ask again.",
    MessageKind.FORK: (
        "I cannot push to this branch, because it is in a fork or has been deleted. Push it to this"
        " repository, open a pull request from there, and ask again."
    ),
    MessageKind.SHARED_BRANCH: (
        "This pull request comes from the default branch, where I only merge. Ask on an issue"
        " instead."
    ),
    MessageKind.NOTHING_TO_TEST_WITH: (
        "I push only tested commits, and there are no checks. Add `checks` to"
        " `.github/factory.yml`, and ask again."
    ),
    MessageKind.BROKEN_CONFIG: (
        "I cannot read `.github/factory.yml`. `factory doctor` says why. Mend it, and ask again."
    ),
    MessageKind.PUSHED: (
        "I have pushed tested commits to this branch, and leave the merge to you. It is now at"
        " {detail}"
    ),
    MessageKind.UNSEEN_IMAGES: (
        "**No agent has seen this image**, {detail} If it matters, describe it or attach it in a"
        " comment."
    ),
    MessageKind.PLAN_NOTES: "I have read the plan file. Check these points:\n\n{detail}",
    MessageKind.REMEMBERED: "That is lesson {detail} now. `/factory forget {detail}` drops it.",
    MessageKind.NO_RULE: (
        "Give one rule of at most {detail} characters, such as `/factory remember store times in"
        " UTC`."
    ),
    MessageKind.FORGOTTEN: "I have forgotten this: {detail}",
    MessageKind.NO_SUCH_LESSON: "Give the number of one of my lessons.\n\n{detail}",
    MessageKind.REVERTING: (
        "I am taking out {detail}, in that order. Unfinished tasks that depend on this work are"
        " dropped."
    ),
    MessageKind.NOTHING_TO_REVERT: "I have landed nothing here that I could take out.",
    MessageKind.REVERTED: "I have taken out {detail}",
    MessageKind.TURNED_RED: (
        "**The default branch is red.** {detail} Nothing else lands there meanwhile."
    ),
    MessageKind.RED_ANYWAY: (
        "On the default branch, {detail}. Nothing shows that task to be the cause, so I leave it"
        " to you."
    ),
    MessageKind.FLAKY_BASE: (
        "CI failed on the default branch after {detail}, and passed when run again. It is flaky."
    ),
    MessageKind.REPAIR_FAILED: (
        "{detail} did not repair the default branch, so I am reverting the work that broke it."
    ),
    MessageKind.BUDGET_SET: "The goal's budget is now ${detail}.",
    MessageKind.NO_AMOUNT: "Give the new total in US dollars, such as `/factory budget 40`.",
}


def reply(message: Message) -> str:
    log = folded("Log", fenced(message.log)) if message.log else None
    return paragraphs(
        _decision(message.decision) if message.decision else None,
        *(
            _TEMPLATES[kind].format(detail=detail)
            for kind, detail in ((message.kind, message.detail), *message.also)
        ),
        fenced(as_config(message.environment), "yaml") if message.environment else None,
        log,
        logs_of(message.failures),
        where_to_change(message.config_lines),
    )


def _decision(decision: Decision) -> str:
    return paragraphs(
        "The dev agent asked:",
        quoted(prose(decision.question)),
        f"The {decision.by} decided this, and every later agent on the goal follows it:",
        quoted(prose(decision.answer)),
    )
