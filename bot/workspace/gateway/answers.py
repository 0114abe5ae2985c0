"""Pass a provider's answer back as it comes, past the meter and with no credential in it."""

import json
import re
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from time import monotonic

import httpx
from starlette.responses import Response, StreamingResponse

from bot.errors import FactoryError, MalformedResponse, NotSetUp
from bot.workspace.gateway.api_errors import ApiError
from bot.workspace.gateway.meter import Call

# A stream of 128,000 tokens, with one event for each, is about half of this size.
MAX_RESPONSE_BYTES = 64 * 2**20
MAX_RESPONSE_SECONDS = 3600  # from the headers on; keep-alive events defeat the read timeout

# The beginnings of the names of the headers that may pass.
_INWARD = (
    *("content-type", "request-id", "x-request-id", "retry-after", "x-should-retry"),
    *("anthropic-ratelimit-", "x-ratelimit-", "x-codex-"),
)
_CREDENTIALS = ("authorization", "x-api-key", "x-amz-security-token")
_REPORTS_ERROR = re.compile(rb'"error"\s*:\s*[{"]|"type"\s*:\s*"error"')
_MASKED_KEY = re.compile(rb"\bsk-[\w-]*\*+[\w-]*")  # OpenAI quotes both ends of a wrong key


@dataclass(frozen=True)
class Answer:
    upstream: httpx.Response
    call: Call | None  # None: it is free
    on_error: Callable[[ApiError], FactoryError]
    on_abort: Callable[[MalformedResponse], None]  # called when a stream exceeds a limit

    async def passed_on(self) -> Response:
        answer, headers = self.upstream, only(_INWARD, self.upstream.headers)
        if answer.is_success and headers.get("content-type", "").startswith("text/event-stream"):
            return StreamingResponse(self._whole_lines(), answer.status_code, headers)
        body = b"".join([chunk async for chunk in self._read_chunks()])
        if answer.is_success:
            if self.call:
                self.call.read_whole(body)
            if body.lstrip().startswith(b"<"):  # a wrong base URL often leads to a web page
                self.on_error(ApiError.read(answer.status_code, body))
            return Response(self._checked(body), answer.status_code, headers)
        body = self._redacted(body)
        headers = {k: v for k, v in headers.items() if self._redacted(v.encode()) == v.encode()}
        if isinstance(self.on_error(ApiError.read(answer.status_code, body)), NotSetUp):
            headers["x-should-retry"] = "false"  # or Claude Code tries it again and again
        return Response(body, answer.status_code, headers)

    async def _read_chunks(self) -> AsyncIterator[bytes]:
        """Yield the decoded body. Raise MalformedResponse when it exceeds a limit."""
        byte_count, deadline = 0, monotonic() + MAX_RESPONSE_SECONDS
        async for chunk in self.upstream.aiter_bytes():
            byte_count += len(chunk)
            if byte_count > MAX_RESPONSE_BYTES:
                raise MalformedResponse(
                    f"The model API's response exceeds {MAX_RESPONSE_BYTES:,} bytes."
                )
            if monotonic() > deadline:
                raise MalformedResponse(
                    f"The model API's response did not end in {MAX_RESPONSE_SECONDS:,} seconds."
                )
            yield chunk

    async def _whole_lines(self) -> AsyncIterator[bytes]:
        """Neither a count nor a quoted key can be found in half a line."""
        pending: list[bytes] = []
        # It is too late for an error status. The caller sees a stream that has no last event.
        try:
            async for chunk in self._read_chunks():
                pending.append(chunk)
                if b"\n" not in chunk:
                    continue
                *lines, rest = b"".join(pending).split(b"\n")
                pending = [rest]
                if self.call:
                    for line in lines:
                        self.call.read_line(line)
                yield b"".join(self._checked(line) + b"\n" for line in lines)
        except MalformedResponse as error:
            self.on_abort(error)
        except httpx.RequestError:
            return

    def _checked(self, text: bytes) -> bytes:
        """Take the key out of an error, but not out of a reply.

        The key of a local server is often a plain word that a model may write.
        """
        if not _REPORTS_ERROR.search(text):
            return text
        text = self._redacted(text)
        if (error := ApiError.read(None, text.removeprefix(b"data:"))).said:
            self.on_error(error)
        return text

    def _redacted(self, text: bytes) -> bytes:
        sent = self.upstream.request.headers
        for key in (sent[name].removeprefix("Bearer ") for name in _CREDENTIALS if name in sent):
            escaped = json.dumps(key)[1:-1]
            for form in (key, escaped, escaped.replace("/", r"\/")):
                text = text.replace(form.encode(), b"[redacted]")
        return _MASKED_KEY.sub(b"[redacted]", text)


def only(allowed: tuple[str, ...], headers: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in headers.items() if k.startswith(allowed) and v.isascii()}
