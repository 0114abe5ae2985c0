"""A local stand-in for GitHub over real git: REST, GraphQL, git over HTTP and Actions."""

from bot.hub.api import ApiCall
from bot.hub.faults import Faults
from bot.hub.hub import Hub
from bot.hub.state import Run, Workflow
from bot.hub.store import Repository

__all__ = ["ApiCall", "Faults", "Hub", "Repository", "Run", "Workflow"]
