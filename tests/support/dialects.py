"""One model for each API dialect, and a recorder of the request bodies that a server receives."""

import json

from bot.config import ModelChoice, Provider

MODELS = [
    ModelChoice("claude-opus-5-6"),
    ModelChoice("gpt-6.1-sol", provider=Provider.OPENAI),
    ModelChoice("qwen3-coder:30b", provider=Provider.COMPATIBLE),
]


def record_bodies(app):
    """Return an ASGI app that wraps `app`, and the list to which it appends each JSON body."""
    bodies = []

    async def recording_app(scope, receive, send):
        body = bytearray()

        async def receive_and_record():
            message = await receive()
            if message["type"] == "http.request":
                body.extend(message["body"])
                if not message.get("more_body"):
                    bodies.append(json.loads(body))
            return message

        await app(scope, receive_and_record, send)

    return recording_app, bodies
