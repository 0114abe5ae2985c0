"""The web pages that register an App from a manifest, and that install it.

The hub has no sessions, so each form asks for a personal token. Without that, anything that
reaches the port could give itself an App that writes to every repository.
"""

import secrets
from collections.abc import Callable, Mapping
from html import escape
from ipaddress import ip_address
from typing import Literal, Self
from urllib.parse import parse_qsl

from pydantic import HttpUrl, ValidationError, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from bot.frozen import Frozen, problems_in
from bot.hub import apps
from bot.hub.refusals import Refusal, not_found
from bot.hub.state import RepositoryState
from bot.hub.store import Store

_PERMISSIONS_FOR = {  # any one of them will do
    "check_suite": {"checks"},
    "issue_comment": {"issues", "pull_requests"},
    "issue_dependencies": {"issues"},
    "issues": {"issues"},
    "pull_request": {"pull_requests"},
    "pull_request_review": {"pull_requests"},
    "push": {"contents"},
    "status": {"statuses"},
    "sub_issues": {"issues"},
    "workflow_run": {"actions"},
}

Form = Mapping[str, str]
Scope = Literal[
    "actions", "checks", "contents", "issues", "metadata", "pull_requests", "statuses", "workflows"
]


class Hook(Frozen):
    url: HttpUrl
    active: Literal[True] = True


class Manifest(Frozen):
    """What the hub cannot honour, such as a public App, is refused and not ignored."""

    url: HttpUrl
    redirect_url: HttpUrl
    name: str = ""
    description: str = ""
    public: Literal[False] = False
    hook_attributes: Hook | None = None
    default_events: tuple[str, ...] = ()
    default_permissions: Mapping[Scope, Literal["read", "write"]] = {}

    @model_validator(mode="after")
    def _can_be_delivered(self) -> Self:
        for event in self.default_events:
            if _PERMISSIONS_FOR.get(event, set()).isdisjoint(self.default_permissions):
                raise ValueError(f"Default events are not supported by permissions: {event}")
        if self.default_events and not self.hook_attributes:
            raise ValueError("Hook url cannot be blank")
        if self.hook_attributes and _is_local(self.hook_attributes.url.host or ""):
            raise ValueError("Hook url is not reachable over the public Internet")
        return self


def routes(store: Store) -> list[Route]:
    def route(path: str, page: Callable[[Store, Request, Form], Response], *methods: str) -> Route:
        def show(request: Request, content: bytes) -> Response:
            try:
                with store.changing():
                    return page(store, request, dict(parse_qsl(content.decode(errors="replace"))))
            except Refusal as refusal:
                reasons = (it["message"] for it in refusal.body.get("errors", ()))
                return _page(str(refusal), escape(" ".join(reasons)), refusal.status)

        async def respond(request: Request) -> Response:
            return await run_in_threadpool(show, request, await request.body())

        return Route(path, respond, methods=methods)

    return [
        route("/settings/apps/new", _register, "POST"),
        route("/organizations/{org}/settings/apps/new", _register, "POST"),
        route("/apps/{slug}/installations/new", _install, "GET", "POST"),
    ]


def _register(store: Store, request: Request, form: Form) -> Response:
    try:
        manifest = Manifest.model_validate_json(form.get("manifest", ""))
    except ValidationError as error:
        problems = escape(" ".join(f"{problem}." for problem in problems_in(error)))
        return _page("Invalid GitHub App configuration", problems, 422)
    if "token" not in form:
        fields = _input("hidden", "manifest", form["manifest"])
        fields += f"<label>GitHub App name {_input('text', 'name', manifest.name)}</label>"
        return _ask("Create GitHub App", fields)
    login = _signed_in(store, form)
    owner = request.path_params.get("org", login)
    if owner != login and not _administered(store, login, owner):
        raise not_found()
    hook = manifest.hook_attributes
    app = apps.register(
        store,
        owner,
        form.get("name", manifest.name),
        {str(scope): level for scope, level in manifest.default_permissions.items()},
        manifest.default_events,
        str(hook.url) if hook else None,
    )
    code = secrets.token_hex(20)
    store.state.manifest_codes[code] = app.id
    back = URL(str(manifest.redirect_url)).include_query_params(code=code)
    if state := request.query_params.get("state"):
        back = back.include_query_params(state=state)
    return RedirectResponse(back, 302)


def _install(store: Store, request: Request, form: Form) -> Response:
    slug = request.path_params["slug"]
    app = next((it for it in store.state.apps.values() if it.slug == slug), None)
    if app is None:
        raise not_found()
    if "token" not in form:
        where = f"{app.name}, on each repository of {app.owner} where you are an admin."
        return _ask("Install", f"<p>{escape(where)}</p>")
    repositories = _administered(store, _signed_in(store, form), app.owner)
    if not repositories:
        raise not_found()
    for repo in repositories:
        apps.install(store, app, repo)
    return _page(f"{app.name} is installed", escape(", ".join(it.full_name for it in repositories)))


def _signed_in(store: Store, form: Form) -> str:
    for user in store.state.users.values():
        if user.token == form["token"]:
            return user.login
    raise Refusal(401, "Bad credentials")


def _administered(store: Store, login: str, owner: str) -> list[RepositoryState]:
    """The hub has no memberships: an admin of an account's repository may act for the account."""
    repositories = store.state.repositories.values()
    return [it for it in repositories if it.owner == owner and it.roles.get(login) == "admin"]


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host.strip("[]")).is_global
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def _input(kind: str, name: str, value: str = "") -> str:
    return f'<input type="{kind}" name="{name}" value="{escape(value)}" required>'


def _ask(action: str, fields: str) -> Response:
    token = f"<label>Your token {_input('password', 'token')}</label>"
    return _page(action, f'<form method="post">{fields} {token} <button>{action}</button></form>')


def _page(title: str, body: str, status: int = 200) -> Response:
    head = f'<!doctype html><html lang="en"><title>{escape(title)}</title>'
    return HTMLResponse(f"{head}<h1>{escape(title)}</h1>{body}</html>", status)
