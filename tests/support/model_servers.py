"""Real llama.cpp and LiteLLM on loopback, as `.ci/install-model-servers` installs them."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

PREFIX = Path(__file__).parents[2] / ".tools/model-servers"
START_TIMEOUT_SECONDS = 180
CONTEXT_TOKENS = 8192
LITELLM_KEY = "sk-dummy-litellm-master-key"
# The ids of the end token, `"`, `]`, `}`, `,` and `:`. The model closes each JSON value as early
# as a grammar allows, and writes nothing without one.
LOGIT_BIAS = {"2": 600, "18": 500, "77": 400, "109": 300, "28": 200, "42": 100}


@dataclass(frozen=True)
class Server:
    url: str
    log_path: Path


def find_installed(relative_path):
    if not (path := PREFIX / relative_path).exists():
        pytest.skip(f"{relative_path} is missing; .ci/install-model-servers installs it")
    return path


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@contextmanager
def run_server(command, directory, health_path, variables):
    """Run `command` on a free port, with only `variables`, and wait until it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}", directory / "server.log")
    with server.log_path.open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env={"HOME": str(directory), "PATH": "/usr/bin:/bin", **variables},
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not is_healthy(server.url + health_path):
            assert process.poll() is None, server.log_path.read_text()
            assert time.monotonic() < deadline, server.log_path.read_text()
            time.sleep(0.1)
        yield server
    finally:
        process.kill()
        process.wait()


def run_llama_cpp(directory):
    command = [
        find_installed("llama.cpp/bin/llama-server"),
        *("--model", find_installed("model.gguf"), "--ctx-size", str(CONTEXT_TOKENS)),
        *("--offline", "--no-ui", "--parallel", "1", "--threads", "1", "--temp", "0"),
    ]
    return run_server(command, directory, "/health", {})


def run_litellm(directory, aliases, api_base, api_key):
    """`aliases` maps each name that LiteLLM serves to a model of the Messages API at `api_base`."""
    credentials = {"api_base": api_base, "api_key": api_key}
    config = {
        "model_list": [
            {"model_name": alias, "litellm_params": {"model": f"anthropic/{name}", **credentials}}
            for alias, name in aliases.items()
        ],
        "general_settings": {"master_key": LITELLM_KEY},
    }
    (directory / "config.yaml").write_text(json.dumps(config))
    variables = {
        "LITELLM_TELEMETRY_DISABLED": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }
    command = [find_installed("venv/bin/litellm"), "--config", "config.yaml"]
    return run_server(command, directory, "/health/liveliness", variables)


@dataclass(frozen=True)
class Exchange:
    request: dict
    status: int
    response: dict


class RecordingProxy:
    """An ASGI app that forwards each call to `url` once `scripted_responses` is exhausted."""

    def __init__(self, url, added_parameters=None):
        self.url = url
        self.added_parameters = added_parameters or {}
        self.scripted_responses = []
        self.exchanges = []  # only those that were forwarded

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        body = await request.json() | self.added_parameters
        if self.scripted_responses:
            return await JSONResponse(self.scripted_responses.pop(0))(scope, receive, send)
        headers = [it for it in request.headers.items() if it[0] == "authorization"]
        async with httpx.AsyncClient(timeout=120, trust_env=False) as client:
            answer = await client.post(self.url + scope["path"], json=body, headers=headers)
        self.exchanges.append(Exchange(body, answer.status_code, answer.json()))
        response = Response(answer.content, answer.status_code, media_type="application/json")
        return await response(scope, receive, send)
