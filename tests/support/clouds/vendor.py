"""What the stand-ins for all vendors have in common."""

import asyncio
import time
from datetime import UTC, datetime
from secrets import token_urlsafe
from urllib.parse import parse_qsl

import httpx


class Vendor:
    def __init__(self, github, model):
        self.github = github
        self.issued = {}  # each token, with the time at which it expires
        self._model = model

    def issue(self, prefix, seconds):
        token = prefix + token_urlsafe(24)
        self.issued[token] = time.time() + seconds
        return token

    def is_valid(self, token):
        return time.time() < self.issued.get(token, 0)

    def expiry(self, token):
        return f"{datetime.fromtimestamp(self.issued[token], UTC):%Y-%m-%dT%H:%M:%SZ}"

    def scripted_answer(self, path, body, version):
        """The scripted model's answer to a call that has passed the vendor's own checks."""
        headers = {"authorization": f"Bearer {self._model.key}"}
        if version:
            headers["anthropic-version"] = version

        async def post():
            async with httpx.AsyncClient(transport=httpx.ASGITransport(self._model.app)) as client:
                return await client.post(f"http://scripted{path}", json=body, headers=headers)

        return asyncio.run(post())


def bearer(request):
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme == "Bearer" else None


def form(request):
    is_a_form = request.headers.get("content-type", "").startswith("application/x-www-form-")
    return dict(parse_qsl(request.content.decode())) if is_a_form else {}
