"""The `factory` command.

Every tick and job is a process that starts here, so a subcommand imports what it needs only
when it is called.
"""

import atexit
import gc
import signal
import sys
import threading
from typing import Annotated

import typer

from bot import __version__, parent_watch
from bot.cli import check, demo, doctor, hub, init, plan, run, serve, status, tick, work
from bot.cli.app import group as app_commands
from bot.cli.options import ExitCode
from bot.errors import BadInput, FactoryError
from bot.plain_text import printable
lazy from bot.cli.crash_report import report_crash

app = typer.Typer(
    help="Turn a goal into a PRD, a graph of tasks, and tested, reviewed, merged pull requests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("demo")(demo.command)
app.command("run")(run.command)
app.command("plan")(plan.command)
app.command("init")(init.command)
app.command("check")(check.command)
app.command("doctor")(doctor.command)
app.command("status")(status.command)
app.add_typer(app_commands, name="app")
app.command("serve")(serve.command)
app.command("hub")(hub.command)
app.command("tick")(tick.command)
app.command("work")(work.command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"factory {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def _repeat_a_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that lands in a `__del__`, and GitPython runs one for each command."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.pthread_kill, (threading.get_ident(), signal.SIGTERM)).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    # Most objects are made by imports and live to the end, so to look among them is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Being told to stop unwinds like Ctrl-C, so that child processes are ended on the way out.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is not signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)
    sys.unraisablehook = _repeat_a_lost_interrupt
    parent_watch.end_with_the_runner()
    try:
        app(prog_name="factory")
    except FactoryError as error:
        print("factory:", *printable(str(error)).split(), file=sys.stderr)
        sys.exit(ExitCode.BAD_INPUT if isinstance(error, BadInput) else ExitCode.FAILED)
    except Exception as error:
        print("factory:", *printable(report_crash(error)).split(), file=sys.stderr)
        sys.exit(ExitCode.FAILED)
