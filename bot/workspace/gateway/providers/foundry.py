"""Claude on Microsoft Foundry, with a key or as an application of Entra ID."""

import logging
from functools import cached_property
from typing import Any

import httpx
lazy from azure.core import exceptions
lazy from azure.identity import ClientAssertionCredential, ClientSecretCredential

from bot.config import Provider
from bot.errors import FactoryError
from bot.workspace.gateway.oidc import GitHubIdentity
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.runner_network import authority_bundle, proxies_for
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.token_services import causes_of, raise_if_unavailable, unreachable
from bot.workspace.gateway.upstream import Upstream, require_extra

_KEY, _URL = "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_BASE_URL"
_RESOURCE = "ANTHROPIC_FOUNDRY_RESOURCE"
_TENANT, _CLIENT, _CLIENT_SECRET = "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"
_SCOPE = "https://ai.azure.com/.default"

# It would log each refusal, with any token that the refusal quotes.
logging.getLogger("azure.identity").setLevel(logging.ERROR)


class Foundry(Upstream):
    secrets = (_KEY, _CLIENT_SECRET)
    variables = (_RESOURCE, _URL, _TENANT, _CLIENT)
    needs_a_secret = takes_oidc = True
    extra = "foundry"

    def __init__(self, provider: Provider, settings: Settings) -> None:
        super().__init__(provider, settings)
        resource = settings.word(_RESOURCE)
        if not (resource or settings.url(_URL)):
            raise settings.missing(f"Foundry needs a resource: set {_RESOURCE}.")
        self.url = settings.url(_URL) or f"https://{resource}.services.ai.azure.com/anthropic"
        self._key = settings.header(_KEY)
        self._identity = GitHubIdentity(settings, "api://AzureADTokenExchange")
        self.credential = _KEY if self._key else f"{_CLIENT} and its roles"
        if not self._key:
            if not (settings.get(_TENANT) and settings.get(_CLIENT)):
                raise settings.missing(f"No model key: set {_KEY}, or {_TENANT} and {_CLIENT}.")
            if not settings.get(_CLIENT_SECRET):
                self._identity.require(_CLIENT)
            require_extra("foundry", "azure.identity")

    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        if self._key:
            request.headers.update({"x-api-key": self._key, "api-key": self._key})
        else:
            request.headers["authorization"] = f"Bearer {self._entra_token()}"

    def _entra_token(self) -> str:
        try:
            return str(self._application.get_token(_SCOPE).token)
        except (exceptions.AzureError, ValueError) as error:
            # With a client secret, each error comes wrapped in one that says the sign-in failed.
            lost = (exceptions.ServiceRequestError, exceptions.ServiceResponseError)
            for cause in causes_of(error):
                if isinstance(cause, FactoryError):
                    raise cause from None
                if isinstance(cause, lost):
                    raise unreachable("Entra ID", cause) from None
            raise self._identity.refused("Entra ID", error) from None

    @cached_property
    def _application(self) -> Any:
        settings = self.settings
        tenant, client = settings.get(_TENANT), settings.get(_CLIENT)
        network: dict[str, Any] = {
            "connection_verify": authority_bundle(settings.environ),
            "proxies": proxies_for("https://login.microsoftonline.com", settings.environ),
            "retry_total": 0,  # the caller tries again, with a new OIDC token
            "raw_response_hook": _raise_if_unavailable,
        }
        if secret := settings.get(_CLIENT_SECRET):
            return ClientSecretCredential(tenant, client, secret, **network)
        return ClientAssertionCredential(tenant, client, self._identity.token, **network)

    def for_claude_code(self, url: str, token: str) -> dict[str, str]:
        return {"CLAUDE_CODE_USE_FOUNDRY": "1", _URL: url, _KEY: token}


def _raise_if_unavailable(answer: Any) -> None:
    raise_if_unavailable("Entra ID", answer.http_response.status_code)
