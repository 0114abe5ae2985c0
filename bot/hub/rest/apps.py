"""An App about itself, its installations and their tokens."""

import secrets
from datetime import timedelta
from functools import partial

from bot.frozen import Frozen
from bot.hub import apps, payloads
from bot.hub.access import Visit
from bot.hub.api import Answer
from bot.hub.refusals import Json, Refusal, not_found
from bot.hub.rest.routing import Call, Routes
from bot.hub.state import Installation
from bot.hub.store import Store

CODE_LIFE = timedelta(hours=1)

routes = Routes(prefix="")


class Narrowing(Frozen):
    repositories: list[str] | None = None
    permissions: dict[str, str] | None = None


@routes("POST", "/app-manifests/{code}/conversions", signer="nobody")
def convert_manifest(call: Call) -> Answer:
    state = call.store.state
    app = state.apps.get(state.manifest_codes.pop(call.text("code"), 0))
    if app is None or call.store.now() >= app.created_at + CODE_LIFE:
        raise not_found()
    credentials = {
        **app.model_dump(include={"pem", "webhook_secret"}),
        "client_secret": secrets.token_hex(20),  # not kept: the hub has no OAuth
    }
    return Answer(payloads.app(call.store, app) | credentials, 201)


@routes("GET", "/app", signer="app")
def get_app(call: Call) -> Answer:
    assert call.actor.app
    return Answer(payloads.app(call.store, call.actor.app))


@routes("GET", "/app/installations", signer="app")
def list_installations(call: Call) -> Answer:
    return call.page(_installations(call), partial(_installation_view, call.store))


@routes("GET", "/repos/{owner}/{repo}/installation", signer="app")
def get_installation(call: Call) -> Answer:
    for installation in _installations(call):
        if call.visit.repo.full_name in installation.repositories:
            return Answer(_installation_view(call.store, installation))
    raise not_found()


@routes("POST", "/app/installations/{id:int}/access_tokens", signer="app")
def create_token(call: Call) -> Answer:
    wanted = call.body(Narrowing)
    for installation in _installations(call):
        if installation.id == call.number("id"):
            token, grant = apps.mint(
                call.store, installation, wanted.repositories, wanted.permissions
            )
            return Answer({"token": token, "expires_at": payloads.timestamp(grant.expires_at)}, 201)
    raise not_found()


@routes("GET", "/installation/repositories")
def list_repositories(call: Call) -> Answer:
    if call.actor.grant is None:
        raise Refusal(403, "You must authenticate with an installation access token.")

    def view(name: str) -> Json:
        return payloads.repository(Visit.begin(call.store, call.actor, name)) | {
            "has_downloads": True
        }

    return call.counted_page("repositories", call.actor.grant.repositories, view)


def _installations(call: Call) -> list[Installation]:
    assert call.actor.app
    return apps.installations_of(call.store, call.actor.app)


def _installation_view(store: Store, installation: Installation) -> Json:
    app, account = store.state.apps[installation.app], payloads.account(store, installation.account)
    return {
        **app.model_dump(include={"permissions", "events"}),
        **dict.fromkeys(("created_at", "updated_at"), payloads.timestamp(app.created_at)),
        **dict.fromkeys(("single_file_name", "suspended_at", "suspended_by")),
        "id": installation.id,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": account,
        "target_id": account["id"],
        "target_type": account["type"],
        "repository_selection": "selected",
        "access_tokens_url": f"{store.url}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{store.url}/installation/repositories",
        "html_url": f"{store.url}/settings/installations/{installation.id}",
    }
