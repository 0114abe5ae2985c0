"""A resource of Microsoft Foundry, and Entra ID."""

import json
import re

import httpx

from tests.support.clouds.internet import Refusal
from tests.support.clouds.vendor import Vendor, bearer, form

RESOURCE, API_KEY, CLIENT_SECRET = "acme-shop", "dummy-foundry-key", "dummy~client.secret"
FOUNDRY, ENTRA = f"{RESOURCE}.services.ai.azure.com", "login.microsoftonline.com"
TENANT, CLIENT = "00000000-0000-4000-8000-00000000000a", "00000000-0000-4000-8000-00000000000b"
DEPLOYMENTS = {"team-model": "claude-sonnet-5-6"}  # beside those that are named as their model

_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


def _refusal(status, code, message):
    return Refusal(status, json={"error": {"code": code, "message": message}})


def _entra_refusal(status, error, description):
    return Refusal(status, json={"error": error, "error_description": description})


class Azure(Vendor):
    @property
    def hosts(self):
        return {FOUNDRY: self._messages, ENTRA: self._entra}

    def _messages(self, request):
        key = request.headers.get("x-api-key") or request.headers.get("api-key")
        if not (key == API_KEY if key else self.is_valid(bearer(request))):
            raise _refusal(401, "401", f"Access denied for {key or bearer(request)}.")
        path, body = request.url.path, json.loads(request.content)
        if not re.fullmatch(r"/anthropic/v1/messages(/count_tokens)?", path):
            raise _refusal(404, "404", "Resource not found")
        model = DEPLOYMENTS.get(body["model"], body["model"])
        if not model.startswith("claude-"):
            raise _refusal(404, "DeploymentNotFound", "The API deployment does not exist.")
        return self.scripted_answer(
            path.removeprefix("/anthropic"),
            body | {"model": model},
            request.headers.get("anthropic-version"),
        )

    def _entra(self, request):
        tenant = f"https://{ENTRA}/{TENANT}"
        endpoints = {
            "issuer": f"{tenant}/v2.0",
            "authorization_endpoint": f"{tenant}/oauth2/v2.0/authorize",
            "token_endpoint": f"{tenant}/oauth2/v2.0/token",
        }
        url = request.url.copy_with(query=None)
        if url == f"{tenant}/v2.0/.well-known/openid-configuration":
            return httpx.Response(200, json=endpoints)
        if url.path == "/common/discovery/instance":
            return httpx.Response(200, json={"metadata": [{"aliases": [ENTRA]}]})
        if url != endpoints["token_endpoint"]:
            raise _entra_refusal(400, "invalid_tenant", "AADSTS90002: Tenant not found.")
        self._admit(form(request))
        token = {"access_token": self.issue("entra-", 3599), "expires_in": 3599}
        return httpx.Response(200, json=token | {"token_type": "Bearer"})

    def _admit(self, fields):
        expected = {
            "grant_type": "client_credentials",
            "client_id": CLIENT,
            "scope": "https://ai.azure.com/.default",
        }
        if not expected.items() <= fields.items():
            raise _entra_refusal(400, "invalid_request", "AADSTS900144: A parameter is wrong.")
        if fields.get("client_assertion_type") == _ASSERTION_TYPE:
            assertion = fields.get("client_assertion")
            if objection := self.github.objection_to(assertion, "api://AzureADTokenExchange"):
                raise _entra_refusal(401, "invalid_client", f"AADSTS700213: {objection}")
        elif fields.get("client_secret") != CLIENT_SECRET:
            raise _entra_refusal(401, "invalid_client", "AADSTS7000215: Invalid client secret.")
