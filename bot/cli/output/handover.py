"""What the closing report says of the result, for a terminal."""

from bot.cli.terminal import Terminal
from bot.core.model.progress import Progress
from bot.github.wording import handover as words
from bot.local.next_steps import Delivery


def show_commands(terminal: Terminal, delivery: Delivery) -> None:
    for purpose, commands in delivery.commands.items():
        terminal.heading(purpose)
        for command in commands:
            terminal.say(f"  {command}")
    if delivery.url:
        terminal.say(f"  Then open {delivery.url}")


def hand_over(terminal: Terminal, progress: Progress) -> None:
    if not progress.verdicts:
        return
    if screenshot := words.screenshot_of(progress):
        terminal.fields([("Screenshot", screenshot)])
    terminal.heading("Requirements")
    terminal.sections(
        (it.standing, [it.requirement, " ".join(filter(None, [it.evidence, words.caveat(it)]))])
        for it in progress.verdicts
    )
    for heading, lines in words.notes(progress).items():
        if lines:
            terminal.heading(heading)
            for line in lines:
                terminal.say(f"  {line}")
