"""GitHub Apps: registering and installing one, and the tokens that it gets."""

import re
import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta

lazy import jwt
lazy from cryptography.hazmat.primitives import serialization as forms
lazy from cryptography.hazmat.primitives.asymmetric import rsa

from bot.hub.refusals import Refusal, invalid
from bot.hub.state import LEVELS, App, Grant, Installation, RepositoryState
from bot.hub.store import Store

MAX_NAME = 34
TOKEN_LIFE = timedelta(hours=1)
MAX_SIGNATURE_SECONDS = 600


def register(
    store: Store,
    owner: str,
    name: str,
    permissions: Mapping[str, str],
    events: Sequence[str],
    webhook_url: str | None,
) -> App:
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if not slug or len(name) > MAX_NAME:
        raise invalid("Integration", "name", f"Name must have 1 to {MAX_NAME} characters")
    if any(app.slug == slug for app in store.state.apps.values()):
        raise invalid("Integration", "name", "Name is already taken")
    pem, public_key = _new_keys()
    app = App(
        id=store.new_id(),
        slug=slug,
        name=name,
        owner=store.ensure_user(owner).login,
        created_at=store.now(),
        permissions={"metadata": "read", **permissions},
        events=list(events),
        webhook_url=webhook_url,
        webhook_secret=secrets.token_hex(20) if webhook_url else None,
        pem=pem,
        public_key=public_key,
    )
    store.state.apps[app.id] = app
    store.ensure_user(app.login)
    return app


def installations_of(store: Store, app: App) -> list[Installation]:
    return [it for it in store.state.installations.values() if it.app == app.id]


def install(store: Store, app: App, repo: RepositoryState) -> Installation:
    """An account has one installation of an App, for any number of its repositories."""
    found = next((it for it in installations_of(store, app) if it.account == repo.owner), None)
    installation = found or Installation(id=store.new_id(), app=app.id, account=repo.owner)
    store.state.installations[installation.id] = installation
    installation.repositories = sorted({*installation.repositories, repo.full_name})
    return installation


def mint(
    store: Store,
    installation: Installation,
    repositories: Sequence[str] | None,
    permissions: Mapping[str, str] | None,
) -> tuple[str, Grant]:
    app = store.state.apps[installation.app]
    wanted = [f"{installation.account}/{name}" for name in repositories or ()]
    if set(wanted) - set(installation.repositories):
        raise Refusal(422, "There is at least one repository that does not exist.")
    permissions = permissions or app.permissions
    for scope, level in permissions.items():
        if level not in LEVELS[: 1 + LEVELS.index(app.permissions.get(scope, "none"))]:
            raise Refusal(422, "The permissions requested are not granted to this installation.")
    grant = Grant(
        login=app.login,
        repositories=wanted or installation.repositories,
        permissions={scope.replace("_", "-"): level for scope, level in permissions.items()},
        expires_at=store.now() + TOKEN_LIFE,
    )
    token = store.new_token("ghs")
    store.state.grants[token] = grant
    if store.faults:
        store.faults.may_lag(token, store.now(), "lagging_token")
    return token, grant


def signer_of(store: Store, signature: str) -> App:
    try:
        claims = jwt.decode(signature, options={"verify_signature": False})
        issuer, issued, expires = str(claims["iss"]), int(claims["iat"]), int(claims["exp"])
        (app,) = (it for it in store.state.apps.values() if issuer in (str(it.id), it.client_id))
        jwt.PyJWS().decode(signature, jwt.Key.load(app.public_key, "RS256"))
    except (jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
        raise Refusal(401, "A JSON web token could not be decoded") from error
    now = store.clock.now().timestamp()  # the hub's clock, which the library would not use
    if not issued <= now < expires <= now + MAX_SIGNATURE_SECONDS:
        raise Refusal(401, "The claims 'iat' and 'exp' must span now, and at most ten minutes")
    return app


def _new_keys() -> tuple[str, str]:
    key, pem = rsa.generate_private_key(public_exponent=65537, key_size=2048), forms.Encoding.PEM
    private = key.private_bytes(pem, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption())
    public = key.public_key().public_bytes(pem, forms.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()
