"""The last words of a local run: the result first, then what the reader must do."""

from bot.cli.output.handover import hand_over, show_commands
from bot.cli.terminal import Terminal
from bot.config import CONFIG_PATH
from bot.github import wording
from bot.local.matters import matters
from bot.local.next_steps import advice
from bot.local.report import RunOutcome, headline
from bot.local.session import Ending, Session

_STYLES = {
    RunOutcome.DONE: "bold green",
    RunOutcome.NEEDS_HUMAN: "bold yellow",
    RunOutcome.FAILED: "bold red",
}


def announce(terminal: Terminal, session: Session, ending: Ending) -> None:
    report, status = ending.report, ending.progress.status
    terminal.say()
    terminal.say(headline(report.outcome, ending.progress), _STYLES[report.outcome])
    records = session.records
    saved = {
        "Report": records.report,
        "PRD": records.prd,
        "Plan": records.plan,
        "Progress": records.progress,
        "Evidence": records.evidence,
    }
    if report.outcome is not RunOutcome.DONE:
        saved["Logs"] = session.folder / "logs"
    terminal.fields(
        [
            ("Branch", report.result_branch),
            *([("Change", ending.delivery.size)] if ending.delivery else []),
            *((label, str(path)) for label, path in saved.items() if path.exists()),
        ]
    )
    hand_over(terminal, ending.progress)
    if report.outcome is RunOutcome.DONE and (commands := ending.progress.unconfigured):
        terminal.heading(f"Commit this in {CONFIG_PATH} to make it yours")
        terminal.say(wording.as_config(commands))
    if ending.delivery:
        show_commands(terminal, ending.delivery)
    if ending.trouble:
        terminal.heading(ending.trouble)
    for matter in matters(status):
        terminal.heading(f"{matter.subject} is waiting")
        terminal.fields([*matter.fields, ("To do", advice(matter.wait))])
