"""`factory serve`"""

import logging
import os
from contextlib import suppress
from datetime import timedelta
from typing import Annotated

from typer import Option

from bot.clock import SystemClock
lazy from bot import tracing
lazy from bot.app.credentials import Keyring
lazy from bot.app.server import serve


def command(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    sweep_minutes: Annotated[
        int, Option(min=1, max=1440, help="How often to look at every repository, event or not.")
    ] = 10,
) -> None:
    """Take the App's webhooks, and tick the repositories that it is installed on."""
    # The server passes on the signal that stopped it, and being stopped is its normal end.
    with suppress(KeyboardInterrupt):
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("bot").setLevel(logging.INFO)
        variables = Keyring.of_user(os.environ).complete(os.environ)
        with tracing.exporting(os.environ):
            serve(variables, host, port, timedelta(minutes=sweep_minutes), SystemClock())
