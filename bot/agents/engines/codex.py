"""OpenAI's Codex as the dev agent."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from bot.agents.engines.engine import Assignment, Outcome, Report, last_event, without_result
from bot.agents.refusals import raise_unless_request_at_fault
from bot.config import ModelChoice
from bot.errors import NotSetUp
from bot.workspace.gateway import Gateway
from bot.workspace.room import Room

# The room is the sandbox: Codex's own cannot start in a container that has no capabilities.
_OPTIONS = ("--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "danger-full-access")

# No project is trusted, so the repository's `.codex` folder is not read.
_SETTINGS = """\
model_provider = "gateway"
approval_policy = "never"
allow_login_shell = false  # a profile would reset PATH, and lose what `setup` installed
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
agents.enabled = false  # their calls would only queue at the gateway
tools.experimental_request_user_input.enabled = false  # nobody would answer
shell_environment_policy.exclude = ["FACTORY_GATEWAY_TOKEN"]

[model_providers.gateway]
name = "gateway"
base_url = {url}
env_key = "FACTORY_GATEWAY_TOKEN"
wire_api = "responses"
request_max_retries = {retries}
stream_max_retries = {retries}
"""

# The catalog's names, in successive model generations, for tools that message the user.
_USER_MESSAGE_TOOLS = (
    "send_user_message_async",
    "send_message_to_user_async",
    "request_user_input_async",
)

# Codex gives an error no code, and some errors no status either.
_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_STATUS_OF_WORDS = {
    "Quota exceeded": 402,
    "does not exist or you do not have access": 404,
    "usage limit": 429,
    "Incomplete response": 400,
    "high demand": 500,
    "at capacity": 503,
    "stream disconnected": None,
    "error sending request": None,
    "Connection failed": None,
}


class _Error(BaseModel):
    message: str


class _End(BaseModel):
    type: Literal["turn.completed", "turn.failed"]
    error: _Error = _Error(message="")


class _Message(BaseModel):
    type: Literal["agent_message"]
    text: str


class _Said(BaseModel):
    item: _Message


@dataclass(frozen=True)
class Codex:
    program: Path
    model: ModelChoice
    programs: tuple[Path, ...] = ()
    may_use_login: bool = False
    retries: int = 2  # at each of two levels; the factory waits out a longer outage

    def run(self, assignment: Assignment, room: Room, gateway: Gateway) -> Report:
        argv = [room.inside(self.program), "exec", *_OPTIONS, "--model", self.model.name]
        if self.model.effort:  # not in the settings: with the user's own login, those are theirs
            argv += ["--config", f"model_reasoning_effort={self.model.effort}"]
        ran = assignment.carry_out(room, [*argv, "-"], self._way_to_the_model(room, gateway), _End)
        end = last_event(_End, ran.output)
        if end is None:
            return without_result(ran)
        if end.type == "turn.completed":
            said = last_event(_Said, ran.output)
            return Report(Outcome.FINISHED, said.item.text if said else "")
        message = end.error.message
        raise_unless_request_at_fault(gateway, self.model, _status_in(message), message)
        return Report(Outcome.FAILED, message)

    def _way_to_the_model(self, room: Room, gateway: Gateway) -> dict[str, str]:
        if self.may_use_login and not gateway.has_key(self.model.provider):
            return {}
        access = gateway.access(self.model.provider, "codex")
        # A name that `setup` cannot know, so it has left nothing there.
        home = Path(tempfile.mkdtemp(prefix="codex-", dir=room.shared_folder))
        settings = _SETTINGS.format(url=json.dumps(f"{access.url}/v1"), retries=self.retries)
        if catalog := _catalog_without_questions(self.program):
            (file := home / "models.json").write_text(catalog)
            settings = f"model_catalog_json = {json.dumps(room.inside(file))}\n{settings}"
        (home / "config.toml").write_text(settings)
        return {"CODEX_HOME": room.inside(home), "FACTORY_GATEWAY_TOKEN": access.token}


def _catalog_without_questions(program: Path) -> str | None:
    """Its own list of models, less `_USER_MESSAGE_TOOLS`, which no setting turns off.

    Such a tool tells the model that its question was accepted, though nobody will see it.
    """
    with tempfile.TemporaryDirectory() as home:
        try:
            listed = subprocess.run(
                [program, "debug", "models", "--bundled"],
                env={"PATH": os.environ.get("PATH", ""), "HOME": home, "CODEX_HOME": home},
                cwd=home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=30,
            )
            catalog = json.loads(listed.stdout)
            for model in catalog["models"]:
                tools = model["experimental_supported_tools"]
                tools[:] = (tool for tool in tools if tool not in _USER_MESSAGE_TOOLS)
        except OSError, subprocess.SubprocessError, ValueError, KeyError:
            return None  # another version, which works well enough with the tool
    return json.dumps(catalog)


def _status_in(message: str) -> int | None:
    if match := _STATUS.search(message):
        return int(match[1])
    return next((status for words, status in _STATUS_OF_WORDS.items() if words in message), 400)


def find_codex(on_the_host: bool) -> tuple[Path, tuple[Path, ...]]:
    """The program, and the folder of the helpers that it starts."""
    if importlib.util.find_spec("codex_cli_bin"):
        package = importlib.import_module("codex_cli_bin")  # it has no type annotations
        return package.bundled_codex_path(), (package.bundled_package_dir(),)
    # The one on PATH is often a Node script, which a clean room could not run.
    if on_the_host and (program := shutil.which("codex")):
        return Path(program).absolute(), ()
    raise NotSetUp("Codex was not found. Install the `codex` extra (`app-factory[codex]`).")
