"""Signed deliveries to the Apps that are installed on a repository."""

import hmac
import json
import logging
import re
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx

from bot.hub import payloads
from bot.hub.access import Visit
from bot.hub.refusals import Json
from bot.hub.state import App
from bot.hub.store import Store

log = logging.getLogger(__name__)

ANSWER_SECONDS = 10
_LOOPBACK = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/.*)?")
# An App hears of an event only if it may read one of these.
_SCOPES = {
    "check_suite": ("checks",),
    "issue_comment": ("issues", "pull_requests"),
    "issue_dependencies": ("issues",),
    "issues": ("issues",),
    "label": ("metadata",),
    "pull_request": ("pull_requests",),
    "pull_request_review": ("pull_requests",),
    "push": ("contents",),
    "status": ("statuses",),
    "sub_issues": ("issues",),
    "workflow_run": ("actions",),
}

Details = Callable[[], Json]  # costly, and mostly nobody listens


def send(visit: Visit, event: str, activity: str | None, details: Details) -> None:
    """The payload is made now, under the hub's lock. It travels later, outside it."""
    state = visit.store.state
    for installation in state.installations.values():
        app = state.apps[installation.app]
        if visit.repo.full_name not in installation.repositories or not _subscribes(app, event):
            continue
        if app.webhook_url and app.webhook_secret and within_reach(app.webhook_url):
            where = {"installation": {"id": installation.id, "node_id": f"I_{installation.id}"}}
            body = json.dumps(payloads.event(visit, activity, details() | where)).encode()
            signature = hmac.digest(app.webhook_secret.encode(), body, "sha256").hex()
            headers = {
                "Content-Type": "application/json",
                "X-GitHub-Event": event,
                "X-GitHub-Delivery": str(uuid.uuid4()),
                "X-Hub-Signature-256": f"sha256={signature}",
            }
            visit.store.outbox.put((app.webhook_url, headers, body))


def within_reach(url: str) -> bool:
    """An App may be registered with a public address, but nothing leaves this machine."""
    return bool(_LOOPBACK.fullmatch(url))


def _subscribes(app: App, event: str) -> bool:
    readable = (app.permissions.get(scope, "none") != "none" for scope in _SCOPES[event])
    return event in app.events and any(readable)


@contextmanager
def delivering(store: Store) -> Iterator[None]:
    """Deliver webhooks in order, once each. What fails, or still waits at the end, is lost."""
    stopping = threading.Event()

    def work() -> None:
        for delivery in iter(store.outbox.get, None):
            if delivery and not stopping.is_set():
                _deliver(*delivery)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        store.outbox.put(None)
        thread.join()


def _deliver(url: str, headers: dict[str, str], body: bytes) -> None:
    try:
        # Plain HTTP needs no certificates, and they are slow to load.
        with httpx.Client(verify=False, trust_env=False, timeout=ANSWER_SECONDS) as http:
            http.post(url, headers=headers, content=body).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("The %s webhook to %s failed. %s", headers["X-GitHub-Event"], url, error)
