"""Vertex AI, and Google's three token services."""

import json
import re
from functools import cache, partial

import httpx
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.clouds.internet import Refusal
from tests.support.clouds.vendor import Vendor, bearer, form

PROJECT, ACCOUNT = "acme-shop", "factory@acme-shop.iam.gserviceaccount.com"
POOL = "projects/123/locations/global/workloadIdentityPools/ci/providers/github"
STS, IAM, OAUTH = "sts.googleapis.com", "iamcredentials.googleapis.com", "oauth2.googleapis.com"
LOCATIONS = {
    "global": "aiplatform.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
    "us-east5": "us-east5-aiplatform.googleapis.com",
}
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_IAM_SCOPE = "https://www.googleapis.com/auth/iam"  # enough to act as a service account, no more
# The documented one, and the one that Anthropic's own client for Vertex sends.
_VERSIONS = {"vertex-2023-10-16": "2023-06-01", "2026-10-21": "2026-10-21"}


@cache
def _private_key():
    return rsa.generate_private_key(65537, 2048)


def key_file():
    pem = _private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": PROJECT, "client_email": ACCOUNT}
    return json.dumps(
        account | {"private_key": pem.decode(), "token_uri": f"https://{OAUTH}/token"}
    )


def _refusal(code, status, message):
    return Refusal(code, json={"error": {"code": code, "message": message, "status": status}})


def _oauth_refusal(error, description):
    return Refusal(400, json={"error": error, "error_description": description})


class Google(Vendor):
    @property
    def hosts(self):
        vertex = {host: partial(self._predict, location) for location, host in LOCATIONS.items()}
        return vertex | {STS: self._exchange, IAM: self._impersonate, OAUTH: self._sign_in}

    def _admit(self, request):
        if not self.is_valid(token := bearer(request)):
            raise _refusal(401, "UNAUTHENTICATED", f"Invalid authentication credentials: {token}")

    def _predict(self, location, request):
        self._admit(request)
        if bearer(request).startswith("ya29.iam."):
            raise _refusal(403, "PERMISSION_DENIED", "Request had insufficient scopes.")
        models = f"/v1/projects/{PROJECT}/locations/{location}/publishers/anthropic/models"
        called = re.fullmatch(
            rf"{models}/([a-z\d-]+?)(?<!\d{{8}})(@\d{{8}})?:(streamRawPredict|rawPredict)",
            request.url.path,
        )
        if not called:
            raise _refusal(404, "NOT_FOUND", "Publisher Model was not found.")
        body, model = json.loads(request.content), called[1]
        version = _VERSIONS.get(body.pop("anthropic_version", None))
        is_a_count = model == "count-tokens"
        problems = {
            "Cannot bind query parameter.": request.url.query,
            "anthropic_version: Field required": not version,
            "model: Extra inputs are not permitted": "model" in body and not is_a_count,
            "stream: not with this method": bool(body.get("stream")) == (called[3] == "rawPredict"),
        }
        if problem := next(filter(problems.get, problems), None):
            raise _refusal(400, "INVALID_ARGUMENT", problem)
        if is_a_count:
            return self.scripted_answer("/v1/messages/count_tokens", body, version)
        return self.scripted_answer("/v1/messages", body | {"model": model}, version)

    def _exchange(self, request):
        fields = form(request)
        expected = {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "audience": f"//iam.googleapis.com/{POOL}",
            "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        }
        if request.url.path != "/v1/token" or not expected.items() <= fields.items():
            raise _oauth_refusal("invalid_request", "Invalid value.")
        if not (scopes := fields.get("scope", "").split()) or set(scopes) - {_SCOPE, _IAM_SCOPE}:
            raise _oauth_refusal("invalid_scope", "Invalid OAuth scope.")
        audience = f"https://iam.googleapis.com/{POOL}"
        if objection := self.github.objection_to(fields.get("subject_token"), audience):
            raise _oauth_refusal("unauthorized_client", objection)
        return self._token("ya29.d." if _SCOPE in scopes else "ya29.iam.")

    def _impersonate(self, request):
        self._admit(request)
        if request.url.path != f"/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken":
            denied = "Permission 'iam.serviceAccounts.getAccessToken' denied on resource."
            raise _refusal(403, "PERMISSION_DENIED", denied)
        body = json.loads(request.content)
        seconds = int(body.get("lifetime", "3600s").removesuffix("s"))
        if body.get("scope") != [_SCOPE] or seconds > 3600:
            raise _refusal(400, "INVALID_ARGUMENT", "Request contains an invalid argument.")
        token = self.issue("ya29.c.", seconds)
        return httpx.Response(200, json={"accessToken": token, "expireTime": self.expiry(token)})

    def _sign_in(self, request):
        fields, key = form(request), jwt.Key.load(_private_key().public_key(), "RS256")
        if fields.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            raise _oauth_refusal("unsupported_grant_type", "Invalid grant_type.")
        try:
            claims = jwt.decode(
                fields.get("assertion"), key, audience=str(request.url), issuer=ACCOUNT
            )
        except jwt.InvalidTokenError as error:
            raise _oauth_refusal("invalid_grant", str(error)) from None
        if claims.get("scope") != _SCOPE:
            raise _oauth_refusal("invalid_scope", "Invalid OAuth scope.")
        return self._token("ya29.c.")

    def _token(self, prefix):
        token = {"access_token": self.issue(prefix, 3600), "expires_in": 3600}
        return httpx.Response(200, json=token | {"token_type": "Bearer"})
