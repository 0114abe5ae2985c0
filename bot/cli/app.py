"""`factory app`"""

import os
import shlex
import threading
from typing import Annotated
lazy import webbrowser

from typer import Option, Typer

from bot.clock import SystemClock
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY
lazy from bot.app.credentials import WEBHOOK_SECRET, Hosts, Keyring
lazy from bot.app.manifest import Choices
lazy from bot.app.registration import Registered, Registration
lazy from bot.cli.terminal import Terminal
lazy from bot.serving import serve_on_loopback

group = Typer(help="The GitHub App that the factory acts as.", no_args_is_help=True)


@group.command()
def create(
    org: Annotated[
        str | None, Option(metavar="LOGIN", help="The organisation to own it, instead of you.")
    ] = None,
    webhook_url: Annotated[
        str | None, Option(metavar="URL", help="Where GitHub will reach `factory serve`.")
    ] = None,
    name: Annotated[str | None, Option(help="Its name, which no other App may have.")] = None,
    browser: Annotated[bool, Option(help="Open the page, besides printing its address.")] = True,
) -> None:
    """Register your own App on GitHub, in the browser, and store its credentials."""
    terminal, choices = Terminal.beside_json(False), Choices(org, name, webhook_url)
    hosts, keyring = Hosts.named_in(os.environ), Keyring.of_user(os.environ)
    registration = Registration(choices, hosts, keyring, SystemClock())
    with serve_on_loopback(registration.app) as url:
        start = url + registration.start_path
        terminal.say("Open this page in a browser on this machine, and confirm on GitHub:")
        terminal.say(f"  {start}")
        terminal.say("Waiting for GitHub. If it shows an error, stop with Ctrl-C.")
        if browser:  # in a thread, because with some browsers the call lasts until they close
            threading.Thread(target=webbrowser.open, args=(start,), daemon=True).start()
        app = registration.wait()
    _next_steps(terminal, app, webhook_url)


def _next_steps(terminal: Terminal, app: Registered, webhook_url: str | None) -> None:
    terminal.heading(f"{app.name} is created")
    terminal.say(f"Its credentials are in {app.folder}, which only you can read.")
    terminal.heading("1. Install it on your repositories")
    terminal.say(f"  {app.install_url}")
    terminal.heading("2. In each repository, give the workflows its key")
    for name in (APP_ID, APP_PRIVATE_KEY):
        terminal.say(f"  gh secret set {name} < {shlex.quote(str(app.folder / name))}")
    if not webhook_url:
        terminal.say("\nIt has no webhook and needs no server: the workflows wake the factory.")
        return
    terminal.heading(f"3. Start the server, and route {webhook_url} to it")
    if not app.has_webhook_secret:
        terminal.say(f"  Choose a webhook secret in the App's settings, and set {WEBHOOK_SECRET}.")
    terminal.say("  factory serve")
