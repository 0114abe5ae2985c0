"""GitHub's manifest flow: the browser takes a manifest there, and brings back a code for a key."""

import hmac
import secrets
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import timedelta
from html import escape
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, Field
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from bot.app.credentials import API_URL, SERVER_URL, WEBHOOK_SECRET, Hosts, Keyring
from bot.app.manifest import Choices
from bot.clock import Clock
from bot.errors import FactoryError, Unavailable
from bot.github.client import Api, Refusal
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY

TIME_ALLOWED = timedelta(hours=1)  # by GitHub, for the whole flow


@dataclass(frozen=True)
class Registered:
    """Holds no secret, so any of it may be shown."""

    name: str
    install_url: str
    folder: Path
    has_webhook_secret: bool


class _Conversion(BaseModel):
    id: int
    name: str
    slug: str
    html_url: str
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)


class Registration:
    """Serve `app` on loopback, send the browser to `start_path`, and `wait`."""

    def __init__(self, choices: Choices, hosts: Hosts, keyring: Keyring, clock: Clock) -> None:
        keyring.prepare()
        self._choices, self._hosts, self._keyring = choices, hosts, keyring
        self._api = Api(hosts.api_url, None, clock)
        self._state = secrets.token_urlsafe(24)
        self._outcome: Future[Registered] = Future()
        self._converting = threading.Lock()  # a code works once, and a page may load twice
        self.start_path = f"/?state={self._state}"
        self.app = Starlette(routes=[Route("/", self._start), Route("/created", self._finish)])

    def wait(self) -> Registered:
        try:
            return self._outcome.result(TIME_ALLOWED.total_seconds())
        except TimeoutError as error:
            raise FactoryError("No App was created within an hour. Start again.") from error

    def _start(self, request: Request) -> Response:
        self._check_state(request)
        manifest = self._choices.manifest(self._hosts.server_url, f"{request.base_url}created")
        action = f"{self._hosts.server_url}{self._choices.form_path}?state={self._state}"
        value = escape(manifest.model_dump_json(exclude_none=True))
        return _page(
            "Create the App",
            f'<form method="post" action="{escape(action)}">'
            f'<input type="hidden" name="manifest" value="{value}">'
            "<button>Continue to GitHub</button></form>"
            "<script>document.forms[0].submit()</script>",
        )

    def _finish(self, request: Request) -> Response:
        self._check_state(request)
        if not (code := request.query_params.get("code")):
            raise HTTPException(HTTPStatus.BAD_REQUEST, "GitHub sent no code.")
        with self._converting:
            if not self._outcome.done():
                try:
                    self._outcome.set_result(self._convert(code))
                except Unavailable:
                    advice = "<p>Reload this page to try again.</p>"
                    return _page("GitHub did not answer", advice, HTTPStatus.BAD_GATEWAY)
                except (Refusal, OSError) as error:
                    self._outcome.set_exception(_key_not_kept(str(error)))
                except ValueError:  # its text would quote the answer, which may hold the key
                    self._outcome.set_exception(_key_not_kept("GitHub's answer was not an App"))
        if failure := self._outcome.exception():
            return _page("No key", f"<p>{escape(str(failure))}</p>", HTTPStatus.BAD_GATEWAY)
        app = self._outcome.result()
        return _page(
            f"{app.name} is created",
            f'<p><a href="{escape(app.install_url)}">Install it</a> on your repositories.'
            " The other steps are in your terminal.</p>",
        )

    def _check_state(self, request: Request) -> None:
        """Refuse a wrong `state`, because any web page can send the browser here with a code."""
        given = request.query_params.get("state", "")
        if not hmac.compare_digest(given.encode(), self._state.encode()):
            advice = "This is not the address that `factory app create` printed."
            raise HTTPException(HTTPStatus.FORBIDDEN, advice)

    def _convert(self, code: str) -> Registered:
        answer = self._api.write("POST", f"/app-manifests/{quote(code, safe='')}/conversions")
        app = _Conversion.model_validate(answer)
        variables = {
            APP_ID: str(app.id),
            APP_PRIVATE_KEY: app.pem,
            API_URL: self._hosts.api_url,
            SERVER_URL: self._hosts.server_url,
        }
        if app.webhook_secret:
            variables[WEBHOOK_SECRET] = app.webhook_secret
        folder = self._keyring.store(app.slug, variables)
        install_url = f"{app.html_url}/installations/new"
        return Registered(app.name, install_url, folder, WEBHOOK_SECRET in variables)


def _key_not_kept(reason: str) -> FactoryError:
    return FactoryError(
        f"The App's key could not be fetched and stored ({reason})."
        " If the App shows in your GitHub settings, generate a private key there."
    )


def _page(title: str, body: str, status: int = HTTPStatus.OK) -> Response:
    return HTMLResponse(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        '<body style="font-family: system-ui; max-width: 36rem; margin: 4rem auto">'
        f"<h1>{escape(title)}</h1>{body}</body></html>",
        status,
        {"Cache-Control": "no-store"},
    )
