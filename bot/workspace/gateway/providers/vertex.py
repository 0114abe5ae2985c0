"""Claude on Google's Vertex AI."""

import json
import re
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import JsonValue
lazy import google.auth
lazy from google.auth import exceptions, identity_pool
lazy from google.auth.transport.requests import Request
lazy from google.oauth2 import service_account
lazy from requests import Session

from bot.config import Provider
from bot.errors import NotSetUp
from bot.workspace.gateway.oidc import GitHubIdentity
from bot.workspace.gateway.routes import COUNT_TOKENS, MESSAGES, ModelCall, Route
from bot.workspace.gateway.runner_network import authority_bundle, proxies_for
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.token_services import raise_if_unavailable, unreachable
from bot.workspace.gateway.upstream import Upstream, json_request, require_extra

_PROJECT, _REGION = "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"
_URL, _KEY_FILE = "ANTHROPIC_VERTEX_BASE_URL", "GOOGLE_CREDENTIALS"
_POOL, _SERVICE_ACCOUNT = "GOOGLE_WORKLOAD_IDENTITY_PROVIDER", "GOOGLE_SERVICE_ACCOUNT"
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_STS = "https://sts.googleapis.com/v1/token"
_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
_VERSIONS = {"2023-06-01": "vertex-2023-10-16"}  # later ones have the same name everywhere
_CLAUDE_CODES_PATH = re.compile(r"/projects/.+/models/(?P<model>[^/]+):(streamR|r)awPredict")


class Vertex(Upstream):
    secrets = (_KEY_FILE,)
    variables = (_PROJECT, _REGION, _POOL, _SERVICE_ACCOUNT, _URL)
    takes_oidc = prefers_oidc = True
    extra = "vertex"
    credential = "the Google credentials and their roles"

    def __init__(self, provider: Provider, settings: Settings) -> None:
        super().__init__(provider, settings)
        self._project = settings.word(_PROJECT, "GOOGLE_CLOUD_PROJECT")
        if not self._project:
            raise settings.missing(f"Vertex needs a project: set {_PROJECT}.")
        require_extra("vertex", "google.auth")
        self._region = settings.word(_REGION) or "global"
        host = _HOSTS.get(self._region, f"{self._region}-aiplatform")
        self.url = settings.url(_URL) or f"https://{host}.googleapis.com/v1"
        self._identity = GitHubIdentity(
            settings, f"https://iam.googleapis.com/{settings.get(_POOL)}"
        )
        if settings.get(_POOL) and not settings.get(_KEY_FILE):
            self._identity.require(_POOL)

    def is_regional(self, model_name: str) -> bool:
        return self._region != "global"

    def model_name(self, name: str) -> str:
        return re.sub(r"-(\d{8})$", r"@\1", name)

    def route_at(self, path: str) -> tuple[Route, dict[str, JsonValue]] | None:
        """Only the model counts, so a room cannot choose another project or region."""
        if match := _CLAUDE_CODES_PATH.fullmatch(path):
            is_a_count = match["model"] == "count-tokens"
            return (COUNT_TOKENS, {}) if is_a_count else (MESSAGES, {"model": match["model"]})
        return super().route_at(path)

    def request_for(self, call: ModelCall) -> httpx.Request:
        spoken = call.headers.get("anthropic-version", "2023-06-01")
        body: dict[str, JsonValue] = {"anthropic_version": _VERSIONS.get(spoken, spoken)}
        body |= call.body
        model = self.model_name(call.model)
        if call.route is COUNT_TOKENS:
            body["model"], action = model, "count-tokens:rawPredict"
        else:
            body.pop("model", None)
            verb = "streamRawPredict" if body.get("stream") else "rawPredict"
            action = f"{quote(model, safe='@')}:{verb}"
        place = f"projects/{self._project}/locations/{self._region}/publishers/anthropic"
        request = json_request(f"{self.url}/{place}/models/{action}", call, body)
        request.url = request.url.copy_with(query=None)  # Google refuses a parameter it lacks
        request.headers.pop("anthropic-version", None)
        return request

    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        try:
            self._credentials.before_request(
                self._transport, "POST", str(request.url), request.headers
            )
        except exceptions.DefaultCredentialsError:
            raise NotSetUp(f"No Google credentials: set {_POOL} or {_KEY_FILE}.") from None
        except exceptions.TransportError as error:
            raise unreachable("Google", error) from None
        except exceptions.GoogleAuthError as error:
            raise self._identity.refused("Google", " ".join(map(str, error.args))) from None

    @cached_property
    def _credentials(self) -> Any:
        if key_file := self.settings.get(_KEY_FILE):
            try:
                return service_account.Credentials.from_service_account_info(
                    json.loads(key_file), scopes=_SCOPES
                )
            except ValueError, AttributeError:
                raise NotSetUp(f"{_KEY_FILE} must hold a service account's key file.") from None
        if self.settings.get(_POOL):
            return self._federated_credentials()
        # gcloud's login, or the runner's own account.
        return google.auth.default(_SCOPES, self._transport)[0]

    def _federated_credentials(self) -> Any:
        account, as_account = self.settings.get(_SERVICE_ACCOUNT), None
        if account:
            as_account = (
                "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"
                f"{quote(account, safe='@')}:generateAccessToken"
            )
        return identity_pool.Credentials(
            audience=f"//iam.googleapis.com/{self.settings.get(_POOL)}",
            subject_token_type="urn:ietf:params:oauth:token-type:jwt",
            token_url=_STS,
            subject_token_supplier=self,
            service_account_impersonation_url=as_account,
            scopes=_SCOPES,
        )

    def get_subject_token(self, context: object, request: object) -> str:
        """google-auth calls this for each exchange."""
        return self._identity.token()

    @cached_property
    def _transport(self) -> Any:
        session, environ = Session(), self.settings.environ
        session.trust_env, session.verify = False, authority_bundle(environ)
        session.proxies = proxies_for(_STS, environ)
        session.hooks["response"].append(
            lambda answer, **_: raise_if_unavailable("Google", answer.status_code)
        )
        return Request(session)

    def for_claude_code(self, url: str, token: str) -> dict[str, str]:
        return {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
            _URL: url,
            _PROJECT: self._project,
            _REGION: self._region,
            "ANTHROPIC_AUTH_TOKEN": token,
        }
