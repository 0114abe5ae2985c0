"""`factory demo`"""

from typer import Exit

from bot.local.fork_server import fork_server
lazy from bot.cli.output.demo import show_demo
lazy from bot.cli.terminal import Terminal


def command() -> None:
    """Build a sample project with scripted model replies. No key, Docker or network."""
    fork_server()  # its imports run in parallel with the lazy imports of this module

    raise Exit(show_demo(Terminal.beside_json(False)))
