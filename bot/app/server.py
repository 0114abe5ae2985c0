"""The App's server. It keeps nothing that a restart would miss: all state is on GitHub."""

import logging
import socket
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import uvicorn

from bot.app.credentials import WEBHOOK_SECRET, Hosts, Variables
from bot.app.scheduler import Scheduler
from bot.app.subscriptions import RegisteredApp
from bot.app.webhooks import webhook_app
from bot.clock import Clock
from bot.errors import BadInput, NotSetUp
from bot.frozen import digest
from bot.github.auth import App
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY
from bot.tick import Factory

log = logging.getLogger(__name__)

LAST_REQUESTS_SECONDS = 5


class Factories:
    """One for each repository, kept between ticks for its token and its copy of the ledger."""

    def __init__(self, app: App, hosts: Hosts, folder: Path, clock: Clock) -> None:
        self._app, self._hosts, self._folder, self._clock = app, hosts, folder, clock
        self._kept: dict[str, Factory] = {}

    def tick(self, repository: str) -> datetime | None:
        # Put back only after a success: a failure may mean that its token was revoked.
        factory = self._kept.pop(repository, None) or self._connect(repository)
        outcome = factory.tick()
        self._kept[repository] = factory
        if outcome.goals:
            log.info("%s: active goals: %s", repository, len(outcome.goals))
        return outcome.wake_at

    def _connect(self, repository: str) -> Factory:
        token = self._app.token_for(repository)
        token()  # so that nothing is put on disk for a repository that is not ours
        return Factory.connect(
            api_url=self._hosts.api_url,
            server_url=self._hosts.server_url,
            repository=repository,
            token=token,
            folder=self._folder / digest(repository),
            clock=self._clock,
        )


def serve(variables: Variables, host: str, port: int, sweep_every: timedelta, clock: Clock) -> None:
    """Run until a signal comes, then finish the ticks that are running or owed."""
    hosts = Hosts.named_in(variables)
    app = RegisteredApp.from_environment(variables, clock)
    if app is None:
        raise NotSetUp(f"Set {APP_ID} and {APP_PRIVATE_KEY}, or run `factory app create` first.")
    if not (secret := variables.get(WEBHOOK_SECRET, "").strip()):
        raise NotSetUp(f"{WEBHOOK_SECRET} is not set. Give it the webhook secret of the App.")
    with (
        _listen(host, port) as listener,
        tempfile.TemporaryDirectory(prefix="factory-", ignore_cleanup_errors=True) as folder,
    ):
        factories = Factories(app, hosts, Path(folder), clock)
        scheduler = Scheduler(factories.tick, app.repositories, sweep_every, clock)
        config = uvicorn.Config(
            webhook_app(secret, app.login, scheduler.wake),
            log_config=None,
            access_log=False,
            lifespan="off",
            timeout_graceful_shutdown=LAST_REQUESTS_SECONDS,
        )
        if unsubscribed := app.unsubscribed():
            log.warning("%s %s", *unsubscribed)
        with scheduler:
            log.info("Serving %s on %s, port %s", app.login, host, listener.getsockname()[1])
            try:
                uvicorn.Server(config).run([listener])
            finally:
                log.info("Stopping, once the ticks under way have ended")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise BadInput(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
