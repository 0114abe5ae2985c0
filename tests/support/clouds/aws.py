"""Bedrock's two endpoints for the Messages API, and AWS's token service."""

import hashlib
import hmac
import json
import re
import time
from datetime import datetime
from functools import partial
from secrets import token_hex
from urllib.parse import quote

import httpx

from tests.support.clouds.internet import Refusal
from tests.support.clouds.vendor import Vendor, bearer, form

REGION, ROLE = "us-east-1", "arn:aws:iam::123456789012:role/factory"
MANTLE, RUNTIME = f"bedrock-mantle.{REGION}.api.aws", f"bedrock-runtime.{REGION}.amazonaws.com"
EU_REGION = "eu-central-1"
EU_RUNTIME = f"bedrock-runtime.{EU_REGION}.amazonaws.com"
STS = f"sts.{REGION}.amazonaws.com"
API_KEY, KEY_ID, SECRET = "dummy-bedrock-api-key", "DUMMYKEYID", "dummy/secret+access-key"

# Mantle does not serve these models, and they have no `eu.` inference profile.
_RUNTIME_ONLY = r"claude-(?:opus|sonnet)-5-6"
_MODEL = r"(claude-[a-z\d-]+)"
_MANTLE_MODEL_IDS = rf"anthropic\.(?!{_RUNTIME_ONLY}){_MODEL}"
_RUNTIME_MODEL_IDS = {
    REGION: rf"(?:global|us)\.anthropic\.{_MODEL}",
    EU_REGION: rf"(?:global|eu(?!\.anthropic\.{_RUNTIME_ONLY}))\.anthropic\.{_MODEL}",
}
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key_id>\w+)/(?P<scope>[^,]+), ?"
    r"SignedHeaders=(?P<names>[^,]+), ?Signature=(?P<signature>[0-9a-f]{64})"
)
_XMLNS = 'xmlns="https://sts.amazonaws.com/doc/2011-06-15/"'


def signature_of(request, names, scope, secret):
    """Signature Version 4 as AWS describes it, without the library that the gateway signs with."""
    pairs = ([quote(it, safe="") for it in pair] for pair in request.url.params.multi_items())
    canonical = [
        request.method,
        quote(request.url.raw_path.partition(b"?")[0]),
        "&".join(sorted(map("=".join, pairs))),
        *(f"{name}:{' '.join(request.headers.get(name, '').split())}" for name in names),
        "",
        ";".join(names),
        hashlib.sha256(request.content).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    to_sign = "\n".join(["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, digest])
    key = f"AWS4{secret}".encode()
    for part in (*scope.split("/"), to_sign):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def _refusal(status, message):
    return Refusal(status, json={"message": message})


def sts_refusal(status, code, message):
    error = f"<Error><Type>Sender</Type><Code>{code}</Code><Message>{message}</Message></Error>"
    return Refusal(status, text=f"<ErrorResponse {_XMLNS}>{error}</ErrorResponse>")


class Aws(Vendor):
    def __init__(self, github, model):
        super().__init__(github, model)
        self.hosts = {
            MANTLE: self._mantle,
            RUNTIME: partial(self._runtime, REGION),
            EU_RUNTIME: partial(self._runtime, EU_REGION),
            STS: self._assume_role,
        }
        self.keys = {KEY_ID: (SECRET, None)}  # by id: the secret and the session's token

    def _mantle(self, request):
        """Anthropic's SDK sends it a key as a bearer token, and AWS's examples as `x-api-key`."""
        api_key = request.headers.get("x-api-key") or bearer(request)
        self._admit(request, REGION, "bedrock-mantle", api_key)
        return self._messages(request, r"/anthropic/v1/messages(/count_tokens)?", _MANTLE_MODEL_IDS)

    def _runtime(self, region, request):
        """AWS documents `count_tokens` only for Mantle."""
        self._admit(request, region, "bedrock", request.headers.get("x-api-key"))
        return self._messages(request, "/anthropic/v1/messages", _RUNTIME_MODEL_IDS[region])

    def _messages(self, request, paths, model_ids):
        path, body = request.url.path, json.loads(request.content)
        if not re.fullmatch(paths, path):
            raise _refusal(404, "Unknown operation.")
        if not (model := re.fullmatch(model_ids, body.get("model", ""))):
            raise _refusal(400, "The provided model identifier is invalid.")
        return self.scripted_answer(
            path.removeprefix("/anthropic"),
            body | {"model": model[1]},
            request.headers.get("anthropic-version"),
        )

    def _admit(self, request, region, service, api_key):
        if api_key == API_KEY:
            return
        signed = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        if api_key or not signed or signed["key_id"] not in self.keys:
            raise _refusal(403, f"The security token included in the request is invalid. {api_key}")
        secret, session = self.keys[signed["key_id"]]
        token, date = request.headers.get("x-amz-security-token"), request.headers["x-amz-date"]
        if token != session or (session and not self.is_valid(session)):
            raise _refusal(403, f"The security token included in the request is expired. {token}")
        if abs(datetime.fromisoformat(date).timestamp() - time.time()) > 300:
            raise _refusal(403, "Signature expired.")
        names, scope = signed["names"].split(";"), f"{date[:8]}/{region}/{service}/aws4_request"
        required = {"host", *(name for name in request.headers if name.startswith("x-amz-"))}
        expected = (scope, signature_of(request, sorted({*names, *required}), scope, secret))
        if (signed["scope"], signed["signature"]) != expected:
            raise _refusal(403, f"The request signature we calculated does not match. {token}")

    def _assume_role(self, request):
        fields = form(request)
        action = fields.get("Action")
        if (action, fields.get("Version")) != ("AssumeRoleWithWebIdentity", "2011-06-15"):
            raise sts_refusal(400, "InvalidAction", "Could not find the operation.")
        if not re.fullmatch(r"[\w+=,.@-]{2,64}", fields.get("RoleSessionName", "")):
            raise sts_refusal(400, "ValidationError", "The session's name is invalid.")
        objection = self.github.objection_to(fields.get("WebIdentityToken"), "sts.amazonaws.com")
        # By default, a role's sessions last an hour at most.
        if (
            objection
            or fields.get("RoleArn") != ROLE
            or int(fields.get("DurationSeconds", 0)) > 3600
        ):
            raise sts_refusal(403, "AccessDenied", f"Not authorized: {objection}")
        key_id, secret, token = f"DUMMY{token_hex(8)}", token_hex(20), self.issue("session-", 3600)
        self.keys[key_id] = (secret, token)
        credentials = (
            f"<AccessKeyId>{key_id}</AccessKeyId><SecretAccessKey>{secret}</SecretAccessKey>"
            f"<SessionToken>{token}</SessionToken><Expiration>{self.expiry(token)}</Expiration>"
        )
        result = f"<{action}Result><Credentials>{credentials}</Credentials></{action}Result>"
        return httpx.Response(200, text=f"<{action}Response {_XMLNS}>{result}</{action}Response>")
