"""A stand-in for Anthropic's API whose replies come from a script.

    model = ScriptedModel(lambda request: Text("Hello."))
    with serve_on_loopback(model.app) as url:
        anthropic = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key}

Clients retry, so a script should go by the request and not by how often it was called.
"""

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bot.demo.scripted_model import messages_api
from bot.demo.scripted_model.script import (
    HttpError,
    Json,
    ModelRequest,
    Output,
    Reply,
    Script,
    Text,
    ToolCall,
)

__all__ = ["KEY", "HttpError", "Json", "ModelRequest", "Reply", "ScriptedModel", "Text", "ToolCall"]

KEY = "sk-ant-scripted-model-dummy-key"
CONTEXT_TOKENS = 1_000_000


class ScriptedModel:
    apis = {  # by path
        "/v1/messages": messages_api.answer,
        "/v1/messages/count_tokens": messages_api.answer,
    }

    def __init__(
        self, script: Script, key: str = KEY, context_tokens: int = CONTEXT_TOKENS
    ) -> None:
        self.script = script
        self.key = key
        self.context_tokens = context_tokens  # a longer request is rejected
        self.requests: list[ModelRequest] = []  # those that reached the script
        routes = [Route(path, self._answer, methods=["POST"]) for path in self.apis]
        self.app = Starlette(routes=routes)

    async def _answer(self, http: Request) -> Response:
        return await self.apis[http.url.path](self.key, self._play, http, self.context_tokens)

    async def _play(self, request: ModelRequest) -> Output | HttpError:
        self.requests.append(request)
        try:
            reply = await run_in_threadpool(self.script, request)  # a script may sleep
        except Exception as error:
            # Not a 500, which would be retried and then taken for an outage.
            return HttpError(400, f"The script failed: {error!r}")
        if isinstance(reply, Json):
            return Text(to_json(reply.value).decode())
        return [reply] if isinstance(reply, ToolCall) else reply
