"""The demo on a terminal: its run, and then a look at what it built."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from bot.cli.frontend import TerminalFrontend
from bot.cli.options import ExitCode
from bot.cli.output.ending import announce
from bot.cli.terminal import Terminal
from bot.demo import sample
from bot.demo.run import run_demo
from bot.demo.script import GOAL
from bot.git import GitDir
from bot.local.report import RunOutcome


def show_demo(terminal: Terminal) -> ExitCode:
    folder = Path(tempfile.mkdtemp(prefix="factory-demo-")).resolve()
    git_dir = sample.create(folder)
    terminal.say(f"App Factory demo: {GOAL}", "bold")
    terminal.say(
        "The model's replies and the dev agent's edits are scripted, and nothing is billed.\n"
        "Everything else is the real path, on a local stand-in for GitHub.",
        "yellow",
    )
    demo = run_demo(folder, TerminalFrontend(terminal))
    ending = demo.ending

    works = False
    if ending.report.outcome is RunOutcome.DONE:
        terminal.heading("Passed their tests, but failed when QA ran them; then fixed")
        terminal.sections((story, [problem]) for story, problem in demo.rejections.items())
        terminal.heading("Merged pull requests")
        terminal.fields((f"#{pull.number}", pull.title) for pull in demo.merged)
        works = _try_out(terminal, git_dir, ending.report.result_branch)
    announce(terminal, demo.session, ending)
    if works:
        terminal.say("The demo has checked out the result, so you need not merge it.")
    terminal.say(f"The project is kept in {folder}")
    return ExitCode.DONE if works else ExitCode.FAILED


def _try_out(terminal: Terminal, git_dir: GitDir, branch: str) -> bool:
    folder = git_dir.path.parent
    git_dir.run("switch", "--quiet", branch, cwd=folder)
    for title, args in (("Its own tests", sample.TESTS), ("The program at work", sample.PROGRAM)):
        ran = subprocess.run(
            [sys.executable, *args],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        terminal.heading(title)
        terminal.say(f"  $ python {shlex.join(args)}", "dim")
        for line in filter(None, ran.stdout.splitlines()):
            terminal.say(f"  {line}")
        if ran.returncode != 0:
            terminal.say(f"It failed with exit status {ran.returncode}.", "bold red")
            return False
    return True
