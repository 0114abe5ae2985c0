"""The programs that can be the dev agent."""

from bot.agents.engines.claude_code import ClaudeCode, find_claude
from bot.agents.engines.codex import Codex, find_codex
from bot.agents.engines.command import Command, require_installed
from bot.agents.engines.engine import Assignment, Engine, Outcome, Report
from bot.config import Config, EngineName, Provider, Role

__all__ = ["Assignment", "Engine", "Outcome", "Report", "engine_for"]


def engine_for(config: Config, name: EngineName | None = None) -> Engine:
    """Starts nothing, so it also serves to find out early that the program is missing."""
    on_the_host, may_use_login = config.sandbox == "host", bool(config.pass_env)
    match name or config.engine[0]:
        case "claude-code":
            return ClaudeCode(find_claude(), config.model_for("dev"), may_use_login)
        case "codex":
            program, folders = find_codex(on_the_host)
            return Codex(program, config.model_for("codex"), folders, may_use_login)
        case "command":
            if on_the_host:  # otherwise it is in the image
                require_installed(config.command[0])
            roles: tuple[Role, ...] = ("task", "dev")
            configured = (config.model_for(it).provider for it in roles if config.provider)
            return Command(config.command, (Provider.ANTHROPIC, Provider.OPENAI, *configured))
