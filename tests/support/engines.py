"""Scripted model replies for the real agent programs."""

import json
from contextlib import contextmanager

from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import DevelopSpec
from bot.demo.scripted_model import KEY, HttpError, ToolCall
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway
from tests.support.origin import TASK
from tests.support.scripted_model import ScriptedModel

SPEC = DevelopSpec(
    task=TASK,
    architecture="",
    environment=Environment(),
    base_branch="main",
    branch="task",
    attempt=1,
)


def keys_for(url, key=KEY):
    urls = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
    return urls | {"ANTHROPIC_API_KEY": key, "OPENAI_API_KEY": key}


@contextmanager
def scripted_gateway(script, key=KEY, reserve=None):
    with (
        serve_on_loopback(ScriptedModel(script).app) as url,
        Gateway(keys_for(url, key), reserve=reserve) as gateway,
    ):
        yield gateway


def steps(*replies):
    return lambda request: replies[len(request.tool_results)]


def rate_limited_twice(script, retry_after):
    limits = [HttpError(429, retry_after=retry_after)] * 2
    return lambda request: limits.pop() if limits else script(request)


def bash(command):
    return ToolCall("Bash", {"command": command})


def codex_shell(command):
    """Current models reach Codex's tools only by writing JavaScript."""
    arguments = json.dumps({"cmd": command})
    return ToolCall("exec", {"input": f"text((await tools.exec_command({arguments})).output)"})
