"""The demo's scripted model, which here also plays OpenAI's two APIs below `/v1`."""

from bot.demo import scripted_model
from tests.support import chat_api, responses_api


class ScriptedModel(scripted_model.ScriptedModel):
    apis = {
        **scripted_model.ScriptedModel.apis,
        "/v1/responses": responses_api.answer,
        "/v1/chat/completions": chat_api.answer,
    }
