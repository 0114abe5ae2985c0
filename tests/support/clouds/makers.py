"""The APIs of the models' own makers, with Anthropic's token service."""

import json

import httpx

from tests.support.clouds.internet import Refusal
from tests.support.clouds.vendor import Vendor, bearer

ANTHROPIC_KEY = "sk-ant-api03-dummy-key-of-one-workspace"
ORGANIZATION_KEY = "sk-ant-api03-dummy-key-of-no-workspace"
OPENAI_KEY = "sk-proj-dummy-key-for-openai"
WORKSPACE, RULE, SERVICE_ACCOUNT = "wrkspc_shop", "fdrl_github", "svac_factory"
ORGANIZATION = "00000000-0000-4000-8000-000000000001"


def _refusal(status, kind, message):
    return Refusal(status, json={"type": "error", "error": {"type": kind, "message": message}})


def _betas(request):
    return request.headers.get_list("anthropic-beta", split_commas=True)


class Makers(Vendor):
    @property
    def hosts(self):
        return {"api.anthropic.com": self._anthropic, "api.openai.com": self._openai}

    def _anthropic(self, request):
        path, body = request.url.path, json.loads(request.content)
        if path == "/v1/oauth/token":
            return self._exchange(request, body)
        key = request.headers.get("x-api-key") or bearer(request)
        workspace = request.headers.get("anthropic-workspace-id")
        if key == ORGANIZATION_KEY:
            if workspace != WORKSPACE:
                raise _refusal(400, "invalid_request_error", "anthropic-workspace-id is required")
        elif self.is_valid(bearer(request)):
            if workspace or "oauth-2025-04-20" not in _betas(request):
                raise _refusal(401, "authentication_error", "This token cannot be used so.")
        elif key != ANTHROPIC_KEY:
            raise _refusal(401, "authentication_error", f"invalid key {key}")
        return self.scripted_answer(path, body, request.headers.get("anthropic-version"))

    def _exchange(self, request, body):
        expected = {
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "federation_rule_id": RULE,
            "organization_id": ORGANIZATION,
        }
        optional = {"service_account_id": SERVICE_ACCOUNT, "workspace_id": WORKSPACE}
        assertion = body.pop("assertion", "")
        is_announced = "oidc-federation-2026-04-01" in _betas(request)
        if not is_announced or optional | body != optional | expected:
            raise Refusal(400, json={"error": "invalid_request"})
        if objection := self.github.objection_to(assertion, "https://api.anthropic.com"):
            raise Refusal(401, json={"error": "invalid_grant", "error_description": objection})
        token = {"access_token": self.issue("sk-ant-oat01-", 600), "expires_in": 600}
        return httpx.Response(200, json=token | {"token_type": "Bearer"})

    def _openai(self, request):
        if bearer(request) != OPENAI_KEY:
            raise _refusal(401, "invalid_request_error", f"Incorrect API key: {bearer(request)}")
        return self.scripted_answer(request.url.path, json.loads(request.content), None)
