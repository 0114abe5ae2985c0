"""The models of every provider, through the gateway.

Each SDK takes over a second to import, so it is imported only when one of its models is asked.
"""

import importlib.util
import logging
from dataclasses import replace
from typing import Any, assert_never

from pydantic import BaseModel

from bot.agents.conversation import Conversation
from bot.agents.dialogue import Dialogue
from bot.agents.model import Declined, Query
from bot.config import CONFIG_PATH, Dialect, ModelChoice
from bot.errors import NotSetUp
from bot.workspace.gateway import Gateway
lazy from bot.agents.anthropic_model import Messages
lazy from bot.agents.chat_model import Chat
lazy from bot.agents.openai_model import Responses

log = logging.getLogger(__name__)


def require_sdk(model: ModelChoice) -> None:
    if model.provider.dialect is Dialect.RESPONSES and importlib.util.find_spec("openai") is None:
        raise NotSetUp(f"The model {model.name} needs the `openai` extra (`app-factory[openai]`).")


class Models:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def ask[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        dialogue: Dialogue | None = query.thread.dialogue
        try:
            return dialogue.correct(query) if dialogue and query.correction else self._begin(query)
        except Declined as declined:
            return self._ask_another(query, declined)

    def _begin[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        query.thread.dialogue = dialogue = Dialogue(self._open(query), self._gateway)
        return dialogue.begin(query)

    def _ask_another[Reply: BaseModel](self, query: Query[Reply], declined: Declined) -> Reply:
        """From the start, because a model cannot read another's thinking."""
        said, other = f"{query.model.name} declined to answer ({declined})", query.model.fallback
        if other:
            log.warning("%s. Asking %s.", said, other.name)
            try:
                return self._begin(replace(query, model=other))
            except Declined as again:
                said += f", and so did {other.name} ({again})"
            except NotSetUp as error:
                said += f", and {other.name} cannot be asked ({error})"
        raise NotSetUp(f"{said}. Name another model as `models.fallback` in {CONFIG_PATH}.")

    def _open(self, query: Query[Any]) -> Conversation:
        require_sdk(query.model)
        access = self._gateway.access(query.model.provider, query.model.role)
        match dialect := query.model.provider.dialect:
            case Dialect.MESSAGES:
                return Messages(access, query)
            case Dialect.RESPONSES:
                return Responses(access, query)
            case Dialect.CHAT:
                return Chat(access, query)
            case _:
                assert_never(dialect)
