"""Any program as the dev agent: the prompt goes to its input, and exit 0 means finished."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from bot.agents.engines.engine import Assignment, Outcome, Report, without_result
from bot.agents.engines.terminal import plain_text
from bot.config import CONFIG_PATH, Dialect
from bot.errors import NotSetUp
from bot.scan.secrets import redacted
from bot.workspace.gateway import Gateway, Provider
from bot.workspace.room import Room

MAX_ACCOUNT_CHARACTERS = 2_000


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    providers: tuple[Provider, ...] = (Provider.ANTHROPIC, Provider.OPENAI)  # the last one counts
    programs: tuple[Path, ...] = ()

    def run(self, assignment: Assignment, room: Room, gateway: Gateway) -> Report:
        env: dict[str, str] = {}
        for provider in filter(gateway.has_key, self.providers):
            access = gateway.access(provider, "dev")
            if provider.dialect is Dialect.MESSAGES:
                env |= {"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_API_KEY": access.token}
            else:
                env |= {"OPENAI_BASE_URL": f"{access.url}/v1", "OPENAI_API_KEY": access.token}
        ran = assignment.carry_out(room, self.argv, env)
        if ran.status != 0:
            return without_result(ran)
        return Report(Outcome.FINISHED, _account_in(ran.output))


def _account_in(output: str) -> str:
    """The end of the output, from the start of a line unless that would lose too much."""
    text = redacted(plain_text(output)).strip()  # before the cut, which could halve a secret
    if len(text) <= MAX_ACCOUNT_CHARACTERS:
        return text
    end = text[-MAX_ACCOUNT_CHARACTERS:]
    _, _, whole_lines = end.partition("\n")
    return f"…\n{whole_lines}" if len(whole_lines) > len(end) // 2 else f"…{end[1:]}"


def require_installed(program: str) -> None:
    in_the_repository = "/" in program and not Path(program).is_absolute()
    if not in_the_repository and shutil.which(program) is None:
        raise NotSetUp(
            f"The agent program `{program}` was not found. "
            f"Install it, or change `command` in {CONFIG_PATH}."
        )
