import asyncio
import json
import threading
from contextlib import ExitStack

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from bot.config import Config
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway, Provider


class Upstream:
    """A model API that gives the answer it is told to. At first, one that costs two dollars."""

    def __init__(self):
        self.key = "the-dummy-key"
        self.requests, self.bodies = [], []
        self.message = {
            "model": "claude-sonnet-5-6",
            "usage": {"input_tokens": 1_000_000, "output_tokens": 0},
        }
        self.response = JSONResponse(self.message)
        self.first = []  # answers that come before that one
        self.hung_up = threading.Event()
        self.app = Starlette(routes=[Route("/{path:path}", self.answer, methods=["GET", "POST"])])

    async def answer(self, request):
        self.requests.append(request)
        self.bodies.append(await request.json())
        await asyncio.sleep(0.01)  # so that calls which are let through together overlap
        return self.first.pop(0) if self.first else self.response

    def streams(self, *events, endless=False):
        async def chunks():
            data = "".join(f"event: any\ndata: {json.dumps(event)}\n\n" for event in events)
            try:
                for start in range(0, len(data), 7):
                    yield data[start : start + 7]
                    await asyncio.sleep(0)
                if endless:
                    await asyncio.Event().wait()
            finally:
                self.hung_up.set()

        self.response = StreamingResponse(chunks(), media_type="text/event-stream")


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def upstream(stack):
    upstream = Upstream()
    url = stack.enter_context(serve_on_loopback(upstream.app))
    upstream.environ = {
        "ANTHROPIC_API_KEY": f"{upstream.key}\n",
        "ANTHROPIC_BASE_URL": f"{url}/api/",
        "OPENAI_API_KEY": upstream.key,
        "OPENAI_BASE_URL": f"{url}/openai/v1",
    }
    return upstream


@pytest.fixture
def open_gateway(stack, upstream):
    """Opens a gateway to the upstream, and gives it with a client that holds the token."""

    def open_(provider=Provider.ANTHROPIC, reserve=None, **settings):
        gateway = stack.enter_context(Gateway(upstream.environ, Config(**settings), reserve))
        access = gateway.access(provider)
        headers = {"authorization": f"Bearer {access.token}"}
        client = httpx.Client(base_url=access.url, headers=headers, trust_env=False, timeout=20)
        return gateway, stack.enter_context(client)

    return open_
