"""The findings of `factory doctor`."""

from rich.text import Text

from bot.cli.terminal import Terminal, literal
from bot.doctor.report import Finding, Verdict

NAME_WIDTH = 15

_LOOKS = {
    Verdict.PASSED: ("✓", "green"),
    Verdict.WARNING: ("!", "yellow"),
    Verdict.FAILED: ("✗", "bold red"),
    Verdict.UNCHECKED: ("?", "magenta"),
}


def show_finding(terminal: Terminal, finding: Finding) -> None:
    sign, style = _LOOKS[finding.verdict]
    name = Text(f"{sign} {finding.check:{NAME_WIDTH}}", style)
    terminal.console.print(name + literal(finding.summary), soft_wrap=True)
    if finding.fix:
        terminal.say(f"  {'':{NAME_WIDTH}}Fix: {finding.fix}", "cyan")
