"""Claude on Amazon Bedrock, through its Messages API."""

import logging
from functools import cached_property
from typing import Any

import httpx
lazy from botocore import exceptions
lazy from botocore.auth import SigV4Auth
lazy from botocore.awsrequest import AWSRequest
lazy from botocore.config import Config
lazy from botocore.credentials import (
    AssumeRoleWithWebIdentityCredentialFetcher,
    Credentials,
    DeferredRefreshableCredentials,
)
lazy from botocore.session import Session

from bot.config import Provider
from bot.config.providers import qualify_model_name
from bot.errors import NotSetUp, Unavailable
from bot.workspace.gateway.oidc import GitHubIdentity
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.runner_network import authority_bundle, proxies_for
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.token_services import raise_if_unavailable, unreachable
from bot.workspace.gateway.upstream import Upstream, json_request, require_extra

_KEY, _ROLE = "AWS_BEARER_TOKEN_BEDROCK", "AWS_ROLE_ARN"
_ACCESS_KEY = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_MANTLE_URL, _RUNTIME_URL = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL"
_PASSING = ("IDPCommunicationError", "Throttling")  # they come with status 400

# It would log each refusal with a traceback, and with any token that the refusal quotes.
logging.getLogger("botocore.credentials").setLevel(logging.ERROR)


class Bedrock(Upstream):
    secrets = (_KEY, *_ACCESS_KEY)
    variables = ("AWS_REGION", _ROLE, _MANTLE_URL, _RUNTIME_URL)
    takes_oidc = prefers_oidc = True
    extra = "bedrock"

    def __init__(self, provider: Provider, settings: Settings) -> None:
        super().__init__(provider, settings)
        self._region = region = settings.word("AWS_REGION", "AWS_DEFAULT_REGION")
        if not region:
            raise settings.missing("Bedrock needs a region: set AWS_REGION.")
        self._key = settings.header(_KEY)
        self._identity = GitHubIdentity(settings, "sts.amazonaws.com")
        self.credential = _KEY if self._key else "the AWS credentials and their policy"
        self._access_key = key_id, secret, _ = tuple(map(settings.header, _ACCESS_KEY))
        # With a file of tokens, the role is the runner's own, as on EKS.
        has_role = settings.get(_ROLE) and not settings.get("AWS_WEB_IDENTITY_TOKEN_FILE")
        self._is_federated = bool(has_role) and not (self._key or key_id)
        if self._is_federated:
            self._identity.require(_ROLE)
        if not self._key:
            if bool(key_id) != bool(secret):
                raise NotSetUp(f"Set both {_ACCESS_KEY[0]} and {_ACCESS_KEY[1]}, or neither.")
            require_extra("bedrock", "botocore")
        mantle, runtime = settings.url(_MANTLE_URL), settings.url(_RUNTIME_URL)
        self._has_only_runtime = bool(runtime and not mantle)
        self.url = mantle or f"https://bedrock-mantle.{region}.api.aws/anthropic"
        self._runtime_url = runtime or f"https://bedrock-runtime.{region}.amazonaws.com"

    def model_name(self, name: str) -> str:
        name = qualify_model_name(name, self.provider)
        return f"anthropic.{name}" if name.startswith("claude-") else name

    def is_regional(self, model_name: str) -> bool:
        return "global.anthropic." not in self.model_name(model_name)

    def _is_for_mantle(self, call: ModelCall) -> bool:
        """Only the other endpoint knows inference profiles, such as `us.anthropic.claude-…`."""
        return self.model_name(call.model).startswith("anthropic.") and not self._has_only_runtime

    def request_for(self, call: ModelCall) -> httpx.Request:
        url = self.url if self._is_for_mantle(call) else f"{self._runtime_url}/anthropic"
        body = call.body | {"model": self.model_name(call.model)}
        return json_request(url + call.route.path, call, body)

    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        if self._key:
            request.headers["x-api-key"] = self._key  # as AWS documents it for both endpoints
            return

        service = "bedrock-mantle" if self._is_for_mantle(call) else "bedrock"
        signed = AWSRequest("POST", str(request.url), dict(request.headers), request.content)
        SigV4Auth(self._fresh_credentials(), service, self._region).add_auth(signed)
        request.headers.update(dict(signed.headers))

    def _fresh_credentials(self) -> Any:
        try:
            return self._credentials.get_frozen_credentials()
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise unreachable("AWS", error) from None
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            code = getattr(error, "response", {}).get("Error", {}).get("Code")
            if code in _PASSING:
                raise Unavailable(f"AWS's token service is unavailable ({code}).") from None
            raise self._identity.refused("AWS", error) from None

    @cached_property
    def _credentials(self) -> Any:
        key_id, secret, token = self._access_key
        if key_id:
            return Credentials(key_id, secret, token or None)
        if self._is_federated:
            return self._role_credentials()
        if found := Session().get_credentials():  # a profile, or the role of the runner itself
            return found
        raise NotSetUp(f"No AWS credentials: set {_ROLE}, {_KEY} or {_ACCESS_KEY[0]}.")

    def _role_credentials(self) -> Any:
        environ = self.settings.environ
        session, bundle = Session(), authority_bundle(environ)
        network = Config(
            proxies=proxies_for(f"https://sts.{self._region}.amazonaws.com", environ),
            retries={"total_max_attempts": 1},  # the caller tries again, with a new OIDC token
        )
        session.register("before-parse.sts", _raise_if_unavailable)

        def sts(service: str, config: Any) -> Any:
            config = config.merge(network)
            return session.create_client(service, self._region, verify=bundle, config=config)

        session_name = f"app-factory-{self.settings.word('GITHUB_RUN_ID')}"
        fetcher = AssumeRoleWithWebIdentityCredentialFetcher(
            sts, self._identity.token, self.settings.get(_ROLE), {"RoleSessionName": session_name}
        )
        return DeferredRefreshableCredentials(fetcher.fetch_credentials, "github-oidc")

    def for_claude_code(self, url: str, token: str) -> dict[str, str]:
        return {
            "CLAUDE_CODE_USE_MANTLE": "1",
            "CLAUDE_CODE_SKIP_MANTLE_AUTH": "1",
            _MANTLE_URL: url,
            "ANTHROPIC_AUTH_TOKEN": token,
        }


def _raise_if_unavailable(response_dict: dict[str, Any], **_: object) -> None:
    """Before botocore parses the answer, as it fails on an error page that is not XML."""
    raise_if_unavailable("AWS", response_dict["status_code"])
