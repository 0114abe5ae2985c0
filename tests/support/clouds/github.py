"""The endpoint at which a job of GitHub Actions gets OIDC tokens."""

import time
import uuid

import httpx
import jwt

from tests.support.clouds.internet import Refusal
from tests.support.clouds.vendor import bearer

HOST = "run-actions-1-azure-eastus.actions.githubusercontent.com"
SUBJECT = "repo:acme@1/shop@2:ref:refs/heads/main"
REQUEST_TOKEN = "dummy-request-token-of-the-job"
OIDC = {
    "ACTIONS_ID_TOKEN_REQUEST_URL": f"https://{HOST}/1/idtoken/plan/job?api-version=2.0",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN": REQUEST_TOKEN,
    "GITHUB_RUN_ID": "42",
}
_ISSUER = "https://token.actions.githubusercontent.com"
_SIGNING_KEY = jwt.Key.load("dummy-key-that-only-the-stand-ins-know", "HS256")


class GitHub:
    def __init__(self):
        self.hosts = {HOST: self._token}
        self.subject = SUBJECT  # every vendor's trust rule accepts only this one
        self.issued = []
        self._used = set()

    def _token(self, request):
        if bearer(request) != REQUEST_TOKEN:
            raise Refusal(401)
        if request.method != "GET" or request.url.params.get("api-version") != "2.0":
            raise Refusal(400)
        claims = {
            "iss": _ISSUER,
            "sub": self.subject,
            "aud": request.url.params.get("audience", "https://github.com/acme"),
            "jti": str(uuid.uuid4()),
            "exp": int(time.time()) + 300,
            "job_workflow_ref": "acme/shop/.github/workflows/factory.yml@refs/heads/main",
        }
        self.issued.append(jwt.encode(claims, _SIGNING_KEY))
        return httpx.Response(200, json={"value": self.issued[-1]})

    def objection_to(self, token, audience):
        """Why a vendor would not take the token. It quotes the token, as the worst of them do."""
        try:
            claims = jwt.decode(
                token, _SIGNING_KEY, audience=audience, issuer=_ISSUER, subject=SUBJECT
            )
        except jwt.InvalidTokenError as error:
            return f"{error} in {token}"
        if claims["jti"] in self._used:
            return "jti_reused"
        self._used.add(claims["jti"])
        return None
