"""A model that gets a new room for each answer, in which it can use what was built."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from pydantic import BaseModel

from bot.agents.model import Query
from bot.agents.prompts import render
from bot.agents.room_tools import Limits, RoomTools
from bot.jobs.context import JobContext
from bot.jobs.set_up import SetUp
from bot.workspace.evidence import Recorder

SPARE_SECONDS = 20 * 60  # for installing a browser, and for the model's last answer
_NEW_ROOM = "Your room has been set up afresh, so what you had started or written there is gone."


@dataclass(frozen=True)
class ModelInARoom:
    """The room opens before the model is asked, so one that will not start is never a pass.

    Only the reply and the evidence leave it.
    """

    context: JobContext
    recorder: Recorder
    limits: Limits
    open_room: Callable[[], AbstractContextManager[SetUp]]

    def ask[Reply: BaseModel](self, query: Query[Reply]) -> Reply:
        context, limits = self.context, self.limits
        with (
            self.open_room() as ready,
            ready.room.open_shell(60 * limits.minutes + SPARE_SECONDS) as shell,
        ):
            tools = RoomTools(shell, self.recorder, limits, lambda: context.gateway.cost_usd)
            about = render("room", config=context.config, limits=limits, ready=ready)
            reply = context.model.ask(
                replace(
                    query,
                    prompt=f"{about}\n\n{query.prompt}",
                    correction=query.correction and f"{query.correction}\n\n{_NEW_ROOM}",
                    tools=tools.beside(query.tools),
                    max_rounds=limits.calls,
                )
            )
            tools.servers_news()
            return reply
