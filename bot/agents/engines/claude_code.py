"""Claude Code as the dev agent."""

import importlib.util
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from bot.agents.engines.engine import Assignment, Outcome, Report, last_event, without_result
from bot.agents.refusals import raise_unless_request_at_fault
from bot.config import ModelChoice
from bot.errors import NotSetUp
from bot.workspace.gateway import Gateway, Provider
from bot.workspace.room import Room

COMMAND_SECONDS = 20 * 60  # as long as the checks may take, unless the agent asks for more

_TOOLS = "Bash,Edit,Read,Write,Glob,Grep,Skill"
_SETTINGS = {
    "disableAllHooks": True,  # a skill can bring its own
    "disableSkillShellExecution": True,
    "pluginConfigs": {
        "agents-md@builtin": {"options": {"instructionFiles": "claude-md-and-agents-md"}}
    },
}
_OPTIONS = (
    *("--print", "--verbose", "--output-format", "stream-json"),
    *("--tools", _TOOLS, "--settings", json.dumps(_SETTINGS), "--strict-mcp-config"),
    # By default it waits for a million tokens, which are paid for again after each long test run.
    *("--autocompact", "200k"),
)
_ALLOW_ALL = ("--permission-mode", "bypassPermissions")
# It leaves out files such as .npmrc, but `bypassPermissions` is refused to root.
_ALLOW_LIST = ("--permission-mode", "acceptEdits", "--allowedTools", _TOOLS)
_FEATURES_OFF = {
    # Else a slow command goes to the background, and a result comes before the work is done.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # no later run would read it
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1",  # they count on tools that are not offered
}
_PACKAGE_FOLDERS = ("node_modules", "site-packages", "vendor")
_NO_OTHER_TRAFFIC = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
}


class _Denial(BaseModel):
    tool_name: str


class _Result(BaseModel):
    """The event that ends a run. Its subtype is no guide: an API error is a `success` too."""

    type: Literal["result"]
    is_error: bool
    result: str | None = None
    errors: tuple[str, ...] = ()
    stop_reason: str | None = None
    terminal_reason: str | None = None
    api_error_status: int | None = None
    permission_denials: tuple[_Denial, ...] = ()

    @property
    def text(self) -> str:
        denials = (f"(A use of {d.tool_name} was not permitted.)" for d in self.permission_denials)
        return "\n".join([self.result or "", *self.errors, *denials]).strip()


@dataclass(frozen=True)
class ClaudeCode:
    program: Path
    model: ModelChoice
    may_use_login: bool = False
    retries: int = 5  # about 15 seconds; the factory waits out a longer outage without a runner

    @property
    def programs(self) -> tuple[Path, ...]:
        return (self.program,)

    def run(self, assignment: Assignment, room: Room, gateway: Gateway) -> Report:
        env = {
            **_NO_OTHER_TRAFFIC,
            **_FEATURES_OFF,
            "CLAUDE_CODE_MAX_RETRIES": str(self.retries),
            # A command may outlast the default TTL of five minutes.
            "CLAUDE_CODE_PROMPT_CACHE_TTL": "1h",
            "BASH_DEFAULT_TIMEOUT_MS": str(COMMAND_SECONDS * 1000),
            "BASH_MAX_TIMEOUT_MS": str(int(max(COMMAND_SECONDS, assignment.seconds) * 1000)),
        }
        model = self.model.name
        is_first_party = self.model.provider is Provider.ANTHROPIC
        if not (self.may_use_login and is_first_party) or gateway.has_key(Provider.ANTHROPIC):
            access = gateway.access(self.model.provider, "dev")
            way_in = access.upstream.for_claude_code(access.url, access.token)
            env |= way_in | {"CLAUDE_ENV_FILE": _script_that_unsets(way_in, room)}
            model = access.upstream.model_name(model)
        ran = assignment.carry_out(room, self._argv(room, model), env, _Result)
        # The result outranks the exit status: the program may hang after the work is done.
        result = last_event(_Result, ran.output)
        if result is None:
            if ran.output.startswith("error: unknown option"):
                raise NotSetUp(
                    f"{self.program} is too old ({ran.output.splitlines()[0]}). "
                    "Update it, or install the `claude` extra (`app-factory[claude]`)."
                )
            return without_result(ran)
        if result.terminal_reason == "api_error" and result.stop_reason != "refusal":
            status = result.api_error_status
            if status is None and "/login" in result.text:
                raise NotSetUp(
                    "Claude Code is not logged in: check `pass_env`, or set ANTHROPIC_API_KEY."
                )
            raise_unless_request_at_fault(gateway, self.model, status, result.text)
        return Report(Outcome.FAILED if result.is_error else Outcome.FINISHED, result.text)

    def _argv(self, room: Room, model: str) -> list[str]:
        argv = [room.inside(self.program), *_OPTIONS, "--model", model]
        if self.model.effort:
            argv += ["--effort", self.model.effort]
        argv += _ALLOW_ALL if room.is_isolated else _ALLOW_LIST
        return [*argv, *_guidance_options(room), "--add-dir", room.inside(room.shared_folder)]


def _script_that_unsets(names: Iterable[str], room: Room) -> str:
    """It runs before each command, so that the project's own tests find no model key."""
    script = Path(tempfile.mkdtemp(prefix="claude-", dir=room.shared_folder), "unset.sh")
    script.write_text(f"unset {' '.join(names)}\n")
    return room.inside(script)


def _guidance_options(room: Room) -> list[str]:
    """Load the repository's instructions and skills, but none of its settings.

    The source `project` brings both. So its settings are looked for in an empty folder, and the
    skills, which would be looked for there too, come from added folders.
    """
    # A name that `setup` cannot know, so it has left nothing there.
    empty = Path(tempfile.mkdtemp(prefix="claude-", dir=room.shared_folder))
    options = ["--setting-sources", "project", "--project-config-root", room.inside(empty)]
    for folder in _folders_with_skills(room.worktree):
        options += ["--add-dir", room.inside(folder)]
    return options


def _folders_with_skills(worktree: Path) -> Iterator[Path]:
    """The folders that hold a `.claude` folder, apart from installed packages."""
    for folder, children, _ in os.walk(worktree):
        if ".claude" in children:
            yield Path(folder)
        children[:] = sorted(it for it in children if it[0] != "." and it not in _PACKAGE_FOLDERS)


def find_claude() -> Path:
    # Located, not imported: the import takes a second, and only the binary is needed.
    sdk = importlib.util.find_spec("claude_agent_sdk")
    bundled = None
    if sdk and sdk.origin:
        bundled = shutil.which(Path(sdk.origin).parent / "_bundled/claude")
    program = bundled or shutil.which("claude")
    if program is None:
        raise NotSetUp(
            "Claude Code was not found. Install the `claude` extra (`app-factory[claude]`), "
            "or put `claude` on PATH."
        )
    return Path(program).absolute()
